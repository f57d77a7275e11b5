//! What gcc's options mean: which standards and warnings there are, and which options we need not heed.

use raddle::Macro;

use super::complaint;
use crate::Failure;

/// The starts of options that change nothing in what a correct program does.
const HARMLESS: &str = "-W -pedantic -pipe -m64 -march= -mtune= -msse -mfpmath=sse -mcmodel=small -momit- -mno- \
    -fno- -fdiagnostics- -fcolor-diagnostics -fmessage-length= -fmax-errors= -fstack-protector -fstack-clash-protection \
    -fcf-protection -ffunction-sections -fdata-sections -fasynchronous-unwind-tables -funwind-tables -fexceptions \
    -flto -ffat-lto-objects -fpie -fPIE -fplt -fbuiltin -ffreestanding -fhosted -fsigned-char -fstrict- -funroll- \
    -finline -ftree- -falign- -fipa- -fmerge- -fexcess-precision= -ffp-contract= -ffast-math -fmath-errno \
    -ffinite-math-only -ftls-model= -ffile-prefix-map= -fdebug-prefix-map= -fmacro-prefix-map= -frandom-seed= \
    -fsemantic-interposition -fpch- -fworking-directory -fdollars-in-identifiers -static-libgcc -shared-libgcc -C";

/// Those among them that do.
const HARMFUL: &str = "-fno-signed-char -fno-signed-bitfields -fno-asm -fno-dollars-in-identifiers -mno-red-zone -mno-sse \
    -mno-sse2 -mno-80387 -mno-fp-ret-in-387";

/// The years in the names of standards, with their `__STDC_VERSION__`. What is new in C23 is not there to promise.
const YEARS: [([&str; 2], Option<u32>); 5] = [
    (["89", "90"], None),
    (["99", "9x"], Some(199901)),
    (["11", "1x"], Some(201112)),
    (["17", "18"], Some(201710)),
    (["23", "2x"], Some(201710)),
];

#[derive(Clone, Copy)]
pub struct Standard {
    version: Option<u32>,
    is_strict: bool,
}

/// The warnings that can be named, by words of their messages.
const WARNINGS: [(&str, &str); 2] =
    [("implicit-function-declaration", "is called, but not declared"), ("int-conversion", "without a cast")];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Treatment {
    Hide,
    Show,
    Refuse,
}

#[derive(Default)]
pub struct Warnings {
    hides_all: bool,
    refuses_all: bool,
    named: [Option<Treatment>; WARNINGS.len()],
}

impl Warnings {
    /// Takes an option, if it is about warnings that we have.
    pub fn flag(&mut self, text: &str) -> bool {
        match text {
            "-w" => self.hides_all = true,
            "-Werror" | "-Wno-error" => self.refuses_all = text == "-Werror",
            _ => {
                let Some(index) = WARNINGS.iter().position(|row| text.ends_with(row.0)) else { return false };
                self.named[index] = match text.trim_end_matches(WARNINGS[index].0) {
                    "-Wno-" => Some(Treatment::Hide),
                    "-Wno-error=" => Some(Treatment::Show),
                    "-Werror=" | "-Werror-" => Some(Treatment::Refuse),
                    _ => return false,
                };
            }
        }
        true
    }

    pub fn treatment(&self, message: &str) -> Treatment {
        match WARNINGS.iter().zip(self.named).find_map(|(row, named)| named.filter(|_| message.contains(row.1))) {
            _ if self.hides_all => Treatment::Hide,
            Some(named) => named,
            None if self.refuses_all => Treatment::Refuse,
            None => Treatment::Show,
        }
    }
}

pub fn is_harmless(option: &str) -> bool {
    HARMLESS.split(' ').any(|start| option.starts_with(start)) && !HARMFUL.split(' ').any(|it| it == option)
}

impl Standard {
    pub fn named(name: &str) -> Result<Self, Failure> {
        let year = name.strip_prefix("gnu").or(name.strip_prefix('c')).unwrap_or_default();
        match YEARS.iter().find(|row| row.0.contains(&year)) {
            Some(&(_, version)) => Ok(Self { version, is_strict: name.starts_with('c') }),
            None => Err(complaint(format!("the standard `{}` is not supported", name.escape_debug()))),
        }
    }

    pub fn has_old_inline(self) -> bool {
        self.version.is_none()
    }
}

/// How the predefined macros differ from those of `gnu17`.
pub fn macros(standard: Option<Standard>, has_old_inline: bool) -> Vec<Macro> {
    let (define, undefine) = (|text: &str| Macro::Define(text.into()), |name: &str| Macro::Undefine(name.into()));
    let mut macros = Vec::new();
    if let Some(Standard { version, is_strict }) = standard {
        macros.push(undefine("__STDC_VERSION__"));
        macros.extend(version.map(|version| define(&format!("__STDC_VERSION__={version}L"))));
        macros
            .extend([define("__STRICT_ANSI__"), undefine("linux"), undefine("unix")].into_iter().filter(|_| is_strict));
    }
    if has_old_inline {
        macros.extend([undefine("__GNUC_STDC_INLINE__"), define("__GNUC_GNU_INLINE__")]);
    }
    macros
}
