//! The explorer: one page that holds a program's source, its SSA after each pass, its final code and its views.
//!
//! All of it is JSON in the page, which `page.js` draws. A *spot* is a line of a source file, and a *row* is a line of
//! text with the spot that it came from. Steps share their rows, so one that changes little adds little.

mod code;

use std::collections::BTreeMap;

use raddle_base::{Id, Position, Table, View};
use raddle_ir::instrument::Instrument;
use raddle_ir::{Location, LocationId, Module, Origin};
use raddle_opt::{Snapshot, Switches};
use raddle_syntax::NodeId;
use rustc_hash::FxHashMap;
use serde_json::{Value as Json, json};

use crate::bug::without_panic;
use crate::names::source_name;
use crate::program::File;
use crate::query::Places;
use crate::{Analysis, Error, Remark, input_lines, instructions};

/// A file of the page, and a line of that from 1. Line 0 is nowhere.
type Spot = (usize, u32);

struct Page<'a> {
    places: Places<'a>,
    /// The names and the texts of the files that it shows.
    files: Vec<(String, String)>,
    /// For each name that has been asked about, its file if it has one.
    by_name: FxHashMap<String, Option<usize>>,
    /// The texts of files that debug information may name.
    given: &'a [File],
    /// Whether the source is what debug information names, and not the input.
    follows_debug_lines: bool,
    rows: FxHashMap<(String, Spot), usize>,
}

impl Analysis {
    /// One self-contained page of HTML, on which source, SSA and final code stand side by side.
    ///
    /// Of IR with debug information, it shows the source that this names: a header of the program with that name, or else
    /// the file.
    pub fn page(&mut self) -> Result<String, Error> {
        without_panic(|| {
            self.options.line_info = true;
            let (modules, views, has_profile) =
                (self.modules(Instrument::Nothing)?, self.views(), self.counts.is_some());
            let names = views.iter().filter(|row| has_profile || !["executed", "hot"].contains(&row.0));
            let views =
                names.map(|&(name, about)| Ok((name, about, self.view(name)?))).collect::<Result<Vec<_>, Error>>()?;
            let mut page = Page::new(self, &modules);
            let (order, nodes) = page.nodes(self, &modules);
            let bits = |view: &View<NodeId>| {
                String::from_iter(order.chunks(4).map(|four| {
                    let digit = four.iter().rfold(0, |digit, &node| 2 * digit + u32::from(view.contains(node)));
                    char::from_digit(digit, 16).unwrap_or('0')
                }))
            };
            let views = Vec::from_iter(views.iter().map(|(name, about, view)| json!([name, about, bits(view)])));
            let rank = |node: NodeId| order.partition_point(|&it| it < node);
            let scopes = self.outline.functions().into_iter().filter(|it| self.shown.contains(it.1));
            let scopes = Vec::from_iter(
                scopes.map(|(name, node)| json!([name, rank(self.outline.site(node).first), rank(node) + 1])),
            );
            let (mut functions, mut remarks) = (Vec::new(), Vec::new());
            for module in modules {
                page.compile(self, module, &mut functions, &mut remarks)?;
            }
            let heat = heat(self, &order, &nodes);
            let mut rows = Vec::from_iter(page.rows);
            rows.sort_unstable_by_key(|row| row.1);
            let rows = Vec::from_iter(rows.into_iter().map(|((text, (file, line)), _)| json!([text, file, line])));
            let data = json!({
                "files": page.files, "nodes": nodes.concat(), "views": views, "scopes": scopes,
                "rows": rows, "functions": functions, "remarks": remarks, "heat": heat,
            });
            // With no `<`, no text can end its element or start a comment.
            let data = data.to_string().replace('<', "\\u003c");
            Ok(format!(
                include_str!("page.html"),
                style = include_str!("page.css"),
                script = include_str!("page.js"),
                data = data
            ))
        })
    }
}

