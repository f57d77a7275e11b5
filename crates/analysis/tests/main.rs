//! Analyses of random graphs, irreducible ones among them, against their definitions.

use fastrand::Rng;
use raddle_analysis::{Cache, Cfg, Dominators, Frontiers, Loops};
use raddle_base::View;
use raddle_ir::{Block, Builder, Function, Origin, Type};

/// Calls `check` on many graphs, each with its seed.
fn on_random_graphs(check: impl Fn(u64, &Function, &Cfg, &Dominators, &mut Cache)) {
    for seed in 0..3000 {
        let (function, mut cache) = (random_graph(&mut Rng::with_seed(seed)), Cache::default());
        let (cfg, dominators) = (cache.get::<Cfg>(&function), cache.get::<Dominators>(&function));
        check(seed, &function, &cfg, &dominators, &mut cache);
    }
}

#[test]
fn a_block_dominates_what_its_removal_cuts_off() {
    on_random_graphs(|seed, function, cfg, dominators, _| {
        for &removed in cfg.order() {
            let reached = search(vec![Block::ENTRY], removed, |block| function.successors(block));
            for &block in cfg.order() {
                assert_eq!(
                    dominators.dominates(removed, block),
                    !reached.contains(block),
                    "seed {seed}: {removed}, {block}"
                );
            }
        }
    });
}

#[test]
fn a_frontier_is_where_dominance_ends() {
    on_random_graphs(|seed, function, cfg, dominators, cache| {
        let frontiers = cache.get::<Frontiers>(function);
        for &block in cfg.order() {
            let is_in_frontier = |&join: &Block| {
                cfg.predecessors(join).iter().any(|&from| dominators.dominates(block, from))
                    && (join == block || !dominators.dominates(block, join))
            };
            let mut expected = Vec::from_iter(cfg.order().iter().copied().filter(is_in_frontier));
            expected.sort_by_key(|&join| std::cmp::Reverse((dominators.depth(join), join)));
            assert_eq!(Vec::from_iter(frontiers.of(block)), expected, "seed {seed}: {block}");
        }
    });
}

#[test]
fn a_loop_is_what_reaches_its_latches_and_inner_loops_come_first() {
    on_random_graphs(|seed, function, cfg, dominators, cache| {
        let loops = cache.get::<Loops>(function);
        let latches = |header| {
            Vec::from_iter(cfg.predecessors(header).iter().copied().filter(|&from| dominators.dominates(header, from)))
        };
        let headers = cfg.order().iter().copied().filter(|&block| !latches(block).is_empty());
        assert_eq!(
            View::from_iter(loops.inner_first().map(|this| loops.header(this))),
            headers.collect(),
            "seed {seed}"
        );
        for this in loops.inner_first() {
            let header = loops.header(this);
            let body = search(latches(header), header, |block| cfg.predecessors(block));
            for &block in cfg.order() {
                assert_eq!(
                    loops.contains(this, block),
                    block == header || body.contains(block),
                    "seed {seed}: {header}, {block}"
                );
            }
            assert!(
                loops.parent(this).is_none_or(|parent| parent > this && loops.contains(parent, header)),
                "seed {seed}"
            );
        }
    });
}

/// The blocks that `edges` lead to from `pending`, without passing `wall`.
fn search<'a>(mut pending: Vec<Block>, wall: Block, edges: impl Fn(Block) -> &'a [Block]) -> View<Block> {
    let mut reached = View::default();
    while let Some(block) = pending.pop() {
        if block != wall && reached.insert(block) {
            pending.extend(edges(block));
        }
    }
    reached
}

/// Half of the edges go a little way forward, so that many graphs are deep and many are reducible.
fn random_graph(random: &mut Rng) -> Function {
    let mut function = Function::new(Default::default());
    let count = random.u32(2..24);
    (1..count).for_each(|_| _ = function.add_block());
    for block in 0..count {
        let mut builder = Builder::at_end(&mut function, Block(block), Origin::NONE);
        let cases = Vec::from_iter(
            (0..random.u128(..3)).map(|case| (builder.constant(Type::I8, case), Block(random.u32(1..count)))),
        );
        let value = builder.undef(Type::I8);
        builder.switch(value, Block((block + random.u32(1..3)).min(count - 1)), &cases);
    }
    function
}
