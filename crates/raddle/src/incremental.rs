//! Compiles a program for memory again and again, and each time only the functions that would come out differently.
//!
//! Each function is a module of its own, with copies of the small functions and constants that it may take in. The text
//! of all those is its key. What was private to a file is told apart by its name, so the loader can join the pieces.

use std::hash::{BuildHasher, Hash};

use raddle_base::{Table, parallel};
use raddle_ir::{Entity, Function, Inlining, Linkage, Module, Symbol, SymbolId, print};
use raddle_opt::Switches;
use raddle_x64::{Destination, Image};
use rustc_hash::FxHashMap;

use crate::bug::without_panic;
use crate::tuning::Tuning;
use crate::{Error, ErrorKind, OptLevel, Options, Program};

/// A callee is copied in if it has no more values than this, and is no more calls away.
const SMALL: usize = 60;
const DEPTH: usize = 2;

type Key = [u64; 2];

/// The code of a program, from one build to the next.
#[derive(Default)]
pub struct Pieces {
    keys: Vec<Key>,
    /// The images of the build under way.
    pub images: Vec<Image>,
    /// The names of the functions that it has compiled.
    pub compiled: Vec<String>,
    earlier: FxHashMap<Key, Image>,
    files: usize,
    hashers: [std::hash::RandomState; 2],
}

impl Pieces {
    /// Starts another build. What the last one has not used is forgotten, unless that did not end well.
    pub fn start_over(&mut self, has_succeeded: bool) {
        self.earlier.retain(|_, _| !has_succeeded);
        self.earlier.extend(self.keys.drain(..).zip(self.images.drain(..)));
        (self.compiled, self.files) = (Vec::new(), 0);
    }

    /// Adds a file to the build.
    pub fn add(&mut self, program: &mut Program, options: &Options, tuning: &mut Tuning) -> Result<(), Error> {
        without_panic(|| {
            let mut module = program.read(options, tuning)?;
            self.files += 1;
            make_public(&mut module, self.files);
            let optimizes = options.opt_level > OptLevel::O0 || program.is_always_optimized();
            let ids = Vec::from_iter(module.symbols.ids());
            let threads = options.threads_for(program.size(&module));
            let texts = Table::<SymbolId, Key>::from(parallel::map(threads, ids, |(), id| self.key(text(&module, id))));
            let is_own =
                |id: SymbolId| module.defines(id) && module.symbols[id].linkage != Linkage::AvailableExternally;
            let (functions, variables): (Vec<_>, Vec<_>) =
                module.symbols.ids().filter(|&id| is_own(id)).partition(|&id| module.bodies[id].is_some());
            let pieces = functions
                .iter()
                .map(|&id| (vec![id], taken_in(&module, id, optimizes)))
                .chain([(variables, Vec::new())]);
            let mut new = Vec::new();
            for (own, copies) in pieces {
                let key = self.key([&own, &copies].map(|ids| Vec::from_iter(ids.iter().map(|&id| texts[id]))));
                match self.earlier.remove(&key) {
                    Some(image) => self.keep(key, image),
                    None => new.push((key, own, copies)),
                }
            }
            let names = new.iter().flat_map(|piece| &piece.1).filter(|&&id| module.bodies[id].is_some());
            self.compiled
                .extend(names.map(|&id| module.symbols[id].name.split('$').next().unwrap_or_default().to_owned()));
            let (program, back_end) = (
                &*program,
                raddle_x64::Options { optimizes, destination: Destination::Memory, threads: 1, ..Default::default() },
            );
            let (pipeline, verify_each) = (tuning.pipeline.as_ref(), tuning.switches.verify_each);
            let images = parallel::map(threads, new, |(), (key, own, copies)| {
                let mut piece = piece(&module, &own, &copies);
                program.run_passes(&mut piece, options, pipeline, Switches { verify_each, ..Switches::default() })?;
                let image = raddle_x64::compile(&mut piece, &back_end);
                image.map(|image| (key, image)).map_err(|error| program.locate(ErrorKind::Compilation, &error))
            });
            images.into_iter().try_for_each(|made| made.map(|(key, image)| self.keep(key, image)))
        })
    }

    fn keep(&mut self, key: Key, image: Image) {
        self.keys.push(key);
        self.images.push(image);
    }

    fn key(&self, what: impl Hash) -> Key {
        self.hashers.each_ref().map(|hasher| hasher.hash_one(&what))
    }
}

