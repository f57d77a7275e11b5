//! Inline assembly, and intrinsics, which are assembly that comes from a table.

use std::rc::Rc;
use std::sync::Arc;

use raddle_base::{Error, Position, Result, bail};
use raddle_ir::{AddressSpace, Callee, Inst, Opcode, Target, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Emitter;
use super::memory::{DYNAMIC_STACK, WIDE_REGISTERS};
use super::operands::{Operand, Source};
use crate::PtxVersion;
use crate::intrinsics::{self, Selection};
use crate::module::assembly_version;
use crate::registers::{Class, parts};
use crate::text::{List, Offset, Piece, Text, put, statement};

/// What earlier calls have found out. Callees are shared, so the address of one spares hashing its text; an entry holds
/// on to its callee, so that no other gets that address.
#[derive(Default)]
pub(super) struct Known {
    selections: FxHashMap<CallKey, (Arc<Callee>, Rc<Selection>)>,
    versions: FxHashMap<*const Callee, (Arc<Callee>, PtxVersion)>,
}

/// An intrinsic, and those of its operands that are constants.
type CallKey = (*const Callee, SmallVec<[Option<u64>; 4]>);

/// What `$n` stands for.
#[derive(Clone)]
enum Argument<'a> {
    One(Source),
    Braced(SmallVec<[Source; 4]>),
    /// The 128-bit register that has the argument's number.
    Wide(usize),
    Symbol(&'a str, i64),
}

impl Piece for &Argument<'_> {
    fn write(self, text: &mut Text) {
        match self {
            Argument::One(source) => source.write(text),
            Argument::Braced(sources) => put!(*text, "{", List(sources.iter().copied()), "}"),
            Argument::Wide(number) => put!(*text, "%wide", *number),
            Argument::Symbol(name, offset) => put!(*text, *name, Offset(*offset)),
        }
    }
}

type Arguments<'a> = SmallVec<[Argument<'a>; 8]>;

/// Where a constraint of inline assembly puts its operand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Constraint {
    Register(Class),
    Wide,
    Constant,
    /// Where the output with this number is.
    Tied(usize),
}

impl Constraint {
    fn parse(text: &str, ty: Type) -> Result<Self> {
        let letters = text.trim_start_matches(['=', '&', '%']);
        let constraint = match letters.bytes().next() {
            Some(b'b') => Self::Register(Class::Predicate),
            Some(b'c' | b'h') => Self::Register(Class::B16),
            Some(b'r' | b'f') => Self::Register(Class::B32),
            Some(b'l' | b'd' | b'N') => Self::Register(Class::B64),
            Some(b'q') => Self::Wide,
            Some(b'n' | b'i' | b's') if !text.starts_with('=') => Self::Constant,
            _ => match letters.parse() {
                Ok(output) if !text.starts_with('=') => Self::Tied(output),
                _ => bail!(Position::NONE, "PTX has no constraint `{}` for inline assembly", text.escape_debug()),
            },
        };
        constraint.check(text, ty)
    }

    fn check(self, text: &str, ty: Type) -> Result<Self> {
        let fits = match self {
            Self::Wide => ty == Type::I128,
            Self::Register(_) | Self::Constant => parts(ty).is_none(),
            Self::Tied(_) => true,
        };
        if !fits {
            bail!(Position::NONE, "the constraint `{}` does not take a value of type {ty}", text.escape_debug());
        }
        Ok(self)
    }
}

impl<'a> Emitter<'a> {
    pub fn inline_assembly(&mut self, call: Value) -> Result<Operand> {
        let function = self.function;
        let callee = function.callee(call);
        let Target::Asm(assembly) = &callee.target else { unreachable!("the opcode says so") };
        let texts = assembly.constraints.split(',').filter(|text| !text.is_empty() && !text.starts_with('~'));
        let results = SmallVec::<[_; 8]>::from_iter(callee.signature.result_types());
        let types = results.iter().copied().chain(function.operands(call).map(|input| function.ty(input)));
        let constraints: SmallVec<[_; 8]> =
            texts.clone().zip(types).map(|(text, ty)| Constraint::parse(text, ty)).collect::<Result<_>>()?;
        let count = results.len() + function.operands(call).len();
        if !texts.map(|text| text.starts_with('=')).eq((0..count).map(|number| number < results.len())) {
            bail!(
                Position::NONE,
                "the constraints of inline assembly must be one for each result, then for each input"
            );
        }
        if self.context.options.ptx_version.is_none() {
            let known = self.known.versions.entry(Arc::as_ptr(callee));
            self.version =
                self.version.max(known.or_insert_with(|| (callee.clone(), assembly_version(&assembly.template))).1);
        }

        let has_wide = constraints.contains(&Constraint::Wide);
        if has_wide {
            self.require(WIDE_REGISTERS, "the constraint `q`")?;
            put!(self.text, "\t{\n");
        }
        let mut arguments = Arguments::new();
        for (number, &constraint) in constraints.iter().enumerate() {
            let input = number.checked_sub(results.len()).map(|index| function.operand(call, index));
            let argument = self.bind(constraint, input, &arguments[..results.len().min(number)], number)?;
            arguments.push(argument);
        }
        self.substitute(&assembly.template, &arguments, call)?;
        let mut values = SmallVec::<[_; 8]>::new();
        for (argument, &ty) in arguments.iter().zip(&results) {
            values.push(match *argument {
                Argument::One(Source::Register(register)) => {
                    self.resize(Opcode::ZExt, Operand::Register(register), register.class().ty(), Type::int(ty.bits()))?
                }
                _ => self.read_wide(argument),
            });
        }
        if has_wide {
            put!(self.text, "\t}\n");
        }
        Ok(self.results(&values))
    }

