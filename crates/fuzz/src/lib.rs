//! Takes an input through one of our parsers, and through all that would follow it. A refusal is fine, and a bug panics.
//!
//! Internal to raddle: no stable interface.

#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::num::NonZero;

use raddle::internal::{Native, Pipeline, Tuning};
use raddle::{Analysis, Emit, Error, ErrorKind, Language, OptLevel, Options, Program};

/// What is done with an input.
pub type Target = fn(&[u8]);

/// Each under its name.
pub const TARGETS: [(&str, Target); 8] = [
    ("llvm-text", module),
    ("bitcode", module),
    ("ptx", ptx),
    ("c", c),
    ("lisp", lisp),
    ("query", query),
    ("pipeline", pipeline),
    ("profile", profile),
];

/// What queries, pipelines and profiles are about.
const SUBJECT: &str = include_str!("../../../examples/stencil.cu");

fn module(input: &[u8]) {
    let mut program = Program::new();
    program.add_module("input", input);
    compile(program, input, has(input, &["x86_64"]));
}

fn ptx(input: &[u8]) {
    let mut program = Program::new();
    program.add_module("input", [b"//\n", input].concat());
    if let Some(simulator) = allow(program.simulate(&options(input))) {
        simulator.kernel_names().for_each(|name| _ = allow(simulator.kernel(name)));
    }
}

fn c(input: &[u8]) {
    let is_cuda = has(input, &["__global__", "__device__", "template", "constexpr", "namespace"]);
    compile(source(if is_cuda { Language::Cuda } else { Language::C }, input), input, !is_cuda);
}

fn lisp(input: &[u8]) {
    // A program's own macros run as it is read, and may rightly loop for ever, or write files.
    if !has(input, &["defmacro", "load"])
        && let Some(mut analysis) = allow(source(Language::Lisp, input).analyze(&options(input)))
    {
        allow(analysis.count("unboxed | invariant | dead"));
    }
}

fn query(input: &[u8]) {
    with_subject(|analysis| allow(analysis.query(&String::from_utf8_lossy(input))));
}

fn pipeline(input: &[u8]) {
    let Ok(pipeline) = Pipeline::parse(&String::from_utf8_lossy(input)) else { return };
    let text = pipeline.to_string();
    assert_eq!(Pipeline::parse(&text).map(|again| again.to_string()), Ok(text));
    optimize_subject(Tuning { pipeline: Some(pipeline), ..Tuning::default() });
}

fn profile(input: &[u8]) {
    with_subject(|analysis| allow(analysis.add_profile(input).and_then(|()| analysis.count("hot"))));
    let mut tuning = Tuning::default();
    tuning.guide_by("input", Ok(input.into()));
    if tuning.warnings.is_empty() {
        optimize_subject(tuning);
    }
}

fn compile(mut program: Program, input: &[u8], is_for_host: bool) {
    let (options, mut tuning) = (options(input), Tuning::default());
    if is_for_host {
        allow(program.compile_natively(&options, Native::default(), &mut tuning));
    } else {
        allow(program.compile_with(&options, &mut tuning));
    }
}

fn optimize_subject(mut tuning: Tuning) {
    let mut options = options(&[]);
    (options.emit, options.opt_level, tuning.switches.verify_each) = (Emit::Llvm, OptLevel::O3, true);
    allow(source(Language::Cuda, SUBJECT.as_bytes()).compile_with(&options, &mut tuning));
}

fn with_subject<T>(work: impl FnOnce(&mut Analysis) -> T) -> T {
    thread_local! {
        static ANALYSIS: RefCell<Analysis> =
            source(Language::Cuda, SUBJECT.as_bytes()).analyze(&options(&[])).expect("it is valid").into();
    }
    ANALYSIS.with_borrow_mut(work)
}

fn source(language: Language, text: &[u8]) -> Program {
    let mut program = Program::new();
    program.add_source("examples/stencil.cu", language, text);
    program
}

/// The input's length picks them.
fn options(input: &[u8]) -> Options {
    let mut options = Options::default();
    options.opt_level = [OptLevel::O3, OptLevel::O0][input.len() % 2];
    (options.debug, options.threads) = (input.len() % 8 > 5, NonZero::new(1));
    options.arch = "sm_90".parse().expect("it is an architecture");
    options
}

fn has(input: &[u8], words: &[&str]) -> bool {
    let text = String::from_utf8_lossy(input);
    words.iter().any(|word| text.contains(word))
}

fn allow<T>(result: Result<T, Error>) -> Option<T> {
    result.inspect_err(|error| assert_ne!(error.kind(), ErrorKind::Internal, "{error}")).ok()
}
