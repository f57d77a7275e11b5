//! Times queries over the tree of a C file, for `cargo xtask bench queries`.
//!
//! `queries FILE 'call & !dead' ...` prints a line for each: its matches, and then in seconds its best time, that of a
//! walk, and its first time, which has to make the views that no earlier query has used.
//! The walk is over a tree of boxed nodes that know their facts already, so all that it does is to visit and to test.

use std::hint::black_box;
use std::time::{Duration, Instant};

use raddle::{Language, Options, Program};
use raddle_base::{Id, View};
use raddle_syntax::{NodeId, Outline};

struct Node {
    /// A bit for each view, and the top one for whether it stands for some text.
    facts: u8,
    children: Vec<Node>,
}

fn main() {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().expect("a file");
    let (text, mut program) = (std::fs::read(&path).expect("a file"), Program::new());
    let outline = raddle_lang_c::analyze(&path, &text, &Default::default()).expect("a sound file");
    program.add_source(&path, Language::C, text);
    let mut analysis = program.analyze(&Options::default()).expect("a sound file");
    for query in arguments {
        let terms =
            Vec::from_iter(query.split(" & ").map(|term| (term.trim_start_matches('!'), !term.starts_with('!'))));
        let views = Vec::from_iter(terms.iter().map(|term| outline.view(term.0).expect("a view")));
        let (tree, wanted) =
            (tree(&outline, &views), terms.iter().zip(0..).fold(1 << 7, |all, (it, at)| all | u8::from(it.1) << at));
        let start = Instant::now();
        let first = analysis.count(&query).map(|_| start.elapsed()).expect("a sound query");
        let (time, matches) = best(|| analysis.count(&query).expect("a sound query"));
        let (walk, found) = best(|| walk(black_box(&tree), wanted));
        assert_eq!(found, matches);
        println!("{matches} {} {} {}", time.as_secs_f64(), walk.as_secs_f64(), first.as_secs_f64());
    }
}

fn best(mut count: impl FnMut() -> usize) -> (Duration, usize) {
    let time = |_| {
        let (start, matches) = (Instant::now(), count());
        (start.elapsed(), matches)
    };
    (0..100).map(time).min().expect("there are rounds")
}

fn tree(outline: &dyn Outline, views: &[View<NodeId>]) -> Vec<Node> {
    let (mut roots, mut ids) = (Vec::new(), Vec::new());
    for (id, site) in (0..outline.count()).map(NodeId::new).map(|id| (id, outline.site(id))) {
        let kept = ids.partition_point(|&root| root < site.first);
        let facts = views
            .iter()
            .zip(0..)
            .fold(u8::from(site.extent.is_some()) << 7, |all, (it, at)| all | u8::from(it.contains(id)) << at);
        let children = roots.split_off(kept);
        roots.push(Node { facts, children });
        ids.splice(kept.., [id]);
    }
    roots
}

fn walk(nodes: &[Node], wanted: u8) -> usize {
    nodes.iter().map(|node| usize::from(node.facts == wanted) + walk(&node.children, wanted)).sum()
}
