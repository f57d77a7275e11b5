//! The rule that tells make which headers a source file depends on, for the host or for any architecture.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::plan::value_of;
use crate::make::{names, quote, rule};

/// What the user's words say of it.
pub struct Settings {
    target: Option<String>,
    folder: PathBuf,
    lists_system: bool,
    has_phonies: bool,
}

impl Settings {
    pub fn of(words: &[String]) -> Self {
        let has = |names: &[&str]| words.iter().any(|word| names.contains(&&**word));
        let value = |names: [&str; 2]| names.into_iter().find_map(|name| value_of(words, name));
        let only_lists = has(&["-M", "-MM", "--generate-dependencies", "--generate-nonsystem-dependencies"]);
        let output = value(["-o", "--output-file"]).filter(|_| !only_lists).map(quote);
        Self {
            target: value(["-MT", "--dependency-target-name"]).map(String::from).or(output),
            folder: value(["-odir", "--output-directory"]).unwrap_or_default().into(),
            lists_system: !has(&[
                "-MM",
                "-MMD",
                "--generate-nonsystem-dependencies",
                "--generate-nonsystem-dependencies-with-compile",
            ]),
            has_phonies: has(&["-MP", "--generate-dependency-targets"]),
        }
    }

    /// What has clang list the headers of one reading in a file.
    pub fn flags(&self, listing: &Path) -> [String; 4] {
        let kind = if self.lists_system { "-MD" } else { "-MMD" };
        [kind.into(), "-MTheaders".into(), "-MF".into(), listing.display().to_string()]
    }

    /// One rule from all listings. The files of `hidden` are left out: they may be deleted at any time.
    pub fn rule(&self, source: &str, listings: &[String], hidden: &Path) -> String {
        let (source_name, hidden) = (quote(source), quote(&hidden.to_string_lossy()));
        let mut seen = HashSet::from([&*source_name]);
        let names = listings.iter().flat_map(|listing| names(listing).skip(1));
        let headers = Vec::from_iter(names.filter(|name| !name.starts_with(&hidden) && seen.insert(name)));
        let object = self.folder.join(format!("{}.o", Path::new(source).file_stem().unwrap_or_default().display()));
        let target = self.target.clone().unwrap_or_else(|| quote(&object.to_string_lossy()));
        rule(&format!("{target} : {source_name}"), &headers, self.has_phonies)
    }
}
