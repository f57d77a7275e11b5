//! GPU targets, PTX versions, and what an instruction needs of both.
//!
//! A module's `.version` is the greatest of its target's [`Target::least_version`] and the
//! [`Needs::version`] of all that it holds: the lowest that works, so that older drivers load it.

use std::fmt;
use std::str::FromStr;

use Variant::{Architecture, Family, Portable};

/// A GPU architecture that PTX can name in `.target`, such as `sm_90a`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target(u8);

/// How far code for a target may travel, which decides the instructions that it may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variant {
    /// No suffix: runs on every later GPU.
    Portable,
    /// Suffix `f`: runs on later GPUs of the same family.
    Family,
    /// Suffix `a`: runs on this architecture alone.
    Architecture,
}

struct TargetRow {
    name: &'static str,
    sm: u32,
    variant: Variant,
    least_version: PtxVersion,
}

const fn target(name: &'static str, sm: u32, variant: Variant, major: u8, minor: u8) -> TargetRow {
    TargetRow { name, sm, variant, least_version: PtxVersion::new(major, minor) }
}

/// Every target, oldest first, with the PTX version that introduced it.
const TARGETS: &[TargetRow] = &[
    target("sm_70", 70, Portable, 6, 0),
    target("sm_72", 72, Portable, 6, 1),
    target("sm_75", 75, Portable, 6, 3),
    target("sm_80", 80, Portable, 7, 0),
    target("sm_86", 86, Portable, 7, 1),
    target("sm_87", 87, Portable, 7, 4),
    target("sm_88", 88, Portable, 9, 0),
    target("sm_89", 89, Portable, 7, 8),
    target("sm_90", 90, Portable, 7, 8),
    target("sm_90a", 90, Architecture, 8, 0),
    target("sm_100", 100, Portable, 8, 6),
    target("sm_100f", 100, Family, 8, 8),
    target("sm_100a", 100, Architecture, 8, 6),
    target("sm_101", 101, Portable, 8, 6),
    target("sm_101f", 101, Family, 8, 8),
    target("sm_101a", 101, Architecture, 8, 6),
    target("sm_103", 103, Portable, 8, 8),
    target("sm_103f", 103, Family, 8, 8),
    target("sm_103a", 103, Architecture, 8, 8),
    target("sm_107", 107, Portable, 9, 4),
    target("sm_107f", 107, Family, 9, 4),
    target("sm_107a", 107, Architecture, 9, 4),
    target("sm_110", 110, Portable, 9, 0),
    target("sm_110f", 110, Family, 9, 0),
    target("sm_110a", 110, Architecture, 9, 0),
    target("sm_120", 120, Portable, 8, 7),
    target("sm_120f", 120, Family, 8, 8),
    target("sm_120a", 120, Architecture, 8, 7),
    target("sm_121", 121, Portable, 8, 8),
    target("sm_121f", 121, Family, 8, 8),
    target("sm_121a", 121, Architecture, 8, 8),
];

impl Target {
    /// Every target, oldest first.
    pub fn all() -> impl Iterator<Item = Target> + Clone {
        (0..TARGETS.len() as u8).map(Target)
    }

    /// The name in `.target`, such as `sm_90a`.
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    /// The compute capability times ten: 90 for `sm_90a`. Ten times this is `__CUDA_ARCH__`.
    pub const fn sm(self) -> u32 {
        self.row().sm
    }

    /// What the name's suffix says.
    pub const fn variant(self) -> Variant {
        self.row().variant
    }

    /// The first PTX version that can name this target.
    pub const fn least_version(self) -> PtxVersion {
        self.row().least_version
    }

    /// Whether this target has what `needs` asks for, given a PTX version that is high enough.
    pub const fn has(self, needs: Needs) -> bool {
        needs.targets >> self.0 & 1 != 0
    }

    const fn row(self) -> &'static TargetRow {
        &TARGETS[self.0 as usize]
    }
}

