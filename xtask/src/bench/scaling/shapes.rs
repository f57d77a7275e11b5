//! Huge modules of the shapes on which compilers turn quadratic, in the dialect that libNVVM reads.
//!
//! Every value depends on memory or on the thread, and ends in a store, so next to nothing folds away.

use clap::ValueEnum;
use fastrand::Rng;

const HEADER: &str = "target triple = \"nvptx64-nvidia-cuda\"\n\
    target datalayout = \"e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-\
    v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64\"\n\
    declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n\
    !nvvmir.version = !{!0}\n!0 = !{i32 2, i32 0}\n\
    !nvvm.annotations = !{!1}\n!1 = !{void (i32*, i32*, i32)* @kernel, !\"kernel\", i32 1}\n";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Shape {
    /// One block of integer and floating-point arithmetic
    Block,
    /// Branches in a row, with their variables in stack slots
    Branches,
    /// One nest of loops
    Loops,
    /// One switch, whose cases meet in a phi
    Switch,
    /// Stores and loads through pointers that may alias, and in a stack array
    Memory,
    /// Small functions that one kernel calls
    Functions,
    /// Functions that each call the next
    Chain,
}

/// Adds lines to a [`Writer`], one for each `;`.
macro_rules! emit {
    ($writer:expr, $($text:literal),+) => {{
        $(let text = format!($text); $writer.add(&text);)+
    }};
}

struct Writer {
    text: String,
    random: Rng,
}

impl Shape {
    /// A module of at least so many instructions, and at most a few dozen more.
    pub fn module(self, instructions: usize) -> String {
        let mut writer = Writer { text: HEADER.to_owned(), random: Rng::with_seed(self as u64) };
        let write = match self {
            Self::Block => block,
            Self::Branches => branches,
            Self::Loops => loops,
            Self::Switch => switch,
            Self::Memory => memory,
            Self::Functions => functions,
            Self::Chain => chain,
        };
        write(&mut writer, instructions);
        writer.text
    }
}

impl Writer {
    fn add(&mut self, lines: &str) {
        for line in lines.split("; ") {
            let is_instruction = !line.ends_with([':', '{', '}']);
            self.text.extend([if is_instruction { "  " } else { "" }, line, "\n"]);
        }
    }

    /// Opens the kernel. `%v0` is its first value.
    fn begin(&mut self) {
        self.add("define void @kernel(i32* %a, i32* %b, i32 %n) {; entry:");
        self.add("%thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()");
        self.add("%own = getelementptr inbounds i32, i32* %a, i32 %thread; %v0 = load i32, i32* %own");
    }

    fn end(&mut self, result: &str) {
        emit!(self, "store i32 {result}, i32* %own; ret void; }}");
    }

    /// An odd number, by which a product loses nothing.
    fn odd(&mut self) -> u32 {
        self.random.u32(1..1 << 20) * 2 + 1
    }
}

fn block(w: &mut Writer, size: usize) {
    w.begin();
    emit!(w, "%f0 = sitofp i32 %n to float");
    let steps = size.div_ceil(8);
    for (last, i) in (0..steps).zip(1..) {
        let [near, far] = [8, 64].map(|reach| last.saturating_sub(w.random.usize(1..reach)));
        let (odd, shift, sum) = (w.odd(), w.random.u32(1..24), ["add", "sub"][w.random.usize(..2)]);
        emit!(
            w,
            "%p{i} = mul i32 %v{last}, {odd}; %s{i} = lshr i32 %p{i}, {shift}; %x{i} = xor i32 %s{i}, %v{near}",
            "%v{i} = {sum} i32 %x{i}, %v{far}; %c{i} = sitofp i32 %x{i} to float",
            "%m{i} = fmul float %f{last}, %f{near}; %d{i} = f{sum} float %m{i}, %c{i}; %f{i} = fmul float %d{i}, 0.75"
        );
    }
    emit!(w, "%bits = bitcast float %f{steps} to i32; %result = xor i32 %bits, %v{steps}");
    w.end("%result");
}

