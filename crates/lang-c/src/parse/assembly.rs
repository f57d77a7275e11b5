//! Inline assembly, as GNU C and CUDA have it.

use raddle_syntax::{NodeId, TokenId};

use super::{Parsed, Parser, fail};
use crate::entities::{EntityId, Role};
use crate::types::Ty;
use crate::unit::{Assembly, Kind, Traits};
use crate::words::*;

/// An operand, as the text names it.
struct Named {
    name: Option<String>,
    /// Its number to LLVM.
    place: usize,
    /// Its address is in a register.
    is_in_memory: bool,
}

impl Parser<'_> {
    pub(super) fn assembly_statement(&mut self) -> Parsed<()> {
        let (start, mut is_volatile) = (self.mark(), false);
        self.advance();
        while self.cursor.next != LPAREN {
            match self.cursor.next {
                VOLATILE | VOLATILE_ | VOLATILE__ => is_volatile = true,
                INLINE | INLINE_ | INLINE__ => {}
                GOTO => return Err(self.unsupported(self.cursor.at, "`asm goto`")),
                _ => return Err(self.expected("`(`")),
            }
            self.advance();
        }
        let assembly = self.parenthesized(|this| this.assembly(is_volatile))?;
        self.assemblies.push(assembly);
        self.statement_node(Kind::Assembly, start, [self.assemblies.len() as u32 - 1, 0]);
        Ok(())
    }

    pub(super) fn outer_assembly(&mut self) -> Parsed<()> {
        let token = self.advance();
        if self.is_cpp() {
            return Err(self.unsupported(token, "assembly outside of functions"));
        }
        let text = self.parenthesized(Self::plain_string)?;
        self.outer_assemblies.push((text, token));
        self.expect(SEMICOLON).map(drop)
    }

    fn assembly(&mut self, is_volatile: bool) -> Parsed<Assembly> {
        let (token, text) = (self.cursor.at, self.plain_string()?);
        let (mut names, mut lists, mut clobbers, mut section) = (Vec::new(), [Vec::new(), Vec::new()], Vec::new(), 0);
        while self.cursor.next != RPAREN {
            match (self.cursor.next, section) {
                (COLON | SCOPE, _) => {
                    section += self.advance_then(|this| {
                        Ok(if this.text(TokenId(this.cursor.at.0 - 1)) == SCOPE { 2 } else { 1 })
                    })?
                }
                (COMMA, 1..) => _ = self.advance(),
                (_, 1 | 2) => {
                    let is_named = self.cursor.next == LBRACKET;
                    let name = is_named.then(|| self.within([LBRACKET, RBRACKET], Self::identifier)).transpose()?;
                    names.push(name.map(|name| self.spelling(name)));
                    lists[section - 1].push(self.assembly_operand(section == 1, text.trim().is_empty())?);
                }
                (_, 3) => clobbers.push(self.plain_string()?),
                _ => return Err(self.expected("`:` or `)`")),
            }
        }
        let [outputs, mut inputs] = lists;
        // LLVM numbers the outputs in registers first, and takes those in memory as the last inputs.
        let all = Vec::from_iter(outputs.iter().chain(&inputs).map(|operand| operand.0 == "m"));
        let mut order = Vec::from_iter(0..all.len());
        order.sort_by_key(|&number| number < outputs.len() && all[number]);
        let place = |number| order.iter().position(|&it| it == number).unwrap_or(number);
        let operands = Vec::from_iter(names.into_iter().zip(0..).map(|(name, number)| Named {
            name,
            place: place(number),
            is_in_memory: all[number],
        }));
        for (constraint, _) in &mut inputs {
            if let Ok(tied) = constraint.parse() {
                *constraint = place(tied).to_string();
            }
        }
        let template = match spell_operands(&text, &operands, section > 0 || self.is_cpp(), !self.is_cpp()) {
            Ok(template) => template,
            Err(operand) => fail!(self, token, "this assembly has no operand `{operand}`"),
        };
        Ok(Assembly { template, is_volatile: is_volatile || outputs.is_empty(), outputs, inputs, clobbers })
    }

    /// With no text, all that counts of a constraint is whether the operand is read or written.
    fn assembly_operand(&mut self, is_output: bool, is_blank: bool) -> Parsed<(String, NodeId)> {
        let (token, constraint) = (self.cursor.at, self.plain_string()?);
        let node = self.parenthesized(Self::expression)?;
        if is_output != constraint.starts_with(['=', '+']) {
            fail!(self, token, "the constraint of an output, and no other, starts with `=` or `+`");
        }
        let ty = self.unit.types.decayed(self.unit.ty(node));
        let (letters, ir) = (constraint.trim_start_matches(['=', '+', '&', '%']), self.types.ir(ty));
        let bits = match letters {
            _ if !self.is_cpp() || is_blank => None,
            "h" => Some(16),
            "r" | "f" => Some(32),
            "l" | "d" => Some(64),
            "q" => Some(128),
            "n" if self.has(node, Traits::CONSTANT) => None,
            "n" => fail!(self, token, "the operand of `n` must be a constant"),
            _ if letters.parse::<u8>().is_ok() => None,
            _ => fail!(self, token, "PTX has no constraint `{letters}`"),
        };
        if bits.is_some_and(|bits| !ir.is_data() || ir.store_size() * 8 != bits) {
            fail!(self, token, "the constraint `{letters}` does not fit `{}`", self.show(ty));
        }
        let fits_register = match ir {
            _ if letters.contains('x') && !is_blank => ir.is_data(),
            _ => (ir.is_int() || ir.is_pointer()) && !(ty == Ty::BOOL && is_blank),
        };
        let is_in_memory = !self.is_cpp() && (matches!(letters, "m" | "o") || !fits_register);
        if is_output {
            self.assigned(node, token)?;
        }
        let entity = (self.tree[node].kind == Kind::Name).then(|| &self.entities[EntityId(self.tree[node].links[0])]);
        let register = entity.filter(|entity| entity.role == Role::Local).and_then(|entity| entity.label());
        let constraint = match (is_in_memory, register) {
            (true, _) if !is_blank && !letters.contains(['m', 'o', 'g']) => {
                return Err(self.unsupported(token, &format!("`{}` under the constraint `{letters}`", self.show(ty))));
            }
            (true, _) => "m".into(),
            (_, Some(register)) if letters.contains(['r', 'x']) => {
                format!("{}{{{}}}", &constraint[..constraint.len() - letters.len()], register.trim_start_matches('%'))
            }
            _ if !is_blank || self.is_cpp() || letters.parse::<u8>().is_ok() => constraint,
            _ => format!("{}r", &constraint[..usize::from(is_output)]),
        };
        if is_in_memory {
            self.take_address(node);
        } else if !is_output {
            self.read_as(node, ty);
        }
        Ok((constraint, node))
    }
}

