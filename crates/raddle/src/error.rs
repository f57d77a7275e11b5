//! Errors and warnings as users see them.

use std::fmt;

use raddle_base::Place;
use raddle_lang_c::Report;

/// Why a compilation failed, or a launch was refused.
///
/// It prints as `file:line:column: error: message`, with the text at that place. An error in C or CUDA C prints
/// as all that the front end had to say, and its message and place are those of the first error.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    place: Option<Place>,
    /// The front end's diagnostics.
    log: Option<Box<str>>,
}

/// What kind of thing went wrong.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option has a value that means nothing.
    InvalidOption,
    /// The program has no module.
    NoModule,
    /// A module is damaged, is not valid, uses what raddle cannot read, or does not link with the others.
    InvalidIr,
    /// A module is for a newer version of NVVM IR.
    IrVersion,
    /// The modules are valid, but cannot be compiled for this target.
    Compilation,
    /// A bug in raddle.
    Internal,
    /// A module of PTX is not valid, does not link with the others, or uses what the simulator lacks.
    InvalidPtx,
    /// The kernel's name, its arguments or the launch's shape are wrong, or its memory cannot be had.
    InvalidLaunch,
    /// A source file is not valid, or uses what the front end lacks.
    InvalidSource,
    /// A query is not well formed, or names a view or a function that there is not.
    InvalidQuery,
    /// A profile is missing, is damaged, or is of another program.
    InvalidProfile,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string(), place: None, log: None }
    }

    /// The error of a source file that the front end refused.
    pub(crate) fn of_source(reports: &[Report]) -> Self {
        let first = reports.iter().find(|report| report.is_error).expect("a refusal has its error");
        let log = String::from_iter(reports.iter().map(|report| &*report.text));
        Self { log: Some(log.trim_end().into()), ..Self::new(ErrorKind::InvalidSource, &first.message) }
            .at(first.place.clone())
    }

    pub(crate) fn at(self, place: Option<Place>) -> Self {
        Self { place, ..self }
    }

    #[cfg(jit)]
    pub(crate) fn shown_as(self, log: String) -> Self {
        Self { log: Some(log.into()), ..self }
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The name of the module or the file that it is in, if it is in one.
    pub fn file(&self) -> Option<&str> {
        self.place.as_ref().map(|place| &*place.file)
    }

    /// Its line and column, from 1, if it is in text.
    pub fn line_and_column(&self) -> Option<(u32, u32)> {
        self.place.as_ref()?.line_and_column
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(log) = &self.log {
            return f.write_str(log);
        }
        let Some(place) = &self.place else { return write!(f, "error: {}", self.message) };
        write!(f, "{place}: error: {}", self.message)?;
        place.excerpt.lines().try_for_each(|line| write!(f, "\n    {line}"))
    }
}

impl std::error::Error for Error {}

/// Something doubtful in a source file.
///
/// It prints as `file:line:column: warning: message`, with the text at that place and the macros that led there.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Warning(pub(crate) Report);

impl Warning {
    pub(crate) fn of_profile(file: &str, message: &str) -> Self {
        let place = Some(Place { file: file.into(), line_and_column: None, excerpt: String::new() });
        let text = format!("{file}: warning: {message} [-Wprofile]\n");
        Self(Report { is_error: false, name: "profile", place, message: message.into(), text })
    }

    /// What kind of warning it is, as that stands after `-W`: `int-conversion`, for one.
    pub fn name(&self) -> &str {
        self.0.name
    }

    /// What is doubtful, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The name of the file that it is in, if it is in one.
    pub fn file(&self) -> Option<&str> {
        self.0.place.as_ref().map(|place| &*place.file)
    }

    /// Its line and column, from 1.
    pub fn line_and_column(&self) -> Option<(u32, u32)> {
        self.0.place.as_ref()?.line_and_column
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.text.trim_end())
    }
}

/// Each on its lines.
pub fn show_warnings(warnings: &[Warning]) -> String {
    warnings.iter().map(|warning| &*warning.0.text).collect()
}
