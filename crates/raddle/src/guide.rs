//! Reads what guides the optimizer: a profile of ours, or the output of `perf script`.

use raddle_opt::profile::{HEADER, Profile};

use crate::counts;

pub fn read(bytes: &[u8]) -> Result<Profile, String> {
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
