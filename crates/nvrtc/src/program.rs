//! A program, from its source to its results.

use std::borrow::Cow;
use std::ffi::{CStr, CString};

use raddle::internal::{RunTime, show_warnings};
use raddle::{ErrorKind, Language, Program};

use crate::options::{self, Cubin, Settings};
use crate::{Status, assembler};

/// What an `nvrtcProgram` points to.
#[derive(Default)]
pub struct Handle {
    program: Program,
    name_expressions: Vec<String>,
    /// Whether a compilation has got past its options.
    has_begun: bool,
    pub(crate) is_cancelled: Option<Box<dyn Fn() -> bool>>,
    log: String,
    /// What the last compilation made, if it succeeded.
    products: Option<Products>,
    /// The symbol of each name expression. Callers keep pointers to them, so a later compilation leaves them be.
    lowered_names: Vec<CString>,
}

struct Products {
    ptx: String,
    cubin: Cubin,
}

impl Handle {
    pub(crate) fn new<'a>(name: &str, source: &[u8], headers: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> Self {
        let mut program = Program::new();
        program.add_source(name, Language::Cuda, source);
        headers.for_each(|(name, contents)| program.add_header(&String::from_utf8_lossy(name), contents));
        program.add_installed_libdevice();
        Self { program, ..Self::default() }
    }

    pub(crate) fn add_name_expression(&mut self, expression: &str) -> Result<(), Status> {
        if self.has_begun {
            return Err(Status::NoNameExpressionsAfterCompilation);
        }
        self.name_expressions.push(expression.to_owned());
        Ok(())
    }

    /// There are no `words` if the caller's list has a null in it.
    pub(crate) fn compile(&mut self, words: Option<&[&[u8]]>) -> Result<(), Status> {
        (self.log, self.products) = (String::new(), None);
        let words = words.map(|words| Vec::from_iter(words.iter().map(|word| String::from_utf8_lossy(word))));
        let words: Result<Vec<Cow<str>>, _> = words.ok_or_else(|| "an option is null".to_owned());
        let settings = words.and_then(|words| options::parse(&words)).map_err(|reason| {
            self.note(&format!("libnvrtc (raddle): error: {reason}\n"));
            Status::InvalidOption
        })?;
        self.has_begun = true;
        self.check_flow()?;
        let products = self.run(settings)?;
        self.check_flow()?;
        self.products = Some(products);
        Ok(())
    }

    fn check_flow(&self) -> Result<(), Status> {
        if self.is_cancelled.as_ref().is_some_and(|ask| ask()) { Err(Status::Cancelled) } else { Ok(()) }
    }

    fn run(&mut self, settings: Settings) -> Result<Products, Status> {
        let cubin = settings.cubin();
        let Settings { options, mut tuning, hides_warnings, refuses_warnings, assumes_restrict, .. } = settings;
        let name_expressions = self.name_expressions.clone();
        tuning.run_time = Some(RunTime { name_expressions, assumes_restrict, ..RunTime::default() });
        let result = self.program.compile_with(&options, &mut tuning);
        let warnings = if hides_warnings { String::new() } else { show_warnings(&tuning.warnings) };
        self.note(&warnings);
        let output = result.map_err(|error| {
            self.note(&format!("{error}\n"));
            if error.kind() == ErrorKind::Internal { Status::InternalError } else { Status::Compilation }
        })?;
        if refuses_warnings && !warnings.is_empty() {
            self.note("libnvrtc (raddle): error: warnings count as errors (--warning-as-error)\n");
            return Err(Status::Compilation);
        }
        output.remarks().iter().for_each(|remark| self.note(&format!("{remark}\n")));
        self.keep_names(tuning.run_time.unwrap_or_default().lowered_names);
        Ok(Products { ptx: output.into_text(), cubin })
    }

    /// Appends a compilation's names, unless they are the last ones again.
    fn keep_names(&mut self, names: Vec<String>) {
        let names = Vec::from_iter(names.into_iter().map(|name| CString::new(name).unwrap_or_default()));
        if !self.lowered_names.ends_with(&names) {
            self.lowered_names.extend(names);
        }
    }

    fn note(&mut self, text: &str) {
        self.log += &text.replace('\0', "\\0");
    }

    pub(crate) fn log(&self) -> &str {
        &self.log
    }

    pub(crate) fn ptx(&self) -> &str {
        self.products.as_ref().map_or("", |products| &products.ptx)
    }

    pub(crate) fn lowered_name(&self, expression: &str) -> Result<&CStr, Status> {
        self.products.as_ref().ok_or(Status::NoLoweredNamesBeforeCompilation)?;
        let latest = self.name_expressions.iter().rev().zip(self.lowered_names.iter().rev());
        let found = latest.into_iter().find(|(known, _)| *known == expression);
        found.map(|(_, name)| name.as_c_str()).ok_or(Status::NameExpressionNotValid)
    }

    /// What ptxas says goes to the log.
    pub(crate) fn cubin(&mut self) -> Result<&[u8], Status> {
        let Some(Products { ptx, cubin }) = &mut self.products else { return Ok(&[]) };
        match cubin {
            Cubin::Ptx => *cubin = Cubin::Made([ptx.as_bytes(), b"\0"].concat()),
            Cubin::ToAssemble(arguments) => {
                let (made, said) = assembler::assemble(ptx, arguments);
                self.log += &said.replace('\0', "\\0");
                *cubin = made.map_or(Cubin::Failed, Cubin::Made);
            }
            Cubin::Made(_) | Cubin::Failed => {}
        }
        if let Cubin::Made(bytes) = cubin { Ok(bytes) } else { Err(Status::Compilation) }
    }
}
