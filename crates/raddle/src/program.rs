//! A compilation from end to end: read, link, optimize, emit.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use raddle_base::{Id, Place, Position, Sources, View};
use raddle_ir::{Entity, Linkage, Module, SymbolId};
use raddle_llvm::Linker;
use raddle_opt::{Pipeline, Providers, Report, Span, Switches, Target};

use crate::machine::{Gpu, Host};
use crate::{Emit, Error, ErrorKind, Library, Options, Remark, input_lines, libdevice, remark};

/// The newest major version of NVVM IR.
const NVVM_IR_MAJOR: u32 = 2;

/// Modules that are linked and compiled together.
#[derive(Default, Debug)]
pub struct Program {
    /// Each module's name and contents.
    pub(crate) inputs: Vec<(String, Vec<u8>)>,
    libraries: Vec<Library>,
    finds_libdevice: bool,
    /// What [`Self::verify`] read, which the next compilation takes over.
    verified: Option<Module>,
}

/// What a compilation made.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Output {
    text: String,
    remarks: Vec<Remark>,
}

impl Output {
    /// The PTX, or the LLVM IR.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The same, without a copy.
    pub fn into_text(self) -> String {
        self.text
    }

    /// What the optimizer left undone and why, if [`Options::remarks`] asked: function by function, in the order of their lines.
    pub fn remarks(&self) -> &[Remark] {
        &self.remarks
    }
}

/// The pass manager's switches, and what they made it report.
#[derive(Default, Debug)]
pub struct Tuning {
    /// A pipeline to run in place of the optimization level's.
    pub pipeline: Option<Pipeline>,
    /// How to run it.
    pub switches: Switches,
    /// Whether functions with no debug information get the lines of their own text.
    pub input_lines: bool,
    /// What happened.
    pub report: Report,
}

impl Tuning {
    /// Runs a stage of the compiler, and reports its time as that of a pass.
    fn time<T>(&mut self, name: &'static str, stage: impl FnOnce() -> T) -> T {
        let start = self.switches.timing.then(Instant::now);
        let result = stage();
        self.report.spans.extend(start.map(|start| Span::since(start, name, "", true)));
        result
    }
}

impl Program {
    /// A program with no module yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a module of NVVM IR or LLVM IR, as text or bitcode. `name` is for messages.
    pub fn add_module(&mut self, name: &str, contents: impl Into<Vec<u8>>) {
        self.inputs.push((name.to_owned(), contents.into()));
        self.verified = None;
    }

    /// Adds a library, which supplies what the modules declare and do not define. Earlier libraries come first.
    pub fn add_library(&mut self, library: &Library) {
        self.libraries.push(library.clone());
    }

    /// Has the program look for an installed libdevice, should it call a function of that which nothing else defines.
    pub fn add_installed_libdevice(&mut self) {
        self.finds_libdevice = true;
    }

    /// Checks that the modules are valid and link. A compilation that follows does not read them again.
    pub fn verify(&mut self, options: &Options) -> Result<(), Error> {
        without_panic(|| {
            self.verified = Some(self.read(options, false)?);
            self.libraries
                .iter()
                .try_for_each(|library| library.index().map(drop).map_err(|error| library.explain(&error)))
        })
    }

    /// Compiles the program.
    pub fn compile(&mut self, options: &Options) -> Result<Output, Error> {
        self.compile_with(options, &mut Tuning::default())
    }

    #[doc(hidden)]
    pub fn compile_with(&mut self, options: &Options, tuning: &mut Tuning) -> Result<Output, Error> {
        without_panic(|| {
            let input_lines = tuning.input_lines;
            let mut module = tuning.time("(read)", || self.read(options, input_lines))?;
            let mut gpu = Gpu(options.for_ptx(self.size()));
            gpu.0.flush_to_zero |= module.flushes_to_zero();
            let target: &dyn Target = if module.is_for_gpu() { &gpu } else { &Host };
            let failed = |error| self.locate(ErrorKind::Compilation, &error);
            if module.is_for_gpu() {
                module = tuning.time("(libraries)", || self.link_libraries(module, &gpu))?;
                limit_registers(&mut module, options.max_registers);
            } else if options.emit == Emit::Ptx {
                Host.legalize(&mut module).map_err(failed)?;
            }

            tuning.switches.threads = gpu.0.threads;
            tuning.switches.aliases.get_or_insert(Providers::at_level(options.opt_level as usize));
            tuning.switches.remarks |= options.remarks;
            let pipeline = tuning.pipeline.as_ref().unwrap_or_else(|| Pipeline::for_level(options.opt_level as usize));
            raddle_opt::run(&mut module, pipeline, target, &tuning.switches, &mut tuning.report).map_err(failed)?;
            if options.emit == Emit::Ptx && tuning.switches.watches_passes() {
                // The back end legalizes as it emits. To be watched, that step is taken first, which leaves it nothing to do.
                let legalize =
                    Pipeline::parse("legalize").map_err(|message| Error::new(ErrorKind::Internal, message))?;
                raddle_opt::run(&mut module, &legalize, target, &tuning.switches, &mut tuning.report)
                    .map_err(failed)?;
            }
            let text = tuning.time("(emit)", || match options.emit {
                Emit::Ptx => raddle_ptx::emit(&mut module, &gpu.0).map_err(failed),
                Emit::Llvm => Ok(raddle_ir::print::module(&module)),
            });
            Ok(Output {
                text: text?,
                remarks: if options.remarks {
                    self.explain(&tuning.report, |remark| !remark.is_routine)
                } else {
                    Vec::new()
                },
            })
        })
    }

