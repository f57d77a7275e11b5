//! The frame of a kernel: its launch, its parameters, and the memory that it starts with.

use std::mem;

use super::Generator;
use super::calls::Returns;
use super::function::{Function, Value, list};
use super::pointers::{ATOMIC, INVARIANT, LASTING, Region, Space, TABLE, WRITABLE};
use super::threads::{Company, Slices};
use super::types::{I8, I32, I64, LARGEST, Type};
use super::values::number;
use crate::driver::{Argument, Launch};

/// Grids and blocks.
const SHAPES: [([u32; 3], [u32; 3]); 10] = [
    ([1, 1, 1], [32, 1, 1]),
    ([2, 1, 1], [32, 1, 1]),
    ([1, 1, 1], [64, 1, 1]),
    ([1, 1, 1], [64, 1, 1]),
    ([2, 1, 1], [64, 1, 1]),
    ([1, 1, 1], [96, 1, 1]),
    ([1, 2, 1], [8, 4, 1]),
    ([1, 1, 1], [4, 4, 4]),
    ([2, 1, 2], [5, 1, 1]),
    ([1, 1, 1], [20, 2, 1]),
];

const OWN: u8 = WRITABLE | ATOMIC | LASTING;
const CELL_BYTES: u32 = 32;
/// The distance between the parts of the input that neighbouring threads read.
const INPUT_STRIDE: u32 = 16;

/// The kernel's parameters so far, and where its threads stand.
struct Frame {
    launch: Launch,
    /// The type of each parameter, as a call would give it.
    types: Vec<String>,
    declared: Vec<String>,
    block_size: u32,
    thread_count: u32,
    /// The thread's index in its block, and in the grid.
    thread: Value,
    global: Value,
}

impl Generator {
    /// Writes the kernel, and returns its parameters' types and its launch.
    pub(super) fn kernel(&mut self) -> (Vec<String>, Launch) {
        let company = if self.one_in(3) { Company::Alone } else { Company::Block };
        self.function = Function::new(company, 1, 0);
        let mut frame = self.frame();
        self.declare_tables();
        self.declare_input(&mut frame);
        self.declare_output(&mut frame);
        let unseen = self.declare_other_memory(&mut frame);
        self.declare_results(&mut frame);
        self.declare_values(&mut frame);
        self.rng.shuffle(&mut self.function.scope.values);
        self.declare_variables(4);

        self.statements(self.length);
        unseen.iter().for_each(|memory| self.observe_memory(memory));
        self.finish();
        let function = mem::take(&mut self.function);
        let kind = self.pick(&[None, None, Some("maxntid"), Some("reqntid")]);
        let [x, y, z] = frame.launch.block;
        let bounds = kind.map_or(String::new(), |kind| format!(" \"nvvm.{kind}\"=\"{x},{y},{z}\""));
        self.define(
            &format!("ptx_kernel void @{}({}) convergent{bounds}", self.prefix, list(frame.declared)),
            function,
        );
        (frame.types, frame.launch)
    }

    fn frame(&mut self) -> Frame {
        let (grid, block) = self.pick(&SHAPES);
        let block_size: u32 = block.iter().product();
        self.has_full_warps = block_size.is_multiple_of(32);
        let (thread, block_index) = (self.linear("tid", block), self.linear("ctaid", grid));
        let start = self.binary("mul nuw nsw", &block_index, &number(&I32, block_size));
        let global = self.binary("add nuw nsw", &start, &thread);
        self.offer(&global);
        self.function.uniforms.push(block_index);
        let kernel = self.prefix.clone();
        let launch = Launch { kernel, grid, block, shared_bytes: 0, buffers: Vec::new(), arguments: Vec::new() };
        let thread_count = block_size * grid.iter().product::<u32>();
        Frame { launch, types: Vec::new(), declared: Vec::new(), block_size, thread_count, thread, global }
    }

    /// One index from the three of a special register.
    fn linear(&mut self, register: &str, sizes: [u32; 3]) -> Value {
        let mut axes = ["x", "y", "z"][..=sizes.iter().rposition(|&size| size > 1).unwrap_or(0)].iter().rev();
        let outermost = self.special_register(&format!("{register}.{}", axes.next().unwrap_or(&"x")));
        axes.fold(outermost, |outer, axis| {
            let (size, inner) = (
                self.special_register(&format!("n{register}.{axis}")),
                self.special_register(&format!("{register}.{axis}")),
            );
            let start = self.binary("mul", &outer, &size);
            self.binary("add", &start, &inner)
        })
    }

