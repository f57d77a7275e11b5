//! The forms of instructions that are compared between a GPU and the simulator.
//!
//! A row is an opcode, then the types of its result and its operands. `{a,b}` stands for each of its parts, so a row
//! makes many forms. Those that ptxas refuses are dropped.
//!
//! | operand | stands for |
//! |---|---|
//! | `$`, `^` | the opcode's last suffix, and the one before |
//! | `4*f16x2` | a list of four registers |
//! | `[f32]` | the address of a value in global memory |
//! | `=text` | that text |

/// Rows whose results must have the same bits.
pub const EXACT: &[&str] = &[
    "{add,sub,min,max,div,rem,mul.lo,mul.hi}.{u,s}{16,32,64} $ $ $",
    "{add.sat,sub.sat,min.relu,max.relu}.s32 $ $ $",
    "{add,min,max,min.relu,max.relu}.{u,s}16x2 $ $ $",
    "{abs,neg}.s{16,32,64} $ $",
    "{mad.lo,mad.hi,mad.hi.sat,sad}.{u,s}{16,32,64} $ $ $ $",
    "mul.wide.{u,s}16 b32 $ $",
    "mul.wide.{u,s}32 b64 $ $",
    "mad.wide.{u,s}32 b64 $ $ b64",
    "mul24.{lo,hi}.{u,s}32 $ $ $",
    "mad24.{lo,hi,hi.sat}.{u,s}32 $ $ $ $",
    "{dp4a,dp2a.lo,dp2a.hi}.{u,s}32.{u,s}32 b32 b32 b32 b32",
    "v{add,sub,avrg,absdiff,min,max}{2,4}.{u,s}32.{u,s}32.{u,s}32{,.sat,.add} b32 b32 b32 b32",
    "vset{2,4}.{u,s}32.{u,s}32.{eq,ne,lt,le,gt,ge}{,.add} b32 b32 b32 b32",
    "{and,or,xor}.b{16,32,64} $ $ $",
    "{not,cnot,brev}.b{16,32,64} $ $",
    "lop3.b32 $ $ $ $ ={0x1a,0x96,0xe8}",
    "{shl,shr}.{b,u,s}{16,32,64} $ $ count",
    "shf.{l,r}.{wrap,clamp}.b32 $ $ $ count",
    "{popc,clz}.b{32,64} u32 $",
    "bfind{,.shiftamt}.{u,s}{32,64} u32 $",
    "bfe.{u,s}{32,64} $ $ count count",
    "bfi.b{32,64} $ $ $ count count",
    "bmsk.{clamp,wrap}.b32 $ count count",
    "szext.{clamp,wrap}.{u,s}32 $ $ count",
    "prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16} b32 b32 b32 b32",
    "setp.{eq,ne,lt,le,gt,ge,lo,ls,hi,hs}.{b,u,s}{16,32,64} pred $ $",
    "setp.{eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan}{,.ftz}.{f16,bf16,f32,f64} pred $ $",
    "set.{eq,lt,geu,nan}{,.ftz}.{u32,s32,f16,bf16,f32,f16x2,bf16x2}.{s32,f16,bf16,f32,f64,f16x2,bf16x2} ^ $ $",
    "slct{,.ftz}.{b32,f32,f64}.{s32,f32} ^ ^ ^ $",
    "testp.{finite,infinite,number,notanumber,normal,subnormal}.f{32,64} pred $",
    "{add,sub,mul,div}.{rn,rz,rm,rp}{,.ftz}{,.sat}.{f16,f16x2,bf16,bf16x2,f32,f64} $ $ $",
    "fma.{rn,rz,rm,rp}{,.ftz}{,.sat,.relu}.{f16,f16x2,bf16,bf16x2,f32,f64} $ $ $ $",
    "{rcp,sqrt}.{rn,rz,rm,rp}{,.ftz}.f{32,64} $ $",
    "{abs,neg}{,.ftz}.{f16,f16x2,bf16,bf16x2,f32,f64} $ $",
    "{min,max}{,.ftz}{,.NaN}{,.xorsign.abs}.{f16,f16x2,bf16,bf16x2,f32,f64} $ $ $",
    "copysign.f{32,64} $ $ $",
    "cvt{,.sat}.{u,s}{8,16,32,64}.{u,s}{8,16,32,64} ^ $",
    "cvt.pack.sat.{u,s}16.s32 b32 $ $",
    "cvt.pack.sat.{u,s}{2,4,8}.s32.b32 b32 s32 s32 b32",
    "cvt.{rni,rzi,rmi,rpi}{,.ftz}.{u,s}{8,16,32,64}.{f16,bf16,f32,f64} ^ $",
    "cvt.{rn,rz,rm,rp}{,.sat}.{f16,bf16,f32,f64}.{u,s}{8,16,32,64} ^ $",
    "cvt{,.rn,.rz,.rm,.rp,.rni,.rzi,.rmi,.rpi}{,.ftz}{,.sat}.{f16,bf16,f32,f64}.{f16,bf16,f32,f64} ^ $",
    "cvt.{rn,rz,rna}{,.relu}{,.satfinite}.{f16,bf16,tf32}.f32 ^ $",
    "cvt.{rn,rz}{,.relu}{,.satfinite}.{f16x2,bf16x2,e4m3x2,e5m2x2}.f32 ^ $ $",
    "cvt.rn{,.relu}{,.satfinite}.{f16x2,e4m3x2,e5m2x2}.{f16x2,e4m3x2,e5m2x2} ^ $",
    "atom{,.global}.{add,min,max,inc,dec}.{u,s}{32,64} $ [$] $",
    "atom.{and,or,xor,exch}.b{32,64} $ [$] $",
    "atom.cas.b{16,32,64} $ [$] $ $",
    "atom{,.global}.add{,.noftz}.{f16,f16x2,bf16,bf16x2,f32,f64} $ [$] $",
    "shfl.sync.{up,down,bfly,idx}.b32 $ $ count b32 =-1",
    "vote.sync.{all,any,uni}.pred $ $ =-1",
    "vote.sync.ballot.b32 $ pred =-1",
    "match.{any,all}.sync.b32 $ count =-1",
    "redux.sync.{add,min,max,and,or,xor}.{b,u,s}32 $ $ =-1",
    "movmatrix.sync.aligned.m8n8.trans.b16 b32 b32",
    "mma.sync.aligned.m8n8k16.row.col{,.satfinite}.s32.{s8,u8}.{s8,u8}.s32 2*$ 1*b32 1*b32 2*$",
    "mma.sync.aligned.m16n8k16.row.col{,.satfinite}.s32.{s8,u8}.{s8,u8}.s32 4*$ 2*b32 1*b32 4*$",
    "mma.sync.aligned.m16n8k32.row.col{,.satfinite}.s32.{s8,u8}.{s8,u8}.s32 4*$ 4*b32 2*b32 4*$",
    "mma.sync.aligned.m16n8k64.row.col.s32.{s4,u4}.{s4,u4}.s32 4*$ 4*b32 2*b32 4*$",
    "mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.{and,xor}.popc 4*s32 4*b32 2*b32 4*s32",
    "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64{,.rz,.rm,.rp} 2*f64 1*f64 1*f64 2*f64",
    "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 4*$ 4*$ 2*$ 4*$",
    "wmma.load.{a,b,c}.sync.aligned.{row,col}.{m16n16k16,m32n8k16,m8n32k16,m16n16k8,m8n8k4}.{f16,bf16,tf32,f32,s8,s32} \
     {1,2,4,8}*b32 =[%tile] =32",
];

/// Rows whose bits the manual leaves open. Their differences are shown, and fail nothing.
pub const OPEN: &[&str] = &[
    "{rcp,sqrt,rsqrt,sin,cos,lg2,ex2,tanh}.approx{,.ftz}.{f16,f16x2,bf16,bf16x2,f32,f64} $ $",
    "div.{approx,full}{,.ftz}.f32 $ $ $",
    "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 4*$ 4*f16x2 2*f16x2 4*$",
    "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 4*$ 4*bf16x2 2*bf16x2 4*$",
    "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 4*$ 4*tf32 2*tf32 4*$",
];

/// Every text that a row stands for.
pub fn expand(row: &str) -> Vec<String> {
    let Some((before, (parts, after))) = row.split_once('{').and_then(|(one, rest)| Some((one, rest.split_once('}')?)))
    else {
        return vec![row.to_owned()];
    };
    let ends = expand(after);
    parts.split(',').flat_map(|part| ends.iter().map(move |end| format!("{before}{part}{end}"))).collect()
}

#[test]
fn a_row_stands_for_every_choice() {
    assert_eq!(expand("a{,.b}.{c,d} $"), ["a.c $", "a.d $", "a.b.c $", "a.b.d $"]);
}
