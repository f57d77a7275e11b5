//! Reads PTX that is laid out as the back end lays it out: a statement on each line.

use std::collections::HashMap;

use super::{mask, space_of};

#[derive(Default)]
pub struct Program {
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
}

pub struct Variable {
    pub name: String,
    pub space: usize,
    pub size: usize,
    pub align: usize,
    /// The bytes of each element of its initializer, and their text.
    pub unit: usize,
    pub elements: Vec<String>,
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub params: Vec<String>,
    pub code: Vec<Instruction>,
    pub labels: HashMap<String, usize>,
    pub registers: usize,
}

#[derive(Debug)]
pub struct Instruction {
    /// A predicate, and the value that lets the instruction run.
    pub guard: Option<(usize, bool)>,
    /// The mnemonic and the modifiers.
    pub words: Vec<String>,
    pub types: Vec<Ty>,
    pub operands: Vec<Operand>,
}

/// A type: its letter (`B` for bfloat), its width, and whether it is a pair.
#[derive(Clone, Copy, Debug)]
pub struct Ty {
    pub kind: char,
    pub bits: u32,
    pub is_pair: bool,
}

#[derive(Debug)]
pub enum Operand {
    /// Its number and its width.
    Register(usize, u32),
    Number(u128),
    Name(String),
    Address(Box<Operand>, u128),
    List(Vec<Operand>),
}

impl Instruction {
    pub fn has(&self, modifier: &str) -> bool {
        self.words.iter().any(|word| word == modifier)
    }
}

impl Ty {
    fn parse(word: &str) -> Option<Self> {
        let word = if word == "pred" { "b1".to_owned() } else { word.replace("bf", "B") };
        let (single, is_pair) = word.strip_suffix("x2").map_or((&*word, false), |single| (single, true));
        let kind = single.chars().next().filter(|kind| "busfB".contains(*kind))?;
        Some(Self { kind, bits: single[1..].parse::<u32>().ok()? << u32::from(is_pair), is_pair })
    }

    /// The low bits of `bits`, extended as the type says.
    pub fn extend(self, bits: u128) -> u128 {
        let is_negative = self.kind == 's' && bits >> (self.bits - 1) & 1 == 1;
        if is_negative { bits | !mask(self.bits) } else { bits & mask(self.bits) }
    }
}

impl Operand {
    pub fn name(&self) -> &str {
        if let Self::Name(name) = self { name } else { panic!("{self:?} is no name") }
    }

    pub fn number(&self) -> usize {
        if let Self::Number(number) = self { *number as usize } else { panic!("{self:?} is no number") }
    }

    /// The items of a list, or else the operand alone.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }
}

pub fn program(ptx: &str) -> Program {
    let mut program = Program::default();
    let mut lines = ptx.lines();
    while let Some(line) = lines.next() {
        if line.contains(".func ") || line.contains(".entry ") {
            program.functions.extend(function(line, &mut lines));
        } else if let Some(space) = line.split([' ', '.']).find_map(space_of) {
            let (declaration, values) = line.split_once(" = {").unwrap_or((line, ""));
            let (name, size, align) = declared(declaration);
            let elements = values.trim_end_matches("};").split(", ").filter(|element| !element.is_empty());
            let unit = if declaration.contains(".u64 ") { 8 } else { 1 };
            program.variables.push(Variable {
                name,
                space,
                size,
                align,
                unit,
                elements: elements.map(str::to_owned).collect(),
            });
        }
    }
    program
}

/// The name, the size and the alignment in the declaration of a variable.
fn declared(text: &str) -> (String, usize, usize) {
    let words = Vec::from_iter(text.trim_end_matches([';', ',']).split_whitespace());
    let unit = Ty::parse(&words[words.len() - 2][1..]).unwrap().bits as usize / 8;
    let align = words.iter().position(|&word| word == ".align").map_or(unit, |at| words[at + 1].parse().unwrap());
    let (name, count) =
        words[words.len() - 1].trim_end_matches(']').split_once('[').unwrap_or((words[words.len() - 1], "1"));
    (name.to_owned(), unit * count.parse().unwrap_or(0), align)
}

