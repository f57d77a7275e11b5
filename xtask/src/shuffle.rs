//! Random pipelines. A pass must be right wherever it stands, and the default pipelines try only a few places.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, anyhow, ensure};
use fastrand::Rng;
use raddle_judges::judge;

/// These change what a module offers its user, which is their purpose.
const LEFT_OUT: [&str; 3] = ["internalize", "strip", "strip-debug"];

/// Most passes find little to do until stack slots are values, so most pipelines start with something that does that.
const STARTS: [&str; 8] = ["", "", "sroa", "sroa", "sroa", "sroa,inline,sroa", "default<O1>", "default<O3>"];

/// The passes of a compiler, and a number that picks one series of pipelines from them.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shuffle {
    passes: Vec<Pass>,
    series: u32,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Pass {
    name: String,
    /// With their defaults.
    options: Vec<(String, u32)>,
}

impl Shuffle {
    pub fn new(raddle: &Path, series: u32) -> Result<Self> {
        let listing = judge(Command::new(raddle).arg("passes"), &[]).map_err(|complaint| anyhow!(complaint))?;
        let passes = read_passes(&String::from_utf8(listing.stdout)?);
        ensure!(!passes.is_empty(), "`raddle passes` lists no pass");
        Ok(Self { passes, series })
    }

    /// The pipeline with this number in the series.
    pub fn pipeline(&self, number: u32) -> String {
        let mut random = Rng::with_seed(u64::from(self.series) << 32 | u64::from(number));
        let mut steps = vec![STARTS[random.usize(..STARTS.len())].to_owned()];
        steps.retain(|start| !start.is_empty());
        for _ in 0..random.usize(4..=40) {
            let mut step = self.step(&mut random);
            if random.u32(..10) == 0 {
                step = format!("fixpoint<max={}>({step},{})", random.u32(2..=3), self.step(&mut random));
            }
            steps.push(step);
        }
        steps.join(",")
    }

    fn step(&self, random: &mut Rng) -> String {
        let Pass { name, options } = &self.passes[random.usize(..self.passes.len())];
        let set = |(option, default): &(String, u32)| {
            let values = [0, 1, default / 4, default / 2, default.saturating_mul(2), default.saturating_mul(4)];
            (random.u32(..3) == 0).then(|| format!("{option}={}", values[random.usize(..values.len())]))
        };
        let settings = Vec::from_iter(options.iter().filter_map(set)).join(";");
        if settings.is_empty() { name.clone() } else { format!("{name}<{settings}>") }
    }
}

/// Reads the optimizer's passes from what `raddle passes` prints, each by its own name only.
fn read_passes(listing: &str) -> Vec<Pass> {
    let mut rows: Vec<(Pass, bool)> = Vec::new();
    for line in listing.lines().skip(1).take_while(|line| !line.is_empty()) {
        let option = || {
            let (name, default) = line.trim_start().strip_prefix('<')?.split_once('>')?.0.split_once('=')?;
            Some((name.to_owned(), default.parse().ok()?))
        };
        match (line.split_once(' '), rows.last_mut()) {
            (Some(("", _)), Some((pass, _))) => pass.options.extend(option()),
            (Some((name, rest)), _) => {
                let is_left_out = LEFT_OUT.contains(&name) || rest.trim_start().starts_with("backend");
                let pass = Pass { name: name.to_owned(), options: Vec::new() };
                rows.push((pass, !is_left_out && !rest.contains("Delivered by")));
            }
            _ => {}
        }
    }
    rows.into_iter().filter_map(|(pass, is_wanted)| is_wanted.then_some(pass)).collect()
}

#[test]
fn pipelines_use_every_pass_and_option() {
    let listing = "NAME  LEVEL  WHAT IT DOES\n\
        internalize  module  Hides\n\
        adce  function  Removes\n     view phi\n     <rounds=8>: how many\n\
        dce  function  Delivered by adce\n\
        licm  loop  Hoists\n\
        legalize  backend  Rewrites\n\ndefault<O0> = globaldce\n";
    let shuffle = Shuffle { passes: read_passes(listing), series: 0 };
    assert_eq!(Vec::from_iter(shuffle.passes.iter().map(|pass| &pass.name)), ["adce", "licm"]);
    let all = String::from_iter((0..20).map(|number| shuffle.pipeline(number) + ","));
    assert!(["adce,", "adce<rounds=0>", "adce<rounds=32>", "licm,", "fixpoint<"].iter().all(|step| all.contains(step)));
    assert_eq!(shuffle.pipeline(7), shuffle.pipeline(7));
    assert_ne!(shuffle.pipeline(7), Shuffle { series: 1, ..shuffle.clone() }.pipeline(7));
}