fn branches(w: &mut Writer, size: usize) {
    w.begin();
    let count = size.div_ceil(17);
    (0..count).for_each(|i| emit!(w, "%slot{i} = alloca i32"));
    emit!(w, "%state = alloca i32; store i32 %v0, i32* %state");
    for i in 0..count {
        let (odd, limit, earlier) = (w.odd(), w.odd() << 9, i.saturating_sub(w.random.usize(..8)));
        emit!(
            w,
            "%x{i} = load i32, i32* %state; %c{i} = icmp slt i32 %x{i}, {limit}",
            "br i1 %c{i}, label %then{i}, label %else{i}",
            "then{i}:; %p{i} = getelementptr inbounds i32, i32* %b, i32 {i}; store i32 %x{i}, i32* %p{i}",
            "%t{i} = mul i32 %x{i}, {odd}; store i32 %t{i}, i32* %slot{i}; br label %join{i}",
            "else{i}:; %e{i} = xor i32 %x{i}, {odd}; store i32 %e{i}, i32* %slot{i}; br label %join{i}",
            "join{i}:; %y{i} = load i32, i32* %slot{i}; %z{i} = load i32, i32* %slot{earlier}",
            "%h{i} = lshr i32 %z{i}, 7; %s{i} = add i32 %y{i}, %h{i}; store i32 %s{i}, i32* %state"
        );
    }
    emit!(w, "%result = load i32, i32* %state");
    w.end("%result");
}

/// Each level has a counter, a sum that goes through all levels, a load and a store, and work that is invariant.
fn loops(w: &mut Writer, size: usize) {
    w.begin();
    let depth = size.div_ceil(17);
    emit!(w, "br label %body0; body0:; br label %head1");
    for (outer, i) in (0..depth).zip(1..) {
        let odd = w.odd();
        emit!(
            w,
            "head{i}:; %i{i} = phi i32 [ 0, %body{outer} ], [ %next{i}, %latch{i} ]",
            "%sum{i} = phi i32 [ %v{outer}, %body{outer} ], [ %new{i}, %latch{i} ]",
            "%more{i} = icmp slt i32 %i{i}, %n; br i1 %more{i}, label %body{i}, label %exit{i}",
            "body{i}:; %fixed{i} = mul i32 %thread, {odd}; %index{i} = add nsw i32 %fixed{i}, %i{i}",
            "%wide{i} = sext i32 %index{i} to i64; %p{i} = getelementptr inbounds i32, i32* %b, i64 %wide{i}",
            "%x{i} = load i32, i32* %p{i}; %v{i} = xor i32 %sum{i}, %x{i}"
        );
        let inner = if i < depth { format!("head{}", i + 1) } else { format!("exit{}", i + 1) };
        emit!(w, "br label %{inner}");
    }
    for (i, inner) in (1..=depth).rev().map(|i| (i, i + 1)) {
        let sum = if i < depth { format!("%sum{inner}") } else { format!("%v{i}") };
        emit!(
            w,
            "exit{inner}:; store i32 {sum}, i32* %p{i}; br label %latch{i}",
            "latch{i}:; %half{i} = lshr i32 {sum}, 1; %new{i} = add i32 %half{i}, %i{i}",
            "%next{i} = add nsw i32 %i{i}, 1; br label %head{i}"
        );
    }
    emit!(w, "exit1:");
    w.end("%sum1");
}

fn switch(w: &mut Writer, size: usize) {
    w.begin();
    let count = size.div_ceil(6);
    let cases = String::from_iter((0..count).map(|i| format!("\n    i32 {}, label %case{i}", i + i / 3)));
    emit!(w, "switch i32 %v0, label %join [{cases} ]");
    for i in 0..count {
        let odd = w.odd();
        emit!(
            w,
            "case{i}:; %p{i} = getelementptr inbounds i32, i32* %b, i32 {i}; %x{i} = load i32, i32* %p{i}",
            "%y{i} = mul i32 %x{i}, {odd}; store i32 %y{i}, i32* %p{i}; %r{i} = xor i32 %y{i}, %n; br label %join"
        );
    }
    let incoming = String::from_iter((0..count).map(|i| format!(", [ %r{i}, %case{i} ]")));
    emit!(w, "join:; %result = phi i32 [ 0, %entry ]{incoming}");
    w.end("%result");
}

