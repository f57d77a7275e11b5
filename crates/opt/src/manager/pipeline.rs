//! Pipelines, and their text.
//!
//! ```text
//! steps   = step { "," step }
//! step    = name [ "<" option { ";" option } ">" ] [ "(" steps ")" ]
//! option  = name "=" number
//! ```
//!
//! A name is a pass, a level (`module`, `cgscc`, `function`, `loop`), `fixpoint` or a pipeline such as `default<O3>`.
//! Steps that are too deep for where they stand are wrapped in the levels that they need.

use std::fmt;
use std::sync::OnceLock;

use super::pass::{Level, Pass, PassOption};
use crate::pipelines::FAMILIES;
use crate::table::{PASSES, find_pass};

const MAX_NESTING: usize = 32;
const FIXPOINT_OPTIONS: &[PassOption] = &[PassOption::new("max", 4, "the most rounds")];

/// What to run, and in what order.
#[derive(Clone, Debug)]
pub struct Pipeline(pub(super) Vec<Step>);

#[derive(Clone, Debug)]
pub(super) enum Step {
    /// A pass, and a value for each of its options.
    Pass(&'static Pass, Vec<u32>),
    /// The steps, on each unit of this level.
    Each(Level, Vec<Step>),
    /// The steps, until none changes anything or for so many rounds.
    Fixpoint(u32, Vec<Step>),
}

impl Pipeline {
    /// Reads a pipeline. An error says what is wrong, and at which column.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut parser = Parser { text, rest: text };
        let steps = if text.trim().is_empty() { Vec::new() } else { parser.steps(Level::Module, 0)? };
        if parser.rest.trim().is_empty() {
            Ok(Self(nest(steps, Level::Module)))
        } else {
            Err(parser.error("expected `,`"))
        }
    }

    /// The pipeline of `-O0` to `-O3`.
    pub fn for_level(level: usize) -> &'static Self {
        Self::named("default", level).expect("it is in the table")
    }

    /// The same for a CPU.
    pub fn for_host(level: usize) -> &'static Self {
        Self::named("host", level).expect("it is in the table")
    }

    /// The pipeline that is spelled `family<Olevel>`.
    pub fn named(family: &str, level: usize) -> Option<&'static Self> {
        static PARSED: [[OnceLock<Pipeline>; 4]; FAMILIES.len()] =
            [const { [const { OnceLock::new() }; 4] }; FAMILIES.len()];
        let index = FAMILIES.iter().position(|row| row.0 == family)?;
        Some(
            PARSED[index][level]
                .get_or_init(|| Self::parse(FAMILIES[index].1[level]).expect("our pipelines are well formed")),
        )
    }

    /// Every pipeline that has a name: its family, its level, and itself.
    pub fn all() -> impl Iterator<Item = (&'static str, usize, &'static Self)> {
        FAMILIES.iter().flat_map(|row| (0..4).filter_map(|level| Some((row.0, level, Self::named(row.0, level)?))))
    }

    /// Whether it has a pass anywhere.
    pub fn runs(&self, pass: &Pass) -> bool {
        self.0.iter().any(|step| step.runs(pass))
    }
}

impl Step {
    fn runs(&self, wanted: &Pass) -> bool {
        match self {
            Self::Pass(pass, _) => *pass == wanted,
            Self::Each(_, steps) | Self::Fixpoint(_, steps) => steps.iter().any(|step| step.runs(wanted)),
        }
    }

    /// The outermost level that the step needs to stand at.
    fn level(&self) -> Level {
        match self {
            Self::Pass(pass, _) if pass.level() == Level::BackEnd => Level::Module,
            Self::Pass(pass, _) => pass.level(),
            Self::Each(level, _) => *level,
            Self::Fixpoint(_, steps) => steps.iter().map(Self::level).min().unwrap_or(Level::Loop),
        }
    }
}

