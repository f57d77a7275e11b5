//! Checks a call against a row's signature, and binds the choices that its types and constants make.

use std::ops::{Range, RangeInclusive};

use raddle_ir::{AddressSpace, Type};
use smallvec::SmallVec;

use super::pattern::{Bindings, split_at_byte};
use super::{Call, Operand};

/// The words of a signature: those of the results, then those of the operands.
pub(super) struct Signature<'a> {
    pub words: SmallVec<[Word<'a>; 8]>,
    /// How many flat results there are.
    pub results: usize,
}

/// `[name:][%]type[*count][=constant]`.
pub(super) struct Word<'a> {
    pub name: &'a str,
    pub in_register: bool,
    pub ty: &'a str,
    /// The flat values that it stands for, numbered as in a template.
    pub values: Range<usize>,
    pub constant: Option<&'a str>,
}

impl<'a> Signature<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (results, operands) = split_at_byte(&text[..text.len() - 1], b'(').expect("a signature has operands");
        let mut signature = Self { words: SmallVec::new(), results: 0 };
        results.split_ascii_whitespace().for_each(|word| signature.push(word));
        signature.results = signature.len();
        operands.split_ascii_whitespace().for_each(|word| signature.push(word));
        signature
    }

    fn push(&mut self, word: &'a str) {
        let (word, constant) = split_at_byte(word, b'=').map_or((word, None), |(word, rest)| (word, Some(rest)));
        let (name, word) = split_at_byte(word, b':').unwrap_or(("", word));
        let (word, count) = split_at_byte(word, b'*').unwrap_or((word, "1"));
        let ty = word.trim_start_matches('%');
        let values = self.len()..self.len() + number(count) as usize;
        self.words.push(Word { name, in_register: ty.len() < word.len(), ty, values, constant });
    }

    fn len(&self) -> usize {
        self.words.last().map_or(0, |word| word.values.end)
    }

    /// Whether the call fits. If so, the choices that the signature names are now bound.
    pub fn bind(&self, call: &Call<'_>, bindings: &mut Bindings) -> bool {
        let results = call.results.iter().map(|&ty| Operand { ty, constant: None });
        let words = self.words.iter().flat_map(|word| word.values.clone().map(move |_| word));
        call.results.len() == self.results
            && call.operands.len() == self.len() - self.results
            && words.zip(results.chain(call.operands.iter().copied())).all(|(word, value)| word.bind(value, bindings))
    }

    /// The signature for a message, such as `(i32, constant i32 0|1|2) -> (i1)`.
    pub fn describe(&self, bindings: &Bindings) -> String {
        let list = |words: &[Word<'_>]| {
            let words = words.iter().filter(|word| !word.values.is_empty());
            words.map(|word| word.describe(bindings)).collect::<Vec<_>>().join(", ")
        };
        let (results, operands) =
            self.words.split_at(self.words.partition_point(|word| word.values.start < self.results));
        format!("({}) -> ({})", list(operands), list(results))
    }
}

impl Word<'_> {
    fn bind(&self, value: Operand, bindings: &mut Bindings) -> bool {
        let type_fits = match self.ty.strip_prefix('?') {
            Some(choice) => bindings.choose(choice, |key| parse_type(key) == value.ty),
            None => accepts(parse_type(self.ty), value.ty),
        };
        type_fits
            && match (self.constant, value.constant) {
                (None, _) => true,
                (Some(_), None) => false,
                (Some(rule), Some(constant)) => match parse_range(&bindings.expand(rule)) {
                    Some(range) => range.contains(&constant),
                    None => bindings.choose(rule, |key| number(key) == constant),
                },
            }
    }

    fn describe(&self, bindings: &Bindings) -> String {
        let keys = |choice| bindings.choice(choice).cases.iter().map(|case| case.key);
        let ty = match self.ty.strip_prefix('?') {
            Some(choice) => keys(choice).map(|key| parse_type(key).to_string()).collect::<Vec<_>>().join("|"),
            None => parse_type(self.ty).to_string(),
        };
        match self.constant {
            Some(rule) if rule.starts_with(char::is_alphabetic) => {
                format!("constant {ty} {}", keys(rule).collect::<Vec<_>>().join("|"))
            }
            Some(rule) => format!("constant {ty} {}", bindings.expand(rule)),
            None if self.values.len() > 1 => format!("{} times {ty}", self.values.len()),
            None => ty,
        }
    }
}

/// Whether `actual` is `expected`, or what LLVM passed for it before it had bfloat and the cluster's space.
fn accepts(expected: Type, actual: Type) -> bool {
    const OLDER: [(Type, Type); 3] = [
        (Type::BF16, Type::I16),
        (Type::BF16.vector(2), Type::I32),
        (Type::pointer(AddressSpace::SHARED_CLUSTER), Type::pointer(AddressSpace::SHARED)),
    ];
    expected == actual || OLDER.contains(&(expected, actual))
}

/// Reads `i32`, `f16x2` or `p3`.
pub(super) fn parse_type(text: &str) -> Type {
    match text {
        "i32" => Type::I32,
        "f16" => Type::F16,
        "bf16" => Type::BF16,
        "f32" => Type::F32,
        "f64" => Type::F64,
        _ => match split_at_byte(text, b'x') {
            Some((element, lanes)) => parse_type(element).vector(number(lanes) as u32),
            None if text.starts_with('i') => Type::int(number(&text[1..]) as u32),
            None => Type::pointer(AddressSpace::new(number(&text[1..])).expect("the table names real spaces")),
        },
    }
}

/// Reads `128`, `0..3` or `0..`. Anything else is the name of a choice.
pub(super) fn parse_range(text: &str) -> Option<RangeInclusive<u64>> {
    let (low, high) = text.split_once("..").unwrap_or((text, text));
    Some(low.parse().ok()?..=high.parse().unwrap_or(u64::MAX))
}

pub(super) fn number(text: &str) -> u64 {
    text.parse().expect("the table has a number here")
}