/// The first half of the stores cannot overlap the loads between them, so a search for a clobber goes far.
fn memory(w: &mut Writer, size: usize) {
    w.begin();
    let count = size.div_ceil(10);
    let array = format!("[{count} x i32]");
    emit!(w, "%local = alloca {array}");
    for (last, i) in (0..count).zip(1..) {
        let (earlier, source) = (w.random.usize(..i), count + w.random.usize(..count));
        let target = if last > count / 2 && w.random.bool() { "%own" } else { "%b" };
        emit!(
            w,
            "%p{i} = getelementptr inbounds i32, i32* {target}, i32 {last}; store i32 %v{last}, i32* %p{i}",
            "%q{i} = getelementptr inbounds i32, i32* %b, i32 {source}; %x{i} = load i32, i32* %q{i}",
            "%l{i} = getelementptr inbounds {array}, {array}* %local, i32 0, i32 {last}; store i32 %x{i}, i32* %l{i}",
            "%k{i} = getelementptr inbounds {array}, {array}* %local, i32 0, i32 {earlier}; %y{i} = load i32, i32* %k{i}",
            "%m{i} = mul i32 %v{last}, %x{i}; %v{i} = add i32 %m{i}, %y{i}"
        );
    }
    emit!(
        w,
        "%any = getelementptr inbounds {array}, {array}* %local, i32 0, i32 %n; %picked = load i32, i32* %any",
        "%result = xor i32 %picked, %v{count}"
    );
    w.end("%result");
}

/// Each is called twice, and one in four may not be inlined.
fn functions(w: &mut Writer, size: usize) {
    let count = size.div_ceil(11);
    for i in 0..count {
        let (odd, limit, attribute) = (w.odd(), w.odd(), if i % 4 == 0 { "noinline " } else { "" });
        emit!(
            w,
            "define internal i32 @f{i}(i32 %x, i32* %p) {attribute}{{",
            "entry:; %y = mul i32 %x, {odd}; %c = icmp ult i32 %y, {limit}; br i1 %c, label %then, label %join",
            "then:; %q = getelementptr inbounds i32, i32* %p, i32 {i}; store i32 %y, i32* %q; br label %join",
            "join:; %h = lshr i32 %y, 9; %r = xor i32 %h, %x; ret i32 %r; }}"
        );
    }
    w.begin();
    for (last, i) in (0..2 * count).zip(1..) {
        let callee = last % count;
        emit!(w, "%v{i} = call i32 @f{callee}(i32 %v{last}, i32* %b)");
    }
    w.end(&format!("%v{}", 2 * count));
}

fn chain(w: &mut Writer, size: usize) {
    let count = size.div_ceil(8);
    emit!(w, "define internal i32 @f0(i32 %x, i32* %p) {{; ret i32 %x; }}");
    for (next, i) in (0..count).zip(1..) {
        let odd = w.odd();
        emit!(
            w,
            "define internal i32 @f{i}(i32 %x, i32* %p) {{",
            "%q = getelementptr inbounds i32, i32* %p, i32 {i}; %y = load i32, i32* %q; %m = mul i32 %x, {odd}",
            "%s = xor i32 %m, %y; %z = call i32 @f{next}(i32 %s, i32* %p); store i32 %z, i32* %q",
            "%r = add i32 %z, %y; ret i32 %r; }}"
        );
    }
    w.begin();
    emit!(w, "%result = call i32 @f{count}(i32 %v0, i32* %b)");
    w.end("%result");
}

#[test]
fn every_shape_is_valid_and_has_its_size() {
    for shape in Shape::value_variants() {
        let text = shape.module(2000);
        raddle_judges::verify_llvm(&text).unwrap();
        let instructions = text.lines().filter(|line| line.starts_with("  ") && !line.starts_with("   ")).count();
        assert!((2000..2050).contains(&instructions), "{instructions} in {}", &text[HEADER.len()..][..400]);
    }
}
