//! A buffer or a register as a few rows, with repeats and ramps folded.

use std::ops::Range;

use crate::{Element, counted};

/// Shorter repeats and ramps are listed, unless they start a row and end the series.
const SHORTEST_FOLD: usize = 8;
const LONGEST_PERIOD: usize = 4;
const VALUES_IN_A_ROW: usize = 8;

pub(crate) struct Series<'a> {
    bytes: &'a [u8],
    /// The bits of `bytes` that are garbage, or empty.
    garbage: &'a [u8],
    element: Element,
    in_hex: bool,
}

pub(crate) struct Row {
    pub range: Range<usize>,
    pub text: String,
}

impl Row {
    /// The first and last index.
    pub fn place(&self) -> String {
        let Range { start, end } = self.range;
        if end == start + 1 { start.to_string() } else { format!("{start}-{}", end - 1) }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Integer(i128),
    Real(f64),
}

impl<'a> Series<'a> {
    /// Without an element type, the bytes are shown as what they look like.
    pub fn new(bytes: &'a [u8], garbage: &'a [u8], element: Option<Element>) -> Self {
        let series = |element, in_hex| Series { bytes, garbage, element, in_hex };
        match element {
            Some(element) => series(element, false),
            None if bytes.len().is_multiple_of(4) => series(Element::U32, true).with_guessed_type(),
            None => series(Element::U8, true),
        }
    }

    fn with_guessed_type(self) -> Self {
        let words = || (0..self.len()).filter_map(|index| self.get(index)).filter(|&word| word != 0);
        let is_small = |word| (word as i32).unsigned_abs() < 1 << 20;
        let is_everyday_float = |word| (1e-6..1e9).contains(&Element::F32.real(word).abs());
        if words().all(is_small) {
            Series { element: Element::I32, in_hex: false, ..self }
        } else if words().all(is_everyday_float) {
            Series { element: Element::F32, in_hex: false, ..self }
        } else {
            self
        }
    }

    pub fn is_float(&self) -> bool {
        self.element.is_float()
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.element.size()
    }

    /// The bits of an element, unless some are garbage.
    fn get(&self, index: usize) -> Option<u64> {
        let is_defined = self.garbage.is_empty() || self.element.read(self.garbage, index) == 0;
        is_defined.then(|| self.element.read(self.bytes, index))
    }

    fn show(&self, index: usize) -> String {
        match self.get(index) {
            None => "garbage".into(),
            Some(bits) if self.in_hex => self.element.show_bits(bits),
            Some(bits) => self.element.show(bits),
        }
    }

    pub fn list(&self, range: Range<usize>) -> String {
        range.map(|index| self.show(index)).collect::<Vec<_>>().join(", ")
    }

    /// At most `most` rows, and one more that sums up the rest.
    pub fn rows(&self, most: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        let mut start = 0;
        while start < self.len() {
            let row = match self.fold(start) {
                Some(row) if rows.len() < most || row.range.end == self.len() => row,
                _ if rows.len() < most => self.plain_row(start),
                _ => self.summary(start..self.len()),
            };
            start = row.range.end;
            rows.push(row);
        }
        rows
    }

    fn plain_row(&self, start: usize) -> Row {
        let is_wide = self.element.is_float() || self.element.size() == 8;
        let limit = self.len().min(start + if is_wide { VALUES_IN_A_ROW / 2 } else { VALUES_IN_A_ROW });
        let starts_fold = |index| self.fold(index).is_some_and(|row| row.range.len() >= SHORTEST_FOLD);
        let end = (start + 1..limit).find(|&index| starts_fold(index)).unwrap_or(limit);
        Row { range: start..end, text: self.list(start..end) }
    }

    fn fold(&self, start: usize) -> Option<Row> {
        let end_of = |from: usize, holds: &dyn Fn(usize) -> bool| {
            (from..self.len()).find(|&index| !holds(index)).unwrap_or(self.len())
        };
        let is_worthwhile = |end: usize, least: usize| {
            end - start >= least && (end - start >= SHORTEST_FOLD || end == self.len())
        };
        for period in 1..=LONGEST_PERIOD {
            let from = self.end_of_equal_blocks(start + period, period);
            let end = end_of(from, &|index| self.get(index) == self.get(index - period));
            if is_worthwhile(end, if period == 1 { 2 } else { 4 * period }) {
                let values = self.list(start..start + period);
                let text = if period == 1 { format!("all {values}") } else { format!("{values}, repeated") };
                return Some(Row { range: start..end, text });
            }
        }
        let step = self.step_to(start + 1)?;
        let end = end_of(start + 2, &|index| self.step_to(index) == Some(step));
        is_worthwhile(end, SHORTEST_FOLD).then(|| Row {
            range: start..end,
            text: format!("{}, ..., {}", self.list(start..start + 3), self.show(end - 1)),
        })
    }

