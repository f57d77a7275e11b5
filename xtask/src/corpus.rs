//! The sets of real inputs: how they are made, and how cases are picked from them.

use std::fmt;
use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

use crate::project::{read_text, root, run, word};
use crate::{nvrtc, setup};

/// A set of real inputs.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Set {
    /// What Numba's test suite hands to libNVVM
    Numba,
    /// CUDA C++ of candle, dfdx and ggml, through clang's front end
    Clang,
    /// The CUDA C kernels that tinygrad generates to train two small networks
    Tinygrad,
    /// The sources of dfdx's kernels
    Dfdx,
    /// The sources of candle's kernels
    Candle,
    /// gcc's self-checking execution tests
    Torture,
    /// SQLite, Lua, zlib, bzip2 and LZ4
    Programs,
    /// Heavy programs in Brainfuck
    Brainfuck,
}

/// How much of a set to make.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Full,
    Slice,
    /// Cases that are no part of the set, for `cargo xtask kernels`.
    Extra,
}

const NUMBA_SLICE: &[&str] = &[
    "test_array",
    "test_atomics",
    "test_complex",
    "test_constmem",
    "test_debuginfo_types",
    "test_device_func",
    "test_exception",
    "test_intrinsics",
    "test_sm",
    "test_warp_ops",
];

const CLANG_SLICE: &[&str] =
    &["candle-affine", "candle-sort", "dfdx-adam", "dfdx-sin", "ggml-argmax", "ggml-softmax", "ggml-set-rows"];

impl Set {
    /// The sets of IR.
    pub const IR: [Set; 2] = [Set::Numba, Set::Clang];

    /// The script in `tools/` that makes it, and the arguments with which that makes its slice.
    fn recipe(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Set::Numba => ("numba_ir.py", NUMBA_SLICE),
            Set::Clang => ("clang_ir.py", CLANG_SLICE),
            Set::Tinygrad => ("tinygrad_cuda.py", &["transformer-half"]),
            Set::Dfdx => ("dfdx_cuda.py", &[]),
            Set::Candle => ("candle_cuda.py", &[]),
            Set::Torture => ("torture_c.py", &["25"]),
            Set::Programs => ("programs_c.py", &["lua"]),
            Set::Brainfuck => ("brainfuck_programs.py", &[]),
        }
    }

    /// Makes the set unless it is there, and returns its folder.
    ///
    /// A marker beside the folder says that it is complete, and holds the names of its parts, or their source.
    pub fn make(self, extent: Extent) -> Result<PathBuf> {
        let (script, slice) = self.recipe();
        let (shelf, parts) = match (extent, self) {
            (Extent::Full, _) => ("corpus", &[][..]),
            (Extent::Slice, _) => ("slices", slice),
            (Extent::Extra, Set::Clang) => ("extras", &["ggml-tensor-cores"][..]),
            (Extent::Extra, _) => ("extras", &[][..]),
        };
        let folder = raddle_judges::cache().join(shelf).join(self.to_string());
        let is_own = (extent, self) == (Extent::Extra, Set::Numba);
        let script = root().join("tools").join(if is_own { "numba_kernels.py" } else { script });
        let marker = folder.with_extension("complete");
        let contents = if is_own { read_text(&script)? } else { parts.join("\n") };
        let _lock = setup::lock(&format!("{self}{}", if extent == Extent::Full { "" } else { "-part" }))?;
        if folder.is_dir() && fs::read_to_string(&marker).is_ok_and(|marked| marked == contents) {
            return Ok(folder);
        }
        setup::all()?;
        if marker.exists() {
            fs::remove_file(&marker)?;
        }
        if extent != Extent::Full && folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        eprintln!("making {}, once: a full set takes up to ten minutes on two cores", folder.display());
        run(Command::new(setup::interpreter()).arg(script).arg(&folder).args(parts))?;
        ensure!(!entries(&folder)?.is_empty(), "the {self} set came out empty");
        fs::write(marker, contents)?;
        Ok(folder)
    }
}

impl fmt::Display for Set {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&word(*self))
    }
}

/// Which cases of a set to take.
#[derive(Args, Clone, Default)]
pub struct Selection {
    /// Take only the cases whose names contain this
    #[arg(long, value_name = "SUBSTRING")]
    filter: Option<String>,
    /// Take every Nth case
    #[arg(long, value_name = "N")]
    every: Option<NonZero<usize>>,
    /// Take cases from the small slices that `cargo xtask test` uses, not from the full sets
    #[arg(long)]
    pub slice: bool,
}

