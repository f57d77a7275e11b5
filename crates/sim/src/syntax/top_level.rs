//! A module's directives, variables and function headers.

use raddle_base::{Result, Source};

use super::lexer::{Lexer, Token};
use super::{Function, Initial, Linkage, Module, Variable};
use crate::types::{Space, Type};

/// No variable is larger, so sums of sizes cannot overflow.
const LARGEST: usize = 1 << 40;

pub(crate) fn parse_module(source: Source, text: &str) -> Result<Module> {
    let (lexer, mut module) = (&mut Lexer::new(source, text, 0)?, Module::default());
    if !lexer.take(Token::Dotted("version"))? {
        return Err(lexer.expected("`.version`, with which PTX starts"));
    }
    let version = lexer.spelling().split_once('.').and_then(|(a, b)| a.parse().ok().zip(b.parse().ok()));
    module.version = version.ok_or_else(|| lexer.expected("a version such as 8.0"))?;
    lexer.advance()?;
    while lexer.token != Token::End {
        directive(lexer, &mut module)?;
    }
    Ok(module)
}

fn directive(lexer: &mut Lexer, module: &mut Module) -> Result<()> {
    let linkage = match lexer.token {
        Token::Dotted("extern") => Linkage::External,
        Token::Dotted("weak" | "common") => Linkage::Weak,
        Token::Dotted("visible") => Linkage::Visible,
        _ => Linkage::Internal,
    };
    if linkage != Linkage::Internal {
        lexer.advance()?;
    }
    if matches!(lexer.token, Token::Dotted("global" | "const" | "shared")) {
        return declarations(lexer, linkage, |variable| module.variables.push(variable));
    }
    let at = lexer.start;
    match lexer.dotted()?.ok_or_else(|| lexer.expected("a directive"))? {
        "target" => loop {
            if let Some(arch) = lexer.name()?.strip_prefix("sm_") {
                module.is_specific = arch.ends_with('a');
                let number = arch.trim_end_matches(['a', 'f']).parse();
                module.target = number.map_err(|_| lexer.error_at(at, format!("unknown target `sm_{arch}`")))?;
            }
            if !lexer.eat(b',')? {
                break;
            }
        },
        "address_size" if lexer.count()? == 64 => {}
        "address_size" => return Err(lexer.error_at(at, "the simulator runs only `.address_size 64`")),
        "file" => file(lexer, module)?,
        "section" => {
            while !matches!(lexer.token, Token::Sign(b'{') | Token::End) {
                lexer.advance()?;
            }
            lexer.skip_braces()?;
        }
        "pragma" => lexer.skip_past(b';')?,
        "alias" => match lexer.list(b';', Lexer::name)?[..] {
            [alias, function] => module.aliases.push((alias.into(), function.into())),
            _ => return Err(lexer.error_at(at, "`.alias` takes two names")),
        },
        kind @ ("entry" | "func") => module.functions.push(function(lexer, linkage, kind == "entry")?),
        other => return Err(lexer.error_at(at, format!("the simulator does not support the directive `.{other}`"))),
    }
    Ok(())
}

fn file(lexer: &mut Lexer, module: &mut Module) -> Result<()> {
    let (number, mut path) = (lexer.count()?, std::path::PathBuf::new());
    // LLVM may give the directory apart from the name.
    while let Token::Text(part) = lexer.token {
        path.push(unescape(part));
        lexer.advance()?;
    }
    module.files.insert(number, path.to_string_lossy().into_owned());
    while lexer.eat(b',')? {
        lexer.integer()?;
    }
    Ok(())
}

fn unescape(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    loop {
        let byte;
        (byte, rest) = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, rest)
            }
            [b'\\', byte @ (b'\\' | b'"'), rest @ ..] | [byte, rest @ ..] => (*byte, rest),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
    }
}

