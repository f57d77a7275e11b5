//! Room for what recurses on the depth of its input. The caller's stack may be small, so such work leaves it.

/// Only what is touched takes memory.
const LARGE: usize = 320 << 20;

/// Runs work on a large stack, unless the system has no thread to give.
pub fn on_large<T: Send>(work: impl FnOnce() -> T + Send) -> Option<T> {
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(LARGE).spawn_scoped(scope, work).ok()?;
        Some(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
