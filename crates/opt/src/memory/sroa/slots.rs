//! Finds the slots that qualify, and every access to them.
//!
//! The slots are laid end to end in one range of bytes, so that later steps need not tell them apart.

use raddle_analysis::Dominators;
use raddle_base::Table;
use raddle_ir::{Block, Function, Opcode, OpcodeSet, Type, Value};

/// An instruction that reads or writes `size` bytes of qualifying slots. A copy may do both.
#[derive(Clone, Copy)]
pub struct Touch {
    pub value: Value,
    pub block: Block,
    pub size: u32,
    /// The type of a load or a store. Copies and fills have none.
    pub ty: Option<Type>,
    /// The first byte that it reads, in the common range.
    pub reads: Option<u32>,
    /// The first byte that it writes.
    pub writes: Option<u32>,
}

impl Touch {
    /// Where it reads and where it writes.
    #[inline]
    pub fn starts(&self) -> impl Iterator<Item = u32> + use<> {
        [self.reads, self.writes].into_iter().flatten()
    }
}

#[derive(Default)]
pub struct Survey {
    /// In the order of the dominator tree, and within a block in the order in which they stand.
    pub touches: Vec<Touch>,
    /// The slots that qualify, and the pointers into them.
    pub pointers: Vec<Value>,
    /// The length of the common range.
    pub bytes: u32,
    /// Whether the address of a slot that does not qualify is stored in one that does.
    pub frees_more: bool,
    /// Whether the address of some slot is chosen or compared at run time.
    pub has_choice: bool,
    /// About how many elements a variable index chooses among, in the slot where that is fewest.
    pub fewest_elements: Option<u32>,
}

struct Slot {
    start: u32,
    size: u32,
    qualifies: bool,
}

/// A pointer into a slot.
#[derive(Clone, Copy)]
struct Place {
    slot: u32,
    offset: i32,
}

/// The place of all other values. Slot 0 is a dummy that never qualifies.
const ELSEWHERE: Place = Place { slot: 0, offset: 0 };

/// Each byte of the common range costs a table entry, so slots beyond this wait for a later run.
const MAX_BYTES: u64 = 1 << 24;
/// A copy becomes a load and a store for each piece, so a longer one is better left as a loop.
const MAX_COPY: u32 = 512;
const ACCESSES: OpcodeSet =
    OpcodeSet::of(&[Opcode::Load, Opcode::Store, Opcode::MemCpy, Opcode::MemMove, Opcode::MemSet]);

/// Looks at every use of those `candidates` that have up to `max_size` bytes.
pub fn survey(
    function: &Function,
    candidates: impl Iterator<Item = Value>,
    dominators: &Dominators,
    max_size: u32,
) -> Survey {
    let mut surveyor = Surveyor {
        function,
        slots: vec![Slot { start: 0, size: 0, qualifies: false }],
        places: Table::filled(function.value_count(), ELSEWHERE),
        pointers: Vec::new(),
        accesses: Vec::with_capacity(function.view(&ACCESSES).count()),
        kept_in: Vec::new(),
        has_choice: false,
        fewest_elements: None,
    };
    let mut bytes = 0;
    for value in candidates {
        let size = function.slot_layout(value).size;
        if size <= max_size.into() && size + u64::from(bytes) <= MAX_BYTES {
            surveyor.derive(value, Place { slot: surveyor.slots.len() as u32, offset: 0 });
            surveyor.slots.push(Slot { start: bytes, size: size as u32, qualifies: true });
            bytes += size as u32;
        }
    }
    if surveyor.pointers.is_empty() {
        return Survey::default();
    }
    for &block in dominators.preorder() {
        function.insts(block).for_each(|value| surveyor.visit(value, block));
    }
    // A phi may use a pointer that is defined further on.
    function.view(&const { OpcodeSet::of(&[Opcode::Phi]) }).iter().for_each(|phi| surveyor.escape_operands(phi));

    let Surveyor { slots, places, mut pointers, accesses, kept_in, has_choice, fewest_elements, .. } = surveyor;
    let start = |place: Place| {
        Some(&slots[place.slot as usize])
            .filter(|slot| slot.qualifies)
            .map(|slot| slot.start.wrapping_add_signed(place.offset))
    };
    pointers.retain(|&pointer| start(places[pointer]).is_some());
    let touches =
        accesses.into_iter().map(|(touch, [from, to])| Touch { reads: start(from), writes: start(to), ..touch });
    let touches = touches.filter(|touch| touch.reads.or(touch.writes).is_some()).collect();
    let frees_more = kept_in.into_iter().any(|place| start(place).is_some());
    Survey { touches, pointers, bytes, frees_more, has_choice, fewest_elements }
}

