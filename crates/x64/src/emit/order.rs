//! Orders blocks so that likely edges fall through (after Pettis and Hansen, 1990).

use raddle_base::Table;

use crate::machine::{Code, Label, Op};

/// A block that runs less often than this goes to the end.
const RARE: f32 = 0.02;

/// `blocks` start with the entry, and `forward` gives the one among them that serves for any label.
pub fn arrange(code: &Code, blocks: &[Label], forward: &Table<Label, Label>) -> Vec<Label> {
    let mut edges = Vec::new();
    for &from in blocks {
        let (block, last) = (&code.blocks[from], code.last(from));
        // To fall through saves a jump altogether, and a branch only its being taken.
        let shares = if last.op == Op::Jump { [1.3, 0.0] } else { [block.probability, 1.0 - block.probability] };
        let targets = [last.a, last.b].into_iter().zip(shares).filter_map(|(to, share)| Some((to.as_label()?, share)));
        edges.extend(targets.map(|(to, share)| (block.frequency * share, from, forward[to])));
    }
    edges.sort_by(|a, b| b.0.total_cmp(&a.0));
    // Blocks form chains, each of whose ends knows the other.
    let mut next = Table::<Label, _>::filled(code.blocks.len(), Label::NONE);
    let (mut is_followed, mut other_end) = (raddle_base::View::default(), Table::from_iter(code.blocks.ids()));
    for (weight, from, to) in edges {
        let [source, target] = [from, to].map(|block| code.blocks[block].frequency);
        // A rare block does not come between common ones.
        let is_alike = weight * 16.0 > source.max(target);
        if is_alike && next[from] == Label::NONE && other_end[from] != to && is_followed.insert(to) {
            let [head, tail]: [Label; 2] = [other_end[from], other_end[to]];
            (next[from], other_end[head], other_end[tail]) = (to, tail, head);
        }
    }
    let chain = |head| std::iter::successors(Some(head), |&block| next[block].some());
    let mut heads = Vec::from_iter(blocks.iter().copied().filter(|&block| !is_followed.contains(block)));
    let start = |block: Label| code.blocks[block].insts.start;
    heads.sort_by_cached_key(|&head| {
        (chain(head).all(|it| code.blocks[it].frequency < RARE), chain(head).map(start).min())
    });
    heads.into_iter().flat_map(chain).collect()
}
