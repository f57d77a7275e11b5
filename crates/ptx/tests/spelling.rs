//! What the PTX says where running one thread cannot tell: orderings, modifiers, directives and declarations.

use raddle_ptx::{Options, PtxVersion};

use crate::support::{compile, options, try_compile};

/// Asserts that the pieces are in the PTX, in order. White space is not significant.
#[track_caller]
fn expect(text: &str, options: &Options, pieces: &[&str]) -> String {
    let ptx = compile(text, options);
    let plain = Vec::from_iter(ptx.split_whitespace()).join(" ");
    let mut rest = plain.as_str();
    for piece in pieces {
        rest = rest.split_once(piece).unwrap_or_else(|| panic!("no `{piece}` where it should be in\n{ptx}")).1;
    }
    plain
}

fn function(params: &str, body: &str) -> String {
    format!("define void @f({params}) {{\n{body}\nret void\n}}\n")
}

// Rule: `unreachable` traps and then exits. ptxas would otherwise see an edge to the next block, and bring threads
// together elsewhere.
#[test]
fn unreachable_traps_and_exits() {
    let text =
        function("i1 %c", "br i1 %c, label %no, label %yes\nno:\nunreachable\nyes:\ncall void @llvm.debugtrap()");
    expect(&text, &options("sm_75"), &["trap; exit;", "brkpt;"]);
}

#[test]
fn an_array_on_the_stack_can_be_read_as_one_vector() {
    let body = "%byte = alloca i8\n%words = alloca [4 x i32], align 4\nstore volatile i8 1, ptr %byte
        %all = load volatile <4 x i32>, ptr %words, align 16\nstore <4 x i32> %all, ptr %p";
    expect(&function("ptr %p", body), &options("sm_75"), &[".local .align 16 .b8 __local_depot", "ld.local.v4.b32"]);
}

#[test]
fn builtins_of_the_cuda_headers_are_instructions() {
    let names = ["idp4a_s_s", "idp2a_lo_u_u", "idp2a_hi_s_s"].map(|name| format!("i32 @__nv_{name}_impl"));
    let [four, low, high] = &names;
    let body = format!(
        "%a = call {four}(i32 %x, i32 %x, i32 %x)\n%b = call {low}(i32 %x, i32 %x, i32 %a)
        %c = call {high}(i32 %x, i32 %x, i32 %b)\n%d = call i32 @__nv_bswap32_impl(i32 %c)\nstore i32 %d, ptr %p"
    );
    let declarations = names.map(|name| format!("declare {name}(i32, i32, i32)\n")).concat();
    let text = function("ptr %p, i32 %x", &body) + &declarations + "declare i32 @__nv_bswap32_impl(i32)";
    let ptx = expect(&text, &options("sm_75"), &["dp4a.s32.s32", "dp2a.lo.u32.u32", "dp2a.hi.s32.s32", "prmt.b32"]);
    assert!(!ptx.contains("_impl"), "{ptx}");
}

// Rule: with contraction off, products and sums name their rounding. ptxas fuses those that do not.
#[test]
fn options_choose_float_modifiers() {
    let text = function(
        "ptr %p, float %x, double %y",
        "%a = fmul contract float %x, %x\n%b = fadd contract float %a, 1.0
        %c = fdiv float %b, %x\n%d = fdiv float 1.0, %c
        %e = call float @llvm.sqrt.f32(float %d)\n%f = call afn float @llvm.sin.f32(float %e)\nstore float %f, ptr %p
        %g = fsub contract double %y, 2.0\nstore volatile double %g, ptr %p",
    );
    let precise = ["mul.f32", "add.f32", "div.rn.f32", "rcp.rn.f32", "sqrt.rn.f32", "sin.approx.f32", "sub.f64"];
    expect(&text, &options("sm_75"), &precise);
    expect(&text, &Options { fma: false, ..options("sm_75") }, &["mul.rn.f32", "add.rn.f32", "sub.rn.f64"]);
    let fast = Options { flush_to_zero: true, precise_division: false, precise_sqrt: false, ..options("sm_75") };
    let pieces =
        ["mul.ftz.f32", "div.full.ftz.f32", "rcp.approx.ftz.f32", "sqrt.approx.ftz", "sin.approx.ftz", "sub.f64"];
    expect(&text, &fast, &pieces);
}

