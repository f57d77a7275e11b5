//! Checks that a module's data layout is the one that [`raddle_ir::Layout`] computes.

use raddle_base::Result;
use raddle_ir::{AddressSpace, Type};

use crate::types::Types;

/// The layout that the specification of NVVM IR asks for. It is too common, and too long, to check each time.
const NVVM: &str = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-\
                    v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64";

/// The parts that make pointers into a small space short, as Triton and `clang -fcuda-short-ptr` do.
const SHORT_POINTERS: [(&str, AddressSpace); 5] = [
    ("p3:32:32", AddressSpace::SHARED),
    ("p4:32:32", AddressSpace::CONSTANT),
    ("p5:32:32", AddressSpace::LOCAL),
    ("p7:32:32", AddressSpace::SHARED_CLUSTER),
    ("p101:32:32", AddressSpace::PARAM),
];

/// Refuses a layout that differs from ours, but for the older alignment of `i128`, which `types` then follows, and for short
/// pointers. Those become long ones, which only memory and other modules could tell, so `types` keeps them out of both.
pub fn adopt(layout: &mut String, triple: &str, types: &mut Types) -> Result<()> {
    if triple.starts_with("nvptx-") || triple == "nvptx" {
        refuse!("the 32-bit target `nvptx` is not supported: use `nvptx64`");
    }
    types.widest_int_align = 16;
    if layout.is_empty() || layout == NVVM {
        return Ok(());
    }
    for (part, space) in SHORT_POINTERS.into_iter().filter(|_| triple.is_empty() || triple.starts_with("nvptx64")) {
        let is_short = |it: &&str| it.strip_prefix(part).is_some_and(|rest| matches!(rest, "" | ":32" | ":32:32"));
        if layout.split('-').any(|it| is_short(&it)) {
            *layout = Vec::from_iter(layout.split('-').filter(|it| !is_short(it))).join("-");
            types.short_spaces.push(space);
        }
    }
    if let Some(part) = layout.split('-').find(|part| !agrees(part)) {
        refuse!(
            "the data layout is not supported, because of `{}`: it must be little-endian, with 64-bit pointers and \
             natural alignments",
            part.escape_debug()
        );
    }
    let mentions = |start| layout.split('-').any(|part| part.starts_with(start));
    if !mentions("i64:") {
        refuse!("the data layout is not supported: it lacks `i64:64`");
    }
    // LLVM itself adds `i128:128` to older layouts of x86-64.
    let has_i128 = mentions("i128:") || triple.starts_with("x86_64");
    types.widest_int_align = if mentions("i256:256") {
        32
    } else if has_i128 {
        16
    } else {
        8
    };
    Ok(())
}

fn agrees(part: &str) -> bool {
    let Some((letter, numbers)) = part.split_at_checked(1) else { return false };
    let mut numbers = numbers.split(':').map(|number| if number.is_empty() { Some(0) } else { number.parse().ok() });
    let [first, second, third]: [Option<u64>; 3] = std::array::from_fn(|_| numbers.next().flatten());
    match (letter, first) {
        ("E", _) => false,
        ("p", Some(space)) => AddressSpace::new(space).is_none_or(|space| {
            let bits = Some(Type::pointer(space).bits().into());
            second == bits && third == bits
        }),
        ("i", Some(bits)) if bits > Type::MAX_INT_BITS.into() => true,
        ("i" | "f" | "v", Some(bits)) => second == bits.max(8).checked_next_power_of_two(),
        ("a", _) => matches!(second, Some(0 | 8)),
        ("P", space) => space == Some(0),
        _ => true,
    }
}
