//! The Lisp's machine, with this optimizer and this back end.

use std::sync::LazyLock;

use raddle_base::{Position, parallel};
use raddle_ir::Module;
use raddle_lang_lisp::{Effort, Failure, Machine, Mode};
use raddle_opt::{Pipeline, Report, Switches};
use raddle_x64::Destination;

use crate::machine::Host;
use crate::options::default_threads;
use crate::program::File;
use crate::source::SourceFile;
use crate::{Error, ErrorKind};

/// The front end has inlined and knows its types, so this is only about one function's checks and loops.
/// No pass here may keep a pointer outside of its object across a call, as strength reduction would: the collector needs it.
pub(crate) static PIPELINE: LazyLock<Pipeline> = LazyLock::new(|| {
    let passes = "function(\
        instcombine,simplifycfg,early-cse,jump-threading,correlated-propagation,instcombine,adce,simplifycfg,\
        loop(loop-rotate,licm),gvn,jump-threading,correlated-propagation,instcombine,dce,sink,simplifycfg,codegenprepare)";
    Pipeline::parse(passes).expect("the pipeline is valid")
});

/// The options of a machine that prints nothing.
pub fn lisp_options(mode: Mode) -> raddle_lang_lisp::Options {
    let compile_all = |modules: Vec<(Module, Effort)>| {
        let size = modules.iter().flat_map(|it| it.0.functions()).map(|(_, body)| 8 * body.value_count()).sum();
        let threads = parallel::threads_for(size, default_threads().get());
        let images = parallel::map(threads, modules, |(), (module, effort)| compile(module, effort));
        images.into_iter().map(|image| image.map_err(|error| error.to_string())).collect()
    };
    let (back_end, output) = (Box::new(compile_all), Box::new(std::io::sink()));
    raddle_lang_lisp::Options { mode, after: Position::NONE, back_end, output, arguments: Vec::new() }
}

fn back_end_options(optimizes: bool) -> raddle_x64::Options {
    let (destination, verifies) = (Destination::Memory, cfg!(debug_assertions));
    raddle_x64::Options { optimizes, destination, keeps_origins: true, verifies, threads: 1, ..Default::default() }
}

fn compile(mut module: Module, effort: Effort) -> raddle_base::Result<raddle_x64::Image> {
    if cfg!(debug_assertions) {
        raddle_ir::verify::module(&module)?;
    }
    if effort == Effort::Full {
        raddle_opt::run(&mut module, &PIPELINE, &Host::default(), &Switches::default(), &mut Report::default())?;
    }
    raddle_x64::compile(&mut module, &back_end_options(effort == Effort::Full))
}

/// A machine that has read a file, and has run no more of it than its macros.
fn explain(source: &SourceFile, after: Position) -> Result<Machine, Failure> {
    let mut machine = Machine::new(raddle_lang_lisp::Options { after, ..lisp_options(Mode::Explain) })?;
    machine.load(&source.name, source.bytes.clone())?;
    Ok(machine)
}

/// The kernels of a file, and the files that it has loaded. Their positions follow `last`.
pub(crate) fn kernels(source: &SourceFile, last: Position) -> Result<(Vec<Module>, Vec<File>), Error> {
    explain(source, last).and_then(|mut machine| Ok((machine.kernels()?, machine.files()))).map_err(lisp_error)
}

#[cfg(feature = "queries")]
pub(crate) fn analyze(source: &SourceFile, has_probes: bool) -> Result<(raddle_lang_lisp::Analysis, Vec<File>), Error> {
    explain(source, Position::NONE)
        .and_then(|mut machine| Ok((machine.analyze(has_probes)?, machine.files())))
        .map_err(lisp_error)
}

/// An error that no handler has taken, with the calls that it was in.
pub fn lisp_error(failure: Failure) -> Error {
    let Failure::Error { message, places } = failure else {
        return Error::new(ErrorKind::InvalidSource, "a macro has ended the program");
    };
    let error = Error::new(ErrorKind::InvalidSource, message).at(places.first().cloned());
    let callers = String::from_iter(places.iter().skip(1).map(|place| format!("\n  from {place}")));
    let log = format!("{error}{callers}");
    error.shown_as(log)
}