impl Selection {
    /// The whole of the slices.
    pub fn slices() -> Self {
        Self { slice: true, ..Self::default() }
    }

    /// The selected cases of a set, in the order of their names.
    pub fn cases(&self, set: Set) -> Result<Vec<Case>> {
        match set {
            Set::Numba | Set::Clang => self.paths(set, None)?.into_iter().map(Case::read).collect(),
            Set::Tinygrad => self.paths(set, Some("cu"))?.into_iter().map(Case::for_nvrtc).collect(),
            _ => bail!("the {set} set has a command of its own: cargo xtask {set}"),
        }
    }

    /// The selected entries of a set's folder that have this extension, or none.
    pub fn paths(&self, set: Set, extension: Option<&str>) -> Result<Vec<PathBuf>> {
        let mut paths = entries(&set.make(self.extent())?)?;
        paths.retain(|path| extension.map_or(path.is_dir(), |wanted| path.extension() == Some(wanted.as_ref())));
        Ok(self.pick(paths, |path| name_of(path)))
    }

    pub fn extent(&self) -> Extent {
        if self.slice { Extent::Slice } else { Extent::Full }
    }

    pub fn pick<T>(&self, items: impl IntoIterator<Item = T>, name: impl Fn(&T) -> String) -> Vec<T> {
        let wanted = |item: &T| self.filter.as_ref().is_none_or(|filter| name(item).contains(filter));
        items.into_iter().filter(wanted).step_by(self.every.map_or(1, usize::from)).collect()
    }

    /// A warning for reports that do not cover the full sets.
    pub fn caveat(&self) -> &'static str {
        if self.slice || self.filter.is_some() || self.every.is_some() { " A sample, not the full sets." } else { "" }
    }
}

/// One compilation of a set: a folder with `0.ll`, `1.ll`, ... and `options.txt`, or a file of CUDA C.
#[derive(Clone)]
pub struct Case {
    pub name: String,
    pub folder: PathBuf,
    pub job: Job,
    /// The size of its modules.
    pub bytes: u64,
}

impl Case {
    pub fn read(folder: PathBuf) -> Result<Self> {
        let options = read_text(&folder.join("options.txt"))?.split_whitespace().map(str::to_owned).collect();
        let numbered = (0..).map(|number| folder.join(format!("{number}.ll")));
        let modules: Vec<PathBuf> = numbered.take_while(|module| module.exists()).collect();
        ensure!(!modules.is_empty(), "{} has no 0.ll", folder.display());
        let bytes = modules.iter().map(|module| Ok(module.metadata()?.len())).sum::<Result<u64>>()?;
        Ok(Self { name: name_of(&folder), folder, job: Job { modules, options }, bytes })
    }

    fn for_nvrtc(source: PathBuf) -> Result<Self> {
        let (name, bytes) = (stem_of(&source), source.metadata()?.len());
        let folder = source.parent().context("a case lies in a folder")?.to_owned();
        Ok(Self { name, folder, job: Job { modules: vec![source], options: nvrtc::tinygrads_options() }, bytes })
    }
}

/// What to compile: IR with libNVVM's options, or one file of CUDA C with NVRTC's.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub modules: Vec<PathBuf>,
    pub options: Vec<String>,
}

impl Job {
    pub fn is_for_nvrtc(&self) -> bool {
        self.modules.iter().any(|module| module.extension().is_some_and(|extension| extension == "cu"))
    }

    /// The GPU to compile for, such as `sm_90a`. Without an option for it, that is libNVVM's default.
    pub fn target(&self) -> String {
        format!("sm_{}", self.options.iter().find_map(|option| option.strip_prefix("-arch=compute_")).unwrap_or("75"))
    }

    /// The same job at another level.
    pub fn at(&self, level: Level) -> Self {
        let others = self.options.iter().filter(|option| !option.starts_with("-opt=")).cloned();
        Self { modules: self.modules.clone(), options: others.chain([format!("-opt={level}")]).collect() }
    }
}

/// The optimization levels that libNVVM has.
#[derive(Clone, Copy, ValueEnum)]
pub enum Level {
    #[value(name = "0")]
    Off = 0,
    #[value(name = "3")]
    Full = 3,
}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        (*self as u8).fmt(formatter)
    }
}

pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listing = folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))?;
    let mut paths = listing.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

pub fn stem_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
