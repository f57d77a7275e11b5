//! Errors and warnings, with their lines and the macros that led there.

use std::fmt::Write;

use raddle_base::{Place, Position};
use raddle_syntax::{Expansion, Names, Token};

use crate::preprocess::Origins;
use crate::{Dialect, Options};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Severity {
    Error,
    Warning(Concern),
    /// It adds to the one before.
    Note,
}

/// What a warning is about.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Concern {
    Directive,
    ExcessInitializers,
    HostCode,
    ImplicitFunction,
    IncompatiblePointers,
    IntegerAndPointer,
    MacroRedefined,
}

impl Concern {
    /// As it stands after `-W`. It is gcc's name, or else clang's, where they have one.
    pub fn name(self) -> &'static str {
        match self {
            Self::Directive => "cpp",
            Self::ExcessInitializers => "excess-initializers",
            Self::HostCode => "host-code",
            Self::ImplicitFunction => "implicit-function-declaration",
            Self::IncompatiblePointers => "incompatible-pointer-types",
            Self::IntegerAndPointer => "int-conversion",
            Self::MacroRedefined => "macro-redefined",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub position: Position,
    pub expansion: Expansion,
    pub message: String,
}

/// An error or a warning, with its notes.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Report {
    /// Whether it is no mere warning.
    pub is_error: bool,
    /// The name of a warning, as it stands after `-W`. An error has an empty one.
    pub name: &'static str,
    /// Where it is, if it is in a file.
    pub place: Option<Place>,
    /// What is wrong.
    pub message: String,
    /// All of it, as users read it. It ends its line.
    pub text: String,
}

impl Diagnostic {
    pub fn new(severity: Severity, at: Token, message: String) -> Self {
        Self { severity, position: at.position, expansion: at.expansion, message }
    }

    /// Whether it is a warning about a system's header, or has one of these names.
    pub fn is_silenced(&self, origins: &Origins, names: &[String]) -> bool {
        let Severity::Warning(concern) = self.severity else { return false };
        let position = origins.trail(self.expansion).last().map_or(self.position, |outermost| outermost.position);
        concern != Concern::HostCode && (origins.is_system(position) || names.iter().any(|name| name == concern.name()))
    }
}

/// Refuses a feature of the language, and tells how else to compile it.
pub fn unsupported(feature: &str, options: &Options) -> String {
    let clang = match options.dialect {
        Dialect::C => "clang".to_owned(),
        Dialect::Cuda => {
            format!("clang++ -x cuda --cuda-device-only --cuda-gpu-arch=sm_{} -nocudalib", options.arch / 10)
        }
    };
    let command = format!("{clang} -O3 -Xclang -disable-llvm-passes -S -emit-llvm FILE");
    format!("raddle does not support {feature}; clang can make IR for it: `{command}`")
}

/// Of a long trail of macros, this many are shown at each end.
const TRAIL_ENDS: usize = 3;

pub fn render(diagnostics: &[Diagnostic], origins: &Origins, names: &Names, dialect: Dialect) -> Vec<Report> {
    let mut reports = Vec::<Report>::new();
    for diagnostic in diagnostics {
        let trail: Vec<_> = origins.trail(diagnostic.expansion).collect();
        // The body of a predefined macro is nowhere, so its use stands for it.
        let (mut position, mut trail) = (diagnostic.position, &trail[..]);
        while let (Position::NONE, [used, outer @ ..]) = (position, trail) {
            (position, trail) = (used.position, outer);
        }
        let name = if let Severity::Warning(concern) = diagnostic.severity { concern.name() } else { "" };
        // Only C has options that take the name.
        let option = if name.is_empty() || dialect != Dialect::C { String::new() } else { format!(" [-W{name}]") };
        if diagnostic.severity != Severity::Note {
            let (is_error, message) = (diagnostic.severity == Severity::Error, diagnostic.message.clone());
            reports.push(Report { is_error, name, place: origins.place(position), message, text: String::new() });
        }
        let Some(Report { text, .. }) = reports.last_mut() else { continue };
        write_one(text, origins, position, diagnostic.severity, &(diagnostic.message.clone() + &option));

        let hidden = if trail.len() > 2 * TRAIL_ENDS + 1 { TRAIL_ENDS..trail.len() - TRAIL_ENDS } else { 0..0 };
        for (index, used) in trail.iter().enumerate() {
            if !hidden.contains(&index) {
                let message = format!("in the expansion of `{}`", names.show(used.name));
                write_one(text, origins, used.position, Severity::Note, &message);
            } else if index == hidden.start {
                let message = format!("in the expansions of {} more macros", hidden.len());
                write_one(text, origins, Position::NONE, Severity::Note, &message);
            }
        }
    }
    reports
}

fn write_one(text: &mut String, origins: &Origins, position: Position, severity: Severity, message: &str) {
    let severity = match severity {
        Severity::Error => "error",
        Severity::Warning(_) => "warning",
        Severity::Note => "note",
    };
    match origins.place(position) {
        Some(place) => {
            _ = writeln!(text, "{place}: {severity}: {message}");
            place.excerpt.lines().for_each(|line| _ = writeln!(text, "    {line}"));
        }
        None => _ = writeln!(text, "{severity}: {message}"),
    }
}
