//! The grammar of operands: names, literals and constant expressions.

use raddle_base::Result;
use raddle_ir::{Flags, FloatKind, FloatPredicate, InlineAsm, IntPredicate, Kind, Opcode, Type};

use super::numbers::{float, integer, long_integer};
use super::{Parser, Scope};
use crate::constants::{Constant, Operand, Operation, Term};
use crate::types::Ty;

impl<'a, S: Scope<'a>> Parser<'a, S> {
    /// A type and a value.
    #[inline]
    pub(super) fn operand(&mut self) -> Result<Operand> {
        let ty = self.ty()?;
        self.value(ty)
    }

    /// A value of a type that is known.
    #[inline(always)]
    pub(super) fn value(&mut self, ty: Ty) -> Result<Operand> {
        let term = if self.peek() == b'%' {
            let (at, name) = (self.at, self.name()?);
            let local = self.scope.local(name, at).filter(|_| self.depth == 0);
            local.ok_or_else(|| self.error_at(at, "a constant cannot hold a local value"))?
        } else if matches!(ty, Ty::Plain(ty) if ty.is_int())
            && let Some(number) = self.short_number()
        {
            Term::Bits(number.into())
        } else {
            self.constant(ty)?
        };
        Ok(Operand { ty, term })
    }

    fn constant(&mut self, ty: Ty) -> Result<Term> {
        match self.peek() {
            b'0'..=b'9' | b'-' | b'+' => self.literal(ty),
            b'@' => {
                let (at, name) = (self.at, self.name()?);
                self.scope.global(name, at).ok_or_else(|| self.error_at(at, format!("`@{name}` is not defined")))
            }
            b'{' | b'[' | b'<' => self.nested(|this| this.elements(ty)),
            b'c' if self.peek_at(1) == b'"' => {
                let at = self.at;
                self.at += 1;
                let bytes = self.string()?.into_owned();
                let types = &self.scope.tables().types;
                if types.element(ty) != Some(Ty::Plain(Type::I8)) || types.len(ty) != Some(bytes.len() as u64) {
                    return Err(self.error_at(at, format!("the type of this string is `[{} x i8]`", bytes.len())));
                }
                Ok(self.scope.tables().add(Constant::Bytes(bytes)))
            }
            b'z' if self.eat_word(b"zeroinitializer") => Ok(Term::Zero),
            b'u' | b's' | b'f' if self.rest()[1..].starts_with(b"0x") => self.literal(ty),
            _ => self.keyword_constant(ty),
        }
    }

    fn keyword_constant(&mut self, ty: Ty) -> Result<Term> {
        const FOREIGN: [&str; 4] = ["blockaddress", "ptrauth", "extractvalue", "insertvalue"];
        let (at, word) = (self.at, self.word());
        let is_int = matches!(ty, Ty::Plain(ty) if ty.is_int());
        Ok(match word {
            b"none" => Term::Zero,
            b"null" if !matches!(ty, Ty::Plain(ty) if !ty.is_pointer()) => Term::Zero,
            b"undef" => Term::Undef,
            b"poison" => Term::Poison,
            b"true" if is_int => Term::Bits(1),
            b"false" if is_int => Term::Zero,
            b"asm" => self.inline_assembly()?,
            b"splat" => self.nested(|this| this.splat(ty))?,
            b"dso_local_equivalent" | b"no_cfi" => self.nested(|this| this.constant(ty))?,
            _ => match (self.operation(word)?, FOREIGN.into_iter().find(|name| name.as_bytes() == word)) {
                (Some(operation), _) => self.nested(|this| this.expression(operation, ty))?,
                (None, Some(name)) => self.skip_brackets().map(|_| self.scope.tables().add(Constant::Foreign(name)))?,
                (None, None) => {
                    let wanted = format!("a value of {}", self.scope.tables().types.describe(ty));
                    return Err(self.moved_to(at).expected(&wanted));
                }
            },
        })
    }

    /// An integer or a floating-point number.
    fn literal(&mut self, ty: Ty) -> Result<Term> {
        let mut len = self.peek_literal().len();
        // A NaN may have its payload in parentheses.
        if self.rest()[..len].ends_with(b"nan") && self.peek_at(len) == b'(' {
            len += self.rest()[len..].iter().position(|&byte| byte == b')').map_or(0, |end| end + 1);
        }
        let text = &self.rest()[..len];
        if let Some(width) = self.scope.tables().types.long_bits(ty) {
            let Some(limbs) = long_integer(text, width) else { return Err(self.expected("a decimal number")) };
            self.advance(len);
            return Ok(self.scope.tables().add(Constant::Limbs(limbs)));
        }
        let bits = match ty {
            Ty::Plain(ty) if ty.is_int() => integer(text).map(|bits| ty.signed(bits)),
            Ty::Plain(ty) => match ty.kind() {
                Kind::Float(kind) => float(text, kind).map(|bits| ty.signed(bits)),
                _ => None,
            },
            _ => {
                let position = self.position();
                return Err(self.scope.tables().types.not_a_value(ty).or_at(position));
            }
        };
        let Some(bits) = bits else {
            let is_rounded = matches!(ty, Ty::Plain(ty) if ty.is_float()) && float(text, FloatKind::Double).is_some();
            let value = if is_rounded { "an exact value" } else { "a value" };
            let wanted = format!("{value} of {}", self.scope.tables().types.describe(ty));
            return Err(self.expected(&wanted));
        };
        self.advance(len);
        Ok(self.scope.tables().bits(bits))
    }

    /// `{ i32 1 }`, `[i32 1]`, `<i32 1>` or `<{ i32 1 }>`
    fn elements(&mut self, ty: Ty) -> Result<Term> {
        let (at, open) = (self.at, self.peek());
        self.advance(1);
        let packed = open == b'<' && self.eat(b'{');
        let close = match open {
            b'[' => b']',
            b'<' if !packed => b'>',
            _ => b'}',
        };
        let mut elements = Vec::new();
        self.list(close, |this| this.operand().map(|element| elements.push(element)))?;
        if packed {
            self.expect(b'>')?;
        }
        let types = &self.scope.tables().types;
        if types.len(ty).is_some_and(|len| len != elements.len() as u64) {
            let message = format!("this constant has {} elements, but is {}", elements.len(), types.describe(ty));
            return Err(self.error_at(at, message));
        }
        Ok(self.scope.tables().add(Constant::Elements(elements)))
    }

    /// `(i32 1)`
    fn splat(&mut self, ty: Ty) -> Result<Term> {
        self.expect(b'(')?;
        let lane = self.operand()?;
        self.expect(b')')?;
        let lanes = if let Ty::Plain(ty) = ty { ty.lanes() } else { 0 };
        Ok(self.scope.tables().add(Constant::Elements(vec![lane; lanes as usize])))
    }

    /// `sideeffect "template", "constraints"`
    fn inline_assembly(&mut self) -> Result<Term> {
        let volatile = self.eat_word(b"sideeffect");
        while self.eat_word(b"alignstack") || self.eat_word(b"unwind") {}
        if self.eat_word(b"inteldialect") {
            return Err(self.error("assembly in Intel's dialect is not supported"));
        }
        let template = self.utf8_string()?.into();
        self.expect(b',')?;
        let constraints = self.utf8_string()?.into();
        Ok(self.scope.tables().add(Constant::Asm(InlineAsm { template, constraints, volatile })))
    }

    /// The part of a constant expression that is in parentheses.
    fn expression(&mut self, mut operation: Operation, ty: Ty) -> Result<Term> {
        if self.eat_word(b"inrange") {
            self.skip_brackets()?;
        }
        self.expect(b'(')?;
        if let Operation::Index(source, _) = &mut operation {
            *source = self.ty()?;
            self.expect(b',')?;
        }
        let mut operands = Vec::new();
        loop {
            self.eat_word(b"inrange");
            operands.push(self.operand()?);
            if !self.eat(b',') {
                break;
            }
        }
        if let Operation::Cast(_, _, to) = &mut operation {
            self.expect_word(b"to")?;
            *to = self.ty()?;
        }
        self.expect(b')')?;
        Ok(match (operation, &operands[..]) {
            (Operation::Cast(Opcode::Bitcast, _, to), [only]) if only.ty == to && to == ty => only.term,
            _ => self.scope.tables().add(Constant::Expression(operation, operands)),
        })
    }

    /// The operation that `word` names, with the flags and the predicate after it. Its type is still void.
    #[inline]
    pub(super) fn operation(&mut self, word: &[u8]) -> Result<Option<Operation>> {
        let Some(opcode) = opcode(word) else { return Ok(None) };
        let flags = self.flags();
        Ok(Some(match opcode {
            Opcode::PtrAdd => Operation::Index(Ty::VOID, flags),
            Opcode::ICmp => Operation::ICmp(self.choice(&IntPredicate::ALL, IntPredicate::name, "a predicate")?),
            Opcode::FCmp => {
                Operation::FCmp(self.choice(&FloatPredicate::ALL, FloatPredicate::name, "a predicate")?, flags)
            }
            Opcode::Select => Operation::Select(flags),
            Opcode::Freeze => Operation::Freeze,
            Opcode::ExtractElement => Operation::ExtractElement,
            Opcode::InsertElement => Operation::InsertElement,
            Opcode::BuildVector => Operation::Shuffle,
            _ if opcode.shape() == raddle_ir::Shape::Cast => Operation::Cast(opcode, flags, Ty::VOID),
            _ => Operation::Uniform(opcode, flags),
        }))
    }

    /// The one of `choices` that the next word names.
    #[inline]
    pub(super) fn choice<T: Copy>(&mut self, choices: &[T], name: impl Fn(T) -> &'static str, what: &str) -> Result<T> {
        let word = self.peek_word();
        let found = choices.iter().copied().find(|&choice| name(choice).bytes().eq(word.iter().copied()));
        let choice = found.ok_or_else(|| self.expected(what))?;
        self.advance(word.len());
        Ok(choice)
    }

    /// Any number of flags, of integers or of floats.
    #[inline]
    pub(super) fn flags(&mut self) -> Flags {
        let mut flags = Flags::INBOUNDS.when(self.eat_word(b"inbounds"));
        // Mostly a type comes next, and two letters tell so.
        while let (b'n' | b'e' | b'a' | b'c' | b'r' | b's', _) | (b'i', b'n') | (b'd', b'i') | (b'f', b'a') =
            (self.peek(), self.peek_at(1))
        {
            let word = self.peek_word();
            flags |= match word {
                b"inbounds" => Flags::INBOUNDS,
                b"nsw" => Flags::NSW,
                b"nuw" => Flags::NUW,
                b"exact" => Flags::EXACT,
                b"disjoint" => Flags::DISJOINT,
                b"nneg" => Flags::NON_NEGATIVE,
                b"nusw" | b"samesign" => Flags::NONE,
                b"nnan" => Flags::NO_NAN,
                b"ninf" => Flags::NO_INFINITY,
                b"nsz" => Flags::NO_SIGNED_ZERO,
                b"arcp" => Flags::RECIPROCAL,
                b"contract" => Flags::CONTRACT,
                b"afn" => Flags::APPROXIMATE,
                b"reassoc" => Flags::REASSOCIATE,
                b"fast" => Flags::FAST,
                _ => break,
            };
            self.advance(word.len());
        }
        flags
    }
}

