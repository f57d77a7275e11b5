//! The PTX version to declare for assembly that the user wrote.
//!
//! Too low a version makes ptxas refuse the module, and too high a one shuts out old drivers. So a statement gets the
//! version of the first of [`FORMS`] that it fits, and the newest if it fits none.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::forms::{FORMS, Form, SPECIAL_REGISTERS};
use crate::PtxVersion;

/// A version that has every statement of `assembly`, which may have operands in LLVM's syntax.
pub(crate) fn assembly_version(assembly: &str) -> PtxVersion {
    let text = plain(assembly);
    let mut declared = FxHashSet::default();
    let versions = text.split(';').map(|statement| statement_version(statement, &mut declared));
    versions.map(|version| version.unwrap_or(PtxVersion::NEWEST)).fold(PtxVersion::OLDEST, PtxVersion::max)
}

/// The text without comments, and with what LLVM substitutes reduced to a word or a brace.
fn plain(assembly: &str) -> String {
    /// How a piece starts and ends, and what stands for it.
    const PIECES: [(&str, &str, &str); 8] = [
        ("//", "\n", " "),
        ("/*", "*/", " "),
        ("\"", "\"", " "),
        ("$$", "", "$"),
        ("$(", "", "{"),
        ("$)", "", "}"),
        ("${:comment}", "\n", " "),
        ("${", "}", "$"),
    ];
    let (mut text, mut rest) = (String::with_capacity(assembly.len()), assembly);
    while let Some(start) = rest.find(['/', '"', '$']) {
        let (before, piece) = rest.split_at(start);
        let found = PIECES.into_iter().find(|(open, ..)| piece.starts_with(open));
        let (open, close, replacement) = found.unwrap_or((&piece[..1], "", &piece[..1]));
        text.extend([before, replacement]);
        rest = piece[open.len()..].split_once(close).map_or("", |(_, after)| after);
    }
    text + rest
}

/// `declared` has the registers of earlier statements, which tells them from special registers that we do not know.
fn statement_version<'a>(statement: &'a str, declared: &mut FxHashSet<&'a str>) -> Option<PtxVersion> {
    let statement = without_prefixes(statement);
    let mut words = statement.split(|letter| !is_letter(letter) && !".:".contains(letter)).filter(|it| !it.is_empty());
    let Some(opcode) = words.next() else { return Some(PtxVersion::OLDEST) };
    let mut parts = opcode.split('.').filter(|part| !part.is_empty());
    let mnemonic = parts.next()?;
    let mut modifiers = SmallVec::<[_; 12]>::from_iter(parts);
    let mut version = PtxVersion::OLDEST;
    for word in words {
        if let Some(detached) = word.strip_prefix('.') {
            modifiers.extend(detached.split('.'));
        } else if let Some(register) = word.strip_prefix('%') {
            let stem = register.split('.').next()?.trim_end_matches(|letter: char| letter.is_ascii_digit());
            if mnemonic == "reg" {
                declared.insert(stem);
            } else if let Some(row) = SPECIAL_REGISTERS.iter().find(|(_, names)| has(names, stem)) {
                version = version.max(row.0);
            } else if !declared.contains(stem) {
                return None;
            }
        }
    }
    let operands = statement.matches(',').count() + 1;
    let form = forms_of(mnemonic).iter().find(|form| operands <= form.most_operands && allows(form, &modifiers))?;
    Some(version.max(form.version))
}

/// A statement without the braces, labels and guard before it.
fn without_prefixes(mut statement: &str) -> &str {
    loop {
        statement = statement.trim_start_matches(|letter: char| letter.is_whitespace() || "{}".contains(letter));
        if let Some(guard) = statement.strip_prefix('@') {
            return guard.trim_start_matches([' ', '\t', '!']).trim_start_matches(is_letter);
        }
        match statement.trim_start_matches(is_letter).trim_start().strip_prefix(':') {
            Some(labelled) => statement = labelled,
            None => return statement,
        }
    }
}

fn is_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '$' | '%')
}

fn forms_of(mnemonic: &str) -> &'static [&'static Form] {
    static INDEX: OnceLock<FxHashMap<&str, Vec<&Form>>> = OnceLock::new();
    let index = INDEX.get_or_init(|| {
        let mut index = FxHashMap::<_, Vec<_>>::default();
        for form in FORMS {
            form.mnemonics.split(' ').for_each(|mnemonic| index.entry(mnemonic).or_default().push(form));
        }
        index
    });
    index.get(mnemonic).map_or(&[], Vec::as_slice)
}

/// Whether each modifier has a group of its own in the form.
fn allows(form: &Form, modifiers: &[&str]) -> bool {
    let mut unused = SmallVec::<[_; 12]>::from_slice(form.groups);
    modifiers.iter().all(|modifier| {
        unused.iter().position(|group| has(group, modifier)).map(|index| unused.remove(index)).is_some()
    })
}

fn has(words: &str, word: &str) -> bool {
    words.split(' ').any(|each| each == word)
}
