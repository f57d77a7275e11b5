//! Vectors in registers. One that lies in a slot is loaded where it is needed, and the reverse.

use raddle_base::Id;
use raddle_ir::{FloatPredicate, Inst, IntPredicate, Opcode, Type, Value};

use super::Selector;
use crate::machine::{Address, Base, Op, Operand, Virtual};
use crate::simd::{self, Simd, Simd::*, Takes, Vectors, column};

const EQUAL: [Simd; 4] = [Pcmpeqb, Pcmpeqw, Pcmpeqd, Pcmpeqq];
const GREATER: [Simd; 4] = [Pcmpgtb, Pcmpgtw, Pcmpgtd, Pcmpgtq];
const INTERLEAVE: [Simd; 4] = [Punpcklbw, Punpcklwd, Punpckldq, Punpcklqdq];
const BROADCAST: [Simd; 4] = [Pbroadcastb, Pbroadcastw, Pbroadcastd, Pbroadcastq];
/// From each width to each greater one: with zeros, and with the sign.
const EXTEND: [&[[Simd; 2]]; 3] = [
    &[[Pmovzxbw, Pmovsxbw], [Pmovzxbd, Pmovsxbd], [Pmovzxbq, Pmovsxbq]],
    &[[Pmovzxwd, Pmovsxwd], [Pmovzxwq, Pmovsxwq]],
    &[[Pmovzxdq, Pmovsxdq]],
];
/// The byte of a shuffle that puts parts 0 and 2 first.
const EVEN: u8 = 0b1000;
/// The same for parts 2 and 3.
const UPPER: u8 = 0b1110;
/// What makes `pshufb` clear a byte.
const CLEAR: u128 = 0x80;

/// What the lanes that are resized hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    Unsigned,
    Signed,
    Mask,
}

