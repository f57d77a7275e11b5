//! NVRTC's option strings.

use Takes::{Nothing, Number, OneOf, Switch, Text};
use raddle::internal::Tuning;
use raddle::{Macro, OptLevel, Options};

/// More options, for the users of a client that offers no way to pass them.
const VARIABLE: &str = "RADDLE_NVRTC_OPTIONS";

const NO_LTO: &str = "it asks for LTO-IR, a closed format that only NVIDIA's compilers write. Switch link-time \
     optimization off, and take PTX or a cubin";
const NO_OPTIX: &str = "it asks for OptiX IR, a closed format that only NVIDIA's compilers write. OptiX takes PTX too";
const NO_TILES: &str = "raddle has no tile functions";

/// All that options can set.
#[derive(Default)]
pub struct Settings {
    pub options: Options,
    pub tuning: Tuning,
    pub hides_warnings: bool,
    pub refuses_warnings: bool,
    pub assumes_restrict: bool,
    /// Whether the target was named as `sm_`, and not as `compute_`.
    is_real_target: bool,
    gives_ptx_as_cubin: bool,
    ptxas_options: Vec<String>,
    optimizes_debug_code: bool,
    /// These win over `--use_fast_math`, wherever they stand.
    flush_to_zero: Option<bool>,
    precise_division: Option<bool>,
    precise_sqrt: Option<bool>,
    fma: Option<bool>,
}

/// How far a program's cubin is.
pub enum Cubin {
    /// ptxas will make it, with these arguments.
    ToAssemble(Vec<String>),
    /// The PTX will stand in for it.
    Ptx,
    Made(Vec<u8>),
    Failed,
}

/// What follows an option's name, and what it does with that.
enum Takes {
    Nothing(fn(&mut Settings)),
    /// `true` or `false`.
    Switch(fn(&mut Settings, bool)),
    /// A number from the first to the second.
    Number(u32, u32, fn(&mut Settings, u32)),
    /// Some of these words, between commas.
    OneOf(&'static [&'static str], fn(&mut Settings, &str)),
    Text(fn(&mut Settings, &str) -> Result<(), String>),
    Refused(&'static str),
}

const FLAG: Takes = Nothing(|_| ());
const SWITCH: Takes = Switch(|_, _| ());
const TEXT: Takes = Text(|_, _| Ok(()));

