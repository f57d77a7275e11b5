//! Options, as the words of a command line.

use crate::tuning::Tuning;
use crate::{Emit, Macro, Options};

/// Which command does some work.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Work {
    Compile,
    #[cfg_attr(not(feature = "native"), allow(dead_code))]
    Native,
}

/// The options of `raddle compile` that mean the same.
pub fn spell_options(options: &Options) -> Vec<String> {
    let switches = [
        (options.emit == Emit::Llvm, "--emit=llvm"),
        (options.flush_to_zero, "--ftz"),
        (!options.precise_division, "--no-prec-div"),
        (!options.precise_sqrt, "--no-prec-sqrt"),
        (!options.fma, "--no-fma"),
        (options.line_info, "-lineinfo"),
        (options.relocatable, "-rdc=true"),
        (options.remarks, "--remarks"),
        (options.fast_math_functions, "--use_fast_math"),
        (options.fast_math_functions && !options.flush_to_zero, "--ftz=false"),
        (options.fast_math_functions && options.precise_division, "--prec-div=true"),
        (options.fast_math_functions && options.precise_sqrt, "--prec-sqrt=true"),
    ];
    let values = [
        Some(format!("--arch={}", options.arch)),
        options.ptx_version.map(|version| format!("--ptx-version={version}")),
        options.max_registers.map(|limit| format!("--maxrregcount={limit}")),
        options.jump_table_density.map(|density| format!("--jump-table-density={density}")),
    ];
    values.into_iter().flatten().chain(chosen(switches)).chain(spell_common(options)).collect()
}

pub(crate) fn spell_host_options(options: &Options, tuning: &Tuning) -> Vec<String> {
    let switches = [
        (true, "cc"),
        (true, "-c"),
        (tuning.has_avx2, "-mavx2"),
        (tuning.is_freestanding, "-ffreestanding"),
        (tuning.host.wraps, "-fwrapv"),
        (tuning.host.shares_tentatives, "-fcommon"),
        (tuning.host.has_old_inline, "-fgnu89-inline"),
        (tuning.host.checks != Default::default(), "-fsanitize=bounds,null,integer"),
    ];
    chosen(switches).chain(spell_common(options)).collect()
}

fn spell_common(options: &Options) -> impl Iterator<Item = String> {
    let macros = options.macros.iter().map(|each| match each {
        Macro::Define(definition) => format!("-D{definition}"),
        Macro::Undefine(name) => format!("-U{name}"),
    });
    let folders = options.include_paths.iter().map(|folder| format!("-I{}", folder.display()));
    let headers = options.pre_includes.iter().flat_map(|header| ["-include".into(), header.clone()]);
    let switches = chosen([(options.debug, "-g"), (!options.strict_aliasing, "-fno-strict-aliasing")]);
    [format!("-O{}", options.opt_level as u8)].into_iter().chain(switches).chain(macros).chain(folders).chain(headers)
}

pub(crate) fn spell_tuning(kind: Work, tuning: &Tuning) -> impl Iterator<Item = String> {
    let start = if kind == Work::Native { "-f" } else { "--" };
    let pipeline = tuning.pipeline.as_ref().map(|pipeline| format!("passes={pipeline}"));
    let disabled = tuning.switches.disabled.iter().filter(move |_| kind == Work::Compile);
    let disabled = disabled.map(|pass| format!("disable-pass={}", pass.name));
    let switches = chosen([
        (tuning.switches.verify_each, "verify-each"),
        (tuning.is_whole_cuda, "whole-cuda"),
        (tuning.feigns_bug, "feign-bug"),
    ]);
    pipeline.into_iter().chain(disabled).chain(switches).map(move |name| format!("{start}{name}"))
}

fn chosen<const N: usize>(switches: [(bool, &'static str); N]) -> impl Iterator<Item = String> {
    switches.into_iter().filter(|switch| switch.0).map(|switch| switch.1.into())
}
