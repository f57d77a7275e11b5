//! Passes that know what the functions of the C library and of OpenMP do.

pub mod openmp;
pub mod shrinkwrap;
pub mod simplify;

use raddle_ir::{Function, Linkage, Module, Opcode, OpcodeSet, Type, Value};

/// Offers `rewrite` each call of a function that the module only declares, by its name. Says whether it has changed any.
///
/// An empty body stands in the module for the caller's meanwhile.
fn rewrite_calls(module: &mut Module, mut rewrite: impl FnMut(&mut Module, &mut Function, Call) -> Option<()>) -> bool {
    let mut changed = false;
    for id in module.symbols.ids() {
        let Some(mut body) = module.bodies[id].take() else { continue };
        module.bodies[id] = Some(Function::new(body.signature.clone()));
        let uses = raddle_analysis::Uses::new(&body);
        for value in &body.view(&const { OpcodeSet::of(&[Opcode::Call]) }) {
            let is_declared =
                |&callee: &_| !module.defines(callee) && module.symbols[callee].linkage == Linkage::External;
            if let Some(name) =
                body.direct_callee(value).filter(is_declared).map(|callee| module.symbols[callee].name.clone())
            {
                changed |= rewrite(module, &mut body, Call { value, name: &name, is_used: !uses.of(value).is_empty() })
                    .is_some();
            }
        }
        module.bodies[id] = Some(body);
    }
    changed
}

#[derive(Clone, Copy)]
struct Call<'a> {
    value: Value,
    name: &'a str,
    /// Whether anything needs its result.
    is_used: bool,
}

impl Call<'_> {
    /// The name of a function on `double`, also for its twin on `float`, if the call has just so many arguments of its own type.
    fn math(&self, function: &Function, arguments: usize) -> Option<&str> {
        let ty = function.ty(self.value);
        let is_uniform =
            function.arguments(self.value).map(|it| function.ty(it)).eq(std::iter::repeat_n(ty, arguments));
        match ty {
            Type::F64 if is_uniform => Some(self.name),
            Type::F32 if is_uniform => self.name.strip_suffix('f'),
            _ => None,
        }
    }
}

/// A number as a constant of `float` or `double`.
fn float(function: &mut Function, ty: Type, number: f64) -> Value {
    function.constant(ty, if ty == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits().into() })
}
