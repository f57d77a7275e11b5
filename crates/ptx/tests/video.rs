//! The video instructions that the legalizer expands, against the simulator's own: volatile assembly stays as it is.

use crate::simulated::Simulated;

#[test]
fn an_expansion_gives_what_the_instruction_does() {
    let mut random = fastrand::Rng::with_seed(1);
    let input = Vec::from_iter((0..8 * 1024).map(|_| [0, 0x7f, 0x80, 0xff, random.u8(..)][random.usize(..8).min(4)]));
    for name in ["vadd4", "vsub4", "vadd2", "vsub2"] {
        for types in ["u32.u32.u32", "s32.s32.s32", "s32.s32.s32.sat"] {
            let [expanded, original] = ["", "sideeffect"].map(|volatile| {
                let ptx = crate::support::compile(
                    &kernel(&format!("{volatile} \"{name}.{types} $0,$1,$2,$3;\"")),
                    &crate::support::options("sm_80"),
                );
                assert_eq!(ptx.contains(name), !volatile.is_empty(), "{ptx}");
                let simulated = Simulated::new(&ptx);
                simulated.run(&simulated.kernel("lanes"), 1024, &input, 4 * 1024).0
            });
            assert_eq!(expanded, original, "{name}.{types}");
        }
    }
}

fn kernel(assembly: &str) -> String {
    format!(
        "define ptx_kernel void @lanes(ptr %in, ptr %out) {{
           %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
           %pa = getelementptr i64, ptr %in, i32 %i
           %pb = getelementptr i32, ptr %pa, i32 1
           %a = load i32, ptr %pa
           %b = load i32, ptr %pb
           %r = call i32 asm {assembly}, \"=r,r,r,r\"(i32 %a, i32 %b, i32 %i)
           %pr = getelementptr i32, ptr %out, i32 %i
           store i32 %r, ptr %pr
           ret void
         }}
         declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()"
    )
}
