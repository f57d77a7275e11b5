//! Folding.
use crate::*;
pub(crate) fn fold(_: &mut Builder, _: Inst) -> Option<Value> {
    None
}
pub(crate) fn vector(_: &mut Builder, _: Type, _: &[Value]) -> Option<Value> {
    None
}
