//! A compilation from end to end: read, link, optimize, emit.

use raddle_base::{Id, Place, Position, Sources, View};
use raddle_ir::instrument::Instrument;
use raddle_ir::{Entity, Linkage, Module, SymbolId};
use raddle_llvm::Linker;
use raddle_opt::{Pipeline, Providers, Report, Target};

use crate::machine::{Gpu, Host};
use crate::source::{DeviceFunctions, SourceFile};
use crate::spelling::Work;
use crate::tuning::Tuning;
use crate::{Emit, Error, ErrorKind, Language, Library, Options, Remark, Warning, input_lines, libdevice, remark};

/// The newest major version of NVVM IR.
const NVVM_IR_MAJOR: u32 = 2;

/// About how many bytes of IR an instruction takes, to weigh what came from source as if it were IR.
const BYTES_PER_INSTRUCTION: usize = 32;

const NO_HOST_BACK_END: &str = "C is compiled for the host: use `raddle cc`, ask for LLVM IR (`--emit llvm`), or \
     say that this is CUDA C (`-x cuda`)";

/// A name, and the contents that go by it.
pub(crate) type File = (String, Vec<u8>);

/// Modules and source files that are linked and compiled together.
#[derive(Default, Debug)]
pub struct Program {
    pub(crate) modules: Vec<File>,
    pub(crate) sources: Vec<SourceFile>,
    pub(crate) headers: Vec<File>,
    /// The sources and all that they included when they were last read. Their positions follow those of the modules.
    pub(crate) source_files: Vec<File>,
    pub(crate) libraries: Vec<Library>,
    finds_libdevice: bool,
    /// What [`Self::verify`] read, which the next compilation takes over.
    verified: Option<Module>,
}

/// What a compilation made.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Output {
    text: String,
    warnings: Vec<Warning>,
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

    /// The warnings about the source files.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// What the optimizer left undone and why, if [`Options::remarks`] asked: function by function, in the order of their lines.
    pub fn remarks(&self) -> &[Remark] {
        &self.remarks
    }
}

impl Program {
    /// A program with no module yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a module of NVVM IR or LLVM IR, as text or bitcode. `name` is for messages.
    pub fn add_module(&mut self, name: &str, contents: impl Into<Vec<u8>>) {
        self.modules.push((name.to_owned(), contents.into()));
        self.verified = None;
    }

    /// Adds a source file. `name` is for messages and `__FILE__`, and `#include "..."` looks in its folder first.
    ///
    /// It is read by each compilation, with that one's options.
    pub fn add_source(&mut self, name: &str, language: Language, contents: impl Into<Vec<u8>>) {
        self.sources.push(SourceFile { name: name.to_owned(), language, bytes: contents.into() });
        self.verified = None;
    }

    /// Adds a header, which the sources include by exactly this name. It hides any file of that name.
    pub fn add_header(&mut self, name: &str, contents: impl Into<Vec<u8>>) {
        self.headers.push((name.to_owned(), contents.into()));
    }

    /// Adds a library, which supplies what the modules declare and do not define. Earlier libraries come first.
    pub fn add_library(&mut self, library: &Library) {
        self.libraries.push(library.clone());
    }

    /// Has the program look for an installed libdevice, should it call a function of that which nothing else defines.
    pub fn add_installed_libdevice(&mut self) {
        self.finds_libdevice = true;
    }

    /// Checks that the modules and sources are valid and link. Without sources, a compilation that follows does not
    /// read the modules again.
    pub fn verify(&mut self, options: &Options) -> Result<(), Error> {
        self.guarded(Work::Compile, options, &mut Tuning::default(), |program, tuning| {
            let module = program.read(options, tuning)?;
            program.verified = program.sources.is_empty().then_some(module);
            let check = |library: &Library| library.index().map(drop).map_err(|error| library.explain(&error));
            program.libraries.iter().try_for_each(check)
        })
    }

    /// Compiles the program.
    pub fn compile(&mut self, options: &Options) -> Result<Output, Error> {
        self.compile_with(options, &mut Tuning::default())
    }

    #[doc(hidden)]
    pub fn compile_with(&mut self, options: &Options, tuning: &mut Tuning) -> Result<Output, Error> {
        self.guarded(Work::Compile, options, tuning, |program, tuning| program.make_output(options, tuning))
    }