/// Each option's name after two dashes, its name after one, and its meaning.
#[rustfmt::skip]
const OPTIONS: &[(&str, &str, Takes)] = &[
    ("gpu-architecture", "arch", Text(set_target)),
    ("include-path", "I", Text(|to, folder| add(&mut to.options.include_paths, folder.into()))),
    ("define-macro", "D", Text(|to, text| add(&mut to.options.macros, Macro::Define(text.into())))),
    ("undefine-macro", "U", Text(|to, name| add(&mut to.options.macros, Macro::Undefine(name.into())))),
    ("pre-include", "include", Text(|to, header| add(&mut to.options.pre_includes, header.into()))),
    ("use_fast_math", "use_fast_math", Nothing(|to| to.options.use_fast_math())),
    ("ftz", "ftz", Switch(|to, is_on| to.flush_to_zero = Some(is_on))),
    ("prec-div", "prec-div", Switch(|to, is_on| to.precise_division = Some(is_on))),
    ("prec-sqrt", "prec-sqrt", Switch(|to, is_on| to.precise_sqrt = Some(is_on))),
    ("fmad", "fmad", Switch(|to, is_on| to.fma = Some(is_on))),
    ("generate-line-info", "lineinfo", Nothing(|to| to.options.line_info = true)),
    ("device-debug", "G", Nothing(|to| to.options.debug = true)),
    ("dopt", "dopt", OneOf(&["on"], |to, _| to.optimizes_debug_code = true)),
    ("relocatable-device-code", "rdc", Switch(|to, is_on| to.options.relocatable = is_on)),
    ("device-c", "dc", Nothing(|to| to.options.relocatable = true)),
    ("device-w", "dw", Nothing(|to| to.options.relocatable = false)),
    ("maxrregcount", "maxrregcount", Number(0, u32::MAX, |to, count| to.options.max_registers = Some(count))),
    ("jump-table-density", "jtd", Number(0, 101, |to, share| to.options.jump_table_density = Some(share))),
    ("split-compile", "split-compile", Number(0, u32::MAX, |to, n| to.options.threads = (n as usize).try_into().ok())),
    ("restrict", "restrict", Nothing(|to| to.assumes_restrict = true)),
    ("device-int128", "device-int128", Nothing(|to| to.predefine("__CUDACC_RTC_INT128__"))),
    ("ptxas-options", "Xptxas", Text(add_ptxas_options)),
    ("extensible-whole-program", "ewp", Nothing(|to| {
        to.ptxas_options.push("-ewp".into());
        to.predefine("__CUDACC_EWP__");
    })),
    ("disable-warnings", "w", Nothing(|to| to.hides_warnings = true)),
    ("warning-as-error", "Werror", OneOf(
        &["all-warnings", "reorder", "deprecated-declarations", "conversion"],
        |to, kind| to.refuses_warnings |= kind == "all-warnings",
    )),
    ("optimization-info", "opt-info", OneOf(&["inline"], |to, _| to.options.remarks = true)),

    // There is one dialect, in which any function may run on the device, and whose headers are built in.
    ("std", "std", OneOf(&["c++03", "c++11", "c++14", "c++17", "c++20", "c++23"], |_, _| ())),
    ("minimal", "minimal", Nothing(|to| to.predefine("__CUDACC_RTC_MINIMAL__"))),
    ("device-as-default-execution-space", "default-device", FLAG),
    ("device-float128", "device-float128", FLAG),
    ("builtin-move-forward", "builtin-move-forward", SWITCH),
    ("builtin-initializer-list", "builtin-initializer-list", SWITCH),
    ("use-bundled-headers", "use-bundled-headers", TEXT),
    ("no-source-include", "no-source-include", FLAG),
    ("utf-8", "utf-8", FLAG),
    // These allow what raddle does anyway, or need not do.
    ("extra-device-vectorization", "extra-device-vectorization", FLAG),
    ("fno-signed-zeros", "fno-signed-zeros", FLAG),
    ("ffinite-math-only", "ffinite-math-only", FLAG),
    ("frandom-seed", "frandom-seed", TEXT),
    ("modify-stack-limit", "modify-stack-limit", SWITCH),
    ("device-stack-protector", "device-stack-protector", SWITCH),
    // These are ways to make NVRTC faster, or to time it.
    ("no-cache", "no-cache", FLAG),
    ("Ofast-compile", "Ofc", OneOf(&["0", "min", "mid", "max"], |_, _| ())),
    ("fdevice-syntax-only", "fdevice-syntax-only", FLAG),
    ("pch", "pch", FLAG),
    ("create-pch", "create-pch", TEXT),
    ("use-pch", "use-pch", TEXT),
    ("pch-dir", "pch-dir", TEXT),
    ("pch-verbose", "pch-verbose", SWITCH),
    ("pch-messages", "pch-messages", SWITCH),
    ("instantiate-templates-in-pch", "instantiate-templates-in-pch", SWITCH),
    ("time", "time", TEXT),
    ("fdevice-time-trace", "fdevice-time-trace", TEXT),
    // These are about NVRTC's own diagnostics.
    ("Wreorder", "Wreorder", FLAG),
    ("Wconversion", "Wconversion", FLAG),
    ("fmax-errors", "fmax-errors", Number(1, u32::MAX, |_, _| ())),
    ("display-error-number", "err-no", FLAG),
    ("no-display-error-number", "no-err-no", FLAG),
    ("diag-error", "diag-error", TEXT),
    ("diag-suppress", "diag-suppress", TEXT),
    ("diag-warn", "diag-warn", TEXT),
    ("brief-diagnostics", "brief-diag", SWITCH),

    ("dlink-time-opt", "dlto", Takes::Refused(NO_LTO)),
    ("gen-opt-lto", "gen-opt-lto", Takes::Refused(NO_LTO)),
    ("optix-ir", "optix-ir", Takes::Refused(NO_OPTIX)),
    ("enable-tile", "enable-tile", Takes::Refused(NO_TILES)),
    ("tile-only", "tile-only", Takes::Refused(NO_TILES)),
    ("simt-only", "simt-only", Takes::Refused(NO_TILES)),
    ("tile-preview", "tile-preview", Takes::Refused(NO_TILES)),
    ("default-tile", "default-tile", Takes::Refused(NO_TILES)),
    ("diagnose-implicit-tile-var", "diagnose-implicit-tile-var", Takes::Refused(NO_TILES)),

    // raddle's own.
    ("ptx-as-cubin", "ptx-as-cubin", Nothing(|to| to.gives_ptx_as_cubin = true)),
    ("remarks", "remarks", Nothing(|to| to.options.remarks = true)),
    ("verify-each", "verify-each", Nothing(|to| to.tuning.switches.verify_each = true)),
    ("disable-pass", "disable-pass", Text(|to, names| to.tuning.switches.disable(names.split(',')))),
    ("opt-bisect-limit", "opt-bisect-limit", Number(0, u32::MAX, |to, n| to.tuning.switches.bisect_limit = Some(n.into()))),
];

/// Reads the options of `nvrtcCompileProgram`, then the environment's. Of two that set the same thing, the later counts.
pub fn parse(words: &[impl AsRef<str>]) -> Result<Settings, String> {
    let mut settings = Settings::default();
    settings.read(words.iter().map(|word| word.as_ref().trim()), "")?;
    let variable = std::env::var_os(VARIABLE).unwrap_or_default();
    settings.read(variable.to_string_lossy().split_whitespace(), &format!(" in {VARIABLE}"))?;
    Ok(settings.finish())
}