    /// Skips the elements that repeat those `period` earlier, a block at a time: buffers run to gigabytes.
    fn end_of_equal_blocks(&self, mut from: usize, period: usize) -> usize {
        const BLOCK: usize = 1024;
        let size = self.element.size();
        let repeats = |bytes: &[u8], from: usize| {
            bytes.is_empty()
                || bytes[from * size..][..BLOCK * size] == bytes[(from - period) * size..][..BLOCK * size]
        };
        while from + BLOCK <= self.len() && repeats(self.bytes, from) && repeats(self.garbage, from) {
            from += BLOCK;
        }
        from
    }

    /// The difference between an element and the one before it, if there is one.
    fn step_to(&self, index: usize) -> Option<Step> {
        if index >= self.len() {
            return None;
        }
        let (before, here) = (self.get(index - 1)?, self.get(index)?);
        if self.element.is_float() {
            let step = self.element.real(here) - self.element.real(before);
            (step != 0.0).then_some(Step::Real(step))
        } else {
            Some(Step::Integer(self.element.integer(here) - self.element.integer(before)))
        }
    }

    fn summary(&self, range: Range<usize>) -> Row {
        let (mut garbage, mut nans) = (0, 0);
        let (mut least, mut greatest) = (None, None);
        for index in range.clone() {
            let Some(bits) = self.get(index) else {
                garbage += 1;
                continue;
            };
            if self.element.is_nan(bits) {
                nans += 1;
                continue;
            }
            let value = self.element.rank(bits);
            if least.is_none_or(|(least, _)| value < least) {
                least = Some((value, index));
            }
            if greatest.is_none_or(|(greatest, _)| value > greatest) {
                greatest = Some((value, index));
            }
        }
        let mut text = counted(range.len() as u64, "more value");
        if let (Some((_, least)), Some((_, greatest))) = (least, greatest) {
            text += &format!(" from {} to {}", self.show(least), self.show(greatest));
        }
        for (count, what) in [(nans, "NaN"), (garbage, "garbage")] {
            if count > 0 {
                text += &format!(", {count} of them {what}");
            }
        }
        Row { range, text }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(words: impl IntoIterator<Item = u32>, garbage: &[u8], element: Option<Element>) -> Vec<String> {
        let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
        let rows = Series::new(&bytes, garbage, element).rows(4);
        rows.iter().map(|row| format!("{}: {}", row.place(), row.text)).collect()
    }

    #[test]
    fn repeats_and_ramps_fold() {
        let words =
            [9, 2].into_iter().chain([7; 10]).chain((0..20).map(|i| 100 - 3 * i)).chain([1, 0].repeat(8));
        let expected = ["0-1: 9, 2", "2-11: all 7", "12-31: 100, 97, 94, ..., 43", "32-47: 1, 0, repeated"];
        assert_eq!(rows(words, &[], Some(Element::U32)), expected);
    }

    #[test]
    fn long_repeats_end_at_the_first_other_value_or_garbage() {
        let words = || [1, 2].repeat(2500).into_iter().chain([9; 5000]);
        let mut garbage = vec![0; 4 * 10_000];
        garbage[4 * 9999] = 1;
        let expected = ["0-4999: 1, 2, repeated", "5000-9998: all 9", "9999: garbage"];
        assert_eq!(rows(words(), &garbage, Some(Element::U32)), expected);
        assert_eq!(rows(words(), &[], Some(Element::U32))[1], "5000-9999: all 9");
    }

    #[test]
    fn untyped_words_are_shown_as_what_they_look_like() {
        assert_eq!(rows([0, 1.5f32.to_bits()], &[], None), ["0-1: 0.0, 1.5"]);
        assert_eq!(rows([5, u32::MAX], &[], None), ["0-1: 5, -1"]);
        assert_eq!(rows([5, 0xdead_beef], &[], None), ["0-1: 0x00000005, 0xdeadbeef"]);
    }

    #[test]
    fn garbage_and_nans_are_counted_past_the_last_row() {
        let mut garbage = [0; 4 * 20];
        (garbage[5], garbage[4 * 19]) = (1, 0x80);
        let words = (0..20).map(|i| if i == 17 { f32::NAN } else { (i * i) as f32 }.to_bits());
        let rows = rows(words, &garbage, Some(Element::F32));
        assert_eq!(rows[0], "0-3: 0.0, garbage, 4.0, 9.0");
        assert_eq!(rows[4], "16-19: 4 more values from 256.0 to 324.0, 1 of them NaN, 1 of them garbage");
    }
}