    fn make_output(&mut self, options: &Options, tuning: &mut Tuning) -> Result<Output, Error> {
        self.check_back_end(options)?;
        let mut module = self.read(options, tuning)?;
        let gpu = Gpu::new(&module, options, self.size(&module));
        let target: &dyn Target = if module.is_for_gpu() { &gpu } else { &Host::new(&module, tuning) };
        let failed = |error| self.locate(ErrorKind::Compilation, &error);
        if module.is_for_gpu() {
            module = tuning.time("(libraries)", || self.link_libraries(module, &gpu))?;
            limit_registers(&mut module, options.max_registers);
        } else if options.emit == Emit::Ptx {
            return Err(failed(Host::refusal(&module)));
        }

        tuning.switches.threads = gpu.0.threads;
        tuning.switches.aliases.get_or_insert(Providers::at_level(options.opt_level as usize));
        tuning.switches.remarks |= options.remarks;
        let pipeline =
            tuning.pipeline.as_ref().unwrap_or_else(|| tuning.usual_pipeline(options.opt_level as usize, false));
        raddle_opt::run(&mut module, pipeline, target, &tuning.switches, &mut tuning.report).map_err(failed)?;
        tuning.gather_warnings();
        if options.emit == Emit::Ptx && tuning.switches.watches_passes() {
            // The back end legalizes as it emits. To be watched, that step is taken first, which leaves it nothing to do.
            let legalize = Pipeline::parse("legalize").map_err(|message| Error::new(ErrorKind::Internal, message))?;
            raddle_opt::run(&mut module, &legalize, target, &tuning.switches, &mut tuning.report).map_err(failed)?;
        }
        let text = tuning.time("(emit)", || match options.emit {
            Emit::Ptx => raddle_ptx::emit(&mut module, &gpu.0).map_err(failed),
            Emit::Llvm => Ok(raddle_ir::print::module(&module)),
        });
        Ok(Output {
            text: text?,
            warnings: tuning.warnings.clone(),
            remarks: if options.remarks {
                self.explain(&tuning.report, |remark| !remark.is_routine)
            } else {
                Vec::new()
            },
        })
    }

    fn check_back_end(&self, options: &Options) -> Result<(), Error> {
        let is_for_host = |source: &&SourceFile| matches!(source.language, Language::C | Language::Brainfuck);
        match self.sources.iter().find(is_for_host).filter(|_| options.emit == Emit::Ptx) {
            Some(source) => {
                let message = if source.language == Language::C {
                    NO_HOST_BACK_END
                } else {
                    "Brainfuck is compiled for the host: use `raddle run`, or ask for LLVM IR (`--emit llvm`)"
                };
                let place = Place { file: source.name.clone(), line_and_column: None, excerpt: String::new() };
                Err(Error::new(ErrorKind::Compilation, message).at(Some(place)))
            }
            None => Ok(()),
        }
    }

    /// The modules and the sources, read and linked.
    pub(crate) fn read(&mut self, options: &Options, tuning: &mut Tuning) -> Result<Module, Error> {
        if let Some(module) = self.verified.take() {
            return Ok(module);
        }
        self.source_files.clear();
        let first =
            self.modules.iter().map(|module| &module.0).chain(self.sources.iter().map(|source| &source.name)).next();
        tuning.switches.file = first.cloned().unwrap_or_default();
        let (mut linker, input_lines) = (None, tuning.input_lines);
        if !self.modules.is_empty() {
            tuning.time("(read)", || self.read_modules(&mut linker, options, input_lines))?;
        }
        if let Some(mut module) = linker.take_if(|_| tuning.instrument != Instrument::Nothing).map(Linker::finish) {
            let instrument = tuning.next_instrument();
            tuning.add_counters(&instrument, crate::instructions::instrument(&mut module, &instrument));
            linker = Some(Linker::new(module));
        }
        let mut device_functions = DeviceFunctions::default();
        for source in &self.sources {
            let (module, files) = source.read(self, self.positions().1, options, tuning)?;
            self.source_files.extend(files);
            if source.language == Language::Cuda && !options.relocatable {
                device_functions.gather(&module);
            }
            link(&mut linker, module).map_err(|error| self.locate(ErrorKind::InvalidSource, &error))?;
        }
        let mut module = linker.ok_or_else(|| Error::new(ErrorKind::NoModule, "the program has no module"))?.finish();
        if tuning.is_whole_cuda {
            device_functions.gather(&module);
        }
        device_functions.hide_in(&mut module);
        assert!(!tuning.feigns_bug, "this one is feigned");
        if !tuning.counters.arrays.is_empty() {
            tuning.counters.files = [&self.modules[..], &self.source_files].concat();
            if let Instrument::Counts(name) = tuning.next_instrument()
                && self.sources.iter().all(|source| source.language != Language::Brainfuck)
            {
                let (_, functions) = raddle_opt::profile::count_blocks(&mut module, &name, &tuning.switches.file);
                tuning
                    .counters
                    .arrays
                    .push((name, vec![(Position::NONE, None); functions.iter().map(|it| it.blocks).sum()]));
                tuning.counters.functions = functions;
            }
        }
        Ok(module)
    }

