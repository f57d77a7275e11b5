//! C and CUDA C. All values are `unsigned`, so every program has a meaning. The variable of node 7 is `v7`.

use raddle::Language;

use super::c_run::Run;
use super::{Judge, Tally, Tree, proof, seeds};

pub const OPERATORS: [&str; 5] = ["+", "*", "^", "<", "&"];
/// The details of declarations. All but the last two only stand there.
const TYPES: [&str; 5] = ["double @ = 1.5", "quad @", "struct pair @", "unsigned @[4] = {0}", "unsigned @ = "];
pub const ARRAY: usize = 3;
pub const SCALAR: usize = 4;
/// The detail of a function that is always inlined, and of a loop that is to be unrolled.
const FORCED: usize = 1;
const VALUES: [&str; 6] = ["literal", "name", "binary", "conditional", "call", "deref"];
const CODE: [&str; 7] = ["literal", "name", "binary", "conditional", "call", "deref", "assign"];

#[derive(Clone, Default)]
struct Scope {
    is_cuda: bool,
    functions: Vec<usize>,
    arrays: Vec<usize>,
    readable: Vec<usize>,
    writable: Vec<usize>,
}

fn pick(tree: &mut Tree, among: &[usize]) -> Option<usize> {
    tree.random.choice(among).copied()
}

fn name(tree: &mut Tree, variable: usize) {
    tree.leaf("name", variable, &format!("v{variable}"));
}

fn literal(tree: &mut Tree, value: usize) {
    tree.leaf("literal", value, &format!("{value}u"));
}

fn element(tree: &mut Tree, scope: &Scope, array: usize) {
    tree.node("deref", array, |tree, _| {
        tree.say(&format!("v{array}["));
        binary(tree, 4, |tree| value(tree, scope, 0), |tree| literal(tree, 3));
        tree.say("]");
    });
}

/// Its own text has no parentheses at either end.
fn binary(tree: &mut Tree, operator: usize, left: impl FnOnce(&mut Tree), right: impl FnOnce(&mut Tree)) {
    tree.node("binary", operator, |tree, _| {
        left(tree);
        tree.say(&format!(" {} ", OPERATORS[operator]));
        right(tree);
    });
}

fn value(tree: &mut Tree, scope: &Scope, depth: u32) {
    let operand = |tree: &mut Tree| {
        tree.say("(");
        value(tree, scope, depth - 1);
        tree.say(")");
    };
    let choices = [&scope.readable, &scope.functions, &scope.arrays].map(|among| pick(tree, among));
    match (tree.random.u8(..if depth == 0 { 5 } else { 13 }), choices) {
        (0..3, [Some(variable), ..]) => name(tree, variable),
        (3, _) if scope.is_cuda && tree.random.bool() => _ = tree.leaf("thread", 0, "threadIdx.x"),
        (5..9, _) => {
            let operator = tree.random.usize(..OPERATORS.len());
            binary(tree, operator, operand, operand);
        }
        (9, _) => {
            tree.node("conditional", 0, |tree, _| {
                for mark in ["", " ? ", " : "] {
                    tree.say(mark);
                    operand(tree);
                }
            });
        }
        (10 | 11, [_, Some(callee), _]) => {
            tree.node("call", callee, |tree, _| {
                tree.say(&format!("f{callee}("));
                value(tree, scope, depth - 1);
                tree.say(")");
            });
        }
        (12, [.., Some(array)]) => element(tree, scope, array),
        _ => {
            let number = tree.random.usize(..4);
            literal(tree, number);
        }
    }
}

fn declare(tree: &mut Tree, ty: usize, first: impl FnOnce(&mut Tree)) -> usize {
    let (before, after) = TYPES[ty].split_once('@').unwrap();
    tree.say(before);
    let variable = tree.node("declare", ty, |tree, id| {
        tree.say(&format!("v{id}{after}"));
        (ty == SCALAR).then(|| first(tree));
    });
    tree.say("; ");
    variable
}

fn block(tree: &mut Tree, mut scope: Scope, depth: u32, last: impl FnOnce(&mut Tree, &Scope)) {
    tree.node("block", 0, |tree, _| {
        tree.say("{\n");
        (0..tree.random.usize(1..6)).for_each(|_| statement(tree, &mut scope, depth));
        last(tree, &scope);
        tree.say("}");
    });
}

/// An effect that no pass may remove.
fn show(tree: &mut Tree, scope: &Scope) {
    tree.node("show", 0, |tree, _| {
        tree.say("show(");
        value(tree, scope, 2);
        tree.say(");\n");
    });
}

