//! The functions that are not written in Lisp.
//!
//! Each row has Rust that does all of its job. Where it also has an [`Op`], compiled code does the common cases itself,
//! and leaves the rest to that Rust. So does the folding of constants. A name that starts with `%` is the prelude's.

mod collections;
mod numbers;
mod system;
mod text;

use raddle_ir::{IntPredicate, Opcode};
use raddle_syntax::Name;

use self::collections as data;
pub use self::collections::{get, nth};
use crate::runtime::conditions::{Exit, Outcome, Role};
use crate::runtime::object::{Element, Shape};
use crate::runtime::print::Style;
use crate::runtime::value::{Tag, Value};
use crate::types::Ty;
use crate::{Machine, error};

/// Those that a call leaves out are absent.
pub type Arguments = [Value; 3];

pub struct Primitive {
    pub name: &'static str,
    pub arity: Arity,
    pub result: Ty,
    pub nature: Nature,
    pub op: Op,
    pub run: fn(&mut Machine, Arguments) -> Outcome,
}

impl Primitive {
    /// The type of its result, given that of its first argument. A changed copy of a collection is of the same kind.
    pub fn result_for(&self, first: Option<Ty>) -> Ty {
        let copies = matches!(self.name, "assoc" | "dissoc" | "conj" | "pop");
        first.filter(|first| copies && matches!(first, Ty::Vector | Ty::Map)).unwrap_or(self.result)
    }
}

/// A call that does not fit goes to the prelude's function of the same name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arity {
    Between(usize, usize),
    /// Two or more, taken in pairs from the left.
    Folding,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub enum Nature {
    /// It is pure, and constants give a constant.
    Constant,
    /// It changes nothing and reads nothing that changes, though it may signal an error.
    Pure,
    /// The same, unless it is given an array or a transient.
    Reads,
    Effect,
}

/// What compiled code does itself.
#[derive(Clone, Copy)]
pub enum Op {
    None,
    /// On integers with a check for overflow, and on doubles.
    Arithmetic(Opcode, Opcode),
    Divide,
    /// `SDiv` or `SRem`, and whether the remainder takes the divisor's sign.
    Division(Opcode, bool),
    /// On integers, with no check.
    Bits(Opcode),
    Compare(IntPredicate),
    Equal,
    Not,
    /// On a double.
    Float(Opcode),
    /// The function of the mathematical library that has its name.
    Math(extern "C" fn(f64, f64) -> f64),
    Abs,
    Long,
    Double,
    Is(Tag),
    Cons,
    /// This word of a cons.
    Field(usize),
    Seq,
    Nth,
    ArrayGet,
    ArraySet,
    ArrayLength,
    Apply,
    ThreadIndex,
    ThreadCount,
}

macro_rules! table {
    ($($name:literal $arity:tt $result:ident $(($element:ident))? $nature:ident $([$op:expr])? => $run:expr;)*) => {
        pub static TABLE: &[Primitive] = &[$(Primitive {
            name: $name,
            arity: table!(@arity $arity),
            result: Ty::$result$((Element::$element))?,
            nature: Nature::$nature,
            op: table!(@op $($op)?),
            run: $run,
        }),*];
    };
    (@arity ..) => { Arity::Folding };
    (@arity ($least:literal, $most:literal)) => { Arity::Between($least, $most) };
    (@arity $count:literal) => { Arity::Between($count, $count) };
    (@op) => { Op::None };
    (@op $op:expr) => { $op };
}

/// The [`Op::Math`] of a method of `f64`.
macro_rules! math {
    (|$a:ident, $b:pat_param| $body:expr) => {{
        extern "C" fn function($a: f64, $b: f64) -> f64 {
            $body
        }
        Op::Math(function)
    }};
}

