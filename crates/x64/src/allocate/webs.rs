//! Joins values that would like one place, and whose lives allow it.

use raddle_base::Table;

use super::lives::{self, Affinity, Life, Lives};
use crate::machine::Virtual;

/// Two webs with more stretches between them are joined only by a copy.
const MAX_STRETCHES: usize = 256;

/// Values that get one place.
#[derive(Default)]
pub struct Web {
    pub members: smallvec::SmallVec<[Virtual; 4]>,
    pub life: Life,
    /// The affinities that have joined them, the strongest first.
    pub bonds: Vec<Affinity>,
}

/// Makes webs of some values, by their affinities. `leaders` is scratch.
pub fn weave(
    values: &[Virtual],
    affinities: &[Affinity],
    lives: &Lives,
    leaders: &mut Table<Virtual, u32>,
) -> Vec<Web> {
    let mut webs = Vec::from_iter(values.iter().zip(0..).map(|(&value, number)| {
        leaders[value] = number;
        Web { members: smallvec::smallvec![value], life: lives.lives[value].clone(), bonds: Vec::new() }
    }));
    for &affinity in affinities {
        let mut pair = affinity.values.map(|value| leaders[value] as usize);
        pair.sort_by_key(|&web| std::cmp::Reverse(webs[web].members.len()));
        let Ok([large, small]) = webs.get_disjoint_mut(pair) else { continue };
        let is_worth_it = affinity.is_copy || large.life.len() + small.life.len() <= MAX_STRETCHES;
        if !is_worth_it || lives::overlap(&large.life, &small.life) {
            continue;
        }
        let small = std::mem::take(small);
        small.members.iter().for_each(|&member| leaders[member] = pair[0] as u32);
        large.members.extend(small.members);
        large.bonds.extend(small.bonds.into_iter().chain([affinity]));
        if small.life.len() <= 4 {
            small.life.iter().for_each(|&own| large.life.insert(large.life.partition_point(|it| it[0] < own[0]), own));
        } else {
            large.life.extend(small.life);
            lives::normalize(&mut large.life);
        }
    }
    webs.retain(|web| !web.members.is_empty());
    webs
}

/// Puts the strongest first, and a copy before its equals.
pub fn rank(affinities: &mut [Affinity]) {
    affinities.sort_by(|a, b| b.weight.total_cmp(&a.weight).then(b.is_copy.cmp(&a.is_copy)));
}
