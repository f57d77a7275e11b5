//! Make's syntax for the headers that something depends on.

/// `head` has the targets, a colon and the source. With `has_phonies`, make does not miss a header that has gone.
pub fn rule(head: &str, headers: &[impl std::fmt::Display], has_phonies: bool) -> String {
    let mut text = head.to_owned();
    text.extend(headers.iter().map(|header| format!(" \\\n {header}")).chain(["\n".into()]));
    text.extend(headers.iter().filter(|_| has_phonies).map(|header| format!("{header}:\n")));
    text
}

/// A file's name, so that make reads it as that. Make has no way to spell a line feed in one.
pub fn quote(name: &str) -> String {
    let each = name.chars().flat_map(|character| match character {
        ' ' | '\t' | '#' | ':' => [Some('\\'), Some(character)],
        '$' => [Some('$'); 2],
        '\n' | '\r' => [Some('?'), None],
        _ => [Some(character), None],
    });
    each.flatten().collect()
}

/// The words of a rule, each still quoted.
pub fn names(rule: &str) -> impl Iterator<Item = &str> {
    let mut previous = ' ';
    let is_break = move |it: char| it == '\n' || (std::mem::replace(&mut previous, it) != '\\' && it == ' ');
    rule.split(is_break).map(str::trim_start).filter(|name| !name.is_empty() && *name != "\\")
}
