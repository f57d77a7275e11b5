//! Source files, and their way through the front end of their language.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use raddle_base::{Place, Position, Source};
use raddle_ir::{Entity, Linkage, Module, ParamFlags, Passing};
use raddle_lang_c::{Compiled, Dialect};
use raddle_opt::Span;
use raddle_ptx::target::Variant;
use rustc_hash::FxHashSet;

use crate::program::File;
use crate::tuning::Tuning;
use crate::{Error, ErrorKind, Macro, Options, Program, Warning};

#[cfg(not(jit))]
const NO_LISP: &str = "Lisp needs the feature `native`, and x86-64 Linux";

/// A language that raddle has a front end for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Language {
    /// CUDA C, with some of C++17. It compiles to PTX.
    Cuda,
    /// C17 with GNU's extensions, for x86-64 Linux. This library compiles it to [LLVM IR](crate::Emit::Llvm).
    C,
    /// The Lisp. What compiles to PTX are the functions that `defkernel` defines. Its macros run as it is read, which
    /// needs the feature `native` and x86-64 Linux.
    Lisp,
    /// Brainfuck, for x86-64 Linux. This library compiles it to [LLVM IR](crate::Emit::Llvm).
    Brainfuck,
}

impl Language {
    /// The language that a file's extension stands for: `.cu` or `.cuh`, `.c`, `.lisp`, and `.bf` or `.b`.
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        match path.as_ref().extension()?.to_str()? {
            "cu" | "cuh" => Some(Self::Cuda),
            "c" => Some(Self::C),
            "lisp" => Some(Self::Lisp),
            "bf" | "b" => Some(Self::Brainfuck),
            _ => None,
        }
    }

    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Cuda => "cu",
            Self::C => "c",
            Self::Lisp => "lisp",
            Self::Brainfuck => "bf",
        }
    }
}

/// What the drop-in libnvrtc asks of the front end, beyond the options.
#[derive(Default, Debug)]
pub struct RunTime {
    /// Expressions such as `kernel<float, 4>`, each of which is instantiated.
    pub name_expressions: Vec<String>,
    /// The symbol of each, once the source is read.
    pub lowered_names: Vec<String>,
    /// Whether every pointer that a kernel takes counts as `__restrict__`.
    pub assumes_restrict: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct SourceFile {
    pub name: String,
    pub language: Language,
    pub bytes: Vec<u8>,
}

impl SourceFile {
    /// Its module, and the files that this came from, whose positions follow `last`. Warnings go to `tuning`.
    pub fn read(
        &self,
        program: &Program,
        last: Position,
        options: &Options,
        tuning: &mut Tuning,
    ) -> Result<(Module, Vec<File>), Error> {
        match self.language {
            Language::Cuda | Language::C => self.read_c(program, last, options, tuning),
            Language::Lisp => self.read_kernels(last, options, tuning),
            Language::Brainfuck => {
                let ((tree, source), instrument) = (self.read_brainfuck(last)?, tuning.next_instrument());
                let (module, counted) = tree.lower(source, &instrument);
                tuning.add_counters(&instrument, counted);
                Ok((module, vec![(self.name.clone(), self.bytes.clone())]))
            }
        }
    }

    /// Its nodes, and the files that they lie in.
    #[cfg(feature = "queries")]
    pub fn outline(
        &self,
        program: &Program,
        options: &Options,
    ) -> Result<(Box<dyn raddle_syntax::Outline + Send>, Vec<File>), Error> {
        match self.language {
            Language::Cuda | Language::C => {
                let options = self.front_end_options(program, options, &Tuning::default());
                let analysis =
                    raddle_lang_c::analyze(&self.name, &self.bytes, &options).map_err(|it| Error::of_source(&it))?;
                let files = analysis.files();
                Ok((Box::new(analysis), files))
            }
            Language::Brainfuck => {
                Ok((Box::new(self.read_brainfuck(Position::NONE)?.0), vec![(self.name.clone(), self.bytes.clone())]))
            }
            #[cfg(jit)]
            Language::Lisp => {
                crate::lisp::analyze(self, false).map(|(analysis, files)| (Box::new(analysis) as _, files))
            }
            #[cfg(not(jit))]
            Language::Lisp => Err(self.error(NO_LISP)),
        }
    }

    fn read_brainfuck(&self, last: Position) -> Result<(raddle_lang_bf::Program, Source<'_>), Error> {
        let source = Source::after(last, &self.name, &self.bytes).map_err(|error| self.error(error.message()))?;
        let located = |error: raddle_base::Error| self.error(error.message()).at(Some(source.place(error.position())));
        raddle_lang_bf::Program::read(source).map(|tree| (tree, source)).map_err(located)
    }

    #[cfg(jit)]
    fn read_kernels(&self, last: Position, options: &Options, tuning: &Tuning) -> Result<(Module, Vec<File>), Error> {
        if tuning.instrument != raddle_ir::instrument::Instrument::Nothing {
            return Err(
                self.error("a kernel in Lisp cannot be profiled: call it on the host, under `raddle run --profile`")
            );
        }
        let ((kernels, files), mut linker) = (crate::lisp::kernels(self, last)?, None);
        kernels
            .into_iter()
            .try_for_each(|it| crate::program::link(&mut linker, it))
            .map_err(|error| self.error(error.message()))?;
        let mut module = linker.ok_or_else(|| self.error("it has no kernel: define one with `defkernel`"))?.finish();
        if let (true, Ok(source)) =
            (options.line_info || options.debug || tuning.input_lines, Source::after(last, &self.name, &self.bytes))
        {
            crate::input_lines::attach(&mut module, source);
        }
        Ok((module, files))
    }

