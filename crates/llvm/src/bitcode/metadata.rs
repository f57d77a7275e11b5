//! Blocks of metadata. Of each node, only the fields that we may need are kept.

use std::ops::Range;

use raddle_base::Result;
use raddle_ir::LoopHints;

use super::codes::metadata;
use super::stream::{Bits, Block, Fields, Record, damaged, signed};
use crate::annotations::{self, Item};
use crate::constants::Operand;
use crate::debug::{Node, NodeId, Nodes, Spot};
use crate::limits;
use crate::tags::{Element, TagNodes};
use crate::variables::{self, Detail, TypeNode};

/// How many fields of a type or a variable we may need.
const DETAIL_FIELDS: usize = 17;

/// The metadata of a module, or what a function adds to it.
#[derive(Default)]
pub struct Metadata {
    entries: Vec<Entry>,
    text: Vec<u8>,
    elements: Vec<NodeId>,
    numbers: Vec<u64>,
    /// The kind of attachment that is `callalign`. Unlike LLVM's own kinds, it has no fixed number.
    pub call_align: Option<u64>,
    pub named: Vec<(Vec<u8>, Vec<NodeId>)>,
}

enum Entry {
    /// A range of [`Metadata::text`].
    String(Range<usize>),
    /// The number of a value.
    Value(u64),
    /// A range of [`Metadata::elements`].
    Tuple(Range<usize>),
    Location(Spot),
    Block {
        parent: NodeId,
        file: NodeId,
    },
    Subprogram {
        name: NodeId,
        file: NodeId,
        line: u32,
        unit: NodeId,
        /// Its name in the source, and its type.
        source: [NodeId; 2],
    },
    /// The code of a record that only a debugger needs, and its fields in [`Metadata::numbers`].
    Detail(u64, Range<usize>),
    File {
        name: NodeId,
        directory: NodeId,
    },
    CompileUnit {
        wants_lines: bool,
    },
    Other,
}

/// A reference that is one more than the node's number, or zero for none.
#[inline]
pub fn optional_node(field: u64) -> NodeId {
    NodeId((field as u32).wrapping_sub(1))
}

impl Metadata {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.text.clear();
        self.elements.clear();
        self.numbers.clear();
        self.named.clear();
    }

    pub fn read(&mut self, mut block: Block, record: &mut Record, bytes: &[u8]) -> Result<()> {
        let mut name = Vec::new();
        while let Some(code) = block.next_record(record)? {
            let fields = record.fields();
            match code {
                metadata::STRINGS => self.strings(fields, &bytes[record.blob.clone()])?,
                metadata::NAME => name = fields.bytes(),
                metadata::NAMED => {
                    self.named
                        .push((std::mem::take(&mut name), fields.0.iter().map(|&id| NodeId(id as u32)).collect()));
                }
                metadata::KIND if fields.0.iter().skip(1).copied().eq(b"callalign".map(u64::from)) => {
                    self.call_align = Some(fields.at(0))
                }
                metadata::KIND | metadata::GLOBAL_ATTACHMENT | metadata::INDEX_OFFSET | metadata::INDEX => {}
                _ => {
                    let entry = self.entry(code, fields);
                    self.entries.push(entry);
                }
            }
        }
        Ok(())
    }

    /// The blob has the lengths of the strings, and then their text.
    fn strings(&mut self, fields: Fields, blob: &[u8]) -> Result<()> {
        let wrong = || damaged("the strings of metadata do not fit their record");
        let (lengths, text) = blob.split_at_checked(fields.at(1) as usize).ok_or_else(wrong)?;
        let (mut lengths, mut start) = (Bits::new(lengths), self.text.len());
        self.text.extend_from_slice(text);
        for _ in 0..fields.at(0) {
            let end = (lengths.left() > 0).then(|| start.saturating_add(lengths.variable(6) as usize));
            let end = end.filter(|&end| end <= self.text.len()).ok_or_else(wrong)?;
            self.entries.push(Entry::String(std::mem::replace(&mut start, end)..end));
        }
        Ok(())
    }

    fn entry(&mut self, code: u64, fields: Fields) -> Entry {
        let (number, node) = (|index| fields.at(index) as u32, |index| optional_node(fields.at(index)));
        match code {
            metadata::OLD_STRING => {
                self.text.extend(fields.bytes());
                Entry::String(self.text.len() - fields.0.len()..self.text.len())
            }
            metadata::VALUE => Entry::Value(fields.at(1)),
            metadata::TUPLE | metadata::DISTINCT_TUPLE => {
                self.elements.extend(fields.0.iter().copied().map(optional_node));
                Entry::Tuple(self.elements.len() - fields.0.len()..self.elements.len())
            }
            metadata::LOCATION => Entry::Location(Spot {
                line: number(1),
                column: number(2),
                scope: NodeId(number(3)),
                inlined_at: node(4),
            }),
            metadata::LEXICAL_BLOCK | metadata::LEXICAL_BLOCK_FILE => Entry::Block { parent: node(1), file: node(2) },
            metadata::SUBPROGRAM => {
                // The first field tells the form: whether there is a unit, and whether four flags share one field.
                let unit = match number(0) >> 1 & 3 {
                    0 => NodeId::NONE,
                    1 => node(15),
                    _ => node(12),
                };
                Entry::Subprogram {
                    name: node(3).some().unwrap_or(node(2)),
                    file: node(4),
                    line: number(5),
                    unit,
                    source: [node(2), node(6)],
                }
            }
            metadata::FILE => Entry::File { name: node(1), directory: node(2) },
            metadata::COMPILE_UNIT => Entry::CompileUnit { wants_lines: number(8) != 0 },
            metadata::SUBRANGE..=metadata::SUBROUTINE_TYPE | metadata::LOCAL_VARIABLE | metadata::EXPRESSION => {
                let start = self.numbers.len();
                self.numbers.extend(fields.0.iter().take(DETAIL_FIELDS));
                Entry::Detail(code, start..self.numbers.len())
            }
            _ => Entry::Other,
        }
    }

    /// The elements of a tuple, whose constants are among `values`.
    pub fn tuple(&self, id: NodeId, values: &[Operand]) -> Vec<Item> {
        let Some(Entry::Tuple(range)) = self.entries.get(id.0 as usize) else { return Vec::new() };
        let item = |&id: &NodeId| match self.entries.get(id.0 as usize) {
            None => Item::Null,
            Some(Entry::String(range)) => Item::String(self.text[range.clone()].to_vec()),
            Some(&Entry::Value(number)) => values.get(number as usize).copied().map_or(Item::Null, Item::Constant),
            Some(_) => Item::Node(id),
        };
        self.elements[range.clone()].iter().map(item).collect()
    }
}