/// Wraps each run of steps that are deeper than `level` in one step of the level that its first needs.
fn nest(steps: Vec<Step>, level: Level) -> Vec<Step> {
    let mut nested = Vec::new();
    let mut steps = steps.into_iter().peekable();
    while let Some(step) = steps.next() {
        // Loops are reached through their function.
        let inner = if level < Level::Function { step.level().min(Level::Function) } else { step.level().max(level) };
        match step {
            Step::Each(each, body) if each == level => nested.extend(nest(body, level)),
            Step::Fixpoint(max, body) if inner == level => nested.push(Step::Fixpoint(max, nest(body, level))),
            step if inner == level => nested.push(step),
            // A level that is spelled out ends where its parenthesis does.
            Step::Each(each, body) if each == inner => nested.push(Step::Each(each, nest(body, each))),
            step => {
                let run = [step].into_iter().chain(std::iter::from_fn(|| steps.next_if(|next| next.level() >= inner)));
                nested.push(Step::Each(inner, nest(run.collect(), inner)));
            }
        }
    }
    nested
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn steps(&mut self, within: Level, depth: usize) -> Result<Vec<Step>, String> {
        if depth > MAX_NESTING {
            return Err(self.error(format!("a pipeline may nest only {MAX_NESTING} deep")));
        }
        let mut steps = Vec::new();
        loop {
            let start = Parser { rest: self.rest.trim_start(), ..*self };
            let step = self.step(within, depth)?;
            if step.level() < within.min(Level::Function) {
                return Err(start.error(format!(
                    "a {} step cannot stand within `{}(...)`",
                    step.level().name(),
                    within.name()
                )));
            }
            steps.push(step);
            if !self.eat(',') {
                return Ok(steps);
            }
        }
    }

    fn step(&mut self, within: Level, depth: usize) -> Result<Step, String> {
        let start = Parser { rest: self.rest.trim_start(), ..*self };
        let name = self.word("the name of a pass")?;
        let levels = [Level::Module, Level::Component, Level::Function, Level::Loop];
        if let Some(level) = levels.into_iter().find(|level| level.name() == name) {
            Ok(Step::Each(level, self.body(level, depth)?))
        } else if name == "fixpoint" {
            Ok(Step::Fixpoint(self.options(name, FIXPOINT_OPTIONS)?[0], self.body(within, depth)?))
        } else if FAMILIES.iter().any(|row| row.0 == name) {
            self.expect('<')?;
            let word = self.word("`O0` to `O3`")?;
            let level = ["O0", "O1", "O2", "O3"].iter().position(|level| *level == word);
            let level = level.ok_or_else(|| start.error(format!("expected `{name}<O0>` to `{name}<O3>`")))?;
            self.expect('>')?;
            Ok(Step::Each(Level::Module, Pipeline::named(name, level).expect("it is in the table").0.clone()))
        } else {
            let pass = find_pass(name).ok_or_else(|| start.error(unknown_pass(name)))?;
            Ok(Step::Pass(pass, self.options(name, pass.options)?))
        }
    }

    fn body(&mut self, within: Level, depth: usize) -> Result<Vec<Step>, String> {
        self.expect('(')?;
        let steps = self.steps(within, depth + 1)?;
        self.expect(')').map(|()| steps)
    }

    fn options(&mut self, owner: &str, known: &[PassOption]) -> Result<Vec<u32>, String> {
        let mut values = Vec::from_iter(known.iter().map(|option| option.default));
        let mut more = self.eat('<');
        while more {
            let start = Parser { ..*self };
            let name = self.word("the name of an option")?;
            let index = known.iter().position(|option| option.name == name).ok_or_else(|| {
                let names = Vec::from_iter(known.iter().map(|option| format!("`{}`", option.name)));
                let offer = if known.is_empty() { "none".into() } else { names.join(", ") };
                start.error(format!("`{owner}` has no option `{name}`; it has {offer}"))
            })?;
            self.expect('=')?;
            let start = Parser { ..*self };
            values[index] = self.word("a number")?.parse().map_err(|_| start.error("expected a number below 2^32"))?;
            more = self.eat(';') || self.eat(',');
            if !more {
                self.expect('>')?;
            }
        }
        Ok(values)
    }

    fn word(&mut self, what: &str) -> Result<&'a str, String> {
        self.rest = self.rest.trim_start();
        let end = self.rest.find(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).unwrap_or(self.rest.len());
        if end == 0 {
            return Err(self.error(format!("expected {what}")));
        }
        let word;
        (word, self.rest) = self.rest.split_at(end);
        Ok(word)
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, mark: char) -> Result<(), String> {
        if self.eat(mark) { Ok(()) } else { Err(self.error(format!("expected `{mark}`"))) }
    }

    fn error(&self, message: impl fmt::Display) -> String {
        let column = self.text[..self.text.len() - self.rest.len()].chars().count() + 1;
        format!("at column {column} of the pipeline: {message}")
    }
}

