//! The Lisp, against an interpreter. Every expression is made for a type, so no program fails. Node 7 defines `v7`.

use std::fmt;

use raddle::Language;

use super::{Judge, Tally, Tree, proof, seeds};

/// In the order of their views. A `Mixed` is an integer or a double, as the run has it.
#[derive(Clone, Copy, PartialEq)]
enum Ty {
    Int,
    Float,
    Vector,
    Map,
    Function,
    Bool,
    Mixed,
}
use Ty::*;

const TYPE_VIEWS: [(&str, Ty); 5] = [("int", Int), ("float", Float), ("vec", Vector), ("map", Map), ("fn", Function)];
/// Each one's name, result and arguments.
const PRIMITIVES: [(&str, Ty, &[Ty]); 11] = [
    ("bit-xor", Int, &[Int, Int]),
    ("bit-and", Int, &[Int, Int]),
    ("-", Int, &[Int, Int]),
    ("count", Int, &[Vector]),
    ("count", Int, &[Map]),
    ("+", Float, &[Float, Mixed]),
    ("double", Float, &[Mixed]),
    ("+", Mixed, &[Mixed, Int]),
    ("<", Bool, &[Mixed, Mixed]),
    ("conj", Vector, &[Vector, Mixed]),
    ("assoc", Map, &[Map, Int, Mixed]),
];
const VALUES: [&str; 9] =
    ["literal", "local", "primitive", "if", "let", "invoke", "loop-form", "vector-literal", "function"];

/// The variables in sight, with their types. A function takes a `Mixed` and gives one.
#[derive(Clone, Default)]
struct Scope {
    locals: Vec<(usize, Ty)>,
    globals: Vec<usize>,
}

impl Scope {
    fn with(&self, variable: usize, ty: Ty) -> Self {
        Self { locals: [&self.locals[..], &[(variable, ty)]].concat(), ..self.clone() }
    }
}

fn form(
    tree: &mut Tree,
    kind: &'static str,
    detail: usize,
    head: &str,
    inside: impl FnOnce(&mut Tree, usize),
) -> usize {
    tree.node(kind, detail, |tree, id| {
        tree.say(&format!("({head}"));
        inside(tree, id);
        tree.say(")");
    })
}

fn clause(tree: &mut Tree, scope: &Scope, depth: u32) {
    tree.say(" [");
    let parameter = tree.node("parameter", 0, |tree, id| tree.say(&format!("v{id}")));
    tree.say("]");
    value(tree, &scope.with(parameter, Mixed), Mixed, depth);
}

fn binding(tree: &mut Tree, kind: &'static str, scope: &Scope, ty: Ty, depth: u32) -> usize {
    tree.node(kind, 0, |tree, id| {
        tree.say(&format!(" v{id}"));
        value(tree, scope, ty, depth);
    })
}