/// The metadata that a function sees. The numbers of its own go on from the module's.
pub struct Visible<'a> {
    pub module: &'a Metadata,
    pub function: &'a Metadata,
}

impl Visible<'_> {
    fn entry(&self, id: NodeId) -> Option<(&Metadata, &Entry)> {
        let index = id.0 as usize;
        let own = index.checked_sub(self.module.entries.len());
        let owner = if own.is_some() { self.function } else { self.module };
        Some((owner, owner.entries.get(own.unwrap_or(index))?))
    }

    /// The numbers of the values in a tuple.
    pub fn values(&self, tuple: NodeId) -> Vec<u64> {
        self.elements(tuple).iter().filter_map(|&id| self.value(id)).collect()
    }

    /// What an `!llvm.loop` node says. `literal` tells what number a value is.
    pub fn loop_hints(&self, list: NodeId, literal: impl Fn(u64) -> Option<u64>) -> LoopHints {
        self.elements(list).iter().take(limits::LOOP_PROPERTIES).fold(LoopHints::default(), |hints, &property| {
            let [name, rest @ ..] = self.elements(property) else { return hints };
            let number = rest.first().and_then(|&id| literal(self.value(id)?));
            hints.and(annotations::loop_hints(self.bytes(*name), number))
        })
    }

    fn elements(&self, tuple: NodeId) -> &[NodeId] {
        if let Some((owner, Entry::Tuple(range))) = self.entry(tuple) { &owner.elements[range.clone()] } else { &[] }
    }

    pub fn value(&self, id: NodeId) -> Option<u64> {
        if let Entry::Value(number) = self.entry(id)?.1 { Some(*number) } else { None }
    }

    fn bytes(&self, id: NodeId) -> &[u8] {
        if let Some((owner, Entry::String(range))) = self.entry(id) { &owner.text[range.clone()] } else { &[] }
    }

    fn string(&self, id: NodeId) -> String {
        String::from_utf8_lossy(self.bytes(id)).into()
    }
}

/// The same with the numbers that its values are.
pub struct WithLiterals<'a, F>(pub Visible<'a>, pub F);

