"use strict";
// Draws the data of `explore/mod.rs`. Text only ever becomes text nodes, and only the rows in sight become elements.

const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const ROW = 18, MOST_BLOCKS = 600, REMARK_WIDTH = 54;
const spotOf = (file, line) => line && file * 2 ** 32 + line;
const nodeCount = data.nodes.length / 5;
const state = { file: 0, function: 0, step: 0, lit: 0, marks: new Map(), matches: [], match: -1 };

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function append(map, key, item) {
  if (!map.has(key)) map.set(key, []);
  map.get(key).push(item);
}

// A list of rows that scrolls. Each row is {text, spot, kind}.
class Pane {
  constructor(id, contents) {
    Object.assign(this, { box: byId(id), sheet: element("div", "sheet"), rows: [], first: new Map(), contents });
    this.box.append(this.sheet);
    this.box.onscroll = () => this.draw();
    this.box.onmousemove = event => point(this.rows[event.target.closest(".row")?.dataset.index]?.spot ?? 0, this);
    new ResizeObserver(() => {
      this.scrollTo(this.pending);
      this.draw();
    }).observe(this.box);
  }

  show(rows) {
    this.rows = rows;
    this.first.clear();
    rows.forEach((row, index) => this.first.has(row.spot) || this.first.set(row.spot, index));
    this.sheet.style.height = `${rows.length * ROW}px`;
    this.draw();
  }

  range() {
    const start = Math.floor(this.box.scrollTop / ROW);
    return [start, start + Math.ceil(this.box.clientHeight / ROW)];
  }

  draw() {
    const [start, end] = this.range();
    this.sheet.style.paddingTop = `${start * ROW}px`;
    this.sheet.replaceChildren(...this.rows.slice(start, end + 1).map((row, offset) => {
      const made = element("div", `row ${row.kind ?? ""}`, ...this.contents(row));
      made.classList.toggle("lit", row.spot > 0 && row.spot === state.lit);
      made.dataset.index = start + offset;
      return made;
    }));
  }

  scrollTo(index) {
    // A frame's script may run before the frame has a size, and nothing scrolls until then.
    this.pending = this.box.clientHeight ? undefined : index;
    const [start, end] = this.range();
    if (index >= 0 && (index < start || index >= end - 1)) this.box.scrollTop = index * ROW - this.box.clientHeight / 3;
  }

  reveal(spot) {
    if (spot && !this.rows.slice(...this.range()).some(row => row.spot === spot)) this.scrollTo(this.first.get(spot));
  }
}

// The source, with its remarks, its heat and the marks of a query.

const heat = new Map(data.heat.map(([file, line, count]) => [spotOf(file, line), count]));
const hottest = data.heat.reduce((most, row) => Math.max(most, row[2]), 1);
const remarks = new Map();
data.remarks.forEach(([file, line, pass, message]) => append(remarks, spotOf(file, line), `${message} [${pass}]`));

function sourceRow(row) {
  const count = row.kind ? undefined : heat.get(row.spot);
  const gauge = element("span", count ? "heat ran" : "heat", count?.toLocaleString("en", { notation: "compact" }) ?? "");
  if (count) gauge.style.background = `rgb(240 90 40 / ${0.08 + 0.7 * Math.log(count) / Math.log(hottest + 1)})`;
  return [element("span", "number", row.number ?? ""), ...(heat.size ? [gauge] : []), ...marked(row)];
}

function marked(row) {
  const marks = !row.kind && state.marks.get(row.spot);
  if (!marks) return [row.text];
  const characters = Array.from(row.text), parts = [];
  let done = 0;
  for (let [start, end] of marks.sort((a, b) => a[0] - b[0] || b[1] - a[1])) {
    start = Math.max(start, done, row.text.search(/\S|$/));
    if (start >= Math.min(end, characters.length)) continue;
    parts.push(characters.slice(done, start).join(""), element("mark", "", characters.slice(start, end).join("")));
    done = end;
  }
  return [...parts, characters.slice(done).join("")];
}

