//! libNVVM's option strings.

use raddle::internal::{Pipeline, Tuning};
use raddle::{Arch, OptLevel, Options};

/// More options, for the users of a client that offers no way to pass them.
const VARIABLE: &str = "RADDLE_NVVM_OPTIONS";

const NO_LTO: &str = "-gen-lto asks for LTO-IR, a closed format that only NVIDIA's libNVVM writes. Switch link-time \
     optimization off and take PTX: in Numba, pass `lto=False` to `cuda.jit`, and `output=\"ptx\"` to `cuda.compile`; \
     elsewhere, leave out -gen-lto, -dlto or the like";

/// All that options can set.
#[derive(Default)]
pub struct Settings {
    pub options: Options,
    pub tuning: Tuning,
}

/// Reads the options of `nvvmCompileProgram`, then the environment's. Of two that set the same thing, the later counts.
pub fn parse(words: &[impl AsRef<str>]) -> Result<Settings, String> {
    let mut settings = Settings::default();
    for word in words.iter().map(AsRef::as_ref) {
        apply(&mut settings, word).map_err(|reason| format!("{word:?} is an unsupported option: {reason}"))?;
    }
    for word in std::env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().split_whitespace() {
        apply(&mut settings, word)
            .map_err(|reason| format!("{word:?} in {VARIABLE} is an unsupported option: {reason}"))?;
    }
    if settings.options.opt_level == OptLevel::O0 {
        settings.tuning.pipeline = None;
    }
    Ok(settings)
}

fn apply(Settings { options, tuning }: &mut Settings, word: &str) -> Result<(), String> {
    let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    let message = |error: raddle::Error| error.message().to_owned();
    let number = |value: &str| value.parse::<u32>().map_err(|_| "it takes a number".to_owned());
    match (name, value) {
        ("-arch", Some(value)) => options.arch = arch(value)?,
        ("-opt", Some(value)) => options.opt_level = value.parse().map_err(message)?,
        ("-ftz", Some(value)) => options.flush_to_zero = switch(value)?,
        ("-prec-div", Some(value)) => options.precise_division = switch(value)?,
        ("-prec-sqrt", Some(value)) => options.precise_sqrt = switch(value)?,
        ("-fma", Some(value)) => options.fma = switch(value)?,
        ("-g", None) => options.debug = true,
        ("-jump-table-density", Some(value)) => options.jump_table_density = Some(number(value)?),
        ("-maxreg", Some(value)) => options.max_registers = Some(number(value)?),
        ("-ptx-version-target", Some(value)) => {
            let version = number(value)?;
            options.ptx_version = Some(format!("{}.{}", version / 10, version % 10).parse().map_err(message)?);
        }
        ("-split-compile", Some(value)) => options.threads = (number(value)? as usize).try_into().ok(),
        // Line information comes from the metadata, there is one dialect for all targets, exported
        // functions are always kept, and every compile is fast.
        ("-generate-line-info" | "-numba-debug" | "-nvvm-latest" | "--device-c", None) => {}
        ("-w" | "-Werror", None) | ("-split-compile-extended", Some(_)) => {}
        ("-Ofast-compile", Some("0" | "min" | "mid" | "max")) => {}
        // raddle's own.
        ("-passes", Some(value)) => tuning.pipeline = Some(Pipeline::parse(&format!("{value},default<O0>"))?),
        ("-disable-pass", Some(names)) => tuning.switches.disable(names.split(','))?,
        ("-opt-bisect-limit", Some(value)) => tuning.switches.bisect_limit = Some(number(value)?.into()),
        ("-remarks", None) => options.remarks = true,
        ("-verify-each", None) => tuning.switches.verify_each = true,
        ("-gen-lto", None) => return Err(NO_LTO.into()),
        _ => return Err("raddle's docs/libnvvm.md lists the options and their values".into()),
    }
    Ok(())
}

/// Reads `compute_90a`.
pub fn arch(value: &str) -> Result<Arch, String> {
    let known = value.parse().ok().filter(|_| value.starts_with("compute_"));
    known.ok_or_else(|| "use compute_70 to compute_121, with the `a` and `f` variants".to_owned())
}

fn switch(value: &str) -> Result<bool, String> {
    match value {
        "0" => Ok(false),
        "1" => Ok(true),
        _ => Err("it takes 0 or 1".into()),
    }
}
