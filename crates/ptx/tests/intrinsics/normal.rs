//! Puts a template and another compiler's PTX for the same call in one form, so that they can be compared.

use std::collections::HashMap;

use super::kernels::SLOT_BYTES;

/// Modifiers that may stand anywhere among the others.
const FLOATING: [&str; 5] = ["ashift", "ftz", "relu", "sat", "satfinite"];

/// Two ways to write one thing.
const SYNONYMS: [(&str, &str); 3] =
    [(".add.s32", ".add.u32"), ("atom.relaxed.gpu", "atom"), ("membar.gpu", "membar.gl")];

/// The instructions of `ptx`, with `$n` for the call's values and `_` for other registers.
///
/// Loads and stores of `slots` only say which register is which value. So does the code that turns the byte in
/// a slot into a predicate, and back.
pub fn normalize(ptx: &str) -> Vec<String> {
    let text: String = ptx.lines().map(|line| line.split("//").next().unwrap()).collect::<Vec<_>>().join(" ");
    let is_separator = |c: char| c.is_whitespace() || "{},|".contains(c);
    let statements = text.split(';').map(|text| text.split(is_separator).filter(|word| !word.is_empty()).collect());
    let mut statements: Vec<Vec<&str>> = statements.collect();
    let declarations = statements.iter().filter(|words| words.first() == Some(&".reg"));
    let temporaries: Vec<&str> =
        declarations.flat_map(|words| words[2..].iter().map(|register| stem(register))).collect();
    statements.retain(|words| !matches!(words[..], [] | ["ret"] | [".reg", ..]));

    let mut values: HashMap<&str, usize> = HashMap::new();
    statements.retain(|words| {
        let Some(offset) = words.iter().find_map(|word| word.strip_prefix("[slots")) else { return true };
        let slot = offset.trim_matches(['+', ']']).parse().unwrap_or(0) / SLOT_BYTES;
        values.extend(words.iter().filter(|word| word.starts_with('%')).map(|&register| (register, slot)));
        false
    });
    statements.retain(|words| {
        let (known, new) = match words[..] {
            ["and.b16", to, from, "1"] | ["setp.ne.b16", to, from, "0"] | ["setp.eq.b16", to, from, "1"] => (from, to),
            ["selp.b16" | "selp.u16", to, "1", "0", from] => (to, from),
            _ => return true,
        };
        values.get(known).copied().map(|slot| values.insert(new, slot)).is_none()
    });
    statements.iter().map(|words| instruction(words, |word| operand(word, &values, &temporaries))).collect()
}

fn instruction(words: &[&str], operand: impl Fn(&str) -> String) -> String {
    let opcode = SYNONYMS.iter().fold(words[0].to_owned(), |opcode, (from, to)| opcode.replace(from, to));
    let (mut floating, mut modifiers): (Vec<_>, Vec<_>) = opcode.split('.').partition(|part| FLOATING.contains(part));
    floating.sort_unstable();
    modifiers.extend(floating);
    let mut operands: Vec<String> = words[1..].iter().map(|word| operand(word)).collect();
    // The registers of a vector are one value.
    operands.dedup();
    format!("{} {}", modifiers.join("."), operands.join(" "))
}

fn operand(word: &str, values: &HashMap<&str, usize>, temporaries: &[&str]) -> String {
    let name = word.trim_matches(['[', ']']);
    match values.get(name) {
        Some(slot) => word.replace(name, &format!("${slot}")),
        None if temporaries.contains(&stem(name)) => word.replace(name, "_"),
        None => word.to_owned(),
    }
}

/// `%r` for both the register `%r12` and the declaration `%r<20>`.
fn stem(register: &str) -> &str {
    register.trim_end_matches(|c: char| c.is_ascii_digit() || "<>".contains(c))
}
