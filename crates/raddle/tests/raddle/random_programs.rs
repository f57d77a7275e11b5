//! Random programs must print the same after any pipeline as before it. lli is the judge.
//!
//! They aim at what C programs seldom reach: irreducible loops, and slots that are accessed at mixed types and
//! offsets, copied onto themselves and passed to callees. They have no undefined behaviour.

use std::fmt::Write;

use fastrand::Rng;

use crate::optimize;

const FUNCTIONS: usize = 40;
const SLOTS: usize = 4;
const SLOT_SIZE: usize = 24;
const PASSES: [&str; 13] = [
    "sroa",
    "sroa",
    "instcombine",
    "early-cse",
    "sccp",
    "adce",
    "simplifycfg",
    "inline",
    "licm",
    "newgvn",
    "gvn",
    "gvn-hoist",
    "sink",
];

#[test]
fn optimized_programs_print_the_same() {
    // `RADDLE_SEEDS=1000` makes a long run of it.
    let seeds = std::env::var("RADDLE_SEEDS").map_or(4, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let mut generator =
            Generator { random: Rng::with_seed(seed), text: String::new(), count: 0, values: Vec::new() };
        generator.program();
        let expected = raddle_judges::run_llvm_within(&generator.text, 120);
        assert_eq!(expected.stdout.lines().count(), FUNCTIONS, "seed {seed}: {}", expected.stderr);
        let shuffled = Vec::from_iter((0..12).map(|_| PASSES[generator.random.usize(..PASSES.len())])).join(",");
        for pipeline in ["default<O3>", &shuffled] {
            let found = raddle_judges::run_llvm_within(&optimize(&generator.text, pipeline), 120);
            assert_eq!(found, expected, "seed {seed}, {pipeline}");
        }
    }
}

struct Generator {
    random: Rng,
    text: String,
    count: usize,
    /// The `i64` values that the current block may use.
    values: Vec<String>,
}

impl Generator {
    fn program(&mut self) {
        self.text += "target triple = \"x86_64-unknown-linux-gnu\"
@format = constant [5 x i8] c\"%lx\\0A\\00\"
@sum = global i64 0
@outside = global [24 x i8] zeroinitializer
declare i32 @printf(ptr, ...)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
";
        (0..FUNCTIONS).for_each(|number| self.function(number));
        self.line("define i32 @main() {");
        for number in 0..FUNCTIONS {
            self.define(format!(
                "call {{ i64, i8 }} @f{number}(i64 {number}, ptr @outside, ptr byval([24 x i8]) @outside)"
            ));
            let sum = self.define("load i64, ptr @sum");
            self.define(format!("call i32 (ptr, ...) @printf(ptr @format, i64 {sum})"));
        }
        self.line("ret i32 0\n}");
    }

    fn function(&mut self, number: usize) {
        let wish = if self.random.bool() { "alwaysinline" } else { "" };
        self.line(format!(
            "define internal {{ i64, i8 }} @f{number}(i64 %x, ptr %lent, ptr byval([24 x i8]) %own) {wish} {{"
        ));
        self.line("%fuel = alloca i8\nstore i8 12, ptr %fuel");
        for slot in 0..SLOTS {
            self.line(format!("%s{slot} = alloca [{SLOT_SIZE} x i8], align 8"));
            self.line(format!("call void @llvm.memset.p0.i64(ptr %s{slot}, i8 {slot}, i64 {SLOT_SIZE}, i1 false)"));
        }
        self.line("br label %b0");
        let blocks = self.random.usize(1..10);
        for block in 0..blocks {
            self.line(format!("b{block}:"));
            self.values = vec!["%x".into()];
            (0..self.random.usize(..6)).for_each(|_| self.statement(number));
            self.terminator(block, blocks);
        }
        self.line(format!("b{blocks}:"));
        self.values = vec!["%x".into()];
        let last = self.load();
        self.observe(&last);
        let pair = self.define(format!("insertvalue {{ i64, i8 }} zeroinitializer, i64 {last}, 0"));
        self.line(format!("ret {{ i64, i8 }} {pair}\n}}"));
    }

