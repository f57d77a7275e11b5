//! Lays basic blocks out so that diverged threads meet again.
//!
//! A warp always runs the threads that are furthest behind. That brings them together at every join if each block comes
//! after its predecessors, back edges aside, and if the blocks of a loop come before all that follows the loop.
//! Compilers promise no such order: they move cold blocks to the end.

/// The blocks that block 0 reaches, in a topological order of nested strongly connected components.
pub(super) fn layout(successors: &[Vec<usize>]) -> Vec<usize> {
    let forward = reverse_postorder(successors);
    let mut rank = vec![0; successors.len()];
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (position, &block) in forward.iter().enumerate() {
        rank[block] = position;
        successors[block].iter().for_each(|&successor| predecessors[successor].push(block));
    }
    let (mut order, mut is_placed) = (Vec::new(), vec![false; successors.len()]);
    let mut seen_by = vec![usize::MAX; successors.len()];
    let mut pending = Vec::from_iter(forward.into_iter().rev());
    while let Some(header) = pending.pop() {
        if std::mem::replace(&mut is_placed[header], true) {
            continue;
        }
        order.push(header);
        // Whatever is not placed yet and leads here is the body of this block's loop. It goes next.
        let (mut body, mut work) = (Vec::new(), vec![header]);
        while let Some(block) = work.pop() {
            for &predecessor in &predecessors[block] {
                if !is_placed[predecessor] && std::mem::replace(&mut seen_by[predecessor], header) != header {
                    body.push(predecessor);
                    work.push(predecessor);
                }
            }
        }
        body.sort_unstable_by_key(|&block| std::cmp::Reverse(rank[block]));
        pending.append(&mut body);
    }
    order
}

/// Where it is free to choose, it keeps the order of the text.
fn reverse_postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; successors.len()]);
    let mut path = vec![(0, successors[0].iter().rev())];
    is_seen[0] = true;
    while let Some((block, rest)) = path.last_mut() {
        match rest.find(|&&next| !std::mem::replace(&mut is_seen[next], true)) {
            Some(&next) => path.push((next, successors[next].iter().rev())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

#[cfg(test)]
mod tests {
    use super::layout;

    #[test]
    fn a_cold_block_comes_before_its_join() {
        assert_eq!(layout(&[vec![1, 2], vec![], vec![1], vec![1]]), [0, 2, 1]);
    }

    #[test]
    fn a_loop_stays_together() {
        // 1 is the header and 2 the exit. 3 and 4 are an inner loop, and 5 is the latch.
        let successors = [vec![1], vec![2, 3], vec![], vec![4, 5], vec![3], vec![1]];
        assert_eq!(layout(&successors), [0, 1, 3, 4, 5, 2]);
    }
}
