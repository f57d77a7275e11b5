//! Alias analysis on random loops of pointer arithmetic, judged by running them and by LLVM.
//!
//! The generator works out each value in many runs as it writes the instruction. A value that is poison, and an access
//! outside its object, say nothing and are left out.

use std::fmt::Write;
use std::process::Command;

use fastrand::Rng;

use crate::aliases::report;
use crate::optimize;

const FUNCTIONS: u64 = 300;
const RUNS: usize = 24;
const ITERATIONS: usize = 4;
const OBJECT_SIZE: i64 = 256;
/// Objects lie this far apart, so that an address tells its object.
const SPACING: i64 = 1 << 40;
const NUMBERS: [i64; 12] = [0, 0, 1, 1, 2, 3, 4, 7, 8, -1, i32::MAX as i64, i32::MIN as i64];

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Narrow,
    Wide,
    Pointer,
}

/// An integer with its sign, or an address with the start of the object that it may access. None is poison.
type Datum = Option<(i64, i64)>;
/// Computes a value from those before it, in this iteration and the last.
type Rule = Box<dyn Fn(&[Datum], Option<&[Datum]>) -> Datum>;

struct Generator {
    rng: Rng,
    values: Vec<(String, Type)>,
    /// For each value past the inputs.
    rules: Vec<Rule>,
    text: String,
}

const INPUTS: [(&str, Type); 12] = {
    use Type::*;
    [
        ("%slot", Pointer),
        ("%other", Pointer),
        ("%own", Pointer),
        ("@first", Pointer),
        ("@second", Pointer),
        ("%p", Pointer),
        ("%q", Pointer),
        ("%i", Narrow),
        ("%j", Narrow),
        ("%k", Wide),
        ("%m", Wide),
        ("%n", Narrow),
    ]
};

impl Type {
    fn name(self) -> &'static str {
        ["i32", "i64", "ptr"][self as usize]
    }
}

impl Generator {
    /// Recent values are likelier, so that chains form.
    fn pick(&mut self, ty: Type) -> usize {
        let all = Vec::from_iter((0..self.values.len()).filter(|&index| self.values[index].1 == ty));
        all[self.rng.usize(..all.len()).max(self.rng.usize(..all.len()))]
    }

    fn define(&mut self, ty: Type, text: &str, rule: Rule) -> usize {
        let name = format!("%v{}", self.values.len());
        writeln!(self.text, "  {name} = {text}").unwrap();
        self.values.push((name, ty));
        self.rules.push(rule);
        self.values.len() - 1
    }

    fn instruction(&mut self) {
        match self.rng.u8(..10) {
            0..3 => self.arithmetic(),
            3..5 => {
                let (from, is_signed) = (self.pick(Type::Narrow), self.rng.bool());
                let text = format!("{} i32 {} to i64", if is_signed { "sext" } else { "zext" }, self.values[from].0);
                let extend = move |number: i64| if is_signed { number } else { number as u32 as i64 };
                self.define(Type::Wide, &text, Box::new(move |now, _| Some((extend(now[from]?.0), 0))));
            }
            5..9 => self.offset(),
            _ => {
                let [test, a, b] = [Type::Narrow, Type::Pointer, Type::Pointer].map(|ty| self.pick(ty));
                let ([x, first, second], label) = ([test, a, b].map(|it| &self.values[it].0), self.values.len());
                let text = format!("select i1 %c{label}, ptr {first}, ptr {second}");
                writeln!(self.text, "  %c{label} = icmp slt i32 {x}, 2").unwrap();
                self.define(Type::Pointer, &text, Box::new(move |now, _| now[if now[test]?.0 < 2 { a } else { b }]));
            }
        }
    }

