//! Compares what a launch depends on: the kernels' names, and where each parameter lies.

use std::collections::BTreeMap;

use crate::memo::Verdict;

#[derive(Debug, PartialEq)]
struct Parameter {
    offset: u64,
    size: u64,
    alignment: u64,
}

pub fn compare(ours: &str, theirs: &str) -> Verdict {
    let (ours, theirs) = (kernels(ours)?, kernels(theirs)?);
    if let Some(name) = ours.keys().find(|name| !theirs.contains_key(*name)) {
        return Err(format!("error: a kernel that libNVVM does not have\n{name}"));
    }
    for (name, theirs) in &theirs {
        let ours = ours.get(name).ok_or_else(|| format!("error: a kernel is missing\n{name}"))?;
        if let Some(at) = (0..ours.len().max(theirs.len())).find(|&at| ours.get(at) != theirs.get(at)) {
            let (ours, theirs) = (ours.get(at), theirs.get(at));
            return Err(format!("error: parameter {at} differs\nours: {ours:?}\nlibNVVM's: {theirs:?}\nin {name}"));
        }
    }
    Ok(())
}

fn kernels(ptx: &str) -> Verdict<BTreeMap<String, Vec<Parameter>>> {
    let code: Vec<&str> = ptx.lines().map(|line| line.split("//").next().unwrap_or(line)).collect();
    let code = code.join("\n");
    let mut kernels = BTreeMap::new();
    for rest in code.split(".entry").skip(1).filter(|rest| rest.starts_with(char::is_whitespace)) {
        let header = rest.split([')', '{', ';']).next().unwrap_or(rest);
        let (name, list) = header.split_once('(').unwrap_or((header, ""));
        let mut parameters = Vec::new();
        let mut end = 0_u64;
        for declaration in list.split(',').map(str::trim).filter(|declaration| !declaration.is_empty()) {
            let (size, alignment) = size_and_alignment(declaration)
                .ok_or_else(|| format!("error: a parameter cannot be read\n{declaration}"))?;
            let offset = end.next_multiple_of(alignment);
            end = offset + size;
            parameters.push(Parameter { offset, size, alignment });
        }
        kernels.insert(name.split_whitespace().next().unwrap_or_default().to_owned(), parameters);
    }
    Ok(kernels)
}

/// Reads `.param .align 8 .b8 name[24]` and the like. What follows `.ptr` is about the pointee.
fn size_and_alignment(declaration: &str) -> Option<(u64, u64)> {
    let (declaration, count) = match declaration.split_once('[') {
        Some((declaration, count)) => (declaration, count.trim_end_matches(']').trim().parse().ok()?),
        None => (declaration, 1),
    };
    let (mut element, mut alignment) = (None, None);
    let mut words = declaration.split_whitespace().take_while(|word| !word.starts_with(".ptr"));
    while let Some(word) = words.next() {
        if word == ".align" {
            alignment = Some(words.next()?.parse::<u64>().ok().filter(|bytes| bytes.is_power_of_two())?);
        } else if let Some(bits) = [".b", ".u", ".s", ".f"].iter().find_map(|class| word.strip_prefix(class)) {
            element = Some(bits.parse::<u64>().ok().filter(|bits| *bits >= 8)? / 8);
        }
    }
    Some((element? * count, alignment.unwrap_or(1).max(element?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const KERNEL: &str = "// .entry ghost(\n.visible .entry k(\n.param .u8 a,\n.param .align 16 .b8 b[24],\n\
                          .param .u64 .ptr .global .align 1 c\n)\n{ ret; }\n.entry empty\n{ ret; }";

    #[test]
    fn parameters_are_laid_out_by_their_own_alignment() {
        let kernels = kernels(KERNEL).unwrap();
        assert_eq!(kernels.keys().collect::<Vec<_>>(), ["empty", "k"]);
        let layout: Vec<_> = kernels["k"].iter().map(|p| (p.offset, p.size, p.alignment)).collect();
        assert_eq!(layout, [(0, 1, 1), (16, 24, 16), (40, 8, 8)]);
    }

    #[test]
    fn only_what_a_launch_sees_is_compared() {
        let after = |from, to| compare(&KERNEL.replace(from, to), KERNEL);
        assert_eq!(after(".u64 .ptr .global .align 1 c", ".b64 other"), Ok(()));
        assert!(after(".u8", ".u32").unwrap_err().contains("parameter 0 differs"));
        assert!(after(".align 16", ".align 8").unwrap_err().contains("parameter 1 differs"));
        assert!(after("1 c", "1 c, .param .u8 d").unwrap_err().contains("parameter 3 differs"));
        assert!(after(".entry empty", ".func empty").unwrap_err().contains("missing"));
        assert!(after("empty", "other").unwrap_err().contains("does not have"));
    }
}
