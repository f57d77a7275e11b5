use std::collections::BTreeSet;

use fastrand::Rng;

use super::kernels::PORTABLE;
use super::*;

crate::id!(Node, "n");

#[test]
fn every_version_agrees_with_the_portable_one() {
    let mut random = Rng::with_seed(1);
    for kernels in Kernels::available() {
        println!("testing the {} kernels", kernels.name());
        for len in 0..200 {
            let mut sparse = || Vec::from_iter((0..len).map(|_| if random.u8(..16) == 0 { random.u64(..) } else { 0 }));
            let (words, other) = (sparse(), sparse());
            assert_eq!(kernels.count(&words), PORTABLE.count(&words));
            assert_eq!(kernels.first_nonzero(&words), words.iter().position(|&word| word != 0));
            for operation in [Kernels::and, Kernels::or, Kernels::and_not] {
                let (mut found, mut expected) = (words.clone(), words.clone());
                operation(kernels, &mut found, &other);
                operation(&PORTABLE, &mut expected, &other);
                assert_eq!(found, expected);
            }

            let members = Vec::from_iter((0..40).map(|_| random.u8(..128)));
            let set = members.iter().fold(ByteSet::EMPTY, |set, &member| set.with(member));
            let column = Vec::from_iter((0..len).map(|_| random.u8(..)));
            let mut view = View::<Node>::empty(len);
            kernels.select(&column, &set, &mut view.words);
            assert_eq!(view, (0..len).filter(|&index| members.contains(&column[index])).map(Node::new).collect());
        }
    }
}

#[test]
fn views_behave_as_sets() {
    let mut random = Rng::with_seed(2);
    for _ in 0..300 {
        let mut some = || {
            let len = random.u32(1..2000);
            BTreeSet::from_iter((0..random.usize(..60)).map(|_| Node(random.u32(..len))))
        };
        let (left, right) = (some(), some());
        let view = |set: &BTreeSet<Node>| set.iter().copied().collect::<View<Node>>();
        let combined = |operation: fn(&mut View<Node>, &View<Node>)| {
            let mut result = view(&left);
            operation(&mut result, &view(&right));
            result
        };
        assert_eq!(combined(View::and), view(&(&left & &right)));
        assert_eq!(combined(View::or), view(&(&left | &right)));
        assert_eq!(combined(View::and_not), view(&(&left - &right)));
        assert_eq!((view(&left).count(), view(&left).any()), (left.len(), !left.is_empty()));

        let start = random.usize(..2000);
        let end = start + random.usize(..1000);
        let within = left.range(Node::new(start)..Node::new(end));
        assert_eq!(view(&left).count_in(start..end), within.clone().count());
        assert_eq!(view(&left).next_in(start..end), within.copied().next());
        assert_eq!(View::<Node>::full(start).count(), start);
    }
}
