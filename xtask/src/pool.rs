//! Spreads cases over threads, and shows progress.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;

use crate::system;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(20);

#[derive(Args, Clone, Default)]
pub struct Pool {
    /// How many cases to work on at once [default: one per core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

impl Pool {
    /// Returns each item's result, in order. Every thread has a state of its own. The first error stops all.
    pub fn map<Item: Sync, State, Output: Send>(
        &self,
        label: &str,
        items: &[Item],
        new_state: impl Fn() -> State + Sync,
        work: impl Fn(&mut State, &Item) -> Result<Output> + Sync,
    ) -> Result<Vec<Output>> {
        let next = AtomicUsize::new(0);
        let drain = |reports_progress: bool| {
            let (mut state, mut outputs, mut reported) = (new_state(), Vec::new(), Instant::now());
            loop {
                let index = next.fetch_add(1, Relaxed);
                let Some(item) = items.get(index) else { return anyhow::Ok(outputs) };
                if reports_progress && reported.elapsed() > PROGRESS_INTERVAL {
                    eprintln!("{label}: {index} of {}", items.len());
                    reported = Instant::now();
                }
                outputs.push((index, work(&mut state, item).inspect_err(|_| next.store(items.len(), Relaxed))?));
            }
        };
        let shares = thread::scope(|scope| {
            let count = self.jobs.map_or_else(system::cores, usize::from);
            let threads: Vec<_> = (0..count).map(|number| scope.spawn(move || drain(number == 0))).collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            joined
                .map(|share| share.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect::<Result<Vec<_>>>()
        })?;
        let mut outputs: Vec<_> = shares.into_iter().flatten().collect();
        outputs.sort_by_key(|(index, _)| *index);
        Ok(outputs.into_iter().map(|(_, output)| output).collect())
    }
}
