//! Profiles: how often each node of a program has run.
//!
//! ```text
//! raddle profile 1
//! file 3c1f09a2b7d4e855 sum.c
//! 120 1000 1000 0
//! function 9e5d0c41b2a7f630 sum 1 1000 1
//! ```
//!
//! A file is known by the 64-bit FNV-1a hash of its text, and one with its name and another hash is stale. Each line after it has an offset in
//! that text, and the counts of the nodes that are anchored there, in the order of the tree. Lines of zeros are left out.
//!
//! A function is known by its name and a hash of its control flow, and has a count for each block, in reverse post-order. Profiles
//! may follow each other in one file, and then add up.

use std::collections::BTreeMap;
use std::fmt::Write;

use raddle_base::{Position, Source, Sources};
use raddle_ir::instrument::Counted;
use raddle_opt::profile::{HEADER, Record, VERSION};

use crate::program::File;

/// The file that the options `-D` and `-U` make.
const MACROS: &str = "<command line>";

/// The arrays in which instrumented code counts, and the files that it came from.
#[derive(Default, Debug)]
pub struct Counters {
    /// Each array's name, and what it counts.
    pub arrays: Vec<(String, Counted)>,
    pub(crate) files: Vec<File>,
    /// The functions whose blocks the last array counts.
    pub(crate) functions: Vec<Record>,
}

#[derive(Default)]
pub(crate) struct Profile {
    /// For each file's hash, the counts at each offset.
    counts: BTreeMap<u64, BTreeMap<usize, Vec<u64>>>,
    hashes: BTreeMap<String, u64>,
    pub blocks: raddle_opt::profile::Profile,
}

impl Counters {
    /// The profile of a run. `read` gives an element of the array with some index.
    pub fn profile(&self, read: impl Fn(usize, u32) -> u64) -> String {
        let nodes = self.arrays.iter().enumerate().flat_map(|(array, it)| it.1.iter().map(move |node| (array, node)));
        let nodes = nodes.map(|(array, &(anchor, at))| (anchor, at.map_or(0, |at| read(array, at))));
        let (mut text, mut blocks) =
            (write_profile(&self.files, nodes), (0..).map(|at| read(self.arrays.len() - 1, at)));
        for function in &self.functions {
            let counts = String::from_iter(blocks.by_ref().take(function.blocks).map(|count| format!(" {count}")));
            _ = writeln!(text, "{}{counts}", function.heading);
        }
        text
    }
}

/// `files` stand in the order of their positions.
pub fn write_profile(files: &[File], counts: impl IntoIterator<Item = (Position, u64)>) -> String {
    let mut by_anchor = BTreeMap::<Position, Vec<u64>>::new();
    counts.into_iter().for_each(|(anchor, count)| by_anchor.entry(anchor).or_default().push(count));
    let mut text = format!("{HEADER}{VERSION}\n");
    for source in sources(files) {
        _ = writeln!(text, "file {:016x} {}", hash(source.name, source.bytes), source.name.escape_debug());
        for (&anchor, counts) in
            by_anchor.range(source.position(0)..=source.end()).filter(|it| it.1.iter().any(|&it| it > 0))
        {
            let counts = String::from_iter(counts.iter().map(|count| format!(" {count}")));
            _ = writeln!(text, "{}{counts}", source.offset(anchor).unwrap_or_default());
        }
    }
    text
}

/// The profile of a program whose parts were compiled apart.
pub fn join_profiles(parts: impl IntoIterator<Item = String>) -> String {
    let header = format!("{HEADER}{VERSION}\n");
    parts.into_iter().fold(header.clone(), |all, part| all + &part[header.len()..])
}

pub(crate) fn sources(files: &[File]) -> Vec<Source<'_>> {
    let mut sources = Sources::default();
    files.iter().map_while(|(name, bytes)| sources.add(name, bytes).ok()).collect()
}

