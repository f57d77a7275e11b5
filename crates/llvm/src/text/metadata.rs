//! The grammar of metadata. Most of it is only ever skipped.

use raddle_base::Result;
use raddle_ir::LoopHints;

use super::Index;
use super::cursor::Cursor;
use crate::debug::{Node, NodeId, Nodes, Spot};
use crate::tags::{Element, TagNodes};
use crate::{annotations, limits};

impl<'a> Cursor<'a> {
    /// Skips `!7`, `!"string"`, `!{...}` or `!DIThing(...)`.
    #[inline]
    pub(super) fn skip_metadata(&mut self) -> Result<()> {
        self.eat_word(b"distinct");
        self.expect(b'!')?;
        match self.peek() {
            b'0'..=b'9' => self.number().map(drop),
            b'"' => self.raw_string().map(drop),
            _ => {
                self.word();
                self.skip_brackets().map(drop)
            }
        }
    }

    /// `!{i32 1, i32 2}`
    pub(super) fn tuple_of_numbers(&mut self) -> Result<Vec<u32>> {
        let mut numbers = Vec::new();
        self.expect(b'!')?;
        self.expect(b'{')?;
        while self.eat_word(b"i32") {
            numbers.push(self.small_number()?);
            self.eat(b',');
        }
        self.expect(b'}').map(|()| numbers)
    }

    /// Takes the start of a tuple, if one comes next.
    fn open_tuple(&mut self) -> bool {
        self.eat_word(b"distinct");
        self.eat(b'!') && self.eat(b'{')
    }

    /// Takes `!name` and returns the name, which may have escapes.
    #[inline]
    pub(super) fn metadata_name(&mut self) -> Result<&'a [u8]> {
        self.expect(b'!')?;
        let (rest, mut len) = (self.rest(), self.peek_word().len());
        while rest.get(len) == Some(&b'\\') {
            len += 1 + self.moved_to(self.at + len + 1).peek_word().len();
        }
        let name = rest.get(..len).filter(|name| !name.is_empty()).ok_or_else(|| self.expected("a name"))?;
        self.advance(len);
        Ok(name)
    }
}

impl Index {
    /// `!7`, a node in place, or `null`.
    pub(super) fn node_reference(&self, cursor: &mut Cursor) -> Result<NodeId> {
        let at = cursor.at;
        if cursor.eat_word(b"null") {
            return Ok(NodeId::NONE);
        }
        if cursor.peek() != b'!' || !cursor.peek_at(1).is_ascii_digit() {
            return cursor.skip_metadata().map(|()| NodeId(at as u32));
        }
        cursor.at += 1;
        let number = cursor.small_number()?;
        self.nodes.get(&number).copied().ok_or_else(|| cursor.error_at(at, format!("`!{number}` is not defined")))
    }

    /// The same for a hint, whose node may be missing: people paste functions without their metadata.
    #[inline]
    pub(super) fn optional_reference(&self, cursor: &mut Cursor) -> Result<Option<NodeId>> {
        let at = cursor.at;
        if cursor.peek() != b'!' || !cursor.peek_at(1).is_ascii_digit() {
            return cursor.skip_metadata().map(|()| Some(NodeId(at as u32)));
        }
        cursor.at += 1;
        Ok(u32::try_from(cursor.number()?).ok().and_then(|number| self.nodes.get(&number).copied()))
    }

    /// What the `!llvm.loop` node at `list` says.
    pub(super) fn loop_hints(&self, mut list: Cursor) -> Result<LoopHints> {
        let mut hints = LoopHints::default();
        let count = if list.open_tuple() { limits::LOOP_PROPERTIES } else { 0 };
        for _ in 0..count {
            if list.peek() != b'!' {
                break;
            }
            let node = self.node_reference(&mut list)?;
            let mut property = list.moved_to(node.0 as usize);
            if property.open_tuple() && property.eat(b'!') && property.peek() == b'"' {
                let name = property.string()?;
                let has_number = property.eat(b',') && property.eat_word(b"i32");
                hints = hints.and(annotations::loop_hints(&name, has_number.then(|| property.number().ok()).flatten()));
            }
            list.eat(b',');
        }
        Ok(hints)
    }
}

/// The metadata of a text.
pub struct DebugText<'a> {
    pub index: &'a Index,
    pub cursor: Cursor<'a>,
}