fn value(tree: &mut Tree, scope: &Scope, wanted: Ty, depth: u32) {
    let (inner, number) = (depth.saturating_sub(1), tree.random.usize(..5));
    let locals = Vec::from_iter(scope.locals.iter().filter(|it| it.1 == wanted || (wanted == Mixed && it.1 == Int)));
    let rows = Vec::from_iter((0..PRIMITIVES.len()).filter(|&row| PRIMITIVES[row].1 == wanted));
    let (local, row) = (tree.random.choice(locals), tree.random.choice(rows));
    let choice = tree.random.u8(..if depth == 0 { 3 } else { 16 });
    if wanted == Mixed && choice == 3 {
        let exact = [Int, Float][number % 2];
        return value(tree, scope, exact, depth);
    }
    tree.say(" ");
    match (choice, wanted, local, row) {
        (0 | 1, _, Some(&(local, _)), _) => tree.leaf("local", local, &format!("v{local}")),
        (4..8, _, _, Some(row)) => form(tree, "primitive", row, PRIMITIVES[row].0, |tree, _| {
            PRIMITIVES[row].2.iter().for_each(|&ty| value(tree, scope, ty, inner))
        }),
        (8 | 9, ..) => form(tree, "if", 0, "if", |tree, _| {
            [Bool, wanted, wanted].into_iter().for_each(|ty| value(tree, scope, ty, inner))
        }),
        (10 | 11, ..) => form(tree, "let", 0, "let [", |tree, _| {
            let ty = tree.random.choice([Int, Int, Float, Vector, Map, Function, Bool, Mixed]).unwrap();
            let variable = binding(tree, "binding", scope, ty, inner);
            tree.say("]");
            value(tree, &scope.with(variable, ty), wanted, inner);
        }),
        (12..15, Mixed, ..) => form(tree, "invoke", 0, "", |tree, _| {
            match tree.random.choice(&scope.globals).filter(|_| choice > 12) {
                Some(&global) => _ = tree.leaf("global", global, &format!("f{global}")),
                None => value(tree, scope, Function, inner),
            }
            value(tree, scope, Mixed, inner);
        }),
        (12, ..) => form(tree, "show", 0, "do (println", |tree, _| {
            value(tree, scope, Mixed, inner);
            tree.say(")");
            value(tree, scope, wanted, inner);
        }),
        (15, ..) => form(tree, "loop-form", 0, "loop [", |tree, id| {
            let variable = binding(tree, "variable", scope, wanted, inner);
            tree.say(&format!(" i{id} 0] (if (< i{id} 4) (recur"));
            value(tree, &scope.with(variable, wanted), wanted, inner);
            tree.say(&format!(" (+ i{id} 1)) v{variable})"));
        }),
        (_, Function, ..) => form(tree, "function", 0, "fn", |tree, _| clause(tree, scope, inner)),
        (_, Vector, ..) => tree.node("vector-literal", 0, |tree, _| {
            tree.say("[");
            value(tree, scope, Mixed, inner);
            // A vector of literals would be one literal.
            tree.say(" (thread-index)]");
        }),
        (_, Map, ..) => tree.leaf("empty", 0, "{}"),
        (_, Bool, ..) => tree.leaf("literal", number, ["false", "true"][number % 2]),
        (_, Float, ..) => tree.leaf("literal", number, &format!("{number}.5")),
        _ => tree.leaf("literal", number, &number.to_string()),
    };
}

fn generate(seed: u64) -> Tree {
    let (mut tree, mut scope) = (Tree::new(seed), Scope::default());
    for _ in 0..3 {
        let name = format!("defn f{}", tree.nodes.len());
        scope.globals.push(form(&mut tree, "define", 0, &name, |tree, _| clause(tree, &scope, 4)));
        tree.say("\n");
    }
    for _ in 0..3 {
        form(&mut tree, "show", 0, "println", |tree, _| value(tree, &scope, Mixed, 5));
        tree.say("\n");
    }
    tree
}

type Variables = Vec<(usize, Value)>;

/// Of a collection, only its size and its keys matter.
#[derive(Clone, PartialEq)]
enum Value {
    Int(i64),
    Float(f64),
    Vector(i64),
    Map(Vec<i64>),
    Function(usize, Variables),
    Bool(bool),
}

impl Value {
    fn ty(&self) -> Ty {
        match self {
            Self::Int(_) => Int,
            Self::Float(_) => Float,
            Self::Vector(_) => Vector,
            Self::Map(_) => Map,
            Self::Function(..) => Function,
            Self::Bool(_) => Bool,
        }
    }

    fn number(&self) -> f64 {
        match *self {
            Self::Int(number) => number as f64,
            Self::Float(number) => number,
            _ => unreachable!("the program is typed"),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Int(number) = self { write!(f, "{number}") } else { write!(f, "{:?}", self.number()) }
    }
}

struct Run<'a> {
    tree: &'a Tree,
    output: String,
    values: Vec<Vec<Value>>,
    /// The nodes during which something has been printed.
    prints: Vec<bool>,
}