table! {
    "+" .. Any Constant [Op::Arithmetic(Opcode::Add, Opcode::FAdd)] => |m, a| numbers::either(m, a, i64::checked_add, |a, b| a + b);
    "-" .. Any Constant [Op::Arithmetic(Opcode::Sub, Opcode::FSub)] => |m, a| numbers::either(m, a, i64::checked_sub, |a, b| a - b);
    "*" .. Any Constant [Op::Arithmetic(Opcode::Mul, Opcode::FMul)] => |m, a| numbers::either(m, a, i64::checked_mul, |a, b| a * b);
    "/" .. Float Constant [Op::Divide] => |m, a| numbers::floats(m, a, |a, b| a / b);
    "quot" 2 Any Constant [Op::Division(Opcode::SDiv, false)] => numbers::quotient;
    "rem" 2 Any Constant [Op::Division(Opcode::SRem, false)] => numbers::remainder;
    "mod" 2 Any Constant [Op::Division(Opcode::SRem, true)] => numbers::modulus;
    "unchecked-add" 2 Int Constant [Op::Bits(Opcode::Add)] => |m, a| numbers::ints(m, a, i64::wrapping_add);
    "unchecked-subtract" 2 Int Constant [Op::Bits(Opcode::Sub)] => |m, a| numbers::ints(m, a, i64::wrapping_sub);
    "unchecked-multiply" 2 Int Constant [Op::Bits(Opcode::Mul)] => |m, a| numbers::ints(m, a, i64::wrapping_mul);
    "bit-and" .. Int Constant [Op::Bits(Opcode::And)] => |m, a| numbers::ints(m, a, |a, b| a & b);
    "bit-or" .. Int Constant [Op::Bits(Opcode::Or)] => |m, a| numbers::ints(m, a, |a, b| a | b);
    "bit-xor" .. Int Constant [Op::Bits(Opcode::Xor)] => |m, a| numbers::ints(m, a, |a, b| a ^ b);
    "bit-shift-left" 2 Int Constant [Op::Bits(Opcode::Shl)] => |m, a| numbers::ints(m, a, |a, b| a << (b & 63));
    "bit-shift-right" 2 Int Constant [Op::Bits(Opcode::AShr)] => |m, a| numbers::ints(m, a, |a, b| a >> (b & 63));
    "unsigned-bit-shift-right" 2 Int Constant [Op::Bits(Opcode::LShr)] => |m, a| numbers::ints(m, a, |a, b| (a as u64 >> (b & 63)) as i64);
    "<" 2 Bool Constant [Op::Compare(IntPredicate::Slt)] => |m, a| numbers::compare(m, a, |order| order.is_lt());
    "<=" 2 Bool Constant [Op::Compare(IntPredicate::Sle)] => |m, a| numbers::compare(m, a, |order| order.is_le());
    ">" 2 Bool Constant [Op::Compare(IntPredicate::Sgt)] => |m, a| numbers::compare(m, a, |order| order.is_gt());
    ">=" 2 Bool Constant [Op::Compare(IntPredicate::Sge)] => |m, a| numbers::compare(m, a, |order| order.is_ge());
    "==" 2 Bool Constant [Op::Compare(IntPredicate::Eq)] => |m, a| numbers::compare(m, a, |order| order.is_eq());
    "=" 2 Bool Constant [Op::Equal] => |m, [a, b, _]| m.equal(a, b).map(Value::from);
    "not" 1 Bool Constant [Op::Not] => |_, [a, ..]| Ok((!a.is_true()).into());
    "abs" 1 Any Constant [Op::Abs] => |m, [a, ..]| numbers::either(m, [a; 3], |a, _| a.checked_abs(), |a, _| a.abs());
    "long" 1 Int Constant [Op::Long] => numbers::long;
    "%int" 1 Int Constant => |m, [a, ..]| m.to_int(a).map(|_| a);
    "double" 1 Float Constant [Op::Double] => |m, a| numbers::floats(m, a, |a, _| a);
    "sqrt" 1 Float Constant [Op::Float(Opcode::Sqrt)] => |m, a| numbers::floats(m, a, |a, _| a.sqrt());
    "floor" 1 Float Constant [Op::Float(Opcode::Floor)] => |m, a| numbers::floats(m, a, |a, _| a.floor());
    "ceil" 1 Float Constant [Op::Float(Opcode::Ceil)] => |m, a| numbers::floats(m, a, |a, _| a.ceil());
    "exp" 1 Float Pure [math!(|a, _| a.exp())] => |m, a| numbers::floats(m, a, |a, _| a.exp());
    "log" 1 Float Pure [math!(|a, _| a.ln())] => |m, a| numbers::floats(m, a, |a, _| a.ln());
    "sin" 1 Float Pure [math!(|a, _| a.sin())] => |m, a| numbers::floats(m, a, |a, _| a.sin());
    "cos" 1 Float Pure [math!(|a, _| a.cos())] => |m, a| numbers::floats(m, a, |a, _| a.cos());
    "pow" 2 Float Pure [math!(|a, b| a.powf(b))] => |m, a| numbers::floats(m, a, f64::powf);
    "atan2" 2 Float Pure [math!(|a, b| a.atan2(b))] => |m, a| numbers::floats(m, a, f64::atan2);
    "compare" 2 Int Reads => numbers::order;

    "cons" 2 Any Reads [Op::Cons] => |m, [a, b, _]| m.list_of(b).map(|rest| m.heap.cons(a, rest));
    "first" 1 Any Reads [Op::Field(0)] => data::first;
    "rest" 1 Any Reads [Op::Field(1)] => |m, [a, ..]| Ok(m.list_of(a)?.as_cons().map_or(Value::EMPTY, |(_, rest)| rest));
    "seq" 1 Any Reads [Op::Seq] => |m, [a, ..]| m.list_of(a).map(|list| if list == Value::EMPTY { Value::NIL } else { list });
    "%any?" 1 Any Reads [Op::Seq] => |m, a| data::count(m, a).map(|count| if count == Value::count(0) { Value::NIL } else { true.into() });
    "%append" 2 Any Reads => |m, [a, b, _]| { let (front, back) = (m.elements(a)?, m.list_of(b)?); Ok(m.heap.list(&front, back)) };
    "reverse" 1 Any Reads => |m, [a, ..]| Ok(m.elements(a)?.into_iter().fold(Value::EMPTY, |rest, it| m.heap.cons(it, rest)));
    "count" 1 Int Reads => data::count;
    "nth" (2, 3) Any Reads [Op::Nth] => nth;
    "get" (2, 3) Any Reads => get;
    "contains?" 2 Bool Reads => data::contains;
    "vec" 1 Vector Reads => |m, [a, ..]| if a.is_vector() { Ok(a) } else { m.elements(a).map(|all| m.heap.vector(&all)) };
    "%map" 1 Map Reads => |m, [a, ..]| m.elements(a).and_then(|all| m.map_of(&all));
    "assoc" 3 Any Pure => |m, a| data::persistently(m, a, data::assoc);
    "dissoc" 2 Any Pure => |m, a| data::persistently(m, a, data::dissoc);
    "conj" 2 Any Reads => |m, a| data::persistently(m, a, data::conj);
    "pop" 1 Any Pure => |m, a| data::persistently(m, a, data::pop);
    "transient" 1 Any Effect => data::transient;
    "persistent!" 1 Any Effect => data::persistent;
    "assoc!" 3 Any Effect => |m, a| data::in_place(m, a, data::assoc);
    "dissoc!" 2 Any Effect => |m, a| data::in_place(m, a, data::dissoc);
    "conj!" 2 Any Effect => |m, a| data::in_place(m, a, data::conj);
    "pop!" 1 Any Effect => |m, a| data::in_place(m, a, data::pop);
    "atom" 1 Any Effect => |m, [a, ..]| { let owner = m.heap.new_owner(); Ok(m.heap.record(Shape::Atom, owner, &[&[a]], 0).value()) };
    "deref" 1 Any Effect => |m, [a, ..]| data::atom(m, a).map(|atom| atom.get(1));
    "reset!" 2 Any Effect => |m, [a, b, _]| data::atom(m, a).map(|atom| m.heap.change(atom, 1, b)).and(Ok(b));
    "byte-array" 1 Array(Byte) Effect => |m, [a, ..]| data::array(m, Element::Byte, a);
    "int-array" 1 Array(Int) Effect => |m, [a, ..]| data::array(m, Element::Int, a);
    "long-array" 1 Array(Long) Effect => |m, [a, ..]| data::array(m, Element::Long, a);
    "float-array" 1 Array(Float) Effect => |m, [a, ..]| data::array(m, Element::Float, a);
    "double-array" 1 Array(Double) Effect => |m, [a, ..]| data::array(m, Element::Double, a);
    "aget" 2 Any Effect [Op::ArrayGet] => |m, [a, b, _]| data::place(m, a, b).map(|(array, at)| m.array_at(array, at));
    "aset" 3 Any Effect [Op::ArraySet] => |m, [a, b, c]| data::place(m, a, b).and_then(|(array, at)| m.set_in_array(array, at, c)).and(Ok(c));
    "alength" 1 Int Pure [Op::ArrayLength] => |m, [a, ..]| data::as_array(m, a).map(|array| Value::count(array.length()));

    "type" 1 Any Pure => |m, [a, ..]| Ok(m.keyword(&system::type_of(a)));
    "hash" 1 Int Pure => |m, [a, ..]| m.hash(a).map(|hash| Value::count(hash as u32 as usize));
    "identical?" 2 Bool Pure => |_, [a, b, _]| Ok((a == b).into());
    "cons?" 1 Bool Pure [Op::Is(Tag::Cons)] => |_, [a, ..]| Ok(a.is(Tag::Cons).into());
    "fn?" 1 Bool Pure [Op::Is(Tag::Function)] => |_, [a, ..]| Ok(a.is(Tag::Function).into());
    "symbol?" 1 Bool Pure [Op::Is(Tag::Symbol)] => |_, [a, ..]| Ok(a.is(Tag::Symbol).into());
    "keyword?" 1 Bool Pure [Op::Is(Tag::Keyword)] => |_, [a, ..]| Ok(a.is(Tag::Keyword).into());
    "float?" 1 Bool Pure [Op::Is(Tag::Float)] => |_, [a, ..]| Ok(a.is(Tag::Float).into());
    "int?" 1 Bool Pure => |_, [a, ..]| Ok(a.as_int().is_some().into());
    "string?" 1 Bool Pure => |_, [a, ..]| Ok(a.as_str().is_some().into());
    "vector?" 1 Bool Pure => |_, [a, ..]| Ok(a.is_vector().into());
    "map?" 1 Bool Pure => |_, [a, ..]| Ok((a.shape() == Some(Shape::Map)).into());

    "%str" 1 Any Reads => text::concatenate;
    "%print-str" 1 Any Reads => |m, [a, ..]| text::join(m, a, Style::Plain);
    "%pr-str" 1 Any Reads => |m, [a, ..]| text::join(m, a, Style::Readable);
    "subs" (2, 3) Any Pure => text::substring;
    "name" 1 Any Pure => |m, [a, ..]| text::name(m, a).map(|name| m.heap.string(&name));
    "symbol" 1 Any Pure => |m, [a, ..]| text::name(m, a).map(|name| m.symbol(&name));
    "keyword" 1 Any Pure => |m, [a, ..]| text::name(m, a).map(|name| m.keyword(&format!(":{name}")));
    "gensym" (0, 1) Any Effect => |m, [a, ..]| a.given().map_or(Ok("G".into()), |a| text::name(m, a)).map(|stem| m.gensym(&stem));
    "parse-long" 1 Any Pure => |m, [a, ..]| Ok(m.to_str(a)?.parse().map_or(Value::NIL, |number| m.heap.int(number)));
    "parse-double" 1 Any Pure => |m, [a, ..]| Ok(m.to_str(a)?.parse().map_or(Value::NIL, Value::float));
    "read-string" 1 Any Pure => |m, [a, ..]| m.read_string(m.to_str(a)?);

    "%write" 2 Any Effect => system::write;
    "flush" 0 Any Effect => |m, _| m.flush().and(Ok(Value::NIL));
    "read-line" 0 Any Effect => system::read_line;
    "slurp" 1 Any Effect => system::slurp;
    "%arguments" 0 Any Pure => system::arguments;
    "nano-time" 0 Int Effect => |m, _| Ok(m.heap.int(m.started.elapsed().as_nanos() as i64));
    "exit" (0, 1) Any Effect => system::exit;
    "load" 1 Any Effect => system::load;
    "eval" 1 Any Effect => |m, [a, ..]| m.eval(a);
    "macroexpand-1" 1 Any Effect => |m, [a, ..]| m.expand_once(a).map(|expansion| expansion.unwrap_or(a));
    "%define" 3 Any Effect => |m, [a, b, c]| Ok(m.define(crate::globals::GlobalId(a.payload() as u32), b, crate::globals::Purpose::ALL[c.payload() as usize]));
    "apply" 2 Any Effect [Op::Apply] => |m, [a, b, _]| m.elements(b).and_then(|all| m.call(a, &all));
    "thread-index" 0 Int Pure [Op::ThreadIndex] => |_, _| Ok(Value::count(0));
    "thread-count" 0 Int Pure [Op::ThreadCount] => |_, _| Ok(Value::count(1));

    "signal" 1 Any Effect => |m, [a, ..]| m.signal(a, false).and(Ok(Value::NIL));
    "%error" 1 Never Effect => system::error;
    "%handler-bind" 2 Any Effect => |m, [a, b, _]| m.within(Role::Bind, a, |m| m.call(b, &[]));
    "%handler-case" 2 Any Effect => |m, [a, b, _]| m.within(Role::Case, a, |m| m.call(b, &[]));
    "%restart-case" 2 Any Effect => |m, [a, b, _]| m.within(Role::Restarts, a, |m| m.call(b, &[]));
    "%invoke-restart" 2 Never Effect => system::invoke_restart;
    "restarts" 0 Any Effect => |m, _| { let names = Vec::from_iter(m.restarts().map(|it| it.1)); Ok(m.heap.list(&names, Value::EMPTY)) };
    "%protect" 2 Any Effect => |m, [a, b, _]| m.protect(a, b);
}