    #[cfg(not(jit))]
    fn read_kernels(&self, _: Position, _: &Options, _: &Tuning) -> Result<(Module, Vec<File>), Error> {
        Err(self.error(NO_LISP))
    }

    fn error(&self, message: &str) -> Error {
        Error::new(ErrorKind::InvalidSource, message).at(Some(Place {
            file: self.name.clone(),
            line_and_column: None,
            excerpt: String::new(),
        }))
    }

    fn read_c(
        &self,
        program: &Program,
        last: Position,
        options: &Options,
        tuning: &mut Tuning,
    ) -> Result<(Module, Vec<File>), Error> {
        let options = self.front_end_options(program, options, tuning);
        let mut start = Instant::now();
        let Compiled { module, reports, files, dependencies, lowered_names, counted, checks, stages } =
            raddle_lang_c::compile(&self.name, &self.bytes, last, &options);
        for (stage, duration) in stages.into_iter().filter(|_| tuning.switches.timing) {
            tuning.report.spans.push(Span { duration, ..Span::since(start, stage, "", true) });
            start += duration;
        }
        tuning.dependencies.extend(dependencies);
        tuning.checks = checks.map(|checks| (checks, checks));
        tuning.add_counters(&options.instrument, counted);
        let mut module = module.ok_or_else(|| Error::of_source(&reports))?;
        tuning.warnings.extend(reports.into_iter().map(Warning));
        if let Some(run_time) = &mut tuning.run_time {
            run_time.lowered_names = lowered_names;
            if run_time.assumes_restrict {
                restrict_kernel_parameters(&mut module);
            }
        }
        if tuning.switches.verify_each || cfg!(debug_assertions) {
            raddle_ir::verify::module(&module).map_err(|error| {
                Error::new(ErrorKind::Internal, format!("the front end made invalid IR of {}: {error}", self.name))
            })?;
        }
        Ok((module, files))
    }

    pub fn front_end_options(&self, program: &Program, options: &Options, tuning: &Tuning) -> raddle_lang_c::Options {
        let macros = options.macros.iter().cloned().map(|each| match each {
            Macro::Define(definition) => raddle_lang_c::Macro::Define(definition),
            Macro::Undefine(name) => raddle_lang_c::Macro::Undefine(name),
        });
        raddle_lang_c::Options {
            dialect: match self.language {
                Language::Cuda => Dialect::Cuda,
                _ => Dialect::C,
            },
            include_paths: options.include_paths.clone(),
            headers: program.headers.clone(),
            pre_includes: options.pre_includes.clone(),
            macros: macros.collect(),
            arch: options.arch.0.sm() * 10,
            is_arch_specific: options.arch.0.variant() == Variant::Architecture,
            is_family_specific: options.arch.0.variant() == Variant::Family,
            is_run_time: tuning.run_time.is_some(),
            shares_functions: options.relocatable || program.modules.len() + program.sources.len() > 1,
            fast_math: options.fast_math_functions,
            line_info: options.line_info || options.debug || tuning.input_lines || tuning.needs_lines(),
            describes: options.debug,
            keeps_variables: options.opt_level == crate::OptLevel::O0,
            ignores_types_in_aliasing: !options.strict_aliasing,
            instrument: tuning.next_instrument(),
            threads: options.threads_for(self.bytes.len()),
            host: tuning.host.clone(),
            name_expressions: tuning.run_time.as_ref().map(|asked| asked.name_expressions.clone()).unwrap_or_default(),
        }
    }
}

fn restrict_kernel_parameters(module: &mut Module) {
    for (id, symbol) in module.symbols.iter_mut() {
        if let (Entity::Function(info), Some(body)) = (&mut symbol.entity, &mut module.bodies[id])
            && info.is_kernel
        {
            let params = Arc::make_mut(&mut info.signature).params.iter_mut();
            for param in params.filter(|param| matches!(param.passing, Passing::Scalar(ty) if ty.is_pointer())) {
                param.flags |= ParamFlags::NO_ALIAS;
            }
            body.signature = info.signature.clone();
        }
    }
}

/// The device functions of CUDA sources. As with nvcc, they are private to the program unless it is relocatable.
#[derive(Default)]
pub(crate) struct DeviceFunctions(FxHashSet<String>);

impl DeviceFunctions {
    pub fn gather(&mut self, module: &Module) {
        let symbols = module.functions().map(|(id, _)| &module.symbols[id]);
        let exported = symbols.filter(|symbol| !symbol.linkage.is_discardable() && !is_kernel(&symbol.entity));
        self.0.extend(exported.map(|symbol| symbol.name.clone()));
    }

    /// A program with no kernel keeps its functions: it would be left with nothing.
    pub fn hide_in(&self, module: &mut Module) {
        if self.0.is_empty() || !module.symbols.iter().any(|(_, symbol)| is_kernel(&symbol.entity)) {
            return;
        }
        for symbol in module.symbols.items_mut().iter_mut().filter(|symbol| self.0.contains(&symbol.name)) {
            symbol.linkage = Linkage::Internal;
        }
    }
}

fn is_kernel(entity: &Entity) -> bool {
    matches!(entity, Entity::Function(info) if info.is_kernel)
}
