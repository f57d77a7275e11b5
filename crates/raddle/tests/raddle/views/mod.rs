//! Each view against a slow, plain reference, on generated programs.
//!
//! A generator keeps a tree of its own, which the reference walks by recursion and runs with an interpreter. Where a
//! view is exact, the two must agree. Where it is a proof, it must hold in the run, and cover the plain cases.

mod brainfuck;
mod c;
mod c_run;
mod ir;
mod lisp;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::{Index, Range};

use fastrand::Rng;
use raddle::{Analysis, Language, Options, Program};

use crate::raddle;

struct Node {
    /// The name that queries know it by.
    kind: &'static str,
    /// A number, an operator or another node.
    detail: usize,
    children: Vec<usize>,
    parent: Option<usize>,
    span: Range<usize>,
}

/// A program and its tree, which grow together. A node stands before its children.
struct Tree {
    random: Rng,
    text: String,
    nodes: Vec<Node>,
    open: Option<usize>,
}

impl Index<usize> for Tree {
    type Output = Node;

    fn index(&self, node: usize) -> &Node {
        &self.nodes[node]
    }
}

impl Tree {
    fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), text: String::new(), nodes: Vec::new(), open: None }
    }

    fn say(&mut self, text: &str) {
        self.text += text;
    }

    /// All that `inside` writes belongs to it.
    fn node(&mut self, kind: &'static str, detail: usize, inside: impl FnOnce(&mut Self, usize)) -> usize {
        let (id, parent, start) = (self.nodes.len(), self.open, self.text.len());
        self.nodes.push(Node { kind, detail, children: Vec::new(), parent, span: start..start });
        parent.into_iter().for_each(|parent| self.nodes[parent].children.push(id));
        self.open = Some(id);
        inside(self, id);
        (self.open, self.nodes[id].span.end) = (parent, self.text.len());
        id
    }

    fn leaf(&mut self, kind: &'static str, detail: usize, text: &str) -> usize {
        self.node(kind, detail, |tree, _| tree.say(text))
    }

    fn ids(&self) -> Range<usize> {
        0..self.nodes.len()
    }

    /// The node, and those around it.
    fn around(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&it| self[it].parent)
    }

    /// The node, and those in it.
    fn within(&self, node: usize) -> impl Iterator<Item = usize> {
        (node..self.nodes.len()).take_while(move |&it| self.around(it).any(|outer| outer == node))
    }
}

/// How many nodes have been found in each view, and how many outside it.
#[derive(Default)]
struct Tally(BTreeMap<String, [usize; 2]>);

impl Tally {
    /// No reference may pass for want of cases.
    fn finish(self) {
        assert_eq!(Vec::from_iter(self.0.iter().filter(|it| it.1.contains(&0))), []);
    }
}

struct Judge<'a> {
    tree: &'a Tree,
    analysis: Analysis,
    tally: &'a mut Tally,
}

impl<'a> Judge<'a> {
    fn new(tree: &'a Tree, language: Language, tally: &'a mut Tally) -> Self {
        let mut program = Program::new();
        program.add_source("test", language, &*tree.text);
        let analysis = program.analyze(&Options::default()).unwrap_or_else(|error| panic!("{error}\n{}", tree.text));
        Self { tree, analysis, tally }
    }

    /// Runs the program plainly and with counters, and keeps the profile. Gives the status, the output and the messages.
    fn run(&mut self, name: &str) -> (i32, Vec<u8>, String) {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(name), &self.tree.text).unwrap();
        let run = |option| {
            let output = raddle().args(["run", option, name]).current_dir(&folder).output().unwrap();
            (output.status.code().unwrap(), output.stdout, String::from_utf8(output.stderr).unwrap())
        };
        let plain = run("-O2");
        assert_eq!(run("--profile"), plain, "{}", self.tree.text);
        self.analysis.add_profile(&fs::read(folder.path().join(format!("{name}.profile"))).unwrap()).unwrap();
        plain
    }

    /// Among the nodes of some kinds, `reference` says which must be in a view and which must not. It may leave some open.
    fn check(&mut self, view: &str, kinds: &[&str], reference: impl Fn(usize) -> Option<bool>) {
        let tree = self.tree;
        let starts = Vec::from_iter([0].into_iter().chain(tree.text.match_indices('\n').map(|it| it.0 + 1)));
        let offset = |(line, column): (u32, u32)| starts[line as usize - 1] + column as usize - 1;
        for kind in kinds {
            let [inside, outside] = ["", "!"].map(|not| {
                let matches = self.analysis.query(&format!("{kind} & {not}({view})")).unwrap();
                BTreeSet::from_iter(matches.iter().map(|it| (offset(it.start()), offset(it.end()))))
            });
            for node in tree.ids().filter(|&node| tree[node].kind == *kind) {
                let Range { start, end } = tree[node].span;
                let Some(wanted) = reference(node) else { continue };
                let found = [&inside, &outside].map(|spans| spans.contains(&(start, end)));
                let (before, text, after) = (&tree.text[..start], &tree.text[start..end], &tree.text[end..]);
                assert!(
                    found == [wanted, !wanted],
                    "`{view}` is {wanted} of this {kind}, not {found:?}:\n{before}«{text}»{after}"
                );
                self.tally.0.entry(view.into()).or_default()[usize::from(wanted)] += 1;
            }
        }
    }

    fn exact(&mut self, view: &str, kinds: &[&str], reference: impl Fn(usize) -> bool) {
        self.check(view, kinds, |node| Some(reference(node)));
    }

    /// `counts` says how often each node has run.
    fn profile(&mut self, kinds: &[&str], counts: &[u64]) {
        let (tree, most) = (self.tree, counts.iter().copied().max().unwrap());
        self.exact("executed", kinds, |node| tree.within(node).any(|it| counts[it] > 0));
        self.exact("hot", kinds, |node| tree.within(node).any(|it| counts[it] > 1 && 100 * counts[it] >= most));
    }
}

/// The verdict on a proof: it must be found in a plain case, and never where the run has refuted it.
fn proof(is_plain: bool, is_refuted: bool) -> Option<bool> {
    assert!(!(is_plain && is_refuted), "the reference contradicts itself");
    (is_plain || is_refuted).then_some(is_plain)
}

/// How many programs each test makes. `RADDLE_PROGRAMS` asks for more.
fn seeds(count: u64) -> Range<u64> {
    0..std::env::var("RADDLE_PROGRAMS").map_or(count, |count| count.parse().unwrap())
}