impl Default for Target {
    /// `sm_75`, which is also the default of NVIDIA's tools.
    fn default() -> Self {
        Target(Needs::sm(75).targets.trailing_zeros() as u8)
    }
}

impl FromStr for Target {
    type Err = UnknownName;

    /// Reads `sm_90a` or `compute_90a`.
    fn from_str(text: &str) -> Result<Self, UnknownName> {
        text.strip_prefix("sm_")
            .or_else(|| text.strip_prefix("compute_"))
            .and_then(|number| Target::all().find(|target| &target.name()["sm_".len()..] == number))
            .ok_or_else(|| UnknownName::Target(text.to_owned()))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

/// A version of the PTX instruction set, as in `.version 7.8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PtxVersion {
    /// The number before the point.
    pub major: u8,
    /// The number after it.
    pub minor: u8,
}

/// The last release of each major version.
const LAST_RELEASES: [PtxVersion; 4] =
    [PtxVersion::new(6, 5), PtxVersion::new(7, 8), PtxVersion::new(8, 8), PtxVersion::NEWEST];

impl PtxVersion {
    /// The least version of the oldest target.
    pub const OLDEST: Self = Self::new(6, 0);
    /// The newest version that raddle knows.
    pub const NEWEST: Self = Self::new(9, 5);

    /// The version `major.minor`.
    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }

    /// Every released version from [`Self::OLDEST`] to [`Self::NEWEST`], in order.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        LAST_RELEASES.into_iter().flat_map(|last| (0..=last.minor).map(move |minor| Self::new(last.major, minor)))
    }

    const fn rank(self) -> u16 {
        u16::from_be_bytes([self.major, self.minor])
    }
}

impl FromStr for PtxVersion {
    type Err = UnknownName;

    /// Reads a released version, such as `7.8`.
    fn from_str(text: &str) -> Result<Self, UnknownName> {
        text.split_once('.')
            .and_then(|(major, minor)| Some(Self::new(major.parse().ok()?, minor.parse().ok()?)))
            .filter(|version| Self::all().any(|released| released == *version))
            .ok_or_else(|| UnknownName::Version(text.to_owned()))
    }
}

impl fmt::Display for PtxVersion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.major, self.minor)
    }
}

/// Text that names no target, or no PTX version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UnknownName {
    /// The text that was given for a target.
    Target(String),
    /// The text that was given for a PTX version.
    Version(String),
}

impl fmt::Display for UnknownName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Target(text) => {
                write!(out, "unknown target {text:?}: use ")?;
                write_choices(out, Target::all())
            }
            Self::Version(text) => {
                write!(out, "unknown PTX version {text:?}: use ")?;
                write!(out, "a release from {} to {}", PtxVersion::OLDEST, PtxVersion::NEWEST)
            }
        }
    }
}

impl std::error::Error for UnknownName {}

/// What an instruction needs: one of a set of targets, and a least PTX version.
///
/// `Needs::sm(80).ptx(7, 0)` reads as it does in the PTX manual. The check is [`Target::has`], and the
/// [`Display`](fmt::Display) form finishes the sentence "this needs ...".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Needs {
    /// One bit for each row of [`TARGETS`].
    targets: u64,
    version: PtxVersion,
}

/// The [`Needs`] that the targets for which `$test` holds meet. A macro, as constant functions take no closures.
macro_rules! targets_where {
    (|$row:ident| $test:expr) => {{
        let (mut targets, mut index) = (0, 0);
        while index < TARGETS.len() {
            let $row = &TARGETS[index];
            targets |= ($test as u64) << index;
            index += 1;
        }
        Needs { targets, version: PtxVersion::OLDEST }
    }};
}

impl Needs {
    /// Met by every target and version.
    pub const NOTHING: Self = Self::sm(0);

    /// Met by `sm` and every later target.
    pub const fn sm(sm: u32) -> Self {
        targets_where!(|row| row.sm >= sm)
    }

    /// Met by the `a` variant of `sm` alone.
    pub const fn architecture(sm: u32) -> Self {
        targets_where!(|row| matches!(row.variant, Architecture) && current_name(row.sm) == sm)
    }

