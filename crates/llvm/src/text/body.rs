//! The grammar of a body: its blocks, and the names of its locals.

use raddle_base::{Error, Id, Result, Source};
use raddle_ir::Block;

use super::cursor::{Cursor, Name, unescape};
use super::locals::Locals;
use super::metadata::DebugText;
use super::{Index, Parser, Scope};
use crate::constants::{Constant, LocalId, Operand, Tables, Term};
use crate::debug::NodeId;
use crate::lower::{Argument, Lowered, Lowering, Meaning};
use crate::tags::TagPart;
use crate::types::Ty;
use crate::unit::Definition;

/// What a thread keeps from body to body.
#[derive(Default)]
pub struct Scratch<'a> {
    locals: Locals<'a>,
    pub(super) operands: Vec<Operand>,
    pub(super) arguments: Vec<Argument>,
    pub(super) edges: Vec<(Block, Operand)>,
}

pub struct InBody<'a, 'b, 'c> {
    pub(super) index: &'b Index,
    pub(super) lowering: &'b mut Lowering<'c>,
    pub(super) scratch: &'b mut Scratch<'a>,
    /// The number of the next local that has no name.
    next_number: u32,
}

impl Index {
    /// Spells a body out to `lowering`.
    pub fn body<'a>(
        &self,
        source: Source<'a>,
        definition: &Definition,
        lowering: &mut Lowering,
        scratch: &mut Scratch<'a>,
    ) -> Result<()> {
        let bytes = &definition.body.bytes;
        scratch.locals.reset(bytes.len());
        let scope = InBody { index: self, lowering, scratch, next_number: 0 };
        let mut parser = Parser::new(Cursor::new(source, bytes.start), scope);
        for &at in &definition.body.param_names {
            let name = at.map(|at| parser.moved_to(at).name()).transpose()?;
            parser.scope.define(name).map_err(|error| error.or_at(parser.position_of(at.unwrap_or(bytes.start))))?;
        }
        parser.body(bytes.end)
    }
}

impl<'a> InBody<'a, '_, '_> {
    /// The local that a definition gives this name to, or the next number.
    #[inline]
    fn define(&mut self, name: Option<Name<'a>>) -> Result<LocalId> {
        let name = name.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            self.next_number = number.wrapping_add(1);
        }
        let id = self.scratch.locals.mention(name, 0);
        if self.scratch.locals.all[id.index()].awaited_since.take().is_none() {
            refuse!("`%{name}` is defined twice");
        }
        Ok(id)
    }

    #[inline]
    fn block(&mut self, id: LocalId) -> Block {
        let block = &mut self.scratch.locals.all[id.index()].block;
        if *block == Block::NONE {
            *block = self.lowering.add_block();
        }
        *block
    }
}

impl<'a> Scope<'a> for InBody<'a, '_, '_> {
    #[inline]
    fn tables(&mut self) -> &mut Tables {
        self.lowering.tables()
    }

    fn global(&mut self, name: Name<'a>, _: usize) -> Option<Term> {
        self.index.globals.get(name).map(Term::Global).or_else(|| match name {
            Name::Text(text) if text.starts_with(b"llvm.") => {
                Some(self.tables().add(Constant::Intrinsic(String::from_utf8(unescape(text).into()).ok()?)))
            }
            _ => None,
        })
    }

    #[inline]
    fn local(&mut self, name: Name<'a>, at: usize) -> Option<Term> {
        Some(Term::Local(self.scratch.locals.mention(name, at)))
    }

    fn named_type(&mut self, name: Name<'a>, _: usize) -> Option<Ty> {
        self.index.types.get(name)
    }
}

/// Whether an instruction ends its block.
pub enum Outcome {
    Value(Lowered),
    /// That of an `invoke`, which ends it too.
    LastValue(Lowered),
    EndOfBlock,
}

