//! Turns a row's template into inline assembly, in which values have numbers and no names.

use std::fmt::Write;

use raddle_ir::Type;
use smallvec::SmallVec;

use super::Call;
use super::signature::{Signature, Word, number as parse_number};

/// The types whose constants PTX takes as immediates.
const IMMEDIATES: [Type; 4] = [Type::I32, Type::I64, Type::F32, Type::F64];

/// The inline assembly for `template`, and a bit for each operand that it wants in a register.
pub(super) fn number(mut template: &str, signature: &Signature<'_>, call: &Call<'_>) -> (String, u64) {
    let (mut out, mut registers) = (String::with_capacity(template.len() + 16), 0);
    while let Some(dollar) = template.bytes().position(|byte| byte == b'$') {
        out.push_str(&template[..dollar]);
        let rest = &template[dollar + 1..];
        let length = rest.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
        let mut values = resolve(&rest[..length], signature);
        template = &rest[length..];
        if let Some(rest) = template.strip_prefix('+') {
            template = rest;
            if let [_, _, last] = values[..] {
                values.push(last);
            }
        }
        for (position, &(value, word)) in values.iter().enumerate() {
            out.push_str(if position == 0 { "" } else { ", " });
            let operand = value.checked_sub(signature.results).map(|index| (index, call.operands[index]));
            // An operand that must be a constant is written here, as the back end's immediates are signed.
            let written = match operand.and_then(|(_, operand)| word.constant.and(operand.constant)) {
                Some(constant) => write!(out, "{constant}"),
                None => {
                    if let Some((index, operand)) = operand {
                        registers |= u64::from(word.in_register || !IMMEDIATES.contains(&operand.ty)) << index;
                    }
                    write!(out, "${value}")
                }
            };
            written.expect("a string takes any text");
        }
    }
    out.push_str(template);
    (out, registers)
}

/// The values that `$reference` stands for, each with its word.
fn resolve<'a>(reference: &str, signature: &'a Signature<'_>) -> SmallVec<[(usize, &'a Word<'a>); 8]> {
    let wanted = reference.starts_with(|first: char| first.is_ascii_digit()).then(|| parse_number(reference) as usize);
    let values = signature.words.iter().flat_map(|word| word.values.clone().map(move |value| (value, word)));
    values.filter(|&(value, word)| wanted.map_or_else(|| word.name == reference, |wanted| wanted == value)).collect()
}
