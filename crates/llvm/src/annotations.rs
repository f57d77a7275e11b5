//! What named metadata and string attributes say of kernels, variables and the module.

use raddle_base::Result;
use raddle_ir::{LoopHints, Unroll, VariableKind};
use rustc_hash::FxHashSet;

use crate::attributes::{self, Marks, Setting};
use crate::constants::Operand;
use crate::debug::NodeId;
use crate::unit::{GlobalKind, Prototype, Unit};

/// An element of a metadata tuple.
pub enum Item {
    Null,
    Node(NodeId),
    String(Vec<u8>),
    Constant(Operand),
}

/// A decoder, as it gives out metadata.
pub trait Tuples {
    fn unit(&mut self) -> &mut Unit;
    /// The elements of a node: none, if it is no tuple.
    fn tuple(&mut self, node: NodeId) -> Result<Vec<Item>>;
}

/// Takes in the named metadata `name`. `nodes` gives its list, if that is needed.
pub fn apply<D: Tuples>(decoder: &mut D, name: &[u8], nodes: impl FnOnce(&mut D) -> Result<Vec<NodeId>>) -> Result<()> {
    let apply = match name {
        b"nvvm.annotations" => annotation,
        b"nvvmir.version" => version,
        b"llvm.ident" => producer,
        b"llvm.module.flags" => module_flag,
        _ => return Ok(()),
    };
    let mut seen = FxHashSet::default();
    for node in nodes(decoder)?.into_iter().filter(|&node| seen.insert(node)) {
        let items = decoder.tuple(node)?;
        apply(decoder, &items)?;
    }
    Ok(())
}

/// `!{ptr @global, !"key", i32 value, !"key", i32 value, ...}`
fn annotation(decoder: &mut dyn Tuples, items: &[Item]) -> Result<()> {
    let [Item::Constant(subject), pairs @ ..] = items else { return Ok(()) };
    let Some(id) = decoder.unit().global_behind(*subject) else { return Ok(()) };
    for pair in pairs.chunks(2) {
        let [Item::String(key), value] = pair else { refuse!("an annotation must be pairs of a string and a value") };
        let values = match value {
            Item::Node(list) => decoder.tuple(*list).map(|list| numbers(decoder.unit(), &list))?,
            _ => numbers(decoder.unit(), std::slice::from_ref(value)),
        };
        for value in values {
            match &mut decoder.unit().globals[id].kind {
                GlobalKind::Function(prototype) => annotate(prototype, key, value)?,
                GlobalKind::Variable(storage) if value != 0 => {
                    storage.kind = variable_kind(key).unwrap_or(storage.kind)
                }
                _ => {}
            }
        }
    }
    Ok(())
}

fn version(decoder: &mut dyn Tuples, items: &[Item]) -> Result<()> {
    let unit = decoder.unit();
    if unit.module.nvvm_version.is_empty() {
        unit.module.nvvm_version = numbers(unit, items);
    }
    Ok(())
}

/// `!{!"clang version 22.1.8"}`
fn producer(decoder: &mut dyn Tuples, items: &[Item]) -> Result<()> {
    /// libdevice was made by this clang. It is NVVM IR, and so is what NVIDIA's tools link it into.
    const LIBDEVICE: &str = "clang version 3.";
    if let [Item::String(name)] = items {
        let name = String::from_utf8_lossy(name);
        decoder.unit().has_llvm_producer |=
            name.contains("rustc version") || (name.contains("clang version") && !name.contains(LIBDEVICE));
    }
    Ok(())
}

/// `!{i32 behaviour, !"key", value}`
fn module_flag(decoder: &mut dyn Tuples, items: &[Item]) -> Result<()> {
    let unit = decoder.unit();
    if let [_, Item::String(key), value @ ..] = items
        && key == b"nvvm-reflect-ftz"
        && let [value] = numbers(unit, value)[..]
    {
        unit.module.set_reflect("__CUDA_FTZ", value);
    }
    Ok(())
}