impl Run<'_> {
    fn evaluate(&mut self, node: usize, variables: &Variables) -> Value {
        let (tree, detail, printed) = (self.tree, self.tree[node].detail, self.output.len());
        let with = |variables: &Variables, variable, value| [&variables[..], &[(variable, value)]].concat();
        let value = match (tree[node].kind, &tree[node].children[..]) {
            ("literal", _) => match &tree.text[tree[node].span.clone()] {
                text if text.contains('.') => Value::Float(text.parse().unwrap()),
                text => text.parse().map_or(Value::Bool(text == "true"), Value::Int),
            },
            ("empty", _) => Value::Map(Vec::new()),
            ("local", _) => variables.iter().rfind(|it| it.0 == detail).unwrap().1.clone(),
            ("global", _) => Value::Function(detail, Vec::new()),
            ("function" | "define", _) => Value::Function(node, variables.clone()),
            ("if", &[test, yes, no]) => {
                let arm = if self.evaluate(test, variables) == Value::Bool(true) { yes } else { no };
                self.evaluate(arm, variables)
            }
            (kind @ ("let" | "loop-form"), &[variable, body]) => {
                let first = self.evaluate(variable + 1, variables);
                (0..if kind == "let" { 1 } else { 4 })
                    .fold(first, |value, _| self.evaluate(body, &with(variables, variable, value)))
            }
            ("show", children) => children.iter().fold(Value::Int(0), |_, &child| {
                let value = self.evaluate(child, variables);
                self.output += &if child == children[0] { format!("{value}\n") } else { String::new() };
                value
            }),
            (kind, children) => {
                let name = if kind == "primitive" { PRIMITIVES[detail].0 } else { kind };
                match (name, &Vec::from_iter(children.iter().map(|&child| self.evaluate(child, variables)))[..]) {
                    ("invoke", [Value::Function(function, captured), argument]) => {
                        self.evaluate(function + 2, &with(captured, function + 1, argument.clone()))
                    }
                    ("vector-literal", _) => Value::Vector(2),
                    ("conj", [Value::Vector(count), _]) => Value::Vector(count + 1),
                    ("assoc", [Value::Map(keys), Value::Int(key), _]) => {
                        Value::Map(keys.iter().filter(|&it| it != key).chain([key]).copied().collect())
                    }
                    ("count", [Value::Vector(count)]) => Value::Int(*count),
                    ("count", [Value::Map(keys)]) => Value::Int(keys.len() as i64),
                    ("double", [number]) => Value::Float(number.number()),
                    ("<", [a, b]) => Value::Bool(a.number() < b.number()),
                    (_, &[Value::Int(a), Value::Int(b)]) => Value::Int([a ^ b, a & b, a - b, a + b][detail.min(3)]),
                    (_, terms) => Value::Float(terms[0].number() + terms[1].number()),
                }
            }
        };
        self.values[node].push(value.clone());
        self.prints[node] |= self.output.len() > printed;
        value
    }

    /// The value of what is made of literals alone, through `let`, `if` and arithmetic.
    fn is_constant(&self, node: usize) -> bool {
        let tree = self.tree;
        match tree[node].kind {
            "literal" => true,
            "local" => tree[tree[node].detail].kind == "binding" && self.is_constant(tree[node].detail + 1),
            "primitive" | "if" => tree[node].children.iter().all(|&child| self.is_constant(child)),
            _ => false,
        }
    }
}

