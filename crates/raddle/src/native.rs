//! A compilation for the host: one source file or module, to machine code or only through the preprocessor.

use std::sync::LazyLock;

use raddle_ir::checks::{self, Checks};
use raddle_ir::{Inlining, Module};
use raddle_lang_c::Listing;
use raddle_opt::{Pipeline, Providers};
use raddle_x64::{Destination, Image};

use crate::bug::without_panic;
use crate::machine::Host;
use crate::spelling::Work;
use crate::tuning::Tuning;
use crate::{Error, ErrorKind, Language, OptLevel, Options, Program, Warning};

const PROVING: &str = "function(early-cse,correlated-propagation,dce,simplifycfg<speculate=0>)";

/// What only the x86-64 back end asks.
#[derive(Clone, Copy, Default, Debug)]
pub struct Native {
    /// What the code will become part of.
    pub destination: Destination,
    /// Whether every function keeps its frame in `rbp`.
    pub keeps_frame_pointer: bool,
}

#[doc(hidden)]
impl Program {
    pub fn compile_natively(&mut self, options: &Options, native: Native, tuning: &mut Tuning) -> Result<Image, Error> {
        self.guarded(Work::Native, options, tuning, |program, tuning| {
            let (mut module, optimizes) =
                (program.optimize(options, tuning)?, options.opt_level > OptLevel::O0 || program.is_always_optimized());
            let Native { destination, keeps_frame_pointer } = native;
            let (verifies, threads) = (tuning.switches.verify_each || cfg!(debug_assertions), tuning.switches.threads);
            let options = raddle_x64::Options {
                optimizes,
                destination,
                vectors: Host::new(&module, tuning).vectors(),
                keeps_frame_pointer,
                keeps_origins: false,
                verifies,
                threads,
            };
            let image = tuning.time("(emit)", || raddle_x64::compile(&mut module, &options));
            image.map_err(|error| program.locate(ErrorKind::Compilation, &error))
        })
    }

    /// The IR that would become machine code.
    pub fn show_host_ir(&mut self, options: &Options, tuning: &mut Tuning) -> Result<String, Error> {
        self.guarded(Work::Native, options, tuning, |program, tuning| {
            program.optimize(options, tuning).map(|module| raddle_ir::print::module(&module))
        })
    }

    fn optimize(&mut self, options: &Options, tuning: &mut Tuning) -> Result<Module, Error> {
        let (mut module, level) = (self.read(options, tuning)?, options.opt_level as usize);
        if !module.triple.starts_with("x86_64") && !module.triple.is_empty() {
            let message = format!("this module is for {:?}, and not for x86-64", module.triple);
            return Err(Error::new(ErrorKind::Compilation, message));
        }
        tuning.switches.threads = options.threads_for(self.size(&module));
        tuning.switches.aliases.get_or_insert(Providers::at_level(level));
        let must_inline = |(id, _)| module.symbols[id].function().is_some_and(|it| it.inlining == Inlining::Always);
        let is_checked = tuning.host.checks != Checks::NONE;
        let usual = match &tuning.pipeline {
            Some(pipeline) => Some(pipeline),
            None if self.is_always_optimized() => Some(self.host_pipeline(level)),
            None => (level > 0 || module.functions().any(must_inline)).then(|| tuning.usual_pipeline(level, true)),
        };
        // Counters go where the profile will be used. Without optimization, checks are still proved away.
        let [before, proving, stripping] = [
            ("pgo-instr-gen", tuning.switches.profile_output.is_some()),
            (PROVING, is_checked && level < 2 && !options.line_info),
            ("strip-debug", tuning.needs_lines() && !options.line_info),
        ]
        .map(|(text, is_wanted)| is_wanted.then(|| Pipeline::parse(text).expect("the pipeline is valid")));
        for pipeline in [before.as_ref(), usual, proving.as_ref(), stripping.as_ref()].into_iter().flatten() {
            let target = Host::new(&module, tuning);
            let result = raddle_opt::run(&mut module, pipeline, &target, &tuning.switches, &mut tuning.report);
            result.map_err(|error| self.locate(ErrorKind::Compilation, &error))?;
        }
        tuning.gather_warnings();
        tuning.checks.iter_mut().for_each(|(_, left)| *left = checks::count(&module));
        Ok(module)
    }

    /// The front ends of Lisp and Brainfuck do much of the optimizing, and have one way to be compiled.
    pub(crate) fn is_always_optimized(&self) -> bool {
        matches!(&self.sources[..], [only] if matches!(only.language, Language::Lisp | Language::Brainfuck))
    }

    fn host_pipeline(&self, level: usize) -> &'static Pipeline {
        static BRAINFUCK: LazyLock<Pipeline> =
            LazyLock::new(|| Pipeline::parse("function(early-cse,dce)").expect("the pipeline is valid"));
        match self.sources.first().map(|source| source.language) {
            #[cfg(jit)]
            Some(Language::Lisp) => &crate::lisp::PIPELINE,
            Some(Language::Brainfuck) => &BRAINFUCK,
            _ => Pipeline::for_host(level),
        }
    }

    /// Runs a pipeline on a module of this program: by default, the one that its machine and the options ask for.
    #[cfg(any(jit, feature = "queries"))]
    pub(crate) fn run_passes(
        &self,
        module: &mut Module,
        options: &Options,
        pipeline: Option<&Pipeline>,
        switches: raddle_opt::Switches,
    ) -> Result<raddle_opt::Report, Error> {
        let (level, gpu) = (options.opt_level as usize, crate::machine::Gpu::new(module, options, self.size(module)));
        let (target, usual): (&dyn raddle_opt::Target, _) = if module.is_for_gpu() {
            (&gpu, Pipeline::for_level(level))
        } else {
            (&Host::default(), self.host_pipeline(level))
        };
        let switches =
            raddle_opt::Switches { threads: gpu.0.threads, aliases: Some(Providers::at_level(level)), ..switches };
        let mut report = raddle_opt::Report::default();
        let result = raddle_opt::run(module, pipeline.unwrap_or(usual), target, &switches, &mut report);
        result.map(|()| report).map_err(|error| self.locate(ErrorKind::Compilation, &error))
    }

    /// What the preprocessor makes of the first source.
    pub fn preprocess(&self, options: &Options, listing: Listing, tuning: &mut Tuning) -> Result<Vec<u8>, Error> {
        without_panic(|| {
            let source = self.sources.first().ok_or_else(|| Error::new(ErrorKind::NoModule, "there is no source"))?;
            let options = source.front_end_options(self, options, tuning);
            let (text, dependencies, reports) =
                raddle_lang_c::preprocess(&source.name, &source.bytes, &options, listing);
            if reports.iter().any(|report| report.is_error) {
                return Err(Error::of_source(&reports));
            }
            tuning.dependencies.extend(dependencies);
            tuning.warnings.extend(reports.into_iter().map(Warning));
            Ok(text)
        })
    }
}