    fn arithmetic(&mut self) {
        let ty = if self.rng.bool() { Type::Narrow } else { Type::Wide };
        let (left, constant) = (self.pick(ty), self.rng.i64(1..8));
        let right = self.rng.bool().then(|| self.pick(ty));
        let opcode = self.rng.choice(["add", "add", "sub", "mul", "and", "or"]).unwrap();
        let flag =
            if opcode.ends_with('r') || opcode == "and" { "" } else { self.rng.choice(["", "nsw", "nuw"]).unwrap() };
        let operand = right.map_or(constant.to_string(), |right| self.values[right].0.clone());
        let text = format!("{opcode} {flag} {} {}, {operand}", ty.name(), self.values[left].0);
        let unused = if ty == Type::Narrow { 96 } else { 64 };
        let read = move |number: i128, is_unsigned| match is_unsigned {
            true => ((number << unused) as u128 >> unused) as i128,
            false => number << unused >> unused,
        };
        let rule = move |now: &[Datum], _: Option<&[Datum]>| {
            let operands = [now[left]?.0, right.map_or(Some(constant), |right| Some(now[right]?.0))?];
            let [a, b] = operands.map(|number| read(number.into(), flag == "nuw"));
            let exact = match opcode {
                "add" => a + b,
                "sub" => a - b,
                "mul" => a.wrapping_mul(b),
                "and" => a & b,
                _ => a | b,
            };
            (flag.is_empty() || read(exact, flag == "nuw") == exact).then_some((read(exact, false) as i64, 0))
        };
        self.define(ty, &text, Box::new(rule));
    }

    fn offset(&mut self) {
        let (base, scale, in_bounds) =
            (self.pick(Type::Pointer), self.rng.choice([1, 4, 4, 8, 12]).unwrap(), self.rng.bool());
        let (index, constant) = (self.rng.bool().then(|| self.pick(Type::Wide)), self.rng.i64(-1..4));
        let operand = index.map_or(constant.to_string(), |index| self.values[index].0.clone());
        let flag = if in_bounds { "inbounds" } else { "" };
        let text = format!("getelementptr {flag} [{scale} x i8], ptr {}, i64 {operand}", self.values[base].0);
        let rule = move |now: &[Datum], _: Option<&[Datum]>| {
            let ((address, object), index) = (now[base]?, index.map_or(Some(constant), |index| Some(now[index]?.0))?);
            let moved = i128::from(address) + i128::from(index) * scale;
            let is_within = |address: i128| (0..=OBJECT_SIZE.into()).contains(&(address - i128::from(object)));
            (!in_bounds || (is_within(address.into()) && is_within(moved))).then_some((moved as i64, object))
        };
        self.define(Type::Pointer, &text, Box::new(rule));
    }
}

/// A function, the sizes of its stores, and for each run and each iteration where each of those goes.
struct Sample {
    text: String,
    sizes: Vec<i64>,
    runs: Vec<Vec<Vec<Option<i64>>>>,
}

fn sample(seed: u64) -> Sample {
    let values = INPUTS.map(|(name, ty)| (name.to_owned(), ty)).to_vec();
    let mut it = Generator { rng: Rng::with_seed(seed), values, rules: Vec::new(), text: String::new() };
    (0..6).for_each(|_| it.instruction());
    it.text += "  br label %loop\nloop:\n";
    let types = [Type::Narrow, Type::Wide, Type::Pointer, Type::Pointer];
    let phis = types.map(|ty| (ty, it.pick(ty))).map(|(ty, start)| {
        let text = format!("phi {} [ {}, %entry ], [ NEXT, %loop ]", ty.name(), it.values[start].0);
        (it.define(ty, &text, Box::new(|_, _| None)), start)
    });
    (0..14).for_each(|_| it.instruction());
    for (phi, start) in phis {
        let next = it.pick(it.values[phi].1);
        it.text = it.text.replacen("NEXT", &it.values[next].0, 1);
        it.rules[phi - INPUTS.len()] = Box::new(move |now, last| last.map_or(now[start], |last| last[next]));
    }
    let stores = [(); 10].map(|()| (it.pick(Type::Pointer), it.rng.choice([1, 4, 4, 8]).unwrap()));
    stores
        .iter()
        .for_each(|&(at, size)| writeln!(it.text, "  store i{} 0, ptr {}", size * 8, it.values[at].0).unwrap());

    let run = |_| {
        let mut last: Option<Vec<Datum>> = None;
        let inputs = Vec::from_iter(INPUTS.iter().zip(1..).map(|(&(name, ty), number)| match (name, ty) {
            ("%p" | "%q", _) => Some(it.rng.i64(4..7) * SPACING).map(|object| (object + it.rng.i64(0..4) * 4, object)),
            (_, Type::Pointer) => Some((number * SPACING, number * SPACING)),
            _ => it.rng.choice(NUMBERS).map(|number| (number, 0)),
        }));
        Vec::from_iter((0..ITERATIONS).map(|_| {
            let mut now = inputs.clone();
            it.rules.iter().for_each(|rule| now.push(rule(&now, last.as_deref())));
            let fits = |(address, object): (i64, i64), size| (object..=object + OBJECT_SIZE - size).contains(&address);
            let addresses = stores.map(|(at, size)| now[at].filter(|&it| fits(it, size)).map(|it| it.0));
            last = Some(now);
            addresses.to_vec()
        }))
    };
    let runs = (0..RUNS).map(run).collect();
    let text = format!(
        "define void @f{seed}(ptr noalias %own, ptr %p, ptr %q, i32 %i, i32 %j, i64 %k, i64 %m, i32 %n) {{\nentry:\n  \
         %slot = alloca [256 x i8]\n  %other = alloca [256 x i8]\n{}  br label %loop\n}}\n",
        it.text
    );
    Sample { text, sizes: stores.map(|store| store.1).to_vec(), runs }
}

