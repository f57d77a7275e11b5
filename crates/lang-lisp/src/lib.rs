//! A small Lisp after Clojure, compiled to native code as it runs.
//!
//! ```text
//! read ─► expand, parse ─► views ─► lower, with types ─► the back end ─► arena
//! └──── once for each form ─────┘   └──── once for each instance ────────────┘
//! ```
//!
//! Macros run while a program is read, so all of this needs x86-64 Linux. Elsewhere the crate is empty.
//!
//! Internal to raddle: its interface may change in any release.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod analysis;
mod globals;
mod instances;
mod load;
mod lower;
mod parse;
mod primitives;
mod read;
mod runtime;
mod tree;
mod types;
mod views;

use std::io::Write;
use std::rc::Rc;
use std::time::{Duration, Instant};

use raddle_base::{Place, Position, Table};
use raddle_ir::Module;
use raddle_syntax::{Names, Token};
use raddle_x64::Image;
use rustc_hash::FxHashMap;

pub use analysis::Analysis;
pub use read::is_unfinished;
use runtime::cells::{Cell, Cells, Entry};
use runtime::conditions::{Exit, Frame, Outcome, Reason};
use runtime::heap::Heap;
use runtime::print::Style;
use runtime::value::Value;
use tree::{Unit, UnitId};

/// Optimizes modules and makes machine code of them, for [memory](raddle_x64::Destination::Memory) and with origins.
pub type BackEnd = Box<dyn FnMut(Vec<(Module, Effort)>) -> Result<Vec<Image>, String>>;

/// What a module is worth.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Effort {
    /// It runs once, and has no loop.
    Least,
    /// Its calls in tail position must become jumps.
    Full,
}

/// What a machine is for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Mode {
    /// It runs the program.
    Run,
    /// It also counts how often each node runs.
    Count,
    /// It runs only macros, the definitions of functions and of constants, and the loading of named files.
    Explain,
}

/// What a machine is given.
pub struct Options {
    /// What it is for.
    pub mode: Mode,
    /// The position that those of its files follow.
    pub after: Position,
    /// Its compiler.
    pub back_end: BackEnd,
    /// Where the program prints.
    pub output: Box<dyn Write>,
    /// The words after the program's name.
    pub arguments: Vec<String>,
}

/// What a machine has done besides running.
#[derive(Default)]
pub struct Work {
    /// The instances of the program's own functions that have got code.
    pub compiled: Vec<String>,
    /// The time for reading, parsing, views, lowering and the back end.
    pub time: Duration,
    /// The files that the program has asked to load.
    pub loaded: Vec<String>,
}

/// How a program has stopped early.
#[derive(Debug)]
pub enum Failure {
    /// By an error that no handler took.
    Error {
        /// What is wrong.
        message: String,
        /// Where, and then the calls around that.
        places: Vec<Place>,
    },
    /// By `exit`, with this status.
    Exit(i32),
}

/// A running Lisp: its definitions, its heap and its code.
pub struct Machine {
    options: Options,
    /// Each symbol and keyword is one of these.
    names: Names,
    tokens: Vec<Token>,
    files: Vec<load::File>,
    units: Table<UnitId, Rc<Unit>>,
    /// The units by what they mean, and where their nodes stand now.
    meanings: FxHashMap<Vec<u64>, UnitId>,
    moved: FxHashMap<Position, Position>,
    globals: globals::Globals,
    instances: instances::Instances,
    constants: FxHashMap<Value, Cell>,
    lookup_entry: Option<Entry>,
    heap: Heap,
    finger: std::cell::Cell<Option<runtime::map::Finger>>,
    cells: Cells,
    /// What Rust holds while Lisp runs.
    pinned: Vec<Value>,
    frames: Vec<Frame>,
    /// Why compiled code has just been left.
    exit: Option<Exit>,
    /// The top-level form or the call of a macro that is running.
    form: Position,
    /// Whether lowering adds a probe to each node in a loop or in a kernel.
    has_probes: bool,
    stack_top: usize,
    gensyms: u64,
    started: Instant,
    work: Work,
    /// Whether the clock of that is running.
    is_compiling: bool,
}

impl Machine {
    /// One with no definitions but the prelude's.
    pub fn new(options: Options) -> Result<Self, Failure> {
        let failure = |message| Failure::Error { message, places: Vec::new() };
        if !is_x86_feature_detected!("popcnt") {
            return Err(failure("the Lisp needs a processor with `popcnt`".into()));
        }
        let cells = Cells::new().map_err(failure)?;
        let mut machine = Self {
            options,
            names: Names::of(read::words::ALL),
            tokens: Vec::new(),
            files: Vec::new(),
            units: Table::new(),
            meanings: FxHashMap::default(),
            moved: FxHashMap::default(),
            globals: Default::default(),
            instances: Default::default(),
            constants: FxHashMap::default(),
            lookup_entry: None,
            heap: cells.new_heap().map_err(failure)?,
            finger: None.into(),
            cells,
            pinned: Vec::new(),
            frames: Vec::new(),
            exit: None,
            form: Position::NONE,
            has_probes: false,
            stack_top: 0,
            gensyms: 0,
            started: Instant::now(),
            work: Work::default(),
            is_compiling: false,
        };
        machine.index_core().map_err(|_| failure("the prelude cannot be read".into()))?;
        Ok(machine)
    }

    /// Runs the forms of a text. `name` is for messages, and says where `load` looks.
    pub fn load(&mut self, name: &str, text: Vec<u8>) -> Result<(), Failure> {
        self.work(|machine| machine.load_text(name, text).map(drop))
    }

    /// The same, and gives the last value as it would be read, if there is a form.
    pub fn evaluate(&mut self, name: &str, text: Vec<u8>) -> Result<Option<String>, Failure> {
        self.work(|machine| {
            let (Some(value), mut shown) = (machine.load_text(name, text)?.given(), String::new()) else {
                return Ok(None);
            };
            machine.print(value, Style::Readable, &mut shown).map(|()| Some(shown))
        })
    }

    /// Forgets all definitions, to run a program anew. Those that come again unchanged keep their views and their code.
    pub fn start_over(&mut self) {
        self.undefine_all();
    }

    /// What it has done since this was last asked.
    pub fn take_work(&mut self) -> Work {
        std::mem::take(&mut self.work)
    }

    /// Counts the time of some work as that of compiling, with the macros that run in it.
    fn compiling<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (start, is_within) = (Instant::now(), std::mem::replace(&mut self.is_compiling, true));
        let result = work(self);
        self.work.time += if is_within { Duration::ZERO } else { start.elapsed() };
        self.is_compiling = is_within;
        result
    }

    fn work<T>(&mut self, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Result<T, Failure> {
        let outcome = self.on_stack(|machine| {
            let (outcome, flushed) = (work(machine), machine.flush());
            outcome.and_then(|result| flushed.and(Ok(result))).map_err(|exit| machine.raise(exit))
        });
        (self.pinned, self.frames, self.form, self.is_compiling) = (Vec::new(), Vec::new(), Position::NONE, false);
        outcome.map_err(|exit| match *exit.0 {
            Reason::Failure(failure) => failure,
            _ => unreachable!("an error has been raised, and a transfer has found its frame"),
        })
    }
}