    /// The place of an output or, with the input in it, of an input.
    fn bind(
        &mut self,
        constraint: Constraint,
        input: Option<Value>,
        outputs: &[Argument<'a>],
        number: usize,
    ) -> Result<Argument<'a>> {
        let function = self.function;
        Ok(match (constraint, input) {
            (Constraint::Register(class), None) => Argument::One(Source::Register(self.register(class))),
            (Constraint::Register(class), Some(input)) => {
                let operand = self.fit(input, class)?;
                Argument::One(Source::Register(self.in_register(operand, class)))
            }
            (Constraint::Wide, _) => {
                self.declare_wide(("%wide", number), input.map(|input| self.operand(input)));
                Argument::Wide(number)
            }
            (Constraint::Tied(output), Some(input)) => match outputs.get(output) {
                Some(&Argument::One(Source::Register(register))) => {
                    Constraint::Register(register.class()).check("0", function.ty(input))?;
                    let operand = self.fit(input, register.class())?;
                    self.copy(register, operand);
                    outputs[output].clone()
                }
                Some(wide) => {
                    Constraint::Wide.check("q", function.ty(input))?;
                    let halves = [0, 1].map(|half| self.in_register(self.part(self.operand(input), half), Class::B64));
                    statement!(self.text, "mov.b128 ", wide, ", {", List(halves), "}");
                    wide.clone()
                }
                None => bail!(Position::NONE, "inline assembly ties an input to output {output}, which it lacks"),
            },
            (_, input) => self.constant_argument(input.unwrap_or(Value::NONE))?,
        })
    }

    /// An input, for a register that may be wider or narrower than its own.
    fn fit(&mut self, input: Value, class: Class) -> Result<Operand> {
        self.resize(Opcode::ZExt, self.operand(input), Type::int(self.function.ty(input).bits()), class.ty())
    }