    fn read_modules(&self, linker: &mut Option<Linker>, options: &Options, input_lines: bool) -> Result<(), Error> {
        let invalid = |error| self.locate(ErrorKind::InvalidIr, &error);
        let mut sources = Sources::default();
        for (name, bytes) in &self.modules {
            let source = sources.add(name, bytes).map_err(invalid)?;
            let read = if options.debug { raddle_llvm::read_for_debugger } else { raddle_llvm::read };
            let mut module = read(source, options.threads_for(bytes.len())).map_err(invalid)?;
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
            link(linker, module).map_err(invalid)?;
        }
        Ok(())
    }

    /// A module for a GPU, with what it needs of the libraries. Any other stays as it is.
    #[cfg(feature = "queries")]
    pub(crate) fn with_libraries(&self, module: Module, options: &Options) -> Result<Module, Error> {
        let gpu = Gpu::new(&module, options, 0);
        if module.is_for_gpu() { self.link_libraries(module, &gpu) } else { Ok(module) }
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

    /// The same program, with its sources and just some of its modules.
    #[cfg(any(feature = "simulator", feature = "queries"))]
    pub(crate) fn only(&self, is_kept: impl Fn(&[u8]) -> bool) -> Self {
        Self {
            modules: self.modules.iter().filter(|(_, bytes)| is_kept(bytes)).cloned().collect(),
            sources: self.sources.clone(),
            headers: self.headers.clone(),
            libraries: self.libraries.clone(),
            finds_libdevice: self.finds_libdevice,
            ..Self::default()
        }
    }

    #[cfg(feature = "simulator")]
    pub(crate) fn is_empty(&self) -> bool {
        self.modules.is_empty() && self.sources.is_empty()
    }

    /// How many bytes of IR there are to compile. A source's length says little of that, given macros and templates.
    pub(crate) fn size(&self, module: &Module) -> usize {
        if self.sources.is_empty() {
            return self.modules.iter().map(|(_, bytes)| bytes.len()).sum();
        }
        module.functions().map(|(_, function)| function.value_count() * BYTES_PER_INSTRUCTION).sum()
    }

    #[doc(hidden)]
    pub fn explain(&self, report: &Report, is_wanted: impl Fn(&&raddle_opt::Remark) -> bool) -> Vec<Remark> {
        remark::explain(&Vec::from_iter(report.remarks.iter().filter(is_wanted)), &self.modules, &self.source_files)
    }

    /// All that has been read, and the last position in that.
    fn positions(&self) -> (Sources<'_>, Position) {
        let mut sources = Sources::default();
        let files = self.modules.iter().chain(&self.source_files);
        let ends = files.map_while(|(name, bytes)| Some(sources.add(name, bytes).ok()?.position(bytes.len())));
        let last = ends.last().unwrap_or(Position::NONE);
        (sources, last)
    }

    fn place(&self, position: Position) -> Option<Place> {
        self.positions().0.place(position)
    }

    pub(crate) fn locate(&self, kind: ErrorKind, error: &raddle_base::Error) -> Error {
        Error::new(kind, error.message()).at(self.place(error.position()))
    }
}

pub(crate) fn link(linker: &mut Option<Linker>, module: Module) -> raddle_base::Result<()> {
    match linker {
        Some(linker) => linker.link(module)?,
        None => *linker = Some(Linker::new(module)),
    }
    Ok(())
}

fn limit_registers(module: &mut Module, limit: Option<u32>) {
    for symbol in module.symbols.items_mut() {
        if let Entity::Function(info) = &mut symbol.entity
            && info.is_kernel
            && info.bounds.max_registers == 0
            // Launch bounds imply a limit of their own, which wins.
            && info.bounds.max_threads == [0; 3]
        {
            info.bounds.max_registers = limit.unwrap_or(0);
        }
    }
}
