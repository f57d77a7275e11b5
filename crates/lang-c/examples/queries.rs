//! Times queries over the tree of a C file, for `cargo xtask bench front-end`.
//!
//! `queries FILE 'call & !dead' ...` prints a line for each: its matches, and its best time in seconds.

use std::time::Instant;

use raddle_base::Position;
use raddle_lang_c::{Analysis, Options};

fn main() {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().expect("a file");
    let analysis = Analysis::new(&path, &std::fs::read(&path).expect("a file"), Position::NONE, &Options::default());
    let view = |name: &str| analysis.view(name).expect("a view of a sound file");
    for query in arguments {
        let time = |_| {
            let (start, mut names) = (Instant::now(), query.split(" & "));
            let mut nodes = view(names.next().expect("a view"));
            for name in names {
                match name.strip_prefix('!') {
                    Some(name) => nodes.and_not(&view(name)),
                    None => nodes.and(&view(name)),
                };
            }
            let matches = nodes.count();
            (start.elapsed(), matches)
        };
        let (time, matches) = (0..100).map(time).min().expect("there are rounds");
        println!("{matches} {}", time.as_secs_f64());
    }
}
