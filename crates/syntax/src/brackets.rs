//! Pairs brackets, without recursion.

use raddle_base::{Id, Result, Table, bail};

use crate::{Lexicon, Names, Token, TokenId, TokenKind};

/// For each bracket its partner, and [`TokenId::NONE`] for all other tokens. The error is at the first that has none.
pub fn match_brackets(tokens: &[Token], lexicon: &Lexicon, names: &Names) -> Result<Table<TokenId, TokenId>> {
    let brackets = lexicon.spec.brackets;
    let mut partners = Table::filled(tokens.len(), TokenId::NONE);
    // The brackets that are open, each with the text that closes it.
    let mut open = Vec::new();
    for (index, token) in tokens.iter().enumerate().filter(|(_, token)| token.kind == TokenKind::Punctuator) {
        let here = TokenId::new(index);
        if let Some(&(_, closer)) = brackets.iter().find(|pair| pair.0 == token.text) {
            open.push((here, closer));
        } else if brackets.iter().any(|pair| pair.1 == token.text) {
            let found = names.show(token.text);
            match open.pop() {
                Some((opener, closer)) if closer == token.text => (partners[opener], partners[here]) = (here, opener),
                Some((_, closer)) => bail!(token.position, "expected `{}`, found `{found}`", names.show(closer)),
                None => bail!(token.position, "this `{found}` closes nothing"),
            }
        }
    }
    if let Some((opener, _)) = open.pop() {
        let opener = tokens[opener.index()];
        bail!(opener.position, "this `{}` is never closed", names.show(opener.text));
    }
    Ok(partners)
}
