//! Runs a batch of cases natively and as each party's PTX, and compares what they leave in memory.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::{Result, anyhow};

use super::case::{self, Buffers, Case};
use super::native::{self, Host};
use super::party::{Party, Setting};
use crate::driver::Driver;
use crate::memo::Verdict;
use crate::project::{Compiler, output_path, quote, show, write_output};
use crate::worker::SECONDS_LIMIT;

/// What became of a case.
#[derive(Default)]
pub struct Outcome {
    pub seed: u32,
    /// Why it cannot judge.
    pub unfit: Option<String>,
    /// Who went wrong, and how.
    pub complaints: Vec<(String, String)>,
    /// How LLVM's back end failed, where we and the host did not.
    pub llvm_defect: Option<String>,
    /// The parties whose module was another's too, byte for byte, and so did not run again.
    pub repeaters: Vec<Party>,
}

impl Outcome {
    pub fn unfit(seed: u32, reason: String) -> Self {
        Self { seed, unfit: Some(reason), ..Self::default() }
    }

    pub fn has_failed(&self) -> bool {
        !self.complaints.is_empty()
    }
}

pub struct Trial<'a> {
    driver: &'a Driver,
    reference: Reference<'a>,
    pub parties: Vec<Party>,
    setting: Setting<'a>,
}

/// What gives the right results.
pub enum Reference<'a> {
    Native(Host),
    /// This driver, on our PTX at `-O0`.
    Driver(&'a Driver),
}

/// How a party's turn at a case ended.
#[derive(Clone)]
enum Ending {
    Refusal(String),
    Fault(String),
    Memory(Buffers),
}

impl<'a> Trial<'a> {
    pub fn new(
        driver: &'a Driver,
        reference: Reference<'a>,
        compiler: &'a Compiler,
        parties: Vec<Party>,
        verify_each: bool,
    ) -> Result<Self> {
        let (_, capability) = driver.device().map_err(|complaint| anyhow!(complaint))?;
        Ok(Self {
            driver,
            reference,
            parties,
            setting: Setting { raddle: &compiler.command, capability, turn: 0, verify_each, seconds: SECONDS_LIMIT },
        })
    }

    /// The outcome of each case, in order.
    pub fn run(&self, cases: &[&Case], turn: usize) -> Result<Vec<Outcome>> {
        let references = bisect(cases, &mut |cases| self.expected(cases, turn))?;
        let mut outcomes: Vec<_> = cases.iter().map(|case| Outcome { seed: case.seed, ..Outcome::default() }).collect();
        let mut judges = Vec::new();
        for ((case, reference), outcome) in cases.iter().zip(references).zip(&mut outcomes) {
            match reference {
                Ok(expected) => judges.push((*case, expected, outcome)),
                Err(complaint) if complaint == native::TOO_LONG => outcome.unfit = Some(complaint),
                Err(complaint) => outcome.complaints.push(("native".to_owned(), complaint)),
            }
        }

        let (cases, mut seen) = (Vec::from_iter(judges.iter().map(|(case, ..)| *case)), BTreeMap::new());
        for party in &self.parties {
            let (endings, is_repeat) = self.endings(party, &cases, Setting { turn, ..self.setting }, &mut seen)?;
            for (case, expected, outcome) in &mut judges {
                outcome.repeaters.extend(is_repeat.then(|| party.clone()));
                let ending = &endings[&case.seed];
                let Some(complaint) = ending.complaint(expected) else { continue };
                match (party, ending, case.llvm_gap) {
                    (Party::Llvm, _, Some(gap)) => outcome.llvm_defect = Some(gap.to_owned()),
                    (Party::Llvm, Ending::Refusal(_), _) => outcome.llvm_defect = Some(complaint),
                    _ => outcome.complaints.push((party.to_string(), complaint)),
                }
            }
        }
        Ok(outcomes)
    }

    fn expected(&self, cases: &[&Case], turn: usize) -> Result<Verdict<Vec<Buffers>>> {
        let driver = match &self.reference {
            Reference::Native(host) => return host.run(cases),
            Reference::Driver(driver) => driver,
        };
        let ptx = Party::Level(0).compile(&case::module(cases), Setting { turn, ..self.setting })?;
        let module = ptx.and_then(|ptx| driver.module(&ptx));
        Ok(module.and_then(|module| cases.iter().map(|case| module.run(&case.launch)).collect()))
    }

    /// Each seed's ending, and whether all the PTX was in `seen`.
    fn endings(
        &self,
        party: &Party,
        cases: &[&Case],
        setting: Setting,
        seen: &mut BTreeMap<String, Vec<Ending>>,
    ) -> Result<(BTreeMap<u32, Ending>, bool)> {
        // LLVM gets by itself each case that may well crash it.
        let (alone, together): (Vec<&Case>, _) =
            cases.iter().partition(|case| *party == Party::Llvm && case.llvm_gap.is_some());
        let (mut endings, modules_before) = (BTreeMap::new(), seen.len());
        for group in alone.chunks(1).chain([&together[..]]) {
            let verdicts = bisect(group, &mut |cases| {
                let ptx = party.compile(&case::module(cases), setting)?;
                Ok(ptx.map(|ptx| seen.entry(ptx).or_insert_with_key(|ptx| self.execute(ptx, cases)).clone()))
            })?;
            let verdicts = verdicts.into_iter().map(|verdict| verdict.unwrap_or_else(Ending::Refusal));
            endings.extend(group.iter().map(|case| case.seed).zip(verdicts));
        }
        let is_refused = endings.values().any(|ending| matches!(ending, Ending::Refusal(_)));
        Ok((endings, seen.len() == modules_before && !is_refused))
    }

