use super::*;

const I32: Operand = Operand { ty: Type::I32, constant: None };
const F32: Operand = Operand { ty: Type::F32, constant: None };

fn constant(value: u64) -> Operand {
    Operand { ty: Type::I32, constant: Some(value) }
}

fn call<'a>(target: &str, results: &'a [Type], operands: &'a [Operand]) -> Call<'a> {
    Call { results, operands, target: target.parse().unwrap(), flush_to_zero: false, precise_sqrt: true }
}

fn refusal(name: &str, call: &Call<'_>) -> String {
    select(name, call).unwrap_err().to_string()
}

#[test]
fn a_constant_picks_the_mode() {
    let operands = [I32, constant(3), I32, I32, I32];
    let selection = select("llvm.nvvm.shfl.sync.i32", &call("sm_70", &[Type::I32, Type::I1], &operands)).unwrap();
    assert_eq!(selection.template, "shfl.sync.bfly.b32 $0|$1, $4, $5, $6, $2;");
}

#[test]
fn overload_suffixes_of_every_age_are_accepted() {
    let operands = [Operand { ty: signature::parse_type("p3"), constant: None }, F32];
    for suffix in ["", ".p3", ".p3f32", ".p3s_struct.cells"] {
        let name = format!("llvm.nvvm.atomic.load.add.f32{suffix}");
        let selection = select(&name, &call("sm_70", &[Type::F32], &operands)).unwrap();
        assert_eq!(selection.template, "atom.shared.add.f32 $0, [$1], $2;");
        assert!(selection.wants_register(0) && !selection.wants_register(1));
    }
}

#[test]
fn only_the_plain_square_root_follows_the_options() {
    let fast = Call { flush_to_zero: true, precise_sqrt: false, ..call("sm_70", &[Type::F32], &[F32]) };
    assert_eq!(select("llvm.nvvm.sqrt.f", &fast).unwrap().template, "sqrt.approx.ftz.f32 $0, $1;");
    assert_eq!(select("llvm.nvvm.sqrt.rn.f", &fast).unwrap().template, "sqrt.rn.f32 $0, $1;");
}

#[test]
fn refusals_say_what_would_work() {
    let redux = call("sm_75", &[Type::I32], &[I32, I32]);
    assert_eq!(refusal("llvm.nvvm.redux.sync.add", &redux), "needs sm_80 or later");
    assert_eq!(refusal("llvm.nvvm.wgmma.fence.sync.aligned", &call("sm_90", &[], &[])), "needs sm_90a");
    assert_eq!(refusal("llvm.nvvm.activemask", &redux), "must be called as () -> (i32)");
    for operand in [I32, constant(3)] {
        let message = refusal("llvm.nvvm.membar", &call("sm_90", &[], &[operand]));
        assert_eq!(message, "must be called as (constant i32 0|1|2|4) -> ()");
    }
}

#[test]
fn near_misses_are_unknown() {
    let any = call("sm_90", &[], &[]);
    for name in
        ["", "llvm.nvvm.", "llvm.sin.f32", "llvm.nvvm.<", "llvm.nvvm.fabs*", "llvm.nvvm.fabs.é", "llvm.nvvm.exits"]
    {
        assert_eq!(select(name, &any), Err(Refusal::Unknown), "{name}");
    }
}

#[test]
fn every_example_runs_somewhere_and_no_wrong_call_panics() {
    for Example { name, results, operands } in examples() {
        let selection = match select(&name, &call("sm_90a", &results, &operands)) {
            Err(Refusal::Target(needs)) => {
                select(&name, &call(needs.targets().next().unwrap().name(), &results, &operands))
            }
            selection => selection,
        };
        let template = selection.unwrap_or_else(|refusal| panic!("{name} {refusal}")).template;
        assert!(!template.contains('<'), "{name}: {template}");
        let message = refusal(&name, &call("sm_90a", &[Type::F80], &operands));
        assert!(message.starts_with("must be called as"), "{name} {message}");
    }
}
