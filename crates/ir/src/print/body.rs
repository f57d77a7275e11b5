//! Prints instructions. Value `v7` is `%v7`; where it takes several LLVM instructions, the others are `%v7.0` and on.

use std::fmt::{self, Display, Formatter, Write};

use raddle_base::Table;

use super::syntax::{self, AddressOf, Constant, Escaped, Name, Prototype, Struct, list};
use super::{Printer, attributes};
use crate::cfg::Cfg;
use crate::{
    Access, Block, Flags, Function, Inst, Kind, Opcode, Ordering, Param, Passing, Properties, Shape, Signature, Symbol,
    Symbols, Target, Type, Value,
};

/// Prints the braces of a definition, and what is between them.
pub(super) fn print(printer: &mut Printer, symbol: &Symbol, function: &Function) -> fmt::Result {
    let lines = printer.ends.is_none().then(|| printer.metadata.add_lines(&symbol.name, function)).flatten();
    if let Some(lines) = &lines {
        write!(printer.out, " !dbg !{}", lines.subprogram)?;
    }
    writeln!(printer.out, " {{")?;
    let cfg = Cfg::new(function);
    let mut edges = Table::filled(function.block_count(), Vec::new());
    for &block in cfg.order() {
        function.successors(block).iter().for_each(|&successor| edges[successor].push(block));
    }
    let mut body = Body { printer, function, edges, current: Value::NONE, temporaries: 0, suffix: String::new() };
    for &block in cfg.order() {
        let heat = function.origin(function.terminator(block)).heat.get();
        writeln!(body.printer.out, "{block}:{}", heat.map(|heat| format!(" ; heat {heat}")).unwrap_or_default())?;
        if block == Block::ENTRY {
            body.split_params()?;
        }
        for value in function.insts(block) {
            let location = lines.as_ref().and_then(|lines| {
                let needs_one = function.opcode(value) == Opcode::Call;
                lines.locations.get(function.origin(value).location).or(needs_one.then_some(&lines.nowhere))
            });
            body.suffix = location.map(|node| format!(", !dbg !{node}")).unwrap_or_default();
            if value == function.terminator(block)
                && function.targets(value).iter().any(|&target| cfg.rank(target) <= cfg.rank(block))
                && let Some(node) = body.printer.metadata.add_loop(function.loop_hints(value))
            {
                write!(body.suffix, ", !llvm.loop !{node}")?;
            }
            if matches!(function.opcode(value), Opcode::Load | Opcode::Store | Opcode::AtomicRmw)
                && let Some(tag) = function.tags.of(function.inst(value).access())
            {
                body.suffix += &body.printer.metadata.add_tag(&symbol.name, &function.tags, tag);
            }
            if body.printer.ends.is_some() {
                body.suffix.clear();
            }
            body.instruction(value, block)?;
            body.printer.ends.iter_mut().for_each(|ends| ends.push((body.printer.out.len(), value)));
        }
    }
    writeln!(printer.out, "}}")
}

struct Body<'p, 'a> {
    printer: &'p mut Printer<'a>,
    function: &'p Function,
    /// For each block, the source of each edge into it. LLVM's phis list a predecessor once for each edge.
    edges: Table<Block, Vec<Block>>,
    current: Value,
    temporaries: usize,
    /// The metadata of the current instruction.
    suffix: String,
}

