//! Lines of source, with their text.

use std::path::Path;
use std::{fmt, fs};

use rustc_hash::FxHashMap;

/// A line of the kernel's source or, where nothing is known of that, of the IR or the PTX. It displays as `file:number`.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Line {
    file: String,
    number: u32,
    text: Option<String>,
}

impl Line {
    pub(crate) fn unquoted(file: &str, number: u32) -> Self {
        Self { file: file.to_owned(), number, text: None }
    }

    /// The file's name.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// Its number, from 1.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// Its text, unindented and cut short if it is long. There is none unless the file is a module or can be read.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.replace(char::is_control, " "), self.number)
    }
}

/// Finds the text of lines, in a program's modules or else on disk.
#[derive(Default)]
pub(crate) struct Quoter<'a> {
    inputs: &'a [(String, Vec<u8>)],
    files: FxHashMap<String, Vec<String>>,
}

impl<'a> Quoter<'a> {
    pub fn new(inputs: &'a [(String, Vec<u8>)]) -> Self {
        Self { inputs, files: FxHashMap::default() }
    }

    #[cfg(feature = "simulator")]
    pub fn quote(&mut self, line: raddle_sim::Line) -> Line {
        self.quote_in("", &line.file, line.line)
    }

    /// A line of a file whose name is relative to `directory`. It keeps that name.
    pub fn quote_in(&mut self, directory: &str, file: &str, number: u32) -> Line {
        let path = Path::new(directory).join(file).to_string_lossy().into_owned();
        let lines = self.files.entry(path).or_insert_with_key(|path| {
            let input = self.inputs.iter().find(|(name, _)| name == path).map(|(_, bytes)| bytes.clone());
            let bytes = input.or_else(|| read_source(path)).unwrap_or_default();
            String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect()
        });
        let text = (number as usize).checked_sub(1).and_then(|index| lines.get(index)).map(|text| tidy(text));
        Line { text, ..Line::unquoted(file, number) }
    }
}

/// The name comes from the kernel's author, and may as well be that of a pipe, a device or a disk's image.
pub(crate) fn read_source(path: &str) -> Option<Vec<u8>> {
    const LARGEST: u64 = 64 << 20;
    let metadata = fs::metadata(path).ok()?;
    (metadata.is_file() && (1..=LARGEST).contains(&metadata.len())).then(|| fs::read(path).ok())?
}

pub(crate) fn tidy(text: &str) -> String {
    const LONGEST: usize = 120;
    let text = text.trim().replace(char::is_control, " ");
    text.char_indices().nth(LONGEST).map_or_else(|| text.clone(), |(end, _)| format!("{}...", &text[..end]))
}
