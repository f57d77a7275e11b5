//! Special registers.

use super::SM_90;
use crate::intrinsics::table::{Family, case, choice, row};

pub(super) static FAMILY: Family = Family {
    choices: &[
        choice("axis", &[case("x"), case("y"), case("z"), case("w")]),
        choice(
            "register | ptx | bits",
            &[
                case("warpsize          | WARP_SZ            | 32"),
                case("laneid            | %laneid            | 32"),
                case("warpid            | %warpid            | 32"),
                case("nwarpid           | %nwarpid           | 32"),
                case("smid              | %smid              | 32"),
                case("nsmid             | %nsmid             | 32"),
                case("gridid            | %gridid            | 32"),
                case("clock             | %clock             | 32"),
                case("clock64           | %clock64           | 64"),
                case("globaltimer       | %globaltimer       | 64"),
                case("globaltimer.lo    | %globaltimer_lo    | 32"),
                case("dynamic_smem_size | %dynamic_smem_size | 32"),
                case("total_smem_size   | %total_smem_size   | 32"),
                case("aggr_smem_size    | %aggr_smem_size    | 32").needs(SM_90.ptx(8, 1)),
                case("cluster.ctarank   | %cluster_ctarank   | 32").needs(SM_90),
                case("cluster.nctarank  | %cluster_nctarank  | 32").needs(SM_90),
            ],
        ),
    ],
    rows: &[
        row("read.ptx.sreg.<vector:tid|ntid|ctaid|nctaid>.<axis>", "i32()", "mov.u32 $0, %<vector>.<axis>;"),
        row("read.ptx.sreg.<register>", "i<register.bits>()", "mov.u<register.bits> $0, <register.ptx>;"),
        row("read.ptx.sreg.lanemask.<test:eq|le|lt|ge|gt>", "i32()", "mov.u32 $0, %lanemask_<test>;"),
        row("read.ptx.sreg.pm<counter:0|1|2|3>", "i32()", "mov.u32 $0, %pm<counter>;"),
        row("read.ptx.sreg.envreg<tens:|1|2><units:0|1|2|3|4|5|6|7|8|9>", "i32()", "mov.b32 $0, %envreg<tens><units>;"),
        row("read.ptx.sreg.envreg<number:30|31>", "i32()", "mov.b32 $0, %envreg<number>;"),
        row("read.ptx.sreg.<vector:clusterid|nclusterid>.<axis>", "i32()", "mov.u32 $0, %<vector>.<axis>;")
            .needs(SM_90),
        row("read.ptx.sreg.cluster.<vector:ctaid|nctaid>.<axis>", "i32()", "mov.u32 $0, %cluster_<vector>.<axis>;")
            .needs(SM_90),
        row("is_explicit_cluster", "i1()", "mov.pred $0, %is_explicit_cluster;").needs(SM_90),
        row("pm.event.mask", "(i16=0..)", "pmevent.mask $0;"),
    ],
};
