//! The checks on the `numba` and `clang` sets.

use std::process::Command;

use anyhow::{Result, anyhow, bail};
use clap::ValueEnum;
use raddle_judges::{judge, libdevice, llvm};

use super::report::{Outcome, Scope};
use super::{Check, Options, layout, load, run_command, verify};
use crate::corpus::{Case, Job, Level, Set};
use crate::memo::{Question, Verdict};
use crate::project::{Compiler, quote, read, show, write_output};
use crate::ptxas;
use crate::reference::Reference;
use crate::worker::Worker;

/// libNVVM's options, and how the command line spells them. Its defaults need no flag.
const FLAGS: [(&str, Option<&str>); 10] = [
    ("-g", Some("-g")),
    ("-numba-debug", None),
    ("-ftz=0", None),
    ("-ftz=1", Some("--ftz")),
    ("-prec-div=0", Some("--no-prec-div")),
    ("-prec-div=1", None),
    ("-prec-sqrt=0", Some("--no-prec-sqrt")),
    ("-prec-sqrt=1", None),
    ("-fma=0", Some("--no-fma")),
    ("-fma=1", None),
];

pub fn check(set: Set, scope: &Scope, options: &Options, compiler: &Compiler) -> Result<Vec<Outcome>> {
    let mut cases = options.selection.cases(set)?;
    cases.retain(|case| scope.contains(&case.name));
    let levels = if options.opt.is_some() { options.opt.as_slice() } else { Level::value_variants() };
    let new_checker =
        || Checker { set, options, compiler, ours: Worker::new(&compiler.library, &[]), reference: Reference::new() };
    options.pool.map(&set.to_string(), &cases, new_checker, |checker, case| {
        let mut outcome = Outcome::new(&case.name, case.bytes);
        for &level in levels {
            checker.check_ptx(case, level, &mut outcome)?;
            checker.check_ir(case, level, &mut outcome)?;
        }
        if options.wants(Check::LoadPeer) {
            let ptx = checker.reference.ptx(set, case)?;
            checker.check_load(Check::LoadPeer, case, "peer", &ptx, &mut outcome)?;
        }
        Ok(outcome)
    })
}

struct Checker<'a> {
    set: Set,
    options: &'a Options,
    compiler: &'a Compiler,
    ours: Worker,
    reference: Reference,
}

impl Checker<'_> {
    fn check_ptx(&mut self, case: &Case, level: Level, outcome: &mut Outcome) -> Result<()> {
        let options = self.options;
        let wants_layout = self.set == Set::Numba && options.wants(Check::Layout);
        let wants_bitcode = self.set == Set::Clang && options.wants(Check::Bitcode);
        let wants_others = [Check::Compile, Check::Ptxas, Check::Load].into_iter().any(|check| options.wants(check));
        if !(wants_others || wants_layout || wants_bitcode) {
            return Ok(());
        }
        let job = case.job.at(level);
        let folder = quote(&case.folder.to_string_lossy()).into_owned();
        let compile = || Ok(format!("cargo xtask ptx {} --opt {level} {folder}", options.build.arguments()));
        let Some(ptx) = outcome.record(Check::Compile, self.ours.compile(&job)?.ptx, compile)? else { return Ok(()) };
        let keep = |suffix: &str, ptx: &str| write_output(&format!("check/{}/O{level}{suffix}.ptx", case.name), ptx);

        if options.wants(Check::Ptxas) {
            outcome.record(Check::Ptxas, ptxas::assemble(&ptx, options.ptxas)?, || {
                let (file, mut command) = (keep("", &ptx)?, Command::new(raddle_judges::ptxas()));
                command.args(ptxas::arguments(&ptx, options.ptxas)).arg("-o").arg(file.with_extension("cubin"));
                Ok(show(command.arg(file)))
            })?;
        }
        if options.wants(Check::Load) {
            self.check_load(Check::Load, case, &format!("O{level}"), &ptx, outcome)?;
        }
        if wants_layout {
            outcome.record(Check::Layout, layout::compare(&ptx, &self.reference.ptx(self.set, case)?), compile)?;
        }
        if wants_bitcode {
            let other = self.ours.compile(&as_bitcode(case, &job)?)?.ptx;
            let verdict = other.clone().and_then(|other| same_ptx(&ptx, &other));
            outcome.record(Check::Bitcode, verdict, || match &other {
                Ok(other) => Ok(show(Command::new("diff").arg(keep("", &ptx)?).arg(keep("-bitcode", other)?))),
                Err(_) => Ok(show(&command_line(self.compiler, &as_bitcode(case, &job)?)?)),
            })?;
        }
        Ok(())
    }

    /// Records a verdict for each kernel. `stem` names the file that keeps the PTX of a failure.
    fn check_load(&self, check: Check, case: &Case, stem: &str, ptx: &str, outcome: &mut Outcome) -> Result<()> {
        for verdict in load::kernels(self.set, ptx) {
            let keep = || write_output(&format!("check/{}/{stem}.ptx", case.name), ptx);
            outcome.record(check, verdict, || Ok(show(Command::new("less").arg(keep()?))))?;
        }
        Ok(())
    }

    fn check_ir(&self, case: &Case, level: Level, outcome: &mut Outcome) -> Result<()> {
        if self.options.wants(Check::Verify) {
            let mut command = command_line(self.compiler, &case.job.at(level))?;
            let verdict = match run_command(command.args(["--emit", "llvm"])) {
                Ok(module) => verify(&module)?,
                Err(complaint) => Err(complaint),
            };
            let verifier = || show(Command::new(llvm("opt")).args(["-passes=verify", "-disable-output"]));
            outcome.record(Check::Verify, verdict, || Ok(format!("{} | {}", show(&command), verifier())))?;
        }
        Ok(())
    }
}

/// The same job, with its modules assembled by llvm-as.
fn as_bitcode(case: &Case, job: &Job) -> Result<Job> {
    let mut modules = Vec::new();
    for (number, module) in job.modules.iter().enumerate() {
        let text = read(module)?;
        let assemble = || Ok(judge(&mut Command::new(llvm("llvm-as")), &text).map(|output| output.stdout));
        let bitcode = Question::new("bitcode", &llvm("llvm-as"))?.with(&text).ask_bytes(assemble)?;
        let bitcode = bitcode.map_err(|complaint| anyhow!("llvm-as refuses {}: {complaint}", case.name))?;
        modules.push(write_output(&format!("check/{}/{number}.bc", case.name), bitcode)?);
    }
    Ok(Job { modules, options: job.options.clone() })
}

fn same_ptx(from_text: &str, from_bitcode: &str) -> Verdict {
    if from_text == from_bitcode {
        return Ok(());
    }
    let (text, bitcode) = from_text.lines().zip(from_bitcode.lines()).find(|(a, b)| a != b).unwrap_or_default();
    Err(format!("error: text and bitcode give different PTX\ntext:    {text}\nbitcode: {bitcode}"))
}

/// The `raddle compile` command that does a job.
fn command_line(compiler: &Compiler, job: &Job) -> Result<Command> {
    let mut command = Command::new(&compiler.command);
    command.arg("compile").args(&job.modules).arg("--libdevice").arg(libdevice());
    command.arg("--arch").arg(job.target());
    for option in job.options.iter().filter(|option| !option.starts_with("-arch=")) {
        if let Some(level) = option.strip_prefix("-opt=") {
            command.arg(format!("-O{level}"));
        } else if let Some((_, flag)) = FLAGS.iter().find(|(known, _)| known == option) {
            command.args(flag);
        } else {
            bail!("no flag is known for the option {option}");
        }
    }
    Ok(command)
}