function showFile(file) {
  byId("file").value = state.file = file;
  const wrapped = text => text.match(new RegExp(`\\S.{0,${REMARK_WIDTH}}(?=\\s|$)|\\S+`, "g"));
  source.show((data.files[file]?.[1] ?? "").replace(/\n$/, "").split(/\r?\n/).flatMap((text, index) => {
    const spot = spotOf(file, index + 1), indent = text.match(/^\s*/)[0];
    const said = (remarks.get(spot) ?? []).flatMap(remark => wrapped(remark).map((part, at) => (at ? "  " : "^ ") + part));
    return [{ text, spot, number: index + 1 }, ...said.map(part => ({ text: indent + part, spot, kind: "remark" }))];
  }));
}

// The SSA after each pass, and the final code.

function rowsOf(runs) {
  const rows = [];
  for (let at = 0; at < runs.length; at += 2) {
    for (const [text, file, line] of data.rows.slice(runs[at], runs[at] + runs[at + 1])) rows.push({ text, spot: spotOf(file, line) });
  }
  return rows;
}

// Marks the rows that are new, and puts in those that have gone. Values are now and then numbered afresh, so where
// few rows are the same, those numbers are left out of the comparison.
function difference(before, after) {
  const pair = key => {
    const places = new Map();
    before.forEach((row, index) => append(places, key(row), index));
    places.forEach(list => list.reverse());
    return after.map(row => places.get(key(row))?.pop());
  };
  const kept = partners => partners.filter(partner => partner !== undefined).length;
  const exact = pair(row => row.text), loose = pair(row => row.spot + row.text.replace(/\b[vb]\d+/g, ""));
  const partners = kept(exact) * 3 < kept(loose) * 2 ? loose : exact, stays = new Set(partners), rows = [];
  let next = 0;
  const flush = () => {
    for (; next < before.length && !stays.has(next); next++) rows.push({ ...before[next], kind: "removed" });
  };
  after.forEach((row, index) => {
    flush();
    rows.push(partners[index] === undefined ? { ...row, kind: "added" } : row);
    if (partners[index] !== undefined) next++;
  });
  for (; next < before.length; next++) flush();
  return rows;
}

function showStep(step) {
  const { steps } = data.functions[state.function];
  byId("step").value = state.step = step = Math.max(0, Math.min(step, steps.length - 1));
  const current = rowsOf(steps[step][1]), rows = step ? difference(rowsOf(steps[step - 1][1]), current) : current;
  const count = kind => rows.filter(row => row.kind === kind).length;
  byId("pass").value = `${step}/${steps.length - 1} ${steps[step][0]}` + (step ? ` +${count("added")} −${count("removed")}` : "");
  ssa.show(rows);
  drawGraph();
}

function stepTo(step) {
  showStep(step);
  ssa.scrollTo(ssa.rows.findIndex(row => row.kind));
}

function showFunction(index) {
  const shown = data.functions[index];
  byId("function").value = state.function = index;
  byId("step").max = shown.steps.length - 1;
  byId("show-code").textContent = shown.kind;
  ssa.box.scrollTop = code.box.scrollTop = 0;
  code.show(shown.code.length ? rowsOf(shown.code) : [{ text: "  It has no code of its own: it is inlined, or unused.", kind: "note" }]);
  showStep(Infinity);
}

// For each spot, a function that has code of it. One that is defined nearer wins over one that has only inlined it.
const owners = new Map();
data.functions.forEach((shown, index) => rowsOf(shown.steps[0][1]).forEach(row => owners.set(row.spot, index)));

function point(spot, from) {
  if (spot === state.lit) return;
  state.lit = spot;
  const file = Math.floor(spot / 2 ** 32);
  if (spot && from === source && !ssa.first.has(spot) && !code.first.has(spot) && owners.has(spot)) {
    if (owners.get(spot) !== state.function) showFunction(owners.get(spot));
  }
  if (spot && file !== state.file) showFile(file);
  for (const pane of [source, ssa, code]) {
    if (pane !== from) pane.reveal(spot);
    pane.draw();
  }
  blocks.forEach(block => block.shape?.classList.toggle("lit", spot > 0 && block.spots.has(spot)));
}

