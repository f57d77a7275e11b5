//! Where a launch's results go. A `CUresult` cannot carry a report, so it goes to an observer, or to standard error.

use std::fs::File;
use std::io::{self, Write};

use raddle_sim::{Fault, LineProfile};

use crate::boundary::{Lasting, lasting};
use crate::status::Status;

/// What the launches of one thread came to.
#[derive(Default)]
pub struct Observed {
    /// The last fault.
    pub fault: Option<Fault>,
    /// The counters of every launch, one after the other.
    pub profile: Vec<LineProfile>,
}

struct Observer {
    wants_profile: bool,
    observed: Observed,
}

thread_local! {
    static OBSERVER: Lasting<Option<Observer>> = const { lasting(None) };
}

fn with_observer<T>(work: impl FnOnce(&mut Option<Observer>) -> T) -> T {
    OBSERVER.with(|observer| work(&mut observer.borrow_mut()))
}

/// Does some work, and collects the faults and counters of the launches that it makes on this thread.
pub fn observe<T>(wants_profile: bool, work: impl FnOnce() -> T) -> (T, Observed) {
    let outer = with_observer(|it| it.replace(Observer { wants_profile, observed: Observed::default() }));
    let result = work();
    (result, with_observer(|it| std::mem::replace(it, outer)).map(|observer| observer.observed).unwrap_or_default())
}

pub fn wants_profile() -> bool {
    with_observer(|observer| observer.as_ref().is_some_and(|observer| observer.wants_profile))
}

/// Delivers a launch's results.
pub fn launched(fault: Option<Fault>, profile: Vec<LineProfile>) {
    with_observer(|observer| match observer {
        Some(Observer { observed, .. }) => {
            observed.fault = fault.or(observed.fault.take());
            observed.profile.extend(profile);
        }
        None => fault.iter().for_each(|fault| say(&fault.to_string())),
    });
}

/// Says why a call fails, and passes its status on.
pub fn complain(status: Status, message: &str) -> Status {
    say(message);
    status
}

fn say(message: &str) {
    let text = format!("raddle: {}\n", message.trim_end());
    _ = io::stderr().write_all(text.as_bytes());
    if let Some(path) = std::env::var_os("RADDLE_REPORTS") {
        _ = File::options().append(true).create(true).open(path).and_then(|mut file| file.write_all(text.as_bytes()));
    }
}

/// Writes a kernel's `printf` output through the C library, so that it stays in order with the program's own.
pub fn print(output: &[u8]) {
    unsafe extern "C" {
        #[cfg_attr(target_vendor = "apple", link_name = "__stdoutp")]
        static stdout: *mut libc::FILE;
    }
    if !output.is_empty() {
        // SAFETY: the C library keeps `stdout` valid, and only reads the bytes.
        unsafe {
            libc::fwrite(output.as_ptr().cast(), 1, output.len(), stdout);
            libc::fflush(stdout);
        }
    }
}
