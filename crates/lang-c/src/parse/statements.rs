//! Statements.

use raddle_ir::{LoopHints, Unroll};
use raddle_syntax::{Name, NodeId, TokenId};
use rustc_hash::FxHashMap;

use super::attributes::Attributes;
use super::{Mark, Parsed, Parser, fail};
use crate::types::Ty;
use crate::unit::{Kind, Traits};
use crate::words::*;

const NONE: u32 = NodeId::NONE.0;

/// The labels of one function.
#[derive(Default)]
pub struct Labels {
    numbers: FxHashMap<Name, u32>,
    /// Where each is first named, and whether it has been placed.
    all: Vec<(TokenId, bool)>,
    /// The names that `__label__` has taken over, with their numbers outside.
    hidden: Vec<(Name, Option<u32>)>,
}

pub struct Switch {
    ty: Ty,
    /// The least and the greatest value of each case.
    cases: Vec<(i128, i128, TokenId)>,
    has_default: bool,
}

impl Parser<'_> {
    /// Declarations and statements between braces. Gives the last one, if that is an expression.
    pub(super) fn block_items(&mut self) -> Parsed<Option<NodeId>> {
        let hidden = self.function.labels.hidden.len();
        let start = self.tree.end();
        self.within([LBRACE, RBRACE], |this| {
            while !matches!(this.cursor.next, RBRACE | END) && !this.has_given_up() {
                this.recovering(Self::block_item);
            }
            Ok(())
        })?;
        let Labels { numbers, hidden: all, .. } = &mut self.function.labels;
        for (name, outer) in all.drain(hidden..).rev() {
            _ = if let Some(number) = outer { numbers.insert(name, number) } else { numbers.remove(&name) };
        }
        let last = (self.tree.end() > start).then(|| self.tree[NodeId(self.tree.end().0 - 1)]);
        Ok(last.filter(|last| last.kind == Kind::Discard).and_then(|last| last.operands()[0].some()))
    }

    fn block_item(&mut self) -> Parsed<()> {
        self.labels()?;
        let unroll = self.pragmas()?;
        while self.eat(EXTENSION) {}
        if self.cursor.next == LOCAL_LABEL {
            self.local_labels()
        } else if self.at_declaration() {
            self.declaration()
        } else if self.cursor.next == RBRACE {
            Ok(())
        } else {
            self.unlabelled_statement(unroll)
        }
    }

    #[inline]
    fn at_declaration(&mut self) -> bool {
        match self.cursor.next {
            STATIC_ASSERT_ => true,
            STATIC_ASSERT | USING | NAMESPACE | TEMPLATE if self.is_cpp() => true,
            _ => self.at_type_name() || (self.at_unknown_type() && self.peek(1) != STAR),
        }
    }

    fn statement(&mut self) -> Parsed<()> {
        self.labels()?;
        let unroll = self.pragmas()?;
        self.unlabelled_statement(unroll)
    }

    /// Gives their wish for a loop.
    #[inline]
    fn pragmas(&mut self) -> Parsed<Unroll> {
        let mut unroll = Unroll::Default;
        while self.cursor.next == PRAGMA_START {
            unroll = self.pragma()?;
            self.labels()?;
        }
        Ok(unroll)
    }

    fn unlabelled_statement(&mut self, unroll: Unroll) -> Parsed<()> {
        let start = self.mark();
        self.attributes(&mut Attributes::default())?;
        match self.cursor.next {
            LBRACE => return self.nested(Self::compound_statement),
            IF => return self.scoped(Self::if_statement),
            SWITCH => return self.scoped(Self::switch_statement),
            FOR | WHILE => return self.scoped(|this| this.for_statement(unroll)),
            DO => self.nested(|this| this.do_statement(unroll))?,
            GOTO => self.goto_statement()?,
            BREAK | CONTINUE => self.loop_exit()?,
            RETURN => self.return_statement()?,
            ASM | ASM_ | ASM__ => self.assembly_statement()?,
            TRY if self.is_cpp() => return Err(self.unsupported(start.token, "exceptions")),
            SEMICOLON => _ = self.statement_node(Kind::Discard, start, [NONE, 0]),
            _ => self.discarded_expression()?,
        }
        self.expect(SEMICOLON).map(drop)
    }

    /// Runs a rule within a block of its own.
    fn scoped(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<()> + Send) -> Parsed<()> {
        let outer = self.bindings.open_block();
        let parsed = self.nested(rule);
        self.bindings.restore(outer);
        parsed
    }

    /// The statement that another controls. C++ lets it be a declaration.
    fn substatement(&mut self) -> Parsed<()> {
        match self.is_cpp() && self.at_declaration() {
            true => self.scoped(Self::declaration),
            false => self.statement(),
        }
    }

    fn compound_statement(&mut self) -> Parsed<()> {
        let (start, outer) = (self.mark(), self.bindings.open_block());
        self.block_items()?;
        self.bindings.restore(outer);
        self.statement_node(Kind::Block, start, [NONE, 0]);
        Ok(())
    }

    fn discarded_expression(&mut self) -> Parsed<()> {
        let (start, node) = (self.mark(), self.expression()?);
        self.discard(node);
        self.statement_node(Kind::Discard, start, [node.0, 0]);
        Ok(())
    }

    /// What a statement tests. In C++ that may be a declaration, or follow one.
    fn condition(&mut self) -> Parsed {
        while self.is_cpp() && self.at_type_name() {
            let (start, specifiers) = (self.mark(), self.specifiers()?);
            let declarator = self.declarator(&specifiers)?;
            let variable = self.variable_declarator(declarator, start)?;
            if !self.eat(SEMICOLON) {
                return self.name(variable, self.implicit(start.token));
            }
        }
        self.expression()
    }

    fn if_statement(&mut self) -> Parsed<()> {
        let start = self.mark();
        self.advance();
        if self.is_cpp() && self.eat(CONSTEXPR) {
            return self.constexpr_if();
        }
        let condition = self.parenthesized(Self::condition)?;
        let condition = self.test(condition)?;
        let mut last = self.statement_node(Kind::Then, start, [condition.0, 0]);
        self.substatement()?;
        if self.cursor.next == ELSE {
            last = self.statement_node(Kind::Else, self.mark(), [last.0, NONE]);
            self.advance_then(Self::substatement)?;
        }
        self.statement_node(Kind::If, start, [last.0, 0]);
        Ok(())
    }

    /// The arm that is not taken need make no sense.
    fn constexpr_if(&mut self) -> Parsed<()> {
        let is_true = self.parenthesized(Self::integer_constant)? != 0;
        let arm = |this: &mut Self, is_taken| if is_taken { this.substatement() } else { this.skip_statement() };
        arm(self, is_true)?;
        if self.eat(ELSE) { arm(self, !is_true) } else { Ok(()) }
    }

    fn skip_statement(&mut self) -> Parsed<()> {
        let keyword = self.cursor.next;
        match keyword {
            LBRACE => self.skip(),
            IF | FOR | WHILE | SWITCH | DO | PRAGMA_START => {
                self.advance();
                if keyword != DO {
                    self.skip_to(&[if keyword == PRAGMA_START { PRAGMA_END } else { LPAREN }]);
                    self.skip();
                }
                self.nested(Self::skip_statement)?;
                if keyword == DO || (keyword == IF && self.eat(ELSE)) {
                    self.nested(Self::skip_statement)?;
                }
            }
            _ => {
                self.skip_to(&[SEMICOLON, RBRACE]);
                self.expect(SEMICOLON)?;
            }
        }
        Ok(())
    }

    /// `for` and `while`.
    fn for_statement(&mut self, unroll: Unroll) -> Parsed<()> {
        let (start, is_for) = (self.mark(), self.cursor.next == FOR);
        self.advance();
        self.expect(LPAREN)?;
        if is_for {
            self.for_initializer()?;
        }
        let head = self.loop_head(start.token);
        let (mark, mut condition) = (self.mark(), NodeId::NONE);
        if !(is_for && self.cursor.next == SEMICOLON) {
            condition = self.condition()?;
            condition = self.test(condition)?;
        }
        self.set_hints(head, unroll, condition);
        let test = self.statement_node(Kind::Test, mark, [condition.0, 0]);
        if is_for && self.expect(SEMICOLON).is_ok_and(|_| self.cursor.next != RPAREN) {
            self.discarded_expression()?;
        }
        self.expect(RPAREN)?;
        let turn = self.statement_node(Kind::Turn, self.implicit(start.token), [0; 2]);
        self.loop_body()?;
        self.statement_node(Kind::Loop, start, [test.0, turn.0]);
        Ok(())
    }

    fn for_initializer(&mut self) -> Parsed<()> {
        if self.is_cpp() {
            let cursor = self.cursor;
            self.skip_to(&[SEMICOLON, RPAREN]);
            if std::mem::replace(&mut self.cursor, cursor).next == RPAREN {
                return Err(self.unsupported(cursor.at, "loops over ranges"));
            }
        }
        if self.at_declaration() { self.declaration() } else { self.statement() }
    }

    fn do_statement(&mut self, unroll: Unroll) -> Parsed<()> {
        let start = self.mark();
        let head = self.loop_head(start.token);
        self.advance_then(Self::loop_body)?;
        self.statement_node(Kind::Turn, self.mark(), [0; 2]);
        self.expect(WHILE)?;
        let condition = self.parenthesized(Self::expression)?;
        let condition = self.test(condition)?;
        self.set_hints(head, unroll, condition);
        self.statement_node(Kind::DoLoop, start, [condition.0, 0]);
        Ok(())
    }

    /// Gives the index of the loop's hints.
    fn loop_head(&mut self, token: TokenId) -> usize {
        self.hints.push(LoopHints::default());
        self.statement_node(Kind::Head, self.implicit(token), [NONE, self.hints.len() as u32 - 1]);
        self.hints.len() - 1
    }

    /// Only a loop whose condition is a constant may run forever with no effect.
    fn set_hints(&mut self, index: usize, unroll: Unroll, condition: NodeId) {
        let must_progress = condition.some().is_some_and(|condition| !self.has(condition, Traits::CONSTANT));
        self.hints[index] = LoopHints { unroll, must_progress };
    }

    fn loop_body(&mut self) -> Parsed<()> {
        self.function.loops += 1;
        let parsed = self.substatement();
        self.function.loops -= 1;
        parsed
    }

    fn loop_exit(&mut self) -> Parsed<()> {
        let (start, is_break) = (self.mark(), self.cursor.next == BREAK);
        if self.function.loops == 0 && (!is_break || self.function.switches.is_empty()) {
            fail!(self, start.token, "this `{}` is within no loop", self.spelling(start.token));
        }
        self.advance();
        self.statement_node(if is_break { Kind::Break } else { Kind::Continue }, start, [0; 2]);
        Ok(())
    }

    fn switch_statement(&mut self) -> Parsed<()> {
        let start = self.mark();
        let value = self.advance_then(|this| this.parenthesized(Self::condition))?;
        let (value, ty) = self.promote(value)?;
        if !self.types.is_integer(ty) {
            fail!(self, start.token, "`switch` needs an integer, and this is `{}`", self.show(ty));
        }
        self.statement_node(Kind::Select, start, [value.0, 0]);
        self.function.switches.push(Switch { ty, cases: Vec::new(), has_default: false });
        let parsed = self.substatement();
        let mut cases = self.function.switches.pop().expect("it was pushed").cases;
        cases.sort_unstable();
        for pair in cases.windows(2).filter(|pair| pair[1].0 <= pair[0].1) {
            self.error(pair[0].2.max(pair[1].2), format!("there is a case for {} already", pair[1].0));
        }
        self.statement_node(Kind::Switch, start, [0; 2]);
        parsed
    }

    /// The labels and cases before a statement.
    #[inline]
    fn labels(&mut self) -> Parsed<()> {
        loop {
            let start = self.mark();
            if matches!(self.cursor.next, CASE | DEFAULT) {
                self.case(start)?;
            } else if self.peek(1) == COLON && self.at_identifier() {
                let number = self.label()?;
                if std::mem::replace(&mut self.function.labels.all[number as usize].1, true) {
                    fail!(self, start.token, "the function has a label of this name already");
                }
                self.statement_node(Kind::Label, start, [number, 0]);
            } else {
                return Ok(());
            }
            self.expect(COLON)?;
        }
    }

    fn case(&mut self, start: Mark) -> Parsed<()> {
        let Some(&Switch { ty, .. }) = self.function.switches.last() else {
            fail!(self, start.token, "this label is within no `switch`")
        };
        let mut bounds = [NodeId::NONE; 2];
        let is_default = self.cursor.next == DEFAULT;
        self.advance();
        if !is_default {
            bounds = [self.constant_expression()?; 2];
            if self.eat(ELLIPSIS) {
                bounds[1] = self.constant_expression()?;
            }
            bounds.into_iter().for_each(|bound| self.read_as(bound, ty));
        }
        let [least, most] = bounds.map(|bound| Some(self.types.number(ty, self.constant(bound.some()?)?)));
        let switch = self.function.switches.last_mut().expect("there is one");
        switch.cases.extend(least.zip(most).filter(|(least, most)| least <= most).map(|it| (it.0, it.1, start.token)));
        if is_default && std::mem::replace(&mut switch.has_default, true) {
            fail!(self, start.token, "this `switch` has a `default` already");
        }
        self.statement_node(Kind::Case, start, bounds.map(|bound| bound.0));
        Ok(())
    }

    /// Takes the name of a label, and gives its number.
    pub(super) fn label(&mut self) -> Parsed<u32> {
        let (name, token) = (self.cursor.next, self.identifier()?);
        let Labels { numbers, all, .. } = &mut self.function.labels;
        Ok(*numbers.entry(name).or_insert_with(|| {
            all.push((token, false));
            all.len() as u32 - 1
        }))
    }

    fn local_labels(&mut self) -> Parsed<()> {
        while self.eat(LOCAL_LABEL) || self.eat(COMMA) {
            let name = self.cursor.next;
            self.identifier()?;
            let outer = self.function.labels.numbers.remove(&name);
            self.function.labels.hidden.push((name, outer));
        }
        self.expect(SEMICOLON).map(drop)
    }

    /// Gives their number.
    pub(super) fn check_labels(&mut self, labels: Labels) -> u32 {
        for &(token, _) in labels.all.iter().filter(|label| !label.1) {
            self.error(token, format!("the function has no label `{}`", self.spelling(token)));
        }
        labels.all.len() as u32
    }

    fn goto_statement(&mut self) -> Parsed<()> {
        let start = self.mark();
        self.advance();
        if self.eat(STAR) {
            let (target, ty) = (self.expression()?, self.types.pointer(Ty::VOID));
            let target = self.convert(target, ty)?;
            self.statement_node(Kind::ComputedGoto, start, [target.0, 0]);
        } else {
            let number = self.label()?;
            self.statement_node(Kind::Goto, start, [number, 0]);
        }
        Ok(())
    }

    fn return_statement(&mut self) -> Parsed<()> {
        let (start, mut result, mut value) = (self.mark(), self.result_type(), NodeId::NONE);
        self.advance();
        if self.cursor.next == LBRACE && self.is_cpp() {
            value = self.braced_value(result, self.mark())?;
        } else if self.cursor.next != SEMICOLON {
            value = self.expression()?;
            if self.has_auto(result) {
                result = self.deduce_auto(result, value)?;
                self.set_result_type(result);
            }
        } else if self.is_cpp() && !matches!(result, Ty::VOID | Ty::AUTO) {
            fail!(self, start.token, "this function must return `{}`", self.show(result));
        }
        if value != NodeId::NONE && result == Ty::VOID {
            if self.is_cpp() && self.ty(value) != Ty::VOID {
                fail!(self, start.token, "this function returns no value");
            }
            value = NodeId::NONE;
        } else if value != NodeId::NONE {
            value = self.convert(value, result)?;
        }
        self.statement_node(Kind::Return, start, [value.0, 0]);
        Ok(())
    }
}