impl<'a> Parser<'a, InBody<'a, '_, '_>> {
    /// The attachments of a function, and its blocks, whose closing brace must be at `end`.
    fn body(&mut self, end: usize) -> Result<()> {
        let mut subprogram = None;
        while self.peek() == b'!' {
            let is_debug = self.metadata_name()? == b"dbg";
            let node = self.scope.index.node_reference(&mut self.cursor)?;
            subprogram = subprogram.or(node.some().filter(|_| is_debug));
        }
        self.expect(b'{')?;
        let entry = self.label()?;
        let entry = self.scope.define(entry)?;
        self.scope.scratch.locals.all[entry.index()].block = Block::ENTRY;
        loop {
            while let Outcome::Value(_) = self.statement()? {}
            while self.eat_word(b"uselistorder") {
                self.skip_line();
            }
            if self.peek() == b'}' || self.at > end {
                break;
            }
            let (position, name) = (self.position(), self.label()?);
            let id = self.scope.define(name).map_err(|error| error.or_at(position))?;
            let block = self.scope.block(id);
            self.scope.lowering.enter(block);
        }
        if self.at != end {
            return Err(self.error("the brackets of this function do not match"));
        }
        if let Some(at) = self.scope.scratch.locals.all.iter().find_map(|local| local.awaited_since) {
            let name = self.moved_to(at as usize).name()?;
            return Err(self.error_at(at as usize, format!("`%{name}` is not defined")));
        }
        if let Some(subprogram) = subprogram {
            let nodes = DebugText { index: self.scope.index, cursor: self.cursor };
            self.scope.lowering.locate_function(&nodes, subprogram)?;
        }
        Ok(())
    }

    /// `name:`, if it comes next.
    fn label(&mut self) -> Result<Option<Name<'a>>> {
        let word = self.peek_word();
        if self.peek() != b'"' && (word.is_empty() || self.peek_at(word.len()) != b':') {
            return Ok(None);
        }
        let name = if word.iter().all(u8::is_ascii_digit) { self.bare_name()? } else { Name::Text(self.word()) };
        self.expect(b':').map(|()| Some(name))
    }

    /// An instruction, with its name and its attachments.
    #[inline]
    fn statement(&mut self) -> Result<Outcome> {
        // Debug records, such as `#dbg_value(...)`.
        while self.eat(b'#') {
            self.debug_record()?;
        }
        let (start, position) = (self.at, self.position());
        self.scope.lowering.begin(position);
        self.named_instruction().map_err(|error| self.name_culprit(error, start).or_at(position))
    }

    fn debug_record(&mut self) -> Result<()> {
        let meaning = match self.word() {
            b"dbg_declare" if self.scope.lowering.unit.is_for_debugger => Meaning::Address,
            b"dbg_value" if self.scope.lowering.unit.is_for_debugger => Meaning::Contents,
            _ => return self.skip_brackets().map(drop),
        };
        for before in *b"(,," {
            self.expect(before).and_then(|()| self.wrapped())?;
        }
        self.expect(b',').and_then(|()| self.skip_metadata()).and_then(|()| self.expect(b')'))?;
        self.scope.lowering.note(meaning, 0..0);
        Ok(())
    }

    /// Lowering knows locals only by number. The name of one that it refused is in the instruction from `start` on.
    #[cold]
    fn name_culprit(&mut self, error: Error, start: usize) -> Error {
        let Some(culprit) = self.scope.lowering.misused else { return error };
        let (cursor, locals) = (self.cursor, &mut self.scope.scratch.locals);
        let sigils = (start..cursor.at).filter(|&at| cursor.text().get(at) == Some(&b'%'));
        let mut names = sigils.filter_map(|at| cursor.moved_to(at).name().ok());
        match names.find(|&name| locals.mention(name, start) == culprit) {
            Some(name) => Error::new(error.position(), error.message().replacen("a value", &format!("`%{name}`"), 1)),
            None => error,
        }
    }

    #[inline]
    fn named_instruction(&mut self) -> Result<Outcome> {
        let name = (self.peek() == b'%').then(|| self.name()).transpose()?;
        if name.is_some() {
            self.expect(b'=')?;
        }
        let outcome = self.instruction()?;
        match outcome {
            Outcome::Value(value) | Outcome::LastValue(value) if value.ty != Ty::VOID => {
                let id = self.scope.define(name)?;
                self.scope.lowering.define(id, value)?;
            }
            _ if name.is_some() => refuse!("an instruction that has no value cannot have a name"),
            _ => {}
        }
        while self.eat(b',') {
            self.attachment()?;
        }
        Ok(outcome)
    }

    /// `!dbg !7`
    fn attachment(&mut self) -> Result<()> {
        let name = if self.eat_word(b"!tbaa") { b"tbaa" } else { self.metadata_name()? };
        match name {
            b"dbg" => {
                let node = self.scope.index.node_reference(&mut self.cursor)?;
                let nodes = DebugText { index: self.scope.index, cursor: self.cursor };
                return self.scope.lowering.locate(|locations| locations.of_node(&nodes, node));
            }
            b"callalign" => {
                let node = self.scope.index.node_reference(&mut self.cursor)?;
                let numbers = self.moved_to(node.0 as usize).tuple_of_numbers()?;
                return self.scope.lowering.align_call(self.scope.lowering.made(), &numbers);
            }
            b"llvm.loop" => {
                let node = self.scope.index.node_reference(&mut self.cursor)?;
                if node != NodeId::NONE {
                    let hints = self.scope.index.loop_hints(self.moved_to(node.0 as usize))?;
                    self.scope.lowering.hint_loop(self.scope.lowering.made(), hints);
                }
                return Ok(());
            }
            b"tbaa" => return self.tag(TagPart::Type),
            b"alias.scope" => return self.tag(TagPart::Scopes),
            b"noalias" => return self.tag(TagPart::Avoids),
            b"invariant.load" => self.scope.lowering.mark_invariant(self.scope.lowering.made()),
            _ => {}
        }
        self.skip_metadata()
    }

    #[inline]
    fn tag(&mut self, part: TagPart) -> Result<()> {
        let values = self.scope.lowering.made();
        if !self.scope.lowering.wants_tag(values.clone()) {
            return self.skip_metadata();
        }
        if let Some(node) = self.scope.index.optional_reference(&mut self.cursor)? {
            self.scope.lowering.tag(values, part, node, &DebugText { index: self.scope.index, cursor: self.cursor });
        }
        Ok(())
    }

    /// `label %name`
    #[inline]
    pub(super) fn target(&mut self) -> Result<Block> {
        self.expect_word(b"label")?;
        self.block_name()
    }

    /// A label that turns out to name a value leaves its block empty, which the verifier reports.
    #[inline]
    pub(super) fn block_name(&mut self) -> Result<Block> {
        if self.peek() != b'%' {
            return Err(self.expected("the name of a block"));
        }
        let (at, name) = (self.at, self.name()?);
        let id = self.scope.scratch.locals.mention(name, at);
        Ok(self.scope.block(id))
    }
}
