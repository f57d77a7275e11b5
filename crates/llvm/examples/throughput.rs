//! Reads each file that is named, and prints how fast that went.
//!
//! `cargo run --release -p raddle-llvm --example throughput -- FILE...`

use std::process::ExitCode;
use std::time::{Duration, Instant};

use raddle_base::Sources;

/// Each file counts with the best of so many runs.
const RUNS: usize = 3;

fn main() -> std::io::Result<ExitCode> {
    let (mut bytes, mut time, mut status) = (0, Duration::ZERO, ExitCode::SUCCESS);
    for path in std::env::args().skip(1) {
        let contents = std::fs::read(&path)?;
        let mut sources = Sources::default();
        let source = sources.add(&path, &contents).map_err(std::io::Error::other)?;
        let run = |_| {
            let start = Instant::now();
            raddle_llvm::read(source, 1).map(|_| start.elapsed())
        };
        match (0..RUNS).map(run).collect::<Result<Vec<_>, _>>() {
            Ok(times) => (bytes, time) = (bytes + contents.len(), time + times.into_iter().min().unwrap_or_default()),
            Err(error) => {
                let place = sources.place(error.position());
                let (line, excerpt) = place.map(|place| (place.line_and_column, place.excerpt)).unwrap_or_default();
                eprintln!("{path}:{}: {error}\n{excerpt}", line.unwrap_or_default().0);
                status = ExitCode::FAILURE;
            }
        }
    }
    let megabytes = bytes as f64 / 1e6;
    println!("{megabytes:.1} MB in {time:.1?}: {:.0} MB/s", megabytes / time.as_secs_f64());
    Ok(status)
}