// The control-flow graph of the step in sight. Blocks come in reverse post-order, so an edge upwards closes a loop.

let blocks = [];

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.append(...children);
  return made;
}

function findBlocks() {
  const found = [];
  ssa.rows.forEach((row, index) => {
    if (row.kind === "removed") return;
    if (/^b\d+:$/.test(row.text)) return found.push({ name: row.text.slice(0, -1), index, size: 0, spots: new Set(), targets: [], level: 0 });
    const block = found.at(-1);
    if (!block || !row.text.startsWith(" ")) return;
    block.size++;
    if (row.spot) block.spots.add(row.spot);
    if (/^\s+(br|switch) /.test(row.text)) block.targets = [...new Set(row.text.match(/(?<=label %)b\d+/g))];
  });
  return found;
}

function drawGraph() {
  const box = byId("graph"), [width, height, across, down] = [76, 26, 100, 58];
  blocks = box.hidden ? [] : findBlocks();
  if (blocks.length > MOST_BLOCKS) return box.replaceChildren(element("p", "note", `  It has ${blocks.length} blocks: too many to draw.`));
  const named = new Map(blocks.map(block => [block.name, block])), levels = [];
  const edges = blocks.flatMap(from => from.targets.map(name => [from, named.get(name)]));
  edges.forEach(([from, to]) => to.index > from.index && (to.level = Math.max(to.level, from.level + 1)));
  blocks.forEach(block => (levels[block.level] ??= []).push(block));
  const span = across * (Math.max(1, ...levels.map(level => level.length)) + 1.6);
  levels.forEach(level => level.forEach((block, at) => {
    Object.assign(block, { x: span / 2 + (at - (level.length - 1) / 2) * across, y: 2 + block.level * down });
    block.shape = shape("g", {}, shape("rect", { x: block.x - width / 2, y: block.y, width, height, rx: 5 }),
      shape("text", { x: block.x, y: block.y + 17 }, `${block.name} · ${block.size}`));
    block.shape.onmouseenter = () => { point([...block.spots][0] ?? 0); ssa.scrollTo(block.index); };
  }));
  const paths = edges.map(([from, to]) => {
    const isBack = to.index <= from.index, bend = Math.min(90, 24 + 9 * Math.abs(to.level - from.level));
    const side = isBack ? width / 2 : -width / 2, out = side + Math.sign(side) * bend, [a, b] = [from.y + height / 2, to.y + height / 2];
    const d = to.level === from.level + 1
      ? `M${from.x} ${from.y + height}C${from.x} ${to.y - 10} ${to.x} ${from.y + height + 10} ${to.x} ${to.y}`
      : `M${from.x + side} ${a + 5}C${from.x + out} ${a + 16} ${to.x + out} ${b - 16} ${to.x + side} ${b - 5}`;
    return shape("path", { d, class: isBack ? "back" : "", "marker-end": "url(#arrow)" });
  });
  const arrow = shape("marker", { id: "arrow", markerWidth: 8, markerHeight: 8, refX: 7, refY: 4, orient: "auto" }, shape("path", { d: "M0 1L7 4L0 7z" }));
  box.replaceChildren(shape("svg", { width: span, height: levels.length * down }, arrow, ...paths, ...blocks.map(block => block.shape)));
}

function showGraph(isShown) {
  byId("graph").hidden = !isShown;
  byId("code").hidden = isShown;
  byId("show-graph").ariaPressed = isShown;
  byId("show-code").ariaPressed = !isShown;
  drawGraph();
}

// Queries, as in `query/expression.rs`. A view is a hexadecimal digit for each four nodes, and becomes one integer.

const views = new Map(data.views.map(([name, , digits]) => [name, digits]));
const everything = (1n << BigInt(nodeCount)) - 1n;

