//! Where tokens come from: the files that were read, and the uses of macros.

use std::borrow::Cow;
use std::sync::OnceLock;

use raddle_base::{BYTE_ORDER_MARK, Place, Position, Source, Table};
use raddle_syntax::{Expansion, Name, Token};

raddle_base::id!(pub FileId, "file");

/// Where tokens come from: the files that were read, and the uses of macros.
pub struct Origins {
    /// Each file once, however often it was read.
    files: Table<FileId, File>,
    /// The files that have positions, in the order of those.
    placed: Vec<FileId>,
    last: Option<Position>,
    uses: Table<Expansion, Use>,
}

struct File {
    name: Cow<'static, str>,
    text: Cow<'static, [u8]>,
    whole: Position,
    is_system: bool,
    /// For each block of the text, the line that it starts in.
    blocks: OnceLock<Vec<LineStart>>,
    /// Its `#line`s, in order.
    marks: Vec<Mark>,
}

/// Counting the line feeds in this many bytes takes no longer than a search in a table of lines would.
const BLOCK: usize = 256;

#[derive(Clone, Copy)]
struct LineStart {
    number: u32,
    offset: u32,
}

struct Mark {
    /// The first line that it applies to.
    line: u32,
    /// What that line is called.
    number: u32,
    file: String,
}

/// One use of a macro.
#[derive(Clone, Copy)]
pub struct Use {
    pub name: Name,
    /// Where the name is spelled.
    pub position: Position,
    /// The use whose body has the name.
    pub parent: Expansion,
    outermost: Position,
}

/// A position as debug information has it, after `#line`.
pub struct Line<'a> {
    pub file: &'a str,
    pub number: u32,
    pub column: u32,
}

impl Origins {
    /// Where the user sees a token: its own place, or that of the outermost macro whose body it comes from.
    #[inline]
    pub fn position(&self, token: Token) -> Position {
        token.expansion.some().map_or(token.position, |expansion| self.uses[expansion].outermost)
    }