impl<'p, 'a: 'p> Body<'p, 'a> {
    fn split_params(&mut self) -> fmt::Result {
        for (number, (first, param)) in self.function.signature.numbered_params().enumerate() {
            if let Passing::Aggregate(aggregate) = &param.passing {
                let Struct { spelling, indices } = Struct::new(aggregate);
                for (value, index) in (first..).zip(indices) {
                    writeln!(self.printer.out, "  %v{value} = extractvalue {spelling} %a{number}, {index}")?;
                }
            }
        }
        Ok(())
    }

    fn instruction(&mut self, value: Value, block: Block) -> fmt::Result {
        (self.current, self.temporaries) = (value, 0);
        let text = self.text(value, block);
        let name = if self.function.ty(value) == Type::VOID { String::new() } else { format!("%{value} = ") };
        writeln!(self.printer.out, "  {name}{text}{}", self.suffix)
    }

    /// Prints a step on the way to the current value, and gives its name.
    fn temporary(&mut self, text: String) -> String {
        let name = format!("%{}.{}", self.current, self.temporaries);
        self.temporaries += 1;
        self.printer.out += &format!("  {name} = {text}{}\n", self.suffix);
        name
    }

    fn plain(&self, value: Value) -> Operand<'p> {
        Operand { function: self.function, symbols: self.printer.symbols, value }
    }

    fn typed(&self, value: Value) -> String {
        format!("{} {}", self.function.ty(value), self.plain(value))
    }

    fn text(&mut self, value: Value, block: Block) -> String {
        use Opcode::*;
        let function = self.function;
        let inst @ Inst { opcode, ty, args: [a, b, _], .. } = function.inst(value);
        let (name, flags) = (opcode.name(), flags(function, &inst));
        let operands = Vec::from_iter(function.operands(value).map(|operand| self.typed(operand)));
        let targets = Vec::from_iter(function.targets(value).iter().map(|target| format!("label %{target}")));
        match (opcode, opcode.shape()) {
            _ if opcode.is(Properties::INTRINSIC) => {
                let defined_at_the_edge = matches!(opcode, Abs | Ctlz | Cttz).then(|| "i1 false".to_owned());
                let operands = Vec::from_iter(operands.into_iter().chain(defined_at_the_edge));
                self.standard_call(&format!("{name}.{}", mangled(ty)), value, &flags, &operands)
            }
            (UMulHigh | SMulHigh, _) => self.multiply_high(inst),
            (ICmp, _) => format!("icmp {} {}, {}", inst.int_predicate().name(), operands[0], self.plain(b)),
            (FCmp, _) => format!("fcmp{flags} {} {}, {}", inst.float_predicate().name(), operands[0], self.plain(b)),
            (_, Shape::Int(2) | Shape::Float(2)) => format!("{name}{flags} {}, {}", operands[0], self.plain(b)),
            (_, Shape::Cast) => format!("{name}{flags} {} to {ty}", operands[0]),
            (PtrAdd, _) => format!("getelementptr{flags} i8, {}", list(operands)),
            (Phi, _) => {
                let mut incoming = Vec::from_iter(function.incoming(value));
                incoming.sort_unstable();
                let from = |edge: &Block| Some(incoming[incoming.binary_search_by_key(edge, |pair| pair.0).ok()?]);
                let pairs = self.edges[block].iter().filter_map(from);
                format!("phi {ty} {}", list(pairs.map(|(from, value)| format!("[ {}, %{from} ]", self.plain(value)))))
            }
            (BuildVector, _) => {
                let mut text = String::new();
                for (lane, operand) in operands.iter().enumerate() {
                    let vector = if lane == 0 { "poison".into() } else { self.temporary(text) };
                    text = format!("insertelement {ty} {vector}, {operand}, i32 {lane}");
                }
                text
            }
            (Call | Intrinsic | Asm, _) => self.call(value),
            (Result, _) => match function.callee(a).signature.result.as_ref().map(|result| &result.passing) {
                Some(Passing::Aggregate(aggregate)) => {
                    let Struct { spelling, indices } = Struct::new(aggregate);
                    format!("extractvalue {spelling} %{a}, {}", indices[inst.immediate() as usize])
                }
                _ => unreachable!("only an aggregate has several results"),
            },
            (Jump | Branch, _) => format!("br {}", list(operands.iter().chain(&targets))),
            (Switch, _) => {
                let cases =
                    operands.iter().zip(&targets).skip(1).map(|(case, target)| format!("    {case}, {target}\n"));
                format!("switch {}, {} [\n{}  ]", operands[0], targets[0], String::from_iter(cases))
            }
            (Return, _) => match &function.signature.result {
                Some(result) => {
                    let whole = self.gather(result, &mut function.operands(value));
                    format!("ret {} {whole}", syntax::param_type(Some(result)))
                }
                None => "ret void".into(),
            },
            (Unreachable, _) => name.into(),
            (Alloca, _) => self.memory(value, inst, &operands),
            _ if opcode.is(Properties::READS | Properties::WRITES) => self.memory(value, inst, &operands),
            _ => format!("{name}{flags} {}", list(operands)),
        }
    }

    /// LLVM has no such instruction. No type here is wider than 128 bits, so that the text can be read again.
    fn multiply_high(&mut self, inst: Inst) -> String {
        let (ty, width) = (inst.ty, inst.ty.element().bits());
        let element = format!("i{}", (2 * width).min(128));
        let wide = if ty.is_vector() { format!("<{} x {element}>", ty.lanes()) } else { element.clone() };
        let number = |n: u64| if ty.is_vector() { format!("splat ({element} {n})") } else { n.to_string() };
        let is_signed = inst.opcode == Opcode::SMulHigh;
        let extension = if is_signed { "sext" } else { "zext" };
        let [a, b] = [inst.args[0], inst.args[1]].map(|operand| match width {
            128 => self.plain(operand).to_string(),
            _ => self.temporary(format!("{extension} {} to {wide}", self.typed(operand))),
        });
        let mut apply = |name: &str, a: &str, b: &str| self.temporary(format!("{name} {wide} {a}, {b}"));
        let low = (width < 128).then(|| apply("mul", &a, &b)).map(|low| apply("lshr", &low, &number(width.into())));
        let high = (width > 64).then(|| high_half(&mut apply, number, [&a, &b], is_signed));
        let result = match (low, high) {
            (Some(low), Some(high)) => {
                let high = apply("shl", &high, &number((128 - width).into()));
                apply("or", &high, &low)
            }
            (low, high) => low.or(high).unwrap_or_default(),
        };
        format!("{} {wide} {result} to {ty}", if width == 128 { "bitcast" } else { "trunc" })
    }

    fn memory(&mut self, value: Value, inst: Inst, operands: &[String]) -> String {
        use Opcode::*;
        let (function, ty, access) = (self.function, inst.ty, inst.access());
        let volatile = if access.is_volatile() { " volatile" } else { "" };
        let atomic = if access.ordering() == Ordering::NotAtomic { "" } else { " atomic" };
        let (ordering, align) = (ordering(access), format!(", align {}", access.align()));
        let space = ty.space().map_or(0, |space| space.number());
        let space = if space == 0 { String::new() } else { format!(", addrspace({space})") };
        match inst.opcode {
            Alloca => format!("alloca [{} x i8]{align}{space}", function.slot_layout(value).size),
            DynamicAlloca => format!("alloca i8, {}{align}{space}", operands[0]),
            Load => {
                let empty = access.is_invariant().then(|| self.printer.metadata.add("!{}".into()));
                let invariant = empty.map(|node| format!(", !invariant.load !{node}")).unwrap_or_default();
                format!("load{atomic}{volatile} {ty}, {}{ordering}{align}{invariant}", operands[0])
            }
            Store => format!("store{atomic}{volatile} {}, {}{ordering}{align}", operands[1], operands[0]),
            AtomicRmw => {
                format!("atomicrmw{volatile} {} {}{ordering}{align}", access.operation().name(), list(operands))
            }
            CmpXchg => {
                let on_failure = match access.ordering() {
                    Ordering::Release => Ordering::Relaxed,
                    Ordering::AcquireRelease => Ordering::Acquire,
                    same => same,
                };
                let pair = self.temporary(format!(
                    "cmpxchg{volatile} {}{ordering} {}{align}",
                    list(operands),
                    on_failure.name()
                ));
                format!("extractvalue {{ {ty}, i1 }} {pair}, 0")
            }
            Fence => format!("fence{ordering}"),
            VaArg => format!("va_arg {}, {ty}", operands[0]),
            _ => {
                let (mut name, mut arguments) = (inst.opcode.name().to_owned(), Vec::new());
                for (operand, align) in function.operands(value).zip([access.align(), access.source_align(), 1]) {
                    let ty = function.ty(operand);
                    name.extend((ty != Type::I8).then(|| format!(".{}", mangled(ty))));
                    let align = if ty.is_pointer() { format!(" align {align}") } else { String::new() };
                    arguments.push(format!("{ty}{align} {}", self.plain(operand)));
                }
                arguments.push(format!("i1 {}", access.is_volatile()));
                self.standard_call(&name, value, "", &arguments)
            }
        }
    }

    /// Declares and calls the intrinsic that spells an opcode. An argument beyond the operands is an `i1`.
    fn standard_call(&mut self, name: &str, value: Value, flags: &str, arguments: &[String]) -> String {
        let ty = self.function.ty(value);
        let params = self.function.operands(value).map(|operand| self.function.ty(operand));
        let params = list(params.chain([Type::I1]).take(arguments.len()));
        self.printer.intrinsics.entry(format!("llvm.{name}")).or_insert(format!("declare {ty} @llvm.{name}({params})"));
        format!("call{flags} {ty} @llvm.{name}({})", list(arguments))
    }

    fn call(&mut self, call: Value) -> String {
        let function = self.function;
        let callee = function.callee(call);
        let signature: &Signature = &callee.signature;
        let mut operands = function.operands(call);
        let arguments = list(signature.params.iter().map(|param| {
            let argument = self.gather(param, &mut operands);
            format!("{} {}{argument}", syntax::param_type(Some(param)), syntax::param_attributes(param))
        }));
        let mut attributes = attributes(callee.effects, false, callee.inlining);
        let target = match &callee.target {
            Target::Function => list(operands.map(|pointer| self.plain(pointer))),
            Target::Intrinsic(name) => {
                let declaration = format!("declare {}{attributes}", Prototype { name, signature, names_params: false });
                self.printer.intrinsics.entry(name.to_string()).or_insert(declaration);
                attributes.clear();
                Name(name).to_string()
            }
            Target::Asm(asm) => {
                let (template, constraints) = (Escaped(asm.template.as_bytes()), Escaped(asm.constraints.as_bytes()));
                format!("asm {}\"{template}\", \"{constraints}\"", if asm.volatile { "sideeffect " } else { "" })
            }
        };
        let fixed = signature.variadic_from.map(|fixed| {
            let types = signature.params[..fixed].iter().map(|param| syntax::param_type(Some(param)));
            format!(" ({})", list(types.chain(["...".into()])))
        });
        let text = format!(
            "call {}{}{} {target}({arguments}){attributes}",
            if function.inst(call).flags.contains(Flags::APPROXIMATE) { "afn " } else { "" },
            syntax::result(signature),
            fixed.unwrap_or_default()
        );
        match signature.result.as_ref().map(|result| &result.passing) {
            Some(Passing::Aggregate(aggregate)) if aggregate.fields.len() == 1 => {
                let Struct { spelling, indices } = Struct::new(aggregate);
                format!("extractvalue {spelling} {}, {}", self.temporary(text), indices[0])
            }
            _ => text,
        }
    }

    /// Takes the flat values of a parameter or a result, and gives the one LLVM value that they make.
    fn gather(&mut self, param: &Param, values: &mut impl Iterator<Item = Value>) -> String {
        let Passing::Aggregate(aggregate) = &param.passing else {
            return list(values.next().map(|value| self.plain(value)));
        };
        let Struct { spelling, indices } = Struct::new(aggregate);
        indices.into_iter().zip(values).fold("undef".into(), |whole, (index, value)| {
            self.temporary(format!("insertvalue {spelling} {whole}, {}, {index}", self.typed(value)))
        })
    }
}

