//! What threads do together: barriers, exchanges through memory, warp operations and contended atomics.

use super::Generator;
use super::function::Value;
use super::types::{DOUBLE, FLOAT, I1, I32, Type};
use super::values::number;

/// Those whose order does not matter, among themselves.
const COMMUTING: [&str; 11] = ["add", "add", "add", "sub", "xor", "and", "or", "min", "max", "umin", "umax"];

/// The threads that are sure to reach a statement together.
#[derive(Clone, PartialEq, Default)]
pub enum Company {
    Block,
    /// The lanes in this mask.
    Lanes(Value),
    #[default]
    Alone,
}

/// An array in which each thread of the block owns a slice.
#[derive(Clone)]
pub struct Slices {
    pub own: Value,
    /// That of another thread. No two threads have the same partner.
    pub partner: Value,
    pub is_partner_in_warp: bool,
    pub first: Value,
}

/// A number in global memory that all threads update in the same way, and none reads.
#[derive(Clone)]
pub struct Cell {
    address: Value,
    ty: Type,
    operation: &'static str,
}

/// What threads do to one place of a slice between two barriers.
#[derive(Clone, Copy)]
enum Phase {
    Own,
    Partner,
    ReadFirst,
    UpdateFirst,
}

impl Generator {
    pub(super) fn special_register(&mut self, name: &str) -> Value {
        self.intrinsic(&I32, &format!("nvvm.read.ptx.sreg.{name}"), &[])
    }

    /// An integer under `bound` that is the same in the whole block.
    pub(super) fn uniform_index(&mut self, ty: &Type, bound: u32) -> Value {
        let source = self.rng.choice(&self.function.uniforms).cloned();
        let source = source.unwrap_or_else(|| self.special_register("ctaid.x"));
        let addend = number(&I32, self.rng.u32(..64));
        let sum = self.binary("add", &source, &addend);
        let index = self.binary("urem", &sum, &number(&I32, bound));
        self.convert(&index, ty)
    }

    /// A condition, and who goes each way together.
    pub(super) fn split_company(&mut self) -> (Value, [Company; 2]) {
        let company = self.function.company.clone();
        if company != Company::Alone && self.one_in(3) {
            let index = self.uniform_index(&I32, 4);
            return (self.compare("ne", &index, &number(&I32, 0)), [company.clone(), company]);
        }
        let condition = self.condition();
        let Some(mask) = self.mask().filter(|_| self.one_in(3)) else {
            return (condition, [Company::Alone, Company::Alone]);
        };
        let taken = self.intrinsic(&I32, "nvvm.vote.ballot.sync", &[&mask, &condition]);
        let others = self.binary("xor", &mask, &taken);
        (condition, [Company::Lanes(taken), Company::Lanes(others)])
    }

    fn mask(&self) -> Option<Value> {
        match &self.function.company {
            Company::Block if self.has_full_warps => Some(number(&I32, -1)),
            Company::Lanes(mask) => Some(mask.clone()),
            _ => None,
        }
    }

    /// A statement in which threads take turns at the same places. Only barriers lie between the turns.
    pub(super) fn exchange(&mut self) {
        let slices = self.rng.choice(&self.function.slices).cloned();
        let Some(slices) = slices.filter(|_| self.function.company == Company::Block) else { return };
        let is_in_warp = slices.is_partner_in_warp && self.one_in(3);
        let choices =
            [Phase::Own, Phase::Partner, Phase::Partner, Phase::Partner, Phase::ReadFirst, Phase::UpdateFirst];
        let choices = if is_in_warp { &choices[..4] } else { &choices };
        let mut phases = vec![Phase::Own];
        phases.extend((0..self.rng.u32(1..=3)).map(|_| self.pick(choices)));
        phases.push(Phase::Own);

        let ty = &self.regular_type();
        let offset = ty.size() * self.rng.u32(..slices.own.region().size / ty.size());
        let [own, partner, first] =
            [&slices.own, &slices.partner, &slices.first].map(|slice| self.offset(slice, offset));
        // An operand may come from the thread's own slice, which is its own only until the first barrier.
        let values = phases.iter().map(|_| self.unknown(ty)).collect::<Vec<_>>();
        for (index, (phase, value)) in phases.into_iter().zip(values).enumerate() {
            if index > 0 {
                self.barrier(is_in_warp);
            }
            let (address, may_write) = match phase {
                Phase::Own => (&own, true),
                Phase::Partner => (&partner, true),
                Phase::UpdateFirst if [32, 64].contains(&ty.bits()) && ty.is_integer() => {
                    let operation = self.pick(&COMMUTING);
                    self.effect(ty, format!("atomicrmw {operation} {first}, {value} monotonic"));
                    continue;
                }
                Phase::ReadFirst | Phase::UpdateFirst => (&first, false),
            };
            if !self.one_in(4) {
                let seen = self.effect(ty, format!("load {ty}, {address}"));
                self.result(seen);
            }
            if may_write && self.rng.bool() {
                let value = self.canonical(&value);
                self.write(format_args!("store {value}, {address}"));
            }
        }
    }

    /// A statement in which some threads write while the others only wait, each at barriers of their own.
    /// Between its two loads, nothing but those barriers tells a reader that memory may change.
    pub(super) fn handover(&mut self) {
        let slices = self.rng.choice(&self.function.slices).cloned();
        let Some(slices) = slices.filter(|_| self.function.company == Company::Block) else { return };
        let (value, is_writer) = (self.unknown(&I32), self.condition());
        let (writer, reader, end) = (self.label(), self.label(), self.label());
        let wait = |this: &mut Self| this.intrinsic(&Type::Void, "nvvm.barrier.cta.sync.all", &[&number(&I32, 0)]);
        self.branch(&is_writer, writer, reader);

        self.join(writer);
        wait(self);
        self.write(format_args!("store {value}, {}", slices.partner));
        wait(self);
        self.jump(end);

        self.join(reader);
        let before = self.effect(&I32, format!("load i32, {}", slices.own));
        wait(self);
        wait(self);
        let after = self.effect(&I32, format!("load i32, {}", slices.own));
        self.observe(&[before, after]);
        self.jump(end);
        self.join(end);
    }