#[test]
fn addresses_absorb_offsets_and_name_their_space() {
    let text = "@s = internal addrspace(3) global [8 x i32] undef\n".to_owned()
        + &function(
            "ptr addrspace(1) %p, i32 %i",
            "%slot = alloca [4 x i32]\n%a = getelementptr i8, ptr addrspace(1) %p, i64 -8
            %v = load i8, ptr addrspace(1) %a, !invariant.load !0\n%w = sext i8 %v to i32
            store i32 %w, ptr getelementptr (i32, ptr addrspacecast (ptr addrspace(3) @s to ptr), i64 3)
            %b = getelementptr i32, ptr %slot, i64 1\nstore volatile i32 %w, ptr %b
            %c = getelementptr <4 x float>, ptr addrspace(1) %p, i32 %i\n%x = load <4 x float>, ptr addrspace(1) %c
            %far = getelementptr i8, ptr addrspace(1) %p, i64 4294967296
            store <4 x float> %x, ptr addrspace(1) %far, align 8",
        )
        + "!0 = !{}";
    let pieces = [
        "ld.global.nc.s8 %r2, [%rd1+-8];",
        "st.shared.b32 [s+12], %r2;",
        "st.local.b32 [__local_depot+4], %r2;",
        "mul.wide.s32 %rd2, %r1, 16;",
        "ld.global.v4.b32",
        "add.s64 %rd4, %rd1, 4294967296;",
        "st.global.v2.b32 [%rd4]",
        "st.global.v2.b32",
    ];
    assert!(!expect(&text, &options("sm_75"), &pieces).contains("cvta"));
}

// Rule: PTX has no atomics on local memory, which no other thread sees, so one there is a load and a store.
#[test]
fn orderings_and_scopes_follow_the_memory_model() {
    let text = function(
        "ptr %p, ptr addrspace(3) %s, ptr addrspace(1) %g, ptr addrspace(5) %l",
        r#"%a = load atomic i32, ptr %p seq_cst, align 4
        store atomic i32 %a, ptr addrspace(3) %s syncscope("block") release, align 4
        store atomic i32 %a, ptr addrspace(1) %g syncscope("device") monotonic, align 4
        atomicrmw add ptr %p, i32 1 monotonic
        atomicrmw umax ptr %p, i32 2 syncscope("cluster") acq_rel
        cmpxchg ptr %p, i64 1, i64 2 syncscope("block") seq_cst monotonic
        fence acquire
        fence syncscope("device") seq_cst
        fence syncscope("singlethread") seq_cst
        load volatile i32, ptr addrspace(1) %g, !invariant.load !0
        atomicrmw add ptr addrspace(5) %l, i32 1 seq_cst"#,
    ) + "!0 = !{}\n!nvvmir.version = !{!1}\n!1 = !{i32 2, i32 0}";
    for (target, unscoped, cluster) in [
        ("sm_80", "atom.add.u32", "atom.acq_rel.gpu.max.u32"),
        ("sm_100", "atom.relaxed.sys.add.u32", "atom.acq_rel.cluster.max.u32"),
    ] {
        let pieces = [
            "fence.sc.sys; ld.acquire.sys.b32",
            "st.release.cta.shared.b32",
            "st.relaxed.gpu.global.b32",
            unscoped,
            cluster,
            "fence.sc.cta; atom.acquire.cta.cas.b64",
            "fence.acq_rel.sys; fence.sc.gpu; ld.volatile.global.b32",
            "ld.local.b32",
            "st.local.b32",
        ];
        expect(&text, &options(target), &pieces);
    }
}

// Rule: a parameter has the size, the alignment and the offsets that its type has in memory.
/// The expected slots are those that libNVVM 13.5 declares for the same signatures.
#[test]
fn slots_are_nvidias() {
    let params = "i1, i16, i64, half, float, i128, <2 x half>, <3 x float>, {i8, i32, i16}, ptr byval([3 x i8]), ptr";
    let text =
        format!("define i8 @d({params}, ...) {{\nret i8 0\n}}\ndefine ptx_kernel void @k({params}) {{\nret void\n}}\n");
    let slots = |name: &str, slots: &str| {
        let declare = |(number, slot): (usize, &str)| match slot.split_once('/') {
            Some((size, align)) => format!(".param .align {align} .b8 {name}_param_{number}[{size}]"),
            None => format!(".param .{slot} {name}_param_{number}"),
        };
        format!("{name}( {} )", Vec::from_iter(slots.split(' ').enumerate().map(declare)).join(", "))
    };
    let kernel = slots("k", "u8 u16 u64 2/2 f32 16/16 4/4 16/16 12/4 3/1 u64");
    for (target, device) in [
        ("sm_90", "b32 b32 b64 b32 b32 16/16 4/4 16/16 12/4 3/4 b64 /8"),
        ("sm_100", "b32 b32 b64 2/2 b32 16/16 4/4 16/16 12/4 3/1 b64 b64"),
    ] {
        expect(&text, &options(target), &[".visible .func (.param .b32 func_retval0) ", &slots("d", device), &kernel]);
    }
}

