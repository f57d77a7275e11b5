//! The builtins that no declaration can express, since they take types or work on many. The rest are in the library.

use raddle_ir::{FloatPredicate, Opcode, Type};
use raddle_syntax::{Name, Names, NodeId};

use super::atomics::{Atomic, atomic_form};
use super::attributes::MARKS;
use super::calls::Arguments;
use super::{Library, Mark, Parsed, Parser, fail};
use crate::Dialect;
use crate::types::{Operator, Shape, Ty};
use crate::unit::{Builtin, Kind, Traits};
use crate::words::*;

#[derive(Clone, Copy)]
enum Form {
    /// One whose syntax is its own.
    Special(fn(&mut Parser, Mark) -> Parsed),
    /// So many expressions.
    Plain(usize, fn(&mut Parser, Mark, &[NodeId]) -> Parsed),
    /// An instruction on an unsigned integer of this type, whose result is an `int` unless it is as wide.
    Bits(Opcode, Ty),
    Overflow(Operator),
    Compare(FloatPredicate),
    /// What the library has for each floating-point type.
    Classify,
    Atomic(Atomic),
}

fn form(name: &str) -> Option<Form> {
    use Form::*;
    let Some(name) = name.strip_prefix("__builtin_") else { return atomic_form(name).map(Atomic) };
    let bits = |stem: &str, opcode| {
        let ty = match name.strip_prefix(stem)? {
            "" | "32" => Ty::UINT,
            "l" | "64" => Ty::ULONG,
            "ll" => Ty::ULONG_LONG,
            "16" | "s" => Ty::USHORT,
            _ => return None,
        };
        Some(Bits(opcode, ty))
    };
    let overflow = |stem: &str, operator| {
        let rest = name.strip_suffix("_overflow")?.trim_end_matches('l');
        let rest = rest.strip_suffix(stem.trim_end_matches('l'))?;
        matches!(rest, "" | "s" | "u").then_some(Overflow(operator))
    };
    Some(match name {
        "va_arg" => Special(|this, start| this.next_argument(start)),
        "offsetof" => Special(|this, start| this.offset_of(start)),
        "types_compatible_p" => Special(|this, start| this.types_compatible(start)),
        "choose_expr" => Special(|this, start| this.choose(start)),
        "constant_p" | "classify_type" => Special(|this, start| this.ask_about(start)),
        "object_size" | "dynamic_object_size" => Special(|this, start| this.object_size(start)),
        "bit_cast" | "convertvector" => Special(|this, start| this.reinterpretation(start)),
        "shuffle" | "shufflevector" => Special(|this, start| this.shuffle(start)),
        "va_start" => Special(|this, start| this.start_arguments(start)),
        "expect" | "expect_with_probability" | "assume_aligned" | "va_end" | "prefetch" | "assume" => {
            Special(|this, start| this.hint(start))
        }
        "unreachable" => {
            Plain(0, |this, start, _| Ok(this.builtin_node(Builtin::Unreachable, start, 0, &[], Ty::VOID)))
        }
        "complex" => Plain(2, |this, start, arguments| this.complex(start, arguments)),
        "inf" | "inff" | "infl" | "huge_val" | "huge_valf" | "huge_vall" | "nan" | "nanf" | "nanl" => {
            Special(|this, start| this.special_float(start))
        }
        "isnan" | "isinf" | "isfinite" | "isnormal" | "isinf_sign" | "signbit" | "fpclassify" => Classify,
        "isgreater" => Compare(FloatPredicate::Ogt),
        "isgreaterequal" => Compare(FloatPredicate::Oge),
        "isless" => Compare(FloatPredicate::Olt),
        "islessequal" => Compare(FloatPredicate::Ole),
        "islessgreater" => Compare(FloatPredicate::One),
        "isunordered" => Compare(FloatPredicate::Uno),
        _ => {
            let stems = [
                ("clz", Opcode::Ctlz),
                ("ctz", Opcode::Cttz),
                ("popcount", Opcode::Ctpop),
                ("bswap", Opcode::ByteSwap),
                ("bitreverse", Opcode::BitReverse),
            ];
            let operators = [("add", Operator::Add), ("sub", Operator::Subtract), ("mul", Operator::Multiply)];
            let found = stems.into_iter().find_map(|(stem, opcode)| bits(stem, opcode));
            return found.or_else(|| operators.into_iter().find_map(|(stem, operator)| overflow(stem, operator)));
        }
    })
}