/// The opcode that stands for an operation's word.
#[inline]
fn opcode(word: &[u8]) -> Option<Opcode> {
    Some(match word {
        b"getelementptr" => Opcode::PtrAdd,
        b"add" => Opcode::Add,
        b"sub" => Opcode::Sub,
        b"mul" => Opcode::Mul,
        b"udiv" => Opcode::UDiv,
        b"sdiv" => Opcode::SDiv,
        b"urem" => Opcode::URem,
        b"srem" => Opcode::SRem,
        b"and" => Opcode::And,
        b"or" => Opcode::Or,
        b"xor" => Opcode::Xor,
        b"shl" => Opcode::Shl,
        b"lshr" => Opcode::LShr,
        b"ashr" => Opcode::AShr,
        b"fadd" => Opcode::FAdd,
        b"fsub" => Opcode::FSub,
        b"fmul" => Opcode::FMul,
        b"fdiv" => Opcode::FDiv,
        b"frem" => Opcode::FRem,
        b"fneg" => Opcode::FNeg,
        b"trunc" => Opcode::Trunc,
        b"zext" => Opcode::ZExt,
        b"sext" => Opcode::SExt,
        b"fptrunc" => Opcode::FpTrunc,
        b"fpext" => Opcode::FpExt,
        b"fptoui" => Opcode::FpToUi,
        b"fptosi" => Opcode::FpToSi,
        b"uitofp" => Opcode::UiToFp,
        b"sitofp" => Opcode::SiToFp,
        b"ptrtoint" | b"ptrtoaddr" => Opcode::PtrToInt,
        b"inttoptr" => Opcode::IntToPtr,
        b"bitcast" => Opcode::Bitcast,
        b"addrspacecast" => Opcode::AddrSpaceCast,
        b"icmp" => Opcode::ICmp,
        b"fcmp" => Opcode::FCmp,
        b"select" => Opcode::Select,
        b"freeze" => Opcode::Freeze,
        b"extractelement" => Opcode::ExtractElement,
        b"insertelement" => Opcode::InsertElement,
        b"shufflevector" => Opcode::BuildVector,
        _ => return None,
    })
}
