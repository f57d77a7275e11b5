//! Whether lanes may pass each other in memory: proved now, or tested before the loop.

use raddle_analysis::{Aliases, Dependence, Stream};
use raddle_ir::{Builder, Function, IntPredicate, Opcode, Value};

use super::Refusal;

const MAX_CHECKS: usize = 12;

/// A test of two groups of streams. Those of a group move together, and the first stands for them all.
pub struct Check {
    /// That of the earlier statements, and that of the later.
    leaders: [usize; 2],
    /// The least and the greatest that a later stream's offset from its leader exceeds an earlier one's by.
    offsets: [i64; 2],
    /// The most bytes that a stream of each touches at once.
    sizes: [i64; 2],
}

pub fn find(function: &Function, aliases: &Aliases, streams: &[Stream], lanes: u32) -> Result<Vec<Check>, Refusal> {
    let mut checks = Vec::<Check>::new();
    let group = |stream: &Stream| {
        let leader = streams.iter().position(|it| it.moves_with(stream)).expect("it moves with itself");
        (leader, stream.address.start.constant.wrapping_sub(streams[leader].address.start.constant))
    };
    for (index, later) in streams.iter().enumerate() {
        for earlier in &streams[..index] {
            match earlier.dependence(later, function, aliases) {
                Dependence::Distance(bytes) if (1..earlier.step * i64::from(lanes)).contains(&bytes) => {
                    return Err("an iteration touches memory that one shortly before has");
                }
                Dependence::Distance(_) | Dependence::None => {}
                Dependence::Unknown if !earlier.shares_space_with(later, function) => {
                    return Err("its arrays may overlap, and have pointers into different address spaces");
                }
                Dependence::Unknown => {
                    let [(first, from), (second, to)] = [earlier, later].map(group);
                    let offset =
                        to.checked_sub(from).filter(|it| it.unsigned_abs() < 1 << 40).ok_or("its arrays are vast")?;
                    let new =
                        Check { leaders: [first, second], offsets: [offset; 2], sizes: [earlier.size, later.size] };
                    match checks.iter_mut().find(|check| check.leaders == new.leaders) {
                        Some(check) => check.cover(&new),
                        None => checks.push(new),
                    }
                }
            }
        }
    }
    if checks.len() <= MAX_CHECKS { Ok(checks) } else { Err("too many of its arrays may overlap: use `restrict`") }
}

impl Check {
    fn cover(&mut self, other: &Self) {
        self.offsets = [self.offsets[0].min(other.offsets[0]), self.offsets[1].max(other.offsets[1])];
        self.sizes = [0, 1].map(|side| self.sizes[side].max(other.sizes[side]));
    }

    /// Whether it passes. `starts` has the first address of each stream, and `trips` is an `i64`.
    pub fn passes(
        &self,
        builder: &mut Builder,
        streams: &[Stream],
        starts: &[Value],
        trips: Value,
        lanes: u32,
    ) -> Value {
        let (ty, steps) = (builder.ty(trips), self.leaders.map(|leader| streams[leader].step));
        let [earlier, later] = self.leaders.map(|leader| builder.cast(Opcode::PtrToInt, starts[leader], ty));
        // A later stream is in the way if it starts less than the first of these below an earlier one, or the second above.
        let [below, above] = if steps[0] == steps[1] {
            [0, steps[0] * i64::from(lanes)].map(|bytes| builder.int(ty, bytes))
        } else {
            [1, 0].map(|side| match steps[side] {
                0 => builder.int(ty, self.sizes[side]),
                step => builder.binary_constant(Opcode::Mul, trips, step as u128),
            })
        };
        let [least, most] = self.offsets;
        let (distance, width) =
            (builder.binary(Opcode::Sub, later, earlier), builder.binary(Opcode::Add, below, above));
        let distance = builder.binary(Opcode::Add, distance, below);
        let [distance, width] = [(distance, most - 1), (width, most - least - 1)]
            .map(|(value, bytes)| builder.binary_constant(Opcode::Add, value, (bytes as u64).into()));
        builder.icmp(IntPredicate::Uge, distance, width)
    }
}
