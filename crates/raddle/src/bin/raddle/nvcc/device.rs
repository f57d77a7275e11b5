//! What stands in `cicc`'s place: clang's front end, and then raddle.

use std::path::Path;

use raddle::internal::{Tuning, spell_options};
use raddle::{Library, OptLevel, Options, Program};

use super::plan::value_of;
use crate::Failure;

/// The options that `cicc`'s stand for.
pub fn options(cicc: &[String]) -> Result<Options, Failure> {
    let (mut options, has) = (Options::default(), |wanted: &str| cicc.iter().any(|word| word == wanted));
    let (is_on, number) = (|name| value_of(cicc, name) == Some("1"), |name| value_of(cicc, name)?.parse().ok());
    options.arch = value_of(cicc, "-arch").unwrap_or_default().parse().map_err(|it: raddle::Error| it.to_string())?;
    (options.flush_to_zero, options.fma) = (is_on("-ftz"), is_on("-fmad"));
    (options.precise_division, options.precise_sqrt) = (is_on("-prec_div"), is_on("-prec_sqrt"));
    (options.debug, options.line_info) = (has("-g"), has("-generate-line-info"));
    (options.max_registers, options.jump_table_density) = (number("-maxreg"), number("-jump-table-density"));
    (options.fast_math_functions, options.relocatable) = (has("-fast-math"), has("--device-c"));
    options.opt_level = if has("-O0") { OptLevel::O0 } else { OptLevel::O3 };
    Ok(options)
}

/// clang's flags for IR that no pass of LLVM's has seen. They override those that were meant for the host.
pub fn clang_flags(options: &Options) -> impl Iterator<Item = &'static str> {
    let chosen = [
        (options.opt_level == OptLevel::O0, "-O0"),
        (options.line_info, "-gline-tables-only"),
        (options.debug, "-g"),
        (options.debug, "--cuda-noopt-device-debug"),
        (options.flush_to_zero, "-fgpu-flush-denormals-to-zero"),
        (options.fast_math_functions, "-fgpu-approx-transcendentals"),
        // That flag leaves these out.
        (options.fast_math_functions, "-D__nv_expf=__nv_fast_expf -D__nv_exp10f=__nv_fast_exp10f"),
        (options.fast_math_functions, "-D__nv_powf=__nv_fast_powf -D__nv_tanf=__nv_fast_tanf"),
        (options.fma, "-ffp-contract=fast-honor-pragmas"),
    ];
    // CUDA's conversions to integers saturate, and programs rely on that.
    let always = "-O3 -g0 -fno-fast-math -ffp-contract=off -fno-strict-float-cast-overflow -fno-stack-protector \
         -Xclang -disable-llvm-passes -emit-llvm -c";
    let chosen = chosen.into_iter().filter_map(|(is_chosen, flags)| is_chosen.then_some(flags));
    [always].into_iter().chain(chosen).flat_map(str::split_whitespace)
}

/// The command that does the same as [`compile`].
pub fn command_line(options: &Options, ir: &Path, output: &str) -> Vec<String> {
    let words = ["raddle".into(), "compile".into()].into_iter().chain(spell_options(options));
    let words = words.chain((!options.relocatable).then(|| "--whole-cuda".into()));
    // CMake looks for the default architecture in this form.
    let arch = options.arch.to_string().replace("sm_", "compute_");
    let words = words.filter(|word: &String| !word.starts_with("--arch="));
    words.chain(["-arch".into(), arch, ir.display().to_string(), "-o".into(), output.into()]).collect()
}

pub fn compile(source: &str, ir: Vec<u8>, options: &Options, libdevice: Option<&Library>) -> Result<String, Failure> {
    let mut program = Program::new();
    program.add_module(source, ir);
    libdevice.iter().for_each(|library| program.add_library(library));
    program.add_installed_libdevice();
    let mut tuning = Tuning { is_whole_cuda: !options.relocatable, ..Tuning::default() };
    program.compile_with(options, &mut tuning).map(raddle::Output::into_text).map_err(|error| error.to_string())
}