fn function(lexer: &mut Lexer, linkage: Linkage, is_kernel: bool) -> Result<Function> {
    if lexer.take(Token::Dotted("attribute"))? {
        attributes(lexer)?;
    }
    let results = parameters(lexer)?;
    let (at, name) = (lexer.start, lexer.name()?.into());
    let parameters = parameters(lexer)?;
    let (mut max_block, mut required_block, mut required_cluster) = (None, None, None);
    // The other directives only advise the assembler.
    while let Some(directive) = lexer.dotted()? {
        match directive {
            "maxntid" => max_block = Some(extents(lexer)?),
            "reqntid" => required_block = Some(extents(lexer)?),
            "reqnctapercluster" => required_cluster = Some(extents(lexer)?),
            "pragma" => lexer.skip_past(b';')?,
            _ if matches!(lexer.token, Token::Number(_)) => _ = lexer.count()?,
            _ => {}
        }
    }
    let body = (lexer.token == Token::Sign(b'{')).then_some(lexer.start);
    if body.is_some() { lexer.skip_braces() } else { lexer.expect(b';') }?;
    Ok(Function {
        name,
        at,
        linkage,
        is_kernel,
        parameters,
        results,
        max_block,
        required_block,
        required_cluster,
        body,
    })
}

fn extents(lexer: &mut Lexer) -> Result<[u32; 3]> {
    let mut extents = [lexer.count()?, 1, 1];
    for extent in &mut extents[1..] {
        if lexer.eat(b',')? {
            *extent = lexer.count()?;
        }
    }
    Ok(extents)
}

fn parameters(lexer: &mut Lexer) -> Result<Vec<Variable>> {
    if !lexer.eat(b'(')? {
        return Ok(Vec::new());
    }
    lexer.list(b')', |lexer| {
        let common = specifiers(lexer, Linkage::Internal)?;
        declarator(lexer, common)
    })
}

/// `.space .type a, b[4] = {...};`
pub(super) fn declarations(lexer: &mut Lexer, linkage: Linkage, mut declare: impl FnMut(Variable)) -> Result<()> {
    let common = specifiers(lexer, linkage)?;
    loop {
        declare(declarator(lexer, common.clone())?);
        if !lexer.eat(b',')? {
            return lexer.expect(b';');
        }
    }
}

/// All that comes before a variable's name.
fn specifiers(lexer: &mut Lexer, linkage: Linkage) -> Result<Variable> {
    let space = match lexer.token {
        Token::Dotted("reg") => Some(Space::Register),
        Token::Dotted(name) => Space::SPELLINGS.iter().find(|row| row.0 == name).map(|row| row.1),
        _ => None,
    };
    let space = space.ok_or_else(|| lexer.expected("a state space"))?;
    lexer.advance()?;
    let (mut ty, mut lanes, mut align, mut is_managed, mut is_pointer) = (None, 1, None, false, false);
    while let (at, Some(name)) = (lexer.start, lexer.dotted()?) {
        match name {
            "align" => match lexer.count()? {
                // After `.ptr` it describes what the parameter points to.
                bytes if bytes.is_power_of_two() => align = if is_pointer { align } else { Some(bytes as usize) },
                _ => return Err(lexer.error_at(at, "an alignment must be a power of two")),
            },
            "attribute" => is_managed |= attributes(lexer)?,
            "ptr" => is_pointer = true,
            "global" | "const" | "shared" | "local" if is_pointer => {}
            "v2" | "v4" | "v8" => lanes = usize::from(name.as_bytes()[1] - b'0'),
            "texref" | "surfref" | "samplerref" => ty = Some(Type::B64),
            _ => ty = Some(Type::named(name).ok_or_else(|| lexer.error_at(at, format!("unknown type `.{name}`")))?),
        }
    }
    let ty = ty.ok_or_else(|| lexer.expected("a type"))?;
    let size = ty.bytes() * lanes;
    let (name, align, contents) = (String::new(), align.unwrap_or(size), Vec::new());
    Ok(Variable {
        name,
        at: 0,
        linkage,
        space,
        ty,
        lanes,
        is_array: false,
        size,
        align,
        is_managed,
        range: None,
        contents,
    })
}