    pub fn line(&self, position: Position) -> Option<Line<'_>> {
        let file = self.file_of(position)?;
        let offset = file.source().offset(position)?;
        let start = file.line_start(offset);
        let (name, number) = file.presumed(start.number);
        // Columns count characters, unless the line is so long that this would take time.
        let before = &file.text[start.offset as usize..offset];
        let before = before.strip_prefix(BYTE_ORDER_MARK).unwrap_or(before);
        let is_simple = before.len() > BLOCK || before.is_ascii();
        let width = if is_simple { before.len() } else { String::from_utf8_lossy(before).chars().count() };
        Some(Line { file: name, number, column: width as u32 + 1 })
    }

    /// Whether a position is in a header that is built in, and so in no file.
    pub fn is_built_in(&self, position: Position) -> bool {
        self.file_of(position).is_some_and(|file| matches!(file.text, Cow::Borrowed(_)))
    }

    /// Whether a position is in a header of the system's.
    pub fn is_system(&self, position: Position) -> bool {
        self.file_of(position).is_some_and(|file| file.is_system)
    }

    pub(super) fn set_system(&mut self, file: FileId, is_system: bool) {
        self.files[file].is_system = is_system;
    }

    /// A position as messages show it, after `#line`.
    pub fn place(&self, position: Position) -> Option<Place> {
        let file = self.file_of(position)?;
        let mut place = file.source().place(position);
        if let Some((line, _)) = &mut place.line_and_column {
            let (name, number) = file.presumed(*line);
            (place.file, *line) = (name.to_owned(), number);
        }
        Some(place)
    }

    /// The uses of macros that led to a token, from the innermost.
    pub fn trail(&self, expansion: Expansion) -> impl Iterator<Item = Use> {
        let find = |expansion: Expansion| expansion.some().map(|expansion| self.uses[expansion]);
        std::iter::successors(find(expansion), move |inner| find(inner.parent))
    }

    /// The files that positions lie in, in the order of those.
    pub fn into_files(mut self) -> Vec<(String, Vec<u8>)> {
        let take = |&file: &FileId| {
            let file = &mut self.files[file];
            (std::mem::take(&mut file.name).into_owned(), std::mem::take(&mut file.text).into_owned())
        };
        self.placed.iter().map(take).collect()
    }

    /// The same, as a copy.
    pub fn files(&self) -> Vec<(String, Vec<u8>)> {
        self.placed.iter().map(|&file| (self.files[file].name.to_string(), self.files[file].text.to_vec())).collect()
    }

    pub(super) fn new(last: Option<Position>) -> Self {
        Self { files: Table::new(), placed: Vec::new(), last, uses: Table::new() }
    }

    pub(super) fn add(&mut self, name: Cow<'static, str>, text: Cow<'static, [u8]>) -> raddle_base::Result<FileId> {
        let Some(last) = self.last else { return Ok(self.add_unplaced(name, text)) };
        let source = Source::after(last, &name, &text)?;
        let whole = source.whole();
        self.last = Some(source.end());
        let file = self.add_unplaced(name, text);
        self.files[file].whole = whole;
        self.placed.push(file);
        Ok(file)
    }

    /// Adds a text whose tokens have no positions.
    pub(super) fn add_unplaced(&mut self, name: Cow<'static, str>, text: Cow<'static, [u8]>) -> FileId {
        self.files.push(File {
            name,
            text,
            whole: Position::NONE,
            is_system: false,
            blocks: OnceLock::new(),
            marks: Vec::new(),
        })
    }

    #[inline]
    pub(super) fn source(&self, file: FileId) -> Source<'_> {
        self.files[file].source()
    }

    #[inline]
    pub(super) fn add_use(&mut self, name: Token) -> Expansion {
        let outermost = self.position(name);
        self.uses.push(Use { name: name.text, position: name.position, parent: name.expansion, outermost })
    }

    /// Gives a number, and perhaps a file's name, to the line after that of `offset`.
    pub(super) fn renumber(&mut self, file: FileId, offset: usize, number: u32, name: Option<String>) {
        let file = &mut self.files[file];
        let line = file.line_start(offset).number + 1;
        // If the file is read again, the last reading counts.
        file.marks.truncate(file.marks.partition_point(|mark| mark.line < line));
        let name = name.unwrap_or_else(|| file.presumed(line).0.to_owned());
        file.marks.push(Mark { line, number, file: name });
    }

    fn file_of(&self, position: Position) -> Option<&File> {
        let after = self.placed.partition_point(|&file| self.files[file].whole <= position);
        let file = &self.files[self.placed[after.checked_sub(1)?]];
        (position <= file.source().end()).then_some(file)
    }
}

impl File {
    #[inline]
    fn source(&self) -> Source<'_> {
        Source::at(self.whole, &self.name, &self.text)
    }

    fn line_start(&self, offset: usize) -> LineStart {
        let blocks = self.blocks.get_or_init(|| {
            let mut blocks = vec![LineStart { number: 1, offset: 0 }];
            for block in 0..self.text.len() / BLOCK {
                blocks.push(self.advance(blocks[block], block * BLOCK..(block + 1) * BLOCK));
            }
            blocks
        });
        self.advance(blocks[offset / BLOCK], offset - offset % BLOCK..offset)
    }

    /// The line at the end of a range, from the one at its start.
    fn advance(&self, line: LineStart, range: std::ops::Range<usize>) -> LineStart {
        let text = &self.text[range.clone()];
        let Some(last) = memchr::memrchr(b'\n', text) else { return line };
        let count = memchr::memchr_iter(b'\n', text).count();
        LineStart { number: line.number + count as u32, offset: (range.start + last + 1) as u32 }
    }

    /// The file and the number that `#line` gives to a line.
    fn presumed(&self, line: u32) -> (&str, u32) {
        match self.marks[..self.marks.partition_point(|mark| mark.line <= line)].last() {
            Some(mark) => (&mark.file, mark.number.saturating_add(line - mark.line)),
            None => (&self.name, line),
        }
    }
}
