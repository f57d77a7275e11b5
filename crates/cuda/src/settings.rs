//! The simulator's settings. They come from environment variables, which the Python package can override.

use std::num::NonZero;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::{env, thread};

use raddle_sim::{Checks, STEP_LIMIT};

use crate::driver;

#[derive(Clone, Copy)]
pub struct Settings {
    pub checks: Checks,
    pub step_limit: u64,
    pub threads: usize,
    pub compute_capability: (u8, u8),
}

struct Variable {
    name: &'static str,
    takes: &'static str,
    apply: fn(&mut Settings, &str) -> Option<()>,
}

const VARIABLES: [Variable; 4] = [
    Variable {
        name: "RADDLE_CHECKS",
        takes: "`all`, `none`, or some of `races,uninitialized,barriers`",
        apply: |settings, text| text.parse().ok().map(|checks| settings.checks = checks),
    },
    Variable {
        name: "RADDLE_STEP_LIMIT",
        takes: "a positive number",
        apply: |settings, text| text.parse().ok().map(|limit: NonZero<u64>| settings.step_limit = limit.get()),
    },
    Variable {
        name: "RADDLE_THREADS",
        takes: "a number",
        apply: |settings, text| {
            text.parse().ok().map(|count| settings.threads = if count == 0 { cores() } else { count })
        },
    },
    Variable {
        name: "RADDLE_COMPUTE_CAPABILITY",
        takes: "a version from 7.0 to 12.1",
        apply: |settings, text| capability(text).map(|capability| settings.compute_capability = capability),
    },
];

/// The settings in force, or what is wrong with the environment.
pub fn current() -> Result<Settings, String> {
    lock().clone()
}

/// Changes settings, as if environment variables had these values. On an error, none changes.
pub fn configure(values: &[(String, String)]) -> Result<(), String> {
    let mut stored = lock();
    let value = |name: &str| values.iter().find(|(variable, _)| variable == name).map(|(_, value)| value.clone());
    let old = stored.clone()?;
    let new = read(old, value)?;
    if new.compute_capability != old.compute_capability && driver::require_initialized().is_ok() {
        return Err("it is too late to change the compute capability: the device is in use".into());
    }
    *stored = Ok(new);
    Ok(())
}

fn lock() -> MutexGuard<'static, Result<Settings, String>> {
    static SETTINGS: LazyLock<Mutex<Result<Settings, String>>> = LazyLock::new(|| {
        let defaults =
            Settings { checks: Checks::ALL, step_limit: STEP_LIMIT, threads: cores(), compute_capability: (9, 0) };
        let value = |name: &str| Some(env::var_os(name).filter(|value| !value.is_empty())?.to_string_lossy().into());
        Mutex::new(read(defaults, value))
    });
    SETTINGS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn read(mut settings: Settings, value: impl Fn(&str) -> Option<String>) -> Result<Settings, String> {
    for Variable { name, takes, apply } in VARIABLES {
        if let Some(text) = value(name) {
            apply(&mut settings, &text).ok_or_else(|| format!("{name} takes {takes}, not {text:?}"))?;
        }
    }
    Ok(settings)
}

fn capability(text: &str) -> Option<(u8, u8)> {
    let (major, minor) = text.split_once('.')?;
    let capability = (major.parse().ok()?, minor.parse().ok()?);
    (((7, 0)..=(12, 1)).contains(&capability) && capability.1 < 10).then_some(capability)
}

fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}
