//! Random programs that repeat themselves must print the same once their redundancy is gone. lli is the judge.
//!
//! A function draws its statements from a small stock, over a few variables and a few bytes of memory, and its control
//! flow is arbitrary. So phis are often equal, branches often imply something, and loads often follow stores.

use std::fmt::Write;

use fastrand::Rng;

use crate::optimize;

const FUNCTIONS: usize = 100;
const VARIABLES: usize = 4;
const PIPELINES: [&str; 3] =
    ["sroa,gvn,gvn-hoist,sink,gvn", "gvn,sroa,newgvn<numbering=1>", "sroa,simplifycfg,gvn<collide=1>"];

#[test]
fn programs_print_the_same_without_their_redundancy() {
    // `RADDLE_SEEDS=1000` makes a long run of it.
    let seeds = std::env::var("RADDLE_SEEDS").map_or(1, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let text = program(&mut Rng::with_seed(seed));
        let expected = raddle_judges::run_llvm_within(&text, 120);
        assert_eq!(expected.stdout.lines().count(), FUNCTIONS, "seed {seed}: {}", expected.stderr);
        for pipeline in PIPELINES {
            let found = raddle_judges::run_llvm_within(&optimize(&text, pipeline), 120);
            assert_eq!(found, expected, "seed {seed}, {pipeline}");
        }
    }
}

fn program(random: &mut Rng) -> String {
    let mut text = "target triple = \"x86_64-unknown-linux-gnu\"
@format = constant [4 x i8] c\"%x\\0A\\00\"
@memory = global [16 x i32] zeroinitializer
declare i32 @printf(ptr, ...)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
"
    .to_owned();
    let mut main = "define i32 @main() {\n".to_owned();
    for number in 0..FUNCTIONS {
        text += &function(random, number);
        writeln!(main, "%r{number} = call i32 @f{number}(i32 {}, i32 {}, ptr @memory)", random.u8(..3), random.u8(..3))
            .unwrap();
        writeln!(main, "call i32 (ptr, ...) @printf(ptr @format, i32 %r{number})").unwrap();
    }
    text + &main + "ret i32 0\n}\n"
}

/// In the text of a statement, `$` starts the name of a temporary, and `#` is a variable that each use picks anew.
fn function(random: &mut Rng, number: usize) -> String {
    let stock = Vec::from_iter((0..7).map(|_| statement(random)));
    let tests = Vec::from_iter((0..3).map(|_| test(random)));
    let mut code =
        vec!["%sum = alloca i32\nstore i32 0, ptr %sum\n%fuel = alloca i32\nstore i32 30, ptr %fuel".to_owned()];
    for variable in 0..VARIABLES {
        let start = pick(random, &["0", "0", "1", "%x", "%x", "%y"]);
        code.push(format!("%v{variable} = alloca i32\nstore i32 {start}, ptr %v{variable}"));
    }
    code.push("br label %b0".to_owned());
    let blocks = random.usize(2..9);
    for block in 0..blocks {
        code.push(format!("b{block}:"));
        for _ in 0..random.usize(..4) {
            let statement = &stock[random.usize(..stock.len())];
            // Doing the same to two variables keeps them equal.
            let variables = [random.usize(..VARIABLES), random.usize(..VARIABLES)];
            code.extend(
                variables[..random.usize(1..3)].iter().map(|variable| statement.replace('#', &format!("%v{variable}"))),
            );
        }
        let (test, next, other) = (&tests[random.usize(..tests.len())], block + 1, random.usize(..=blocks));
        code.push(format!("{test}\nbr i1 $t, label %b{next}, label %e{block}\ne{block}:"));
        code.push(if other > block {
            format!("br label %b{other}")
        } else {
            format!("$f = load i32, ptr %fuel\n$g = add i32 $f, -1\nstore i32 $g, ptr %fuel\n$t = icmp sgt i32 $g, 0\nbr i1 $t, label %b{other}, label %b{next}")
        });
    }
    code.push(format!("b{blocks}:"));
    code.extend((0..VARIABLES).map(|variable| OBSERVE.replace('#', &format!("%v{variable}"))));
    code.push("$s = load i32, ptr %sum\nret i32 $s".to_owned());
    let body =
        String::from_iter(code.iter().enumerate().map(|(place, code)| code.replace('$', &format!("%t{place}")) + "\n"));
    format!("define i32 @f{number}(i32 %x, i32 %y, ptr %p) {{\n{body}}}\n")
}

const OBSERVE: &str =
    "$a = load i32, ptr #\n$s = load i32, ptr %sum\n$m = mul i32 $s, 31\n$n = add i32 $m, $a\nstore i32 $n, ptr %sum";

fn statement(random: &mut Rng) -> String {
    let (other, base, offset) = (operand(random), pick(random, &["%p", "%p", "@memory"]), random.usize(..3) * 2);
    let index = pick(random, &["and i32 $b, 1", "and i32 $b, 1", "or i32 0, 0"]);
    let address = format!(
        "{other}\n$i = {index}\n$e = getelementptr i32, ptr {base}, i32 $i\n$q = getelementptr i8, ptr $e, i64 {offset}"
    );
    let (ty, operation) =
        (pick(random, &["i32", "i32", "i32", "i16", "i8"]), pick(random, &["add", "add", "sub", "xor", "mul", "and"]));
    let [narrow, widen] = if ty == "i32" { ["bitcast"; 2] } else { ["trunc", "zext"] };
    match random.u8(..12) {
        0..=2 => format!("{other}\n$a = load i32, ptr #\n$r = {operation} i32 $a, $b\nstore i32 $r, ptr #"),
        3 => format!("{other}\nstore i32 $b, ptr #"),
        4 => format!("{other}\n$d = or i32 $b, 1\n$r = udiv i32 1000, $d\nstore i32 $r, ptr #"),
        5..=7 => {
            format!("{address}\n$l = load {ty}, ptr $q, align 1\n$r = {widen} {ty} $l to i32\nstore i32 $r, ptr #")
        }
        8 | 9 => {
            format!("{address}\n$a = load i32, ptr #\n$r = {narrow} i32 $a to {ty}\nstore {ty} $r, ptr $q, align 1")
        }
        10 if random.bool() => {
            format!("{address}\n$r = trunc i32 $b to i8\ncall void @llvm.memset.p0.i64(ptr $q, i8 $r, i64 6, i1 0)")
        }
        10 => format!("{address}\ncall void @llvm.memmove.p0.p0.i64(ptr %p, ptr $q, i64 8, i1 0)"),
        _ => OBSERVE.to_owned(),
    }
}

/// Defines `$t`.
fn test(random: &mut Rng) -> String {
    let (other, predicate) = (operand(random), pick(random, &["eq", "eq", "ne", "ne", "slt", "ule", "sge"]));
    format!("{other}\n$a = load i32, ptr %v{}\n$t = icmp {predicate} i32 $a, $b", random.usize(..VARIABLES))
}

/// Defines `$b`.
fn operand(random: &mut Rng) -> String {
    match random.bool() {
        true => format!("$b = load i32, ptr %v{}", random.usize(..VARIABLES)),
        false => format!("$b = or i32 {}, 0", pick(random, &["0", "1", "1", "%x", "%y"])),
    }
}

fn pick(random: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[random.usize(..choices.len())]
}
