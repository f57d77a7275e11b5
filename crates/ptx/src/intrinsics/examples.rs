//! Lists the calls that the table accepts, so that tests can show every one to a judge.

use std::ops::ControlFlow;

use raddle_ir::Type;

use super::pattern::{Binding, Bindings, split_group};
use super::signature::{Signature, Word, number, parse_range, parse_type};
use super::table::Lowering;
use super::{Operand, rows};

/// A call that some target can run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Example {
    /// The intrinsic's name, without an overload suffix.
    pub name: String,
    /// The types of the results.
    pub results: Vec<Type>,
    /// The operands. Those that have to be constants are.
    pub operands: Vec<Operand>,
}

/// A call for every name, overload and flag of every row. Rows that emulate another repeat its calls.
pub fn examples() -> Vec<Example> {
    let mut examples = Vec::new();
    for family in rows::FAMILIES {
        for row in family.rows {
            let Lowering::Ptx { signature, .. } = row.lowering else { continue };
            for_each_name(row.name, "llvm.nvvm.", &mut Bindings::new(family), &mut |name, bindings| {
                let signature = bindings.expand(signature);
                let signature = Signature::parse(&signature);
                let calls = overloads(&signature, bindings);
                examples.extend(calls.iter().map(|bindings| example(name, &signature, bindings)));
            });
        }
    }
    examples
}

fn for_each_name(pattern: &'static str, start: &str, bindings: &mut Bindings, visit: &mut dyn FnMut(&str, &Bindings)) {
    let Some(at) = pattern.find('<') else {
        return visit(&format!("{start}{}", pattern.trim_end_matches('*')), bindings);
    };
    let (group, rest) = split_group(&pattern[at..]);
    let _ = bindings.try_alternatives(group, |bindings, key| {
        for_each_name(rest, &format!("{start}{}{key}", &pattern[..at]), bindings, visit);
        ControlFlow::Continue(())
    });
}

/// Every way to bind the choices that a signature names.
fn overloads(signature: &Signature<'_>, bindings: &Bindings) -> Vec<Bindings> {
    let mut names: Vec<&str> = signature.words.iter().flat_map(Word::choices).collect();
    names.sort_unstable();
    names.dedup();
    names.into_iter().fold(vec![bindings.clone()], |partial, name| {
        let choice = bindings.choice(name);
        let with_case = |bindings: &Bindings, case| {
            let mut bindings = bindings.clone();
            bindings.bind(choice.heading.key, Binding::Case(choice, case));
            bindings
        };
        partial.iter().flat_map(|bindings| choice.cases.iter().map(|case| with_case(bindings, case))).collect()
    })
}

fn example(name: &str, signature: &Signature<'_>, bindings: &Bindings) -> Example {
    let key = |choice: &str| bindings.expand(&format!("<{choice}>")).into_owned();
    let constant = |rule: &str| match parse_range(&bindings.expand(rule)) {
        Some(range) if *range.end() == u64::MAX => 1.max(*range.start()),
        Some(range) => *range.end(),
        None => number(&key(rule)),
    };
    let values = signature.words.iter().flat_map(|word| {
        let ty = word.ty.strip_prefix('?').map_or_else(|| parse_type(word.ty), |choice| parse_type(&key(choice)));
        word.values.clone().map(move |_| Operand { ty, constant: word.constant.map(constant) })
    });
    let mut results: Vec<Operand> = values.collect();
    let operands = results.split_off(signature.results);
    Example { name: name.to_owned(), results: results.iter().map(|result| result.ty).collect(), operands }
}

impl<'a> Word<'a> {
    fn choices(&self) -> impl Iterator<Item = &'a str> {
        self.ty.strip_prefix('?').into_iter().chain(self.constant.filter(|rule| rule.starts_with(char::is_alphabetic)))
    }
}