/// Of the command line's macros, those with reserved names are left out: `-O` and its like define them.
fn hash(name: &str, bytes: &[u8]) -> u64 {
    let is_reserved = |line: &[u8]| line.split(|&byte| byte == b' ').nth(1).is_some_and(|it| it.starts_with(b"_"));
    let lines = bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| name != MACROS || !is_reserved(line));
    lines.flatten().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

impl Profile {
    /// A file that stands twice, as a header does, has the sums.
    pub fn read(text: &[u8]) -> Result<Self, String> {
        let text = String::from_utf8_lossy(text.strip_prefix(raddle_base::BYTE_ORDER_MARK).unwrap_or(text));
        let (mut profile, mut file) = (Self::default(), None);
        if !text.starts_with(HEADER) {
            return Err("this is no profile of raddle's".into());
        }
        for (line, number) in text.lines().zip(1..) {
            let damaged = || format!("line {number} of the profile is damaged");
            match Vec::from_iter(line.split_whitespace())[..] {
                [] => {}
                ["raddle", "profile", version] => match version.parse::<u32>().map_err(|_| damaged())? {
                    VERSION => {}
                    other => {
                        return Err(format!(
                            "this profile has version {other}, and this raddle reads version {VERSION}"
                        ));
                    }
                },
                ["function", hash, name, ref counts @ ..] => {
                    let counts =
                        counts.iter().map(|count| count.parse().map_err(|_| damaged())).collect::<Result<_, _>>()?;
                    profile.blocks.add_counts(name, u64::from_str_radix(hash, 16).map_err(|_| damaged())?, counts);
                }
                ["file", hash, ref name @ ..] => {
                    let hash = *file.insert(u64::from_str_radix(hash, 16).map_err(|_| damaged())?);
                    profile.counts.entry(hash).or_default();
                    profile.hashes.insert(name.join(" "), hash);
                }
                [offset, ref counts @ ..] => {
                    let (file, offset) = file.zip(offset.parse().ok()).ok_or_else(damaged)?;
                    let sums = profile.counts.entry(file).or_default().entry(offset).or_default();
                    sums.resize(sums.len().max(counts.len()), 0);
                    for (sum, count) in sums.iter_mut().zip(counts) {
                        *sum = sum.saturating_add(count.parse().map_err(|_| damaged())?);
                    }
                }
            }
        }
        Ok(profile)
    }

    /// The count of each node, from its anchor. The error is the name of a file that is not as the profile had it.
    ///
    /// Where the profile has another number of nodes at an anchor than the tree has, they all get the greatest count.
    #[cfg(feature = "queries")]
    pub fn counts(&self, files: &[File], anchors: &[Position]) -> Result<Vec<u64>, String> {
        let no_macros = files.iter().all(|file| file.0 != MACROS).then_some((MACROS, &[][..]));
        for (name, bytes) in files.iter().map(|file| (&*file.0, &*file.1)).chain(no_macros) {
            let unnamed = (name == MACROS).then(|| hash(MACROS, &[]));
            if self.hashes.get(name).copied().or(unnamed).is_some_and(|known| known != hash(name, bytes)) {
                return Err(name.into());
            }
        }
        let (mut counts, mut order) = (vec![0; anchors.len()], Vec::from_iter(0..anchors.len()));
        order.sort_by_key(|&node| anchors[node]);
        for source in sources(files) {
            let [from, to] =
                [source.whole(), source.end()].map(|end| order.partition_point(|&node| anchors[node] <= end));
            let known = self.counts.get(&hash(source.name, source.bytes));
            for nodes in order[from..to].chunk_by(|&a, &b| anchors[a] == anchors[b]) {
                let offset = source.offset(anchors[nodes[0]]).unwrap_or_default();
                let Some(found) = known.ok_or(source.name)?.get(&offset) else { continue };
                let greatest = found.iter().copied().max().unwrap_or(0);
                nodes.iter().enumerate().for_each(|(at, &node)| {
                    counts[node] = if found.len() == nodes.len() { found[at] } else { greatest }
                });
            }
        }
        Ok(counts)
    }
}
