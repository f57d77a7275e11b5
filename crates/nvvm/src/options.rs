//! libNVVM's option strings.

use raddle::{Arch, Options};

const NO_LTO: &str = "-gen-lto asks for LTO-IR, a closed format that only NVIDIA's libNVVM writes. Switch link-time \
     optimization off and take PTX: in Numba, pass `lto=False` to `cuda.jit`, and `output=\"ptx\"` to `cuda.compile`; \
     elsewhere, leave out -gen-lto, -dlto or the like";

/// Reads the options of `nvvmCompileProgram`. Of two that set the same thing, the later counts.
pub fn parse(words: &[impl AsRef<str>]) -> Result<Options, String> {
    let mut options = Options::default();
    for word in words.iter().map(AsRef::as_ref) {
        apply(&mut options, word).map_err(|reason| format!("{word:?} is an unsupported option: {reason}"))?;
    }
    Ok(options)
}

fn apply(options: &mut Options, word: &str) -> Result<(), String> {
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
        ("-Ofast-compile", Some("0" | "min" | "mid" | "max")) => {}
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
