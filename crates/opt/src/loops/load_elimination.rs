//! Hands the next iteration what this one stores for it, in place of a load.
//!
//! ```text
//! for (...) a[i + 1] = a[i] + b[i];    =>    x = a[0]; for (...) a[i + 1] = x = x + b[i];
//! ```
//!
//! Every iteration must make both accesses, and no other store may touch what is loaded.

use raddle_analysis::{Dependence, Stream};
use raddle_base::Result;
use raddle_ir::{Builder, Function, Value};

use super::counted::Counted;
use super::one_by_one::{self, Edit, Site};
use crate::manager::pass::Context;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    one_by_one::run(function, context, "this loop carries a stored value to its next iteration", look)
}

fn look<'a>(function: &Function, site: &'a Site<'a>) -> Option<Edit<'a>> {
    let this =
        Counted::of(function, site.forest, site.shape).ok().filter(|_| site.forest.loops.height(site.shape.id) == 0)?;
    let loads =
        this.streams.iter().filter(|it| !it.writes && it.step.abs() >= it.size && this.is_certain(function, it));
    let pairs = Vec::from_iter(loads.filter_map(|load| Some((load.clone(), source(function, site, &this, load)?))));
    (!pairs.is_empty()).then_some(Box::new(move |function: &mut Function| {
        for (load, store) in pairs {
            let (inst, origin) = (function.inst(load.access), function.origin(load.access));
            let builder = &mut Builder::before(function, function.terminator(site.shape.entry));
            let address = this.first_address(builder, &load);
            let (first, stored) = (builder.load(inst.ty, address, inst.access()), builder.operand(store, 1));
            let phi = function.add_phi(site.shape.header, inst.ty, origin);
            function.set_incoming(phi, &[(site.shape.entry, first), (site.shape.latch, stored)]);
            function.replace(load.access, phi);
        }
    }))
}

/// The one store that a load depends on, if that is an iteration ahead of it.
fn source(function: &Function, site: &Site, this: &Counted, load: &Stream) -> Option<Value> {
    let dependences = this.streams.iter().map(|other| (other, load.dependence(other, function, site.aliases)));
    let [(store, dependence)] = Vec::from_iter(dependences.filter(|it| it.1 != Dependence::None))[..] else {
        return None;
    };
    let is_alike = function.ty(function.operand(store.access, 1)) == function.ty(load.access);
    (dependence == Dependence::Distance(load.step) && is_alike && this.is_certain(function, store))
        .then_some(store.access)
}