#[test]
fn kernels_read_by_value_parameters_in_place() {
    let text = r#"define ptx_kernel void @k(ptr %out, i64 %i, ptr byval([9 x i32]) %a, ptr byval(i32) "nvvm.grid_constant" %b) {
        %p = addrspacecast ptr %a to ptr addrspace(101)\n%q = getelementptr i8, ptr addrspace(101) %p, i64 8
        %x = load i32, ptr addrspace(101) %q\n%r = getelementptr i32, ptr addrspace(101) %p, i64 %i
        %y = load i32, ptr addrspace(101) %r\n%z = add i32 %x, %y\nstore i32 %z, ptr %out
        store volatile ptr %b, ptr %out\nret void\n}"#;
    let pieces = [".version 7.7", "cvta.param.u64", ", k_param_2;", "[k_param_2+8];", "ld.param.b32"];
    assert!(!expect(&text.replace("\\n", "\n"), &options("sm_75"), &pieces).contains(".local"));
}

/// The simulator aligns every variable as much as any access asks, so it would forgive too little.
#[test]
fn the_stack_is_aligned_for_its_strictest_slot() {
    let body = "%byte = alloca i8\n%wide = alloca [4 x i32], align 16\n%more = alloca i8, i32 %n, align 32
        store ptr %byte, ptr %p\nstore ptr %wide, ptr %p\nstore ptr %more, ptr %p";
    expect(&function("ptr %p, i32 %n", body), &options("sm_75"), &[".local .align 16 .b8 __local_depot", ", 32;"]);
}

#[test]
fn printf_calls_vprintf() {
    let text = "declare i32 @printf(ptr, ...)\n".to_owned()
        + &function(
            "ptr %s",
            "call i32 (ptr, ...) @printf(ptr %s, i32 1, double 2.0)\ncall i32 (ptr, ...) @printf(ptr %s)",
        );
    let pieces = [
        ".extern .func (.param .b32 func_retval0) vprintf(",
        "[__local_depot+8]",
        "cvta.local",
        "vprintf",
        "[%param1], 0;",
    ];
    for target in ["sm_75", "sm_100"] {
        assert!(!expect(&text, &options(target), &pieces).contains(" printf"));
    }
}

#[test]
fn variables_come_before_their_users() {
    let text = r#"@table = addrspace(4) constant {ptr, i8, ptr} {ptr addrspacecast (ptr addrspace(1) @a.b to ptr), i8 1, ptr @f}
        @packed = addrspace(1) global <{i8, ptr addrspace(1)}> <{i8 1, ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @a.b, i64 2)}>
        @a.b = internal addrspace(1) global [3 x i16] [i16 1, i16 2, i16 0]
        @"a_$_b" = weak addrspace(1) global i32 0
        @0 = private constant i8 3
        @A7 = common addrspace(1) global i32 0
        @ring = global [2 x ptr] [ptr @ring, ptr @other]
        @other = internal global ptr @ring
        @dynamic = external addrspace(3) global [0 x i32], align 16
        @unused = external global i32
        @managed = addrspace(1) global i32 0
        @texture = addrspace(1) global i64 0
        @surface = addrspace(1) global i64 0
        define linkonce_odr i64 @f() {
          store i32 1, ptr addrspace(3) @dynamic
          %t = call i64 @llvm.nvvm.texsurf.handle.internal.p1(ptr addrspace(1) @texture)
          ret i64 %t
        }
        !nvvm.annotations = !{!0, !1, !2}
        !0 = !{ptr addrspace(1) @managed, !"managed", i32 1}
        !1 = !{ptr addrspace(1) @texture, !"texture", i32 1}
        !2 = !{ptr addrspace(1) @surface, !"surface", i32 1}"#;
    let pieces = [
        ".weak .func (.param .b64 func_retval0) f();",
        " .global .align 2 .b8 a_$_b$1[6] = {1, 0, 2};",
        ".visible .const .align 8 .u64 table[3] = {generic(a_$_b$1), 1, f};",
        ".u8 packed[9] = {1, 0xFF(a_$_b$1+2), 0xFF00(a_$_b$1+2),",
        ".weak .global .align 4 .b8 a_$_b[4];",
        ".common .global .align 4 .b8 _$_A7[4];",
        ".extern .global .align 8 .u64 ring[2];",
        "other[1] = {generic(ring)};",
        "ring[2] = {generic(ring), generic(other)};",
        ".extern .shared .align 16 .b8 dynamic[];",
        ".global .attribute(.managed) .align 4 .b8 managed[4];",
        ".global .texref texture;",
        ".global .surfref surface;",
    ];
    assert!(!expect(text, &options("sm_75"), &pieces).contains("unused"));
}