impl<'a> Page<'a> {
    fn new(analysis: &'a Analysis, modules: &[Module]) -> Self {
        let (places, given) = (Places::new(&analysis.files), &analysis.program.headers[..]);
        let mut page = Self {
            places,
            files: Vec::new(),
            by_name: FxHashMap::default(),
            given,
            follows_debug_lines: true,
            rows: FxHashMap::default(),
        };
        let functions = modules.iter().flat_map(Module::functions).filter(|_| analysis.language().is_none());
        let mut own = functions.filter_map(|(_, body)| body.locations.get(body.origin.location));
        page.follows_debug_lines = own.any(|location| page.debug_file(location).is_some());
        if !page.follows_debug_lines {
            // The first file comes first, and a header only if it has code.
            let with_nodes =
                analysis.shown.iter().filter_map(|node| page.places.file(analysis.outline.site(node).anchor));
            for index in std::collections::BTreeSet::from_iter([0].into_iter().chain(with_nodes)) {
                let (name, text) = &analysis.files[index];
                page.add_file(name, Some(text));
            }
        }
        page
    }

    fn add_file(&mut self, name: &str, text: Option<&[u8]>) -> Option<usize> {
        let text =
            text.map(|text| String::from_utf8_lossy(text.strip_prefix(raddle_base::BYTE_ORDER_MARK).unwrap_or(text)));
        let file = text.map(|text| self.files.push((name.into(), text.into()))).map(|()| self.files.len() - 1);
        *self.by_name.entry(name.into()).or_insert(file)
    }

    fn debug_file(&mut self, location: &Location) -> Option<usize> {
        self.named_file(
            &std::path::Path::new(&location.scope.directory).join(&location.scope.file).to_string_lossy(),
            &location.scope.file,
        )
    }

    /// Debug information has a file by its path, and may spell that otherwise than the input does.
    fn named_file(&mut self, path: &str, name: &str) -> Option<usize> {
        if let Some(&known) = self.by_name.get(name).or(self.by_name.get(path)) {
            return known;
        }
        let given = self.given.iter().find(|file| file.0 == path || file.0 == name).map(|file| file.1.clone());
        let text = self.follows_debug_lines.then(|| given.or_else(|| crate::line::read_source(path))).flatten();
        self.add_file(path, text.as_deref())
    }

    fn at_position(&self, position: Position) -> Option<Spot> {
        let lines = &self.places.0[self.places.file(position)?];
        Some(((*self.by_name.get(lines.source.name)?)?, lines.line(position)))
    }

    /// Code that was inlined from a file which is not shown belongs to its call.
    fn spot(&mut self, origin: Origin, locations: &Table<LocationId, Location>) -> Spot {
        let direct = self.at_position(origin.position);
        let mut chain = std::iter::successors(locations.get(origin.location), |it| locations.get(it.inlined_at));
        direct
            .or_else(|| chain.find_map(|it| Some((self.debug_file(it)?, it.line)).filter(|spot| spot.1 > 0)))
            .unwrap_or_default()
    }

    /// The nodes that a file shows, and for each its file, its line and column, and the line and column of its end.
    fn nodes(&mut self, analysis: &Analysis, modules: &[Module]) -> (Vec<NodeId>, Vec<[u32; 5]>) {
        let instructions = if self.follows_debug_lines { instructions::nodes(&modules[0]) } else { Vec::new() };
        let placed = analysis.shown.iter().filter_map(|node| {
            if let Some(&(id, value)) = instructions.get(node.index()) {
                let body = modules[0].bodies[id].as_ref()?;
                let (file, line) =
                    self.spot(value.some().map_or(body.origin, |value| body.origin(value)), &body.locations);
                return (line > 0).then_some((node, [file as u32, line, 1, line + 1, 1]));
            }
            let (file, range) = self.places.extent(&*analysis.outline, node)?;
            let lines = &self.places.0[file];
            let [start, end] =
                [range.start, range.end].map(|offset| lines.line_and_column(lines.source.position(offset)));
            Some((node, [(*self.by_name.get(lines.source.name)?)? as u32, start.0, start.1, end.0, end.1]))
        });
        placed.unzip()
    }

