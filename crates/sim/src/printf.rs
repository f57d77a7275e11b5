//! C's `printf`, as CUDA has it.

/// Neither a width nor a precision counts for more.
const WIDEST: usize = 1 << 12;

/// Where the arguments come from.
pub(crate) trait Arguments {
    type Error;

    /// The next argument, of 4 or 8 bytes.
    fn next(&mut self, bytes: usize) -> Result<u64, Self::Error>;

    /// A C string, of at most `limit` bytes.
    fn string(&mut self, address: u64, limit: usize) -> Result<Vec<u8>, Self::Error>;
}

/// A conversion, up to its letter.
#[derive(Default)]
struct Form {
    pads_right: bool,
    pads_zeros: bool,
    is_alternate: bool,
    /// What stands before a number that is not negative.
    plus: &'static str,
    width: usize,
    precision: Option<usize>,
    bits: u32,
}

/// Appends the text. A conversion that is not understood is copied as it stands.
pub(crate) fn format<A: Arguments>(mut rest: &[u8], arguments: &mut A, output: &mut Vec<u8>) -> Result<(), A::Error> {
    while let Some(percent) = memchr::memchr(b'%', rest) {
        output.extend(&rest[..percent]);
        let whole = &rest[percent..];
        rest = &whole[1..];
        let mut form = Form::parse(&mut rest, arguments)?;
        let letter = rest.split_off_first().copied().unwrap_or(0);
        let (prefix, body) = match letter {
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                form.integer(letter, arguments.next(form.bits.max(32) as usize / 8)?)
            }
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => {
                form.float(letter, f64::from_bits(arguments.next(8)?))
            }
            b'c' => (String::new(), vec![arguments.next(4)? as u8]),
            b's' | b'p' => match (letter, arguments.next(8)?) {
                (b's', 0) => (String::new(), b"(null)".into()),
                (b's', address) => (String::new(), arguments.string(address, form.precision.unwrap_or(usize::MAX))?),
                (_, 0) => (String::new(), b"(nil)".into()),
                (_, address) => ("0x".into(), format!("{address:x}").into()),
            },
            _ => {
                output.extend(if letter == b'%' { b"%" } else { &whole[..whole.len() - rest.len()] });
                continue;
            }
        };
        let room = form.width.saturating_sub(prefix.len() + body.len());
        let pad = |byte, wanted: bool| std::iter::repeat_n(byte, if wanted { room } else { 0 });
        let pads_zeros = form.pads_zeros && !form.pads_right && !matches!(letter, b'c' | b's');
        output.extend(pad(b' ', !form.pads_right && !pads_zeros).chain(prefix.bytes()).chain(pad(b'0', pads_zeros)));
        output.extend(body.into_iter().chain(pad(b' ', form.pads_right)));
    }
    output.extend(rest);
    Ok(())
}

impl Form {
    fn parse<A: Arguments>(rest: &mut &[u8], arguments: &mut A) -> Result<Self, A::Error> {
        let take = |rest: &mut &[u8], set: &[u8]| {
            let taken;
            (taken, *rest) = rest.split_at(rest.iter().take_while(|byte| set.contains(byte)).count());
            taken.to_vec()
        };
        let mut number = |rest: &mut &[u8]| match take(rest, b"*").len() {
            0 => Ok(take(rest, b"0123456789")
                .iter()
                .fold(0, |sum, digit| (sum * 10 + i64::from(digit - b'0')).min(1 << 31))),
            _ => arguments.next(4).map(|value| i64::from(value as i32)),
        };
        let flags = take(rest, b"-+ #0");
        let width = number(rest)?;
        let precision = if take(rest, b".").is_empty() { None } else { usize::try_from(number(rest)?).ok() };
        Ok(Self {
            pads_right: flags.contains(&b'-') || width < 0,
            pads_zeros: flags.contains(&b'0'),
            is_alternate: flags.contains(&b'#'),
            plus: ["+", " "].into_iter().find(|sign| flags.contains(&sign.as_bytes()[0])).unwrap_or(""),
            width: (width.unsigned_abs() as usize).min(WIDEST),
            precision: precision.map(|precision| precision.min(WIDEST)),
            bits: match take(rest, b"hlzjtL")[..] {
                [] => 32,
                [b'h'] => 16,
                [b'h', b'h'] => 8,
                _ => 64,
            },
        })
    }