function evaluate(text) {
  const tokens = text.match(/in\s*\([^)]*\)|[!&|()]|[^\s!&|()]+/g) ?? [];
  const take = mark => tokens[0] === mark && tokens.shift();
  const joined = (mark, part, join) => {
    let nodes = part();
    while (take(mark)) nodes = join(nodes, part());
    return nodes;
  };
  const union = () => joined("|", () => joined("&", operand, (a, b) => a & b), (a, b) => a | b);
  const operand = () => {
    if (take("!")) return everything & ~operand();
    if (take("(")) {
      const nodes = union();
      if (take(")")) return nodes;
      throw new Error("expected `)`");
    }
    const word = tokens.shift(), name = word?.match(/^in\s*\((.*)\)$/)?.[1].trim(), scopes = data.scopes.filter(it => it[0] === name);
    if (scopes.length) return scopes.reduce((nodes, [, from, to]) => nodes | (1n << BigInt(to)) - (1n << BigInt(from)), 0n);
    if (views.has(word)) return BigInt("0x0" + Array.from(views.get(word)).reverse().join(""));
    if (name !== undefined) throw new Error(`there is no function \`${name}\``);
    if (word === "executed" || word === "hot") throw new Error(`\`${word}\` needs a profile`);
    throw new Error(/^[^&|)]/.test(word ?? "") ? `there is no view \`${word}\`` : "expected the name of a view");
  };
  const nodes = union();
  if (tokens.length) throw new Error("expected `&`, `|` or the end");
  return nodes;
}

// A match that spans lines is marked on its first.
function ask(text) {
  Object.assign(state, { marks: new Map(), matches: [], match: -1 });
  const answer = byId("answer");
  try {
    const bits = text.trim() ? evaluate(text).toString(2) : "";
    for (let node = 0; node < bits.length; node++) {
      if (bits[bits.length - 1 - node] === "0") continue;
      const [file, line, column, endLine, endColumn] = data.nodes.slice(5 * node, 5 * node + 5);
      append(state.marks, spotOf(file, line), [column - 1, endLine === line ? endColumn - 1 : Infinity]);
    }
    const count = [...state.marks.values()].reduce((sum, marks) => sum + marks.length, 0);
    state.matches = [...state.marks.keys()].sort((a, b) => a - b);
    answer.value = text.trim() && `${count} ${count === 1 ? "match" : "matches"}${count ? ". Enter goes to the next." : ""}`;
    answer.className = "";
  } catch (error) {
    Object.assign(answer, { value: error.message, className: "wrong" });
  }
  source.draw();
}

function nextMatch(direction) {
  const { matches } = state;
  if (!matches.length) return;
  state.match = (Math.max(state.match + direction, -1) + matches.length) % matches.length;
  point(matches[state.match], source);
  source.reveal(state.lit);
}

const plainRow = row => [" " + row.text];
const [source, ssa, code] = [new Pane("source", sourceRow), new Pane("ssa", plainRow), new Pane("code", plainRow)];

document.title = `${data.files[0]?.[0] ?? ""} · raddle`;
data.files.forEach(([name], index) => byId("file").add(new Option(name, index)));
data.functions.forEach(({ name }, index) => byId("function").add(new Option(name, index)));
data.views.forEach(([name, about]) => byId("views").append(new Option(about, name)));
byId("legend").textContent = heat.size ? "with how often each line has run" : "";
byId("file").onchange = event => showFile(Number(event.target.value));
byId("query").oninput = event => ask(event.target.value);
byId("query").onkeydown = event => event.key === "Enter" ? nextMatch(event.shiftKey ? -1 : 1) : undefined;
showFile(0);
if (data.functions.length) {
  const choose = index => {
    showFunction(index);
    const [file, line] = data.functions[index].spot;
    if (line && file !== state.file) showFile(file);
    source.reveal(spotOf(file, line));
  };
  byId("function").onchange = event => choose(Number(event.target.value));
  byId("step").oninput = event => stepTo(Number(event.target.value));
  byId("back").onclick = () => stepTo(state.step - 1);
  byId("forward").onclick = () => stepTo(state.step + 1);
  byId("show-code").onclick = () => showGraph(false);
  byId("show-graph").onclick = () => showGraph(true);
  choose(Math.max(0, data.functions.findIndex(shown => shown.code.length && shown.spot[0] === 0)));
} else {
  byId("show-code").textContent = "Code";
  ssa.show([{ text: " There is no function with code.", kind: "note" }]);
}