impl Settings {
    fn read<'a>(&mut self, words: impl Iterator<Item = &'a str>, origin: &str) -> Result<(), String> {
        let mut words = words.filter(|word| !word.is_empty());
        while let Some(word) = words.next() {
            let applied = self.apply(word, || words.next());
            applied.map_err(|reason| format!("{word:?}{origin} is an unsupported option: {reason}"))?;
        }
        Ok(())
    }

    fn apply<'a>(&mut self, word: &'a str, next_word: impl FnOnce() -> Option<&'a str>) -> Result<(), String> {
        let (takes, attached) = find(word).ok_or("raddle's docs/nvrtc.md lists the options")?;
        let value = || attached.or_else(next_word).ok_or("it takes a value");
        match *takes {
            Nothing(_) if attached.is_some() => return Err("it takes no value".into()),
            Nothing(apply) => apply(self),
            Switch(apply) => apply(self, value()?.parse().map_err(|_| "it takes true or false")?),
            Number(least, most, apply) => {
                let number = value()?.parse().ok().filter(|number| (least..=most).contains(number));
                apply(self, number.ok_or_else(|| format!("it takes a number from {least} to {most}"))?);
            }
            OneOf(choices, apply) => {
                for choice in value()?.split(',') {
                    if !choices.contains(&choice) {
                        return Err(format!("it takes {}", choices.join(" or ")));
                    }
                    apply(self, choice);
                }
            }
            Text(apply) => apply(self, value()?)?,
            Takes::Refused(reason) => return Err(reason.into()),
        }
        Ok(())
    }

    fn predefine(&mut self, name: &str) {
        self.options.macros.insert(0, Macro::Define(name.into()));
    }

    /// Settles what depends on several options.
    fn finish(mut self) -> Self {
        let options = &mut self.options;
        options.flush_to_zero = self.flush_to_zero.unwrap_or(options.flush_to_zero);
        options.precise_division = self.precise_division.unwrap_or(options.precise_division);
        options.precise_sqrt = self.precise_sqrt.unwrap_or(options.precise_sqrt);
        options.fma = self.fma.unwrap_or(options.fma);
        if options.debug && self.optimizes_debug_code {
            (options.debug, options.line_info) = (false, true);
        } else if options.debug {
            options.opt_level = OptLevel::O0;
            self.predefine("__CUDACC_DEBUG__");
        }
        if self.options.relocatable {
            self.predefine("__CUDACC_RDC__");
        }
        self
    }

    /// How the cubin will be made, should anyone ask for it.
    pub fn cubin(&self) -> Cubin {
        let Options { arch, relocatable, line_info, debug, fma, .. } = self.options;
        let implied = [(relocatable, "-c"), (line_info || debug, "-lineinfo"), (debug, "-O0"), (!fma, "--fmad=false")];
        let implied = implied.into_iter().filter(|(is_on, _)| *is_on).map(|(_, option)| option.to_owned());
        // The PTX limits only kernels, and ptxas must limit the functions that they call.
        let limit = self.options.max_registers.filter(|&count| count > 0);
        let implied = implied.chain(limit.map(|count| format!("--maxrregcount={count}")));
        match (self.is_real_target, self.gives_ptx_as_cubin) {
            (false, _) => Cubin::Made(Vec::new()),
            (true, true) => Cubin::Ptx,
            (true, false) => Cubin::ToAssemble(
                [format!("-arch={arch}")].into_iter().chain(implied).chain(self.ptxas_options.clone()).collect(),
            ),
        }
    }
}

/// An option's meaning, and its value if that is in the same word.
fn find(word: &str) -> Option<(&'static Takes, Option<&str>)> {
    let (name, value) = match word.split_at_checked(2) {
        // `-DX`, `-D X` and `-D=X` are the same.
        Some((name @ ("-D" | "-U" | "-I"), rest)) => {
            (name, Some(rest.strip_prefix('=').unwrap_or(rest).trim_start()).filter(|_| !rest.is_empty()))
        }
        _ => word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value))),
    };
    let name = name.strip_prefix('-')?;
    let is_it =
        |(long, short, _): &&(&str, &str, Takes)| name.strip_prefix('-').map_or(name == *short, |name| name == *long);
    OPTIONS.iter().find(is_it).map(|(_, _, takes)| (takes, value))
}

fn set_target(settings: &mut Settings, name: &str) -> Result<(), String> {
    settings.options.arch = name.parse().map_err(|error: raddle::Error| error.message().to_owned())?;
    settings.is_real_target = name.starts_with("sm_");
    Ok(())
}

fn add_ptxas_options(settings: &mut Settings, options: &str) -> Result<(), String> {
    settings.ptxas_options.extend(options.split([',', ' ']).filter(|word| !word.is_empty()).map(str::to_owned));
    Ok(())
}

fn add<T>(list: &mut Vec<T>, item: T) -> Result<(), String> {
    list.push(item);
    Ok(())
}