    /// Met by the `f` and `a` variants of `sm`, and of the later targets of its family.
    pub const fn family(sm: u32) -> Self {
        targets_where!(|row| {
            let own = current_name(row.sm);
            !matches!(row.variant, Portable) && own / 10 == sm / 10 && own >= sm
        })
    }

    /// These needs, and at least PTX `major.minor`.
    pub const fn ptx(self, major: u8, minor: u8) -> Self {
        self.and(Self { targets: self.targets, version: PtxVersion::new(major, minor) })
    }

    /// Met by the targets of either, at the later of the two versions.
    pub const fn or(self, other: Self) -> Self {
        Self { targets: self.targets | other.targets, version: self.and(other).version }
    }

    /// Met where both are.
    pub const fn and(self, other: Self) -> Self {
        let version = if self.version.rank() < other.version.rank() { other.version } else { self.version };
        Self { targets: self.targets & other.targets, version }
    }

    /// The least PTX version. The target's own least version may be higher.
    pub const fn version(self) -> PtxVersion {
        self.version
    }

    /// The targets that meet these needs, oldest first.
    pub fn targets(self) -> impl Iterator<Item = Target> + Clone {
        Target::all().filter(move |target| target.has(self))
    }
}

/// PTX 9.0 renamed `sm_101` to `sm_110`. Needs use the new name for both.
const fn current_name(sm: u32) -> u32 {
    if sm == 101 { 110 } else { sm }
}

impl Default for Needs {
    fn default() -> Self {
        Self::NOTHING
    }
}

impl fmt::Display for Needs {
    /// Names the targets: `sm_80 or later`, or `sm_100f, sm_100a or sm_103a`.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.targets().next() {
            None => out.write_str("features that no target has together"),
            Some(least) if self.targets == Self::sm(least.sm()).targets => write!(out, "{least} or later"),
            Some(_) => write_choices(out, self.targets()),
        }
    }
}

fn write_choices(out: &mut fmt::Formatter<'_>, targets: impl Iterator<Item = Target> + Clone) -> fmt::Result {
    let count = targets.clone().count();
    for (index, target) in targets.enumerate() {
        let separator = match index {
            0 => "",
            _ if index + 1 == count => " or ",
            _ => ", ",
        };
        write!(out, "{separator}{target}")?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_agree_with_their_rows() {
        for target in Target::all() {
            let suffix = match target.variant() {
                Portable => "",
                Family => "f",
                Architecture => "a",
            };
            assert_eq!(format!("sm_{}{suffix}", target.sm()).parse(), Ok(target));
            assert_eq!(format!("compute_{}{suffix}", target.sm()).parse(), Ok(target));
        }
        assert_eq!(Target::default().name(), "sm_75");
    }

    #[test]
    fn unknown_names_are_refused() {
        for text in ["", "sm_", "90", "sm_52", "sm_80a", "sm_90f", "lto_90"] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
        for text in ["", "7", "5.0", "6.6", "7.9", "8.0.1", "10.0"] {
            assert!(text.parse::<PtxVersion>().is_err(), "{text}");
        }
        assert_eq!("8.7".parse(), Ok(PtxVersion::new(8, 7)));
    }

    #[test]
    fn needs_name_their_targets() {
        assert_eq!(Needs::sm(80).to_string(), "sm_80 or later");
        assert_eq!(Needs::architecture(90).to_string(), "sm_90a");
        assert_eq!(Needs::family(103).to_string(), "sm_103f, sm_103a, sm_107f or sm_107a");
        assert_eq!(Needs::architecture(100).or(Needs::architecture(110)).to_string(), "sm_100a, sm_101a or sm_110a");
    }

    #[test]
    fn joined_needs_keep_the_stricter_of_each_part() {
        assert_eq!(Needs::sm(80).ptx(8, 1).and(Needs::sm(90).ptx(7, 8)), Needs::sm(90).ptx(8, 1));
    }
}