    /// The modules, read and linked.
    fn read(&mut self, options: &Options, input_lines: bool) -> Result<Module, Error> {
        if let Some(module) = self.verified.take() {
            return Ok(module);
        }
        let invalid = |error| self.locate(ErrorKind::InvalidIr, &error);
        let mut sources = Sources::default();
        let mut linker: Option<Linker> = None;
        for (name, bytes) in &self.inputs {
            let source = sources.add(name, bytes).map_err(invalid)?;
            let mut module = raddle_llvm::read(source, options.threads_for(bytes.len())).map_err(invalid)?;
            if let [major, minor, ..] = module.nvvm_version[..]
                && major > NVVM_IR_MAJOR
            {
                let message =
                    format!("this is NVVM IR {major}.{minor}, and raddle reads versions up to {NVVM_IR_MAJOR}");
                return Err(Error::new(ErrorKind::IrVersion, message).at(self.place(source.whole())));
            }
            if input_lines {
                input_lines::attach(&mut module, source);
            }
            match &mut linker {
                Some(linker) => linker.link(module).map_err(invalid)?,
                None => linker = Some(Linker::new(module)),
            }
        }
        linker.map(Linker::finish).ok_or_else(|| Error::new(ErrorKind::NoModule, "the program has no module"))
    }

    /// Defines what the libraries can. What they supply is internal to the program.
    fn link_libraries(&self, module: Module, gpu: &Gpu) -> Result<Module, Error> {
        if module.symbols.ids().all(|id| module.defines(id)) {
            return Ok(module);
        }
        let own = View::from_iter(module.symbols.ids().filter(|&id| module.defines(id)));
        let mut linker = Linker::new(module);
        let supply_all = |linker: &mut Linker, libraries: &[Library]| {
            // A definition may bring declarations along, which this loop then reaches too.
            let mut id = SymbolId(0);
            while id.index() < linker.module().symbols.len() {
                for library in libraries {
                    if !linker.module().defines(id) {
                        library
                            .supply(linker, id, gpu, |id| own.contains(id))
                            .map_err(|error| library.explain(&error))?;
                    }
                }
                id.0 += 1;
            }
            Ok(())
        };
        supply_all(&mut linker, &self.libraries)?;
        if self.finds_libdevice
            && let Some(symbol) = libdevice::first_call(linker.module())
        {
            let library = libdevice::installed(&symbol.name);
            let library = library
                .map_err(|message| Error::new(ErrorKind::Compilation, message).at(self.place(symbol.position)))?;
            supply_all(&mut linker, &[library])?;
        }
        let mut module = linker.finish();
        for id in module.symbols.ids() {
            if module.defines(id) && !own.contains(id) {
                module.symbols[id].linkage = Linkage::Internal;
            }
        }
        if self.finds_libdevice || !self.libraries.is_empty() {
            libdevice::check_calls(&module, &own).map_err(|error| self.locate(ErrorKind::Compilation, &error))?;
        }
        Ok(module)
    }

    /// The same program, with just some of its modules.
    #[cfg(feature = "simulator")]
    pub(crate) fn only(&self, is_kept: impl Fn(&[u8]) -> bool) -> Self {
        let inputs = self.inputs.iter().filter(|(_, bytes)| is_kept(bytes)).cloned().collect();
        Self { inputs, libraries: self.libraries.clone(), finds_libdevice: self.finds_libdevice, verified: None }
    }

    fn size(&self) -> usize {
        self.inputs.iter().map(|(_, bytes)| bytes.len()).sum()
    }

    #[doc(hidden)]
    pub fn explain(&self, report: &Report, is_wanted: impl Fn(&&raddle_opt::Remark) -> bool) -> Vec<Remark> {
        remark::explain(&Vec::from_iter(report.remarks.iter().filter(is_wanted)), &self.inputs)
    }

    fn place(&self, position: Position) -> Option<Place> {
        let mut sources = Sources::default();
        self.inputs.iter().try_for_each(|(name, bytes)| sources.add(name, bytes).map(drop)).ok()?;
        sources.place(position)
    }

    fn locate(&self, kind: ErrorKind, error: &raddle_base::Error) -> Error {
        Error::new(kind, error.message()).at(self.place(error.position()))
    }
}

fn limit_registers(module: &mut Module, limit: Option<u32>) {
    for symbol in module.symbols.items_mut() {
        if let Entity::Function(info) = &mut symbol.entity
            && info.is_kernel
            && info.bounds.max_registers == 0
        {
            info.bounds.max_registers = limit.unwrap_or(0);
        }
    }
}

/// raddle lives in other people's processes, so a bug of its own is an error like any other.
pub(crate) fn without_panic<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        let message = format!("raddle has a bug: {}; please report it, with this input", text.unwrap_or("it panicked"));
        Err(Error::new(ErrorKind::Internal, message))
    })
}
