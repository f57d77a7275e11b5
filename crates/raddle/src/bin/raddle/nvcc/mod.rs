//! `raddle nvcc`: carries out nvcc's [plan](plan), with clang's front end and raddle for its compilers.

mod clang;
mod device;
mod plan;
mod rule;
mod words;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex};

use indicatif::{ProgressBar, ProgressStyle};
use raddle::Library;
use raddle::internal::{default_threads, find_nvcc};

use crate::failure::{complaint, in_parallel};
use crate::files::{self, Pending};
use crate::scratch::Scratch;
use crate::{Failure, doctor};
use clang::Clang;
use plan::{MARK, Plan, Reading, Step, value_of};

const PROGRESS: &str = "{bar:30} {pos}/{len} {elapsed} {wide_msg}";
const HELP: &str = "raddle nvcc takes nvcc's options, which follow, and compiles with clang's front end and raddle.\n";
/// With these, a compiler writes more files beside its object, and names them in it. So that can have no draft.
const SIDE_FILES: [&str; 5] = ["-gsplit-dwarf", "--coverage", "-fprofile-arcs", "-ftest-coverage", "-fstack-usage"];
/// What only the host's side warns of, as under nvcc.
const NO_PICKY_WARNINGS: [&str; 4] = ["-Wno-all", "-Wno-extra", "-Wno-unused", "-Wno-pedantic"];

pub fn run(words: &[OsString]) -> Result<(), Failure> {
    let nvcc = find_nvcc().ok_or_else(|| complaint(format!("NVIDIA's nvcc was not found: {}", doctor::GET_NVCC)))?;
    let (scratch, texts) = (Scratch::folder()?, words::nvccs_own(words));
    let has = |names: [&str; 2]| texts.iter().any(|word| names.contains(&&**word));
    if value_of(&texts, "-time").or(value_of(&texts, "--time")).is_some() {
        return Err(complaint("-time would time NVIDIA's compiler: leave it out, or use nvcc"));
    }
    let is_dry = has(["-dryrun", "--dryrun"]);
    let is_verbose = is_dry || has(["-v", "--verbose"]);

    let mut asked = Command::new(&nvcc);
    asked.args((!is_dry).then_some("--dryrun")).args(words).env("TMPDIR", scratch.path()).stdin(Stdio::inherit());
    let answer = asked.output().map_err(|error| complaint(format!("cannot run {}: {error}", nvcc.display())))?;
    let said = String::from_utf8(answer.stderr).map_err(|_| complaint("an argument is not text in UTF-8"))?;
    let plan = Plan::read(said.lines().filter_map(|line| line.strip_prefix(MARK)))?;
    plan.environment.iter().filter(|_| is_verbose).for_each(|(name, value)| eprintln!("{MARK}{name}={value}"));
    let messages = Vec::from_iter(said.lines().filter(|line| !line.starts_with(MARK))).join("\n");
    if !answer.status.success() {
        return Err(messages);
    }
    messages.lines().for_each(|line| eprintln!("{line}"));
    if has(["-h", "--help"]) {
        files::write(None, HELP)?;
    }
    files::write(None, answer.stdout)?;
    if has(["-V", "--version"]) {
        return files::write(
            None,
            format!("Device code by raddle {}, {}\n", env!("CARGO_PKG_VERSION"), clang::version()),
        );
    }
    let Some(toolkit) = plan.variable("TOP").filter(|_| plan.steps().next().is_some()) else { return Ok(()) };

    let libdevice = Path::new(plan.variable("NVVMIR_LIBRARY_DIR").unwrap_or_default()).join("libdevice.10.bc");
    let read_libdevice = move || files::read(&libdevice).ok().map(|bytes| Library::new("libdevice.10.bc", &bytes));
    let build = Build {
        clang: Clang::new(Path::new(toolkit), scratch.path(), &texts)?,
        libdevice: LazyLock::new(Box::new(read_libdevice)),
        rule: plan.steps().any(|step| matches!(step, Step::Rule { .. })).then(|| rule::Settings::of(&texts)),
        progress: progress(&plan, is_verbose),
        results: Mutex::default(),
        said: Mutex::default(),
        plan: &plan,
        scratch: scratch.path(),
        has_drafts: !is_dry && !SIDE_FILES.iter().any(|flag| said.contains(flag)),
        is_dry,
        is_verbose,
    };
    let outcome = build.all();
    build.progress.finish_and_clear();
    outcome
}

