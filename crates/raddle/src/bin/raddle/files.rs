//! Reads inputs, and writes outputs so that a failure leaves existing files as they were.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::Failure;
use crate::scratch::Scratch;

fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// What messages call an input.
pub fn name(path: &Path) -> String {
    if is_standard(path) { "<stdin>".into() } else { path.display().to_string() }
}

pub fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    let result = if is_standard(path) { io::stdin().read_to_end(&mut bytes).map(|_| bytes) } else { fs::read(path) };
    result.map_err(|error| format!("{}: error: cannot read it: {error}", name(path)))
}

/// Refuses to write over an input.
pub fn check_distinct(input: &Path, output: &Path) -> Result<(), Failure> {
    match (input.canonicalize(), output.canonicalize()) {
        (Ok(a), Ok(b)) if a == b && a.is_file() => {
            Err(format!("{}: error: this is an input too; choose another output", name(output)))
        }
        _ => Ok(()),
    }
}

/// Writes to a file or, with none, to standard output.
pub fn write(path: Option<&Path>, text: impl AsRef<[u8]>) -> Result<(), Failure> {
    Pending::new(path.unwrap_or(Path::new("-")), text)?.commit()
}

/// An output that is ready, but not yet in its place.
pub struct Pending<T> {
    path: PathBuf,
    text: T,
    /// The text beside the file that it will replace. Pipes and devices have none: they are written directly.
    draft: Option<Scratch>,
}

impl<T: AsRef<[u8]>> Pending<T> {
    pub fn new(path: &Path, text: T) -> Result<Self, Failure> {
        let existing = fs::metadata(path).ok();
        if is_standard(path) || existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Ok(Self { path: path.to_owned(), text, draft: None });
        }
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let draft = || {
            let folder = target.parent().unwrap_or(Path::new("."));
            let (draft, mut file) = Scratch::file_in(folder)?;
            existing.map_or(Ok(()), |metadata| file.set_permissions(metadata.permissions()))?;
            file.write_all(text.as_ref()).map(|()| draft)
        };
        let draft = Some(draft().map_err(|error| cannot_write(path, &error))?);
        Ok(Self { path: target, text, draft })
    }

    pub fn commit(self) -> Result<(), Failure> {
        let bytes = self.text.as_ref();
        let result = match self.draft {
            Some(draft) => fs::rename(draft.path(), &self.path),
            None if is_standard(&self.path) => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
            None => fs::write(&self.path, bytes),
        };
        // A reader that has seen enough, such as `head`, is no failure.
        result.or_else(|error| {
            if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(cannot_write(&self.path, &error)) }
        })
    }
}

impl Pending<Vec<u8>> {
    /// What another program has made, which may be executable.
    pub fn copy_of(made: &Path, path: &Path) -> Result<Self, Failure> {
        let pending = Self::new(path, read(made)?)?;
        let permit = |draft: &Scratch| fs::set_permissions(draft.path(), made.metadata()?.permissions());
        pending.draft.as_ref().map_or(Ok(()), permit).map_err(|error| cannot_write(path, &error)).map(|()| pending)
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    let name = if is_standard(path) { "<stdout>".into() } else { name(path) };
    format!("{name}: error: cannot write it: {error}")
}
