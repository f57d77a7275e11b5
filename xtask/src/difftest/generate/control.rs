//! Control flow: conditionals, switches, counted loops, early exits and irreducible graphs. All of it ends.

use std::mem;

use super::Generator;
use super::function::{Label, Value};
use super::pointers::{Region, WRITABLE};
use super::threads::Company;
use super::types::{I1, I8, I32, I64, Type};
use super::values::number;

/// No statement runs more often in one thread.
pub const MOST_RUNS: u32 = 48;
pub const DEEPEST: u32 = 5;

/// A place that statements may leave for.
#[derive(Clone)]
pub struct Exit {
    /// With none, the function returns.
    pub target: Option<Label>,
    /// The threads that must all leave, or all stay.
    pub company: Company,
}

/// `for (counter = start; counter predicate end; counter += step)`.
struct Induction {
    start: Value,
    predicate: &'static str,
    end: Value,
    step: i32,
    flags: &'static str,
}

impl Generator {
    /// Writes some statements one level down, for a company of threads.
    fn nested(&mut self, company: &Company, most: u32) {
        let outer = mem::replace(&mut self.function.company, company.clone());
        self.function.depth += 1;
        let count = if self.function.depth > DEEPEST { 0 } else { self.rng.u32(1..=most) };
        self.statements(count);
        if self.rng.bool() {
            self.assignment();
        }
        self.function.depth -= 1;
        self.function.company = outer;
    }

    pub(super) fn only_if(&mut self, condition: &Value, body: impl FnOnce(&mut Self)) {
        let (then, end) = (self.label(), self.label());
        self.branch(condition, then, end);
        self.join(then);
        body(self);
        self.jump(end);
        self.join(end);
    }

    pub(super) fn conditional(&mut self) {
        let (condition, companies) = self.split_company();
        if self.one_in(3) {
            return self.only_if(&condition, |this| this.nested(&companies[0], 4));
        }
        let (arms, end) = ([self.label(), self.label()], self.label());
        self.branch(&condition, arms[0], arms[1]);
        for (arm, company) in arms.into_iter().zip(&companies) {
            self.join(arm);
            self.nested(company, 3);
            self.jump(end);
        }
        self.join(end);
    }

    /// A condition for each thread to follow by itself. It is often one that an outer branch has tested.
    pub(super) fn condition(&mut self) -> Value {
        if self.one_in(3) {
            return self.operand(&I1);
        }
        let condition = self.comparison();
        self.offer(&condition);
        condition
    }

    pub(super) fn switch(&mut self) {
        let ty = self.integer_type();
        let ty = if (5..=64).contains(&ty.bits()) { ty } else { I32 };
        let (range, first) = (self.pick(&[4, 8]), if self.one_in(3) { self.interesting(ty.bits()) } else { 0 });
        let index = self.index(&ty, range);
        let key = self.binary("add", &index, &number(&ty, first));
        self.offer(&key);

        let (arms, end): (Vec<_>, _) = ((0..self.rng.u32(1..=3)).map(|_| self.label()).collect(), self.label());
        let is_exhaustive = self.one_in(4);
        let (mut targets, mut cases) = (Vec::new(), String::new());
        for case in 0..range as usize {
            if case < arms.len() || is_exhaustive || self.rng.bool() {
                let any = *arms.get(self.rng.usize(..=arms.len())).unwrap_or(&end);
                targets.push(*arms.get(case).unwrap_or(&any));
                cases += &format!(" {}, {}", number(&ty, first.wrapping_add(case as i128)), targets[targets.len() - 1]);
            }
        }
        let default = if is_exhaustive { self.label() } else { self.pick(&[end, arms[0]]) };
        targets.push(default);
        self.terminate(format!("switch {key}, {default} [{cases} ]"), &targets);
        if is_exhaustive {
            self.join(default);
            self.write("unreachable");
        }
        for (index, &arm) in arms.iter().enumerate() {
            self.join(arm);
            self.nested(&Company::Alone, 2);
            let next = *arms.get(index + 1).filter(|_| self.one_in(3)).unwrap_or(&end);
            self.jump(next);
        }
        self.join(end);
    }