    /// What comes before any zeros of padding, and what comes after.
    fn integer(&mut self, letter: u8, raw: u64) -> (String, Vec<u8>) {
        let spare = 64 - self.bits;
        let (value, signed) = (raw << spare >> spare, (raw << spare) as i64 >> spare);
        let alternate = |prefix| if self.is_alternate && value != 0 { prefix } else { "" };
        let (prefix, mut digits) = match letter {
            b'd' | b'i' => (if signed < 0 { "-" } else { self.plus }, signed.unsigned_abs().to_string()),
            b'o' => ("", format!("{}{value:o}", alternate("0"))),
            b'x' => (alternate("0x"), format!("{value:x}")),
            b'X' => (alternate("0X"), format!("{value:X}")),
            _ => ("", value.to_string()),
        };
        if let Some(precision) = self.precision {
            self.pads_zeros = false;
            let is_blank = value == 0 && !(self.is_alternate && letter == b'o');
            digits = format!("{:0>precision$}", if is_blank { "" } else { &digits });
        }
        (prefix.into(), digits.into())
    }

    fn float(&mut self, letter: u8, value: f64) -> (String, Vec<u8>) {
        let mut prefix = String::from(if value.is_sign_negative() { "-" } else { self.plus });
        let (value, precision) = (value.abs(), self.precision.unwrap_or(6));
        self.pads_zeros &= value.is_finite();
        let (mut digits, exponent) = match letter.to_ascii_lowercase() {
            _ if !value.is_finite() => (if value.is_nan() { "nan" } else { "inf" }.into(), String::new()),
            b'f' => (format!("{value:.precision$}"), String::new()),
            b'e' => scientific(value, precision),
            b'g' => self.shortest(value, precision.max(1)),
            _ => {
                prefix += "0x";
                hexadecimal(value, self.precision)
            }
        };
        if self.is_alternate && value.is_finite() && !digits.contains('.') {
            digits.push('.');
        }
        digits += &exponent;
        if letter.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            digits.make_ascii_uppercase();
        }
        (prefix, digits.into())
    }

    fn shortest(&self, value: f64, significant: usize) -> (String, String) {
        let (mut digits, mut exponent) = scientific(value, significant - 1);
        if let Some(power) = exponent[1..].parse().ok().filter(|power| (-4..significant as i64).contains(power)) {
            (digits, exponent) = (format!("{value:.*}", (significant as i64 - 1 - power) as usize), String::new());
        }
        if !self.is_alternate && digits.contains('.') {
            digits = digits.trim_end_matches('0').trim_end_matches('.').into();
        }
        (digits, exponent)
    }
}

fn scientific(value: f64, precision: usize) -> (String, String) {
    let text = format!("{value:.precision$e}");
    let (digits, power) = text.split_once('e').unwrap_or_default();
    (digits.into(), format!("e{:+03}", power.parse::<i32>().unwrap_or(0)))
}

fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    let (biased, fraction) = ((value.to_bits() >> 52) as i32, value.to_bits() & ((1 << 52) - 1));
    let places = precision.unwrap_or(13 - fraction.trailing_zeros().min(52) as usize / 4);
    let (mut significand, kept) = (u64::from(biased != 0) << 52 | fraction, places.min(13));
    if let dropped @ 1.. = 52 - 4 * kept {
        significand = (significand + (1 << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
    }
    let mut digits = format!("{significand:0width$x}{}", "0".repeat(places - kept), width = kept + 1);
    if places != 0 {
        digits.insert(1, '.');
    }
    (digits, format!("p{:+}", if value == 0.0 { 0 } else { biased.max(1) - 1023 }))
}
