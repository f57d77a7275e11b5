//! Finds headers, and keeps the stack of files that are being read.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use raddle_base::Id;
use raddle_syntax::{Lexer, Name, Token, TokenKind};
use rustc_hash::FxHashMap;

use super::origins::FileId;
use super::substitute::spelling;
use super::{END, Preprocessor, Purpose, Result};
use crate::words::{BANG, DEFINED, GREATER, HASH, IF, IFNDEF, INCLUDE_NEXT, LESS, LPAREN, RPAREN};
use crate::{Dialect, Options, cuda, diagnostics};

macro_rules! headers {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../include/c/", $name)))),*] };
}

/// The headers that a C compiler has to bring.
const C_HEADERS: &[(&str, &str)] = headers! {
    "complex.h" "cpuid.h" "features.h" "float.h" "iso646.h" "limits.h" "stdalign.h" "stdarg.h" "stdatomic.h"
    "stdbool.h" "stddef.h" "stdint.h" "stdnoreturn.h" "tgmath.h"
};

const SYSTEM_FOLDERS: [&str; 3] = ["/usr/local/include", "/usr/include/x86_64-linux-gnu", "/usr/include"];
const PRELUDE: &str = "__raddle_prelude.h";
const DEPTH_LIMIT: usize = 200;

/// One reading of a file.
#[derive(Clone, Copy)]
pub struct Input {
    pub file: FileId,
    pub offset: usize,
    /// How many `#if`s were open before it.
    pub conditions: usize,
    /// The macro of the `#ifndef` that it starts with, while that may yet enclose all of it.
    pub guard: Option<Name>,
    /// The folder that it, or else its includer, was found in.
    folder: Option<usize>,
}

impl Input {
    pub const NONE: Self = Self { file: FileId::NONE, offset: 0, conditions: 0, guard: None, folder: None };
}

pub struct Search<'a> {
    /// Where headers are sought, in order.
    folders: Vec<Folder<'a>>,
    /// The headers in memory and the built-in ones that have been read: their folders, and their indices in those.
    listed: FxHashMap<(usize, usize), FileId>,
    /// All the paths that were tried.
    paths: FxHashMap<PathBuf, Option<FileId>>,
    /// The files that are empty once a macro is defined.
    guards: FxHashMap<FileId, Name>,
    /// The files with `#pragma once`.
    once: Vec<FileId>,
    pub dependencies: Vec<Dependency>,
}

/// A header that was read from a file.
#[derive(Clone, Debug)]
pub struct Dependency {
    /// As it was opened.
    pub path: PathBuf,
    /// Whether it is the system's.
    pub is_system: bool,
}