/// A value as an operand, without its type.
struct Operand<'a> {
    function: &'a Function,
    symbols: &'a Symbols,
    value: Value,
}

impl Display for Operand<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { function, symbols, value } = *self;
        if let Some(bits) = function.as_constant(value) {
            Constant(function.ty(value), bits).fmt(f)
        } else if let Some((symbol, offset)) = function.as_address(value) {
            AddressOf(&symbols[symbol], offset, function.ty(value)).fmt(f)
        } else if function.is_undefined(value) {
            f.write_str(function.opcode(value).name())
        } else {
            write!(f, "%{value}")
        }
    }
}

/// The flags of an instruction that LLVM allows on its opcode, each after a space.
fn flags(function: &Function, inst: &Inst) -> String {
    use Opcode::*;
    let is_float =
        matches!(inst.opcode, FCmp | FpTrunc | FpExt | Select) || matches!(inst.opcode.shape(), Shape::Float(_));
    let names: &[(Flags, &str)] = match inst.opcode {
        Add | Sub | Mul | Shl => &[(Flags::NUW, " nuw"), (Flags::NSW, " nsw")],
        UDiv | SDiv | LShr | AShr => &[(Flags::EXACT, " exact")],
        Or => &[(Flags::DISJOINT, " disjoint")],
        ZExt | UiToFp => &[(Flags::NON_NEGATIVE, " nneg")],
        PtrAdd => &[(Flags::INBOUNDS, " inbounds")],
        Select if !function.ty(inst.args[1]).element().is_float() => &[],
        _ if is_float && inst.flags == Flags::FAST => &[(Flags::FAST, " fast")],
        _ if is_float => &[
            (Flags::REASSOCIATE, " reassoc"),
            (Flags::NO_NAN, " nnan"),
            (Flags::NO_INFINITY, " ninf"),
            (Flags::NO_SIGNED_ZERO, " nsz"),
            (Flags::RECIPROCAL, " arcp"),
            (Flags::CONTRACT, " contract"),
            (Flags::APPROXIMATE, " afn"),
        ],
        _ => &[],
    };
    names.iter().filter(|(flag, _)| inst.flags.contains(*flag)).map(|(_, name)| *name).collect()
}

