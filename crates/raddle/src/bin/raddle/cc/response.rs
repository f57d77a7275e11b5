//! Response files: `@FILE` stands for the words in that file.

use std::ffi::OsString;

use super::complaint;
use crate::Failure;

/// Files may name others, so many times in all.
const MAX_FILES: usize = 2_000;

/// The words that are yet to be read, the next one last.
pub struct Words {
    pending: Vec<OsString>,
    files: usize,
}

impl Words {
    pub fn new(mut words: Vec<OsString>) -> Self {
        words.reverse();
        Self { pending: words, files: 0 }
    }

    /// As with gcc, a word that names no file stays as it is.
    pub fn next(&mut self) -> Result<Option<OsString>, Failure> {
        while let Some(word) = self.pending.pop() {
            let text = word.to_str().and_then(|word| std::fs::read(word.strip_prefix('@')?).ok());
            let Some(text) = text else { return Ok(Some(word)) };
            self.files += 1;
            if self.files > MAX_FILES {
                return Err(complaint("response files name each other without end"));
            }
            let text = String::from_utf8(text).map_err(|_| complaint(format!("{} is not UTF-8", word.display())))?;
            self.pending.extend(split(text.trim_start_matches('\u{feff}')).into_iter().rev().map(OsString::from));
        }
        Ok(None)
    }

    /// The rest, as they were given.
    pub fn rest(self) -> impl Iterator<Item = OsString> {
        self.pending.into_iter().rev()
    }
}

/// White space parts words, unless it is within quotes or follows a backslash.
fn split(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote, mut characters) = (Vec::new(), None::<String>, None, text.chars());
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\\', _) => word.get_or_insert_default().extend(characters.next()),
            ('\'' | '"', None) => (quote, _) = (Some(character), word.get_or_insert_default()),
            _ if quote == Some(character) => quote = None,
            (_, None) if character.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}
