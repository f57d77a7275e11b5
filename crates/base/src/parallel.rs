//! Independent work on scoped threads. No thread outlives a call, and results do not depend on their number.

use std::sync::Mutex;

/// A thread costs about as much to start as this many instructions cost to pass through one stage.
const INSTRUCTIONS_PER_THREAD: usize = 4_000;

/// How many of the `most` threads are worth starting for so many instructions.
pub fn threads_for(instructions: usize, most: usize) -> usize {
    (instructions / INSTRUCTIONS_PER_THREAD).clamp(1, most.max(1))
}

/// Runs `worker` on up to `threads` threads, the caller's among them, and returns what each gave.
///
/// A thread that the system refuses is done without. A worker's panic goes on in the caller.
pub fn on_threads<R: Send>(threads: usize, worker: impl Fn() -> R + Sync) -> Vec<R> {
    if threads <= 1 {
        return vec![worker()];
    }
    std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().name("raddle".into()).spawn_scoped(scope, &worker).ok();
        let others: Vec<_> = (1..threads).map_while(spawn).collect();
        let mut results = vec![worker()];
        results.extend(others.into_iter().map(|other| other.join().unwrap_or_else(|e| std::panic::resume_unwind(e))));
        results
    })
}

/// Maps `items` in order, on up to `threads` threads. Each thread has its own scratch `S`, reused from item to item.
pub fn map<T: Send, S: Default, R: Send>(
    threads: usize,
    items: Vec<T>,
    work: impl Fn(&mut S, T) -> R + Sync,
) -> Vec<R> {
    let threads = threads.min(items.len());
    if threads <= 1 {
        let mut scratch = S::default();
        return items.into_iter().map(|item| work(&mut scratch, item)).collect();
    }
    let queue = Mutex::new(items.into_iter().enumerate());
    let next = || queue.lock().ok()?.next();
    let worker = || {
        let mut scratch = S::default();
        Vec::from_iter(std::iter::from_fn(next).map(|(index, item)| (index, work(&mut scratch, item))))
    };
    let mut results: Vec<_> = on_threads(threads, worker).into_iter().flatten().collect();
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_keep_the_order_of_items() {
        for threads in [1, 2, 8] {
            let squares = super::map(threads, (0..1000).collect(), |(), n: u64| n * n);
            assert_eq!(squares, (0..1000).map(|n| n * n).collect::<Vec<_>>());
        }
    }
}