    fn declare_tables(&mut self) {
        let (name, space) = (self.symbol("table"), self.pick(&[Space::Constant, Space::Constant, Space::Global]));
        let contents = self.dense_type(LARGEST);
        let contents = self.constant(&contents);
        self.definitions += &format!("{name} = internal addrspace({}) constant {contents}, align 16\n", space as u32);
        let region = Region { space, home: space, ..Region::any(LARGEST, 16, INVARIANT | LASTING | TABLE) };
        self.tables.push(Value::new(&Type::Pointer(region), name));
        self.function.scope.values.extend(self.tables.clone());
    }

    fn declare_input(&mut self, frame: &mut Frame) {
        let bytes = self.data(frame.thread_count * INPUT_STRIDE + LARGEST);
        let attributes = self.pick(&["", " noalias readonly", " readonly align 16"]);
        let input = self.buffer(frame, Some(bytes), attributes);
        let window = self.slice(&input, &frame.global, INPUT_STRIDE, Region::any(LARGEST, 16, INVARIANT | LASTING));
        for _ in 0..2 {
            let ty = self.regular_type();
            let address = self.within(&window, ty.size(), ty.align());
            let value = self.emit(&ty, format!("load {ty}, {address}"));
            self.offer(&value);
        }
        self.offer(&window);
    }

    /// A slice of global memory for each thread, which one or two parameters lead to.
    fn declare_output(&mut self, frame: &mut Frame) {
        let (size, kind) = (self.pick(&[32, LARGEST]), self.rng.u32(..3));
        let bytes = self.data(frame.thread_count * size);
        let output = self.buffer(frame, Some(bytes), if kind == 0 { " noalias" } else { "" });
        let region = Region::any(size, 16, OWN);
        if kind == 1 {
            let alias = self.buffer(frame, None, "");
            let slice = self.slice(&alias, &frame.global, size, region);
            self.offer(&slice);
        }
        let own = self.slice(&output, &frame.global, size, region);
        self.offer(&own);
        // `noalias` rules out that other threads write it.
        if kind != 0 && self.one_in(3) {
            let start = self.binary("sub", &frame.global, &frame.thread);
            let first = self.slice(&output, &start, size, region);
            self.share(frame, own, first);
        }
    }

    /// Slices in variables. The host does not see them, so they are returned to be observed.
    fn declare_other_memory(&mut self, frame: &mut Frame) -> Vec<Value> {
        let (mut unseen, region) = (Vec::new(), Region::any(32, 16, OWN));
        let variable = |name, space| Value::new(&Type::Pointer(Region { space, home: space, ..region }), name);
        if !self.one_in(3) {
            let (name, bytes) = (self.symbol("shared"), (frame.block_size + 1) * region.size);
            if self.one_in(5) {
                frame.launch.shared_bytes = bytes;
                self.definitions += &format!("{name} = external addrspace(3) global [0 x i8], align 16\n");
            } else {
                self.definitions += &format!("{name} = internal addrspace(3) global [{bytes} x i8] undef, align 16\n");
            }
            let mut first = variable(name, Space::Shared);
            if self.rng.bool() {
                first = Value::new(
                    &Type::Pointer(Region { home: Space::Shared, ..region }),
                    format!("addrspacecast ({first} to ptr)"),
                );
            }
            let own = self.slice(&first, &frame.thread, region.size, region);
            self.initialize(&own);
            if self.one_in(3) {
                self.share_with_next(frame, own.clone(), first);
            } else {
                self.share(frame, own.clone(), first);
            }
            unseen.push(own);
        }
        if self.one_in(6) {
            let (name, bytes) = (self.symbol("state"), frame.thread_count * region.size);
            self.definitions += &format!("{name} = addrspace(1) global [{bytes} x i8] zeroinitializer, align 16\n");
            let own = self.slice(&variable(name, Space::Global), &frame.global, region.size, region);
            self.offer(&own);
            unseen.push(own);
        }
        if self.rng.bool() {
            let size = self.pick(&[16, 32]);
            self.scratch(size);
        }
        unseen
    }

    /// Lets threads exchange values through their slices.
    fn share(&mut self, frame: &Frame, own: Value, first: Value) {
        let is_partner_in_warp = self.has_full_warps && self.one_in(3);
        let distance = number(&I32, self.rng.u32(1..if is_partner_in_warp { 32 } else { frame.block_size }));
        let partner = if is_partner_in_warp {
            self.binary("xor", &frame.thread, &distance)
        } else {
            let beyond = self.binary("add", &frame.thread, &distance);
            self.binary("urem", &beyond, &number(&I32, frame.block_size))
        };
        let partner = self.slice(&first, &partner, own.region().size, own.region());
        self.function.slices.push(Slices { own, partner, is_partner_in_warp, first });
    }

