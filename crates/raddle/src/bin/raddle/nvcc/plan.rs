//! Reads what `nvcc --dryrun` prints: the commands that nvcc would run for a command line.
//!
//! So nvcc itself reads its options, in every spelling and from every file, and raddle only takes over three of its steps:
//!
//! ```text
//! gcc -E ─► cicc ─► ptxas ─► fatbinary ─► gcc -c ─► link          nvcc
//! gcc -E ─► cudafe++ ──────────────────────┘
//!
//! clang ─► raddle ─► ptxas ─► fatbinary ─► clang ─► link           raddle nvcc
//! ```

use std::collections::HashMap;

use crate::Failure;
use crate::failure::complaint;

/// What starts each line of the plan.
pub const MARK: &str = "#$ ";

/// Macros of nvcc's that clang defines itself or that promise what it lacks, and a flag for what it never does.
const NOT_FOR_CLANG: [&str; 6] = [
    "-fno-gnu-unique",
    "-D__CUDACC__",
    "-D__NVCC__",
    "-D__CUDA_ARCH__=",
    "-D__NVCC_DIAG_PRAGMA_SUPPORT__=",
    "-D__CUDACC_DEVICE_ATOMIC_BUILTINS__=",
];

/// A word of a step, and the option behind it, for what only NVIDIA's compiler can make.
const REFUSED: [(&str, &str); 6] = [
    ("-olto", "link-time optimization (-dlto, or `code=lto_NN`)"),
    ("-lto", "link-time optimization (-dlto, or `code=lto_NN`)"),
    ("--emit-optix-ir", "-optix-ir"),
    ("-D__CUDACC_TILE__=", "tile code (-enable-tile)"),
    ("--fdevice-sanitize", "-fdevice-sanitize"),
    ("-kernel-params-are-restrict", "-restrict"),
];

/// One way to read a source file: for the host, or for one architecture.
#[derive(Clone)]
pub struct Reading {
    pub source: String,
    /// For clang.
    pub flags: Vec<String>,
    /// Such as `sm_90a`. With none, it is for the host.
    pub arch: Option<String>,
    /// Where its headers are listed, if that is wanted.
    pub listing: String,
}

impl Reading {
    pub fn is_relocatable(&self) -> bool {
        self.flags.iter().any(|flag| flag == "-D__CUDACC_RDC__")
    }
}

pub enum Step {
    /// Compiles to PTX. `cicc` holds the options that nvcc had for that.
    Device { reading: Reading, cicc: Vec<String>, output: String },
    /// Compiles to an object, with the fat binary in it.
    Host { reading: Reading, binary: String, output: String },
    /// `-E`. With no output, it is printed.
    Preprocess { reading: Reading, output: Option<String> },
    /// `-M` and its like.
    Rule { readings: Vec<Reading>, output: Option<String> },
    /// A command that stays as nvcc has it.
    Tool { line: String, words: Vec<String> },
}

#[derive(Default)]
pub struct Plan {
    pub environment: Vec<(String, String)>,
    /// Each stage's jobs are independent, and a job's steps run in order.
    pub stages: [Vec<Vec<Step>>; 2],
    /// What follows, in order.
    pub rest: Vec<Step>,
}

/// What the lines so far have said of the files that later ones name.
#[derive(Default)]
struct Reader {
    plan: Plan,
    /// By the preprocessed file, and by what `cudafe++` makes of that.
    readings: HashMap<String, Reading>,
    /// Those of the latest source file.
    recent: Vec<Reading>,
    /// The step that packs the latest file's code.
    packing: Option<(Step, String)>,
}

impl Plan {
    pub fn read<'a>(lines: impl Iterator<Item = &'a str>) -> Result<Self, Failure> {
        let mut reader = Reader::default();
        lines.into_iter().try_for_each(|line| reader.line(line))?;
        Ok(reader.plan)
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.iter().rfind(|pair| pair.0 == name).map(|pair| &*pair.1)
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.stages.iter().flatten().flatten().chain(&self.rest)
    }
}

impl Reader {
    fn line(&mut self, line: &str) -> Result<(), Failure> {
        let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
        if let Some((name, value)) = line.split_once('=').filter(|(name, _)| is_name(name)) {
            self.plan.environment.push((name.into(), value.into()));
        } else if let Some(rest) = line.strip_prefix("-- Filter Dependencies --") {
            let output = rest.trim().strip_prefix("> ").map(String::from);
            self.plan.rest.push(Step::Rule { readings: self.recent.clone(), output });
        } else {
            let words = shlex::split(line).filter(|words| !words.is_empty());
            self.command(line, words.ok_or_else(|| complaint(format!("cannot read this step of nvcc's: {line}")))?)?;
        }
        Ok(())
    }