/// Any answer is right about a store that is outside its object in every run.
fn without_faults(sample: Sample) -> Sample {
    let mut works = (0..sample.sizes.len()).map(|store| sample.runs.iter().flatten().any(|at| at[store].is_some()));
    let lines = sample.text.split_inclusive('\n').filter(|line| !line.starts_with("  store") || works.next().unwrap());
    Sample { text: lines.collect(), ..sample }
}

fn module(samples: &[Sample]) -> String {
    let variables = "@first = global [256 x i8] zeroinitializer\n@second = global [256 x i8] zeroinitializer\n";
    String::from_iter([variables].into_iter().chain(samples.iter().map(|sample| &*sample.text)))
}

/// The first word of each answer that `aa-eval` prints.
fn answers(module: &str, options: &str) -> Vec<String> {
    let report = report(module, &format!("aa-eval<print=1;{options}>"), "default,anders-aa");
    let lines = report.lines().filter(|line| line.contains(" at "));
    lines.map(|line| line.rsplit_once(": ").unwrap().1.split(' ').next().unwrap().to_owned()).collect()
}

#[test]
fn no_answer_contradicts_the_addresses_of_a_run() {
    let samples = Vec::from_iter((0..FUNCTIONS).map(sample));
    let mut confirmed = 0;
    for across in [0, 1] {
        let mut answers = answers(&module(&samples), &format!("tags=1;across={across}")).into_iter();
        for Sample { text, sizes, runs } in &samples {
            for (first, second) in (0..sizes.len()).flat_map(|second| (0..second).map(move |first| (first, second))) {
                let answer = answers.next().unwrap();
                let moments = (0..ITERATIONS * ITERATIONS).map(|pair| (pair / ITERATIONS, pair % ITERATIONS));
                let moments = moments.filter(|(a, b)| across == 1 || a == b);
                for (a, b) in
                    runs.iter().flat_map(|run| moments.clone().filter_map(|(a, b)| run[a][first].zip(run[b][second])))
                {
                    let truth = match a < b + sizes[second] && b < a + sizes[first] {
                        true if a == b => "must",
                        true => "partial",
                        false => "no",
                    };
                    assert!(answer == "may" || answer == truth, "{answer} for stores {first} and {second} of\n{text}");
                    confirmed += usize::from(answer == truth && a / SPACING == b / SPACING);
                }
            }
        }
        assert_eq!(answers.next(), None);
    }
    assert!(confirmed > 50_000, "only {confirmed} answers were about one object");
}

#[test]
fn no_answer_is_the_opposite_of_llvms() {
    // Both get text that the reader has already folded.
    let text = optimize(&optimize(&module(&Vec::from_iter((0..FUNCTIONS).map(sample).map(without_faults))), ""), "");
    let mut opt = Command::new(raddle_judges::llvm("opt"));
    opt.args(["-disable-output", "-passes=aa-eval", "-print-all-alias-modref-info"]);
    let report = String::from_utf8(raddle_judges::judge(&mut opt, text.as_bytes()).unwrap().stderr).unwrap();
    let theirs = Vec::from_iter(report.lines().filter(|line| line.contains("Alias") && line.contains(":\t")));
    let ours = answers(&text, "tags=0");
    assert_eq!(ours.len(), theirs.len());
    for (ours, theirs) in ours.iter().zip(theirs) {
        let is_open = ours == "may" || theirs.contains("MayAlias");
        assert!(is_open || (ours == "no") == theirs.contains("NoAlias"), "we say {ours}, and LLVM {theirs}");
    }
}