fn statement(tree: &mut Tree, scope: &mut Scope, depth: u32) {
    let (is_forced, choices) =
        (tree.random.usize(..2), [&scope.writable, &scope.arrays].map(|among| pick(tree, among)));
    match (tree.random.u8(..if depth == 0 { 11 } else { 16 }), choices) {
        (0, _) => {
            let ty = tree.random.usize(..SCALAR);
            let variable = declare(tree, ty, |_| {});
            scope.arrays.extend((ty == ARRAY).then_some(variable));
        }
        (choice @ 1..4, [Some(variable), array]) => {
            tree.node("assign", 0, |tree, _| {
                match array.filter(|_| choice == 1) {
                    Some(array) => element(tree, scope, array),
                    None => name(tree, variable),
                }
                tree.say(" = ");
                value(tree, scope, 2);
            });
            tree.say("; ");
        }
        (4, [Some(variable), _]) => {
            let escapes = tree.random.bool();
            tree.say(if escapes { "seen = " } else { "(void)" });
            tree.leaf(if escapes { "escape" } else { "address" }, variable, &format!("&v{variable}"));
            tree.say("; ");
        }
        (5, _) => show(tree, scope),
        (11..14, _) => {
            tree.node("if", 0, |tree, _| {
                tree.say("if (");
                value(tree, scope, 1);
                for mark in [") ", " else "] {
                    tree.say(mark);
                    block(tree, scope.clone(), depth - 1, |_, _| {});
                }
            });
        }
        (14.., _) => {
            tree.say(["\n#pragma nounroll\n", "\n#pragma unroll\n"][is_forced]);
            tree.node("for", is_forced, |tree, _| {
                tree.say("for (");
                let (counter, mut inner) = (declare(tree, SCALAR, |tree| literal(tree, 0)), scope.clone());
                binary(tree, 3, |tree| name(tree, counter), |tree| literal(tree, 5));
                tree.say("; ");
                tree.leaf("step", counter, &format!("v{counter}++"));
                tree.say(") ");
                inner.readable.extend([counter; 2]);
                block(tree, inner, depth - 1, show);
            });
        }
        _ => {
            let variable = declare(tree, SCALAR, |tree| value(tree, scope, 2));
            scope.readable.push(variable);
            scope.writable.push(variable);
        }
    }
}

fn generate(seed: u64, is_cuda: bool) -> Tree {
    let (mut tree, mut scope) = (Tree::new(seed), Scope { is_cuda, ..Scope::default() });
    let device = if is_cuda { "__device__ " } else { "" };
    tree.say(if is_cuda {
        "typedef float4 quad;\n"
    } else {
        "typedef int quad __attribute__((vector_size(16)));\nint printf(const char *, ...);\n"
    });
    tree.say(&format!(
        "struct pair {{ int a, b; }};\n{device}unsigned *volatile seen;\n#define show(x) printf(\"%u \", x)\n"
    ));
    for is_main in [false, false, false, true] {
        let is_forced = tree.random.usize(..2);
        let inlining = ["noinline", "always_inline"][is_forced];
        tree.say(&match (is_main, is_cuda) {
            (true, true) => "__global__ void ".into(),
            (true, false) => "int ".into(),
            _ => format!("static {device}__attribute__(({inlining})) unsigned "),
        });
        let function = tree.node("function", is_forced, |tree, id| {
            let mut scope = scope.clone();
            if is_main {
                tree.say(if is_cuda { "kernel(void) " } else { "main(void) " });
            } else {
                tree.say(&format!("f{id}(unsigned "));
                let parameter = tree.node("parameter", SCALAR, |tree, id| tree.say(&format!("v{id}")));
                (scope.readable, scope.writable) = (vec![parameter], vec![parameter]);
                tree.say(") ");
            }
            let depth = if is_main { 3 } else { tree.random.u32(..2) };
            block(tree, scope, depth, |tree, scope| match is_main {
                true => show(tree, scope),
                false => {
                    tree.node("return", 0, |tree, _| {
                        tree.say("return ");
                        value(tree, scope, 2);
                        tree.say(";");
                    });
                }
            });
        });
        scope.functions.push(function);
        tree.say("\n");
    }
    tree
}

/// What constants, branches and assignments make of each other, found by going over all of it until nothing changes.
struct Flow<'a> {
    tree: &'a Tree,
    dead: Vec<bool>,
}

impl<'a> Flow<'a> {
    fn new(tree: &'a Tree) -> Self {
        let mut flow = Self { tree, dead: vec![false; tree.nodes.len()] };
        loop {
            let dead = Vec::from_iter(tree.ids().map(|node| tree.around(node).any(|it| flow.is_cut_off(it))));
            if std::mem::replace(&mut flow.dead, dead) == flow.dead {
                return flow;
            }
        }
    }

