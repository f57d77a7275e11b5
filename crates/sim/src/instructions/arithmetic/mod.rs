//! Arithmetic.

use raddle_base::Result;

use crate::code::Update;
use crate::decode::Decoder;
use crate::types::{Space, Type};

pub(crate) fn lowering(_name: &str) -> Option<fn(&mut Decoder) -> Result<()>> {
    None
}

pub(crate) fn atomic_update(operation: &str, _: Type, _: Space) -> Option<Update> {
    (operation == "exch").then(|| Box::new(|_, new, _| new) as Update)
}