#[test]
fn lisp_runs_as_its_interpreter_does_and_its_views_are_true() {
    let mut tally = Tally::default();
    for tree in seeds(60).map(generate) {
        let (tree, mut judge, size) = (&tree, Judge::new(&tree, Language::Lisp, &mut tally), tree.nodes.len());
        let mut run = Run { tree, output: String::new(), values: vec![Vec::new(); size], prints: vec![false; size] };
        tree.ids().filter(|&node| tree[node].parent.is_none()).for_each(|node| _ = run.evaluate(node, &Vec::new()));
        assert_eq!(judge.run("test.lisp"), (0, run.output.clone().into_bytes(), String::new()), "{}", tree.text);

        let (kind, values) = (|node: usize| tree[node].kind, |node: usize| &run.values[node]);
        let has_run = |node: usize| !values(node).is_empty();
        judge.exact("ref", &VALUES, |node| kind(node) == "local");
        judge.exact("call", &VALUES, |node| ["invoke", "primitive"].contains(&kind(node)));
        judge.exact("leaf", &VALUES, |node| tree[node].children.is_empty());
        judge.exact("loop", &VALUES, |node| kind(node) == "loop-form");
        judge.exact("tail", &VALUES, |node| {
            let passes = |it: usize, up: usize| ["if", "let", "show"].contains(&kind(up)) && up + 1 != it;
            let top = tree.around(node).find(|&it| !tree[it].parent.is_some_and(|up| passes(it, up)));
            top.and_then(|top| tree[top].parent).is_some_and(|up| ["function", "define"].contains(&kind(up)))
        });
        judge.check("const", &VALUES, |node| {
            proof(has_run(node) && run.is_constant(node), values(node).iter().any(|it| *it != values(node)[0]))
        });
        judge.check("dead", &VALUES, |node| {
            let is_cut_off = |it: usize| {
                let test = tree[it].parent.filter(|&up| kind(up) == "if").map(|up| up + 1);
                test.is_some_and(|test| run.is_constant(test) && has_run(test) && !has_run(it))
            };
            proof(tree.around(node).any(is_cut_off), has_run(node))
        });
        judge.check("pure", &VALUES, |node| {
            proof(tree.within(node).all(|it| !["show", "invoke"].contains(&kind(it))), run.prints[node])
        });
        // A branch that a constant condition decides is lowered without that condition.
        let is_lowered = |node: usize| has_run(node) && !tree.around(node).any(|it| run.is_constant(it));
        let plain_type = |node: usize| match kind(node) {
            "primitive" if is_lowered(node) => {
                Some(PRIMITIVES[tree[node].detail].1).filter(|_| [0, 1, 3, 4, 6].contains(&tree[node].detail))
            }
            "vector-literal" if has_run(node) && !tree.within(node).skip(1).all(|it| run.is_constant(it)) => {
                Some(Vector)
            }
            "function" if has_run(node) => Some(Function),
            _ => None,
        };
        for (view, ty) in TYPE_VIEWS.into_iter().filter(|it| it.1 != Map) {
            judge.check(view, &VALUES, |node| {
                proof(plain_type(node) == Some(ty), values(node).iter().any(|it| it.ty() != ty))
            });
        }
        judge.check("map", &VALUES, |node| {
            let is_plain =
                (kind(node), tree[node].detail) == ("primitive", 10) && kind(node + 1) == "empty" && has_run(node);
            proof(is_plain, values(node).iter().any(|it| it.ty() != Map))
        });
        judge.check("unboxed", &VALUES, |node| {
            let is_mixed =
                values(node).iter().any(|it| it.ty() != values(node)[0].ty() || [Vector, Map].contains(&it.ty()));
            proof(matches!(plain_type(node), Some(Int | Float)), is_mixed)
        });
        let is_callee = |node: usize| tree[node].parent.is_some_and(|up| kind(up) == "invoke" && up + 1 == node);
        judge.check("inlined", &["invoke", "primitive"], |node| {
            let is_small = kind(node) == "invoke" && kind(node + 1) == "function" && tree.within(node + 1).count() == 3;
            let is_shallow =
                tree.around(node).any(|it| kind(it) == "define") && !tree.around(node).any(|it| kind(it) == "function");
            proof(has_run(node) && is_small && is_shallow, kind(node) == "primitive")
        });
        judge.check("escapes", &["function"], |node| {
            let is_carried = tree[node].parent.is_some_and(|up| kind(up) == "loop-form");
            proof(
                is_carried && has_run(node),
                is_callee(node) && kind(node) == "function" && tree.within(node).count() == 3,
            )
        });
        judge.check("executed", &VALUES, |node| Some(tree.within(node).any(has_run)));
    }
    tally.finish();
}
