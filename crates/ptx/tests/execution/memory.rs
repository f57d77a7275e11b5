//! Accesses at every alignment, copies and fills, atomics, and address spaces. The simulator faults as a GPU does.

use super::{Suite, float, integer};

fn random_bytes(suite: &mut Suite, count: usize, size: usize) {
    suite.take_inputs(count, |random| (0..size).map(|_| random.u8(..)).collect());
}

/// `%from` and `%to`, with exactly this alignment.
fn pointers(align: u32) -> String {
    format!("%from = getelementptr i8, ptr %in, i64 {align}\n%to = getelementptr i8, ptr %out, i64 {align}\n")
}

// Rule: an integer of an odd width is legalized like any other, in memory too.
#[test]
fn loads_and_stores() {
    let mut suite = Suite::new(96);
    random_bytes(&mut suite, 2, 96);
    let types = "i8,i16,i24,i32,i56,i64,i72,i128,half,float,double,ptr,<2 x i8>,<4 x i8>,<16 x i8>,<2 x half>,<3 x i16>,\
        <4 x half>,<8 x half>,<2 x float>,<3 x float>,<4 x float>,<8 x i32>,<2 x double>,<4 x ptr>,<2 x i128>,<16 x i1>";
    for (ty, align) in types.split(',').flat_map(|ty| [1, 2, 4, 8, 16].map(|align| (ty, align))) {
        // A whole-aligned access on the other side shows each byte to be in its place.
        suite.add(
            pointers(align) + &format!("%v = load {ty}, ptr %from, align {align}\nstore {ty} %v, ptr %out, align 64"),
        );
        suite.add(
            pointers(align) + &format!("%v = load {ty}, ptr %in, align 64\nstore {ty} %v, ptr %to, align {align}"),
        );
    }
    for (narrow, how) in ["i8", "i16", "i32"].into_iter().flat_map(|ty| [(ty, "zext"), (ty, "sext")]) {
        suite.add(format!("%v = load {narrow}, ptr %in\n%w = {how} {narrow} %v to i64\nstore i64 %w, ptr %out"));
    }
    suite.add("%v = load i8, ptr %in\n%t = icmp slt i8 %v, 0\nstore i1 %t, ptr %out\n%u = load volatile i1, ptr %out\n%w = sext i1 %u to i32\nstore i32 %w, ptr %out".into());
    suite.add("store <4 x i32> <i32 1, i32 -2, i32 3, i32 4>, ptr %out, align 16".into());
    suite.add("store <4 x i8> <i8 1, i8 -2, i8 3, i8 4>, ptr %out, align 4".into());
    suite.add("store <4 x half> <half 1.0, half -2.0, half 3.0, half 4.0>, ptr %out, align 8".into());
    suite.add("store i128 -81985529216486895000000, ptr %out, align 2".into());
    suite.check(&["sm_70"]);
}

#[test]
fn copies_and_fills() {
    let mut suite = Suite::new(768);
    random_bytes(&mut suite, 4, 768);
    let start = "call void @llvm.memcpy.p0.p0.i64(ptr align 64 %out, ptr align 64 %in, i64 768, i1 false)
        %byte = load i8, ptr %in\n%small = lshr i8 %byte, 1\n%n = zext i8 %small to i64\n%zero = lshr i64 %n, 6\n";
    for (align, length) in [1, 4, 16]
        .into_iter()
        .flat_map(|align| ["0", "7", "31", "64", "600", "603", "%n", "%zero"].map(|length| (align, length)))
    {
        let (start, a) = (start.to_owned() + &pointers(align), format!("ptr align {align}"));
        suite.add(format!("{start}call void @llvm.memcpy.p0.p0.i64({a} %out, {a} %from, i64 {length}, i1 false)"));
        suite.add(format!("{start}call void @llvm.memmove.p0.p0.i64({a} %out, {a} %to, i64 {length}, i1 false)"));
        suite.add(format!("{start}call void @llvm.memmove.p0.p0.i64({a} %to, {a} %out, i64 {length}, i1 false)"));
        suite.add(format!("{start}call void @llvm.memset.p0.i64({a} %to, i8 %byte, i64 {length}, i1 false)"));
    }
    suite.check(&["sm_70"]);
}

/// Runs `code` on `%p`, which is in the middle of the output or of a stack slot, with the operands `%b` and `%c`.
fn atomic(ty: &str, size: u32, code: &str, on_stack: bool) -> String {
    let (slot, place) = if on_stack { ("%slot = alloca [32 x i8], align 16", "%slot") } else { ("", "%out") };
    let offset = 16 - size.min(3).next_power_of_two().max(size);
    format!(
        "{slot}
        %first = load <4 x i32>, ptr %in\nstore <4 x i32> %first, ptr {place}
        %a = load {ty}, ptr %in\n%p = getelementptr i8, ptr {place}, i64 {offset}\nstore {ty} %a, ptr %p
        %b.at = getelementptr i8, ptr %in, i64 16\n%b = load {ty}, ptr %b.at
        %c.at = getelementptr i8, ptr %in, i64 32\n%c = load {ty}, ptr %c.at
        {code}
        %last = load <4 x i32>, ptr {place}\nstore <4 x i32> %last, ptr %out
        %r.at = getelementptr i8, ptr %out, i64 16\nstore {ty} %r, ptr %r.at"
    )
}