    fn execute(&self, ptx: &str, cases: &[&Case]) -> Vec<Ending> {
        let mut loaded = None;
        let mut run = |case: &Case| {
            let module = loaded.take().map_or_else(|| self.driver.module(ptx), Ok)?;
            let buffers = module.run(&case.launch)?;
            loaded = Some(module);
            Ok(buffers)
        };
        cases.iter().map(|case| run(case).map_or_else(Ending::Fault, Ending::Memory)).collect()
    }

    /// Writes all forms of a case into a folder under `target`, and prints the commands that make and run them.
    pub fn keep(&self, folder: &str, case: &Case, source: Option<String>, turn: usize) -> Result<()> {
        let (module, setting) = (case::module(&[case]), Setting { turn, ..self.setting });
        source.map(|source| write_output(&format!("{folder}/source.c"), source)).transpose()?;
        let input = write_output(&format!("{folder}/device.ll"), &module)?;
        let program = write_output(&format!("{folder}/native.ll"), native::program(&[case]))?;
        let launch = &case.launch;
        println!("{} runs on a grid of {:?}, in blocks of {:?}.", launch.kernel, launch.grid, launch.block);
        if let Reference::Native(host) = &self.reference {
            println!("{} | od -A d -t x8", pipeline(&host.commands(&program)));
        }
        for (index, party) in self.parties.iter().enumerate() {
            let name = format!("{folder}/{}.ptx", party.file_stem(index));
            write_output(&name, party.compile(&module, setting)?.unwrap_or_default())?;
            let commands = pipeline(&party.commands(&input, setting));
            println!("{commands} > {}", quote(&output_path(&name)?.to_string_lossy()));
        }
        Ok(())
    }
}

fn pipeline(commands: &[Command]) -> String {
    commands.iter().map(show).collect::<Vec<_>>().join(" | ")
}

impl Ending {
    fn complaint(&self, expected: &Buffers) -> Option<String> {
        match self {
            Self::Refusal(message) => Some(format!("no PTX: {}", message.trim())),
            Self::Fault(message) => Some(message.trim_end().to_owned()),
            Self::Memory(buffers) => difference(buffers, expected),
        }
    }
}

/// Describes the first eight bytes that differ.
fn difference(buffers: &Buffers, expected: &Buffers) -> Option<String> {
    let (index, (buffer, expected)) =
        buffers.iter().zip(expected).enumerate().find(|(_, (one, other))| one != other)?;
    let words = buffer.chunks(8).zip(expected.chunks(8)).enumerate();
    let wrong: Vec<_> = words.filter(|(_, (one, other))| one != other).collect();
    let hex = |bytes: &[u8]| bytes.iter().rev().map(|byte| format!("{byte:02x}")).collect::<String>();
    let (word, (found, native)) = wrong.first()?;
    let (offset, count) = (8 * word, wrong.len());
    Some(format!("buffer {index} has {} at {offset}, and natively {} ({count} words differ)", hex(found), hex(native)))
}

type Attempt<'a, T> = dyn FnMut(&[&Case]) -> Result<Verdict<Vec<T>>> + 'a;

/// Tries all cases at once. On a complaint it tries each half, until that belongs to one case.
fn bisect<T>(cases: &[&Case], attempt: &mut Attempt<T>) -> Result<Vec<Verdict<T>>> {
    if cases.is_empty() {
        return Ok(Vec::new());
    }
    match attempt(cases)? {
        Ok(answers) => Ok(answers.into_iter().map(Ok).collect()),
        Err(complaint) if cases.len() == 1 => Ok(vec![Err(complaint)]),
        Err(complaint) => {
            let (first, second) = cases.split_at(cases.len() / 2);
            let mut verdicts = bisect(first, attempt)?;
            verdicts.extend(bisect(second, attempt)?);
            if verdicts.iter().all(Result::is_ok) {
                verdicts[0] = Err(format!("only with the {} cases after it: {complaint}", cases.len() - 1));
            }
            Ok(verdicts)
        }
    }
}

#[test]
fn a_difference_is_found_in_any_byte() {
    let expected = vec![vec![1; 4], vec![0; 20]];
    assert_eq!(difference(&expected, &expected), None);
    let mut buffers = expected.clone();
    buffers[1][19] = 0xab;
    let complaint = "buffer 1 has ab000000 at 16, and natively 00000000 (1 words differ)";
    assert_eq!(difference(&buffers, &expected).as_deref(), Some(complaint));
}
