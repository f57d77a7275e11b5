//! The final code of each function, as rows: PTX by its line tables, and x86-64 by its origins.

use iced_x86::{Decoder, DecoderOptions, FlowControl, Formatter, IntelFormatter};
use raddle_ir::Module;
use raddle_x64::Listing;
use rustc_hash::FxHashMap;

use super::{Page, Spot};
use crate::machine::Gpu;
use crate::{Analysis, Error, ErrorKind, OptLevel};

type BySymbol = FxHashMap<String, Vec<usize>>;

/// Also gives what the code is called.
pub fn of(page: &mut Page, analysis: &Analysis, mut module: Module) -> Result<(&'static str, BySymbol), Error> {
    let failed = |error| analysis.program.locate(ErrorKind::Compilation, &error);
    if module.is_for_gpu() {
        let gpu = Gpu::new(&module, &analysis.options, 0);
        return Ok(("PTX", ptx(page, &raddle_ptx::emit(&mut module, &gpu.0).map_err(failed)?)));
    }
    let optimizes = analysis.options.opt_level > OptLevel::O0;
    let options = raddle_x64::Options { optimizes, keeps_origins: true, threads: 1, ..Default::default() };
    let image = raddle_x64::compile(&mut module, &options).map_err(failed)?;
    let names = FxHashMap::from_iter(image.listings().map(|listing| (listing.start, listing.name)));
    Ok((
        "x86-64",
        image.listings().map(|listing| (listing.name.to_owned(), machine_code(page, &listing, &names))).collect(),
    ))
}

fn ptx(page: &mut Page, text: &str) -> BySymbol {
    let declared = text.lines().filter_map(|line| line.trim_start().strip_prefix(".file")?.trim().split_once(' '));
    let files = FxHashMap::from_iter(declared.filter_map(|(number, name)| {
        let name = name.trim().trim_matches('"');
        Some((number, page.named_file(name, name)?))
    }));
    let (mut functions, mut name, mut rows, mut spot) = (BySymbol::default(), None, Vec::new(), Spot::default());
    for line in text.lines() {
        if let Some(places) = line.trim_start().strip_prefix(".loc\t") {
            // An inlined line comes first, and then that of its call.
            let mut places = places.split("inlined_at").map(|place| {
                let mut words = place.split_whitespace();
                Some((*files.get(words.next()?)?, words.next()?.parse().ok()?))
            });
            spot = places.find_map(|place| place).unwrap_or(if line.contains("inlined_at") {
                spot
            } else {
                Spot::default()
            });
            continue;
        } else if line.starts_with('.') && (line.contains(".entry ") || line.contains(".func ")) {
            let head = line.trim_end_matches([')', ';']).trim_end_matches('(');
            (name, spot) = (head.rsplit(' ').next(), Spot::default());
            rows.clear();
        }
        let is_instruction = line.starts_with('\t') && !line.trim_start().starts_with('.');
        rows.push(
            page.row(
                line.replacen('\t', "  ", 1).replace('\t', " "),
                if is_instruction { spot } else { Spot::default() },
            ),
        );
        functions.extend(name.take_if(|_| line == "}").map(|name| (name.to_owned(), std::mem::take(&mut rows))));
    }
    functions
}

/// `names` has the functions of its section, by where they start.
fn machine_code(page: &mut Page, listing: &Listing, names: &FxHashMap<u64, &str>) -> Vec<usize> {
    let mut formatter = IntelFormatter::new();
    let style = formatter.options_mut();
    style.set_space_after_operand_separator(true);
    style.set_branch_leading_zeros(false);
    style.set_show_branch_size(false);
    style.set_hex_prefix("0x");
    style.set_hex_suffix("");
    style.set_uppercase_hex(false);
    let rows = Decoder::with_ip(64, listing.bytes, 0, DecoderOptions::NONE).into_iter().map(|instruction| {
        let (start, end, mut text) = (instruction.ip() as u32, instruction.next_ip() as u32, String::new());
        formatter.format(&instruction, &mut text);
        let later = &listing.references[listing.references.partition_point(|it| it.0 < start)..];
        let target = listing.start.wrapping_add(instruction.near_branch_target());
        let is_away = instruction.flow_control() == FlowControl::Call
            || instruction.near_branch_target() >= listing.bytes.len() as u64;
        let callee = names
            .get(&target)
            .filter(|_| is_away && instruction.near_branch_target() != 0 || instruction.is_call_near());
        if let Some(name) = later.first().filter(|it| it.0 < end).map(|it| &it.1).or(callee) {
            text = match text.split_once('[').zip(text.rsplit_once(']')) {
                Some(((before, _), (_, after))) => format!("{before}[{name}]{after}"),
                None => format!("{} {name}", text.split(' ').next().unwrap_or_default()),
            };
        }
        let origin = listing.origins[..listing.origins.partition_point(|it| it.0 <= start)].last();
        let spot = origin.and_then(|it| page.at_position(it.1)).unwrap_or_default();
        page.row(format!("{start:5x}  {text}"), spot)
    });
    rows.collect()
}
