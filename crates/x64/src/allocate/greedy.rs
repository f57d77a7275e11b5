//! Assigns registers by what they save.
//!
//! Webs take turns, those that save most for each point of their lives first. One that finds no register free evicts
//! others, if they save less together than it does. One that loses comes apart at its weakest bonds, and the parts try
//! for themselves. They share a word of the stack, so the copies between those that fail are still free.

use std::collections::{BTreeMap, BinaryHeap};

use raddle_base::{Groups, Table};

use super::lives::{Lives, POINTS};
use super::webs::{self, Web};
use super::{Assignment, Home, class};
use crate::machine::{Code, PinnedId, Virtual};
use crate::registers::{PRESERVED, Register, Registers};

raddle_base::id!(WebId, "web");

/// What a move between registers costs, where an access to memory costs 1.
const MOVE: f32 = 0.4;
/// What it costs to push a register and to pop it.
const PUSH: f32 = 1.2;
/// How many others a web may evict at once, and how often it may be evicted before it comes apart.
const MAX_VICTIMS: usize = 48;
const MAX_EVICTIONS: u8 = 3;

struct Candidate {
    web: Web,
    /// What it costs on the stack.
    cost: f32,
    /// What it costs to save it around the calls that it outlives.
    crossing: f32,
    register: Option<Register>,
    /// The word that it shares with the other parts of a web.
    word: Option<u32>,
    evictions: u8,
}

struct Allocator<'a> {
    code: &'a Code,
    lives: &'a Lives,
    assignment: &'a mut Assignment,
    webs: Table<WebId, Candidate>,
    web_of: Table<Virtual, WebId>,
    /// For each value, the others that it has an affinity with, how strong, and whether by a copy.
    partners: Groups<Virtual, (Virtual, f32, bool)>,
    queue: BinaryHeap<(u32, WebId)>,
    /// For each point, the registers that hold a value or are clobbered; those that are clobbered; and those that a
    /// value there would like.
    taken: Vec<Registers>,
    clobbered: Vec<Registers>,
    wanted: Vec<Registers>,
    /// For each register, the last point of each stretch with its first and its web.
    tenants: [BTreeMap<u32, (u32, WebId)>; 32],
    /// The point of each call, and how often all calls up to it run.
    calls: Vec<(u32, f64, PinnedId)>,
    leaders: Table<Virtual, u32>,
}

pub fn assign(code: &Code, mut lives: Lives, assignment: &mut Assignment) {
    webs::rank(&mut lives.affinities);
    let mut allocator = Allocator::new(code, &lives, assignment);
    let values = Vec::from_iter(lives.lives.iter().filter(|(_, life)| !life.is_empty()).map(|(value, _)| value));
    let affinities = if code.frame.is_entered_twice { &[][..] } else { &lives.affinities };
    let webs = webs::weave(&values, affinities, &lives, &mut allocator.leaders);
    allocator.enter(webs, None);
    allocator.note_wishes();
    while let Some((_, web)) = allocator.queue.pop() {
        allocator.place(web);
    }
    allocator.finish();
}

impl<'a> Allocator<'a> {
    fn new(code: &'a Code, lives: &'a Lives, assignment: &'a mut Assignment) -> Self {
        let (mut clobbered, mut calls, mut total) = (vec![0; code.insts.len() * POINTS as usize], Vec::new(), 0.0);
        for block in code.order.iter().map(|&block| &code.blocks[block]) {
            for index in block.insts.clone() {
                let (inst, point) = (&code.insts[index], index as u32 * POINTS + 1);
                clobbered[point as usize] = code.clobbers(inst);
                if let Some((call, _)) = code.details(inst).filter(|_| code.is_call(inst)) {
                    total += f64::from(block.frequency);
                    calls.push((point, total, call));
                }
            }
        }
        let both_ways = lives
            .affinities
            .iter()
            .flat_map(|it| [0, 1].map(|side| (it.values[side], (it.values[1 - side], it.weight, it.is_copy))));
        let count = code.is_float.len();
        Self {
            code,
            lives,
            assignment,
            webs: Table::new(),
            web_of: Table::filled(count, WebId::NONE),
            partners: Groups::new(count, &Vec::from_iter(both_ways)),
            queue: BinaryHeap::new(),
            taken: clobbered.clone(),
            wanted: vec![0; clobbered.len()],
            clobbered,
            tenants: Default::default(),
            calls,
            leaders: Table::filled(count, 0),
        }
    }

