//! Values in 64 bits.
//!
//! A value is a double or one of the NaNs that no arithmetic makes, turned so that its top 16 bits are at the bottom,
//! and with those inverted. So a tag is tested by one short comparison, a payload is a shift away, and no code needs a
//! 64-bit constant. An integer that does not fit 48 bits is an [`Object`](super::object::Object).

use raddle_syntax::Name;

pub const TAG_BITS: u32 = 16;
pub const TAG_MASK: u64 = 0xffff;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct Value(pub u64);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Tag {
    Small,
    /// The first element and the rest, which is a list.
    Cons,
    /// The address of its [`Entry`](super::cells::Entry), and then what it has captured.
    Function,
    Object,
    Symbol,
    /// Its name has the colon.
    Keyword,
    Special,
    /// This and all greater tags.
    Float,
}

impl Value {
    pub const NIL: Self = Self::new(Tag::Special, 0);
    /// It differs from `nil` in one bit, so one test finds both.
    pub const FALSE: Self = Self::new(Tag::Special, 1);
    pub const TRUE: Self = Self::new(Tag::Special, 2);
    /// The list with no elements.
    pub const EMPTY: Self = Self::new(Tag::Special, 3);
    /// No program sees it. It stands for an argument that was left out, and for a name with no definition.
    pub const ABSENT: Self = Self::new(Tag::Special, 4);

    pub const fn new(tag: Tag, payload: u64) -> Self {
        Self(payload << TAG_BITS | tag as u64)
    }

    #[inline]
    pub fn tag(self) -> Tag {
        use Tag::*;
        [Small, Cons, Function, Object, Symbol, Keyword, Special, Float][usize::from((self.0 as u16).min(7))]
    }

    #[inline]
    pub fn is(self, tag: Tag) -> bool {
        if tag == Tag::Float { self.0 as u16 >= tag as u16 } else { self.0 as u16 == tag as u16 }
    }

    #[inline]
    pub fn is_pointer(self) -> bool {
        (Tag::Cons as u16..=Tag::Object as u16).contains(&(self.0 as u16))
    }

    #[inline]
    pub fn payload(self) -> u64 {
        self.0 >> TAG_BITS
    }

    #[inline]
    pub fn small(number: i64) -> Option<Self> {
        (number << TAG_BITS >> TAG_BITS == number).then_some(Self((number << TAG_BITS) as u64))
    }

    /// A count or an index.
    #[inline]
    pub fn count(count: usize) -> Self {
        Self::new(Tag::Small, count as u64)
    }

    #[inline]
    pub fn as_small(self) -> Option<i64> {
        self.is(Tag::Small).then_some(self.0 as i64 >> TAG_BITS)
    }

    #[inline]
    pub fn float(number: f64) -> Self {
        Self(if number.is_nan() { f64::NAN } else { number }.to_bits().rotate_left(TAG_BITS) ^ TAG_MASK)
    }

    #[inline]
    pub fn as_float(self) -> Option<f64> {
        self.is(Tag::Float).then(|| f64::from_bits((self.0 ^ TAG_MASK).rotate_right(TAG_BITS)))
    }

    pub const fn symbol(name: Name) -> Self {
        Self::new(Tag::Symbol, name.0 as u64)
    }

    pub fn as_symbol(self) -> Option<Name> {
        self.is(Tag::Symbol).then(|| self.name())
    }

    /// That of a symbol or a keyword.
    pub fn name(self) -> Name {
        Name(self.payload() as u32)
    }

    #[inline]
    pub fn is_true(self) -> bool {
        self != Self::NIL && self != Self::FALSE
    }

    /// Whether nothing with other bits equals it.
    #[inline]
    pub fn is_unique(self) -> bool {
        !self.is_pointer() && !self.is(Tag::Float) && self != Self::EMPTY
    }

    /// Itself, unless it is absent.
    #[inline]
    pub fn given(self) -> Option<Self> {
        (self != Self::ABSENT).then_some(self)
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }
}

#[test]
fn every_double_that_arithmetic_makes_is_a_value() {
    let default_nan = Value(0xfff8_u64.rotate_right(16).rotate_left(TAG_BITS) ^ TAG_MASK);
    assert!(default_nan.as_float().is_some_and(f64::is_nan));
    for number in [0.0, -0.0, 1.5, f64::MIN, f64::MIN_POSITIVE, f64::NEG_INFINITY] {
        assert_eq!(Value::float(number).as_float().map(f64::to_bits), Some(number.to_bits()));
    }
    assert_eq!([-1 << 47, 1 << 47].map(|it| Value::small(it).and_then(Value::as_small)), [Some(-1 << 47), None]);
}
