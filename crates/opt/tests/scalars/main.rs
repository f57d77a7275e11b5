//! The passes on values must refine what they are given: for all operands, poison and flags included.
//!
//! Random functions, with branches and loops, are run before and after. Those on narrow integers are run on every
//! input. Those on the widths that a GPU has, which some rules single out, are run on inputs near the edges.

mod generate;
mod interpret;

use fastrand::Rng;
use raddle_base::{Position, Result};
use raddle_ir::{Entity, Function, FunctionInfo, Linkage, Module, Symbol, Type, print};
use raddle_opt::{Pipeline, Report, Switches, Target};

const SMALL: [Type; 4] = [Type::I1, Type::int(2), Type::int(4), Type::int(7)];
const REAL: [Type; 4] = [Type::I1, Type::I8, Type::I32, Type::I64];

#[test]
fn instcombine_refines() {
    refines("instcombine", 12_000);
}

#[test]
fn correlated_propagation_refines() {
    refines("correlated-propagation", 4_000);
}

#[test]
fn bdce_refines() {
    refines("bdce", 2_000);
}

#[test]
fn the_others_refine() {
    refines("reassociate,div-rem-pairs,adce", 2_000);
}

#[test]
fn all_together_refine() {
    refines("fixpoint<max=3>(correlated-propagation,bdce,instcombine,sccp,reassociate)", 2_000);
}

/// `SCALAR_ROUNDS=N` checks so many times as many functions.
fn refines(passes: &str, count: u64) {
    let rounds = std::env::var("SCALAR_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let (pipeline, mut changed) = (Pipeline::parse(passes).unwrap(), 0);
    let switches = Switches { threads: 1, verify_each: true, ..Switches::default() };
    for seed in 0..count * rounds {
        let (random, is_small) = (&mut Rng::with_seed(seed), seed % 2 == 0);
        let before = generate::function(random, if is_small { &SMALL } else { &REAL });
        let mut module = module_of(before.clone());
        let show =
            |module: &Module| print::function(&module.symbols, module.symbols.ids().next().unwrap(), body(module));
        if let Err(error) = raddle_opt::run(&mut module, &pipeline, &Host, &switches, &mut Report::default()) {
            panic!("seed {seed}: {error}\n{}", show(&module_of(before)));
        }
        if instructions(&before) == instructions(body(&module)) {
            continue;
        }
        changed += 1;
        for number in 0..if is_small { 256 } else { 64 } {
            let inputs =
                if is_small { [number % 16, number / 16] } else { [(); 2].map(|()| generate::near_edge(random)) };
            // Anything refines undefined behaviour, and any value refines poison.
            let Some(expected) = interpret::run(&before, inputs) else { continue };
            let found = interpret::run(body(&module), inputs);
            let is_refined = |found: &Vec<_>| expected.iter().zip(found).all(|(old, new)| old.is_none() || old == new);
            assert!(
                found.as_ref().is_some_and(is_refined),
                "seed {seed} on {inputs:?}: {expected:?} became {found:?}\n{}\n{}",
                show(&module_of(before.clone())),
                show(&module)
            );
        }
    }
    assert!(changed > count * rounds / 3, "only {changed} functions were changed");
}

fn instructions(function: &Function) -> Vec<raddle_ir::Inst> {
    function.blocks().flat_map(|block| function.insts(block)).map(|value| function.inst(value)).collect()
}

fn module_of(function: Function) -> Module {
    let entity = Entity::Function(FunctionInfo::new(function.signature.clone()));
    let symbol = Symbol::new("f".into(), Linkage::External, Position::NONE, entity);
    let mut module = Module::default();
    module.add(symbol, Some(function));
    module
}

fn body(module: &Module) -> &Function {
    module.functions().next().unwrap().1
}

struct Host;

impl Target for Host {
    fn is_gpu(&self) -> bool {
        false
    }

    fn reflect(&self, _: &str) -> Option<u32> {
        None
    }

    fn fuses(&self, _: Type) -> bool {
        false
    }

    fn inline_threshold(&self) -> u32 {
        0
    }

    fn widest_access(&self) -> u32 {
        8
    }

    fn legalize(&self, _: &mut Module) -> Result<()> {
        Ok(())
    }
}
