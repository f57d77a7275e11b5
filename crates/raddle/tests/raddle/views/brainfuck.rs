//! Brainfuck, against an interpreter of its text.

use raddle::Language;

use super::{Judge, Tally, Tree, seeds};

const KINDS: [&str; 5] = ["add", "move", "output", "input", "while"];
const MOST_STEPS: u64 = 300_000;

/// No two runs of one command follow each other. With `comes_back`, the moves add up to nothing.
fn commands(tree: &mut Tree, depth: u32, comes_back: bool) {
    let mut offset = 0;
    let run = |tree: &mut Tree, kind, signs: [&str; 2], amount: isize| {
        let text = signs[usize::from(amount < 0)].repeat(amount.unsigned_abs());
        let is_apart = amount != 0 && !tree.text.ends_with(&text[..1]);
        is_apart.then(|| tree.leaf(kind, text.len(), &text)).map_or(0, |_| amount)
    };
    for _ in 0..tree.random.usize(1..if tree.open.is_none() { 40 } else { 6 }) {
        let amount = tree.random.isize(-3..=4);
        match tree.random.u8(..if depth == 0 { 8 } else { 12 }) {
            0..4 => _ = run(tree, "add", ["+", "-"], amount),
            4..7 => offset += run(tree, "move", [">", "<"], amount),
            7 if amount == 0 => _ = tree.leaf("input", 1, ","),
            7 => _ = tree.leaf("output", 1, "."),
            choice => {
                tree.node("while", 0, |tree, _| {
                    tree.say("[");
                    commands(tree, depth - 1, choice > 8);
                    tree.say("]");
                });
            }
        }
    }
    if comes_back && offset != 0 {
        run(tree, "add", ["+", "-"], -1);
        run(tree, "move", [">", "<"], -offset);
    }
}

#[derive(Default)]
struct Machine {
    tape: Vec<u8>,
    at: usize,
    output: Vec<u8>,
    counts: Vec<u64>,
    steps: u64,
}

enum Stop {
    /// At this offset in the text.
    OffTheTape(usize),
    TooLong,
}

impl Machine {
    fn run(&mut self, tree: &Tree, node: usize) -> Result<(), Stop> {
        self.steps += 1;
        (self.steps < MOST_STEPS).then_some(()).ok_or(Stop::TooLong)?;
        self.counts[node] += 1;
        if tree[node].kind == "while" {
            while self.tape[self.at] != 0 {
                tree[node].children.iter().try_for_each(|&child| self.run(tree, child))?;
                self.steps += 1;
                (self.steps < MOST_STEPS).then_some(()).ok_or(Stop::TooLong)?;
            }
            return Ok(());
        }
        for offset in tree[node].span.clone() {
            match tree.text.as_bytes()[offset] {
                b'+' => self.tape[self.at] = self.tape[self.at].wrapping_add(1),
                b'-' => self.tape[self.at] = self.tape[self.at].wrapping_sub(1),
                b'>' => {
                    self.at = Some(self.at + 1).filter(|&at| at < self.tape.len()).ok_or(Stop::OffTheTape(offset))?
                }
                b'<' => self.at = self.at.checked_sub(1).ok_or(Stop::OffTheTape(offset))?,
                b'.' => self.output.push(self.tape[self.at]),
                _ => {}
            }
        }
        Ok(())
    }
}

#[test]
fn brainfuck_runs_as_its_interpreter_does_and_its_views_are_true() {
    let (mut tally, mut endings) = (Tally::default(), [0; 2]);
    for seed in seeds(200) {
        let mut tree = Tree::new(seed);
        let start = tree.random.usize(..12);
        (start > 0).then(|| tree.leaf("move", start, &">".repeat(start)));
        commands(&mut tree, 3, false);
        let (tree, mut judge) = (&tree, Judge::new(&tree, Language::Brainfuck, &mut tally));
        let text = |node: usize| &tree.text[tree[node].span.clone()];
        let is_only =
            |node, commands: &str| text(node)[1..text(node).len() - 1].chars().all(|it| commands.contains(it));
        let counts_itself = |node| {
            let (mut offset, mut step) = (0, 0);
            for command in text(node).chars() {
                offset += i32::from(command == '>') - i32::from(command == '<');
                step += if offset == 0 { i32::from(command == '+') - i32::from(command == '-') } else { 0 };
            }
            is_only(node, "+-<>") && offset == 0 && step % 2 != 0
        };
        let is_single = |node: usize| tree[node].children.len() == 1;
        judge.exact("run", &KINDS, |node| tree[node].detail > 1);
        judge.exact("loop", &KINDS, |node| tree[node].kind == "while");
        judge.exact("clear", &["while"], |node| counts_itself(node) && is_single(node));
        judge.exact("multiply", &["while"], |node| counts_itself(node) && !is_single(node));
        judge.exact("scan", &["while"], |node| is_only(node, "<>") && is_single(node));
        let is_dead = |node| {
            let before = |it: usize| tree.text[..tree[it].span.start].chars().last();
            tree.around(node).any(|it| tree[it].kind == "while" && before(it).is_none_or(|last| last == ']'))
        };
        judge.exact("dead", &KINDS, is_dead);

        let mut machine = Machine { tape: vec![0; 1 << 20], counts: vec![0; tree.nodes.len()], ..Machine::default() };
        let end = tree.ids().filter(|&node| tree[node].parent.is_none()).try_for_each(|node| machine.run(tree, node));
        let (status, message) = match end {
            Err(Stop::TooLong) => continue,
            Err(Stop::OffTheTape(offset)) => {
                (1, format!("t.bf:1:{}: error: this move leaves the tape of 1048576 cells\n", offset + 1))
            }
            Ok(()) => (0, String::new()),
        };
        assert_eq!(judge.run("t.bf"), (status, machine.output, message), "{}", tree.text);
        judge.exact("executed", &KINDS, |node| machine.counts[node] > 0 && !is_dead(node));
        endings[status as usize] += 1;
    }
    assert!(endings.iter().all(|&count| count >= 5), "{endings:?}");
    tally.finish();
}
