//! The sections for the Lisp and for Brainfuck. Every time is that of a whole process, with its compilation.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use raddle_judges::{judge, pipe};

use super::measure::{Bench, best_of, race, succeed};
use super::table::{Row, Unit};
use crate::corpus::{Extent, Set, entries};
use crate::project::{read, root};
use crate::statistics::geometric_mean;
use crate::{setup, system};

/// Those that have a file in C are the integer ones.
const PROGRAMS: [&str; 7] = ["fib", "tak", "nqueens", "sieve", "mandelbrot", "trees", "maps"];
const FUNCTIONS: usize = 1000;
/// With any input, a program that starts with this leaves the tape at once. No compiler can know that it will.
const LEAVE: &[u8] = b",[<.>[-]]";

fn command(mut program: Command, options: &[&str], file: &Path) -> Command {
    program.args(options).arg(file);
    program
}

fn gcc(source: &Path, executable: &Path) -> Result<()> {
    succeed(Command::new("gcc").args(["-O2", "-w", "-o"]).arg(executable).arg(source))
}

pub fn lisp(bench: &Bench) -> Result<()> {
    let (sources, folder) = (root().join("xtask/src/bench/languages"), tempfile::tempdir()?);
    let [chez, guile, lua] = ["chezscheme", "guile-3.0", "lua5.4"].map(setup::peer);
    let (chez, guile, lua, mut all) = (chez?, guile?, lua?, Vec::new());
    let peers = [("Chez Scheme", 1.0 / 1.5), ("Guile", 1.0), ("Lua", 1.0), ("gcc -O2", 1.0 / 1.5)];
    for name in PROGRAMS {
        let (file, executable) = (|extension| sources.join(name).with_extension(extension), folder.path().join(name));
        let mut commands = vec![
            command(bench.command(), &["run"], &file("lisp")),
            command(
                Command::new(&chez),
                &["--program"],
                &Some(file("ss")).filter(|it| it.exists()).unwrap_or(file("scm")),
            ),
            command(Command::new(&guile), &["--r6rs"], &file("scm")),
            command(Command::new(&lua), &[], &file("lua")),
        ];
        // Guile compiles into its cache on the first run, which does not count.
        succeed(commands[2].env("XDG_CACHE_HOME", folder.path()))?;
        if file("c").exists() {
            gcc(&file("c"), &executable)?;
            commands.push(Command::new(executable));
        }
        let times = race(bench, &mut commands, &[])?;
        for (index, (&(peer, target), &theirs)) in peers.iter().zip(&times[1..]).enumerate() {
            let row = Row::new(format!("Lisp, {name}"), Unit::Seconds, times[0]).against(peer, Some(theirs));
            if index == 0 { row } else { row.aiming_at(target) }.print(bench);
        }
        all.push(times);
    }
    let mean = |side: usize| geometric_mean(all.iter().map(|times| times[side]));
    for (side, (peer, target)) in (1..4).zip(peers) {
        let row = Row::new("Lisp, geometric mean".into(), Unit::Seconds, mean(0));
        row.against(peer, Some(mean(side))).aiming_at(target).print(bench);
    }
    let integers = Vec::from_iter(all.iter().filter(|times| times.len() > 4));
    let [ours, theirs] = [0, 4].map(|side| geometric_mean(integers.iter().map(|times| times[side])));
    let row = Row::new("Lisp, geometric mean of the integer programs".into(), Unit::Seconds, ours);
    row.against(peers[3].0, Some(theirs)).aiming_at(peers[3].1).print(bench);
    redefinition(bench)
}

