//! Proves that on every path to a use, the last write to the value's home is its definition.
//!
//! That one rule finds two live values in one place, a value in a register that a call or anything else overwrites,
//! and a use with no definition. A register that is saved around a call is followed through its word.

use raddle_base::{Groups, Id, Table};

use super::Verdict;
use crate::allocate::{Assignment, Home};
use crate::machine::{Code, Inst, Label, Operand, Virtual};
use crate::registers::{FLOATS, GENERAL, PRESERVED, RBP, Register, Registers};

raddle_base::id!(
    /// A register by its number or, after those, a word.
    Place, "place"
);

/// An instruction's index, and how far it has come.
type Moment = (usize, Step);

/// What an instruction does, in the emitter's order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Save,
    Read,
    Clobber,
    Define,
    Restore,
}

#[derive(Clone, Copy)]
enum Write {
    Value(Virtual),
    Garbage,
    /// The contents of another place.
    Copy(Place),
}

struct Checker<'a> {
    code: &'a Code,
    assignment: &'a Assignment,
    /// In the order of the code.
    writes: Groups<Place, (Moment, Write)>,
}

pub fn check(code: &Code, assignment: &Assignment) -> Verdict {
    homes(code, assignment)?;
    let checker = Checker::new(code, assignment)?;
    let (mut uses, mut edges) = (Vec::new(), Vec::new());
    for &block in &code.order {
        for index in code.blocks[block].insts.clone() {
            code.uses(&code.insts[index], |value| uses.push((value, (block, (index, Step::Read)))));
        }
        edges.extend(code.successors(block).map(|target| (target, block)));
    }
    let (uses, predecessors) = (Groups::new(code.is_float.len(), &uses), Groups::new(code.blocks.len(), &edges));
    // For each block, the last value that has been asked of its predecessors.
    let (mut asked, mut pending) = (Table::<Label, _>::filled(code.blocks.len(), Virtual::NONE), Vec::new());
    for value in code.is_float.ids() {
        pending.extend_from_slice(&uses[value]);
        while let Some((block, moment)) = pending.pop() {
            if checker.finds_definition(value, block, moment)? {
                continue;
            } else if block == code.order[0] {
                return Err(format!("{value} is used on a path that does not define it"));
            } else if std::mem::replace(&mut asked[block], value) != value {
                let ends = predecessors[block].iter().map(|&from| (from, (code.blocks[from].insts.end, Step::Save)));
                pending.extend(ends);
            }
        }
    }
    Ok(())
}

/// Each value has a home of its kind, which the frame provides for.
fn homes(code: &Code, assignment: &Assignment) -> Verdict {
    let general = if code.frame.has_frame_pointer { GENERAL & !RBP.bit() } else { GENERAL };
    let is_fit = |value: Virtual| match assignment.homes[value] {
        Home::Register(register) => {
            register.bit() & assignment.used & (if code.is_float[value] { FLOATS } else { general }) != 0
        }
        Home::Word(word) => word < assignment.words,
        Home::Nowhere => false,
    };
    let mut verdict = Ok(());
    for inst in &code.insts {
        code.uses(inst, |value| {
            if assignment.homes[value] == Home::Nowhere {
                verdict = Err(format!("{value} is used, and never defined"));
            }
        });
        code.definitions(inst, |value| {
            if !is_fit(value) {
                verdict = Err(format!("{value} cannot live in {}", name(assignment.homes[value])));
            }
        });
        if let Some((_, word, _)) = saves(code, assignment, inst).iter().find(|save| save.1 >= assignment.words) {
            verdict = Err(format!("a register cannot be saved in word {word}"));
        }
    }
    verdict
}

impl<'a> Checker<'a> {
    fn new(code: &'a Code, assignment: &'a Assignment) -> Result<Self, String> {
        let mut writes = Vec::new();
        for (index, inst) in code.insts.iter().enumerate() {
            let mut note = |home, step, write| writes.push((place(home), ((index, step), write)));
            let saves =
                saves(code, assignment, inst).iter().map(|&(it, word, _)| (Home::Register(it), Home::Word(word)));
            saves.clone().for_each(|(register, word)| note(word, Step::Save, Write::Copy(place(register))));
            Register::each(overwritten(code, inst))
                .for_each(|it| note(Home::Register(it), Step::Clobber, Write::Garbage));
            code.definitions(inst, |value| note(assignment.homes[value], Step::Define, Write::Value(value)));
            saves.for_each(|(register, word)| note(register, Step::Restore, Write::Copy(place(word))));
        }
        let count = place(Home::Word(assignment.words)).index();
        let writes = Groups::<Place, (Moment, Write)>::new(count, &writes);
        match (0..count).flat_map(|it| writes[Place::new(it)].windows(2)).find(|pair| pair[0].0 == pair[1].0) {
            Some([((index, _), _), ..]) => Err(format!("instruction {index} writes two values to one place at once")),
            _ => Ok(Self { code, assignment, writes }),
        }
    }

    /// Follows a value back from a moment. Says whether that has led to its definition, and not to the block's start.
    fn finds_definition(&self, value: Virtual, block: Label, mut moment: Moment) -> Result<bool, String> {
        let (home, start) = (self.assignment.homes[value], self.code.blocks[block].insts.start);
        let mut holder = place(home);
        loop {
            let writes = &self.writes[holder];
            let last = writes[..writes.partition_point(|write| write.0 < moment)].last();
            let Some(&(when @ (index, step), write)) = last.filter(|write| write.0.0 >= start) else {
                return Ok(false);
            };
            let what = match write {
                Write::Value(written) if written == value => return Ok(true),
                // A restore leads to the word, and from there the same instruction's save must lead back.
                Write::Copy(source) if step == Step::Restore || source == place(home) => {
                    (holder, moment) = (source, when);
                    continue;
                }
                Write::Value(other) => format!("{other}"),
                Write::Copy(_) => "a saved register".into(),
                Write::Garbage if self.code.is_call(&self.code.insts[index]) => "a call".into(),
                Write::Garbage => "a clobber".into(),
            };
            return Err(format!("{value} lives in {}, and is lost to {what} at instruction {index}", name(home)));
        }
    }
}

fn saves<'a>(code: &Code, assignment: &'a Assignment, inst: &Inst) -> &'a [(Register, u32, u8)] {
    code.details(inst).zip(assignment.saves.as_ref()).map_or(&[], |((id, _), saves)| &saves[id])
}

/// The registers that an instruction says it clobbers, those that it puts operands in, and those that a callee may.
fn overwritten(code: &Code, inst: &Inst) -> Registers {
    let declared = code.clobbers(inst) | if code.is_call(inst) { !PRESERVED } else { 0 };
    let transfers = code.details(inst).map_or(&[][..], |(_, pinned)| code.transfers(&pinned.before));
    transfers.iter().fold(declared, |all, it| if let Operand::Register(to) = it.to { all | to.bit() } else { all })
}

fn place(home: Home) -> Place {
    match home {
        Home::Register(register) => Place(register.0.into()),
        Home::Word(word) => Place(Registers::BITS + word),
        Home::Nowhere => unreachable!("homes are checked first"),
    }
}

fn name(home: Home) -> String {
    match home {
        Home::Register(register) => register.name(8),
        Home::Word(word) => format!("word {word}"),
        Home::Nowhere => "no place".into(),
    }
}
