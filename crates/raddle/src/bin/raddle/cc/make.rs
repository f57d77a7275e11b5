//! The rule that tells make which headers an object depends on.

use std::path::{Path, PathBuf};

use raddle_lang_c::Dependency;

use super::options::{Goal, Request, beside_us};
use crate::make::{quote, rule};

#[derive(Default)]
pub struct Settings {
    is_wanted: bool,
    lists_system: bool,
    has_phonies: bool,
    /// Whether the rule is all that is written.
    pub replaces_output: bool,
    pub file: Option<PathBuf>,
    /// They are quoted already.
    pub targets: Vec<String>,
}

impl Settings {
    /// Takes an option, if it is one of these.
    pub fn flag(&mut self, text: &str) -> bool {
        match text {
            "-MP" => self.has_phonies = true,
            "-M" | "-MM" | "-MD" | "-MMD" => {
                (self.is_wanted, self.lists_system) = (true, !text.starts_with("-MM"));
                self.replaces_output |= !text.ends_with('D');
            }
            _ => return false,
        }
        true
    }

    /// Where it goes and its text, if one is wanted.
    pub fn rule(&self, request: &Request, source: &Path, headers: &[Dependency]) -> Option<(PathBuf, Vec<u8>)> {
        let named = request.output.clone().filter(|_| request.goal != Goal::Preprocess);
        let object = self.is_wanted.then(|| named.unwrap_or_else(|| beside_us(source, "o")))?;
        let show = |path: &Path| quote(&path.to_string_lossy());
        let headers = headers.iter().filter(|header| self.lists_system || !header.is_system);
        let headers = Vec::from_iter(headers.map(|header| show(&header.path)));
        let targets = if self.targets.is_empty() { show(&object) } else { self.targets.join(" ") };
        let head = format!("{targets}: {}", if source == Path::new("-") { String::new() } else { show(source) });
        let text = rule(&head, &headers, self.has_phonies);
        let usual = if self.replaces_output { request.output_for(source) } else { object.with_extension("d") };
        Some((self.file.clone().unwrap_or(usual), text.into_bytes()))
    }
}
