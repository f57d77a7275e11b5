//! Errors and warnings, with their lines and the macros that led there.

use raddle_base::Position;
use raddle_syntax::{Expansion, Token};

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

/// The text of the diagnostics, in their order.
pub fn render(diagnostics: &[Diagnostic], origins: &crate::preprocess::Origins, names: &raddle_syntax::Names) -> String {
    let _ = (diagnostics, origins, names);
    unimplemented!()
}