    /// Has new webs wait for their turns.
    fn enter(&mut self, webs: Vec<Web>, word: Option<u32>) {
        let first = self.webs.len();
        for web in webs {
            let crossing = web.life.iter().map(|&stretch| self.calls_within(stretch)).map(|range| {
                let before = |end: usize| end.checked_sub(1).map_or(0.0, |last| self.calls[last].1);
                2.0 * (before(range.end) - before(range.start)) as f32
            });
            let id = self.webs.push(Candidate {
                crossing: crossing.sum(),
                web,
                cost: 0.0,
                register: None,
                word,
                evictions: 0,
            });
            self.webs[id].web.members.iter().for_each(|&member| self.web_of[member] = id);
        }
        for id in self.webs.ids().skip(first) {
            let mut cost = 0.0;
            for &member in &self.webs[id].web.members {
                cost += self.lives.costs[member];
                for &(other, weight, _) in self.partners[member].iter().filter(|it| it.2 && self.web_of[it.0] != id) {
                    let is_sibling = word.is_some() && self.webs[self.web_of[other]].word == word;
                    cost += if is_sibling { -0.5 * weight } else { 0.6 * weight };
                }
            }
            self.webs[id].cost = cost;
            self.wait(id);
        }
    }

    fn wait(&mut self, id: WebId) {
        let Candidate { web, cost, .. } = &self.webs[id];
        let length: u32 = web.life.iter().map(|[first, last]| last - first + 1).sum();
        self.queue.push(((cost.max(0.0) / (length + 8 * POINTS) as f32).to_bits(), id));
    }

    /// As indices of `calls`.
    fn calls_within(&self, [first, last]: [u32; 2]) -> std::ops::Range<usize> {
        let start = self.calls.partition_point(|call| call.0 < first);
        start..start + self.calls[start..].partition_point(|call| call.0 <= last)
    }

