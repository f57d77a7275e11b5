//! How the command fails, and how it says so.

use raddle_base::parallel;

/// Hides the standard macro, which panics when nobody reads.
macro_rules! eprint {
    ($($words:tt)*) => {
        _ = std::io::Write::write_fmt(&mut std::io::stderr(), format_args!($($words)*))
    };
}

macro_rules! eprintln {
    ($($words:tt)*) => {
        eprint!("{}\n", format_args!($($words)*))
    };
}

/// A message for the user, whole.
pub type Failure = String;

/// A failure that has no place in any file.
pub fn complaint(message: impl std::fmt::Display) -> Failure {
    format!("raddle: error: {message}")
}

/// Does all the work, even past a failure.
pub fn in_parallel<Item: Send, T: Send>(
    threads: usize,
    items: Vec<Item>,
    work: impl Fn(Item) -> Result<T, Failure> + Sync,
) -> Result<Vec<T>, Failure> {
    let results = parallel::map(threads, items, |(), item| work(item));
    let mut failures = Vec::from_iter(results.iter().filter_map(|result| result.as_ref().err()).cloned());
    failures.dedup();
    if failures.is_empty() { results.into_iter().collect() } else { Err(failures.join("\n")) }
}
