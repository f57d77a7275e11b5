//! Errors and warnings, with their lines and the macros that led there.

use std::fmt::Write;

use raddle_base::Position;
use raddle_syntax::{Expansion, Names, Token};

use crate::preprocess::Origins;
use crate::{Dialect, Options};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Severity {
    Error,
    Warning,
    /// It adds to the one before.
    Note,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub position: Position,
    pub expansion: Expansion,
    pub message: String,
}

impl Diagnostic {
    pub fn new(severity: Severity, at: Token, message: String) -> Self {
        Self { severity, position: at.position, expansion: at.expansion, message }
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

/// The text of the diagnostics, in their order.
pub fn render(diagnostics: &[Diagnostic], origins: &Origins, names: &Names) -> String {
    let mut text = String::new();
    for diagnostic in diagnostics {
        let trail: Vec<_> = origins.trail(diagnostic.expansion).collect();
        // The body of a predefined macro is nowhere, so its use stands for it.
        let (mut position, mut trail) = (diagnostic.position, &trail[..]);
        while let (Position::NONE, [used, outer @ ..]) = (position, trail) {
            (position, trail) = (used.position, outer);
        }
        write_one(&mut text, origins, position, diagnostic.severity, &diagnostic.message);

        let hidden = if trail.len() > 2 * TRAIL_ENDS + 1 { TRAIL_ENDS..trail.len() - TRAIL_ENDS } else { 0..0 };
        for (index, used) in trail.iter().enumerate() {
            if !hidden.contains(&index) {
                let message = format!("in the expansion of `{}`", names.show(used.name));
                write_one(&mut text, origins, used.position, Severity::Note, &message);
            } else if index == hidden.start {
                let message = format!("in the expansions of {} more macros", hidden.len());
                write_one(&mut text, origins, Position::NONE, Severity::Note, &message);
            }
        }
    }
    text
}

fn write_one(text: &mut String, origins: &Origins, position: Position, severity: Severity, message: &str) {
    let severity = match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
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