    pub(super) fn counted_loop(&mut self) {
        let most = self.pick(&[1, 2, 3, 4, 4, 5, 7, 8, 8, 16, 33]).min(MOST_RUNS / self.function.frequency);
        let ty = self.pick(&[I32, I32, I32, I64, I64, Type::Int(16), I8]);
        let (trips, company) = match self.rng.u32(..3) {
            0 => (number(&ty, most), self.function.company.clone()),
            1 => (self.uniform_index(&ty, most + 1), self.function.company.clone()),
            _ => (self.index(&ty, most + 1), Company::Alone),
        };
        let company = if self.one_in(3) { Company::Alone } else { company };
        let induction = self.induction(&trips, most);
        let (header, latch, end) = (self.label(), self.label(), self.label());
        let counter = self.function.scope.variables.len();
        let cursor = self.cursor(most);
        self.function.scope.variables.extend([induction.start.clone()].into_iter().chain(cursor));

        let test = |this: &mut Self, stay: Label| {
            let value = this.function.scope.variables[counter].clone();
            let goes_on = this.compare(induction.predicate, &value, &induction.end);
            if !this.one_in(4) {
                return this.branch(&goes_on, stay, end);
            }
            let is_over = this.binary("xor", &goes_on, &number(&I1, 1));
            this.branch(&is_over, end, stay);
        };
        let is_rotated = self.rng.bool();
        if is_rotated && trips.recipe.is_some() {
            test(self, header)
        } else {
            self.jump(header)
        }
        self.join_later(header, self.function.scope.clone());
        if !is_rotated {
            let body = self.label();
            test(self, body);
            self.join(body);
        }
        let is_index = induction.start == number(&ty, 0) && induction.step == 1 && induction.flags == "nuw nsw";
        self.loop_body(counter, is_index.then_some(most), &company, [latch, end], most);
        self.advance(counter, &induction);
        if is_rotated {
            test(self, header)
        } else {
            self.jump(header)
        }
        self.join(end);
        let last = self.function.scope.variables.split_off(counter);
        self.result(last[0].clone());
    }

    /// One of the ways to count to `trips`, which is at most `most`.
    fn induction(&mut self, trips: &Value, most: u32) -> Induction {
        let (ty, zero) = (&trips.ty, number(&trips.ty, 0));
        let (start, step, predicates, flags): (_, _, &[_], _) = match self.rng.u32(..6) {
            0..=2 => (zero, 1, &["ne", "ult", "slt"], "nuw nsw"),
            3 => {
                let predicate = self.pick(&["ne", "ugt", "sgt"]);
                return Induction { start: trips.clone(), predicate, end: zero, step: -1, flags: "nsw" };
            }
            4 => (number(ty, self.rng.i32(-9..9)), self.rng.i32(1..=3), &["slt", "sle"], "nsw"),
            // An odd step may wrap around, but meets the end no sooner for that.
            _ => (self.operand(ty), self.pick(&[1, -1, 3, -5, 77]), &["ne"], ""),
        };
        debug_assert!(most * 3 + 12 < 128, "a signed counter fits eight bits");
        let predicate = self.pick(predicates);
        let mut end = if step == 1 { trips.clone() } else { self.binary("mul", trips, &number(ty, step)) };
        if flags != "nuw nsw" {
            end = self.binary("add", &end, &start);
        }
        if flags == "nsw" {
            // Anywhere short of a whole step.
            let short = self.rng.i32(0..step) + i32::from(predicate == "sle");
            end = self.binary("sub", &end, &number(ty, short));
        }
        Induction { start, predicate, end, step, flags }
    }

    /// Sometimes, a pointer that moves on by its own size in each trip.
    fn cursor(&mut self, most: u32) -> Option<Value> {
        let (size, rights) = (self.pick(&[2, 4, 4, 8]), self.pick(&[0, WRITABLE]));
        let base = self.find_base(Region::any(size * most, size, rights)).filter(|_| self.one_in(3))?;
        Some(base.typed(Type::Pointer(Region { size, align: size, ..base.region() })))
    }

