//! The first pass: globals, types, attribute groups and named metadata. Bodies and nodes are only found.

use raddle_base::{Result, Source, Table};
use raddle_ir::{Linkage, VariableKind};
use rustc_hash::FxHashSet;

use super::attributes::Extras;
use super::cursor::{Cursor, Name, unescape};
use super::{BodyEnds, Index, Parser, Scope, foreign};
use crate::annotations::{self, Item, Tuples};
use crate::attributes::Formal;
use crate::constants::{Constant, Operand, Operation, Tables, Term};
use crate::debug::NodeId;
use crate::limits::Fuel;
use crate::types::Ty;
use crate::unit::{self, Body, Global, GlobalId, GlobalKind, Prototype, Storage, Unit};

/// Reads the top level of a text.
pub fn index(mut source: Source, ends: BodyEnds) -> Result<(Unit, Index)> {
    while let [text @ .., 0] = source.bytes {
        source.bytes = text;
    }
    if u32::try_from(source.bytes.len()).is_err() {
        refuse!("a module may not exceed 4 GiB");
    }
    let start = if source.bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    let mut parser = Parser::new(
        Cursor::new(source, start),
        TopLevel { ends, tuple_fuel: Fuel::for_input(source.bytes.len()), ..TopLevel::default() },
    );
    while !parser.rest().is_empty() {
        let position = parser.position();
        parser.entity().map_err(|error| error.or_at(position))?;
    }
    parser.apply_groups()?;
    for (name, at) in std::mem::take(&mut parser.scope.named_metadata) {
        parser.named_metadata(name, at).map_err(|error| error.or_at(source.position(at)))?;
    }
    parser.check_mentions()?;
    let TopLevel { mut unit, index, order, .. } = parser.scope;
    unit.finish(&order, source.bytes.len())?;
    Ok((unit, index))
}

