//! The section for C on the host: the `programs` set with its workloads, against gcc and tcc.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow, ensure};
use raddle_judges::judge;

use super::measure::{Bench, best_of, succeed};
use super::table::{Row, Unit};
use crate::corpus::{Extent, Set};
use crate::host::programs::{Main, Program};
use crate::{setup, system};

/// How often each side runs a program that only greets.
const GREETINGS: usize = 200;

/// What one compiler makes of one program.
struct Figures {
    compile: f64,
    memory: f64,
    executable: PathBuf,
}

pub fn native(bench: &Bench) -> Result<()> {
    let (options, folder, tcc) = (bench.options, tempfile::tempdir()?, setup::peer("tcc")?);
    let input = Set::Programs.make(Extent::Full)?.join("sqlite/sqlite3.c");
    let ours = |arguments: &[&str]| {
        let mut command = bench.command();
        command.args(arguments);
        command
    };
    let optimizing = || with(ours(&["cc", "-O2"]), |it| it.env("RADDLE_THREADS", "1"));
    let gcc = || with(Command::new("gcc"), |it| it.arg("-O2"));
    let compilers: [&dyn Fn() -> Command; 4] = [&optimizing, &gcc, &|| ours(&["cc"]), &|| Command::new(&tcc)];
    let pairs = [("-O2", "gcc -O2", 12.0, [1.0 / 1.5, 1.0 / 1.2]), ("-O0", "tcc", 0.5, [1.0, 1.0])];

    let (mut compiles, mut runs) = (Vec::new(), Vec::new());
    for path in options.selection.paths(Set::Programs, None)? {
        let program = Program::in_folder(&path, Main::Workload)?;
        let builds = compilers.iter().zip(0..).map(|(compiler, number)| {
            build(bench, &program, compiler, &folder.path().join(format!("{}-{number}", program.name)), number == 1)
        });
        let builds = builds.collect::<Result<Vec<_>>>()?;
        let times = time_runs(bench, &Vec::from_iter(builds.iter().map(|it| it.executable.clone())), &input)?;
        for (&(level, peer, speedup, [least, _]), index) in pairs.iter().zip([0, 2]) {
            let row = |what: &str, unit, figures: [f64; 2]| {
                Row::new(format!("{}, {level}: {what}", program.name), unit, figures[0]).against(peer, Some(figures[1]))
            };
            let [ours, theirs] = [&builds[index], &builds[index + 1]];
            row("compile", Unit::Seconds, [ours.compile, theirs.compile]).aiming_at(speedup).print(bench);
            row("run", Unit::Seconds, [times[index], times[index + 1]]).aiming_at(least).print(bench);
            if index == 0 && program.name == "sqlite" {
                row("peak memory", Unit::Bytes, [ours.memory, theirs.memory]).aiming_at(2.0).print(bench);
            }
        }
        compiles.push(Vec::from_iter(builds.iter().map(|build| build.compile)));
        runs.push(times);
    }
    for ((level, peer, speedup, [_, least]), index) in pairs.into_iter().zip([0, 2]) {
        for (what, all, target) in [("compile", &compiles, speedup), ("run", &runs, least)] {
            let mean = |side: usize| (all.iter().map(|times| times[side].ln()).sum::<f64>() / all.len() as f64).exp();
            let row = Row::new(format!("geometric mean, {level}: {what}"), Unit::Seconds, mean(index));
            row.against(peer, Some(mean(index + 1))).aiming_at(target).print(bench);
        }
    }

    let hello = folder.path().join("hello.c");
    std::fs::write(&hello, "#include <stdio.h>\nint main(void) { printf(\"hello, world\\n\"); }\n")?;
    let (mut commands, mut best) = ([ours(&["run"]), with(Command::new(&tcc), |it| it.arg("-run"))], [f64::MAX; 2]);
    commands.iter_mut().for_each(|command| _ = command.arg(&hello));
    for side in (0..2 * GREETINGS).map(|round| round % 2) {
        let (output, elapsed) = system::time(|| commands[side].output());
        ensure!(output?.stdout == b"hello, world\n", "a greeting has failed");
        best[side] = best[side].min(elapsed.by(options.clock));
    }
    Row::new("`raddle run` on a greeting".into(), Unit::Seconds, best[0])
        .against("tcc -run", Some(best[1]))
        .aiming_at(0.5)
        .print(bench);
    Ok(())
}

fn with(mut command: Command, change: impl FnOnce(&mut Command) -> &mut Command) -> Command {
    change(&mut command);
    command
}

/// Times one process that makes objects of all sources. A compiler that is slow gets one round.
fn build(
    bench: &Bench,
    program: &Program,
    compiler: &dyn Fn() -> Command,
    folder: &Path,
    is_slow: bool,
) -> Result<Figures> {
    std::fs::create_dir(folder)?;
    let mut memory = 0;
    let mut round = || {
        let mut command = compiler();
        command.current_dir(folder).args(["-w", "-c"]).args(&program.flags).args(&program.sources);
        let (peak, elapsed) = system::time(|| system::peak_memory_of(&mut command));
        memory = peak?;
        Ok(vec![elapsed.by(bench.options.clock)])
    };
    let compile = if is_slow { round()? } else { best_of(bench.options, round)? }[0];
    let (objects, executable) = (crate::corpus::entries(folder)?, folder.join("program"));
    succeed(compiler().args(objects).args(["-lm", "-o"]).arg(&executable))?;
    Ok(Figures { compile, memory: memory as f64, executable })
}

/// The builds take turns, and must all print the same.
pub fn time_runs(bench: &Bench, builds: &[PathBuf], input: &Path) -> Result<Vec<f64>> {
    let mut expected = None;
    best_of(bench.options, || {
        let time = |build: &PathBuf| {
            let (output, elapsed) = system::time(|| judge(Command::new(build).arg(input), &[]));
            let output = output.map_err(|complaint| anyhow!("{}: {complaint}", build.display()))?.stdout;
            ensure!(*expected.get_or_insert_with(|| output.clone()) == output, "the builds print different things");
            Ok(elapsed.by(bench.options.clock))
        };
        builds.iter().map(time).collect()
    })
}