    fn is_cut_off(&self, node: usize) -> bool {
        match self.tree[node].parent.map(|parent| (self.tree[parent].kind, &self.tree[parent].children[..])) {
            None => {
                self.tree.ids().any(|it| it > node && self.tree[it].parent.is_none()) && !self.is_named(&["call"], node)
            }
            Some(("if" | "conditional", &[test, yes, no])) => {
                self.constant(test).is_some_and(|value| node == if value == 0 { yes } else { no })
            }
            _ => false,
        }
    }

    fn is_named(&self, kinds: &[&str], definition: usize) -> bool {
        self.tree
            .ids()
            .any(|it| !self.dead[it] && kinds.contains(&self.tree[it].kind) && self.tree[it].detail == definition)
    }

    fn is_target(&self, node: usize) -> bool {
        self.tree[node].parent.is_some_and(|parent| self.tree[parent].kind == "assign" && parent + 1 == node)
    }

    fn writes(&self, node: usize, variable: usize) -> bool {
        let is_write = self.tree[node].kind == "step" || (self.tree[node].kind == "name" && self.is_target(node));
        is_write && !self.dead[node] && self.tree[node].detail == variable
    }

    fn is_mutable(&self, variable: usize) -> bool {
        self.tree.ids().any(|node| self.writes(node, variable))
    }

    fn is_addressed(&self, variable: usize) -> bool {
        self.is_named(&["address", "escape"], variable)
    }

    /// The only value that a variable is given.
    fn first(&self, variable: usize) -> Option<usize> {
        let is_fixed = !self.is_mutable(variable) && !self.is_addressed(variable);
        self.tree[variable].children.first().copied().filter(|_| is_fixed)
    }

    fn constant(&self, node: usize) -> Option<u32> {
        let (detail, child) = (self.tree[node].detail, |index: usize| self.constant(self.tree[node].children[index]));
        match self.tree[node].kind {
            "literal" => Some(detail as u32),
            "name" => self.constant(self.first(detail)?),
            "binary" => Some(super::c_run::apply(detail, child(0)?, child(1)?)),
            "conditional" => child(if child(0)? == 0 { 2 } else { 1 }),
            _ => None,
        }
    }

    fn is_pure(&self, node: usize) -> bool {
        self.tree.within(node).filter(|&it| !self.dead[it]).all(|it| match self.tree[it].kind {
            "call" => self.is_pure(self.tree[it].detail),
            kind => !["show", "escape"].contains(&kind),
        })
    }

    /// Whether it is arithmetic on numbers and on these variables.
    fn is_made_of(&self, node: usize, is_allowed: &dyn Fn(usize) -> bool) -> bool {
        self.tree.within(node).all(|it| match self.tree[it].kind {
            "name" => is_allowed(self.tree[it].detail),
            kind => kind == "literal" || kind == "binary",
        })
    }

    fn is_uniform(&self, variable: usize) -> bool {
        self.first(variable).is_some_and(|first| self.is_made_of(first, &|it| self.is_uniform(it)))
    }
}