/// Gives each private symbol a name that no other file has, and that an edit elsewhere in this one leaves alone.
fn make_public(module: &mut Module, file: usize) {
    let mut counts = FxHashMap::<String, usize>::default();
    for symbol in module.symbols.items_mut().iter_mut().filter(|symbol| symbol.linkage == Linkage::Internal) {
        let stem = symbol.name.rsplit_once('$').map_or(&*symbol.name, |(stem, _)| stem);
        let contents = symbol.variable().filter(|it| it.is_constant).and_then(|it| it.initializer.as_ref());
        let stem = format!("{stem}${file}.{:x}", rustc_hash::FxBuildHasher.hash_one(contents.map(|it| &it.bytes)));
        let count = counts.entry(stem.clone()).or_default();
        (symbol.name, symbol.linkage, *count) = (format!("{stem}.{count}"), Linkage::External, *count + 1);
    }
}

/// All that the code of a symbol depends on by itself: its definition, and the declarations of what that names.
fn text(module: &Module, id: SymbolId) -> (String, Option<String>) {
    let placement = module.symbols[id].placement.as_ref().map(|it| format!("{it:?}"));
    (if module.defines(id) { print::module(&piece(module, &[id], &[])) } else { String::new() }, placement)
}

fn references(module: &Module, id: SymbolId) -> Vec<SymbolId> {
    let in_data = module.symbols[id].relocations().iter().map(|relocation| relocation.symbol);
    in_data.chain(module.bodies[id].iter().flat_map(Function::referenced_symbols)).collect()
}

/// The definitions that a function's code may come to hold.
fn taken_in(module: &Module, id: SymbolId, optimizes: bool) -> Vec<SymbolId> {
    let (mut found, mut done) = (vec![(id, 0)], 0);
    while let Some(&(user, depth)) = found.get(done) {
        done += 1;
        for used in references(module, user)
            .into_iter()
            .filter(|&it| module.defines(it) && !module.symbols[it].linkage.is_replaceable())
        {
            let is_near = optimizes && depth < DEPTH;
            let is_wanted = match (&module.symbols[used].entity, &module.bodies[used]) {
                (Entity::Function(info), Some(body)) => {
                    info.inlining == Inlining::Always || (is_near && body.value_count() <= SMALL)
                }
                (Entity::Variable(variable), _) => {
                    is_near && variable.is_constant && variable.layout.size <= 8 * SMALL as u64
                }
                _ => false,
            };
            found.extend((is_wanted && found.iter().all(|it| it.0 != used)).then_some((used, depth + 1)));
        }
    }
    found[1..].iter().map(|it| it.0).collect()
}

/// A module that defines some symbols, has copies of others, and declares whatever those name.
fn piece(module: &Module, own: &[SymbolId], copies: &[SymbolId]) -> Module {
    let mut order = [own, copies].concat();
    let mut numbers = FxHashMap::from_iter(order.iter().copied().zip((0..).map(SymbolId)));
    for used in Vec::from_iter(order.iter().flat_map(|&id| references(module, id))) {
        numbers.entry(used).or_insert_with(|| {
            order.push(used);
            SymbolId(order.len() as u32 - 1)
        });
    }
    let mut piece = Module::for_host();
    for (index, &id) in order.iter().enumerate() {
        let (original, is_defined) = (&module.symbols[id], index < own.len() + copies.len());
        let entity = match &original.entity {
            Entity::Variable(variable) if !is_defined => Entity::Variable(raddle_ir::Variable {
                thread_local: variable.thread_local,
                ..raddle_ir::Variable::declared(variable.space, variable.layout)
            }),
            entity => entity.clone(),
        };
        let (placement, linkage) = match () {
            _ if index < own.len() => (original.placement.clone(), original.linkage),
            _ if is_defined => (None, Linkage::AvailableExternally),
            _ => (None, if module.defines(id) { Linkage::External } else { original.linkage }),
        };
        let mut symbol = Symbol {
            placement,
            used: index < own.len(),
            ..Symbol::new(original.name.clone(), linkage, original.position, entity)
        };
        let mut body = module.bodies[id].as_ref().filter(|_| is_defined).cloned();
        // A constant that nothing uses may name any symbol.
        let renumber = |old| numbers.get(&old).copied().unwrap_or(SymbolId(0));
        symbol.remap_symbols(renumber);
        body.iter_mut().for_each(|body| body.remap_symbols(renumber));
        piece.add(symbol, body);
    }
    piece
}
