//! The kinds of reasoning that alias analysis has, by LLVM's names.

/// One kind of reasoning.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Provider {
    /// Distinct objects, offsets and ranges, escapes, `noalias` arguments, phis and selects.
    Basic,
    /// Address spaces and constant memory.
    Gpu,
    /// The types of the source language.
    Types,
    /// Scopes, which keep `restrict` through inlining.
    Scopes,
    /// Variables whose address is never taken, and which functions read and write them.
    Globals,
    /// Points-to classes by unification, across functions.
    Steensgaard,
    /// Points-to sets by inclusion, across functions.
    Andersen,
}

/// Each provider with its name, and the level of optimization that has it by default.
const ROWS: [(Provider, &str, Option<usize>); 7] = [
    (Provider::Basic, "basic-aa", Some(0)),
    (Provider::Gpu, "gpu-aa", Some(0)),
    (Provider::Types, "tbaa", Some(1)),
    (Provider::Scopes, "scoped-noalias-aa", Some(2)),
    (Provider::Globals, "globals-aa", Some(2)),
    (Provider::Steensgaard, "steens-aa", Some(3)),
    (Provider::Andersen, "anders-aa", None),
];

impl Provider {
    /// Every provider.
    pub fn all() -> impl Iterator<Item = Self> {
        ROWS.iter().map(|row| row.0)
    }

    /// Its name in `--aa`.
    pub fn name(self) -> &'static str {
        ROWS[self as usize].1
    }
}

/// Some providers. The default is those of `-O3`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Providers(u8);

impl Providers {
    /// Those of `-O0` to `-O3`.
    pub fn at_level(level: usize) -> Self {
        ROWS.iter().filter(|row| row.2.is_some_and(|from| from <= level)).map(|row| row.0).collect()
    }

    /// Whether `provider` is among them.
    #[inline]
    pub fn has(self, provider: Provider) -> bool {
        self.0 >> provider as u8 & 1 != 0
    }

    /// The same without `provider`.
    pub fn without(self, provider: Provider) -> Self {
        Self(self.0 & !(1 << provider as u8))
    }
}

impl std::str::FromStr for Providers {
    type Err = String;

    /// Reads names between commas. `default` stands for those of `-O3`.
    fn from_str(list: &str) -> Result<Self, String> {
        list.split(',').filter(|name| !name.is_empty()).try_fold(Self(0), |all, name| {
            let named = match Provider::all().find(|provider| provider.name() == name) {
                Some(provider) => Self::from_iter([provider]),
                None if name == "default" => Self::default(),
                None => {
                    let names = ROWS.map(|row| row.1).join(", ");
                    return Err(format!("unknown alias analysis {name:?}: use {names} or default"));
                }
            };
            Ok(Self(all.0 | named.0))
        })
    }
}

impl Default for Providers {
    fn default() -> Self {
        Self::at_level(3)
    }
}

impl FromIterator<Provider> for Providers {
    fn from_iter<I: IntoIterator<Item = Provider>>(providers: I) -> Self {
        Self(providers.into_iter().fold(0, |bits, provider| bits | 1 << provider as u8))
    }
}