#[derive(Default)]
struct TopLevel<'a> {
    unit: Unit,
    index: Index,
    ends: BodyEnds,
    /// Many annotations can share one long tuple.
    tuple_fuel: Fuel,
    /// The globals, as they are declared.
    order: Vec<GlobalId>,
    /// Each global's name, and where it is first mentioned.
    mentions: Table<GlobalId, (Name<'a>, usize)>,
    /// The same for types that were mentioned before their definition.
    type_mentions: Vec<(Ty, Name<'a>, usize)>,
    defined_types: FxHashSet<Ty>,
    /// Attribute groups stand last, so the functions that name them wait here.
    extras: Vec<(GlobalId, Extras)>,
    /// So does named metadata, with the offset of its list.
    named_metadata: Vec<(&'a [u8], usize)>,
}

impl<'a> TopLevel<'a> {
    fn mention(&mut self, name: Name<'a>, at: usize) -> GlobalId {
        self.index.globals.get(name).unwrap_or_else(|| {
            let id = self.unit.globals.push(Global::new(String::new(), Default::default(), GlobalKind::Unknown));
            self.index.globals.insert(name, id);
            self.mentions.push((name, at))
        })
    }
}

impl<'a> Scope<'a> for TopLevel<'a> {
    fn tables(&mut self) -> &mut Tables {
        &mut self.unit.tables
    }

    fn global(&mut self, name: Name<'a>, at: usize) -> Option<Term> {
        Some(Term::Global(self.mention(name, at)))
    }

    fn local(&mut self, _: Name<'a>, _: usize) -> Option<Term> {
        None
    }

    fn named_type(&mut self, name: Name<'a>, at: usize) -> Option<Ty> {
        self.index.types.get(name).or_else(|| {
            let ty = self.unit.tables.types.declare();
            self.index.types.insert(name, ty);
            self.type_mentions.push((ty, name, at));
            Some(ty)
        })
    }
}

impl<'a> Parser<'a, TopLevel<'a>> {
    fn entity(&mut self) -> Result<()> {
        match self.peek() {
            b'@' => return self.variable(),
            b'%' => return self.type_definition(),
            b'!' => return self.metadata_definition(),
            b'$' | b'^' => return self.comdat_or_summary(),
            _ => {}
        }
        let at = self.at;
        match self.word() {
            keyword @ (b"define" | b"declare") => self.function(keyword == b"define"),
            b"attributes" => self.attribute_group(),
            b"target" => self.target(),
            b"source_filename" => self.expect(b'=').and_then(|()| self.raw_string()).map(drop),
            b"module" => {
                self.expect_word(b"asm")?;
                let line = self.utf8_string()?;
                self.scope.unit.module.assembly.extend([&line, "\n"]);
                Ok(())
            }
            b"uselistorder" | b"uselistorder_bb" => {
                self.skip_line();
                Ok(())
            }
            _ => Err(foreign::explain(self.moved_to(at))
                .unwrap_or_else(|| self.moved_to(at).expected("a definition or a declaration"))),
        }
    }

    /// `triple = "..."` or `datalayout = "..."`
    fn target(&mut self) -> Result<()> {
        let is_triple = self.eat_word(b"triple");
        if !is_triple {
            self.expect_word(b"datalayout")?;
        }
        self.expect(b'=')?;
        let (position, text) = (self.position(), self.utf8_string()?);
        let unit = &mut self.scope.unit;
        if is_triple {
            (unit.module.triple, unit.target_position) = (text, unit.target_position.or(position));
        } else {
            (unit.module.data_layout, unit.target_position) = (text, position);
        }
        Ok(())
    }

    /// `$name = comdat any` or `^0 = module: (...)`. Neither matters to us.
    fn comdat_or_summary(&mut self) -> Result<()> {
        self.name()?;
        self.expect(b'=')?;
        self.word();
        self.eat(b':');
        if self.peek() == b'(' {
            self.skip_brackets()?;
        } else {
            self.word();
        }
        Ok(())
    }

    /// `%name = type { ... }`
    fn type_definition(&mut self) -> Result<()> {
        let (at, name) = (self.at, self.name()?);
        self.expect(b'=')?;
        self.expect_word(b"type")?;
        let is_struct = self.peek() == b'{' || self.rest().starts_with(b"<{");
        let body = if self.eat_word(b"opaque") { None } else { Some(self.ty()?) };
        let scope = &mut self.scope;
        let is_new = match (body, scope.index.types.get(name)) {
            (Some(other), None) if !is_struct || matches!(other, Ty::Plain(_)) => {
                scope.index.types.insert(name, other);
                true
            }
            _ => scope.named_type(name, at).is_some_and(|named| {
                scope.defined_types.insert(named) && body.is_none_or(|body| scope.unit.tables.types.define(named, body))
            }),
        };
        if is_new { Ok(()) } else { Err(self.error_at(at, format!("the type `%{name}` cannot be defined again"))) }
    }

    /// `@name = internal addrspace(3) global i32 0, align 4`, or an alias.
    fn variable(&mut self) -> Result<()> {
        let (at, name) = (self.at, self.name()?);
        self.expect(b'=')?;
        let mut qualifiers = self.qualifiers()?;
        let Qualifiers { is_declaration, thread_local, .. } = qualifiers;
        let mut space = unit::address_space(self.address_space()?.unwrap_or(0))?;
        let externally_initialized = self.eat_word(b"externally_initialized");
        let kind = if self.eat_word(b"alias") {
            self.ty()?;
            self.expect(b',')?;
            let aliasee = self.aliasee()?;
            space = self.scope.tables().types.plain(aliasee.ty)?.space().unwrap_or(space);
            self.global_properties(&mut qualifiers)?;
            GlobalKind::Alias(aliasee)
        } else {
            let is_constant = self.eat_word(b"constant");
            if !is_constant && !self.eat_word(b"global") {
                return Err(if self.peek_word() == b"ifunc" {
                    self.error("`ifunc` is not supported")
                } else {
                    self.expected("`global` or `constant`")
                });
            }
            let ty = self.ty()?;
            let initializer = (!is_declaration).then(|| self.value(ty)).transpose()?;
            let (align, kind) = (self.global_properties(&mut qualifiers)?, VariableKind::Plain);
            GlobalKind::Variable(Storage {
                ty,
                align,
                kind,
                is_constant,
                externally_initialized,
                thread_local,
                initializer,
            })
        };
        let id = self.declare(name, at, qualifiers, kind)?;
        self.scope.unit.globals[id].space = space;
        Ok(())
    }

    /// A constant expression stands here with no type before it.
    fn aliasee(&mut self) -> Result<Operand> {
        if !matches!(self.peek_word(), b"bitcast" | b"getelementptr" | b"addrspacecast" | b"inttoptr") {
            return self.operand();
        }
        let Operand { term, .. } = self.value(Ty::PTR)?;
        let ty = match self.scope.tables().constant(term).map(|constant| &**constant) {
            Some(Constant::Expression(Operation::Cast(_, _, ty), _)) => *ty,
            Some(Constant::Expression(_, operands)) => operands[0].ty,
            _ => Ty::PTR,
        };
        Ok(Operand { ty, term })
    }

    /// The words between `=` or `define` and what they qualify.
    fn qualifiers(&mut self) -> Result<Qualifiers> {
        let mut qualifiers = Qualifiers {
            linkage: Linkage::External,
            is_declaration: false,
            thread_local: false,
            is_hidden: false,
            section: None,
        };
        loop {
            let word = self.peek_word();
            qualifiers.linkage = match word {
                b"external" | b"appending" => Linkage::External,
                b"internal" | b"private" => Linkage::Internal,
                b"linkonce_odr" => Linkage::LinkOnce,
                b"weak" | b"linkonce" | b"extern_weak" => Linkage::Weak,
                b"weak_odr" => Linkage::WeakOdr,
                b"common" => Linkage::Common,
                b"available_externally" => Linkage::AvailableExternally,
                b"dso_local"
                | b"dso_preemptable"
                | b"default"
                | b"hidden"
                | b"protected"
                | b"dllimport"
                | b"dllexport"
                | b"unnamed_addr"
                | b"local_unnamed_addr"
                | b"thread_local" => qualifiers.linkage,
                _ => return Ok(qualifiers),
            };
            qualifiers.is_declaration |= matches!(word, b"external" | b"extern_weak");
            qualifiers.is_hidden |= word == b"hidden";
            qualifiers.thread_local |= word == b"thread_local";
            self.advance(word.len());
            if self.peek() == b'(' {
                self.skip_brackets()?;
            }
        }
    }

    /// `, section "name", align 4, !dbg !7 #0`. Returns the alignment, or zero.
    fn global_properties(&mut self, qualifiers: &mut Qualifiers) -> Result<u32> {
        let mut align = 0;
        while self.eat(b',') {
            if self.eat_word(b"align") {
                align = self.alignment()?;
            } else if self.peek() == b'!' {
                self.metadata_name()?;
                self.skip_metadata()?;
            } else if !self.placement(qualifiers)? {
                return Err(self.expected("a property of a global"));
            }
        }
        self.attributes(&mut Extras::default())?;
        Ok(align)
    }

    /// Reads a property that says where a global is kept, if one comes next.
    fn placement(&mut self, qualifiers: &mut Qualifiers) -> Result<bool> {
        match self.peek_word() {
            b"section" => {
                self.word();
                qualifiers.section = Some(self.utf8_string()?.into());
            }
            b"partition" | b"code_model" | b"gc" => {
                self.word();
                self.raw_string()?;
            }
            b"comdat" | b"addrspace" => {
                self.word();
                if self.peek() == b'(' {
                    self.skip_brackets()?;
                }
            }
            b"unnamed_addr" | b"local_unnamed_addr" => _ = self.word(),
            word if word.starts_with(b"no_sanitize_") || word.starts_with(b"sanitize_") => _ = self.word(),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// What follows `declare` or `define`.
    fn function(&mut self, has_body: bool) -> Result<()> {
        self.skip_attachments()?;
        let (mut qualifiers, mut extras) = (self.qualifiers()?, Extras::default());
        let result = Formal { attributes: self.attributes(&mut extras)?, ty: self.ty()? };
        if self.peek() != b'@' {
            return Err(self.expected("the name of a function"));
        }
        let (at, name) = (self.at, self.name()?);
        let (mut prototype, mut param_names) = (Prototype::new(result, Vec::new(), false), Vec::new());
        self.expect(b'(')?;
        self.list(b')', |this| {
            if this.eat_word(b"...") {
                prototype.is_variadic = true;
                return Ok(());
            }
            prototype.params.push(this.formal()?);
            let name = (this.peek() == b'%').then_some(this.at);
            param_names.extend(has_body.then_some(name));
            name.map_or(Ok(()), |_| this.name().map(drop))
        })?;
        loop {
            prototype.attributes = prototype.attributes.and(self.attributes(&mut extras)?);
            if self.eat_word(b"personality") {
                self.operand()?;
            } else if let word @ (b"prefix" | b"prologue") = self.peek_word() {
                return Err(self.error(format!("`{}` data is not supported", word.escape_ascii())));
            } else if !self.placement(&mut qualifiers)? {
                break;
            }
        }
        prototype.is_kernel = extras.is_kernel;
        prototype.body =
            has_body.then(|| self.skip_body()).transpose()?.map(|bytes| Body { bytes, param_names, ..Body::default() });
        let id = self.declare(name, at, qualifiers, GlobalKind::Function(prototype))?;
        if !extras.groups.is_empty() || !extras.settings.is_empty() {
            self.scope.extras.push((id, extras));
        }
        Ok(())
    }

    fn skip_attachments(&mut self) -> Result<()> {
        while self.peek() == b'!' {
            self.metadata_name()?;
            self.skip_metadata()?;
        }
        Ok(())
    }

    /// The offsets from a function's attachments to its closing brace.
    fn skip_body(&mut self) -> Result<std::ops::Range<usize>> {
        let start = self.at;
        self.skip_attachments()?;
        if self.peek() != b'{' {
            return Err(self.expected("`{`"));
        }
        if self.scope.ends == BodyEnds::Guessed && matches!(self.peek_at(1), b'\n' | b'\r') {
            if let Some(distance) = memchr::memmem::find(self.rest(), b"\n}") {
                let close = self.at + distance + 1;
                self.advance(distance + 2);
                return Ok(start..close);
            }
            // Or each of the other functions would search to the end again.
            self.scope.ends = BodyEnds::Scanned;
        }
        Ok(start..self.skip_brackets()?)
    }

    fn declare(&mut self, name: Name<'a>, at: usize, qualifiers: Qualifiers, kind: GlobalKind) -> Result<GlobalId> {
        let id = self.scope.mention(name, at);
        if !matches!(self.scope.unit.globals[id].kind, GlobalKind::Unknown) {
            return Err(self.error_at(at, format!("`@{name}` is defined twice")));
        }
        let name =
            if let Name::Text(text) = name { unit::utf8(unescape(text), "a global's name")? } else { String::new() };
        let Qualifiers { linkage, is_hidden, section, .. } = qualifiers;
        self.scope.unit.globals[id] =
            Global { linkage, is_hidden, section, ..Global::new(name, self.position_of(at), kind) };
        self.scope.order.push(id);
        Ok(id)
    }

    /// `#0 = { nounwind }`
    fn attribute_group(&mut self) -> Result<()> {
        self.expect(b'#')?;
        let (number, mut extras) = (self.small_number()?, Extras::default());
        self.expect(b'=')?;
        self.expect(b'{')?;
        let attributes = self.attributes(&mut extras)?;
        self.scope.index.groups.insert(number, (attributes, extras.settings));
        if self.eat(b'}') { Ok(()) } else { Err(self.expected("an attribute")) }
    }

    /// `!7 = !{...}` or `!name = !{!7}`
    fn metadata_definition(&mut self) -> Result<()> {
        if self.peek_at(1).is_ascii_digit() {
            self.at += 1;
            let number = self.small_number()?;
            self.expect(b'=')?;
            if self.scope.index.nodes.insert(number, NodeId(self.cursor.at as u32)).is_some() {
                refuse!("`!{number}` is defined twice");
            }
        } else {
            let name = self.metadata_name()?;
            self.expect(b'=')?;
            self.scope.named_metadata.push((name, self.cursor.at));
        }
        self.skip_metadata()
    }

    /// As in LLVM, a group that is not defined is empty.
    fn apply_groups(&mut self) -> Result<()> {
        let TopLevel { unit, index, extras, .. } = &mut self.scope;
        for (id, extras) in extras {
            let Global { kind: GlobalKind::Function(prototype), position, .. } = &mut unit.globals[*id] else {
                continue;
            };
            let own = (Default::default(), std::mem::take(&mut extras.settings));
            for (attributes, settings) in extras.groups.iter().filter_map(|group| index.groups.get(group)).chain([&own])
            {
                prototype.attributes = prototype.attributes.and(*attributes);
                annotations::apply_settings(prototype, settings).map_err(|error| error.or_at(*position))?;
            }
        }
        Ok(())
    }

    fn named_metadata(&mut self, name: &[u8], at: usize) -> Result<()> {
        annotations::apply(self, name, |this| {
            let items = this.tuple(NodeId(at as u32))?.into_iter();
            Ok(items.filter_map(|item| if let Item::Node(node) = item { Some(node) } else { None }).collect())
        })
    }

    fn check_mentions(&self) -> Result<()> {
        let scope = &self.scope;
        if let Some((_, name, at)) = scope.type_mentions.iter().find(|(ty, ..)| !scope.defined_types.contains(ty)) {
            return Err(self.error_at(*at, format!("the type `%{name}` is not defined")));
        }
        match scope.mentions.iter().find(|&(id, _)| matches!(scope.unit.globals[id].kind, GlobalKind::Unknown)) {
            Some((_, (name, at))) => Err(self.error_at(*at, format!("`@{name}` is not defined"))),
            None => Ok(()),
        }
    }
}

/// What is said of a global, apart from its type and its contents.
struct Qualifiers {
    linkage: Linkage,
    is_declaration: bool,
    thread_local: bool,
    is_hidden: bool,
    section: Option<Box<str>>,
}

impl<'a> Tuples for Parser<'a, TopLevel<'a>> {
    fn unit(&mut self) -> &mut Unit {
        &mut self.scope.unit
    }

    fn tuple(&mut self, node: NodeId) -> Result<Vec<Item>> {
        let (mut items, start) = (Vec::new(), node.0 as usize);
        self.at = start;
        self.eat_word(b"distinct");
        if self.eat(b'!') && self.eat(b'{') {
            self.list(b'}', |this| {
                items.push(match (this.peek(), this.peek_at(1)) {
                    (b'!', b'"') => {
                        this.at += 1;
                        Item::String(this.string()?.into_owned())
                    }
                    (b'!', _) => Item::Node(this.scope.index.node_reference(&mut this.cursor)?),
                    _ if this.eat_word(b"null") => Item::Null,
                    _ => Item::Constant(this.operand()?),
                });
                Ok(())
            })?;
        }
        let len = self.at - start;
        self.scope.tuple_fuel.spend(len).map(|()| items)
    }
}
