//! The grammar of the metadata that describes variables and types.

use raddle_base::Result;

use super::cursor::Cursor;
use super::metadata::{DebugText, skip_field};
use crate::debug::NodeId;
use crate::variables::{self, Detail, ENCODINGS, FLAGS, TAGS, TypeNode};

impl DebugText<'_> {
    pub(super) fn read_detail(&self, id: NodeId) -> Result<Detail> {
        let cursor = &mut self.cursor.moved_to(id.0 as usize);
        cursor.eat_word(b"distinct");
        cursor.expect(b'!')?;
        if cursor.eat(b'{') {
            let mut elements = Vec::new();
            while cursor.peek() == b'!' || cursor.peek_word() == b"null" {
                elements.push(self.index.node_reference(cursor)?);
                cursor.eat(b',');
            }
            return Ok(Detail::Tuple(elements));
        }
        let kind = cursor.word();
        let mut ty = TypeNode::new(match kind {
            b"DIExpression" => {
                return Ok(if cursor.eat(b'(') && cursor.eat(b')') { Detail::EmptyExpression } else { Detail::Other });
            }
            b"DIBasicType" => variables::BASE,
            b"DISubrange" => variables::SUBRANGE,
            b"DIEnumerator" => variables::ENUMERATOR,
            b"DISubroutineType" => variables::SUBROUTINE,
            b"DIDerivedType" | b"DICompositeType" | b"DILocalVariable" | b"DISubprogram" => 0,
            _ => return Ok(Detail::Other),
        });
        let (mut scope, mut line, mut argument) = (NodeId::NONE, 0, 0);
        cursor.expect(b'(')?;
        while !cursor.eat(b')') {
            let key = cursor.word();
            cursor.expect(b':')?;
            match key {
                b"name" => ty.name = String::from_utf8_lossy(&cursor.string()?).into(),
                b"baseType" | b"type" | b"discriminator" => ty.of = self.index.node_reference(cursor)?,
                b"elements" | b"types" => ty.parts = self.index.node_reference(cursor)?,
                b"scope" => scope = self.index.node_reference(cursor)?,
                b"line" => line = cursor.small_number()?,
                b"arg" => argument = cursor.small_number()?,
                b"size" => ty.bits = integer(cursor).unwrap_or(0) as u64,
                b"offset" => ty.offset = integer(cursor).unwrap_or(0) as u64,
                b"count" | b"value" | b"dwarfAddressSpace" | b"extraData" => ty.number = integer(cursor),
                b"tag" => {
                    let name = cursor.word().strip_prefix(b"DW_TAG_");
                    ty.tag = TAGS.iter().find(|row| Some(row.1.as_bytes()) == name).map_or(0, |row| row.0);
                }
                b"encoding" => {
                    let name = cursor.word().strip_prefix(b"DW_ATE_");
                    ty.number = ENCODINGS.iter().zip(1..).find(|row| Some(row.0.as_bytes()) == name).map(|row| row.1);
                }
                b"flags" => {
                    for word in std::iter::from_fn(|| {
                        Some(cursor.word()).filter(|it| !it.is_empty()).inspect(|_| _ = cursor.eat(b'|'))
                    }) {
                        ty.flags |= FLAGS.iter().find(|row| row.1.as_bytes() == word).map_or(0, |row| row.0);
                    }
                }
                _ => {}
            }
            skip_field(cursor)?;
            cursor.eat(b',');
        }
        Ok(match kind {
            b"DILocalVariable" => Detail::Variable { name: ty.name, scope, line, ty: ty.of, argument },
            b"DISubprogram" => Detail::Subprogram { name: ty.name, ty: ty.of },
            _ => Detail::Type(ty),
        })
    }
}

/// A number, which may have its type before it, unless a node stands for it.
fn integer(cursor: &mut Cursor) -> Option<i64> {
    if cursor.peek() == b'i' {
        cursor.word();
    }
    str::from_utf8(cursor.word()).ok()?.parse::<i128>().ok().map(|number| number as i64)
}