    fn constant_argument(&mut self, input: Value) -> Result<Argument<'a>> {
        let ty = self.function.ty(input);
        Ok(match (self.function.as_address(input), self.operand(input)) {
            (Some((symbol, offset)), _) => Argument::Symbol(self.refer_to(symbol)?, offset),
            (_, Operand::Immediate(bits)) if ty == Type::I1 => Argument::One(Source::Integer(bits as i64 & 1)),
            (_, operand @ Operand::Immediate(_)) if matches!(ty, Type::F32 | Type::F64) => {
                Argument::One(self.source(operand, ty))
            }
            (_, operand @ Operand::Immediate(_)) => Argument::One(operand.bits(ty)),
            _ => bail!(Position::NONE, "the constraints `n` and `i` of inline assembly take only constants"),
        })
    }

    /// Writes a template in LLVM's syntax: `$0`, `${0}` or `${0:modifier}`, `$$`, and `${:uid}`.
    fn substitute(&mut self, template: &str, arguments: &[Argument], call: Value) -> Result<()> {
        let mut rest = template;
        put!(self.text, "\t");
        while let Some((before, after)) = rest.split_once('$') {
            put!(self.text, before);
            let digits = after.bytes().take_while(u8::is_ascii_digit).count();
            let (name, after) = match after.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
                Some(braced) => braced,
                None => after.split_at_checked(digits.max(1)).unwrap_or(("", after)),
            };
            match name {
                "$" => put!(self.text, "$"),
                "(" => put!(self.text, "{"),
                "|" => put!(self.text, "|"),
                ")" => put!(self.text, "}"),
                ":uid" => put!(self.text, call.0),
                ":comment" => put!(self.text, "//"),
                _ => {
                    let number = name.split(':').next().and_then(|number| number.parse::<usize>().ok());
                    let Some(argument) = number.and_then(|number| arguments.get(number)) else {
                        bail!(
                            Position::NONE,
                            "inline assembly names an operand `${}` that it lacks",
                            name.escape_debug()
                        );
                    };
                    put!(self.text, argument);
                }
            }
            rest = after;
        }
        put!(self.text, rest, "\n");
        Ok(())
    }

    pub fn intrinsic(&mut self, call: Value, inst: &Inst) -> Result<Operand> {
        let function = self.function;
        let name = function.intrinsic_name(call).unwrap_or_default();
        if !name.starts_with("llvm.nvvm.") {
            return self.generic_intrinsic(name, call, inst.ty);
        }
        let types = SmallVec::<[_; 8]>::from_iter(function.callee(call).signature.result_types());
        let selection = self.select_intrinsic(name, call, &types)?;
        let results = SmallVec::<[_; 8]>::from_iter(types.iter().map(|&ty| self.fresh(ty)));
        let mut arguments = Arguments::new();
        for (&result, &ty) in results.iter().zip(&types) {
            arguments.push(self.argument(result, ty, true));
        }
        for (number, input) in function.operands(call).enumerate() {
            arguments.push(self.argument(self.operand(input), function.ty(input), selection.wants_register(number)));
        }
        self.substitute(&selection.template, &arguments, call)?;
        Ok(self.results(&results))
    }

    fn select_intrinsic(&mut self, name: &str, call: Value, results: &[Type]) -> Result<Rc<Selection>> {
        let (function, options) = (self.function, self.context.options);
        let operands = SmallVec::<[_; 8]>::from_iter(function.operands(call).map(|input| {
            let (ty, constant) = (function.ty(input), function.as_constant(input));
            intrinsics::Operand { ty, constant: constant.filter(|_| ty.is_int()).and_then(|bits| bits.try_into().ok()) }
        }));
        let callee = function.callee(call);
        let key = (Arc::as_ptr(callee), operands.iter().map(|operand| operand.constant).collect());
        if let Some((_, selection)) = self.known.selections.get(&key) {
            self.version = self.version.max(selection.needs.version());
            return Ok(selection.clone());
        }
        let (target, flush_to_zero, precise_sqrt) = (options.target, options.flush_to_zero, options.precise_sqrt);
        let call = intrinsics::Call { results, operands: &operands, target, flush_to_zero, precise_sqrt };
        let selection = intrinsics::select(name, &call)
            .map_err(|refusal| Error::new(Position::NONE, format!("`{}` {refusal}", name.escape_debug())))?;
        self.require(selection.needs, format_args!("`{name}`"))?;
        Ok(self.known.selections.entry(key).or_insert((callee.clone(), Rc::new(selection))).1.clone())
    }

    fn argument(&mut self, operand: Operand, ty: Type, wants_register: bool) -> Argument<'a> {
        if parts(ty).is_none() && !wants_register {
            return Argument::One(self.source(operand, ty));
        }
        let leaves = self.leaves(operand, ty);
        let mut registers = leaves.iter().map(|&(leaf, ty)| Source::Register(self.in_register(leaf, Class::of(ty))));
        match parts(ty) {
            None => Argument::One(registers.next().expect("it is its own leaf")),
            Some(_) => Argument::Braced(registers.collect()),
        }
    }

    /// The intrinsics that the legalizer leaves, with their types checked: traps, and those that reach into the stack.
    fn generic_intrinsic(&mut self, name: &str, call: Value, ty: Type) -> Result<Operand> {
        if name.starts_with("llvm.trap") || name.starts_with("llvm.debugtrap") {
            statement!(self.text, if name.starts_with("llvm.trap") { "trap" } else { "brkpt" });
            return Ok(Operand::ZERO);
        }
        let function = self.function;
        let Some(input) = function.operands(call).next() else {
            self.require(DYNAMIC_STACK, "`llvm.stacksave`")?;
            let top = self.register(Class::B64);
            statement!(self.text, "stacksave.u64 ", top);
            return self.convert_space(Operand::Register(top), AddressSpace::LOCAL, ty.space_or_generic());
        };
        let (pointer, space) = (self.operand(input), function.ty(input).space_or_generic());
        if name.starts_with("llvm.stackrestore") {
            self.require(DYNAMIC_STACK, "`llvm.stackrestore`")?;
            let top = self.convert_space(pointer, space, AddressSpace::LOCAL)?;
            let top = self.in_register(top, Class::B64);
            statement!(self.text, "stackrestore.u64 ", top);
        } else if function.signature.variadic_from.is_some() {
            let (arguments, space) = (self.extra_arguments()?, self.space_suffix(space)?);
            let list = self.in_register(pointer, Class::B64);
            statement!(self.text, "st", space, ".b64 [", list, "], ", arguments.bits(Type::I64));
        } else {
            bail!(Position::NONE, "`llvm.va_start` in a function that is not variadic");
        }
        Ok(Operand::ZERO)
    }
}
