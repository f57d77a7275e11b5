//! Matches names against the patterns of the table, and substitutes the variables that this binds.

use std::borrow::Cow;
use std::ops::ControlFlow;

use smallvec::SmallVec;

use super::rows::COMMON;
use super::table::{Choice, Family, Line};
use crate::target::Needs;

/// The variables of one row, for one call.
#[derive(Clone)]
pub(super) struct Bindings {
    family: &'static Family,
    variables: SmallVec<[(&'static str, Binding); 12]>,
}

/// What a variable stands for.
#[derive(Clone, Copy)]
pub(super) enum Binding {
    Text(&'static str),
    Case(&'static Choice, &'static Line),
}

impl Bindings {
    pub fn new(family: &'static Family) -> Self {
        Self { family, variables: SmallVec::new() }
    }

    /// Whether `name` fits `pattern`. If so, its groups are now bound; if not, nothing has changed.
    ///
    /// The recursion is as deep as the pattern has groups.
    pub fn match_name(&mut self, pattern: &'static str, name: &str) -> bool {
        let same = common_length(pattern, name);
        let (pattern, name) = (&pattern[same..], &name[same..]);
        let (group, rest) = match pattern.bytes().next() {
            None => return name.is_empty(),
            Some(b'*') => return is_overload_suffix(name),
            Some(b'<') => split_group(pattern),
            Some(_) => return false,
        };
        let found = self.try_alternatives(group, |bindings, key| {
            let fits = common_length(key, name) == key.len() && bindings.match_name(rest, &name[key.len()..]);
            if fits { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        found.is_break()
    }

    /// Calls `visit` with the group bound to each of its alternatives. The one at which it breaks stays bound.
    pub fn try_alternatives(
        &mut self,
        group: &'static str,
        mut visit: impl FnMut(&mut Self, &'static str) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if let Some(Binding::Case(_, case)) = self.get(group) {
            return visit(self, case.key);
        }
        let family = self.family;
        let mut attempt = |variable, key, binding| {
            self.bind(variable, binding);
            visit(self, key)?;
            self.variables.pop();
            ControlFlow::Continue(())
        };
        if let Some((variable, alternatives)) = split_at_byte(group, b':') {
            return split_cells(alternatives).try_for_each(|alternative| {
                let (key, text) = split_at_byte(alternative, b'=').unwrap_or((alternative, alternative));
                attempt(variable, key, Binding::Text(text))
            });
        }
        let (variable, name) = split_at_byte(group, b'=').unwrap_or((group, group));
        let choice = find_choice(family, name);
        choice.cases.iter().try_for_each(|case| attempt(variable, case.key, Binding::Case(choice, case)))
    }

    pub fn bind(&mut self, variable: &'static str, binding: Binding) {
        self.variables.push((variable, binding));
    }

    /// Binds the choice `name` to its first case whose key `fits`. If it is bound already, that case must fit.
    pub fn choose(&mut self, name: &str, fits: impl Fn(&str) -> bool) -> bool {
        if let Some(Binding::Case(_, case)) = self.get(name) {
            return fits(case.key);
        }
        let choice = self.choice(name);
        let Some(case) = choice.cases.iter().find(|case| fits(case.key)) else { return false };
        self.bind(choice.heading.key, Binding::Case(choice, case));
        true
    }

    pub fn choice(&self, name: &str) -> &'static Choice {
        find_choice(self.family, name)
    }

    /// What the chosen cases need.
    pub fn needs(&self) -> Needs {
        self.variables.iter().fold(Needs::NOTHING, |needs, (_, binding)| match binding {
            Binding::Text(_) => needs,
            Binding::Case(_, case) => needs.and(case.needs),
        })
    }

    /// `text` with its variables replaced. Those that are not bound yet stay as they are.
    pub fn expand<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if !text.contains('<') {
            return Cow::Borrowed(text);
        }
        let mut out = String::with_capacity(text.len() + 32);
        self.expand_into(text, &mut out);
        Cow::Owned(out)
    }

    fn expand_into(&self, mut text: &str, out: &mut String) {
        while let Some(start) = text.bytes().position(|byte| byte == b'<') {
            out.push_str(&text[..start]);
            let (reference, rest) = split_group(&text[start..]);
            match self.resolve(reference) {
                Some(value) => self.expand_into(value, out),
                None => out.extend(["<", reference, ">"]),
            }
            text = rest;
        }
        out.push_str(text);
    }

    fn resolve(&self, reference: &str) -> Option<&'static str> {
        match self.get(reference) {
            Some(Binding::Text(text)) => Some(text),
            Some(Binding::Case(_, case)) => Some(case.key),
            None => {
                let (variable, column) = split_at_byte(reference, b'.')?;
                let Binding::Case(choice, case) = self.get(variable)? else { return None };
                case.cells().nth(choice.heading.cells().position(|name| name == column)?)
            }
        }
    }

    fn get(&self, variable: &str) -> Option<Binding> {
        self.variables.iter().find(|(name, _)| *name == variable).map(|&(_, binding)| binding)
    }
}

/// How many literal bytes at the start of `pattern` also start `name`.
fn common_length(pattern: &str, name: &str) -> usize {
    let (pattern, name, mut length) = (pattern.as_bytes(), name.as_bytes(), 0);
    while pattern.get(length).is_some_and(|byte| name.get(length) == Some(byte) && !matches!(byte, b'<' | b'*')) {
        length += 1;
    }
    length
}

/// Whether `text` is empty or starts with a mangled type. The call's own types decide the overload.
fn is_overload_suffix(text: &str) -> bool {
    matches!(text.as_bytes(), [] | [b'.', b'p' | b'v' | b'i' | b'f', b'0'..=b'9', ..] | b".bf16")
}

/// Splits `<group>rest`.
pub(super) fn split_group(text: &str) -> (&str, &str) {
    split_at_byte(&text[1..], b'>').expect("the table closes its groups")
}

/// Like [`str::split_once`], whose set-up costs more than a scan of these few bytes.
pub(super) fn split_at_byte(text: &str, separator: u8) -> Option<(&str, &str)> {
    let at = text.bytes().position(|byte| byte == separator)?;
    Some((&text[..at], &text[at + 1..]))
}

/// The parts of `text` between bars.
pub(super) fn split_cells(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some((cell, after)) = split_at_byte(text, b'|') else { return Some(text) };
        rest = Some(after);
        Some(cell)
    })
}

fn find_choice(family: &'static Family, name: &str) -> &'static Choice {
    let mut choices = family.choices.iter().chain(COMMON);
    choices.find(|choice| choice.heading.key == name).expect("the table defines the choices that it uses")
}
