//! Attribute groups, and the lists of them that functions and calls refer to.

use raddle_base::Result;
use rustc_hash::FxHashMap;

use super::codes::{attribute, attribute_form};
use super::stream::{Block, Fields, Record, damaged};
use super::types::TypeTable;
use crate::attributes::{self, Attributes, Marks, Setting};

/// What a group is for: the result is 0, and parameters count from 1.
type Slot = u32;
const FUNCTION: Slot = u32::MAX;

#[derive(Default)]
pub struct Lists {
    groups: FxHashMap<u64, (Slot, Attributes, Vec<Setting>)>,
    lists: Vec<List>,
    empty: List,
}

/// The attributes of a function or a call, and of its result and parameters.
#[derive(Default)]
pub struct List {
    pub function: Attributes,
    /// The group that has the function's string attributes.
    function_group: Option<u64>,
    /// By rising slot.
    others: Vec<(Slot, Attributes)>,
}

impl List {
    #[inline]
    pub fn result(&self) -> Attributes {
        self.slot(0)
    }

    /// The attributes of a parameter, whose type has the number `ty` if that is known.
    #[inline]
    pub fn param(&self, index: usize, ty: Option<u64>, types: &TypeTable) -> Attributes {
        let mut attributes = self.slot(index as Slot + 1);
        if attributes.marks.contains(Marks::BY_VALUE) {
            attributes.copied = attributes.copied.or_else(|| types.get(types.pointee(ty?)?).ok());
        }
        attributes
    }

    #[inline]
    fn slot(&self, slot: Slot) -> Attributes {
        self.others.binary_search_by_key(&slot, |entry| entry.0).map(|index| self.others[index].1).unwrap_or_default()
    }
}

impl Lists {
    /// The list with this number. They count from 1.
    #[inline]
    pub fn get(&self, number: u64) -> &List {
        self.lists.get((number as usize).wrapping_sub(1)).unwrap_or(&self.empty)
    }

    pub fn settings(&self, list: &List) -> &[Setting] {
        list.function_group.map_or(&[], |group| &self.groups[&group].2)
    }

    pub fn read_groups(&mut self, mut block: Block, types: &TypeTable) -> Result<()> {
        let mut record = Record::default();
        while block.next_record(&mut record)?.is_some() {
            let mut fields = record.fields();
            let (number, slot) = (fields.next()?, fields.next()? as Slot);
            let (mut attributes, mut settings) = Default::default();
            while !fields.0.is_empty() {
                read_attribute(&mut fields, types, &mut attributes, &mut settings)?;
            }
            self.groups.insert(number, (slot, attributes, settings));
        }
        Ok(())
    }

    pub fn read_lists(&mut self, mut block: Block) -> Result<()> {
        let mut record = Record::default();
        while block.next_record(&mut record)?.is_some() {
            let mut list = List::default();
            for &number in record.fields().0 {
                match *self.groups.get(&number).ok_or_else(|| damaged("an attribute group is not defined"))? {
                    (FUNCTION, attributes, _) => (list.function, list.function_group) = (attributes, Some(number)),
                    (slot, attributes, _) => list.others.push((slot, attributes)),
                }
            }
            list.others.sort_by_key(|entry| entry.0);
            self.lists.push(list);
        }
        Ok(())
    }
}

fn read_attribute(
    fields: &mut Fields,
    types: &TypeTable,
    attributes: &mut Attributes,
    settings: &mut Vec<Setting>,
) -> Result<()> {
    let form = fields.next()?;
    if let attribute_form::KEY | attribute_form::KEY_AND_VALUE = form {
        let key = string(fields)?;
        let value = if form == attribute_form::KEY { Vec::new() } else { string(fields)? };
        attributes.note_string(&key, &value, settings);
        return Ok(());
    }
    let key = fields.next()?;
    let value = match form {
        attribute_form::BARE | attribute_form::NO_TYPE => 0,
        attribute_form::NUMBER | attribute_form::TYPE => fields.next()?,
        attribute_form::RANGE | attribute_form::RANGES => {
            let count = if form == attribute_form::RANGE { 1 } else { fields.next()? };
            let bits = fields.next()?;
            return (0..count).try_for_each(|_| fields.skip_range(bits));
        }
        _ => return Err(damaged("an attribute has an unknown form")),
    };
    match key {
        attribute::ALIGN => attributes.align = attributes::alignment(value)?,
        attribute::STACK_ALIGN => attributes.stack_align = attributes::alignment(value)?,
        attribute::DEREFERENCEABLE => attributes.dereferenceable = value.try_into().unwrap_or(u32::MAX),
        attribute::BY_VALUE if form == attribute_form::TYPE => attributes.copied = Some(types.get(value)?),
        attribute::IN_ALLOCA | attribute::PREALLOCATED => refuse!("`inalloca` and `preallocated` are not supported"),
        _ => {}
    }
    attributes.marks |= marks(key, value);
    Ok(())
}

fn marks(key: u64, value: u64) -> Marks {
    /// `memory` has a bit to read and one to write for each kind of memory, below a byte for its version.
    const READS: u64 = 0x0055_5555_5555_5555;
    /// The lowest two are for arguments.
    const ELSEWHERE: u64 = 0x00ff_ffff_ffff_fffc;
    /// `captures` has four bits for the result and four for all else. The upper two of each allow an access.
    const PROVENANCE: u64 = 0xcc;
    match key {
        attribute::SIGN_EXTEND => Marks::SIGN_EXTEND,
        attribute::ZERO_EXTEND => Marks::ZERO_EXTEND,
        attribute::NO_ALIAS => Marks::NO_ALIAS,
        attribute::STRUCT_RETURN => Marks::STRUCT_RETURN,
        attribute::BY_VALUE => Marks::BY_VALUE,
        attribute::READ_NONE => Marks::NO_READ | Marks::NO_WRITE,
        attribute::READ_ONLY => Marks::NO_WRITE,
        attribute::WRITE_ONLY => Marks::NO_READ,
        attribute::MEMORY => {
            Marks::NO_READ.when(value & READS == 0)
                | Marks::NO_WRITE.when(value & READS << 1 == 0)
                | Marks::ARGUMENT_MEMORY_ONLY.when(value & ELSEWHERE == 0)
        }
        attribute::ARGUMENT_MEMORY_ONLY => Marks::ARGUMENT_MEMORY_ONLY,
        attribute::NO_SYNC => Marks::NO_SYNC,
        attribute::NO_CAPTURE => Marks::NO_CAPTURE,
        attribute::CAPTURES => Marks::NO_CAPTURE.when(value & PROVENANCE == 0),
        attribute::CONVERGENT => Marks::CONVERGENT,
        attribute::WILL_RETURN => Marks::WILL_RETURN,
        attribute::INLINE_HINT => Marks::INLINE_HINT,
        attribute::ALWAYS_INLINE => Marks::ALWAYS_INLINE,
        attribute::NO_INLINE => Marks::NO_INLINE,
        _ => Marks::NONE,
    }
}

/// A string that ends with a zero.
fn string(fields: &mut Fields) -> Result<Vec<u8>> {
    let text = fields.take(fields.0.iter().take_while(|&&byte| byte != 0).count() as u64)?;
    fields.next().map(|_| text.bytes())
}