    fn barrier(&mut self, is_in_warp: bool) {
        let (name, operand) = match is_in_warp {
            true => ("bar.warp.sync", -1),
            false => (self.pick(&["barrier.cta.sync.aligned.all", "barrier.cta.sync.all"]), 0),
        };
        if !self.one_in(5) {
            self.intrinsic(&Type::Void, &format!("nvvm.{name}"), &[&number(&I32, operand)]);
            return;
        }
        // A function that touches no memory itself, and yet orders it.
        let (wrapper, inlining) = (self.symbol("wait"), self.pick(&["", " noinline"]));
        self.declarations.insert(format!("declare void @llvm.nvvm.{name}(i32)"));
        let body = format!("  call void @llvm.nvvm.{name}(i32 {operand})\n  ret void\n");
        self.definitions += &format!("\ndefine internal void {wrapper}() convergent{inlining} {{\n{body}}}\n");
        self.write(format_args!("call void {wrapper}()"));
    }

    /// A statement that counts over the whole block.
    pub(super) fn block_vote(&mut self) {
        if self.function.company == Company::Block {
            let (vote, name) = (self.condition(), self.pick(&["popc", "popc", "and", "or"]));
            let vote = self.cast("zext", &vote, &I32);
            let outcome = self.intrinsic(&I32, &format!("nvvm.barrier0.{name}"), &[&vote]);
            self.result(outcome);
        }
    }

    /// A statement of a shuffle, a vote or a match.
    pub(super) fn warp_operation(&mut self) {
        let Some(mask) = self.mask() else { return };
        let value = match self.rng.u32(..8) {
            0 | 1 => {
                let (ty, name) = self.pick(&[(I32, "ballot"), (I32, "ballot"), (I1, "all"), (I1, "any"), (I1, "uni")]);
                let vote = self.condition();
                self.intrinsic(&ty, &format!("nvvm.vote.{name}.sync"), &[&mask, &vote])
            }
            2 => {
                let key = self.index(&I32, 4);
                self.intrinsic(&I32, "nvvm.match.any.sync.i32", &[&mask, &key])
            }
            _ => self.shuffle(&mask),
        };
        self.result(value);
    }

    fn shuffle(&mut self, mask: &Value) -> Value {
        let value = self.unknown(&I32);
        let (mode, lane, width) = if self.function.company == Company::Block {
            let lane = if self.rng.bool() { self.index(&I32, 32) } else { number(&I32, self.rng.u32(..32)) };
            (self.pick(&["up", "down", "bfly", "idx"]), lane, self.pick(&[32, 32, 16, 8, 2]))
        } else {
            // The source must be in the mask.
            ("idx", self.overloaded("cttz", &[mask, &number(&I1, 0)]), 32)
        };
        let control = number(&I32, (32 - width) << 8 | if mode == "up" { 0 } else { 31 });
        self.intrinsic(&I32, &format!("nvvm.shfl.sync.{mode}.i32"), &[mask, &value, &lane, &control])
    }

    /// Lays cells side by side in memory that starts as zeros.
    pub(super) fn declare_cells(&mut self, memory: &Value) {
        let mut offset: u32 = 0;
        for _ in 0..self.rng.u32(1..=3) {
            let integer = Type::Int(self.pick(&[8, 16, 32, 32, 32, 64, 64]));
            let (ty, operation) = match self.rng.u32(..6) {
                0 => (Type::Float(self.pick(&[FLOAT, DOUBLE])), "fadd"),
                1 => (integer, "cmpxchg"),
                _ => (integer, self.pick(&COMMUTING)),
            };
            let is_widened = ty.size() < 4 && ["and", "or", "xor"].contains(&operation);
            let gap = "its narrow atomics start with a plain read, which races with those beside them";
            let ty = if is_widened && !self.dares(gap) { I32 } else { ty };
            offset = offset.next_multiple_of(ty.size());
            let address = self.offset(memory, offset);
            offset += ty.size();
            self.function.cells.push(Cell { address, ty, operation });
        }
    }

    /// A statement that updates a cell.
    pub(super) fn contended_atomic(&mut self) {
        let Some(Cell { address, ty, operation }) = self.rng.choice(&self.function.cells).cloned() else { return };
        let operand = if ty.is_float() {
            // Small whole numbers add up exactly, in any order.
            let small = self.index(&I32, 16);
            self.cast("uitofp", &small, &ty)
        } else {
            self.unknown(&ty)
        };
        let scope = self.pick(&["", "syncscope(\"device\") "]);
        if operation != "cmpxchg" {
            self.effect(&ty, format!("atomicrmw {operation} {address}, {operand} {scope}monotonic"));
            return;
        }
        let (again, done) = (self.label(), self.label());
        self.jump(again);
        self.join_later(again, self.function.scope.clone());
        let old = self.effect(&ty, format!("load atomic {ty}, {address} {scope}monotonic, align {}", ty.size()));
        let new = self.binary("add", &old, &operand);
        let pair = Type::Struct { fields: [ty, I1].into(), is_packed: false };
        let pair = self.effect(&pair, format!("cmpxchg {address}, {old}, {new} {scope}monotonic monotonic"));
        let has_won = self.effect(&I1, format!("extractvalue {pair}, 1"));
        self.branch(&has_won, done, again);
        self.join(done);
    }
}