/// The message for a name that is no pass, with the nearest that is one.
pub(crate) fn unknown_pass(name: &str) -> String {
    let is_part = |known: &str| known.split('-').any(|word| word == name);
    let similarity =
        |known: &&str| if is_part(known) { 90 } else { (strsim::jaro_winkler(name, known) * 100.0) as u32 };
    let rank = |known: &&str| (similarity(known), std::cmp::Reverse(known.len()));
    match PASSES.iter().flat_map(Pass::names).max_by_key(rank).filter(|known| similarity(known) >= 85) {
        Some(known) => format!("there is no pass `{name}`; did you mean `{known}`?"),
        None => format!("there is no pass `{name}`; `raddle passes` lists them"),
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&spell(&self.0))
    }
}

fn spell(steps: &[Step]) -> String {
    let texts = steps.iter().map(|step| match step {
        Step::Pass(pass, values) => {
            let set = pass.options.iter().zip(values).filter(|(option, value)| option.default != **value);
            let options = Vec::from_iter(set.map(|(option, value)| format!("{}={value}", option.name))).join(";");
            if options.is_empty() { pass.name.into() } else { format!("{}<{options}>", pass.name) }
        }
        Step::Each(level, body) => format!("{}({})", level.name(), spell(body)),
        Step::Fixpoint(max, body) => format!("fixpoint<max={max}>({})", spell(body)),
    });
    Vec::from_iter(texts).join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(text: &str) -> String {
        Pipeline::parse(text).map_or_else(|message| message, |pipeline| pipeline.to_string())
    }

    #[test]
    fn steps_are_wrapped_in_the_levels_that_they_need() {
        assert_eq!(spelled("loop(licm,fixpoint<max=2>(adce)),adce"), "function(loop(licm,fixpoint<max=2>(adce)),adce)");
        assert_eq!(spelled("mem2reg, licm, adce, globaldce"), "function(sroa,loop(licm),adce),globaldce");
        assert_eq!(
            spelled("inline,function(sroa,fixpoint<max=4>(instcombine,sccp),loop(licm))"),
            "cgscc(inline,function(sroa,fixpoint<max=4>(instcombine,sccp),loop(licm)))"
        );
        assert_eq!(spelled("sroa<max-size=8>,inline"), "function(sroa<max-size=8>),cgscc(inline)");
        assert_eq!(spelled("fixpoint(inline,globaldce)"), "fixpoint<max=4>(cgscc(inline),globaldce)");
        assert_eq!(spelled(""), "");
        for text in ["cgscc(inline),function(sroa)", "function(loop(licm),loop(sink),adce)"] {
            assert_eq!(spelled(text), text);
        }
    }

    #[test]
    fn the_default_pipelines_read_back_as_themselves() {
        for (level, text) in FAMILIES[0].1.iter().enumerate() {
            assert_eq!(&spelled(&format!("default<O{level}>")), text);
            for pass in PASSES.iter().filter(|pass| pass.mandatory && pass.level() != Level::BackEnd) {
                assert!(text.contains(pass.name), "-O{level} lacks the mandatory {}", pass.name);
            }
        }
    }

    #[test]
    fn mistakes_are_named_with_their_column() {
        let at = |column, message| format!("at column {column} of the pipeline: {message}");
        assert_eq!(spelled("sroa,instcombin"), at(6, "there is no pass `instcombin`; did you mean `instcombine`?"));
        assert_eq!(spelled("function(inline)"), at(10, "a cgscc step cannot stand within `function(...)`"));
        assert_eq!(spelled("sroa<size=1>"), at(6, "`sroa` has no option `size`; it has `max-size`, `max-elements`"));
        assert_eq!(spelled("function(sroa"), at(14, "expected `)`"));
        assert_eq!(spelled("sroa,"), at(6, "expected the name of a pass"));
        assert!(spelled(&"function(".repeat(10_000)).ends_with("may nest only 32 deep"));
    }
}
