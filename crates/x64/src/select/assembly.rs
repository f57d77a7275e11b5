//! Inline assembly. Its operands get fixed registers here, and the system's assembler makes bytes of the text.

use std::borrow::Cow;
use std::sync::Mutex;

use object::{Object, ObjectSection, ObjectSymbol};
use raddle_base::{Error, Position, Result, bail};
use raddle_ir::{Target, Type, Value};
use rustc_hash::FxHashMap;

use super::{Selector, exact_size, into, is_large, out_of};
use crate::assembler;
use crate::machine::{Action, Virtual};
use crate::registers::{FLOATS, GENERAL, RBP, Register, Registers};

/// The instructions that the headers of common libraries use, for which no assembler need be started.
const COMMON: [(&str, &[u8]); 9] = [
    ("", &[]),
    ("nop", &[0x90]),
    ("pause", &[0xf3, 0x90]),
    ("int3", &[0xcc]),
    ("ud2", &[0x0f, 0x0b]),
    ("mfence", &[0x0f, 0xae, 0xf0]),
    ("rdtsc", &[0x0f, 0x31]),
    ("cpuid", &[0x0f, 0xa2]),
    ("syscall", &[0x0f, 0x05]),
];

/// Remembers what each text came to.
#[derive(Default)]
pub struct Assembler(Mutex<FxHashMap<String, Vec<u8>>>);

/// An operand, as the text names it.
#[derive(Clone, Copy)]
enum Named {
    Register(Register, Type),
    Number(i128),
}

impl Selector<'_> {
    pub(super) fn assembly(&mut self) -> Result<()> {
        let (function, callee) = (self.function, self.function.callee(self.at));
        let Target::Asm(asm) = &callee.target else { unreachable!("the opcode says so") };
        let constraints = || asm.constraints.split(',').filter(|it| !it.is_empty());
        let fixed = |constraint: &str| Register::named(constraint.split_once('{')?.1.strip_suffix('}')?);
        let mut taken = constraints().filter_map(fixed).fold(0, |all, register| all | register.bit());
        let mut choose = |constraint: &str, ty: Type| {
            let class = match constraint.trim_start_matches(['=', '&', '%']) {
                _ if is_large(ty) => 0,
                letters if letters.starts_with('{') => return fixed(constraint),
                letters if letters.contains(['r', 'q', 'g', 'R', 'X']) => GENERAL & !RBP.bit(),
                letters => Registers::from(letters.contains(['x', 'v'])) * FLOATS,
            };
            Register::first(class & !taken).inspect(|register| taken |= register.bit())
        };
        let (first, mut results, mut values) =
            (self.results_of(self.at), callee.signature.result_types(), function.operands(self.at));
        let (mut named, mut before, mut after) = (Vec::<Named>::new(), Vec::new(), Vec::new());
        for constraint in constraints().filter(|it| !it.starts_with('~')) {
            let refusal =
                || Error::new(Position::NONE, format!("this assembly's constraint `{constraint}` is not supported"));
            if constraint.starts_with('=') {
                let ty = results.next().filter(|_| !constraint.contains('*')).ok_or_else(refusal)?;
                let register = choose(constraint, ty).ok_or_else(refusal)?;
                after.push(out_of(register, Virtual(first.0 + after.len() as u32).into()));
                named.push(Named::Register(register, ty));
                continue;
            }
            let value: Value = values.next().ok_or_else(refusal)?;
            let (ty, number) = (function.ty(value), function.as_signed(value));
            let operand = match (constraint.parse::<usize>(), number) {
                (Ok(tied), _) => named.get(tied).copied().filter(|_| !is_large(ty)),
                (_, Some(number))
                    if !constraint.contains('{') && constraint.contains(|it| "inIJKLMNe".contains(it)) =>
                {
                    Some(Named::Number(number))
                }
                _ => choose(constraint, ty).map(|register| Named::Register(register, ty)),
            };
            named.push(operand.ok_or_else(refusal)?);
            if let Some(Named::Register(register, _)) = operand {
                before.push(into(register, self.operand(value)));
            }
        }
        if taken & RBP.bit() != 0 {
            bail!(Position::NONE, "assembly cannot take or clobber `rbp`");
        }
        let bytes = self.context.assembler.assemble(&substitute(&asm.template, &named)?)?;
        self.pin(&before, Action::Bytes(bytes), &after, taken);
        Ok(())
    }
}

/// A template with its operands in it.
fn substitute(template: &str, operands: &[Named]) -> Result<String> {
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('$') {
        text += before;
        let digits = after.bytes().take_while(u8::is_ascii_digit).count();
        let (reference, tail) = match after.strip_prefix('{').and_then(|after| after.split_once('}')) {
            Some(braced) => braced,
            None => after.split_at_checked(digits.max(1)).unwrap_or_default(),
        };
        let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
        let size = ["b", "w", "k", "q"].iter().position(|&it| it == modifier).map(|exponent| 1 << exponent);
        text += &match (number.parse().ok().and_then(|number: usize| operands.get(number)), modifier) {
            _ if reference == "$" => "$".into(),
            // Each piece is assembled alone, so any number is unique.
            _ if modifier == "uid" => "0".into(),
            (Some(Named::Number(number)), "c" | "P") => number.to_string(),
            (Some(Named::Number(number)), _) => format!("${number}"),
            (Some(&Named::Register(register @ Register(..4), _)), "h") => format!("%{}h", &register.name(1)[..1]),
            (Some(&Named::Register(register, ty)), _) if modifier.is_empty() || size.is_some() => {
                format!("%{}", register.name(size.unwrap_or(exact_size(ty))))
            }
            _ => bail!(Position::NONE, "this assembly has no operand `{}`", reference.escape_debug()),
        };
        rest = tail;
    }
    Ok(text + rest)
}

impl Assembler {
    fn assemble(&self, text: &str) -> Result<Cow<'static, [u8]>> {
        if let Some(row) = COMMON.iter().find(|row| row.0 == text.trim().trim_end_matches(';')) {
            return Ok(row.1.into());
        }
        let mut known = self.0.lock().expect("nothing panics within");
        if !known.contains_key(text) {
            known.insert(text.into(), run_assembler(text).map_err(|message| Error::new(Position::NONE, message))?);
        }
        Ok(known[text].clone().into())
    }
}

fn run_assembler(text: &str) -> std::result::Result<Vec<u8>, String> {
    let object = assembler::assemble(text, |_, message| format!("the assembler refuses this: {message}"))?;
    let file = object::File::parse(&object[..]).map_err(|error| error.to_string())?;
    if file.symbols().any(|symbol| symbol.is_global()) {
        return Err("assembly that names a symbol is not supported".into());
    }
    let mut code = Vec::new();
    for section in
        file.sections().filter(|it| matches!(it.flags(), object::SectionFlags::Elf { sh_flags } if sh_flags & 2 != 0))
    {
        match (section.name(), section.relocations().next()) {
            (Ok(".text"), None) => code = section.data().map_err(|error| error.to_string())?.into(),
            _ if section.size() == 0 || section.kind() == object::SectionKind::Note => {}
            _ => return Err("assembly that names another section, or an address, is not supported".into()),
        }
    }
    Ok(code)
}