/// Each function has a loop, and calls one of a few that all share. The clock is the one within the REPL.
fn redefinition(bench: &Bench) -> Result<()> {
    let define = |index: usize, factor: usize| {
        let first = if index < 10 { "x".into() } else { format!("(f{} x)", index % 10) };
        format!(
            "(defn f{index} [x] (loop [i 0 s {first}] (if (< i x) (recur (+ i 1) (mod (+ (* s {factor}) i) 9973)) s)))"
        )
    };
    let groups = (0..FUNCTIONS / 25).map(|group| {
        format!("(defn g{group} [x] (+ {}))", String::from_iter((0..25).map(|at| format!("(f{} x) ", 25 * group + at))))
    });
    let main =
        format!("(defn main [x] (+ {}))", String::from_iter((0..FUNCTIONS / 25).map(|at| format!("(g{at} x) "))));
    let rest = String::from_iter(groups) + &main;
    let whole = |changed| {
        String::from_iter((0..FUNCTIONS).map(|at| define(at, if at == changed { 7 } else { at + 8 }))) + &rest
    };
    let session = |entries: String| -> Result<(String, Vec<f64>)> {
        let output =
            judge(bench.command().args(["repl", "--stats"]), entries.as_bytes()).map_err(|log| anyhow!(log))?;
        let seconds = |line: &str| Some(line.split_once(" in ")?.1.split_once(" ms")?.0.parse::<f64>().ok()? / 1e3);
        let times = String::from_utf8(output.stderr)?.lines().map(seconds).collect::<Option<_>>();
        Ok((String::from_utf8(output.stdout)?.lines().last().unwrap_or_default().into(), times.context("no times")?))
    };
    let times = best_of(bench.options, || {
        let (result, times) = session(format!("{} (main 9)\n{} (main 9)\n", whole(FUNCTIONS), define(567, 7)))?;
        ensure!(result == session(format!("{} (main 9)\n", whole(567)))?.0, "a full compile gives another result");
        Ok(times)
    })?;
    let row = Row::new(format!("Lisp, one of {FUNCTIONS} functions defined again"), Unit::Seconds, times[1]);
    row.against("a full compile", Some(times[0])).aiming_at(50.0).print(bench);
    Ok(())
}

pub fn brainfuck(bench: &Bench) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [source, executable, leaving] = ["plain.c", "plain", "leaving.bf"].map(|name| folder.path().join(name));
    for path in entries(&Set::Brainfuck.make(Extent::Full)?)?.iter().filter(|it| it.extension() == Some("bf".as_ref()))
    {
        let (name, text) = (path.file_stem().unwrap_or_default().display(), read(path)?);
        fs::write(&source, plain_c(&text))?;
        fs::write(&leaving, [LEAVE, &text].concat())?;
        let starts = best_of(bench.options, || {
            let (output, ours) = system::time(|| pipe(&mut command(bench.command(), &["run"], &leaving), b"x"));
            ensure!(String::from_utf8(output?.stderr)?.contains(":1:3: error: this move"), "it has not started");
            let (built, theirs) = system::time(|| gcc(&source, &executable));
            built.map(|()| [ours, theirs].map(|time| time.by(bench.options.clock)).into())
        })?;
        let mut commands = [command(bench.command(), &["run"], path), Command::new(&executable)];
        let runs = race(bench, &mut commands, &read(&path.with_extension("in"))?)?;
        for (what, times, target) in [("start and run", runs, 1.0 / 1.2), ("start", starts, 20.0)] {
            let row = Row::new(format!("Brainfuck, {name}: {what}"), Unit::Seconds, times[0]);
            row.against("gcc -O2", Some(times[1])).aiming_at(target).print(bench);
        }
    }
    Ok(())
}

/// One statement for each command, and no check of the tape.
fn plain_c(program: &[u8]) -> String {
    let statements = program.iter().map(|command| match command {
        b'+' => "++*p;",
        b'-' => "--*p;",
        b'>' => "++p;",
        b'<' => "--p;",
        b'.' => "putchar_unlocked(*p);",
        b',' => "{ int c = getchar_unlocked(); if (c != EOF) *p = c; }",
        b'[' => "while (*p) {\n",
        b']' => "}\n",
        _ => "",
    });
    let body = String::from_iter(statements);
    format!(
        "#include <stdio.h>\nstatic unsigned char tape[1 << 20];\nint main(void) {{ unsigned char *p = tape;\n{body}}}\n"
    )
}
