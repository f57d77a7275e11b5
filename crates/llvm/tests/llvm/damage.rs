//! Truncated and mutated modules give a module or an error, and never a panic or a hang.

use fastrand::Rng;
use raddle_judges::to_bitcode;

use crate::{KERNEL, PROGRAM, TYPED, TYPED_BITCODE, try_read};

/// How many mutants each module gets. `RADDLE_MUTANTS` asks for a longer run.
fn mutants() -> u64 {
    std::env::var("RADDLE_MUTANTS").map_or(3000, |count| count.parse().unwrap())
}

/// Reads all the mutants of a module. A mutation that did nothing, or only ever broke the module, would test little.
fn survive(original: &[u8], mutate: impl Fn(&mut Rng, &mut Vec<u8>)) {
    let mut accepted = 0;
    for seed in 0..mutants() {
        let (mut random, mut bytes) = (Rng::with_seed(seed), original.to_vec());
        (0..random.u8(1..=2)).for_each(|_| mutate(&mut random, &mut bytes));
        let result = std::panic::catch_unwind(|| try_read(&bytes).is_ok());
        accepted += u64::from(result.unwrap_or_else(|_| panic!("the mutant with seed {seed} caused a panic")));
    }
    assert!(0 < accepted && accepted < mutants(), "{accepted} mutants were accepted");
}

fn bitcodes() -> [Vec<u8>; 3] {
    [to_bitcode(PROGRAM), to_bitcode(KERNEL), TYPED_BITCODE.into()]
}

#[test]
fn truncations() {
    for text in [KERNEL, TYPED] {
        let errors = (0..text.len()).filter(|&len| try_read(&text[..len]).is_err()).count();
        assert!(errors > text.len() / 2);
    }
    for bitcode in bitcodes() {
        // What follows the table of strings is of no use to us.
        assert!((1..bitcode.len() / 2).all(|len| try_read(&bitcode[..len]).is_err()));
        (bitcode.len() / 2..bitcode.len()).for_each(|len| drop(try_read(&bitcode[..len])));
    }
}

#[test]
fn mutated_bytes_of_text() {
    for text in [PROGRAM, KERNEL, TYPED] {
        survive(text.as_bytes(), |random, bytes| {
            let at = random.usize(..bytes.len());
            match random.u8(..3) {
                0 => bytes[at] = random.u8(..),
                1 => bytes.insert(at, random.choice(*b"0123456789{}[]<>()*,%@!#\"\\-+.;/ \n\0").unwrap()),
                _ => drop(bytes.drain(at..bytes.len().min(at + random.usize(1..8)))),
            }
        });
    }
}

/// A word is replaced by one that starts like it, so that most mutants get past the parser.
#[test]
fn mutated_words_of_text() {
    const EXTREMES: &str = "0 1 -1 255 4294967295 18446744073709551615 i0 i1 i3 i128 i129 void label metadata ptr half \
        x86_fp80 {} <2\tx\ti1> <2\tx\tptr> <1\tx\tfloat> [0\tx\ti8] undef poison null zeroinitializer";
    let is_gap = |byte: &u8| b" \n,()".contains(byte);
    for text in [PROGRAM, KERNEL, TYPED] {
        let words = Vec::from_iter(text.as_bytes().split(is_gap).filter(|word| !word.is_empty()));
        let extremes = Vec::from_iter(EXTREMES.split(' ').map(str::as_bytes));
        survive(text.as_bytes(), |random, bytes| {
            let at = random.usize(..bytes.len());
            let start = bytes[..at].iter().rposition(is_gap).map_or(0, |gap| gap + 1);
            let end = bytes[at..].iter().position(is_gap).map_or(bytes.len(), |len| at + len);
            let alike = Vec::from_iter(words.iter().copied().filter(|word| word[0] == bytes[start]));
            let choices = if alike.is_empty() || random.u8(..3) == 0 { &extremes } else { &alike };
            let (old, new) = (bytes[start..end].to_vec(), *random.choice(choices).unwrap());
            // A type mostly stands several times in a line, and has to change in all of them.
            let line_end =
                if random.bool() { end } else { (end..bytes.len()).find(|&at| bytes[at] == b'\n').unwrap_or(end) };
            let line =
                bytes[start..line_end].split_inclusive(is_gap).flat_map(|word| match word.strip_prefix(&old[..]) {
                    Some(gap) if gap.iter().all(is_gap) => [new, gap].concat(),
                    _ => word.to_vec(),
                });
            bytes.splice(start..line_end, Vec::from_iter(line));
        });
    }
}

#[test]
fn mutated_bitcode() {
    for bitcode in bitcodes() {
        survive(&bitcode, |random, bytes| {
            let at = random.usize(4..bytes.len());
            bytes[at] ^= if random.u8(..4) == 0 { random.u8(..) } else { 1 << random.u8(..8) };
        });
    }
}