#[test]
fn launch_bounds_become_directives() {
    let kernel = |attributes| format!("define ptx_kernel void @k() {attributes} {{\nret void\n}}");
    let bounds = kernel(r#""nvvm.maxntid"="128,2" "nvvm.minctasm"="2" "nvvm.maxnreg"="40" "nvvm.maxclusterrank"="4""#);
    expect(&bounds, &options("sm_80"), &[".maxntid 128, 2, 1 .minnctapersm 2 .maxnreg 40 {"]);
    expect(&bounds, &options("sm_90"), &[".maxclusterrank 4"]);
    let exact =
        kernel(r#""nvvm.maxntid"="128" "nvvm.reqntid"="64" "nvvm.cluster_dim"="2,1,1" "nvvm.blocksareclusters""#);
    expect(
        &exact,
        &options("sm_90"),
        &[".version 9.0", ") .reqntid 64, 1, 1 .reqnctapercluster 2, 1, 1 .blocksareclusters"],
    );
    expect(&kernel(r#""nvvm.cluster_dim"="2""#), &options("sm_90"), &[".explicitcluster"]);
}

#[test]
fn inline_assembly_gets_its_operands() {
    let text = "module asm \".global .b32 from_assembly;\"\n".to_owned()
        + &function(
            "ptr %p, i8 %b, <4 x i8> %v, i128 %w",
            r#"%a = call {float, i1} asm "{ .reg .pred p$${:uid}; add.f32 $0, $0, ${2:f}; setp.eq.u32 $1, $3, $4; }", "=f,=b,f,r,n,0,~{memory}"(float 1.0, i8 %b, i32 -5, float 2.0)
            %x = extractvalue {float, i1} %a, 0
            store float %x, ptr %p
            %c = call {<4 x i8>, i32} asm "mov.b32 $0, $2; mov.b32 $1, 0;", "=r,=r,r"(<4 x i8> %v)
            %y = extractvalue {<4 x i8>, i32} %c, 0
            %z = call <2 x i8> asm "cvt.u16.u32 $0, $1;", "=h,r"(<4 x i8> %y)
            store volatile <2 x i8> %z, ptr %p
            %q = call i128 asm "mov.b128 $0, $1;", "=q,q"(i128 %w)
            store volatile i128 %q, ptr %p"#
                .replace("$${", "$$${")
                .as_str(),
        );
    let pieces = [
        "from_assembly",
        "cvt.u32.u8 %r3, %rs1;",
        "mov.b32 %r1, 1073741824;",
        "p$",
        "add.f32 %r1, %r1, %r2; setp.eq.u32 %p1, %r3, -5;",
    ];
    expect(&text, &options("sm_75"), &pieces);
}

#[test]
fn the_version_is_the_lowest_that_serves() {
    let assembly = |text| format!("call void asm sideeffect \"{text}\", \"\"()");
    for (target, body, version) in [
        ("sm_70", String::new(), "6.0"),
        ("sm_75", String::new(), "6.3"),
        ("sm_120", String::new(), "8.7"),
        ("sm_75", "%s = alloca i8, i64 %n\nstore volatile i8 0, ptr %s".into(), "7.3"),
        ("sm_75", assembly("membar.gl;"), "6.3"),
        ("sm_90", assembly("fence.acquire.sync_restrict::shared::cluster.cluster;"), &*PtxVersion::NEWEST.to_string()),
    ] {
        expect(&function("i64 %n", &body), &options(target), &[&format!(".version {version} .target {target} ")]);
    }
    expect(&function("", ""), &Options { ptx_version: "8.4".parse().ok(), ..options("sm_75") }, &[".version 8.4"]);
}

#[test]
fn dense_switches_get_a_table_on_request() {
    let cases = String::from_iter([1, 2, 3, 5, 8].map(|case| format!("i32 {case}, label %hit ")));
    let text = function(
        "i32 %i, ptr %p",
        &format!("switch i32 %i, label %end [{cases}]\nhit:\nstore i8 0, ptr %p\nbr label %end\nend:"),
    );
    for (jump_table_density, has_table) in [(101, false), (63, false), (62, true), (0, true)] {
        assert_eq!(compile(&text, &Options { jump_table_density, ..options("sm_75") }).contains("brx.idx"), has_table);
    }
}

#[test]
fn lines_tell_of_inlined_calls() {
    let text = r#"define ptx_kernel void @k(ptr %p) !dbg !3 {
          store volatile i8 1, ptr %p, !dbg !DILocation(line: 20, column: 2, scope: !4, inlinedAt: !6)
          ret void, !dbg !DILocation(line: 12, column: 1, scope: !3)
        }
        !llvm.dbg.cu = !{!0}
        !llvm.module.flags = !{!5}
        !0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: FullDebug)
        !1 = !DIFile(filename: "k.cu", directory: "/src")
        !2 = !DIFile(filename: "/\22\C3\A9\0A.h", directory: "/src")
        !3 = distinct !DISubprogram(name: "k", file: !1, line: 10, unit: !0)
        !4 = distinct !DISubprogram(name: "g", linkageName: "_Z1g", file: !2, line: 19, unit: !0)
        !5 = !{i32 2, !"Debug Info Version", i32 3}
        !6 = distinct !DILocation(line: 11, column: 5, scope: !3)"#;
    let pieces = [
        ".version 7.2 .target sm_75 ",
        ".loc 1 10 0",
        ".loc 1 11 5 .loc 2 20 2, function_name $L__info_string1, inlined_at 1 11 5 st.volatile",
        ".loc 1 12 1 ret;",
        r#".file 1 "/src/k.cu" .file 2 "/\042\303\251\012.h""#,
        "$L__info_string1: .b8 95, 90, 49, 103, 0",
    ];
    expect(text, &options("sm_75"), &pieces);
    expect(text, &Options { debug: true, ..options("sm_75") }, &[".target sm_75, debug"]);
    let old = Options { ptx_version: "6.3".parse().ok(), ..options("sm_75") };
    assert!(!expect(text, &old, &[".loc 2 20 2 "]).contains("inlined_at"));
}

#[test]
fn threads_do_not_change_the_text() {
    let step = |n| format!("%v{} = udiv i128 %v{n}, %d\n", n + 1);
    let define = |number| {
        let body = String::from_iter((0..400).map(step));
        format!("define i128 @f{number}(i128 %v0, i128 %d) {{\n{body}ret i128 %v400\n}}\n")
    };
    let text = String::from_iter((0..32).map(define));
    let [one, many] = [1, 8].map(|threads| try_compile(&text, &Options { threads, ..Options::default() }).unwrap());
    assert!(one == many);
}

#[test]
fn exp2_needs_no_flag() {
    let body = "%y = call float @llvm.exp2.f32(float %x)\nstore float %y, ptr %p";
    expect(&function("ptr %p, float %x", body), &options("sm_75"), &["ex2.approx.f32"]);
}

#[test]
fn double_to_bfloat_never_flushes() {
    let text = function("ptr %p, double %x", "%y = fptrunc double %x to bfloat\nstore bfloat %y, ptr %p");
    for target in ["sm_75", "sm_80", "sm_90"] {
        let ptx = compile(&text, &Options { flush_to_zero: true, ..options(target) });
        assert!(!ptx.lines().any(|line| line.contains("cvt") && line.contains(".ftz")), "{ptx}");
    }
}

#[test]
fn internal_symbols_give_way_to_parameters() {
    let variables =
        "@f_param_0 = internal addrspace(1) global i32 0\n@g_param_0 = internal addrspace(1) global i32 0\n";
    let text = variables.to_owned() + &function("i32 %x", "store i32 %x, ptr addrspace(1) @f_param_0");
    expect(&text, &options("sm_75"), &["f_param_0$1[4]", "g_param_0[4]", "[f_param_0]", "[f_param_0$1]"]);
}
