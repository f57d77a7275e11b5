//! Random counted loops must print the same after the passes on loops as before. lli is the judge.
//!
//! Rule: their counters run up to and across the ends of their types, where a trip count is easily wrong. The generator
//! runs each counter itself, to keep the loops that end and to give them just the flags that hold.

use std::fmt::Write;

use fastrand::Rng;
use raddle_ir::{IntPredicate, Type};

use crate::optimize;

const FUNCTIONS: usize = 250;
const MAX_TRIPS: usize = 300;
const PASSES: [&str; 10] = [
    "loop-rotate",
    "loop-rotate,simplifycfg",
    "loop-unroll",
    "loop-unroll<threshold=20>",
    "indvars",
    "indvars",
    "loop-deletion",
    "loop-unswitch",
    "lcssa",
    "instcombine",
];
const PRAGMAS: [&str; 6] =
    ["enable\"", "full\"", "runtime.disable\"", "count\", i32 2", "count\", i32 3", "count\", i32 8"];

#[test]
fn optimized_loops_print_the_same() {
    // `RADDLE_SEEDS=1000` makes a long run of it.
    let seeds = std::env::var("RADDLE_SEEDS").map_or(1, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let random = &mut Rng::with_seed(seed);
        let text = program(random);
        let expected = raddle_judges::run_llvm_within(&text, 120);
        assert_eq!(expected.stdout.lines().count(), FUNCTIONS, "seed {seed}: {}", expected.stderr);
        let shuffled = Vec::from_iter((0..6).map(|_| PASSES[random.usize(..PASSES.len())])).join(",");
        for pipeline in ["default<O3>", "loop-rotate,simplifycfg,indvars,loop-unroll", &shuffled] {
            let found = raddle_judges::run_llvm_within(&optimize(&text, pipeline), 120);
            let wrong = expected.stdout.lines().zip(found.stdout.lines()).position(|(a, b)| a != b);
            let function = wrong.and_then(|number| text.split("\n\n").nth(number + 1)).unwrap_or_default();
            assert!(found == expected, "seed {seed}, {pipeline}: {}\n{function}", found.stderr);
        }
    }
}

fn program(random: &mut Rng) -> String {
    let mut text = "target triple = \"x86_64-unknown-linux-gnu\"
@format = constant [5 x i8] c\"%lx\\0A\\00\"
@trace = global i64 0
declare i32 @printf(ptr, ...)\n\n"
        .to_owned();
    let mut main = "define i32 @main() {\n".to_owned();
    for number in 0..FUNCTIONS {
        let (counter, flags) = std::iter::repeat_with(|| Counter::new(random))
            .find_map(|counter| Some((counter, counter.run()?)))
            .expect("the search has no end");
        text += &function(random, number, counter, flags);
        let Counter { ty, start, limit, .. } = counter;
        let (start, limit, choice, stop) = (ty.signed(start), ty.signed(limit), random.bool(), random.u8(..40));
        writeln!(
            main,
            "%r{number} = call i64 @f{number}({ty} {start}, {ty} {limit}, i1 {choice}, i64 {stop})
             %t{number} = load i64, ptr @trace
             %s{number} = xor i64 %r{number}, %t{number}
             store i64 0, ptr @trace
             call i32 (ptr, ...) @printf(ptr @format, i64 %s{number})"
        )
        .unwrap();
    }
    for (number, pragma) in PRAGMAS.iter().enumerate() {
        writeln!(
            text,
            "!{number} = distinct !{{!{number}, !1{number}}}\n!1{number} = !{{!\"llvm.loop.unroll.{pragma}}}"
        )
        .unwrap();
    }
    text + &main + "ret i32 0\n}\n"
}

/// The loop goes on while `predicate(counter, limit)`.
#[derive(Clone, Copy)]
struct Counter {
    ty: Type,
    start: u128,
    step: i128,
    limit: u128,
    predicate: IntPredicate,
    tests_first: bool,
}

impl Counter {
    fn new(random: &mut Rng) -> Self {
        let ty = Type::int([8, 16, 32, 32, 64, 64][random.usize(..6)]);
        let step = [1, 1, 1, 2, 3, 4, 7, 64][random.usize(..8)] * [1, 1, -1][random.usize(..3)];
        let most = [4, 12, 150][random.usize(..3)];
        let (end, distance) = ([0, 0, ty.sign_bit()][random.usize(..3)], step * random.i128(-1..most));
        let start = end as i128 + random.i128(-3..4) - [0, distance][random.usize(..2)];
        let limit = start + distance + [0, random.i128(-2..3)][random.usize(..2)];
        let predicate = IntPredicate::ALL[random.usize(..10)];
        let [start, limit] = [start, limit].map(|number| number as u128 & ty.mask());
        Self { ty, start, step, limit, predicate, tests_first: random.u8(..3) > 0 }
    }