/// The function that `first` starts, unless it is only declared.
fn function<'a>(first: &'a str, lines: &mut impl Iterator<Item = &'a str>) -> Option<Function> {
    let name = first[..first.rfind('(').unwrap()].rsplit(' ').next().unwrap();
    let (mut function, mut line) = (Function { name: name.to_owned(), ..Function::default() }, first);
    while line != "{" {
        if line.ends_with(';') {
            return None;
        }
        function.params.extend(line.starts_with("\t.param").then(|| declared(line).0));
        line = lines.next().unwrap();
    }
    let mut registers = HashMap::new();
    for mut line in lines.take_while(|&line| line != "}") {
        if let Some((label, rest)) = line.split_once(':').filter(|_| line.starts_with('$')) {
            function.labels.insert(label.to_owned(), function.code.len());
            line = rest;
        }
        function.code.extend(instruction(line.trim().trim_end_matches(';'), &mut registers));
    }
    function.registers = registers.len();
    Some(function)
}

fn instruction<'a>(mut text: &'a str, registers: &mut HashMap<&'a str, usize>) -> Option<Instruction> {
    let mut guard = None;
    if let Some((predicate, rest)) = text.strip_prefix('@').and_then(|rest| rest.split_once(' ')) {
        let Operand::Register(register, _) = operand(predicate.trim_start_matches('!'), registers) else { panic!() };
        (guard, text) = (Some((register, !predicate.starts_with('!'))), rest);
    }
    let (head, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
    let (head, operands) = match head {
        "" | "{" | "}" | ".reg" | ".loc" => return None,
        ".param" | ".local" => {
            let (name, size, align) = declared(text);
            ("declare", vec![Operand::Name(name), Operand::Number(size as u128), Operand::Number(align as u128)])
        }
        ".callprototype" => (head, Vec::new()),
        _ => (head, list(rest, registers)),
    };
    let words = Vec::from_iter(head.trim_start_matches('.').split('.').map(str::to_owned));
    let types = words[1..].iter().filter_map(|word| Ty::parse(word)).collect();
    Some(Instruction { guard, words, types, operands })
}

fn list<'a>(text: &'a str, registers: &mut HashMap<&'a str, usize>) -> Vec<Operand> {
    let mut depth = 0;
    let ends_item = |letter| {
        depth += i32::from("{(".contains(letter)) - i32::from("})".contains(letter));
        letter == ',' && depth == 0
    };
    text.split(ends_item).map(str::trim).filter(|item| !item.is_empty()).map(|item| operand(item, registers)).collect()
}

fn operand<'a>(text: &'a str, registers: &mut HashMap<&'a str, usize>) -> Operand {
    let inner = || &text[1..text.len() - 1];
    let classes = [("%p", 1), ("%rs", 16), ("%r", 32), ("%rd", 64), ("%wide", 128)];
    let class = classes.iter().find(|(prefix, _)| text.trim_end_matches(|c: char| c.is_ascii_digit()) == *prefix);
    if let Some(&(_, bits)) = class {
        let count = registers.len();
        Operand::Register(*registers.entry(text).or_insert(count), bits)
    } else if text.starts_with(['{', '(']) {
        Operand::List(list(inner(), registers))
    } else if text.starts_with('[') {
        let (base, offset) = inner().split_once('+').unwrap_or((inner(), "0"));
        Operand::Address(Box::new(operand(base, registers)), offset.parse::<i128>().unwrap() as u128)
    } else if let Some(digits) = ["0f", "0d", "0x"].iter().find_map(|prefix| text.strip_prefix(prefix)) {
        Operand::Number(u128::from_str_radix(digits, 16).unwrap())
    } else {
        text.parse::<i128>().map_or_else(|_| Operand::Name(text.to_owned()), |number| Operand::Number(number as u128))
    }
}
