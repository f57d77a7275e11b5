//! The machine code of an image, for those who show it.

use raddle_base::Position;

use super::{Image, Target};

/// One function. All offsets are from its start.
pub struct Listing<'a> {
    /// Its symbol.
    pub name: &'a str,
    /// Its instructions.
    pub bytes: &'a [u8],
    /// Where it starts in its section, which holds the functions that it calls directly.
    pub start: u64,
    /// Where the code of each position starts.
    pub origins: &'a [(u32, Position)],
    /// The symbols whose addresses are yet to be filled in, by the offsets of those.
    pub references: Vec<(u32, &'a str)>,
}

impl Image {
    /// Each function, if the image [keeps origins](crate::Options::keeps_origins).
    pub fn listings(&self) -> impl Iterator<Item = Listing<'_>> {
        self.origins.iter().filter_map(|(id, origins)| {
            let (symbol, (section, start)) = (&self.symbols[*id], self.symbols[*id].place?);
            let (section, end) = (&self.sections[section], start + symbol.size);
            let [from, to] = [start, end].map(|offset| section.relocations.partition_point(|it| it.offset < offset));
            let references = section.relocations[from..to].iter().filter_map(|it| match it.target {
                Target::Symbol(target) => Some((it.offset.checked_sub(start)? as u32, &*self.symbols[target].name)),
                Target::Section(_) => None,
            });
            let bytes = section.bytes.get(start as usize..end as usize)?;
            Some(Listing { name: &symbol.name, bytes, start, origins, references: references.collect() })
        })
    }
}