#[derive(Clone, Copy)]
enum Folder<'a> {
    Memory,
    BuiltIn(&'static [(&'static str, &'static str)]),
    /// It serves only names in quotes.
    Quoted(&'a Path),
    User(&'a Path),
    System(&'a Path),
}

/// What `#include` asks for.
struct Request {
    name: String,
    is_quoted: bool,
    is_next: bool,
}

impl<'a> Search<'a> {
    pub fn new(options: &'a Options) -> Self {
        let user = options.include_paths.iter().map(|path| Folder::User(path));
        let folders = match options.dialect {
            Dialect::C => {
                let named = options.host.system_paths.iter().map(|path| Folder::System(path));
                let system = SYSTEM_FOLDERS.map(|path| Folder::System(Path::new(path)));
                let standard = [Folder::BuiltIn(C_HEADERS)].into_iter().chain(system);
                let standard = standard.filter(|_| !options.host.lacks_system_folders);
                // To name one of the system's folders does not put it before the compiler's headers.
                let is_own = |it: &Folder| !matches!(it, Folder::User(path) | Folder::System(path) if SYSTEM_FOLDERS.iter().any(|it| *path == Path::new(it)));
                let named = user.chain(named).filter(|it| options.host.lacks_system_folders || is_own(it));
                let quoted = options.host.quoted_paths.iter().map(|path| Folder::Quoted(path));
                let last = options.host.last_paths.iter().map(|path| Folder::System(path));
                [Folder::Memory].into_iter().chain(quoted).chain(named).chain(standard).chain(last).collect()
            }
            // Callers name the toolkit's folder, whose `cuda_fp16.h` needs all of C++.
            Dialect::Cuda => {
                [Folder::Memory, Folder::BuiltIn(cuda::headers::HEADERS)].into_iter().chain(user).collect()
            }
        };
        let (listed, paths, guards) = Default::default();
        Self { folders, listed, paths, guards, once: Vec::new(), dependencies: Vec::new() }
    }
}

impl Preprocessor<'_> {
    pub(super) fn add_source(&mut self, name: &str, text: &[u8]) -> Result<FileId> {
        self.add_file(END, name.to_owned().into(), text.to_vec().into())
    }

    pub(super) fn add_file(
        &mut self,
        at: Token,
        name: Cow<'static, str>,
        mut text: Cow<'static, [u8]>,
    ) -> Result<FileId> {
        if let Cow::Owned(text) = &mut text {
            replace_bare_returns(text);
        }
        self.origins.add(name, text).map_err(|error| self.stop(at, error.to_string()))
    }

    pub(super) fn source_name(&self) -> &str {
        self.origins.source(FileId::new(0)).name
    }

    /// Reads a file that no other includes, and all that it includes. Gives its end.
    pub(super) fn read(&mut self, file: FileId) -> Result<Token> {
        self.enter(file, None);
        self.read_entered()
    }

    pub(super) fn read_prelude(&mut self) -> Result {
        let has_one = self.options.dialect == Dialect::Cuda && cuda::headers::HEADERS.iter().any(|it| it.0 == PRELUDE);
        if has_one { self.read_pre_include(PRELUDE) } else { Ok(()) }
    }

    pub(super) fn read_pre_include(&mut self, name: &str) -> Result {
        self.open(END, &Request { name: name.to_owned(), is_quoted: name != PRELUDE, is_next: false })?;
        self.read_entered().map(drop)
    }

    fn read_entered(&mut self) -> Result<Token> {
        let mut end = END;
        while !self.includers.is_empty() {
            end = self.expand()?;
            self.leave_file();
        }
        Ok(end)
    }

    fn enter(&mut self, file: FileId, folder: Option<usize>) {
        let input = Input { file, offset: 0, conditions: self.conditions.len(), guard: None, folder };
        self.includers.push(std::mem::replace(&mut self.input, input));
    }

    pub(super) fn leave_file(&mut self) {
        self.close_all_conditions();
        self.input = self.includers.pop().unwrap_or(Input::NONE);
    }

    pub(super) fn include(&mut self, directive: Token) -> Result {
        let is_next = directive.text == INCLUDE_NEXT;
        let start = self.input.offset;
        let first = self.next_in_line();
        // Between angle brackets, `//` and `'` are part of the name.
        let rest = &self.origins.source(self.input.file).bytes[self.input.offset..];
        let close = memchr::memchr2(b'>', b'\n', rest).filter(|&at| first.text == LESS && rest[at] == b'>');
        let request = if let Some(length) = close {
            self.input.offset += length + 1;
            Some(Request { name: String::from_utf8_lossy(&rest[..length]).into_owned(), is_quoted: false, is_next })
        } else {
            self.input.offset = start;
            let start = self.expand_line(Purpose::OtherDirective)?;
            let tokens = self.output.split_off(start);
            self.request(first, &tokens, is_next)
        };
        self.skip_line();
        request.map_or(Ok(()), |request| self.open(first, &request))
    }

    pub(super) fn has_include(&mut self, at: Token, tokens: &[Token], is_next: bool) -> Result<bool> {
        let Some(request) = self.request(at, tokens, is_next) else { return Ok(false) };
        Ok(self.find(at, &request)?.is_some())
    }

    fn request(&mut self, at: Token, tokens: &[Token], is_next: bool) -> Option<Request> {
        let first = tokens.first().unwrap_or(&END);
        let close = tokens.iter().position(|token| token.text == GREATER);
        let name = match (self.names.text(first.text), close) {
            ([b'"', name @ .., b'"'], _) => name.to_vec(),
            (b"<", Some(close)) => spelling(&tokens[1..close], &self.names),
            _ => {
                self.error(at, "expected the name of a header, as \"name\" or <name>");
                return None;
            }
        };
        Some(Request { name: String::from_utf8_lossy(&name).into_owned(), is_quoted: first.text != LESS, is_next })
    }

    /// Starts on a header, unless reading it again would yield nothing.
    fn open(&mut self, at: Token, request: &Request) -> Result {
        let Some((file, folder)) = self.find(at, request)? else {
            let name = request.name.replace(char::is_control, " ");
            if self.options.dialect == Dialect::Cuda && cuda::headers::is_beyond_us(&name) {
                return Err(self.stop(at, diagnostics::unsupported(&format!("the header `{name}`"), self.options)));
            }
            return Err(self.stop(at, format!("cannot find the header `{name}`; name its folder with -I")));
        };
        let text = self.origins.source(file).bytes;
        let is_guarded = self.search.guards.get(&file).is_some_and(|&guard| self.macros.meaning(guard).is_some());
        // One file may have several paths, so its text tells.
        if is_guarded || self.search.once.iter().any(|&once| once == file || self.origins.source(once).bytes == text) {
            return Ok(());
        }
        self.spend(16 + text.len() / 8, at)?;
        if self.includers.len() > DEPTH_LIMIT {
            return Err(self.stop(at, format!("headers nest more than {DEPTH_LIMIT} deep; does one include itself?")));
        }
        self.enter(file, folder);
        self.input.guard = self.possible_guard();
        Ok(())
    }

    /// A header and the folder that it counts as part of.
    fn find(&mut self, at: Token, request: &Request) -> Result<Option<(FileId, Option<usize>)>> {
        let first = self.input.folder.filter(|_| request.is_next).map_or(0, |folder| folder + 1);
        let name = &*request.name;
        for index in first..self.search.folders.len() {
            if !request.is_quoted && matches!(self.search.folders[index], Folder::Quoted(_)) {
                continue;
            } else if let Some(file) = self.find_in(at, index, name)? {
                return Ok(Some((file, Some(index))));
            }
            if index == 0
                && (request.is_quoted && !request.is_next || Path::new(name).is_absolute())
                && let Some(file) = self.find_beside_includer(at, name)?
            {
                return Ok(Some((file, self.input.folder)));
            }
        }
        Ok(None)
    }

    fn find_beside_includer(&mut self, at: Token, name: &str) -> Result<Option<FileId>> {
        let includer = self.input.file.some().map_or("", |file| self.origins.source(file).name);
        let path = Path::new(includer).parent().unwrap_or(Path::new("")).join(name);
        match self.input.folder {
            Some(index) if matches!(self.search.folders[index], Folder::BuiltIn(_)) => self.find_in(at, index, name),
            _ => match self.find_in(at, 0, &path.to_string_lossy())? {
                None => self.load(at, path, self.is_in_system_header()),
                in_memory => Ok(in_memory),
            },
        }
    }

    fn find_in(&mut self, at: Token, index: usize, name: &str) -> Result<Option<FileId>> {
        let folder = self.search.folders[index];
        let entry = match folder {
            Folder::Memory => self.options.headers.iter().position(|header| header.0 == name),
            Folder::BuiltIn(headers) => headers.iter().position(|header| header.0 == name),
            Folder::Quoted(path) | Folder::User(path) | Folder::System(path) => {
                return self.load(at, path.join(name), matches!(folder, Folder::System(_)));
            }
        };
        let Some(entry) = entry else { return Ok(None) };
        if let Some(&file) = self.search.listed.get(&(index, entry)) {
            return Ok(Some(file));
        }
        let file = match folder {
            Folder::BuiltIn(headers) => self.add_file(at, headers[entry].0.into(), headers[entry].1.as_bytes().into()),
            _ => self.add_file(at, name.to_owned().into(), self.options.headers[entry].1.clone().into()),
        }?;
        self.search.listed.insert((index, entry), file);
        Ok(Some(file))
    }

    fn load(&mut self, at: Token, path: PathBuf, is_system: bool) -> Result<Option<FileId>> {
        if let Some(&known) = self.search.paths.get(&path) {
            return Ok(known);
        }
        // A device or a pipe might never end.
        let file = match path.is_file().then(|| std::fs::read(&path)) {
            Some(Ok(text)) => Some(self.add_file(at, path.to_string_lossy().into_owned().into(), text.into())?),
            Some(Err(error)) => return Err(self.stop(at, format!("cannot read `{}`: {error}", path.display()))),
            None => None,
        };
        file.into_iter().for_each(|file| self.origins.set_system(file, is_system));
        self.search.dependencies.extend(file.map(|_| Dependency { path: path.clone(), is_system }));
        self.search.paths.insert(path, file);
        Ok(file)
    }

    /// The macro of an `#ifndef NAME` or `#if !defined NAME` that the file starts with.
    fn possible_guard(&mut self) -> Option<Name> {
        let mut lexer = Lexer::new(self.lexicon, self.origins.source(self.input.file), 0);
        if lexer.next(&mut self.names).text != HASH {
            return None;
        }
        match [(); 7].map(|()| lexer.next_in_line(&mut self.names).text) {
            [IFNDEF, name, ..] => Some(name),
            [IF, BANG, DEFINED, LPAREN, name, RPAREN, end] | [IF, BANG, DEFINED, name, end, _, _] => {
                (end == END.text).then_some(name)
            }
            _ => None,
        }
    }

    /// After an `#endif` that leaves none of the file's conditions open.
    pub(super) fn confirm_guard(&mut self) {
        let Some(guard) = self.input.guard.take() else { return };
        let offset = self.input.offset;
        if self.next_in_text().kind == TokenKind::End {
            self.search.guards.insert(self.input.file, guard);
        }
        self.input.offset = offset;
    }

    pub(super) fn read_only_once(&mut self) {
        if !self.search.once.contains(&self.input.file) {
            self.search.once.push(self.input.file);
        }
    }

    pub(super) fn is_in_system_header(&self) -> bool {
        let folder = self.input.folder.map(|index| self.search.folders[index]);
        matches!(folder, Some(Folder::BuiltIn(_) | Folder::System(_)))
    }
}

/// A carriage return ends a line even with no line feed after it. With one in its place, nothing else need know.
fn replace_bare_returns(mut text: &mut [u8]) {
    while let Some(at) = memchr::memchr(b'\r', text) {
        if text.get(at + 1) != Some(&b'\n') {
            text[at] = b'\n';
        }
        text = &mut text[at + 1..];
    }
}
