//! The compilers whose PTX is put to the test.

use std::fmt;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use raddle_judges::{judge, llvm};

use crate::memo::{Question, Verdict};
use crate::shuffle::Shuffle;

/// The GPUs that raddle compiles for, in turn. They differ in what is emulated, and in the calling convention.
const TARGETS: [u32; 4] = [75, 80, 90, 100];

/// LLVM's bfloat arithmetic is exact only where it need not be emulated.
const LLVM_TARGET: u32 = 90;

const CRASH: &str = "llc crashes in ";

/// A way to make PTX.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Party {
    Level(u8),
    /// These passes, and then those that are mandatory.
    Pipeline(String),
    /// Another random pipeline for each turn.
    Shuffle(Shuffle),
    Llvm,
}

/// What a compilation depends on besides its module.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub raddle: &'a Path,
    /// The newest target that the device runs.
    pub capability: u32,
    /// Picks among the targets, and among LLVM's levels.
    pub turn: usize,
    pub verify_each: bool,
    /// One of raddle's commands that takes longer counts as a hang.
    pub seconds: u32,
}

impl Party {
    pub fn compile(&self, module: &str, setting: Setting) -> Result<Verdict<String>> {
        let commands = self.commands(Path::new("-"), setting);
        let arguments = commands.iter().flat_map(Command::get_args).collect::<Vec<_>>().join(" ".as_ref());
        let run = |input: Vec<u8>, mut command| judge(&mut command, &input).map(|output| output.stdout);
        let compile = || commands.into_iter().try_fold(module.into(), run);
        let ptx = if *self == Self::Llvm {
            let question = Question::new("PTX", &llvm("llc"))?.with(arguments.as_encoded_bytes()).with(module);
            // llc's own crashes are no accident of the machine, so they are remembered with the answers.
            let answer =
                question.ask_bytes(|| Ok(compile().or_else(|complaint| crash(&complaint).ok_or(complaint))))?;
            let is_crash = |text: &[u8]| text.starts_with(CRASH.as_bytes());
            answer.and_then(|text| if is_crash(&text) { Err(String::from_utf8_lossy(&text).into()) } else { Ok(text) })
        } else {
            compile()
        };
        Ok(ptx.and_then(|ptx| String::from_utf8(ptx).map_err(|_| "the PTX is not UTF-8".to_owned())))
    }

    /// The party that it stands for in one turn.
    pub fn at(&self, turn: usize) -> Self {
        match self {
            Self::Shuffle(shuffle) => Self::Pipeline(shuffle.pipeline(turn as u32)),
            party => party.clone(),
        }
    }

    /// A name for its files, given its place among the parties.
    pub fn file_stem(&self, index: usize) -> String {
        match self {
            Self::Level(level) => format!("O{level}"),
            Self::Pipeline(_) | Self::Shuffle(_) => format!("pipeline{index}"),
            Self::Llvm => "llvm".to_owned(),
        }
    }

    /// The shell pipeline that prints the PTX of a file.
    pub fn commands(&self, input: &Path, setting: Setting) -> Vec<Command> {
        let raddle = |task: &str, option: String, input: &Path| {
            let target = TARGETS[setting.turn % TARGETS.len()].min(setting.capability);
            let mut command = Command::new("timeout");
            command.arg(setting.seconds.to_string()).arg(setting.raddle);
            command.args([task, &option, &format!("--arch=sm_{target}"), "--threads=1"]);
            command.args(setting.verify_each.then_some("--verify-each")).arg(input);
            command
        };
        match self {
            Self::Level(level) => vec![raddle("compile", format!("-O{level}"), input)],
            Self::Pipeline(passes) => {
                vec![raddle("opt", format!("--passes={passes}"), input), raddle("compile", "-O0".into(), "-".as_ref())]
            }
            Self::Shuffle(_) => self.at(setting.turn).commands(input, setting),
            Self::Llvm => {
                // Optimized code has other instructions for the simulator, but takes twice as long to make.
                let level = if setting.turn.is_multiple_of(5) { "-O1" } else { "-O0" };
                let target = format!("-mcpu=sm_{}", LLVM_TARGET.min(setting.capability));
                let mut command = Command::new(llvm("llc"));
                // A crash would otherwise spend longer on its stack trace than on the module.
                command
                    .args([level, &target, "--disable-symbolication", "-mattr=+ptx80", "-asm-verbose=false", "-o", "-"])
                    .arg(input);
                vec![command]
            }
        }
    }
}

/// One line on a crash of llc, which names the pass.
fn crash(complaint: &str) -> Option<Vec<u8>> {
    let (pass, _) = complaint.rsplit_once("Running pass '")?.1.split_once('\'')?;
    let error = complaint.lines().find_map(|line| line.strip_prefix("LLVM ERROR"));
    // What follows a second colon differs from run to run.
    let error = error.and_then(|error| error.split(':').nth(1)).map_or(String::new(), |error| format!(":{error}"));
    Some(format!("{CRASH}`{pass}`{error}").into())
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Level(level) => write!(f, "-O{level}"),
            Self::Pipeline(passes) => write!(f, "--passes={passes}"),
            Self::Shuffle(_) => write!(f, "--shuffle"),
            Self::Llvm => write!(f, "LLVM"),
        }
    }
}