    /// The same with the next slice, which any alias analysis can tell from the thread's own. The last has a spare.
    fn share_with_next(&mut self, frame: &Frame, own: Value, first: Value) {
        let size = own.region().size;
        let partner = self.emit(&own.ty, format!("getelementptr inbounds i8, {own}, i64 {size}"));
        let is_last = self.compare("eq", &frame.thread, &number(&I32, frame.block_size - 1));
        self.only_if(&is_last, |this| this.copy_or_fill("memset", &partner, &number(&I8, 1), &number(&I64, size)));
        self.function.slices.push(Slices { own, partner, is_partner_in_warp: false, first });
    }

    /// The last buffer: the cells, then each thread's checksum.
    fn declare_results(&mut self, frame: &mut Frame) {
        let results = self.buffer(frame, Some(vec![0; (CELL_BYTES + 8 * frame.thread_count) as usize]), "");
        self.declare_cells(&results);
        let checksums = self.offset(&results, CELL_BYTES);
        let own = self.slice(&checksums, &frame.global, 8, Region::any(8, 8, OWN));
        self.function.returns = Returns::Stored(own, Type::Void);
    }

    /// Parameters that are passed by value.
    fn declare_values(&mut self, frame: &mut Frame) {
        let bytes = self.data(4);
        let uniform = self.parameter_of(frame, &I32, "", Argument::Bytes(bytes));
        self.function.uniforms.push(uniform);
        for _ in 0..self.rng.u32(..3) {
            let value = if self.one_in(3) {
                self.has_byval_argument = true;
                let size = self.pick(&[8, 12, 16, 32, 48]);
                let (contents, bytes) = (self.dense_type(size), self.data(size));
                let ty = Type::Pointer(Region::any(size, contents.align(), self.pick(&[0, WRITABLE])));
                let attributes = format!(" byval({contents}) align {}", contents.align());
                self.parameter_of(frame, &ty, &attributes, Argument::Bytes(bytes))
            } else {
                let ty = if self.one_in(4) { self.aggregate_type(Self::regular_type) } else { self.regular_type() };
                let bytes = self.data(ty.size());
                self.parameter_of(frame, &ty, "", Argument::Bytes(bytes))
            };
            self.offer(&value);
        }
    }

    /// A parameter that points to a new buffer with these bytes, or else to the last one again.
    fn buffer(&mut self, frame: &mut Frame, bytes: Option<Vec<u8>>, attributes: &str) -> Value {
        frame.launch.buffers.extend(bytes);
        let index = frame.launch.buffers.len() - 1;
        let (space, size) =
            (self.pick(&[Space::Generic, Space::Generic, Space::Global]), frame.launch.buffers[index].len());
        let ty = Type::Pointer(Region { space, home: Space::Global, ..Region::any(size as u32, 16, 0) });
        self.parameter_of(frame, &ty, attributes, Argument::Buffer(index))
    }

    fn parameter_of(&mut self, frame: &mut Frame, ty: &Type, attributes: &str, argument: Argument) -> Value {
        let value = self.function.fresh(ty);
        frame.declared.push(format!("{ty}{attributes} {value:#}"));
        frame.types.push(if attributes.contains("byval") { format!("{ty}{attributes}") } else { ty.to_string() });
        frame.launch.arguments.push(argument);
        value
    }

    /// The element of an array at an index.
    fn slice(&mut self, array: &Value, index: &Value, stride: u32, region: Region) -> Value {
        let Region { space, home, .. } = array.region();
        let index = if self.rng.bool() { self.convert(index, &I64) } else { index.clone() };
        let ty = Type::Pointer(Region { space, home, ..region });
        self.emit(&ty, format!("getelementptr inbounds [{stride} x i8], {array}, {index}"))
    }

    /// Random bytes, many of which make integers at an edge or floats of modest size.
    fn data(&mut self, size: u32) -> Vec<u8> {
        let word = |this: &mut Self| {
            let mut float = || ((this.rng.f32() - 0.5) * 64.0).to_bits();
            let floats = u64::from(float()) << 32 | u64::from(float());
            let halves = (this.interesting(32) as u64) << 32 | u64::from(this.interesting(32) as u32);
            let (any, double) = (this.rng.u64(..), ((this.rng.f64() - 0.5) * 1000.0).to_bits());
            let edge = this.interesting(64) as u64;
            this.pick(&[any, any, any, floats, floats, double, halves, edge]).to_le_bytes()
        };
        (0..size.div_ceil(8)).flat_map(|_| word(self)).take(size as usize).collect()
    }
}
