//! Runs a generated C program by recursion, and notes each value that each node has.

use std::collections::BTreeMap;

use super::Tree;
use super::c::{ARRAY, SCALAR};

/// The calls and the rounds of loops that lead to a place.
type Path = Vec<usize>;

pub struct Run<'a> {
    tree: &'a Tree,
    pub output: String,
    pub counts: Vec<u64>,
    /// For each node, its value in each thread that has come by each path.
    values: Vec<BTreeMap<Path, Vec<u32>>>,
    variables: Vec<[u32; 4]>,
    path: Path,
    thread: u32,
}

pub fn apply(operator: usize, a: u32, b: u32) -> u32 {
    [a.wrapping_add(b), a.wrapping_mul(b), a ^ b, u32::from(a < b), a & b][operator]
}

impl<'a> Run<'a> {
    /// The last function is the program.
    pub fn of(tree: &'a Tree, threads: u32) -> Self {
        let (size, output, path) = (tree.nodes.len(), String::new(), Vec::new());
        let (counts, values, variables) = (vec![0; size], vec![BTreeMap::new(); size], vec![[0; 4]; size]);
        let mut run = Self { tree, output, counts, values, variables, path, thread: 0 };
        for thread in 0..threads {
            run.thread = thread;
            run.evaluate(tree.ids().rfind(|&node| tree[node].parent.is_none()).unwrap());
        }
        run
    }

    fn evaluate(&mut self, node: usize) -> u32 {
        let (tree, detail) = (self.tree, self.tree[node].detail);
        self.counts[node] += 1;
        let value = match (tree[node].kind, &tree[node].children[..]) {
            ("literal", _) => detail as u32,
            ("thread", _) => self.thread,
            ("name", _) => self.variables[detail][0],
            ("deref", &[index]) => {
                let index = self.evaluate(index);
                self.variables[detail][index as usize]
            }
            ("binary", &[left, right]) => apply(detail, self.evaluate(left), self.evaluate(right)),
            ("if" | "conditional", &[test, yes, no]) => {
                let arm = if self.evaluate(test) == 0 { no } else { yes };
                self.evaluate(arm)
            }
            ("call", &[argument]) => {
                self.variables[detail + 1][0] = self.evaluate(argument);
                self.along(node, detail)
            }
            ("declare", first) if detail == SCALAR || detail == ARRAY => {
                self.variables[node] = [first.first().map_or(0, |&first| self.evaluate(first)); 4];
                0
            }
            ("assign", &[target, value]) => {
                self.counts[target] += 1;
                let index = tree[target].children.first().map_or(0, |&index| self.evaluate(index));
                self.variables[tree[target].detail][index as usize] = self.evaluate(value);
                0
            }
            ("for", &[counter, test, step, body]) => {
                let mut round = self.evaluate(counter) as usize;
                while self.along(round, test) != 0 {
                    self.along(round, body);
                    self.evaluate(step);
                    (self.variables[counter][0], round) = (self.variables[counter][0] + 1, round + 1);
                }
                0
            }
            ("show", &[value]) => {
                let value = self.evaluate(value);
                self.output += &format!("{value} ");
                0
            }
            (_, children) => children.iter().fold(0, |_, &child| self.evaluate(child)),
        };
        self.values[node].entry(self.path.clone()).or_default().push(value);
        value
    }

    fn along(&mut self, step: usize, node: usize) -> u32 {
        self.path.push(step);
        let value = self.evaluate(node);
        self.path.pop();
        value
    }

    /// For each time that the loop around a node was entered, the rounds in which the node has run, with its values.
    fn series(&self, node: usize) -> Vec<Vec<(u32, u32)>> {
        let mut series = BTreeMap::<&[usize], Vec<_>>::new();
        for (path, values) in &self.values[node] {
            path.split_last()
                .into_iter()
                .for_each(|(&round, entry)| series.entry(entry).or_default().push((round as u32, values[0])));
        }
        // What declares the counter is not in a round.
        let is_in_round =
            self.tree.around(node).find(|&it| self.tree[it].kind == "for").is_some_and(|it| node > it + 2);
        series.into_values().filter(|_| is_in_round).collect()
    }

    pub fn varies(&self, node: usize) -> bool {
        self.series(node).iter().any(|series| series.iter().any(|it| it.1 != series[0].1))
    }

    /// Whether some three of its values are not on a line.
    pub fn is_irregular(&self, node: usize) -> bool {
        let bends = |three: &[(u32, u32)]| {
            let [first, second] =
                [0, 1].map(|at| (three[at + 1].0 - three[at].0, three[at + 1].1.wrapping_sub(three[at].1)));
            first.1.wrapping_mul(second.0) != second.1.wrapping_mul(first.0)
        };
        self.series(node).iter().any(|series| series.windows(3).any(bends))
    }

    pub fn diverges(&self, node: usize) -> bool {
        self.values[node].values().any(|values| values.iter().any(|&value| value != values[0]))
    }
}
