//! The `.version` that inline assembly and large parameters get: ptxas must accept it, and it must be no surprise.

use raddle_ptx::{Options, PtxVersion};

use crate::support::{compile, options, try_compile};

/// A target, the version or `newest`, and a statement on the registers `h`, `r`, `d` and `p`.
const STATEMENTS: &str = "\
    sm_75 6.3 // min.f32 r,r,r,r; st.async\\0A /* %unknown; */
    sm_75 6.3 { .reg.b32 %t<2>; again${:uid}: @!p mov.u32 %t1, %tid.x; @p bra again${:uid}; }
    sm_75 6.3 ld.acquire.gpu.u32 r,[d]; atom.add.release.gpu.u32 r,[d],r; mov.u32 r,%envreg1;
    sm_75 6.3 madc.hi.cc.u32 r,r,r,r; vsub4.s32.s32.s32.sat r,r,r,r; cvt.rzi.s8.f16 h,h; set.nan.f16.f16 h,h,h;
    sm_75 6.3 atom.add.noftz.f16 h,[d],h; nanosleep.u32 r; ld.global.nc.v2.u64 {d,d},[d]; neg.f16x2 r,r;
    sm_75 6.5 abs.f16 h,h; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r},[d]; set.eq.u32.f16 r,h,h;
    sm_75 7.0 tanh.approx.f32 r,r; ex2.approx.f16x2 r,r;
    sm_75 7.4 ld.global.L2::128B.u32 r,[d];
    sm_80 7.6 bmsk.clamp.b32 r,r,r; mov.u32 r,%reserved_smem_offset_begin;
    sm_75 7.8 isspacep.param p,d;
    sm_75 8.0 mov.u64 d,%current_graph_exec;
    sm_75 8.2 lop3.or.b32 r|p,r,r,r,0x3f,p;
    sm_75 8.2 ld.mmio.relaxed.sys.u32 r,[d];
    sm_75 8.4 { .reg .b128 q; ld.relaxed.sys.b128 q,[d]; }
    sm_75 newest ld.volatile.local.u32 r,[d];
    sm_80 7.0 fma.rn.relu.bf16x2 r,r,r,r; max.NaN.bf16 h,h,h; cvt.rn.bf16x2.f32 r,r,r; redux.sync.add.s32 r,r,r;
    sm_80 7.0 cp.async.ca.shared.global [r],[d],4; cp.async.wait_group 0; mbarrier.init.shared.b64 [r],r;
    sm_80 7.0 mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {r,r,r,r},{r,r,r,r},{r,r},{r,r,r,r};
    sm_80 7.1 cvt.f32.bf16 r,h; mbarrier.arrive.shared.b64 _,[r];
    sm_80 7.5 cp.async.ca.shared.global [r],[d],4,p;
    sm_80 7.8 mbarrier.test_wait.parity.shared.b64 p,[d],r;
    sm_80 8.1 cvt.rn.satfinite.f16.f32 h,r;
    sm_86 7.2 min.xorsign.abs.f32 r,r,r;
    sm_89 8.1 cvt.rn.satfinite.e4m3x2.f32 h,r,r;
    sm_90 7.8 add.rn.bf16 h,h,h; setp.lt.bf16 p,h,h; cvt.rni.bf16.bf16 h,h; atom.add.noftz.bf16 h,[d],h;
    sm_90 8.0 max.relu.s32 r,r,r; barrier.cluster.arrive.relaxed; fence.proxy.async;
    sm_90 8.1 red.global.add.v2.f32 [d],{r,r}; mov.u32 r,%aggr_smem_size;
    sm_90 8.6 fence.acquire.gpu;
    sm_100 8.8 min.f32 r,r,r,r;
    sm_100 8.8 ld.global .v4 .b64 {d,d,d,d},[d];
    sm_100 newest add.f32.f16 r,h,r;
    sm_100 newest st.async.release.gpu.global.u32 [d],r;
    sm_100 newest red.async.release.gpu.global.add.u32 [d],r;";

#[test]
fn inline_assembly() {
    for line in STATEMENTS.lines() {
        let [target, version, statement] = Vec::from_iter(line.trim().splitn(3, ' '))[..] else { panic!("{line}") };
        let assembly = format!("{{ .reg .b16 h; .reg .b32 r; .reg .b64 d; .reg .pred p; {statement} }}");
        let text =
            format!("define ptx_kernel void @k() {{\ncall void asm sideeffect \"{assembly}\", \"\"()\nret void\n}}");
        let version = version.parse().unwrap_or(PtxVersion::NEWEST);
        let ptx = compile(&text, &options(target));
        assert!(ptx.contains(&format!(".version {version}\n")), "{line}\n{ptx}");
    }
}

#[test]
fn kernel_parameters() {
    // The padding after the first parameter counts.
    let kernel =
        |size: u32| format!("define ptx_kernel void @k(i8 %a, ptr byval([{size} x i8]) align 8 %b) {{\nret void\n}}");
    for (size, version) in [(4344, ".version 6.3"), (4345, ".version 8.1"), (32756, ".version 8.1")] {
        assert!(compile(&kernel(size), &options("sm_75")).contains(version), "{size}");
    }
    let refusal = |size, options| try_compile(&kernel(size), &options).unwrap_err().to_string();
    assert!(refusal(32757, options("sm_75")).contains("take 32765 bytes, but the limit is 32764"));
    assert!(refusal(4345, Options { ptx_version: "8.0".parse().ok(), ..options("sm_75") }).contains("needs PTX 8.1"));
}