/// The number of a row.
pub fn row(name: &str) -> usize {
    TABLE.iter().position(|row| row.name == name).expect("the table has this row")
}

/// The errors that compiled code finds itself. Each comes with two words, which its comment explains.
#[derive(Clone, Copy)]
pub enum Trouble {
    Recursion,
    Overflow,
    Division,
    /// The index and the length.
    Index,
    /// The integer, and the [`Element`] that cannot hold it.
    Narrowing,
    /// The function's name, and the number of arguments.
    Arity,
    /// The name.
    Undefined,
    /// The value, and the [`Element`] of the array that it is not.
    NotArray,
}

impl Trouble {
    pub const ALL: [Self; 8] = {
        use Trouble::*;
        [Recursion, Overflow, Division, Index, Narrowing, Arity, Undefined, NotArray]
    };

    /// One of those that speak of no name and no value.
    #[cold]
    pub fn exit(self, [a, b]: [u64; 2]) -> Exit {
        match self {
            Self::Recursion => error!(Recursion, "the recursion is too deep: the stack is full"),
            Self::Overflow => error!(Overflow, "the result does not fit an integer of 64 bits"),
            Self::Division => error!(Division, "division by zero"),
            Self::Index => error!(Index, "the index {} is out of bounds: the length is {b}", a as i64),
            _ => {
                error!(
                    Overflow,
                    "{} does not fit an element of an array of {}s",
                    a as i64,
                    Element::ALL[b as usize].name()
                )
            }
        }
    }

    pub fn explain(self, machine: &Machine, [a, b]: [u64; 2]) -> Exit {
        let name =
            || Name(a as u32).some().map_or("this function".into(), |name| format!("`{}`", machine.names.show(name)));
        match self {
            Self::Arity => error!(Arity, "{} cannot take {b} argument{}", name(), if b == 1 { "" } else { "s" }),
            Self::Undefined => error!(Undefined, "{} is not defined{}", name(), machine.suggestion(Name(a as u32))),
            Self::NotArray => {
                machine.wrong_type(&format!("an array of {}s", Element::ALL[b as usize].name()), Value(a))
            }
            _ => self.exit([a, b]),
        }
    }
}