    fn statement(&mut self, function: usize) {
        let (a, b) = (self.value(), self.value());
        let size = self.random.usize(..=16);
        match self.random.u8(..12) {
            0..=2 => _ = self.load(),
            3..=5 => {
                let (ty, int, size) = self.ty();
                let narrow = if size == 8 { a } else { self.define(format!("trunc i64 {a} to {int}")) };
                let cast = if ty == "ptr" { "inttoptr" } else { "bitcast" };
                let (value, to) = (self.define(format!("{cast} {int} {narrow} to {ty}")), self.pointer(size));
                self.line(format!("store {ty} {value}, ptr {to}, align 1"));
            }
            6 => {
                let (to, from) = (self.pointer(size), self.pointer(size));
                self.line(format!("call void @llvm.memmove.p0.p0.i64(ptr {to}, ptr {from}, i64 {size}, i1 false)"));
            }
            7 => {
                let (to, byte) = (self.pointer(size), self.define(format!("trunc i64 {a} to i8")));
                self.line(format!("call void @llvm.memset.p0.i64(ptr {to}, i8 {byte}, i64 {size}, i1 false)"));
            }
            // Only the first few functions are called, so that the work does not multiply.
            8 if function >= 8 => {
                let (callee, lent, own) = (self.random.usize(..8), self.pointer(SLOT_SIZE), self.pointer(SLOT_SIZE));
                let pair = self
                    .define(format!("call {{ i64, i8 }} @f{callee}(i64 {a}, ptr {lent}, ptr byval([24 x i8]) {own})"));
                let result = self.define(format!("extractvalue {{ i64, i8 }} {pair}, 0"));
                self.values.push(result);
            }
            9 => self.observe(&a),
            _ => {
                let operation = ["add", "sub", "mul", "xor", "and", "or"][self.random.usize(..6)];
                let result = self.define(format!("{operation} i64 {a}, {b}"));
                self.values.push(result);
            }
        }
    }

    /// Goes forward freely, and to any block for as long as there is fuel.
    fn terminator(&mut self, block: usize, last: usize) {
        let [a, b, c] = [(); 3].map(|()| self.random.usize(block + 1..=last.min(block + 3)));
        let value = self.value();
        let selector = self.define(format!("and i64 {value}, 3"));
        match self.random.u8(..6) {
            0 | 1 => self.line(format!("br label %b{a}")),
            2 => self.line(format!("switch i64 {selector}, label %b{a} [ i64 0, label %b{b} i64 2, label %b{c} ]")),
            3 => {
                let fuel = self.define("load i8, ptr %fuel");
                let less = self.define(format!("sub i8 {fuel}, 1"));
                let (some, anywhere) = (self.define(format!("icmp sgt i8 {fuel}, 0")), self.random.usize(..last));
                self.line(format!("store i8 {less}, ptr %fuel\nbr i1 {some}, label %b{anywhere}, label %b{a}"));
            }
            _ => {
                let condition = self.define(format!("icmp ult i64 {selector}, 2"));
                self.line(format!("br i1 {condition}, label %b{a}, label %b{b}"));
            }
        }
    }

    fn load(&mut self) -> String {
        let (ty, int, size) = self.ty();
        let from = self.pointer(size);
        let loaded = self.define(format!("load {ty}, ptr {from}, align 1"));
        let mut value =
            self.define(format!("{} {ty} {loaded} to {int}", if ty == "ptr" { "ptrtoint" } else { "bitcast" }));
        if size < 8 {
            value = self.define(format!("sext {int} {value} to i64"));
        }
        self.values.push(value.clone());
        value
    }

    fn observe(&mut self, value: &str) {
        let sum = self.define("load i64, ptr @sum");
        let scaled = self.define(format!("mul i64 {sum}, 31"));
        let next = self.define(format!("add i64 {scaled}, {value}"));
        self.line(format!("store i64 {next}, ptr @sum"));
    }

    /// A type, the integer of its width, and its size.
    fn ty(&mut self) -> (&'static str, String, usize) {
        let types = [
            ("i8", 1),
            ("i16", 2),
            ("i24", 3),
            ("i32", 4),
            ("float", 4),
            ("i64", 8),
            ("i64", 8),
            ("ptr", 8),
            ("<2 x i32>", 8),
        ];
        let (ty, size) = types[self.random.usize(..types.len())];
        (ty, format!("i{}", 8 * size), size)
    }

    /// A pointer to `size` bytes. Most are aligned, so that accesses often meet.
    fn pointer(&mut self, size: usize) -> String {
        let slot = self.random.usize(..SLOTS + 2);
        let base = if slot < SLOTS { format!("%s{slot}") } else { ["%lent", "%own"][slot - SLOTS].into() };
        let offset = self.random.usize(..=SLOT_SIZE - size) & if self.random.u8(..6) == 0 { !0 } else { !7 };
        self.define(format!("getelementptr inbounds i8, ptr {base}, i64 {offset}"))
    }

    fn value(&mut self) -> String {
        if self.random.u8(..4) == 0 {
            self.random.i8(-2..5).to_string()
        } else {
            self.random.choice(&self.values).unwrap().clone()
        }
    }

    fn define(&mut self, operation: impl std::fmt::Display) -> String {
        self.count += 1;
        self.line(format!("%t{} = {operation}", self.count));
        format!("%t{}", self.count)
    }

    fn line(&mut self, line: impl std::fmt::Display) {
        writeln!(self.text, "{line}").unwrap();
    }
}