/// The template as LLVM has it, or an operand that it lacks.
fn spell_operands(text: &str, operands: &[Named], has_operands: bool, is_x86: bool) -> Result<String, String> {
    let (mut template, mut rest) = (String::new(), text);
    while let Some((before, whole)) = rest.split_once('%').filter(|_| has_operands) {
        template += &before.replace('$', "$$");
        let has_modifier = is_x86 && matches!(whole.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b'0'..=b'9' | b'[', ..]);
        let (modifier, after) = whole.split_at(has_modifier.into());
        let digits = after.bytes().take_while(u8::is_ascii_digit).count();
        let (spelled, operand, tail) = match after.strip_prefix('[').and_then(|after| after.split_once(']')) {
            Some((name, tail)) => (name, operands.iter().find(|it| it.name.as_deref() == Some(name)), tail),
            None if digits > 0 => {
                let (number, tail) = after.split_at(digits);
                (number, number.parse().ok().and_then(|number: usize| operands.get(number)), tail)
            }
            // A register of PTX needs no second sign.
            None => {
                let unique = after.strip_prefix('=').filter(|_| is_x86);
                template += if unique.is_some() { "${:uid}" } else { "%" };
                rest = unique.or(after.strip_prefix('%')).unwrap_or(after);
                continue;
            }
        };
        template += &match operand.ok_or(spelled)? {
            Named { place, is_in_memory: true, .. } => format!("(${place})"),
            Named { place, .. } if has_modifier => format!("${{{place}:{modifier}}}"),
            Named { place, .. } => format!("${place}"),
        };
        rest = tail;
    }
    Ok(template + &rest.replace('$', "$$"))
}
