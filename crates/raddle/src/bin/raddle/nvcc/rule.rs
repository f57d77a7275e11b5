//! The rule that tells make which headers a source file depends on, for the host or for any architecture.

use std::collections::HashSet;
use std::path::Path;

use super::plan::value_of;
use crate::cc::make::quote;

/// What the user's words say of it.
pub struct Settings {
    target: Option<String>,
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
        let object = || quote(&format!("{}.o", Path::new(source).file_stem().unwrap_or_default().display()));
        let mut text = format!("{} : {source_name}", self.target.clone().unwrap_or_else(object));
        text.extend(headers.iter().map(|header| format!(" \\\n    {header}")).chain(["\n".into()]));
        text.extend(headers.iter().filter(|_| self.has_phonies).map(|header| format!("\n{header}:\n")));
        text
    }
}

/// The words of a rule, each still quoted.
fn names(rule: &str) -> impl Iterator<Item = &str> {
    let mut previous = ' ';
    let is_break = move |it: char| it == '\n' || (std::mem::replace(&mut previous, it) != '\\' && it == ' ');
    rule.split(is_break).map(str::trim_start).filter(|name| !name.is_empty() && *name != "\\")
}
