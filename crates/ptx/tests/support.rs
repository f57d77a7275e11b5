//! From LLVM text to PTX, with no optimizer between.

use raddle_base::{Result, Source};
use raddle_ir::Module;
use raddle_judges::{judge, ptxas_command};
use raddle_ptx::Options;

pub fn options(target: &str) -> Options {
    Options { target: target.parse().unwrap(), ..Options::default() }
}

pub fn read(text: &str) -> Module {
    let mut sources = raddle_base::Sources::default();
    raddle_llvm::read(sources.add("test.ll", text.as_bytes()).unwrap(), 1)
        .unwrap_or_else(|error| panic!("{error}: {:?}", sources.place(error.position())))
}

pub fn try_compile(text: &str, options: &Options) -> Result<String> {
    raddle_ptx::emit(&mut raddle_llvm::read(Source::detached("test.ll", text.as_bytes()), 1)?, options)
}

/// The PTX, which ptxas has accepted.
pub fn compile(text: &str, options: &Options) -> String {
    compile_module(read(text), options)
}

pub fn compile_module(mut module: Module, options: &Options) -> String {
    let ptx = raddle_ptx::emit(&mut module, options).unwrap_or_else(|error| panic!("{error}"));
    if let Err(message) = judge(ptxas_command(&ptx).arg("-O0"), ptx.as_bytes()) {
        let line = |message: &str| {
            ptx.lines().nth(message.split_once("line ")?.1.split_once(';')?.0.parse::<usize>().ok()? - 1)
        };
        let lines = Vec::from_iter(
            message.lines().take(30).map(|message| format!("{message}\n{}", line(message).unwrap_or(""))),
        );
        panic!("ptxas refuses the PTX for {}:\n{}", options.target, lines.join("\n"));
    }
    ptx
}
