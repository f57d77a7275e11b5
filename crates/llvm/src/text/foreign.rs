//! Recognizes what people give raddle by mistake, to say so.

use raddle_base::Error;

use super::cursor::Cursor;

/// How much of the input is looked at.
const SAMPLE: usize = 4096;

/// Words that C and CUDA start with, and IR does not.
const C_WORDS: [&str; 13] = [
    "__global__",
    "__device__",
    "__host__",
    "extern",
    "static",
    "template",
    "typedef",
    "using",
    "namespace",
    "struct",
    "void",
    "int",
    "float",
];

/// The error for an input of another kind, if this is one. `cursor` is at something that starts no entity of IR.
pub(super) fn explain(cursor: Cursor) -> Option<Error> {
    let sample = &cursor.text()[..cursor.text().len().min(SAMPLE)];
    let is_first = cursor.at == cursor.moved_to(0).at;
    let is_c = matches!(cursor.peek(), b'#' | b'/') || C_WORDS.iter().any(|word| word.as_bytes() == cursor.peek_word());
    let (kind, advice) = match sample {
        _ if !is_first => return None,
        [0x7f, b'E', b'L', b'F', ..] => ("an ELF file, such as a cubin or an object file", ""),
        _ if sample.contains(&0) => ("binary data", ""),
        _ if sample.split(|&byte| byte == b'\n').any(|line| line.trim_ascii_start().starts_with(b".version")) => {
            ("PTX", "; ptxas assembles PTX")
        }
        _ if is_c => ("C or CUDA source", "; `clang --cuda-device-only -S -emit-llvm` makes IR from CUDA"),
        _ => return None,
    };
    let message = format!("this looks like {kind}, and raddle reads LLVM IR or NVVM IR, as text or bitcode{advice}");
    Some(Error::new(cursor.whole(), message))
}
