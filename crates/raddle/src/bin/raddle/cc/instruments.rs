//! The options that add to a program or learn from its runs: profiles and sanitizers.

use std::path::{Path, PathBuf};

use raddle::internal::Tuning;
use raddle_ir::checks::Checks;
use raddle_opt::profile;

use super::complaint;
use crate::{Failure, files};

const INTEGER: Checks = Checks::OVERFLOW.with(Checks::SHIFT).with(Checks::DIVISION);
const ALL: Checks = INTEGER.with(Checks::BOUNDS).with(Checks::NULL);
const SANITIZERS: [(&str, Checks); 8] = [
    ("bounds", Checks::BOUNDS),
    ("null", Checks::NULL),
    ("integer", INTEGER),
    ("signed-integer-overflow", Checks::OVERFLOW),
    ("shift", Checks::SHIFT),
    ("integer-divide-by-zero", Checks::DIVISION),
    ("undefined", ALL),
    ("all", ALL),
];

#[derive(Default)]
pub struct Settings {
    /// The folder that a counted program writes its profile to.
    counts_in: Option<PathBuf>,
    /// The profile to go by, or its folder.
    guide: Option<PathBuf>,
    checks: Checks,
    counts_checks: bool,
}

impl Settings {
    /// Takes an option, if it is one of these.
    pub fn flag(&mut self, text: &str) -> Result<bool, Failure> {
        let (name, value) = text.split_once('=').unwrap_or((text, ""));
        let path = Some(PathBuf::from(if value.is_empty() { "." } else { value }));
        match name {
            "-fprofile-generate" => self.counts_in = path,
            "-fno-profile-generate" => self.counts_in = None,
            "-fprofile-use" | "-fauto-profile" | "-fprofile-sample-use" => self.guide = path,
            "-fno-profile-use" | "-fno-auto-profile" => self.guide = None,
            "-fsanitize-stats" => self.counts_checks = true,
            "-fsanitize" | "-fno-sanitize" => {
                for word in value.split(',') {
                    match (SANITIZERS.iter().find(|row| row.0 == word), name) {
                        (Some(row), "-fsanitize") => self.checks |= row.1,
                        (Some(row), _) => self.checks = self.checks.without(row.1),
                        (None, "-fsanitize") => {
                            return Err(complaint(format!(
                                "there is no sanitizer `{}`: raddle has bounds, null and integer",
                                word.escape_debug()
                            )));
                        }
                        (None, _) => {}
                    }
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn apply(&self, tuning: &mut Tuning) -> Result<(), Failure> {
        tuning.host.checks = self.checks;
        if let Some(folder) = &self.counts_in {
            let folder = std::fs::create_dir_all(folder).and_then(|()| folder.canonicalize());
            let folder =
                folder.map_err(|error| complaint(format!("cannot make the folder of -fprofile-generate: {error}")))?;
            tuning.switches.profile_output = Some(folder.join(profile::FILE).into_os_string().into_encoded_bytes());
        }
        self.guide.iter().for_each(|path| guide(tuning, path));
        Ok(())
    }

    /// Prints how many checks were proved away, if that was asked.
    pub fn report(&self, tuning: &Tuning, source: &Path) {
        if let Some((asked, left)) = tuning.checks.filter(|_| self.counts_checks) {
            eprintln!("{}: {} of {asked} checks are proved away", files::name(source), asked - left);
        }
    }
}

/// Goes by a profile, or by the one in a folder.
pub fn guide(tuning: &mut Tuning, path: &Path) {
    let path = if path.is_dir() { &path.join(profile::FILE) } else { path };
    tuning.guide_by(&files::name(path), std::fs::read(path));
}