/// The scope and the ordering of an atomic access, each after a space.
fn ordering(access: Access) -> String {
    match (access.scope().name(), access.ordering().name()) {
        (_, "") => String::new(),
        ("", ordering) => format!(" {ordering}"),
        (scope, ordering) => format!(" syncscope(\"{scope}\") {ordering}"),
    }
}

/// A type as the suffix of an overloaded intrinsic.
fn mangled(ty: Type) -> String {
    match ty.kind() {
        Kind::Vector(element, lanes) => format!("v{lanes}{}", mangled(element)),
        Kind::Pointer(space) => format!("p{}", space.number()),
        Kind::Float(_) if ty == Type::BF16 => "bf16".into(),
        Kind::Float(_) => format!("f{}", ty.bits()),
        _ => ty.to_string(),
    }
}

/// The upper 128 bits of a product of two such numbers, by long multiplication of their halves.
fn high_half(
    apply: &mut impl FnMut(&str, &str, &str) -> String,
    number: impl Fn(u64) -> String,
    factors: [&str; 2],
    is_signed: bool,
) -> String {
    let (mask, shift) = (number(u64::MAX), number(64));
    let [[a_low, a_high], [b_low, b_high]] = factors.map(|x| [apply("and", x, &mask), apply("lshr", x, &shift)]);
    let [lowest, first, second, highest] =
        [(&a_low, &b_low), (&a_high, &b_low), (&a_low, &b_high), (&a_high, &b_high)].map(|(x, y)| apply("mul", x, y));
    let carry = apply("lshr", &lowest, &shift);
    let first = apply("add", &first, &carry);
    let rest = apply("and", &first, &mask);
    let second = apply("add", &second, &rest);
    let mut high = highest;
    for middle in [first, second] {
        let carry = apply("lshr", &middle, &shift);
        high = apply("add", &high, &carry);
    }
    // A negative factor was taken for 2^128 more than it is.
    for [x, y] in [factors, [factors[1], factors[0]]].into_iter().filter(|_| is_signed) {
        let sign = apply("ashr", x, &number(127));
        let excess = apply("and", &sign, y);
        high = apply("sub", &high, &excess);
    }
    high
}