    /// The statements of a loop, up to the start of its latch. `exits` are the latch and the end.
    fn loop_body(&mut self, counter: usize, below: Option<u32>, company: &Company, exits: [Label; 2], most: u32) {
        let function = &mut self.function;
        let (exit_count, uniform_count) = (function.exits.len(), function.uniforms.len());
        let index = Value { below, ..function.scope.variables[counter].clone() };
        if below.is_some() && index.ty == I32 {
            function.uniforms.push(index.clone());
        }
        function.scope.values.push(index);
        function.scope.values.extend(function.scope.variables.get(counter + 1).cloned());
        function.exits.extend(exits.map(|target| Exit { target: Some(target), company: company.clone() }));
        function.frequency *= most;
        self.nested(company, 6);
        self.function.frequency /= most;
        self.function.exits.truncate(exit_count);
        self.function.uniforms.truncate(uniform_count);
        self.jump(exits[0]);
        self.join(exits[0]);
    }

    fn advance(&mut self, counter: usize, induction: &Induction) {
        let old = self.function.scope.variables.split_off(counter);
        let next = self.binary(format!("add {}", induction.flags).trim(), &old[0], &number(&old[0].ty, induction.step));
        self.function.scope.variables.push(next);
        if let Some(cursor) = old.get(1) {
            let next =
                self.emit(&cursor.ty, format!("getelementptr inbounds i8, {cursor}, i64 {}", cursor.region().size));
            self.function.scope.variables.push(next);
        }
    }

    /// A statement that breaks out of a loop, continues one, or returns, under a condition.
    pub(super) fn early_exit(&mut self) {
        let function = &self.function;
        let open =
            function.exits.iter().filter(|exit| exit.company == Company::Alone || exit.company == function.company);
        let Some(exit) = self.rng.choice(open.cloned().collect::<Vec<_>>()) else { return };
        // Most threads should see the rest.
        let is_lone = exit.company == Company::Alone;
        let index = if is_lone { self.index(&I32, 8) } else { self.uniform_index(&I32, 8) };
        let chosen = number(&I32, self.rng.u32(1..8));
        let leaves = self.compare("eq", &index, &chosen);
        let (leave, stay) = (exit.target.unwrap_or_else(|| self.label()), self.label());
        self.branch(&leaves, leave, stay);
        if exit.target.is_none() {
            self.join(leave);
            self.finish();
        }
        self.join(stay);
    }

    /// A statement of blocks that branch to each other at random, and have two entries. Fuel ends it.
    pub(super) fn maze(&mut self) {
        let most = self.rng.u32(2..=6).min(MOST_RUNS / self.function.frequency);
        let (rooms, end): (Vec<_>, _) = ((0..self.rng.u32(2..=3)).map(|_| self.label()).collect(), self.label());
        let (fuel, condition) = (self.function.scope.variables.len(), self.condition());
        self.function.scope.variables.push(number(&I32, most));
        self.branch(&condition, rooms[0], rooms[1]);
        let entrance = self.function.scope.clone();
        self.function.frequency *= most;
        for (index, &room) in rooms.iter().enumerate() {
            self.join_later(room, entrance.clone());
            self.nested(&Company::Alone, 2);
            let left = self.function.scope.variables[fuel].clone();
            let left = self.binary("sub", &left, &number(&I32, 1));
            self.function.scope.variables[fuel] = left.clone();
            let (is_spent, fork) = (self.compare("eq", &left, &number(&I32, 0)), self.label());
            self.branch(&is_spent, end, fork);
            self.join(fork);
            let (condition, any) = (self.condition(), self.pick(&rooms));
            self.branch(&condition, rooms[(index + 1) % rooms.len()], any);
        }
        self.function.frequency /= most;
        self.join(end);
        self.function.scope.variables.truncate(fuel);
    }
}