    fn command(&mut self, line: &str, words: Vec<String>) -> Result<(), Failure> {
        if let Some((_, option)) = REFUSED.iter().find(|row| words.iter().any(|word| is_option(word, row.0))) {
            return Err(complaint(format!("{option} needs NVIDIA's compiler: leave it out, or use nvcc")));
        }
        let has = |wanted: &str| words.iter().any(|word| word == wanted);
        let output = value_of(&words, "-o").map(String::from);
        let read = words.iter().find_map(|word| self.readings.get(word)).cloned();
        let embedded = value_of(&words, "--embedded-fatbin").filter(|_| !has("-link")).map(String::from);
        let tool = || Step::Tool { line: line.into(), words: words.clone() };
        match (words[0].rsplit('/').next().unwrap_or_default(), read, output) {
            // All that it would remove lies in a folder of ours.
            ("rm", ..) => {}
            (_, _, output) if has("-E") && has("-D__CUDACC__") => self.preprocess(&words, output),
            ("cudafe++", Some(reading), _) => {
                self.readings.extend(value_of(&words, "--gen_c_file_name").map(|file| (file.into(), reading)));
            }
            ("cicc", Some(mut reading), Some(output)) => {
                reading.arch = value_of(&words, "-arch").map(|arch| arch.replace("compute_", "sm_"));
                self.plan.stages[0].push(vec![Step::Device { reading, cicc: words, output }]);
            }
            ("ptxas", ..) => {
                let makes_input = |job: &&mut Vec<Step>| matches!(&job[0], Step::Device { output, .. } if has(output));
                match self.plan.stages[0].iter_mut().find(makes_input) {
                    Some(job) => job.push(tool()),
                    None => self.plan.stages[0].push(vec![tool()]),
                }
            }
            ("fatbinary", ..) if embedded.is_some() => {
                // clang wants the binary itself, where nvcc wants it as C.
                let binary = value_of(&words, "--create").map(String::from).or(embedded).unwrap_or_default();
                let is_output =
                    |word: &&String| ["--embedded-fatbin=", "--create="].iter().any(|it| is_option(word, it));
                let others = words.iter().filter(|word| !is_output(word)).cloned();
                let words = Vec::from_iter(others.chain([format!("--create={binary}")]));
                self.packing = Some((Step::Tool { line: super::quoted(&words), words }, binary));
            }
            (_, Some(reading), Some(output)) if has("-c") => {
                let (packing, binary) =
                    self.packing.take().ok_or_else(|| complaint("nvcc's plan has no fat binary"))?;
                self.plan.stages[1].push(vec![packing, Step::Host { reading, binary, output }]);
            }
            (_, Some(_), _) => return Err(complaint("-cuda needs NVIDIA's compiler: leave it out, or use nvcc")),
            _ if has("-c") && !has("-D__CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__") => {
                self.plan.stages[1].push(vec![tool()])
            }
            _ => {
                self.plan.rest.extend(self.packing.take().map(|packing| packing.0));
                self.plan.rest.push(tool());
            }
        }
        Ok(())
    }

    /// The words are `gcc FLAGS SOURCE [-o OUTPUT]`.
    fn preprocess(&mut self, words: &[String], output: Option<String>) {
        let end = words.len() - if output.is_some() { 3 } else { 1 };
        let (mut flags, mut rest) = (Vec::new(), words[1..end].iter());
        while let Some(word) = rest.next() {
            match &**word {
                "-x" => _ = rest.next(),
                _ if word == "-E" || NOT_FOR_CLANG.iter().any(|name| is_option(word, name)) => {}
                _ => flags.push(word.clone()),
            }
        }
        let arch = value_of(words, "-D__CUDA_ARCH__").map(|arch| format!("sm_{}", &arch[..arch.len() - 1]));
        let listing = format!("{}.d", self.readings.len());
        let reading = Reading { source: words[end].clone(), flags, arch, listing };
        match output {
            Some(file) if file.ends_with(".cpp1.ii") || file.ends_with(".cpp4.ii") => {
                self.recent.retain(|other| other.source == reading.source);
                self.recent.push(reading.clone());
                self.readings.insert(file, reading);
            }
            output => self.plan.rest.push(Step::Preprocess { reading, output }),
        }
    }
}

/// A name that ends in `=` stands for all its values.
fn is_option(word: &str, name: &str) -> bool {
    word == name || (name.ends_with('=') && word.starts_with(name))
}

/// The value in `NAME VALUE` or `NAME=VALUE`, the last time that either stands.
pub fn value_of<'a>(words: &'a [String], name: &str) -> Option<&'a str> {
    (0..words.len()).rev().find_map(|index| match words[index].strip_prefix(name)? {
        "" => words.get(index + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    })
}
