//! A compilation for the host: one source file or module, to machine code or only through the preprocessor.

use raddle_ir::{Inlining, Module};
use raddle_lang_c::Listing;
use raddle_opt::{Pipeline, Providers};
use raddle_x64::{Destination, Image};

use crate::machine::Host;
use crate::program::{Tuning, without_panic};
use crate::{Error, ErrorKind, OptLevel, Options, Program, Warning};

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
        without_panic(|| {
            let (mut module, optimizes) = (self.optimize(options, tuning)?, options.opt_level > OptLevel::O0);
            let Native { destination, keeps_frame_pointer } = native;
            let (verifies, threads) = (tuning.switches.verify_each || cfg!(debug_assertions), tuning.switches.threads);
            let options = raddle_x64::Options {
                optimizes,
                destination,
                keeps_frame_pointer,
                keeps_origins: false,
                verifies,
                threads,
            };
            let image = tuning.time("(emit)", || raddle_x64::compile(&mut module, &options));
            image.map_err(|error| self.locate(ErrorKind::Compilation, &error))
        })
    }

    /// The IR that would become machine code.
    pub fn show_host_ir(&mut self, options: &Options, tuning: &mut Tuning) -> Result<String, Error> {
        without_panic(|| self.optimize(options, tuning).map(|module| raddle_ir::print::module(&module)))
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
        if level > 0 || tuning.pipeline.is_some() || module.functions().any(must_inline) {
            let pipeline = tuning.pipeline.as_ref().unwrap_or_else(|| Pipeline::for_host(level));
            let result = raddle_opt::run(&mut module, pipeline, &Host, &tuning.switches, &mut tuning.report);
            result.map_err(|error| self.locate(ErrorKind::Compilation, &error))?;
        }
        Ok(module)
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