#[test]
fn the_views_of_c_are_true() {
    let mut tally = Tally::default();
    for tree in seeds(40).map(|seed| generate(seed, false)) {
        let (mut judge, tree, flow) = (Judge::new(&tree, Language::C, &mut tally), &tree, Flow::new(&tree));
        let (run, all) = (Run::of(tree, 1), [&CODE[..], &["declare", "parameter", "function", "if", "for"]].concat());
        let (kind, detail) = (|node: usize| tree[node].kind, |node: usize| tree[node].detail);
        let sorted = |text: &str| std::collections::BTreeSet::from_iter(text.split(' ').map(String::from));
        assert_eq!(sorted(str::from_utf8(&judge.run("test.c").1).unwrap()), sorted(&run.output), "{}", tree.text);

        for (view, kinds) in [
            ("def", &["declare", "parameter", "function"][..]),
            ("ref", &["name"]),
            ("call", &["call"]),
            ("loop", &["for"]),
            ("fn", &["function"]),
        ] {
            judge.exact(view, &all, |node| kinds.contains(&kind(node)));
        }
        judge.exact("leaf", &CODE, |node| tree[node].children.is_empty());
        judge.exact("group", &CODE, |node| !tree[node].children.is_empty());
        judge.check("first", &VALUES, |node| {
            let parent = tree[node].parent.filter(|&it| kind(it) == "binary")?;
            // A comparison is an `int`, which may have a conversion around it.
            tree.within(parent).all(|it| (kind(it), detail(it)) != ("binary", 3)).then_some(parent + 1 == node)
        });
        for (view, types) in
            [("float", &[0][..]), ("vec", &[1]), ("aggregate", &[2, 3]), ("int", &[4]), ("unboxed", &[0, 4])]
        {
            judge.exact(view, &["declare", "parameter"], |node| types.contains(&detail(node)));
        }
        judge.exact("deref", &CODE, |node| kind(node) == "deref");
        judge.check("tail", &VALUES, |node| {
            let is_arm = |it: &usize| tree[*it].parent.is_some_and(|up| kind(up) == "conditional" && up + 1 != *it);
            let top = tree.around(node).find(|it| !is_arm(it)).and_then(|it| tree[it].parent)?;
            // A value that is converted is not the one that is returned.
            let is_converted = tree.within(top).any(|it| (kind(it), detail(it)) == ("binary", 3));
            proof(kind(top) == "return" && !is_converted, kind(top) != "return")
        });

        let live = |node: usize| (!flow.dead[node]).then_some(());
        let scalar = |node: usize| (detail(node) == SCALAR).then_some(());
        judge.exact("dead", &all, |node| flow.dead[node]);
        judge.check("const", &VALUES, |node| live(node).map(|()| flow.constant(node).is_some()));
        judge.check("mutable", &["declare", "parameter"], |node| scalar(node).map(|()| flow.is_mutable(node)));
        judge.check("address-taken", &["declare", "parameter"], |node| scalar(node).map(|()| flow.is_addressed(node)));
        judge.check("pure", &["call", "binary", "function"], |node| {
            // An array is memory, which counts as an effect.
            let has_array = |it: usize| (kind(it), detail(it)) == ("declare", ARRAY);
            live(node).and(proof(flow.is_pure(node) && !tree.ids().any(has_array), !flow.is_pure(node)))
        });
        judge.profile(&all, &run.counts);

        let has_run = |node: usize| run.counts[node] > 0;
        let has_escaped = |node| tree.ids().any(|it| (kind(it), detail(it)) == ("escape", node) && has_run(it));
        judge.check("escapes", &["declare"], |node| proof(has_escaped(node), !flow.is_named(&["escape"], node)));
        judge.check("local-memory", &["declare"], |node| {
            scalar(node).and(proof(has_escaped(node), !flow.is_named(&["escape"], node)))
        });
        judge.check("inlined", &["call"], |node| {
            proof(has_run(node) && detail(detail(node)) == FORCED, detail(detail(node)) != FORCED)
        });
        judge
            .check("unrolled", &["for"], |node| proof(has_run(node) && detail(node) == FORCED, detail(node) != FORCED));

        let is_value = |node: usize| has_run(node) && !flow.is_target(node) && flow.constant(node).is_none();
        let in_body =
            |node: usize| tree.around(node).find(|&it| kind(it) == "for").filter(|&it| node >= tree[it].children[3]);
        judge.check("invariant", &VALUES, |node| {
            let is_steady = |around: usize, variable: usize| {
                variable < around
                    && !flow.is_addressed(variable)
                    && !tree.within(around).any(|it| flow.writes(it, variable))
            };
            let is_plain = in_body(node).is_some_and(|around| flow.is_made_of(node, &|it| is_steady(around, it)));
            proof(is_plain && is_value(node), run.varies(node) || !tree.around(node).any(|it| kind(it) == "for"))
        });
        judge.check("induction", &VALUES, |node| {
            let is_counter = kind(node) == "name" && in_body(node).is_some_and(|around| detail(node) == around + 1);
            proof(
                is_counter && is_value(node),
                run.is_irregular(node) || !tree.around(node).any(|it| kind(it) == "for"),
            )
        });
    }
    tally.finish();
}

#[test]
fn uniform_values_are_the_same_in_all_threads() {
    let mut tally = Tally::default();
    for tree in seeds(40).map(|seed| generate(seed, true)) {
        let (flow, run) = (Flow::new(&tree), Run::of(&tree, 4));
        Judge::new(&tree, Language::Cuda, &mut tally).check("uniform", &VALUES, |node| {
            let is_value = run.counts[node] > 0 && !flow.is_target(node);
            proof(is_value && flow.is_made_of(node, &|it| flow.is_uniform(it)), run.diverges(node))
        });
    }
    tally.finish();
}

#[test]
fn vectorized_accesses_have_neighbours() {
    let mut tally = Tally::default();
    for seed in seeds(20) {
        let mut tree = Tree::new(seed);
        let mut read = Vec::from_iter((0..16).filter(|_| tree.random.bool()));
        tree.random.shuffle(&mut read);
        tree.say("struct __align__(16) row { float x[16]; };\n__global__ void k(float *out, const row *in) { *out = 1");
        for &index in &read {
            tree.say(" + ");
            tree.leaf("deref", index, &format!("in->x[{index}]"));
        }
        tree.say("; }");
        Judge::new(&tree, Language::Cuda, &mut tally).check("vectorized", &["deref"], |node| {
            let index = tree[node].detail;
            proof(read.contains(&(index ^ 1)), (1..4).all(|other| !read.contains(&(index ^ other))))
        });
    }
    tally.finish();
}
