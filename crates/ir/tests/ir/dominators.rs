//! The dominator tree of random graphs, irreducible ones among them, against the definition of dominance.

use fastrand::Rng;
use raddle_base::View;
use raddle_ir::cfg::{Cfg, Dominators};
use raddle_ir::{Block, Builder, Function, Origin, Type};

#[test]
fn a_block_dominates_what_its_removal_cuts_off() {
    for seed in 0..2000 {
        let function = random_graph(&mut Rng::with_seed(seed));
        let cfg = Cfg::new(&function);
        let dominators = Dominators::new(&cfg);
        for &removed in cfg.order() {
            let (mut reached, mut pending) = (View::default(), vec![Block::ENTRY]);
            while let Some(block) = pending.pop() {
                if block != removed && reached.insert(block) {
                    pending.extend(function.successors(block));
                }
            }
            for &block in cfg.order() {
                assert_eq!(
                    dominators.dominates(removed, block),
                    !reached.contains(block),
                    "seed {seed}: {removed}, {block}"
                );
            }
        }
    }
}

fn random_graph(random: &mut Rng) -> Function {
    let mut function = Function::new(Default::default());
    let count = random.u32(2..24);
    (1..count).for_each(|_| _ = function.add_block());
    for block in (0..count).map(Block) {
        let mut builder = Builder::at_end(&mut function, block, Origin::NONE);
        let cases = Vec::from_iter(
            (0..random.u128(..3)).map(|case| (builder.constant(Type::I8, case), Block(random.u32(1..count)))),
        );
        let value = builder.undef(Type::I8);
        builder.switch(value, Block(random.u32(1..count)), &cases);
    }
    function
}