/// Whether `.managed` is among them.
fn attributes(lexer: &mut Lexer) -> Result<bool> {
    lexer.expect(b'(')?;
    let names = lexer.list(b')', |lexer| {
        let name = lexer.dotted()?.ok_or_else(|| lexer.expected("an attribute"))?;
        if lexer.eat(b'(')? {
            lexer.skip_past(b')')?;
        }
        Ok(name)
    })?;
    Ok(names.contains(&"managed"))
}

fn declarator(lexer: &mut Lexer, mut variable: Variable) -> Result<Variable> {
    (variable.at, variable.name) = (lexer.start, lexer.name()?.into());
    if lexer.eat(b'<')? {
        variable.range = Some(lexer.count()?);
        lexer.expect(b'>')?;
    }
    let mut extents = Vec::new();
    while lexer.eat(b'[')? {
        extents.push(if lexer.token == Token::Sign(b']') { 0 } else { lexer.integer()? as usize });
        lexer.expect(b']')?;
    }
    variable.is_array = !extents.is_empty();
    extents.extend((variable.lanes > 1).then_some(variable.lanes));
    // The sizes of the whole, of its rows, and so on down to an element.
    let mut sizes = vec![variable.ty.bytes()];
    for &extent in extents.iter().rev() {
        let size = sizes[0].checked_mul(extent).filter(|&size| size <= LARGEST);
        sizes.insert(0, size.ok_or_else(|| lexer.error_at(variable.at, "this variable is too large"))?);
    }
    variable.size = sizes[0];
    if lexer.eat(b'=')? {
        let end = initializer(lexer, &mut variable, &sizes, 0)?;
        if variable.size == 0 {
            variable.size = end;
        } else if end > variable.size {
            return Err(lexer.error_at(variable.at, "this variable's initializer is too long"));
        }
    }
    Ok(variable)
}

/// Reads what goes at `start`, and returns where it ends.
fn initializer(lexer: &mut Lexer, variable: &mut Variable, sizes: &[usize], start: usize) -> Result<usize> {
    if sizes.len() > 1 && lexer.eat(b'{')? {
        let mut end = start;
        lexer.list(b'}', |lexer| initializer(lexer, variable, &sizes[1..], end).map(|next| end = next))?;
        return Ok(end.max(start + sizes[0]));
    }
    let (at, size) = (lexer.start, variable.ty.bytes());
    if matches!(lexer.token, Token::Name(_)) {
        let (symbol, offset) = symbol(lexer)?;
        variable.contents.push((start, Initial::Address { symbol, offset, shift: 0, size: size.min(8) }));
        return Ok(start + size);
    }
    let bits = lexer.expression()?.bits(variable.ty);
    let bits = bits.ok_or_else(|| lexer.error_at(at, format!("no .{} constant", variable.ty.name())))?;
    if lexer.eat(b'(')? {
        // `0xff00(symbol)` is one byte of an address.
        let (symbol, offset) = symbol(lexer)?;
        variable
            .contents
            .push((start, Initial::Address { symbol, offset, shift: bits.trailing_zeros() % 64, size: 1 }));
        lexer.expect(b')')?;
    } else {
        let bytes = &u128::from(bits).to_le_bytes()[..size];
        match variable.contents.last_mut() {
            Some((from, Initial::Bytes(run))) if *from + run.len() == start => run.extend(bytes),
            _ => variable.contents.push((start, Initial::Bytes(bytes.into()))),
        }
    }
    Ok(start + size)
}

/// `name + offset` or `generic(name) + offset`. In the spaces that have initializers, the two are the same here.
fn symbol(lexer: &mut Lexer) -> Result<(String, i64)> {
    let mut name = lexer.name()?;
    if name == "generic" && lexer.eat(b'(')? {
        name = lexer.name()?;
        lexer.expect(b')')?;
    }
    Ok((name.into(), lexer.offset()?))
}
