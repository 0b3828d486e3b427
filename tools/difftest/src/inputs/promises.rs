//! What attributes and metadata promise about a value.

use codegen::ir::{Pool, ValueAttributes};

use crate::interpret::shape::Element;
use crate::interpret::value::{Doubt, Scalar, low_bits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breach {
    Poison,
    Undefined,
}

pub fn are_any(attributes: &ValueAttributes) -> bool {
    let ValueAttributes { noundef, nonnull, align, ranges, nofpclass, .. } = attributes;
    *noundef || *nonnull || align.is_some() || !ranges.is_empty() || *nofpclass != 0
}

/// The start and the length of each range. A length of zero stands for all values.
pub fn ranges<'a>(
    pool: &'a Pool,
    attributes: &'a ValueAttributes,
    width: u32,
) -> impl Iterator<Item = (u64, u64)> + 'a {
    attributes.ranges.iter().filter_map(move |&(start, end)| {
        let (start, end) = (pool.as_bits(start.into())?, pool.as_bits(end.into())?);
        Some((start, end.wrapping_sub(start) & low_bits(width)))
    })
}

pub fn breach(pool: &Pool, attributes: &ValueAttributes, element: Element, value: Scalar) -> Option<Breach> {
    let (bits, width) = (value.bits, element.width);
    let mut ranges = ranges(pool, attributes, width).peekable();
    let is_in_range = ranges.peek().is_none()
        || ranges.any(|(start, length)| bits.wrapping_sub(start) & low_bits(width) <= length.wrapping_sub(1));
    let is_bad_pointer =
        attributes.nonnull && bits == 0 || !bits.is_multiple_of(attributes.align.unwrap_or(1));
    let is_broken = !is_in_range
        || element.space().is_some() && width <= 64 && is_bad_pointer
        || element.format().is_some_and(|format| attributes.nofpclass & format.class(bits) != 0);
    // An open value may as well be one that keeps the promise.
    let is_broken = is_broken && !matches!(value.doubt, Doubt::Open(_));
    match () {
        _ if attributes.noundef && (is_broken || value.is_undefined()) => Some(Breach::Undefined),
        _ => is_broken.then_some(Breach::Poison),
    }
}