/// The fields that we need, of all kinds of node together.
struct Fields {
    spot: Spot,
    file: NodeId,
    unit: NodeId,
    name: String,
    linkage_name: String,
    directory: String,
    wants_lines: bool,
}

impl Nodes for DebugText<'_> {
    fn node(&self, id: NodeId) -> Result<Node> {
        let mut cursor = self.cursor.moved_to(id.0 as usize);
        cursor.eat_word(b"distinct");
        cursor.expect(b'!')?;
        let make: fn(Fields) -> Node = match cursor.word() {
            b"DILocation" => |fields| Node::Location(fields.spot),
            b"DILexicalBlock" | b"DILexicalBlockFile" => {
                |fields| Node::Block { parent: fields.spot.scope, file: fields.file }
            }
            b"DISubprogram" => |Fields { spot, file, unit, name, linkage_name, .. }| {
                let name = if linkage_name.is_empty() { name } else { linkage_name };
                Node::Subprogram { name, file, line: spot.line, unit }
            },
            b"DIFile" => |Fields { name, directory, .. }| Node::File { name, directory },
            b"DICompileUnit" => |Fields { wants_lines, .. }| Node::CompileUnit { wants_lines },
            _ => return Ok(Node::Other),
        };
        self.fields(&mut cursor).map(make)
    }

    fn detail(&self, id: NodeId) -> Result<crate::variables::Detail> {
        self.read_detail(id)
    }
}

impl TagNodes for DebugText<'_> {
    fn elements(&self, id: NodeId) -> Option<Vec<Element>> {
        let (mut cursor, mut elements) = (self.cursor.moved_to(id.0 as usize), Vec::new());
        cursor.open_tuple().then_some(())?;
        while !cursor.eat(b'}') {
            elements.push(if cursor.eat_word(b"i64") || cursor.eat_word(b"i32") {
                Element::Number(cursor.number().ok()?)
            } else if cursor.peek_at(1) == b'"' && cursor.eat(b'!') {
                Element::String(cursor.string().ok()?.into())
            } else {
                Element::Node(self.index.optional_reference(&mut cursor).ok()??)
            });
            cursor.eat(b',');
            (elements.len() <= limits::TAG_ELEMENTS).then_some(())?;
        }
        Some(elements)
    }

    fn is_shared(&self, _: NodeId) -> bool {
        true
    }
}

impl DebugText<'_> {
    /// `(line: 3, scope: !7, ...)`
    fn fields(&self, cursor: &mut Cursor) -> Result<Fields> {
        let (name, linkage_name, directory) = Default::default();
        let spot = Spot { line: 0, column: 0, scope: NodeId::NONE, inlined_at: NodeId::NONE };
        let mut fields =
            Fields { spot, file: NodeId::NONE, unit: NodeId::NONE, name, linkage_name, directory, wants_lines: false };
        let string = |cursor: &mut Cursor| cursor.string().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        cursor.expect(b'(')?;
        while !cursor.eat(b')') {
            let key = cursor.word();
            cursor.expect(b':')?;
            match key {
                b"line" => fields.spot.line = cursor.small_number()?,
                b"column" => fields.spot.column = cursor.small_number()?,
                b"scope" => fields.spot.scope = self.index.node_reference(cursor)?,
                b"inlinedAt" => fields.spot.inlined_at = self.index.node_reference(cursor)?,
                b"file" => fields.file = self.index.node_reference(cursor)?,
                b"unit" => fields.unit = self.index.node_reference(cursor)?,
                b"name" | b"filename" => fields.name = string(cursor)?,
                b"linkageName" => fields.linkage_name = string(cursor)?,
                b"directory" => fields.directory = string(cursor)?,
                b"emissionKind" => fields.wants_lines = !matches!(cursor.word(), b"NoDebug" | b"0"),
                _ => skip_field(cursor)?,
            }
            cursor.eat(b',');
        }
        Ok(fields)
    }
}

pub(super) fn skip_field(cursor: &mut Cursor) -> Result<()> {
    loop {
        match cursor.peek() {
            b',' | b')' => return Ok(()),
            b'"' => _ = cursor.raw_string()?,
            b'(' | b'{' | b'[' => _ = cursor.skip_brackets()?,
            0 => return Err(cursor.expected("`)`")),
            _ => cursor.advance(cursor.peek_word().len().max(1)),
        }
    }
}
