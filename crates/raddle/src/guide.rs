//! Guided optimization: reads a profile of ours or the output of `perf script`, and picks the pipeline that uses it.

use std::io;
use std::sync::Arc;

use raddle_opt::Pipeline;
use raddle_opt::profile::{HEADER, Profile};

use crate::program::Tuning;
use crate::{Warning, counts};

impl Tuning {
    /// Has the optimizer go by a profile. One that cannot be used only gives a warning.
    pub fn guide_by(&mut self, name: &str, contents: io::Result<Vec<u8>>) {
        self.profile_name = name.into();
        match contents.map_err(|error| format!("cannot read the profile: {error}")).and_then(|bytes| read(&bytes)) {
            Ok(profile) => self.switches.profile = Some(Arc::new(profile)),
            Err(problem) => self.warnings.push(Warning::of_profile(name, &format!("{problem}; it is not used"))),
        }
    }

    /// Whether the profile speaks of lines.
    pub(crate) fn needs_lines(&self) -> bool {
        self.switches.profile.as_ref().is_some_and(|profile| profile.has_samples())
    }

    /// The pipeline for a level, unless the user has named one.
    pub(crate) fn usual_pipeline(&self, level: usize, is_for_host: bool) -> &'static Pipeline {
        let families = if self.switches.profile.is_some() { ["guided", "guided-host"] } else { ["default", "host"] };
        Pipeline::named(families[usize::from(is_for_host)], level).expect("the optimizer has these")
    }

    /// Takes what the passes have said of the profile.
    pub(crate) fn gather_warnings(&mut self) {
        let warnings = self.report.warnings.drain(..);
        self.warnings.extend(warnings.map(|message| Warning::of_profile(&self.profile_name, &message)));
    }
}

fn read(bytes: &[u8]) -> Result<Profile, String> {
    let is_ours = bytes.strip_prefix(raddle_base::BYTE_ORDER_MARK).unwrap_or(bytes).starts_with(HEADER.as_bytes());
    let profile =
        if is_ours { counts::Profile::read(bytes)?.blocks } else { read_samples(&String::from_utf8_lossy(bytes)) };
    match (profile.is_empty(), is_ours) {
        (false, _) => Ok(profile),
        (true, true) => Err("this profile has no counts of blocks".into()),
        (true, false) => Err("this is neither a profile of raddle's, nor what `perf script -G -F ip,srcline` prints of code built with -g".into()),
    }
}

/// Each sample has a line such as `  sum.c:12`, which may go on in parentheses.
fn read_samples(text: &str) -> Profile {
    let mut profile = Profile::default();
    for (file, rest) in text.split(['\n', '\r']).filter_map(|line| line.split(" (").next()?.trim().rsplit_once(':')) {
        if let (Ok(line @ 1..), true) = (rest.parse(), file.contains('.')) {
            profile.add_sample(file, line);
        }
    }
    profile
}