    /// Optimizes and compiles a module, and adds its own functions with each step that changes them.
    fn compile(
        &mut self,
        analysis: &Analysis,
        mut module: Module,
        functions: &mut Vec<Json>,
        remarks: &mut Vec<Json>,
    ) -> Result<(), Error> {
        if let Some(lines) = self.places.0.first().filter(|_| module.is_for_gpu() && !self.follows_debug_lines) {
            input_lines::attach(&mut module, lines.source);
        }
        let mut steps = BTreeMap::<String, (Spot, Vec<(&str, Vec<usize>)>)>::new();
        for (id, body) in module.functions() {
            let origin = Origin { position: body.origin.position.or(module.symbols[id].position), ..body.origin };
            let (spot, first) =
                (self.spot(origin, &body.locations), Snapshot::new("(read)", &module.symbols, id, body));
            steps.extend(
                (spot.1 > 0 || module.symbols[id].name == "main")
                    .then(|| (first.function.clone(), (spot, vec![self.step(first)]))),
            );
        }
        let switches = Switches { snapshots: true, remarks: true, ..Switches::default() };
        let mut report = analysis.program.run_passes(&mut module, &analysis.options, None, switches)?;
        for snapshot in std::mem::take(&mut report.snapshots) {
            let Some((_, steps)) = steps.get_mut(&snapshot.function) else { continue };
            let step = self.step(snapshot);
            steps.extend(steps.last().is_none_or(|last| last.1 != step.1).then_some(step));
        }
        let files = if analysis.language().is_none() { [&analysis.files[..], &[]] } else { [&[], &analysis.files[..]] };
        let said = crate::remark::explain(
            &Vec::from_iter(report.remarks.iter().filter(|it| !it.is_routine)),
            files[0],
            files[1],
        );
        remarks.extend(said.iter().filter_map(|remark| self.remark(remark)));
        let (kind, mut code) = code::of(self, analysis, module)?;
        let mut steps = Vec::from_iter(steps);
        steps.sort_by_key(|(_, (spot, _))| *spot);
        for (symbol, (spot, steps)) in steps {
            let steps = Vec::from_iter(steps.iter().map(|(pass, rows)| json!([pass, runs(rows)])));
            let code = runs(&code.remove(&symbol).unwrap_or_default());
            functions
                .push(json!({"name": source_name(&symbol), "spot": spot, "steps": steps, "kind": kind, "code": code}));
        }
        Ok(())
    }

    fn step(&mut self, Snapshot { pass, lines, locations, .. }: Snapshot) -> (&'static str, Vec<usize>) {
        let rows = lines.into_iter().map(|(text, origin)| {
            let spot = self.spot(origin, &locations);
            self.row(text, spot)
        });
        (pass, rows.collect())
    }

    fn row(&mut self, text: String, spot: Spot) -> usize {
        let next = self.rows.len();
        *self.rows.entry((text, spot)).or_insert(next)
    }

    fn remark(&mut self, remark: &Remark) -> Option<Json> {
        let is_named = |name: &str, line: &crate::Line| std::path::Path::new(name).ends_with(line.file());
        let (file, line) = remark
            .lines()
            .iter()
            .find_map(|line| Some((self.files.iter().position(|it| is_named(&it.0, line))?, line)))?;
        Some(json!([file, line.number(), remark.pass(), remark.message()]))
    }
}

/// For each line that has a node, how often the busiest of those has run.
fn heat(analysis: &Analysis, order: &[NodeId], nodes: &[[u32; 5]]) -> Vec<(u32, u32, u64)> {
    let mut lines = BTreeMap::<(u32, u32), u64>::new();
    for (counts, (node, place)) in analysis.counts.iter().cycle().zip(order.iter().zip(nodes)) {
        // What spans lines is counted where it ends, or not at all.
        if place[1] == place[3] || place[4] == 1 {
            let most = lines.entry((place[0], place[1])).or_default();
            *most = counts[node.index()].max(*most);
        }
    }
    lines.into_iter().map(|((file, line), count)| (file, line, count)).collect()
}

/// Numbers, as the first and the length of each rising run.
fn runs(numbers: &[usize]) -> Vec<usize> {
    numbers.chunk_by(|a, b| a + 1 == *b).flat_map(|run| [run[0], run.len()]).collect()
}