struct Surveyor<'f> {
    function: &'f Function,
    slots: Vec<Slot>,
    places: Table<Value, Place>,
    pointers: Vec<Value>,
    /// Each with the place that it reads and the place that it writes.
    accesses: Vec<(Touch, [Place; 2])>,
    /// The places that the address of some slot is stored to.
    kept_in: Vec<Place>,
    has_choice: bool,
    fewest_elements: Option<u32>,
}

impl Surveyor<'_> {
    #[inline]
    fn visit(&mut self, value: Value, block: Block) {
        let function = self.function;
        let inst = function.inst(value);
        let [first, second, _] = inst.args;
        let listed = |index| self.places[function.operand(value, index)];
        let (ty, places) = match inst.opcode {
            Opcode::Load => (Some(inst.ty), [self.places[first], ELSEWHERE]),
            Opcode::Store => {
                let (to, stored) = (self.places[first], self.places[second]);
                if stored.slot != ELSEWHERE.slot {
                    self.slots[stored.slot as usize].qualifies = false;
                    self.kept_in.push(to);
                }
                (Some(function.ty(second)), [ELSEWHERE, to])
            }
            Opcode::MemCpy | Opcode::MemMove => (None, [listed(1), listed(0)]),
            Opcode::MemSet => (None, [ELSEWHERE, listed(0)]),
            Opcode::AddrSpaceCast => return self.derive(value, self.places[first]),
            Opcode::PtrAdd => {
                let (base, step) = (self.places[first], function.as_signed(second));
                return match step.and_then(|step| base.offset.checked_add(step.try_into().ok()?)) {
                    Some(offset) => self.derive(value, Place { offset, ..base }),
                    None => self.escape_operands(value),
                };
            }
            _ => return self.escape_operands(value),
        };
        if places.iter().all(|place| place.slot == ELSEWHERE.slot) {
            return;
        }
        let size = match ty {
            // The lanes of a vector become pieces of their own, so each must be whole bytes.
            Some(ty) => (!ty.is_vector() || ty.element().bits().is_multiple_of(8)).then(|| ty.store_size()),
            None => {
                let length = function.as_constant(function.operand(value, 2)).and_then(|length| length.try_into().ok());
                length.filter(|&length| inst.opcode == Opcode::MemSet || length <= MAX_COPY)
            }
        };
        for place in places.into_iter().filter(|place| place.slot != ELSEWHERE.slot) {
            let slot = &mut self.slots[place.slot as usize];
            let end = size.zip(u32::try_from(place.offset).ok()).and_then(|(size, offset)| size.checked_add(offset));
            slot.qualifies &= inst.access().is_plain() && end.is_some_and(|end| end <= slot.size);
        }
        self.accesses.push((Touch { value, block, size: size.unwrap_or(0), ty, reads: None, writes: None }, places));
    }

    #[inline]
    fn derive(&mut self, pointer: Value, place: Place) {
        if place.slot != ELSEWHERE.slot {
            self.places[pointer] = place;
            self.pointers.push(pointer);
        }
    }

    #[inline]
    fn escape_operands(&mut self, user: Value) {
        for operand in self.function.operands(user) {
            let number = self.places[operand].slot;
            if number != ELSEWHERE.slot {
                let slot = &mut self.slots[number as usize];
                slot.qualifies = false;
                match self.function.opcode(user) {
                    Opcode::Select | Opcode::Phi | Opcode::Freeze | Opcode::ICmp => self.has_choice = true,
                    Opcode::PtrAdd => {
                        let stride = self.function.possible_bits(self.function.operand(user, 1)).trailing_zeros();
                        let elements = slot.size.unbounded_shr(stride);
                        self.fewest_elements = Some(self.fewest_elements.unwrap_or(u32::MAX).min(elements));
                    }
                    _ => {}
                }
            }
        }
    }
}
