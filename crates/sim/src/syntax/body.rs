//! A function's statements.

use raddle_base::{Result, Source};

use super::lexer::{Lexer, Token};
use super::top_level::declarations;
use super::{Coordinates, Instruction, Linkage, Name, Operand, Statement};

/// Reads the body whose opening brace is at `offset`. Nested blocks come out flat, between `Open` and `Close`.
pub(crate) fn parse_body<'a>(source: Source<'a>, text: &'a str, offset: usize) -> Result<Vec<Statement<'a>>> {
    let lexer = &mut Lexer::new(source, text, offset + 1)?;
    let (mut statements, mut depth) = (Vec::new(), 0);
    loop {
        match lexer.token {
            Token::Sign(b'}') if depth == 0 => return Ok(statements),
            Token::Sign(brace @ (b'{' | b'}')) => {
                depth += if brace == b'{' { 1 } else { -1 };
                statements.push(if brace == b'{' { Statement::Open } else { Statement::Close });
                lexer.advance()?;
            }
            Token::Sign(b';') => _ = lexer.advance()?,
            Token::Dotted("pragma") => lexer.skip_past(b';')?,
            Token::Dotted("loc") => statements.push(location(lexer)?),
            Token::Dotted(_) => declarations(lexer, Linkage::Internal, |variable| {
                statements.push(Statement::Declaration(Box::new(variable)));
            })?,
            _ => statements.extend(label_or_instruction(lexer)?),
        }
    }
}

/// `.loc 1 2 3, function_name label, inlined_at 4 5 6`
fn location<'a>(lexer: &mut Lexer) -> Result<Statement<'a>> {
    let coordinates =
        |lexer: &mut Lexer| -> Result<Coordinates> { Ok([lexer.count()?, lexer.count()?, lexer.count()?]) };
    lexer.advance()?;
    let (here, mut inlined_at) = (coordinates(lexer)?, None);
    while lexer.eat(b',')? {
        if lexer.name()? == "inlined_at" {
            inlined_at = Some(coordinates(lexer)?);
        } else {
            lexer.advance()?;
            lexer.offset()?;
        }
    }
    Ok(Statement::Location { here, inlined_at })
}

fn label_or_instruction<'a>(lexer: &mut Lexer<'a>) -> Result<Option<Statement<'a>>> {
    let start = lexer.start as u32;
    let guard = if lexer.eat(b'@')? { Some(name(lexer)?) } else { None };
    let name = lexer.name()?;
    if guard.is_none() && lexer.eat(b':')? {
        return match lexer.token {
            // A call is checked against the function that it really reaches.
            Token::Dotted("callprototype" | "calltargets") => lexer.skip_past(b';').map(|()| None),
            Token::Dotted("branchtargets") => {
                lexer.advance()?;
                Ok(Some(Statement::Targets(name, lexer.list(b';', Lexer::name)?)))
            }
            _ => Ok(Some(Statement::Label(name))),
        };
    }
    let mut modifiers = Vec::new();
    while let Some(modifier) = lexer.dotted()? {
        modifiers.push(modifier);
    }
    let mut end = lexer.start as u32;
    let operands = lexer.list(b';', |lexer| operand(lexer, name == "call").inspect(|_| end = lexer.start as u32))?;
    Ok(Some(Statement::Instruction(Instruction { guard, name, modifiers, operands, text: start..end })))
}

/// Parentheses make a list in a call, and an expression elsewhere.
fn operand<'a>(lexer: &mut Lexer<'a>, in_call: bool) -> Result<Operand<'a>> {
    let first = if lexer.eat(b'{')? {
        Operand::List(lexer.list(b'}', |lexer| operand(lexer, false))?)
    } else if in_call && lexer.eat(b'(')? {
        Operand::List(lexer.list(b')', |lexer| operand(lexer, false))?)
    } else if lexer.eat(b'[')? {
        // Only textures and tensors have several parts here, and their instructions are refused by name.
        let mut parts = lexer.list(b']', |lexer| operand(lexer, false))?;
        match parts[..] {
            [Operand::Name(Name { name, component: None, is_negated: false })] => Operand::Address(Some(name), 0),
            [Operand::Sum(name, offset)] => Operand::Address(Some(name), offset),
            [Operand::Number(super::Number::Integer(offset))] => Operand::Address(None, offset as i64),
            _ => Operand::List(std::mem::take(&mut parts)),
        }
    } else if matches!(lexer.token, Token::Name(_) | Token::Sign(b'!')) {
        match (name(lexer)?, lexer.offset()?) {
            (name, 0) => Operand::Name(name),
            (name, offset) => Operand::Sum(name.name, offset),
        }
    } else {
        Operand::Number(lexer.expression()?)
    };
    Ok(if lexer.eat(b'|')? { Operand::List(vec![first, Operand::Name(name(lexer)?)]) } else { first })
}

fn name<'a>(lexer: &mut Lexer<'a>) -> Result<Name<'a>> {
    Ok(Name { is_negated: lexer.eat(b'!')?, name: lexer.name()?, component: lexer.dotted()? })
}
