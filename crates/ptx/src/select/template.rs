//! Cuts the templates of the selection table into segments, at compile time.

use crate::text::Short;

/// Some text, and then the placeholder with this letter, if any.
#[derive(Clone, Copy)]
pub(crate) struct Segment {
    pub text: Short,
    pub placeholder: Option<u8>,
}

const EMPTY: Segment = Segment { text: Short::EMPTY, placeholder: None };

/// The first `N` segments of a template whose statements are indented and ended, and how many there are in all.
pub(super) const fn segments<const N: usize>(template: &str) -> ([Segment; N], usize) {
    let (mut segments, mut count, mut rest) = ([EMPTY; N], 0, template.as_bytes());
    let mut segment = Segment { text: Short::of("\t"), placeholder: None };
    let mut has_result = false;
    loop {
        assert!(!has_result || !matches!(rest, [b';', ..]), "only the last instruction writes the result");
        has_result |= matches!(rest, [b'$', b'd', ..]);
        let is_last = rest.is_empty();
        match rest {
            [] | [b';', b' ', ..] => {
                segment.text.push(b';');
                segment.text.push(b'\n');
                if let [_, _, after @ ..] = rest {
                    segment.text.push(b'\t');
                    rest = after;
                }
            }
            [b'$', letter, after @ ..] => (segment.placeholder, rest) = (Some(*letter), after),
            [byte, after @ ..] => {
                segment.text.push(*byte);
                rest = after;
            }
        }
        if is_last || segment.placeholder.is_some() || segment.text.len() + 3 > Short::CAPACITY {
            if count < N {
                segments[count] = segment;
            }
            (segment, count) = (EMPTY, count + 1);
        }
        if is_last {
            return (segments, count);
        }
    }
}
