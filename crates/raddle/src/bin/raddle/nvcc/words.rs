//! The few options that nvcc's plan does not show, and that must be read from the command line.

use std::ffi::OsString;

/// The user's words with the files of options put in, and without those that nvcc hands on to other tools.
pub fn nvccs_own(words: &[OsString]) -> Vec<String> {
    /// nvcc refuses files that name each other, but only after this has run.
    const MOST_FILES: usize = 1000;
    let mut pending = Vec::from_iter(words.iter().rev().map(|word| word.display().to_string()));
    let (mut own, mut files) = (Vec::new(), 0..MOST_FILES);
    while let Some(word) = pending.pop() {
        let (name, value) = word.split_once('=').map_or((&*word, None), |(name, value)| (name, Some(value.into())));
        let is_file = ["-optf", "--options-file"].contains(&name);
        if !(is_file || name.starts_with("-X") || (name.starts_with("--") && name.ends_with("-options"))) {
            own.push(word);
        } else if let Some(paths) = value.or_else(|| pending.pop()).filter(|_| is_file && files.next().is_some()) {
            // nvcc says what is wrong with a file.
            let texts = paths.split(',').filter_map(|path| std::fs::read_to_string(path).ok());
            pending.extend(texts.filter_map(|text| shlex::split(&text)).flatten().rev());
        }
    }
    own
}