    /// Lets others keep clear of the registers that webs would like.
    fn note_wishes(&mut self) {
        for Candidate { web, cost, crossing, .. } in self.webs.items() {
            let wishes = web.members.iter().flat_map(|&member| &self.lives.wishes[member]);
            if let Some((register, _)) = wishes.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| *crossing < cost / 2.0) {
                let points = web.life.iter().flat_map(|&[first, last]| first..=last);
                points.for_each(|point| self.wanted[point as usize] |= register.bit());
            }
        }
    }

    fn place(&mut self, id: WebId) {
        let Candidate { web, cost, .. } = &self.webs[id];
        let (class, savings) = (class(self.code, web.members[0]), self.savings(id));
        let best = |set| {
            let each = Register::each(set).map(|register| (register, savings[usize::from(register.0)]));
            each.fold((None, 0.0), |best, next| if next.1 > best.1 { (Some(next.0), next.1) } else { best })
        };
        let taken = union(&self.taken, web, class);
        let (mut choice, mut saved) = best(class & !taken);
        let mut victims = Vec::new();
        if saved < 0.7 * cost && best(class & taken).1 > saved {
            for register in Register::each(class & taken & !union(&self.clobbered, web, class)) {
                let own = savings[usize::from(register.0)];
                if let Some((others, loss)) = self.victims(id, register, own - saved) {
                    (choice, saved, victims) = (Some(register), own - loss, others);
                }
            }
        }
        let Some(register) = choice else { return self.dissolve(id) };
        for &victim in &victims {
            self.vacate(victim);
        }
        for &[first, last] in &self.webs[id].web.life {
            self.taken[first as usize..=last as usize].iter_mut().for_each(|set| *set |= register.bit());
            self.tenants[usize::from(register.0)].insert(last, (first, id));
        }
        self.webs[id].register = choice;
        self.assignment.used |= register.bit();
        for victim in victims {
            self.webs[victim].evictions += 1;
            if self.webs[victim].evictions > MAX_EVICTIONS { self.dissolve(victim) } else { self.wait(victim) }
        }
    }

    /// What each register would save, were it free.
    fn savings(&self, id: WebId) -> [f32; 32] {
        let Candidate { web, cost, crossing, .. } = &self.webs[id];
        let (wanted, mut own) = (union(&self.wanted, web, !PRESERVED & class(self.code, web.members[0])), 0);
        let mut savings: [f32; 32] = std::array::from_fn(|number| match 1 << number {
            bit if PRESERVED & bit == 0 => cost - crossing,
            bit if self.assignment.used & bit == 0 => cost - PUSH,
            _ => cost * 0.999,
        });
        for &member in &web.members {
            let partners = self.partners[member].iter().filter(|it| self.web_of[it.0] != id);
            let placed = partners.filter_map(|it| Some((self.webs[self.web_of[it.0]].register?, it.1)));
            for (register, weight) in placed.chain(self.lives.wishes[member].iter().copied()) {
                savings[usize::from(register.0)] += MOVE * weight;
                own |= register.bit();
            }
        }
        Register::each(wanted & !own).for_each(|register| savings[usize::from(register.0)] -= cost * 0.002);
        savings
    }

    /// The webs that are in the way in a register, and what they save there, if that is below a limit.
    fn victims(&self, id: WebId, register: Register, limit: f32) -> Option<(Vec<WebId>, f32)> {
        let (mut victims, mut loss) = (Vec::new(), 0.0);
        for &[first, last] in &self.webs[id].web.life {
            let tenants = self.tenants[usize::from(register.0)].range(first..).map(|(_, tenant)| *tenant);
            for (_, tenant) in tenants.take_while(|tenant| tenant.0 <= last) {
                if !victims.contains(&tenant) {
                    let Candidate { cost, crossing, .. } = self.webs[tenant];
                    loss += (if PRESERVED & register.bit() == 0 { cost - crossing } else { cost }).max(0.0);
                    victims.push(tenant);
                    (loss < limit && victims.len() <= MAX_VICTIMS).then_some(())?;
                }
            }
        }
        (loss < limit).then_some((victims, loss))
    }

    fn vacate(&mut self, id: WebId) {
        let register = self.webs[id].register.take().expect("it is a tenant");
        for &[first, last] in &self.webs[id].web.life {
            self.taken[first as usize..=last as usize].iter_mut().for_each(|set| *set &= !register.bit());
            self.tenants[usize::from(register.0)].remove(&last);
        }
    }

    /// Leaves a web on the stack, or has its parts try again.
    fn dissolve(&mut self, id: WebId) {
        let Candidate { web, word, .. } = &mut self.webs[id];
        let word = *word.get_or_insert_with(|| self.assignment.new_word(self.code, widest(self.code, web)));
        let Some(weakest) = web.bonds.iter().map(|bond| bond.weight).reduce(f32::min) else { return };
        let Web { members, mut bonds, .. } = std::mem::take(web);
        bonds.retain(|bond| bond.weight > 3.0 * weakest);
        webs::rank(&mut bonds);
        let parts = webs::weave(&members, &bonds, self.lives, &mut self.leaders);
        self.enter(parts, Some(word));
    }

    fn finish(mut self) {
        let mut saves = Vec::new();
        self.assignment.used = 0;
        for Candidate { web, register, word, .. } in std::mem::take(&mut self.webs).into_items() {
            let mut word = word;
            let home = register.map_or_else(|| Home::Word(word.expect("it has lost")), Home::Register);
            web.members.iter().for_each(|&member| self.assignment.homes[member] = home);
            let Some(register) = register else { continue };
            self.assignment.used |= register.bit();
            for &stretch in web.life.iter().filter(|_| PRESERVED & register.bit() == 0) {
                for &(_, _, call) in &self.calls[self.calls_within(stretch)] {
                    let widest = widest(self.code, &web);
                    let word = *word.get_or_insert_with(|| self.assignment.new_word(self.code, widest));
                    saves.push((call, (register, word, self.code.size_of(widest))));
                }
            }
        }
        self.assignment.saves = Some(Groups::new(self.code.pinned.len(), &saves));
    }
}

/// A member that takes as much room as any. A scalar may share a web with the vector that is made of it.
fn widest(code: &Code, web: &Web) -> Virtual {
    let packed = (code.packed_size > 0).then(|| web.members.iter().find(|&&member| code.packed.contains(member)));
    *packed.flatten().unwrap_or(&web.members[0])
}

/// The registers in any of these sets during a web's life. It stops once it has all that are of interest.
fn union(sets: &[Registers], web: &Web, interest: Registers) -> Registers {
    let chunks = web.life.iter().flat_map(|&[first, last]| sets[first as usize..=last as usize].chunks(256));
    let mut all = 0;
    for chunk in chunks {
        all = chunk.iter().fold(all, |all, set| all | set);
        if all & interest == interest {
            break;
        }
    }
    all
}
