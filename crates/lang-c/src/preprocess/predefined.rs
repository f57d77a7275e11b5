//! The macros that are defined before the source is read: ours, then those of `-D` and `-U`.

use std::borrow::Cow;
use std::fmt::Write;

use super::{END, Preprocessor, Result};
use crate::{Dialect, Macro, Options};

pub const C: &str = include_str!("../../include/c/__raddle_predefined.h");

const ASSEMBLY: &str = "#define __ASSEMBLER__ 1\n#undef __STDC_VERSION__\n";

/// Every kernel pays for each of these, so they are only those that sources ask for.
const CUDA: &str = "\
#define __raddle__ 1
#define __cplusplus 201703L
#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 5
#define __CUDACC_VER_BUILD__ 0
#define __LP64__ 1
";

impl Preprocessor<'_> {
    pub(super) fn read_predefined(&mut self) -> Result {
        let text: Cow<[u8]> = match self.options.dialect {
            Dialect::C if self.options.host.is_assembly => [C, ASSEMBLY].concat().into_bytes().into(),
            Dialect::C => C.as_bytes().into(),
            Dialect::Cuda => cuda(self.options).into_bytes().into(),
        };
        let file = self.origins.add_unplaced("<built-in>".into(), text);
        self.read(file).map(drop)
    }

    pub(super) fn read_command_line(&mut self) -> Result {
        if self.options.macros.is_empty() {
            return Ok(());
        }
        let mut text = String::new();
        for option in &self.options.macros {
            let (directive, name, body) = match option {
                Macro::Define(text) => {
                    text.split_once('=').map_or(("define", &**text, "1"), |it| ("define", it.0, it.1))
                }
                Macro::Undefine(name) => ("undef", &**name, ""),
            };
            // One option is one directive, whatever line ends or final backslash it has.
            let line = format!("#{directive} {name} {body}").replace(['\n', '\r'], " ");
            let guard = if line.trim_end().ends_with('\\') { "/**/" } else { "" };
            _ = writeln!(text, "{line}{guard}");
        }
        let file = self.add_file(END, "<command line>".into(), text.into_bytes().into())?;
        self.read(file).map(drop)
    }
}

fn cuda(options: &Options) -> String {
    let mut text = String::with_capacity(512);
    let arch = options.arch;
    _ = write!(text, "{CUDA}#define __CUDA_ARCH__ {arch}\n#define __CUDA_ARCH_LIST__ {arch}\n");
    if options.is_arch_specific {
        _ = writeln!(text, "#define __CUDA_ARCH_FEAT_SM{}_ALL 1", arch / 10);
        _ = writeln!(text, "#define __CUDA_ARCH_SPECIFIC__ {arch}");
    }
    if options.is_arch_specific || options.is_family_specific {
        _ = writeln!(text, "#define __CUDA_ARCH_FAMILY_SPECIFIC__ {arch}");
    }
    text += if options.is_run_time { "#define __CUDACC_RTC__ 1\n" } else { "#define __NVCC__ 1\n" };
    if options.fast_math {
        text += "#define __USE_FAST_MATH__ 1\n";
    }
    text
}