    /// Whether each step keeps from signed and from unsigned wrapping, if the loop soon ends.
    fn run(&self) -> Option<[bool; 2]> {
        let (ty, mut value, mut flags) = (self.ty, self.start, [true; 2]);
        for trip in 0..MAX_TRIPS {
            let order = if self.predicate.is_signed() {
                ty.signed(value).cmp(&ty.signed(self.limit))
            } else {
                value.cmp(&self.limit)
            };
            if (self.tests_first || trip > 0) && !self.predicate.holds(order) {
                return Some(flags);
            }
            let next = value.wrapping_add(self.step as u128) & ty.mask();
            flags = [flags[0] && ty.signed(value) + self.step == ty.signed(next), flags[1] && next >= value];
            value = next;
        }
        None
    }
}

/// A function that runs the loop a few times, with a second counter `%j` beside `%i`.
fn function(random: &mut Rng, number: usize, counter: Counter, [nsw, nuw]: [bool; 2]) -> String {
    let Counter { ty, step, predicate, tests_first, .. } = counter;
    let mut pick = |choices: &[&str]| choices[random.usize(..choices.len())].to_owned();
    let start = pick(&["%start", "%low_start", &ty.signed(counter.start).to_string()]);
    let limit = pick(&["%limit", "%limit", "%near_limit", "%own_limit", &ty.signed(counter.limit).to_string()]);
    let flags = pick(&["", if nuw { "nuw " } else { "" }]) + &pick(&["", if nsw { "nsw " } else { "" }]);
    let tested = if tests_first { "%i" } else { "%next" };
    let test = pick(&[
        &format!("%c = icmp {} {ty} {tested}, {limit}\nbr i1 %c, label STAY, label %left", predicate.name()),
        &format!(
            "%c = icmp {} {ty} {limit}, {tested}\nbr i1 %c, label %left, label STAY",
            predicate.inverse().swapped().name()
        ),
    ]);
    let pragma = pick(&["", "", "", "0", "1", "2", "3", "4", "5"]);
    let pragma = if pragma.is_empty() { pragma } else { format!(", !llvm.loop !{pragma}") };
    let (top, bottom) = match tests_first {
        true => (test.replace("STAY", "%body"), "br label %header".to_owned()),
        false => ("br label %body".to_owned(), test.replace("STAY", "%header")),
    };
    let fork = pick(&[
        "br label %work",
        "br label %work",
        "br label %latch",
        "br i1 %choice, label %work, label %latch",
        "br i1 %choice, label %work, label %left",
        "%is_stop = icmp eq i64 %j, %stop\nbr i1 %is_stop, label %left, label %work",
        &format!("%is_low = icmp slt {ty} %i, 2\nbr i1 %is_low, label %work, label %latch"),
        "%is_early = icmp ult i64 %j, 100\nbr i1 %is_early, label %work, label %latch",
    ]);
    let wide = |value| match ty {
        Type::I64 => format!("add i64 {value}, 0"),
        _ => format!("{} {ty} {value} to i64", if number.is_multiple_of(2) { "sext" } else { "zext" }),
    };
    let (first, stride) = (pick(&["0", "0", "%stop", "%round", "2147483640", "-5"]), pick(&["1", "1", "-3", "%stop"]));
    let (result, rounds) = (pick(&["add i64 %j, 0", &wide("%i"), "add i64 %stop, 0"]), pick(&["1", "2", "%stop"]));
    // All of these are what they were, but a compiler learns a range or a distance from them.
    let (mask, distance) =
        (ty.signed(counter.start | 7), ty.signed(counter.limit.wrapping_sub(counter.start) & ty.mask()));
    let is_exact = ty.signed(counter.start) + distance == ty.signed(counter.limit);
    let (near_flag, step, widened) =
        (if is_exact { "nsw" } else { "" }, ty.signed(step as u128 & ty.mask()), wide("%i"));
    format!(
        "define i64 @f{number}({ty} %start, {ty} %limit, i1 %choice, i64 %stop) noinline {{
entry:  %low_start = and {ty} %start, {mask}
        %near_limit = add {near_flag} {ty} %start, {distance}
        br label %outer
outer:  %round = phi i64 [0, %entry], [%next_round, %left]
        br label %header
header: %i = phi {ty} [{start}, %outer], [%next, %latch]
        %j = phi i64 [{first}, %outer], [%next_j, %latch]
        %own_limit = add {ty} %low_start, {distance}
        {top}
body:   {fork}
work:   %old = load i64, ptr @trace
        %mixed = mul i64 %old, 31
        %wide = {widened}
        %both = xor i64 %wide, %j
        %new = add i64 %mixed, %both
        store i64 %new, ptr @trace
        br label %latch
latch:  %next = add {flags}{ty} %i, {step}
        %next_j = add i64 %j, {stride}
        {bottom}{pragma}
left:   %next_round = add i64 %round, 1
        %again = icmp ult i64 %next_round, {rounds}
        br i1 %again, label %outer, label %done
done:   %result = {result}
        ret i64 %result
}}\n\n"
    )
}