impl<F: Fn(u64) -> Option<u64>> TagNodes for WithLiterals<'_, F> {
    fn elements(&self, id: NodeId) -> Option<Vec<Element>> {
        let Self(nodes, literal) = self;
        let element = |&id: &NodeId| match nodes.entry(id)?.1 {
            Entry::String(_) => Some(Element::String(nodes.bytes(id).into())),
            Entry::Value(value) => literal(*value).map(Element::Number),
            _ => Some(Element::Node(id)),
        };
        Some(nodes.elements(id)).filter(|all| all.len() <= limits::TAG_ELEMENTS)?.iter().map(element).collect()
    }

    fn is_shared(&self, id: NodeId) -> bool {
        (id.0 as usize) < self.0.module.entries.len()
    }
}

impl<F: Fn(u64) -> Option<u64>> Nodes for WithLiterals<'_, F> {
    fn detail(&self, id: NodeId) -> Result<Detail> {
        Ok(match self.0.entry(id) {
            Some((_, Entry::Tuple(_))) => Detail::Tuple(self.0.elements(id).to_vec()),
            Some((_, &Entry::Subprogram { source: [name, ty], .. })) => {
                Detail::Subprogram { name: self.0.string(name), ty }
            }
            Some((owner, Entry::Detail(code, range))) => self.read_detail(*code, Fields(&owner.numbers[range.clone()])),
            _ => Detail::Other,
        })
    }

    fn node(&self, id: NodeId) -> Result<Node> {
        self.0.node(id)
    }

    fn outlasts_function(&self, id: NodeId) -> bool {
        self.is_shared(id)
    }
}

impl<F: Fn(u64) -> Option<u64>> WithLiterals<'_, F> {
    /// The first field of a record tells its form: from LLVM 21 on, sizes and offsets are nodes.
    fn read_detail(&self, code: u64, fields: Fields) -> Detail {
        let (form, node) = (fields.at(0), |index| optional_node(fields.at(index)));
        let (name, literal) = (|index| self.0.string(node(index)), |index| self.1(self.0.value(node(index))?));
        let size = |index, bit: u64| if form & bit == 0 { fields.at(index) } else { literal(index).unwrap_or(0) };
        let derived = |bit| TypeNode {
            name: name(2),
            of: node(6),
            bits: size(7, bit),
            offset: size(9, bit),
            flags: fields.at(10),
            ..TypeNode::new(fields.at(1))
        };
        Detail::Type(match code {
            metadata::EXPRESSION if fields.0.len() == 1 => return Detail::EmptyExpression,
            metadata::LOCAL_VARIABLE if form & 2 != 0 => {
                return Detail::Variable {
                    name: name(2),
                    scope: node(1),
                    line: fields.at(4) as u32,
                    ty: node(5),
                    argument: fields.at(6) as u32,
                };
            }
            metadata::BASIC_TYPE => TypeNode {
                name: name(2),
                bits: size(3, 2),
                number: Some(fields.at(5) as i64),
                ..TypeNode::new(fields.at(1))
            },
            metadata::DERIVED_TYPE => {
                TypeNode { number: fields.at(12).checked_sub(1).or(literal(11)).map(|it| it as i64), ..derived(2) }
            }
            metadata::COMPOSITE_TYPE if fields.at(1) == variables::VARIANT_PART => {
                TypeNode { of: node(16), parts: node(11), ..derived(4) }
            }
            metadata::COMPOSITE_TYPE => TypeNode { parts: node(11), ..derived(4) },
            metadata::SUBROUTINE_TYPE => TypeNode { parts: node(2), ..TypeNode::new(variables::SUBROUTINE) },
            metadata::SUBRANGE => {
                let count = if form >> 1 == 0 { Some(fields.at(1)) } else { literal(1) };
                TypeNode { number: count.map(|it| it as i64), ..TypeNode::new(variables::SUBRANGE) }
            }
            metadata::ENUMERATOR => {
                let number = Some(signed(fields.at(if form & 4 == 0 { 1 } else { 3 })));
                TypeNode { name: name(2), number, ..TypeNode::new(variables::ENUMERATOR) }
            }
            _ => return Detail::Other,
        })
    }
}

impl Visible<'_> {
    fn node(&self, id: NodeId) -> Result<Node> {
        Ok(match *self.entry(id).ok_or_else(|| damaged("a node of metadata is not defined"))?.1 {
            Entry::Location(spot) => Node::Location(spot),
            Entry::Block { parent, file } => Node::Block { parent, file },
            Entry::Subprogram { name, file, line, unit, .. } => {
                Node::Subprogram { name: self.string(name), file, line, unit }
            }
            Entry::File { name, directory } => {
                Node::File { name: self.string(name), directory: self.string(directory) }
            }
            Entry::CompileUnit { wants_lines } => Node::CompileUnit { wants_lines },
            _ => Node::Other,
        })
    }
}
