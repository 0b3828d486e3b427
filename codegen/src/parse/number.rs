//! The bits of integer and float literals.

use crate::ir::FloatKind;

/// An integer literal modulo 2^`bits`, as 64-bit words, low word first.
pub(super) fn integer_words(text: &str, bits: u32) -> Vec<u64> {
    let mut words = vec![0; bits.div_ceil(64) as usize];
    let (digits, radix) =
        text.split_once("0x").map_or((text.trim_start_matches('-'), 10), |(_, hex)| (hex, 16));
    // Digits above these only add multiples of 2^bits.
    for digit in digits[digits.len().saturating_sub(bits as usize)..].chars() {
        let mut carry = u128::from(digit.to_digit(radix).unwrap_or_default());
        for word in &mut words {
            carry += u128::from(*word) * u128::from(radix);
            *word = carry as u64;
            carry >>= 64;
        }
    }
    if text.starts_with('-') {
        let mut carry = true;
        for word in &mut words {
            (*word, carry) = (!*word).overflowing_add(carry.into());
        }
    } else if text.starts_with('s')
        && let Some(top) = words.iter().rposition(|&word| word != 0)
    {
        // The highest bit that is set is the sign.
        words[top] |= u64::MAX << words[top].ilog2();
        words[top + 1..].fill(u64::MAX);
    }
    words
}

/// The bits of a float literal, if the type can hold it exactly.
pub(super) fn float_bits(text: &str, kind: FloatKind) -> Option<u128> {
    let Some(hex) = text.strip_prefix("0x") else {
        return convert_double(text.parse::<f64>().ok()?.to_bits(), kind);
    };
    let (letter, digits) = hex.split_at(usize::from(hex.starts_with(['H', 'R', 'K', 'L', 'M'])));
    let bits = u128::from_str_radix(digits, 16).ok()?;
    match (letter, kind) {
        ("", _) => convert_double(bits.try_into().ok()?, kind),
        ("H", FloatKind::Half) | ("R", FloatKind::BFloat) | ("K", FloatKind::X86Fp80) => {
            (bits >> kind.bits() == 0).then_some(bits)
        }
        // These are written low word first.
        ("L", FloatKind::Fp128) | ("M", FloatKind::PpcFp128) => Some(bits.rotate_left(64)),
        _ => None,
    }
}

/// Converts without rounding, and keeps a NaN's payload.
fn convert_double(double: u64, kind: FloatKind) -> Option<u128> {
    let (exponent_bits, fraction_bits) = match kind {
        FloatKind::Half => (5, 10),
        FloatKind::BFloat => (8, 7),
        FloatKind::Float => (8, 23),
        FloatKind::Double => return Some(double.into()),
        _ => return None,
    };
    let (fraction, exponent) = (double & ((1 << 52) - 1), (double >> 52 & 0x7ff) as i64);
    let top_exponent = (1 << exponent_bits) - 1;
    let rebiased = exponent - 1023 + top_exponent / 2;
    let (exponent, significand, dropped) = match exponent {
        0 if fraction == 0 => (0, 0, 0),
        0x7ff => (top_exponent, fraction, 52 - fraction_bits),
        _ if rebiased >= top_exponent => return None,
        _ if rebiased > 0 => (rebiased, fraction, 52 - fraction_bits),
        _ => (0, fraction | 1 << 52, 53 - fraction_bits - rebiased),
    };
    if i64::from(significand.trailing_zeros()) < dropped {
        return None;
    }
    let head = (double >> 63) << exponent_bits | exponent.cast_unsigned();
    Some((head << fraction_bits | significand >> dropped).into())
}