/// A bar for several source files. It shows only on a terminal.
fn progress(plan: &Plan, is_verbose: bool) -> ProgressBar {
    let sources = plan.steps().filter_map(|step| match step {
        Step::Device { reading, .. } => Some(&reading.source),
        _ => None,
    });
    if is_verbose || HashSet::<_>::from_iter(sources).len() < 2 {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template(PROGRESS).expect("the template is valid");
    ProgressBar::new(plan.stages.iter().map(|jobs| jobs.len() as u64).sum()).with_style(style)
}

struct Build<'a> {
    plan: &'a Plan,
    scratch: &'a Path,
    clang: Clang,
    libdevice: LazyLock<Option<Library>, Box<dyn FnOnce() -> Option<Library> + Send>>,
    rule: Option<rule::Settings>,
    progress: ProgressBar,
    /// The user's files, each with its draft. None is written until all can be.
    results: Mutex<Vec<(PathBuf, PathBuf)>>,
    said: Mutex<HashSet<String>>,
    has_drafts: bool,
    is_dry: bool,
    is_verbose: bool,
}

impl Build<'_> {
    fn all(&self) -> Result<(), Failure> {
        for jobs in &self.plan.stages {
            let threads = if self.is_verbose { 1 } else { default_threads().get() };
            in_parallel(threads, Vec::from_iter(jobs), |job| {
                job.iter().try_for_each(|step| self.step(step)).inspect(|()| self.progress.inc(1))
            })?;
        }
        self.progress.finish_and_clear();
        self.plan.rest.iter().try_for_each(|step| self.step(step))?;
        let results = std::mem::take(&mut *self.results.lock().expect("no thread has panicked"));
        let pending =
            results.iter().filter(|result| result.1.exists()).map(|(path, draft)| Pending::copy_of(draft, path));
        pending.collect::<Result<Vec<_>, _>>()?.into_iter().try_for_each(Pending::commit)
    }

    fn step(&self, step: &Step) -> Result<(), Failure> {
        match step {
            Step::Device { reading, cicc, output } => self.device(reading, cicc, output),
            Step::Host { reading, binary, output } => {
                let mut command = self.reader(reading);
                command.args(["-c", "-Xclang", "-fcuda-include-gpubinary", "-Xclang", binary, "-o"]);
                let object = self.place_for(output)?;
                self.execute(command.arg(&object), None)?;
                if self.is_dry || !reading.is_relocatable() || !object.is_file() {
                    return Ok(());
                }
                files::write(Some(&object), self.clang.with_own_module_id(files::read(&object)?, reading))
            }
            Step::Preprocess { reading, output } => {
                // nvcc prints the device's text alone, and so ccache would miss a change to the host's.
                let host = Reading { arch: None, ..reading.clone() };
                let [device, host] = [reading, &host].map(|it| self.execute(self.clang.command(it).arg("-E"), None));
                self.write(output.as_deref(), [device?, b"#if 0\n".into(), host?, b"#endif\n".into()].concat())
            }
            Step::Rule { readings, output } => self.rule(readings, output.as_deref()),
            Step::Tool { line, words } => self.tool(line, words),
        }
    }

    fn device(&self, reading: &Reading, cicc: &[String], output: &str) -> Result<(), Failure> {
        let (options, ir) = (device::options(cicc)?, self.scratch.join(&reading.listing).with_extension("bc"));
        let mut command = self.reader(reading);
        command.args(NO_PICKY_WARNINGS);
        self.execute(command.args(device::clang_flags(&options)).arg("-o").arg(&ir), None)?;
        if self.announce(|| quoted(device::command_line(&options, &ir, output))) {
            let ptx = device::compile(&reading.source, files::read(&ir)?, &options, self.libdevice.as_ref())?;
            self.write(Some(output), ptx.into_bytes())?;
        }
        Ok(())
    }

    fn rule(&self, readings: &[Reading], output: Option<&str>) -> Result<(), Failure> {
        let (Some(settings), Some(first), false) = (&self.rule, readings.first(), self.is_dry) else { return Ok(()) };
        let listing = |reading: &Reading| {
            let path = self.scratch.join(&reading.listing);
            if !path.exists() {
                self.execute(self.reader(reading).arg("-E"), None)?;
            }
            files::read(&path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        };
        let listings = readings.iter().map(listing).collect::<Result<Vec<_>, _>>()?;
        self.write(output, settings.rule(&first.source, &listings, &self.clang.additions).into_bytes())
    }

    fn tool(&self, line: &str, words: &[String]) -> Result<(), Failure> {
        // The only thing that nvcc leaves to the shell is to ask the host's compiler for its archiver.
        let program = if words[0].starts_with('`') { "ar" } else { &words[0] };
        let archive = words.get(2).filter(|_| words[1] == "cr").map(String::as_str);
        let (mut command, mut line) = (Command::new(program), line.to_owned());
        let output =
            value_of(words, "-o").or(value_of(words, "--create")).or(archive).filter(|_| !program.starts_with("./"));
        let place = output.map(|output| self.place_for(output)).transpose()?.unwrap_or_default();
        command.args(words[1..].iter().map(|word| match output.and_then(|output| word.strip_suffix(output)) {
            Some(start @ ("" | "--create=")) => OsString::from_iter([start.as_ref(), place.as_os_str()]),
            _ => word.into(),
        }));
        if words.iter().any(|word| word == "-Wl,--start-group") {
            let folder = format!("-L{}", self.clang.additions.display());
            line += &format!(" {}", quoted([&folder]));
            command.arg(folder);
        }
        self.execute(command.stdin(Stdio::inherit()).stdout(Stdio::inherit()), Some(&line)).map(drop)
    }

    /// clang, for a reading whose headers count for the rule.
    fn reader(&self, reading: &Reading) -> Command {
        self.progress.set_message(reading.source.clone());
        let mut command = self.clang.command(reading);
        command.args(self.rule.iter().flat_map(|rule| rule.flags(&self.scratch.join(&reading.listing))));
        command
    }

    /// Runs a command, passes on its messages in one piece, and gives its output. `line` is how nvcc spells it.
    fn execute(&self, command: &mut Command, line: Option<&str>) -> Result<Vec<u8>, Failure> {
        let name = Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
        let words = std::iter::once(command.get_program()).chain(command.get_args()).map(|it| it.to_string_lossy());
        if !self.announce(|| line.map_or_else(|| quoted(words), String::from)) {
            return Ok(Vec::new());
        }
        let output = command.envs(self.plan.environment.iter().cloned()).output().map_err(|error| {
            let advice = if name.starts_with("clang") { format!("; {}", doctor::GET_CLANG) } else { String::new() };
            complaint(format!("cannot run `{name}`: {error}{advice}"))
        })?;
        let mut said = self.said.lock().expect("no thread has panicked");
        // clang says much the same for the host and for each architecture.
        let messages = clang::diagnostics(&String::from_utf8_lossy(&output.stderr));
        let fresh = String::from_iter(messages.into_iter().filter(|message| said.insert(message.clone())));
        self.progress.suspend(|| eprint!("{fresh}"));
        match output.status {
            status if status.success() => Ok(output.stdout),
            status => Err(complaint(format!("`{name}` has failed, with {status}"))),
        }
    }

    /// Shows a step if that is wanted, and says whether to take it.
    fn announce(&self, line: impl FnOnce() -> String) -> bool {
        if self.is_verbose {
            eprintln!("{MARK}{}", line());
        }
        !self.is_dry
    }

    fn write(&self, output: Option<&str>, bytes: Vec<u8>) -> Result<(), Failure> {
        match output.filter(|&output| output != "-") {
            _ if self.is_dry => Ok(()),
            Some(output) => files::write(Some(&self.place_for(output)?), bytes),
            None => files::write(None, bytes),
        }
    }

    /// Where a step writes its output: to a draft, unless another step reads it.
    fn place_for(&self, output: &str) -> Result<PathBuf, Failure> {
        let is_mention = |word: &&String| ["", "./"].iter().any(|start| word.strip_prefix(start) == Some(output));
        let mentions = self.plan.steps().map(|step| match step {
            Step::Tool { words, .. } => {
                words.iter().filter(|word| is_mention(word) || word.ends_with(&format!("={output}"))).count()
            }
            Step::Device { output: own, .. } => usize::from(own == output),
            Step::Host { output: own, binary, .. } => usize::from(own == output || binary == output),
            Step::Preprocess { .. } | Step::Rule { .. } => 0,
        });
        if !self.has_drafts || output == "-" || mentions.sum::<usize>() > 1 {
            return Ok(output.into());
        }
        let mut results = self.results.lock().expect("no thread has panicked");
        let folder = self.scratch.join(results.len().to_string());
        std::fs::create_dir(&folder).map_err(complaint)?;
        let draft = folder.join(Path::new(output).file_name().unwrap_or("output".as_ref()));
        results.push((output.into(), draft.clone()));
        Ok(draft)
    }
}

fn quoted(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let words = Vec::from_iter(words);
    shlex::try_join(words.iter().map(AsRef::as_ref)).expect("an argument has no NUL")
}