#[test]
fn atomics() {
    let mut suite = Suite::new(32);
    for bits in [8, 16, 32, 64] {
        suite.take_operands(24, |random| integer(random, bits));
        let operations = "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat";
        let updates =
            operations.split(' ').map(|operation| format!("%r = atomicrmw {operation} ptr %p, T %b monotonic"));
        let others = [
            "%pair = cmpxchg ptr %p, T %b, T %c seq_cst seq_cst\n%r = extractvalue {T, i1} %pair, 0".to_owned(),
            format!(
                "%r = load atomic T, ptr %p acquire, align {0}\nstore atomic T %b, ptr %p seq_cst, align {0}",
                bits / 8
            ),
        ];
        for (code, on_stack) in updates.chain(others).flat_map(|code| [(code.clone(), false), (code, true)]) {
            suite.add(atomic("T", bits / 8, &code, on_stack).replace('T', &format!("i{bits}")));
        }
    }
    for (ty, bits, fraction) in [("half", 16, 10), ("float", 32, 23), ("double", 64, 52)] {
        // Finite and not zero, since the host may differ on the others.
        suite.take_operands(24, |random| float(random, bits, fraction) & !(1 << (bits - 2)) | 1 << (bits - 3));
        for operation in ["xchg", "fadd", "fsub", "fmax", "fmin", "fmaximum", "fminimum"] {
            suite.add(atomic(ty, bits / 8, &format!("%r = atomicrmw {operation} ptr %p, {ty} %b acq_rel"), false));
        }
    }
    suite.check(&["sm_70"]);
}

#[test]
fn wide_atomics() {
    let mut suite = Suite { needs_gpu: true, ..Suite::new(32) };
    suite.take_operands(24, |random| integer(random, 128));
    let updated = |new| format!("%r = load i128, ptr %p\n%new = {new}\nstore i128 %new, ptr %p");
    for (code, reference) in [
        ("%r = atomicrmw xchg ptr %p, i128 %b monotonic", updated("add i128 %b, 0")),
        ("%r = atomicrmw add ptr %p, i128 %b seq_cst", updated("add i128 %r, %b")),
        (
            "%r = load atomic i128, ptr %p acquire, align 16\nstore atomic i128 %b, ptr %p release, align 16",
            updated("add i128 %b, 0"),
        ),
        (
            "%pair = cmpxchg ptr %p, i128 %b, i128 %c acquire acquire\n%r = extractvalue {i128, i1} %pair, 0",
            format!("%same = icmp eq i128 %a, %b\n{}", updated("select i1 %same, i128 %c, i128 %a")),
        ),
    ] {
        suite.add(atomic("i128", 16, code, false)).reference = Some(atomic("i128", 16, &reference, false));
    }
    suite.check(&["sm_90"]);
}

#[test]
fn address_spaces_and_the_stack() {
    let mut suite = Suite { needs_gpu: true, ..Suite::new(16) };
    suite.prelude = "@table = addrspace(4) constant [4 x i32] [i32 1, i32 20, i32 300, i32 0]
        @shared = addrspace(3) global [4 x i32] undef\n@global = addrspace(1) global [4 x i32] zeroinitializer
        @plain = global [4 x i32] [i32 5, i32 6, i32 7, i32 8]
        define i32 @get(ptr %p) {\n%v = load i32, ptr %p\nret i32 %v\n}\n"
        .into();
    random_bytes(&mut suite, 8, 16);
    let index = "%v = load i32, ptr %in\n%i = and i32 %v, 3\n";
    let finish = "%x = call i32 @get(ptr %q)\n%y = load i32, ptr %q\n%r = add i32 %x, %y\nstore i32 %r, ptr %out";
    for (object, index_of) in [
        "addrspacecast (ptr addrspace(3) @shared to ptr)",
        "addrspacecast (ptr addrspace(1) @global to ptr)",
        "@plain",
        "%slot",
        "%dynamic",
    ]
    .into_iter()
    .flat_map(|object| [(object, "%i"), (object, "2")])
    {
        suite.add(format!(
            "%pad = alloca i8\nstore volatile i8 1, ptr %pad\n%slot = alloca [4 x i32]\n{index}%count = or i32 %i, 4
            %top = call ptr @llvm.stacksave.p0()\n%dynamic = alloca i32, i32 %count
            %q = getelementptr i32, ptr {object}, i32 {index_of}\nstore i32 %v, ptr %q\n{finish}
            call void @llvm.stackrestore.p0(ptr %top)"
        ));
    }
    for at in ["%i", "1"] {
        let cast = "%q = addrspacecast ptr addrspace(4) %c to ptr";
        suite.add(format!("{index}%c = getelementptr i32, ptr addrspace(4) @table, i32 {at}\n{cast}\n{finish}"));
    }
    suite.check(&["sm_70"]);
}
