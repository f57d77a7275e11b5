//! Brainfuck, from source to SSA. Runs and the loops that are idioms are views, which lowering reads.
//!
//! Internal to raddle: its interface may change in any release.

#![forbid(unsafe_code)]

mod lower;

use Kind::*;
use raddle_base::{Id, Result, Source, Table, View};
use raddle_syntax::{Lexer, Lexicon, Name, Names, Node, NodeId, Outline, Site, Spec, Token, TokenId, Tree, Views};

const WORDS: [&str; 9] = ["+", "-", ">", "<", ".", ",", "[", "]", ""];
/// So many zeros lie beyond each end of the tape. An idiom that reaches no further needs one check at most.
const MARGIN: i64 = 4096;

raddle_syntax::kinds! {
    /// The first link of the first two is their amount.
    #[allow(missing_docs)]
    pub enum Kind { Add "add"; Move "move"; Output "output"; Input "input"; Open "open"; Loop "while" LOOPS; }
}

/// A program, with its views.
pub struct Program {
    tokens: Vec<Token>,
    tree: Tree<Kind>,
    views: Views,
    /// For each opening bracket, its loop.
    loops: Table<NodeId, NodeId>,
    /// Loops that end where they began; that also only add multiples of a counting cell; and that only move.
    balanced: View<NodeId>,
    multiply: View<NodeId>,
    scan: View<NodeId>,
}

impl Program {
    /// Reads one. The error is at a bracket that has no partner.
    pub fn read(source: Source) -> Result<Self> {
        let (mut names, punctuators) = (Names::of(&WORDS), (0..8).map(|at| (WORDS[at], Name::new(at))).collect());
        let (is_space, brackets) = (|byte| !b"+-><.,[]".contains(&byte), &[(Name(6), Name(7))]);
        let lexicon = Lexicon::new(Spec { is_space, punctuators, brackets, ..Spec::blank(Name(8)) });
        let tokens = Lexer::new(&lexicon, source, 0).tokens(&mut names);
        raddle_syntax::match_brackets(&tokens, &lexicon, &names)?;
        let (mut tree, mut loops, mut open, mut at) = (Tree::with_capacity(0), Table::new(), Vec::new(), 0);
        for run in tokens[..tokens.len() - 1].chunk_by(|a, b| a.text == b.text && a.text.0 < 4) {
            let (word, id) = (run[0].text.index(), loops.push(NodeId::NONE));
            let kind = [Add, Add, Move, Move, Output, Input, Open, Loop][word];
            open.extend((kind == Open).then_some((id, at)));
            let (first, start) = if kind == Loop { open.pop().expect("brackets match") } else { (id, at) };
            let (span, amount) = ([start, at + run.len()].map(TokenId::new), run.len() as i32 * [1, -1][word % 2]);
            tree.push(Node { kind, detail: 0, token: span[0], span, first, links: [amount as u32, 0] });
            (loops[first], at) = (id, at + run.len());
        }
        let [balanced, multiply, scan] = [(); 3].map(|()| View::empty(loops.len()));
        let mut program =
            Self { tokens, tree, views: Views::of_commands(loops.len()), loops, balanced, multiply, scan };
        program.tree.view(&[Loop]).iter().for_each(|id| program.classify(id));
        Ok(program)
    }

    fn amount(&self, node: NodeId) -> i64 {
        (self.tree[node].links[0] as i32).into()
    }

    /// The nodes in a loop that has no loop in it.
    fn body(&self, id: NodeId) -> impl Iterator<Item = NodeId> + use<> {
        (self.tree[id].first.0 + 1..id.0).map(NodeId)
    }

    fn classify(&mut self, id: NodeId) {
        // The cell is zero at the start and after any loop, so a loop that stands there never runs.
        if self.tree[id].first.0.checked_sub(1).is_none_or(|before| self.tree[NodeId(before)].kind == Loop) {
            self.views.kill(self.tree.range(id));
        }
        let (mut offset, mut reach, mut step, mut drifts) = (0, 0, 0, false);
        for child in self.tree.children(id) {
            match self.tree[child].kind {
                Move => (offset, reach) = (offset + self.amount(child), reach + self.amount(child).abs()),
                Add if offset == 0 => step += self.amount(child),
                Add | Open => {}
                kind => (reach, drifts) = (MARGIN + 1, drifts || (kind == Loop && !self.balanced.contains(child))),
            }
        }
        let own = || id.index()..id.index() + 1;
        self.balanced.fill(own(), offset == 0 && !drifts);
        self.multiply.fill(own(), reach <= MARGIN && offset == 0 && step % 2 != 0);
        self.scan.fill(own(), reach <= MARGIN && offset != 0 && self.body(id).count() == 1);
    }
}

impl Outline for Program {
    fn count(&self) -> usize {
        self.loops.len()
    }

    fn names(&self) -> Vec<&'static str> {
        Views::names::<Kind>().filter(|&name| name != "open").chain(["run", "clear", "multiply", "scan"]).collect()
    }

    fn view(&self, name: &str) -> Option<View<NodeId>> {
        Some(match name {
            "run" => self.tree.view(&[Add, Move]).iter().filter(|&id| self.amount(id).abs() > 1).collect(),
            "clear" => self.multiply.iter().filter(|&id| self.body(id).count() == 1).collect(),
            "multiply" => self.multiply.iter().filter(|&id| self.body(id).count() > 1).collect(),
            "scan" => self.scan.clone(),
            _ => self.views.named(&self.tree, name)?,
        })
    }

    fn site(&self, id: NodeId) -> Site {
        let Node { kind, first, span: [start, end], .. } = self.tree[id];
        let [anchor, last] = [start.index(), end.index() - 1].map(|token| self.tokens[token].position);
        Site { first, anchor, extent: (kind != Open).then_some((anchor, last, 1)) }
    }
}
