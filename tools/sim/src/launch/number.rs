//! Numbers as users type them.

use half::{bf16, f16};
use view::Element;

/// The items of a list with commas, which may end in one.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    let list = list.trim();
    list.strip_suffix(',').unwrap_or(list).split(',').map(str::trim)
}

/// Decimal, or hexadecimal or binary after `0x` or `0b`, with a sign and with `_` anywhere.
fn integer(text: &str) -> Result<i128, String> {
    let plain = text.replace('_', "").to_ascii_lowercase();
    let (sign, unsigned) = match plain.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, plain.strip_prefix('+').unwrap_or(&plain)),
    };
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, unsigned),
    };
    if text.is_empty() {
        Err("a number is missing".into())
    } else if digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) {
        Err(format!("`{text}` is not an integer, such as 12 or 0xff"))
    } else {
        // Only overflow is left, and every caller refuses the largest value.
        Ok(sign * i128::from_str_radix(digits, radix).unwrap_or(i128::MAX))
    }
}

/// A size, an index or the like.
pub fn count<T: TryFrom<i128>>(text: &str) -> Result<T, String> {
    let text = text.trim();
    let largest = u64::MAX >> (64 - 8 * size_of::<T>());
    T::try_from(integer(text)?).map_err(|_| format!("{text} is not between 0 and {largest}"))
}

/// The bits of one element. As in LLVM, an integer may be written as signed or as unsigned.
pub fn parse(element: Element, text: &str) -> Result<u64, String> {
    let text = text.trim();
    let lower = text.to_ascii_lowercase();
    let is_bit_pattern = lower.starts_with("0x") && !lower.contains(['.', 'p']);
    if element.is_float() && !is_bit_pattern && !text.is_empty() {
        return float(element, &lower);
    }
    let (value, width) = (integer(text)?, 8 * element.size());
    if !(-1 << (width - 1)..1 << width).contains(&value) {
        return Err(format!("{text} does not fit in {element}"));
    }
    Ok(value as u64 & u64::MAX >> (64 - width))
}

fn float(element: Element, text: &str) -> Result<u64, String> {
    let value = if text.contains('x') {
        hexf_parse::parse_hexf64(text, false).ok()
    } else if element == Element::F32 {
        // Going through f64 would round twice.
        text.parse::<f32>().ok().map(f64::from)
    } else {
        text.parse().ok()
    };
    let value =
        value.ok_or_else(|| format!("`{text}` is not a number, such as 1.5, -2e9, 0x1.8p3, inf or nan"))?;
    let bits = nearest(element, value);
    if element.real(bits).is_infinite() && !text.contains("inf") {
        return Err(format!("{text} does not fit in {element}"));
    }
    Ok(bits)
}

/// The bits of the float nearest to `value`.
pub fn nearest(element: Element, value: f64) -> u64 {
    match element {
        Element::F16 => f16::from_f32(rounded_to_odd(value)).to_bits().into(),
        Element::Bf16 => bf16::from_f32(rounded_to_odd(value)).to_bits().into(),
        Element::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// Keeps a trace of the lost bits, so that rounding again gives the right result. `half` drops them.
fn rounded_to_odd(value: f64) -> f32 {
    let near = value as f32;
    if !near.is_finite() || f64::from(near) == value {
        return near;
    }
    let toward_zero = near.to_bits() - u32::from(f64::from(near).abs() > value.abs());
    f32::from_bits(toward_zero | 1)
}

/// The bytes of a list of elements.
pub fn list(element: Element, text: &str) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    for item in items(text) {
        bytes.extend(&parse(element, item)?.to_le_bytes()[..element.size()]);
    }
    Ok(bytes)
}

pub fn element(name: &str) -> Result<Element, String> {
    let name = name.trim();
    Element::ALL.into_iter().find(|element| element.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
        let help = match Element::of_source_type(name) {
            Some(element) => format!("did you mean `{element}`?"),
            None => format!("the types are {}", view::listed(Element::ALL, usize::MAX)),
        };
        format!("`{name}` is not a type; {help}")
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use Element::*;

    #[test]
    fn numbers_have_their_ieee_or_twos_complement_bits() {
        let cases = [
            (U8, "255", 0xff),
            (I8, "-128", 0x80),
            (U32, "-1", 0xffff_ffff),
            (I16, "0xFF_FE", 0xfffe),
            (U16, " +0b101 ", 5),
            (U32, "010", 10),
            (I64, "-0x8000000000000000", 1 << 63),
            (U64, "18446744073709551615", u64::MAX),
            (F16, "65504", 0x7bff),
            (F16, "6e-8", 1),
            (F16, "0x1.0020000001p0", 0x3c01),
            (F16, "0x1.002p0", 0x3c00),
            (Bf16, "-1.5", 0xbfc0),
            (Bf16, "0x1.0100000001p0", 0x3f81),
            (F32, "-0", 0x8000_0000),
            (F32, "1.00000005960464477539062500000001", 0x3f80_0001),
            (F32, "-Inf", 0xff80_0000),
            (F32, "NaN", 0x7fc0_0000),
            (F32, "0x7f800001", 0x7f80_0001),
            (F64, "0.1", 0x3fb9_9999_9999_999a),
        ];
        for (element, text, bits) in cases {
            assert_eq!(parse(element, text), Ok(bits), "{element}:{text}");
        }
    }

    #[test]
    fn what_does_not_fit_is_refused() {
        let huge = "9".repeat(50);
        for (element, text) in [(U8, "256"), (I8, "-129"), (U64, &huge), (F16, "65520"), (F32, "1e39")] {
            assert_eq!(parse(element, text), Err(format!("{text} does not fit in {element}")));
        }
        for (element, text) in [(U32, "1.5"), (U32, "--1"), (U32, "0x"), (F32, "1.5.2"), (F32, "-0x10")] {
            assert!(parse(element, text).unwrap_err().contains("is not a"), "{element}:{text}");
        }
    }
}
