//! The `__atomic`, `__scoped_atomic` and `__sync` builtins.

use raddle_ir::{AtomicOperation, Ordering};
use raddle_syntax::NodeId;

use super::calls::Arguments;
use super::{Mark, Parsed, Parser, fail};
use crate::types::Ty;
use crate::unit::Builtin;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Atomic {
    Load,
    Store,
    /// With whether it gives the new value.
    Update(AtomicOperation, bool),
    /// It takes the expected value by pointer.
    CompareExchange,
    /// It takes that by value, and says whether it stored or else what it found.
    CompareAndSwap {
        gives_truth: bool,
    },
    Release,
}

pub fn atomic_form(name: &str) -> Option<Atomic> {
    use AtomicOperation::*;
    let name = ["__atomic_", "__scoped_atomic_", "__sync_"].into_iter().find_map(|prefix| name.strip_prefix(prefix))?;
    let operation = |word: &str| {
        let all = [
            ("add", Add),
            ("sub", Sub),
            ("and", And),
            ("or", Or),
            ("xor", Xor),
            ("nand", Nand),
            ("min", SMin),
            ("max", SMax),
        ];
        all.into_iter().find(|row| row.0 == word).map(|row| row.1)
    };
    Some(match name.strip_suffix("_n").unwrap_or(name) {
        "load" => Atomic::Load,
        "store" => Atomic::Store,
        "exchange" | "lock_test_and_set" => Atomic::Update(Exchange, false),
        "compare_exchange" => Atomic::CompareExchange,
        "bool_compare_and_swap" => Atomic::CompareAndSwap { gives_truth: true },
        "val_compare_and_swap" => Atomic::CompareAndSwap { gives_truth: false },
        "lock_release" => Atomic::Release,
        _ => match (name.strip_prefix("fetch_"), name.strip_suffix("_fetch")) {
            (Some(word), _) => Atomic::Update(operation(word.trim_start_matches("and_"))?, false),
            (_, word) => Atomic::Update(operation(word?.trim_end_matches("_and"))?, true),
        },
    })
}

impl Parser<'_> {
    /// Parses the arguments. The forms without `_n` take their values, and give their results, through pointers.
    pub(super) fn atomic(&mut self, atomic: Atomic, name: &str, start: Mark) -> Parsed {
        let is_legacy = name.starts_with("__sync");
        let is_indirect = !is_legacy && !name.ends_with("_n") && !name.contains("fetch");
        let mut given = self.argument_list(&[])?.into_iter();
        let mut next =
            |this: &mut Self| given.next().ok_or_else(|| this.error(start.token, "this needs more arguments".into()));
        let site = (start, start.token);
        let pointer = next(self)?;
        let pointer_type = self.read(pointer);
        let ty = self.types.pointee(pointer_type).map_or(Ty::VOID, Ty::bare);
        let ir = self.types.ir(ty);
        if !ir.is_data() || ir.is_vector() || ir.layout().size > 8 {
            return Err(
                self.unsupported(start.token, &format!("atomic operations through `{}`", self.show(pointer_type)))
            );
        }
        let is_bytes = self.types.is_pointer(ty)
            && matches!(atomic, Atomic::Update(operation, _) if operation != AtomicOperation::Exchange);
        let mut value = |this: &mut Self, is_indirect: bool| {
            let node = next(this)?;
            let node = if is_indirect { this.dereference(site, node, NodeId::NONE)? } else { node };
            this.convert_quietly(node, if is_bytes { Ty::LONG } else { ty })
        };
        let mut operands = Arguments::from_slice(&[pointer]);
        match atomic {
            Atomic::Load => {}
            Atomic::Release => operands.push(self.literal(self.implicit(start.token), ty, 0)),
            Atomic::Store | Atomic::Update(..) => operands.push(value(self, is_indirect)?),
            Atomic::CompareAndSwap { .. } => operands.extend([value(self, false)?, value(self, false)?]),
            Atomic::CompareExchange => {
                let expected = next(self)?;
                let (expected, new) = (self.convert_quietly(expected, pointer_type).unwrap_or(expected), next(self)?);
                let new = if is_indirect { self.dereference(site, new, NodeId::NONE)? } else { new };
                operands.extend([expected, self.convert_quietly(new, ty)?]);
                next(self)?;
            }
        }
        let gives_value = matches!(atomic, Atomic::Load | Atomic::Update(..));
        let output = (is_indirect && gives_value).then(|| next(self)).transpose()?;
        let rest = Vec::from_iter(given);
        let number = |node: Option<&NodeId>| self.integer(*node?);
        let ordering = match number(rest.first()) {
            Some(0) if !is_legacy => Ordering::Relaxed,
            Some(1 | 2) if !is_legacy && atomic != Atomic::Store => Ordering::Acquire,
            Some(3) if !is_legacy && atomic != Atomic::Load => Ordering::Release,
            _ => Ordering::Sequential,
        };
        let scope = match number(rest.last()).filter(|_| name.starts_with("__scoped")) {
            Some(1) => raddle_ir::Scope::Device,
            Some(2) => raddle_ir::Scope::Block,
            _ => raddle_ir::Scope::System,
        };
        let mut access = raddle_ir::Access::aligned(ir.layout().align).with_atomic(ordering, scope);
        let (builtin, ty) = match atomic {
            Atomic::Load => (Builtin::AtomicLoad, ty),
            Atomic::Store | Atomic::Release => (Builtin::AtomicStore, Ty::VOID),
            Atomic::CompareExchange => (Builtin::CompareExchange, Ty::BOOL),
            Atomic::CompareAndSwap { gives_truth } => {
                (Builtin::CompareAndSwap, if gives_truth { Ty::BOOL } else { ty })
            }
            Atomic::Update(operation, gives_new) => {
                access = access.with_operation(self.atomic_operation(operation, ty, start)?);
                (if gives_new { Builtin::UpdateAndFetch } else { Builtin::FetchAndUpdate }, ty)
            }
        };
        let node = self.builtin_node(builtin, start, access.into(), &operands, ty);
        let Some(output) = output else { return Ok(node) };
        let target = self.dereference(site, output, NodeId::NONE)?;
        self.assign(site, [target, node])
    }

    fn atomic_operation(&mut self, operation: AtomicOperation, ty: Ty, start: Mark) -> Parsed<AtomicOperation> {
        use AtomicOperation::*;
        Ok(match (operation, self.types.ir(ty).is_float(), self.types.is_signed(ty)) {
            (Exchange, ..) => Exchange,
            (Add, true, _) => FAdd,
            (Sub, true, _) => FSub,
            (SMin, true, _) => MinNum,
            (SMax, true, _) => MaxNum,
            (_, true, _) => fail!(self, start.token, "this does not apply to `{}`", self.show(ty)),
            (SMin, _, false) => UMin,
            (SMax, _, false) => UMax,
            _ => operation,
        })
    }
}
