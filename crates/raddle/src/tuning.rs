//! The internal inputs and results of a compilation.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use raddle_ir::instrument::Instrument;
use raddle_opt::{Pipeline, Report, Span, Switches};

use crate::Warning;
use crate::counts::Counters;
use crate::guide::read;
use crate::source::RunTime;

/// What the command and the drop-in libraries ask of a compilation beyond its [`Options`](crate::Options), and its by-products.
#[derive(Default, Debug)]
pub struct Tuning {
    /// A pipeline to run in place of the optimization level's.
    pub pipeline: Option<Pipeline>,
    /// How to run it.
    pub switches: Switches,
    /// Whether functions with no debug information get the lines of their own text.
    pub input_lines: bool,
    /// Has sources compiled as by NVRTC, and not as by nvcc.
    pub run_time: Option<RunTime>,
    /// Whether the modules are clang's of a whole CUDA program, whose device functions no other will call.
    pub is_whole_cuda: bool,
    /// Has the compiler panic once it has read the program, to show what a bug does.
    pub feigns_bug: bool,
    /// What gcc's options say of C.
    pub host: raddle_lang_c::HostOptions,
    /// Whether code for the host may use AVX2.
    pub has_avx2: bool,
    /// Whether the optimizer must bring in no call of the C library, and know none.
    pub is_freestanding: bool,
    /// The headers that the sources read from files.
    pub dependencies: Vec<raddle_lang_c::Dependency>,
    /// What to add to the code.
    pub instrument: Instrument,
    /// The counters that have been added.
    pub counters: Counters,
    /// What messages call the profile among the switches.
    pub profile_name: String,
    /// How many checks `-fsanitize` has asked for, and how many of them are left.
    pub checks: Option<(usize, usize)>,
    /// What happened.
    pub report: Report,
    /// The warnings about the sources that the front end accepted, even if a later stage failed.
    pub warnings: Vec<Warning>,
}

impl Tuning {
    /// What to add to the next part of a program. Each has its own counters.
    pub(crate) fn next_instrument(&self) -> Instrument {
        match &self.instrument {
            Instrument::Counts(name) => Instrument::Counts(format!("{name}_{}", self.counters.arrays.len())),
            other => other.clone(),
        }
    }

    pub(crate) fn add_counters(&mut self, instrument: &Instrument, counted: raddle_ir::instrument::Counted) {
        if let Instrument::Counts(name) = instrument {
            self.counters.arrays.push((name.clone(), counted));
        }
    }

    /// Runs a stage of the compiler, and reports its time as that of a pass.
    pub(crate) fn time<T>(&mut self, name: &'static str, stage: impl FnOnce() -> T) -> T {
        let start = self.switches.timing.then(Instant::now);
        let result = stage();
        self.report.spans.extend(start.map(|start| Span::since(start, name, "", true)));
        result
    }

    /// Has the optimizer go by a profile. One that cannot be used only gives a warning.
    pub fn guide_by(&mut self, name: &str, contents: io::Result<Vec<u8>>) {
        self.profile_name = name.into();
        match contents.map_err(|error| format!("cannot read the profile: {error}")).and_then(|bytes| read(&bytes)) {
            Ok(profile) => self.switches.profile = Some(Arc::new(profile)),
            Err(problem) => self.warnings.push(Warning::of_profile(name, &format!("{problem}; it is not used"))),
        }
    }

    /// Whether the profile speaks of lines.
    pub(crate) fn needs_lines(&self) -> bool {
        self.switches.profile.as_ref().is_some_and(|profile| profile.has_samples())
    }

    /// The pipeline for a level, unless the user has named one.
    pub(crate) fn usual_pipeline(&self, level: usize, is_for_host: bool) -> &'static Pipeline {
        let families = if self.switches.profile.is_some() { ["guided", "guided-host"] } else { ["default", "host"] };
        Pipeline::named(families[usize::from(is_for_host)], level).expect("the optimizer has these")
    }

    /// Takes what the passes have said of the profile.
    pub(crate) fn gather_warnings(&mut self) {
        let warnings = self.report.warnings.drain(..);
        self.warnings.extend(warnings.map(|message| Warning::of_profile(&self.profile_name, &message)));
    }
}