/// The answer of `__has_builtin`.
pub fn has_builtin(dialect: Dialect, name: &str) -> bool {
    let library = || Library::of(dialect);
    form(name).is_some()
        || (name.starts_with("__builtin")
            && library().declares(Names::extending(&library().names).intern(name.as_bytes())))
}

/// The answer of `__has_attribute`.
pub fn has_attribute(name: &str) -> bool {
    let others = "alias aligned cleanup const constructor destructor fallthrough format mode nonnull pure section \
                  unused vector_size visibility";
    MARKS.iter().map(|row| row.0).chain(others.split(' ')).any(|known| known == name.trim_matches('_'))
}

impl Parser<'_> {
    pub(super) fn at_builtin(&self) -> bool {
        self.peek(1) == LPAREN && form(&self.names.show(self.cursor.next)).is_some()
    }

    pub(super) fn builtin(&mut self) -> Parsed {
        let (start, name) = (self.mark(), self.spelling(self.cursor.at));
        let form = form(&name).expect("it is one");
        self.advance();
        let count = match form {
            Form::Special(rule) => return self.parenthesized(|this| rule(this, start)),
            Form::Plain(count, _) => count,
            Form::Bits(..) => 1,
            Form::Overflow(_) => 3,
            Form::Compare(_) => 2,
            Form::Classify => 1 + 5 * usize::from(name.ends_with("classify")),
            Form::Atomic(atomic) => return self.atomic(atomic, &name, start),
        };
        let arguments = self.counted_arguments(count, start)?;
        match form {
            Form::Plain(_, rule) => rule(self, start, &arguments),
            Form::Bits(opcode, ty) => {
                let operand = self.convert(arguments[0], ty)?;
                let node = self.builtin_node(Builtin::Instruction, start, opcode as u32, &[operand], ty);
                if opcode <= Opcode::Ctpop { self.explicit_cast(node, Ty::INT, start) } else { Ok(node) }
            }
            Form::Overflow(operator) => self.overflow(operator, &arguments, start),
            Form::Compare(predicate) => {
                let ty = self.float_type(&arguments)?;
                arguments.iter().for_each(|&argument| self.read_as(argument, ty));
                Ok(self.builtin_node(Builtin::CompareFloats, start, predicate as u32, &arguments, Ty::INT))
            }
            _ => {
                let suffix = self.float_type(&arguments[count - 1..])?.basic().map_or("", |names| names.1);
                let function = self.library_function(&format!("{name}_{suffix}"), start)?;
                self.call(start, function, &arguments)
            }
        }
    }

    fn counted_arguments(&mut self, count: usize, start: Mark) -> Parsed<Arguments> {
        let arguments = self.argument_list(&[])?;
        if arguments.len() != count {
            fail!(self, start.token, "this takes {count} arguments, and gets {}", arguments.len());
        }
        Ok(arguments)
    }

    /// The name of a function of the library that is not overloaded.
    pub(super) fn library_function(&mut self, name: &str, start: Mark) -> Parsed {
        let name = self.names.intern(name.as_bytes());
        match self.lookup_in(crate::entities::ScopeId::LIBRARY, name, super::scopes::Space::Ordinary) {
            Some(function) => self.name(function, self.implicit(start.token)),
            None => Err(self.unsupported(start.token, &format!("`{}` here", self.spelling(start.token)))),
        }
    }

    fn float_type(&mut self, arguments: &[NodeId]) -> Parsed<Ty> {
        if let Some(&argument) = arguments.iter().find(|&&argument| !self.types.is_real(self.ty(argument))) {
            return Err(self.no_conversion(argument, Ty::DOUBLE));
        }
        let ty = arguments.iter().fold(Ty::INT, |ty, &it| self.types.common(ty, self.types.promoted(self.ty(it))));
        Ok(if self.types.is_integer(ty) { Ty::DOUBLE } else { self.types.common(ty, Ty::FLOAT) })
    }

    /// The list that `va_start` and `va_arg` take first.
    fn list_of_arguments(&mut self, start: Mark) -> Parsed {
        if self.is_cpp() {
            return Err(self.unsupported(start.token, "variadic functions on a GPU"));
        }
        let (list, ty) = (self.assignment()?, self.types.pointer(Ty::VOID));
        let own = self.read(list);
        if self.types.is_pointer(own) { self.convert(list, ty) } else { Err(self.no_conversion(list, ty)) }
    }

    fn start_arguments(&mut self, start: Mark) -> Parsed {
        let list = self.list_of_arguments(start)?;
        let prototype = self.function.entity.and_then(|function| self.types.prototype(self.entities[function].ty));
        if !prototype.is_some_and(|prototype| prototype.is_variadic) {
            fail!(self, start.token, "this function takes no further arguments");
        }
        self.skip_to(&[RPAREN]);
        Ok(self.builtin_node(Builtin::StartArguments, start, 0, &[list], Ty::VOID))
    }

    fn next_argument(&mut self, start: Mark) -> Parsed {
        let list = self.list_of_arguments(start)?;
        let ty = self.expect(COMMA).and_then(|_| self.type_name())?;
        self.layout(ty, start.token, "an argument")?;
        Ok(self.builtin_node(Builtin::NextArgument, start, 0, &[list], ty.bare()))
    }

    fn offset_of(&mut self, start: Mark) -> Parsed {
        let (ty, site) = (self.type_name()?, (start, start.token));
        self.layout(ty, start.token, "this")?;
        let pointer = self.types.pointer(ty);
        let null = self.literal(start, pointer, 0);
        let mut object = self.dereference(site, null, NodeId::NONE)?;
        while self.cursor.next != RPAREN {
            object = match self.cursor.next {
                LBRACKET => {
                    let index = self.within([LBRACKET, RBRACKET], Self::expression)?;
                    self.subscript(site, [object, index])?
                }
                COMMA | DOT => self.advance_then(|this| this.member(start, object))?,
                _ => return Err(self.expected("`.`, `[` or `)`")),
            };
        }
        let address = self.address(object, start)?;
        self.explicit_cast(address, Ty::ULONG, start)
    }

    fn types_compatible(&mut self, start: Mark) -> Parsed {
        let [first, second] = [self.type_name()?, self.expect(COMMA).and_then(|_| self.type_name())?];
        Ok(self.literal(start, Ty::INT, self.types.are_compatible(first.bare(), second.bare()).into()))
    }

    fn choose(&mut self, _: Mark) -> Parsed {
        let is_first = self.integer_constant()? != 0;
        let mut arm = |is_chosen: bool| {
            self.expect(COMMA)?;
            if is_chosen { self.assignment() } else { self.aside(Self::assignment) }
        };
        Ok([arm(is_first)?, arm(!is_first)?][usize::from(!is_first)])
    }

    /// `constant_p` and `classify_type`.
    fn ask_about(&mut self, start: Mark) -> Parsed {
        let node = self.aside(Self::assignment)?;
        let (ty, is_string) =
            (self.read(node), self.named(node).is_some_and(|it| self.entities[it].name == Name::NONE));
        let answer = match self.types.shape(ty) {
            _ if self.spelling(start.token).ends_with("_p") => {
                u128::from(self.has(node, Traits::CONSTANT) || is_string)
            }
            Shape::Void => 0,
            Shape::Pointer(_) => 5,
            Shape::Float(_) => 8,
            Shape::Complex(_) => 9,
            Shape::Record(id) => 12 + u128::from(self.types.records[id].is_union),
            _ => 1,
        };
        Ok(self.literal(start, Ty::INT, answer))
    }

    /// It may always say that it does not know.
    fn object_size(&mut self, start: Mark) -> Parsed {
        self.aside(Self::assignment)?;
        let is_least = self.expect(COMMA).and_then(|_| self.integer_constant())? & 2 != 0;
        Ok(self.literal(start, Ty::ULONG, if is_least { 0 } else { u128::MAX }))
    }

    /// One that evaluates its arguments, and gives the first or nothing.
    fn hint(&mut self, start: Mark) -> Parsed {
        let name = self.spelling(start.token);
        let first = if name.ends_with("assume") {
            self.aside(Self::assignment).map(|_| self.literal(start, Ty::INT, 0))?
        } else {
            self.assignment()?
        };
        let (mut is_simple, mut expected) = (true, None);
        while self.eat(COMMA) {
            let other = self.assignment()?;
            expected = self.integer(other).filter(|_| name.ends_with("expect"));
            is_simple &= self.has(other, Traits::CONSTANT);
        }
        let ty = match &name["__builtin_".len()..] {
            "expect" | "expect_with_probability" => Ty::LONG,
            "assume_aligned" => self.types.pointer(Ty::VOID),
            _ => Ty::VOID,
        };
        let mut node = self.explicit_cast(first, ty, start)?;
        if let Some(expected) = expected.filter(|_| is_simple && !self.is_cpp()) {
            self.read(node);
            node = self.value_node(Kind::Cast, 1 + u16::from(expected != 0), (start, start.token), [node.0, 0], ty);
        }
        self.facts[node].traits = self.facts[node].traits.without(Traits::CONSTANT.when(!is_simple));
        Ok(node)
    }

    fn special_float(&mut self, start: Mark) -> Parsed {
        let name = self.spelling(start.token);
        let is_nan = name.contains("nan");
        let ty = match name.as_bytes() {
            [.., b'f' | b'l' | b'n', b'l'] => Ty::LONG_DOUBLE,
            [.., b'f' | b'l' | b'n', b'f'] if !name.ends_with("_inf") => Ty::FLOAT,
            _ => Ty::DOUBLE,
        };
        let text = if is_nan { self.plain_string()? } else { String::new() };
        let payload = text.strip_prefix("0x").map_or(text.parse().ok(), |digits| u128::from_str_radix(digits, 16).ok());
        let (exponent, fraction) = match self.types.ir(ty) {
            Type::F32 => (0xff, 23),
            Type::F64 => (0x7ff, 52),
            _ => (0xffff, 63),
        };
        let fraction_bits = if is_nan { (1 << (fraction - 1)) | (payload.unwrap_or(0) % (1 << fraction)) } else { 0 };
        Ok(self.literal(start, ty, exponent << fraction | fraction_bits))
    }

    fn complex(&mut self, start: Mark, arguments: &[NodeId]) -> Parsed {
        let part = self.float_type(arguments)?;
        arguments.iter().for_each(|&argument| self.read_as(argument, part));
        let ty = self.types.intern(Shape::Complex(part));
        Ok(self.compose(ty, arguments, start))
    }

    /// `bit_cast(type, value)` and `convertvector(value, type)`.
    fn reinterpretation(&mut self, start: Mark) -> Parsed {
        let is_cast = self.at_type_name();
        let (ty, value) = if is_cast {
            (self.type_name()?.bare(), self.expect(COMMA).and_then(|_| self.assignment())?)
        } else {
            let value = self.assignment()?;
            (self.expect(COMMA).and_then(|_| self.type_name())?.bare(), value)
        };
        let from = self.read(value);
        let sizes = [self.layout(from, start.token, "this")?.size, self.layout(ty, start.token, "this")?.size];
        let [source, target] = [from, ty].map(|ty| self.types.ir(ty));
        match is_cast {
            true if sizes[0] == sizes[1] => Ok(self.builtin_node(Builtin::Reinterpret, start, 0, &[value], ty)),
            false if source.is_vector() && target.is_vector() && source.lanes() == target.lanes() => {
                Ok(self.builtin_node(Builtin::ConvertVector, start, 0, &[value], ty))
            }
            _ => Err(self.no_conversion(value, ty)),
        }
    }

    /// The lanes of one or two vectors that a mask, or constants, choose.
    fn shuffle(&mut self, start: Mark) -> Parsed {
        let arguments = self.arguments_up_to(RPAREN, &[])?;
        let types = Vec::from_iter(arguments.iter().map(|&argument| self.read(argument)));
        let vectors = types.iter().take_while(|&&ty| self.types.ir(ty).is_vector()).count();
        let are_indices = arguments[vectors..].iter().all(|&argument| self.integer(argument).is_some());
        let ty = match (vectors, types.len() - vectors) {
            (2 | 3, 0) if self.types.ir(types[vectors - 1]).lanes() == self.types.ir(types[0]).lanes() => types[0],
            (2, lanes @ 1..=128) if are_indices => {
                let element = self.types.element(types[0]);
                self.types.intern(Shape::Vector(element, lanes as u32))
            }
            _ => fail!(self, start.token, "this needs vectors, and a mask or constant indices"),
        };
        if types.len() > 2 && types[0] != types[1] {
            return Err(self.no_conversion(arguments[1], types[0]));
        }
        Ok(self.builtin_node(Builtin::Shuffle, start, 0, &arguments, ty))
    }

    fn overflow(&mut self, operator: Operator, arguments: &[NodeId], start: Mark) -> Parsed {
        let types = Vec::from_iter(arguments.iter().map(|&argument| self.read(argument)));
        let result = self.types.pointee(types[2]).unwrap_or(Ty::VOID);
        if ![types[0], types[1], result]
            .into_iter()
            .all(|ty| self.types.is_integer(ty) && self.types.ir(ty).bits() <= 64)
        {
            return Err(self.unsupported(start.token, "a check for overflow on anything but integers of up to 64 bits"));
        }
        // The forms with a letter have parameters of the result's type.
        if !["add", "sub", "mul"].iter().any(|stem| self.spelling(start.token) == format!("__builtin_{stem}_overflow"))
        {
            arguments[..2].iter().for_each(|&argument| self.read_as(argument, result.bare()));
        }
        Ok(self.builtin_node(Builtin::Overflow, start, operator as u32, arguments, Ty::BOOL))
    }
}
