//! What gcc's options mean: which standards there are, what becomes of warnings, and which options we need not heed.

use raddle::{Macro, Warning};

use super::complaint;
use crate::Failure;

/// The starts of options that change nothing in what a correct program does.
const HARMLESS: &str = "-W -pedantic -pipe -m64 -mtune= -msse -mavx -mfma -mfpmath=sse -mcmodel=small -momit- \
    -mno- -fno- -fdiagnostics- -fcolor-diagnostics -fmessage-length= -fmax-errors= -fstack-protector \
    -fstack-clash-protection -fcf-protection -ffunction-sections -fdata-sections -fasynchronous-unwind-tables \
    -funwind-tables -fexceptions -flto -ffat-lto-objects -fpie -fPIE -fplt \
    -fsigned-char -fstrict- -funroll- -finline -ftree- -falign- -fipa- -fmerge- -fexcess-precision= -ffp-contract= \
    -ffast-math -fmath-errno -ffinite-math-only -ftls-model= -ffile-prefix-map= -fdebug-prefix-map= \
    -fmacro-prefix-map= -frandom-seed= -fsemantic-interposition -fpch- -fworking-directory -fdollars-in-identifiers \
    -static-libgcc -shared-libgcc -C";

/// Those among them that do.
const HARMFUL: &str = "-fno-signed-char -fno-signed-bitfields -fno-asm -fno-dollars-in-identifiers -mno-red-zone -mno-sse \
    -mno-sse2 -mno-80387 -mno-fp-ret-in-387";

/// The starts of the names of processors that have AVX2. Any other is taken to lack it.
const WITH_AVX2: &str = "x86-64-v3 x86-64-v4 haswell core-avx2 broadwell skylake cascadelake cooperlake cannonlake icelake \
    tigerlake rocketlake alderlake raptorlake meteorlake arrowlake sapphirerapids emeraldrapids graniterapids znver";

/// Whether the processor that `-march` names has AVX2.
pub fn has_avx2(processor: &str) -> bool {
    #[cfg(target_arch = "x86_64")]
    if processor == "native" {
        return is_x86_feature_detected!("avx2");
    }
    WITH_AVX2.split(' ').any(|start| processor.starts_with(start))
}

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
    /// What the options say of single names, in order: whether to hide such a warning, and whether to refuse it.
    hidden: Vec<(String, bool)>,
    refused: Vec<(String, bool)>,
}

impl Warnings {
    /// Takes an option, if it is about warnings. It may name one that we do not have.
    pub fn flag(&mut self, text: &str) -> bool {
        let after = |start| text.strip_prefix(start).map(String::from);
        if text == "-w" {
            self.hides_all = true;
        } else if matches!(text, "-Werror" | "-Wno-error") {
            self.refuses_all = text == "-Werror";
        } else if let Some(name) = after("-Werror=").or(after("-Werror-")) {
            self.hidden.push((name.clone(), false));
            self.refused.push((name, true));
        } else if let Some(name) = after("-Wno-error=") {
            self.refused.push((name, false));
        } else if let Some(name) = after("-Wno-").or(after("-W")).filter(|name| !name.contains(',')) {
            self.hidden.push((name, text.starts_with("-Wno-")));
        } else {
            return false;
        }
        true
    }

    pub fn treatment(&self, warning: &Warning) -> Treatment {
        let last = |list: &[(String, bool)]| list.iter().rfind(|row| row.0 == warning.name()).map(|row| row.1);
        if self.hides_all || last(&self.hidden) == Some(true) {
            Treatment::Hide
        } else if last(&self.refused).unwrap_or(self.refuses_all) {
            Treatment::Refuse
        } else {
            Treatment::Show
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