impl Selector<'_> {
    fn vectors(&self) -> Vectors {
        self.context.options.vectors
    }

    #[inline]
    pub(super) fn is_packed(&self, value: Value) -> bool {
        self.vectors().packs(self.function, value)
    }

    /// The type of what a value's register holds. For a mask, that is not its own.
    fn held(&self, value: Value) -> Type {
        let is_mask = matches!(self.function.opcode(value), Opcode::ICmp | Opcode::FCmp);
        if is_mask { self.function.ty(self.function.operand(value, 0)).as_int() } else { self.function.ty(value) }
    }

    /// The register of a packed value.
    pub(super) fn own_packed(&mut self, value: Value) -> Virtual {
        self.tables.needed.insert(value);
        self.code.pack(Virtual::new(value.index()), size_of(self.held(value)))
    }

    /// Selects the instruction at hand, which gives a packed value.
    pub(super) fn packed(&mut self, inst: &Inst) {
        let (first_new, ty) = (self.code.is_float.len(), self.held(self.at));
        let result = self.packed_operation(inst, ty);
        let own = self.own_packed(self.at);
        match self.code.insts.last_mut() {
            Some(last) if result == last.result.into() && last.result.index() >= first_new => last.result = own,
            _ => self.push(Op::Move, size_of(ty), own, result, Operand::None),
        }
    }

    fn packed_operation(&mut self, inst: &Inst, ty: Type) -> Operand {
        use Opcode::*;
        let [a, b, _] = inst.args;
        let contents = if matches!(inst.opcode, SExt | SiToFp) { Contents::Signed } else { Contents::Unsigned };
        let words = ty.with_element(Type::I32);
        match inst.opcode {
            Load => {
                let address = self.address(a);
                self.load_packed(ty, address)
            }
            BuildVector => match simd::splatted(self.function, self.at) {
                Some(lane) => self.splat(ty, lane),
                None => self.gather(ty.element(), &Vec::from_iter(self.function.operands(self.at))),
            },
            Freeze | Bitcast => self.vector(a),
            ICmp => {
                let operands = [a, b].map(|it| self.vector(it));
                self.compare_lanes(inst.int_predicate(), ty, operands)
            }
            FCmp => {
                let (test, is_swapped) = simd::float_test(inst.float_predicate()).expect("it is legal");
                let [a, b] = if is_swapped { [b, a] } else { [a, b] }.map(|it| self.vector(it));
                self.simd_with([Cmpps, Cmppd][column(ty) - 2], test, ty, a, b)
            }
            Select => self.select_lanes(inst),
            FNeg | FAbs => {
                let (a, sign) = (self.vector(a), ty.element().sign_bit());
                let mask = self.constant_lanes(ty, if inst.opcode == FNeg { sign } else { sign - 1 });
                self.simd(if inst.opcode == FNeg { Pxor } else { Pand }, ty, a, mask)
            }
            Trunc | ZExt | SExt => self.resized(a, ty, contents),
            SiToFp | UiToFp => {
                let a = self.resized(a, words, contents);
                self.simd([Cvtdq2ps, Cvtdq2pd][column(ty) - 2], ty, a, Operand::None)
            }
            FpToSi | FpToUi => {
                let (from, a) = (self.function.ty(a), self.vector(a));
                let converted = self.simd([Cvttps2dq, Cvttpd2dq][column(from) - 2], from, a, Operand::None);
                self.resize(converted, words, ty, contents)
            }
            FpExt | FpTrunc => {
                let (a, simd) = (self.vector(a), if inst.opcode == FpExt { Cvtps2pd } else { Cvtpd2ps });
                self.simd(simd, ty.with_element(Type::F64), a, Operand::None)
            }
            _ => self.arithmetic_on_lanes(inst),
        }
    }

    fn arithmetic_on_lanes(&mut self, inst: &Inst) -> Operand {
        use Opcode::*;
        let ([mut a, mut b, _], ty, is_binary) = (inst.args, inst.ty, inst.opcode.arity() == 2);
        let count = is_binary.then(|| self.function.as_constant(simd::splatted(self.function, b)?)).flatten();
        if let Some((shift, count)) = simd::shift(inst.opcode, ty).zip(count) {
            let a = self.vector(a);
            return self.simd_with(shift, count as u8, ty, a, Operand::None);
        } else if let Some(simd) = self.vectors().direct(inst.opcode, ty) {
            if simd.encoding().takes == Takes::Either && self.is_foldable_load(a) {
                (a, b) = (b, a);
            }
            let (a, b) = (self.vector(a), if is_binary { self.vector_or_memory(b, ty) } else { Operand::None });
            return self.simd(simd, ty, a, b);
        }
        let (a, b) = (self.vector(a), if is_binary { self.vector(b) } else { self.constant_lanes(ty, 0) });
        match inst.opcode {
            Abs => {
                let sign = self.simd(GREATER[column(ty)], ty, b, a);
                let flipped = self.simd(Pxor, ty, a, sign);
                self.simd(Vectors::Sse2.direct(Sub, ty).expect("all widths have it"), ty, flipped, sign)
            }
            // SSE2 multiplies only the even lanes.
            Mul => {
                let odd = [a, b].map(|it| self.simd_with(Psrlq, 32, ty, it, Operand::None));
                let [even, odd] = [[a, b], odd].map(|[a, b]| {
                    let products = self.simd(Pmuludq, ty, a, b);
                    self.simd_with(Pshufd, EVEN, ty, products, Operand::None)
                });
                self.simd(Punpckldq, ty, even, odd)
            }
            opcode => {
                let greater = if matches!(opcode, SMin | SMax) { IntPredicate::Sgt } else { IntPredicate::Ugt };
                let mask = self.compare_lanes(greater, ty, [a, b]);
                self.blend(ty, mask, if matches!(opcode, SMax | UMax) { [a, b] } else { [b, a] })
            }
        }
    }

    /// The machine tests only for equal and for greater, with signs.
    fn compare_lanes(&mut self, predicate: IntPredicate, ty: Type, [a, b]: [Operand; 2]) -> Operand {
        use IntPredicate::*;
        match predicate {
            Eq => self.simd(EQUAL[column(ty)], ty, a, b),
            Sgt => self.simd(GREATER[column(ty)], ty, a, b),
            Slt | Ult => self.compare_lanes(predicate.swapped(), ty, [b, a]),
            Ugt => {
                let sign = self.constant_lanes(ty, ty.element().sign_bit());
                let flipped = [a, b].map(|it| self.simd(Pxor, ty, it, sign));
                self.compare_lanes(Sgt, ty, flipped)
            }
            _ => {
                let opposite = self.compare_lanes(predicate.inverse(), ty, [a, b]);
                let ones = self.constant_lanes(ty, ty.element().mask());
                self.simd(Pxor, ty, opposite, ones)
            }
        }
    }

    fn select_lanes(&mut self, inst: &Inst) -> Operand {
        let ([mask, a, b], ty) = (inst.args, inst.ty);
        let (extremum, arms) = (self.extremum_test(inst), [a, b].map(|arm| self.vector(arm)));
        match extremum {
            Some(FloatPredicate::Olt) => self.simd([Minps, Minpd][column(ty) - 2], ty, arms[0], arms[1]),
            Some(FloatPredicate::Ogt) => self.simd([Maxps, Maxpd][column(ty) - 2], ty, arms[0], arms[1]),
            _ => {
                let mask = self.resized(mask, ty, Contents::Mask);
                self.blend(ty, mask, arms)
            }
        }
    }

    fn blend(&mut self, ty: Type, mask: Operand, [if_set, if_clear]: [Operand; 2]) -> Operand {
        let (kept, others) = (self.simd(Pand, ty, if_set, mask), self.simd(Pandn, ty, mask, if_clear));
        self.simd(Por, ty, kept, others)
    }

    fn resized(&mut self, value: Value, to: Type, contents: Contents) -> Operand {
        let (from, is_mask) = (self.held(value), self.function.ty(value).element() == Type::I1);
        let operand = if column(from) < column(to) { self.vector_or_memory(value, to) } else { self.vector(value) };
        self.resize(operand, from, to, if is_mask { Contents::Mask } else { contents })
    }

    fn resize(&mut self, mut lanes: Operand, from: Type, to: Type, contents: Contents) -> Operand {
        let (first, last, is_signed) = (column(from), column(to), contents != Contents::Unsigned);
        if first < last && self.vectors() == Vectors::Avx2 {
            return self.simd(EXTEND[first][last - first - 1][usize::from(is_signed)], to, lanes, Operand::None);
        }
        for width in first..last {
            let zeros = self.constant_lanes(to, 0);
            let high = if is_signed { self.simd(GREATER[width], to, zeros, lanes) } else { zeros };
            lanes = self.simd(INTERLEAVE[width], to, lanes, high);
        }
        for width in (last + 1..=first).rev() {
            let ty = from.with_element(Type::int(8 << width));
            if width == 3 {
                lanes = self.simd_with(Pshufd, EVEN, ty, lanes, Operand::None);
            } else {
                // Packing saturates, so the upper half must be the sign of the lower.
                for opcode in [Opcode::Shl, Opcode::AShr].into_iter().filter(|_| contents != Contents::Mask) {
                    let shift = simd::shift(opcode, ty).expect("these widths have it");
                    lanes = self.simd_with(shift, 4 << width, ty, lanes, Operand::None);
                }
                lanes = self.simd([Packsswb, Packssdw][width - 1], ty, lanes, lanes);
            }
            // Each half of a long register has been packed apart.
            if size_of(ty) == 32 {
                lanes = self.simd_with(Permq, EVEN, ty, lanes, Operand::None);
            }
        }
        lanes
    }

    fn splat(&mut self, ty: Type, lane: Value) -> Operand {
        if let Some(bits) = self.function.as_constant(lane) {
            return self.constant_lanes(ty, bits);
        }
        let own = self.gather(ty.element(), &[lane]);
        match self.vectors() {
            Vectors::Avx2 => self.simd(BROADCAST[column(ty)], ty, own, Operand::None),
            Vectors::Sse2 => INTERLEAVE[column(ty)..].iter().fold(own, |it, &simd| self.simd(simd, ty, it, it)),
        }
    }

    /// Puts halves together, down to single lanes or to constants.
    fn gather(&mut self, element: Type, lanes: &[Value]) -> Operand {
        let ty = element.vector(lanes.len() as u32);
        if let Some(shuffled) = (size_of(ty) == 16).then(|| self.shuffle(ty, lanes)).flatten() {
            return shuffled;
        }
        let append = |bits: u128, &lane: &Value| Some(bits << element.bits() | self.function.as_constant(lane)?);
        let (source, size) = match (lanes.iter().try_rfold(0, append).filter(|_| size_of(ty) == 16), lanes) {
            (Some(bits), _) => (self.pooled(bits), 16),
            (None, &[lane]) => (self.register(lane).into(), 8),
            (None, _) => {
                let (low, high) = lanes.split_at(lanes.len() / 2);
                let [low, high] = [low, high].map(|half| self.gather(element, half));
                return match INTERLEAVE.get(ty.store_size().ilog2() as usize - 1) {
                    Some(&simd) => self.simd(simd, ty, low, high),
                    None => self.simd_with(Inserti128, 1, ty, low, high),
                };
            }
        };
        let own = self.new_packed(ty);
        self.push(Op::Move, size, own, source, Operand::None);
        own.into()
    }

    /// Up to 16 bytes, if all are lanes of other vectors. Instructions take those in parts of 16 bytes too.
    pub(super) fn shuffle(&mut self, ty: Type, lanes: &[Value]) -> Option<Operand> {
        let (size, mut bytes) = (ty.element().store_size(), Vec::new());
        for inst in lanes.iter().map(|&lane| self.function.inst(lane)) {
            let source =
                (inst.opcode == Opcode::ExtractElement && self.is_packed(inst.args[0])).then_some(inst.args[0])?;
            let first = self.function.as_constant(inst.args[1])? as u32 % self.function.ty(source).lanes() * size;
            bytes.extend((first..first + size).map(|byte| ((source, byte >= 16), byte as u8 % 16)));
        }
        let part = |this: &mut Self, (source, is_upper)| match (this.vector(source), is_upper) {
            (whole, true) => this.simd_with(Permq, UPPER, this.function.ty(source), whole, Operand::None),
            (whole, false) => whole,
        };
        if bytes.windows(2).all(|pair| pair[1] == (pair[0].0, pair[0].1 + 1)) {
            let (source, first) = (part(self, bytes[0].0), bytes[0].1);
            return Some(if first == 0 { source } else { self.simd_with(Psrldq, first, ty, source, Operand::None) });
        }
        let mut parts = Vec::from_iter(bytes.iter().map(|byte| byte.0).filter(|_| self.vectors() == Vectors::Avx2));
        parts.sort_unstable();
        parts.dedup();
        let picked = Vec::from_iter(parts.into_iter().map(|own| {
            let picks =
                bytes.iter().rfold(0, |all, &(from, byte)| all << 8 | if from == own { byte.into() } else { CLEAR });
            let (source, picks) = (part(self, own), self.pooled(picks));
            self.simd(Pshufb, ty, source, picks)
        }));
        picked.into_iter().reduce(|all, more| self.simd(Por, ty, all, more))
    }

    fn constant_lanes(&mut self, ty: Type, bits: u128) -> Operand {
        let source = if bits == 0 { Operand::Small(0) } else { self.pooled(bits * (u128::MAX / ty.element().mask())) };
        if bits != 0 && size_of(ty) == 32 {
            return self.simd(Pbroadcastq, ty, source, Operand::None);
        }
        let own = self.new_packed(ty);
        self.push(Op::Move, size_of(ty), own, source, Operand::None);
        own.into()
    }

    /// A vector that a register holds, in one.
    pub(super) fn vector(&mut self, value: Value) -> Operand {
        if self.is_packed(value) {
            return self.own_packed(value).into();
        }
        let home = self.home(value);
        self.load_packed(self.function.ty(value), home)
    }

    /// For an instruction that fills a whole register with a result of this type. Only AVX reads unaligned memory.
    fn vector_or_memory(&mut self, value: Value, result: Type) -> Operand {
        let may_fold = self.vectors() == Vectors::Avx2 && result.store_size() >= 16;
        may_fold.then(|| self.folded_load(value)).flatten().unwrap_or_else(|| self.vector(value))
    }

    fn load_packed(&mut self, ty: Type, address: Address) -> Operand {
        let (own, memory) = (self.new_packed(ty), self.memory(address));
        self.push(Op::Move, ty.store_size() as u8, own, memory, Operand::None);
        own.into()
    }

    /// Stores a packed value as it would lie in a slot, where each lane of a mask takes a byte.
    pub(super) fn store_packed(&mut self, address: Address, value: Value) {
        let (held, own) = (self.held(value), self.own_packed(value).into());
        let is_mask = held != self.function.ty(value);
        let place = if is_mask { Address::of(Base::Slot(self.temporary(held))) } else { address };
        let memory = self.memory(place);
        self.act(Op::Store, held.store_size() as u8, memory, own);
        for lane in (0..held.lanes()).filter(|_| is_mask) {
            self.copy(address.plus(lane), place.plus(lane << column(held)), 1);
        }
    }

    fn simd(&mut self, simd: Simd, ty: Type, a: Operand, b: Operand) -> Operand {
        self.simd_with(simd, 0, ty, a, b)
    }

    /// `ty` is the wider of the operands' type and the result's.
    fn simd_with(&mut self, simd: Simd, byte: u8, ty: Type, a: Operand, b: Operand) -> Operand {
        let result = self.new_packed(ty);
        self.push(Op::Packed(simd, byte), size_of(ty), result, a, b);
        result.into()
    }

    fn new_packed(&mut self, ty: Type) -> Virtual {
        let new = self.code.is_float.push(true);
        self.code.pack(new, size_of(ty))
    }
}

/// The bytes of the register that holds a vector.
fn size_of(ty: Type) -> u8 {
    ty.store_size().max(16) as u8
}