/// What a property of `!llvm.loop`, with the number after its name, says.
pub fn loop_hints(name: &[u8], number: Option<u64>) -> LoopHints {
    let unroll = match (name.strip_prefix(b"llvm.loop.unroll."), number) {
        (Some(b"disable"), _) | (Some(b"count"), Some(1)) => Unroll::Never,
        (Some(b"count"), Some(count @ 2..)) => Unroll::Count(count.try_into().unwrap_or(u32::MAX)),
        (Some(b"enable"), _) => Unroll::Enable,
        (Some(b"full"), _) => Unroll::Full,
        (Some(b"runtime.disable"), _) => Unroll::NotAtRunTime,
        _ => Unroll::Default,
    };
    LoopHints { unroll, must_progress: name == b"llvm.loop.mustprogress" }
}

fn numbers(unit: &Unit, items: &[Item]) -> Vec<u32> {
    let number = |item: &Item| if let Item::Constant(operand) = item { unit.tables.literal(*operand) } else { None };
    items.iter().filter_map(number).map(|number| number as u32).collect()
}

fn variable_kind(key: &[u8]) -> Option<VariableKind> {
    Some(match key {
        b"managed" => VariableKind::Managed,
        b"texture" => VariableKind::Texture,
        b"surface" => VariableKind::Surface,
        b"sampler" => VariableKind::Sampler,
        _ => return None,
    })
}

fn annotate(prototype: &mut Prototype, key: &[u8], value: u32) -> Result<()> {
    let bounds = &mut prototype.bounds;
    let param = |number: u32| (number as usize).wrapping_sub(1);
    match key {
        b"kernel" => prototype.is_kernel |= value != 0,
        b"minctasm" => bounds.min_blocks = value,
        b"maxnreg" => bounds.max_registers = value,
        b"maxclusterrank" | b"cluster_max_blocks" => bounds.max_cluster_blocks = value,
        b"blocksareclusters" => bounds.blocks_are_clusters = value != 0,
        b"grid_constant" => {
            let Some(formal) = prototype.params.get_mut(param(value)) else { refuse!("there is no parameter {value}") };
            formal.attributes.marks |= Marks::GRID_CONSTANT;
        }
        // The upper half is the number of a parameter, or zero for the result.
        b"align" => {
            let formal = if value >> 16 == 0 {
                Some(&mut prototype.result)
            } else {
                prototype.params.get_mut(param(value >> 16))
            };
            let Some(formal) = formal else { refuse!("there is no parameter {}", value >> 16) };
            formal.attributes.stack_align = attributes::alignment((value & 0xffff).into())?;
        }
        [name @ .., axis @ b'x'..=b'z'] => {
            let dimensions = match name {
                b"maxntid" => &mut bounds.max_threads,
                b"reqntid" => &mut bounds.required_threads,
                b"cluster_dim_" => &mut bounds.cluster_dimensions,
                _ => return Ok(()),
            };
            dimensions[usize::from(axis - b'x')] = value;
            bounds.explicit_cluster |= name == b"cluster_dim_";
        }
        _ => {}
    }
    Ok(())
}

/// Takes in string attributes such as `"nvvm.maxntid"="128,2"`, which is how newer LLVM spells annotations.
pub fn apply_settings(prototype: &mut Prototype, settings: &[Setting]) -> Result<()> {
    for (key, values) in settings {
        let keys: &[&str] = match key.as_str() {
            "maxntid" => &["maxntidx", "maxntidy", "maxntidz"],
            "reqntid" => &["reqntidx", "reqntidy", "reqntidz"],
            "cluster_dim" => &["cluster_dim_x", "cluster_dim_y", "cluster_dim_z"],
            "minctasm" | "maxnreg" | "maxclusterrank" => &[key],
            "kernel" | "blocksareclusters" => {
                annotate(prototype, key.as_bytes(), 1)?;
                continue;
            }
            _ => continue,
        };
        for (name, value) in keys.iter().zip(values.split(',')) {
            let Ok(value) = value.trim().parse() else { refuse!("the attribute `nvvm.{key}` must hold numbers") };
            annotate(prototype, name.as_bytes(), value)?;
        }
    }
    Ok(())
}
