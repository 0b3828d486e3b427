//! The matrix cores: `D = A * B + C` over a whole wave, whatever EXEC is.
//!
//! Products of f32 or f64 are added by a chain of fused multiply-adds, as in hardware. Those of narrower
//! floats are summed in f64 and rounded once, where hardware drops low bits in ways that differ by chip.

mod element;
mod layout;

use std::ops::Range;

use element::Column;
pub use element::Element;
use fearless_simd::Simd;
pub use layout::{Shape, lane_of_b};

use super::format::Float;
use super::kernel::{Kernel, Port, Rule};
use super::small_float::{Codec, UNIT_SCALE};
use crate::lanes::{self, LANES, Row};
use crate::memory::Env;
use crate::op::{Body, Host, Op};
use crate::registers::{Place, Registers, Slot};
use crate::wave::Wave;

/// The elements along a row of A, or a column of B, that share a scale.
const SCALED_TOGETHER: usize = 32;

/// What an instruction computes. An operation finds it in a scalar pair, as [`Product::to_bits`] packs it.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    pub shape: Shape,
    /// Of A and of B.
    pub elements: [Element; 2],
    pub result: Element,
    /// For A and for B, the byte of its control row where its scale, or its indices, start.
    pub control_bytes: [u8; 2],
    /// A has two of every four elements, and its control row says which.
    pub is_sparse: bool,
    pub is_scaled: bool,
    pub negates_product: bool,
    pub negates_addend: bool,
    pub flushes_factors: bool,
    pub flushes_sums: bool,
    pub saturates: bool,
}

/// The registers of a product.
pub struct Operands {
    /// The rows of A and of B.
    pub factors: [Range<u16>; 2],
    /// For each factor, a row with its scales or indices.
    pub controls: [u16; 2],
    /// For each factor, a row that says which lane each lane reads.
    pub lane_maps: [u16; 2],
    /// The rows of C. If there are none, C is in the scalar pair where they would start.
    pub addend: Range<u16>,
    pub result: Range<u16>,
    /// The scalar pair with the [`Product`].
    pub product: u16,
}

impl Operands {
    /// The kernel, the result and the sources of the operation.
    pub fn operation(&self) -> (Kernel, Slot, [Slot; 4]) {
        let [a, b] = &self.factors;
        let counts = [a, b, &self.addend, &self.result].map(|rows| rows.len() as u8);
        let kernel = Kernel::new(Host::handler::<Multiply>, &[], Port::NONE, Place::None);
        let sources = [
            Slot { low: a.start, high: self.controls[0] },
            Slot { low: b.start, high: self.controls[1] },
            Slot { low: self.addend.start, high: self.product },
            Slot { low: self.lane_maps[0], high: self.lane_maps[1] },
        ];
        (kernel.rule(Rule::Matrix).with(u32::from_le_bytes(counts)), Slot::at(self.result.start), sources)
    }

    #[inline(always)]
    pub fn of(op: &Op) -> Operands {
        let [a, b, c, maps] = op.sources;
        let rows = |slot: Slot, i: usize| slot.low..slot.low + u16::from(op.imm.to_le_bytes()[i]);
        Operands {
            factors: [rows(a, 0), rows(b, 1)],
            controls: [a.high, b.high],
            lane_maps: [maps.low, maps.high],
            addend: rows(c, 2),
            result: rows(op.result, 3),
            product: c.high,
        }
    }

    pub fn rows_read(&self) -> impl Iterator<Item = u16> + use<> {
        self.factors.clone().into_iter().flatten().chain(self.controls).chain(self.addend.clone())
    }

    /// The unknown lanes of each row of the result, given those in which some bits of a row are unknown.
    pub fn unknown_results(&self, registers: &Registers, unknown: impl Fn(u16, u32) -> u64) -> Vec<u64> {
        let product = Product::from_bits(registers.scalars.pair(self.product));
        let (shape, words) = (product.shape, product.result.width() / 32);
        let in_any = |rows: Range<u16>| rows.fold(0, |any, row| any | unknown(row, !0));
        let [rows_of_a, columns_of_b] = [0, 1].map(|i| {
            let (stored, map) = (in_any(self.factors[i].clone()), registers.row(self.lane_maps[i]));
            let control_bits = if product.is_sparse { 2 * product.items(self, 0) as u32 } else { 8 };
            let used = (lanes::low_bits(control_bits) as u32) << (8 * product.control_bytes[i]);
            let seen = lanes::mask_where(|lane| lanes::has(stored, map[lane] as usize));
            let seen = seen | unknown(self.controls[i], used);
            (0..shape.spans()).fold(0, |any, span| any | seen >> (span * shape.span()))
        });
        let of_item = |item: usize| {
            let spoiled = lanes::mask_where(|lane| {
                let (block, row) = shape.result_row(item, lane / shape.size, words == 2);
                lanes::has(rows_of_a, block * shape.size + row)
                    || lanes::has(columns_of_b, block * shape.size + lane % shape.size)
            });
            let first = self.addend.start + (item * words) as u16;
            spoiled | if self.addend.is_empty() { 0 } else { in_any(first..first + words as u16) }
        };
        (0..self.result.len()).map(|row| of_item(row / words)).collect()
    }
}

impl Product {
    pub fn to_bits(self) -> u64 {
        let flags = [
            self.is_sparse,
            self.is_scaled,
            self.negates_product,
            self.negates_addend,
            self.flushes_factors,
            self.flushes_sums,
            self.saturates,
        ];
        u64::from_le_bytes([
            self.shape.size as u8,
            self.shape.blocks as u8,
            self.elements[0].code(),
            self.elements[1].code(),
            self.result.code(),
            self.control_bytes[0],
            self.control_bytes[1],
            flags.iter().rev().fold(0, |bits, &flag| bits << 1 | u8::from(flag)),
        ])
    }

    #[inline(always)]
    fn from_bits(bits: u64) -> Product {
        let [size, blocks, a, b, result, control_of_a, control_of_b, flags] = bits.to_le_bytes();
        let flag = |bit: u8| flags >> bit & 1 != 0;
        Product {
            shape: Shape { size: size.into(), blocks: blocks.into() },
            elements: [Element::with_code(a), Element::with_code(b)],
            result: Element::with_code(result),
            control_bytes: [control_of_a, control_of_b],
            is_sparse: flag(0),
            is_scaled: flag(1),
            negates_product: flag(2),
            negates_addend: flag(3),
            flushes_factors: flag(4),
            flushes_sums: flag(5),
            saturates: flag(6),
        }
    }

    /// How many elements of a factor each lane has.
    #[inline(always)]
    fn items(&self, operands: &Operands, factor: usize) -> usize {
        32 * operands.factors[factor].len() / self.elements[factor].width()
    }
}

struct Multiply;

impl Body for Multiply {
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, _: &mut Env) -> bool {
        let operands = Operands::of(op);
        let product = Product::from_bits(wave.registers.scalars.pair(operands.product));
        let results = Job { product, operands: &operands, registers: &wave.registers }.results(simd);
        wave.registers.rows[usize::from(operands.result.start)..][..results.len()].copy_from_slice(&results);
        true
    }
}

struct Job<'a> {
    product: Product,
    operands: &'a Operands,
    registers: &'a Registers,
}

/// The columns of A and the rows of B one after the other, each for all blocks.
struct Factors {
    a: Vec<f64>,
    b: Vec<f64>,
    /// For each element of a sparse A, the row of B that it multiplies.
    partners: Vec<u8>,
}

impl Job<'_> {
    #[inline(always)]
    fn results<S: Simd>(&self, simd: S) -> Vec<Row> {
        let mut unpacked = [Vec::new(), Vec::new()];
        for (factor, values) in unpacked.iter_mut().enumerate() {
            *values = self.unpack(simd, factor);
        }
        let [a, b] = unpacked;
        let factors = Factors { a, b, partners: self.partners() };
        let mut rows = Vec::with_capacity(self.operands.result.len());
        for item in 0..32 * self.operands.result.len() / self.product.result.width() {
            let mut sums = self.addend(item);
            match self.product.shape.size {
                4 => self.accumulate::<4>(&factors, item, &mut sums),
                16 => self.accumulate::<16>(&factors, item, &mut sums),
                _ => self.accumulate::<32>(&factors, item, &mut sums),
            }
            self.round(&sums, &mut rows);
        }
        rows
    }

    #[inline(always)]
    fn unpack<S: Simd>(&self, simd: S, factor: usize) -> Vec<f64> {
        let (product, rows) = (&self.product, &self.operands.factors[factor]);
        let (shape, element) = (product.shape, product.elements[factor]);
        let (items, width) = (product.items(self.operands, factor), element.width());
        let map = self.registers.row(self.operands.lane_maps[factor]);
        let mut values = vec![0.0; items * LANES];
        for item in 0..items {
            let first = rows.start + (item * width / 32) as u16;
            let low = lanes::look_up(simd, self.registers.row(first), map);
            let high = lanes::look_up(simd, self.registers.row((first + 1).min(rows.end - 1)), map);
            let column = element.decode([&low, &high], (item * width % 32) as u32, product.flushes_factors);
            for (span, part) in column.chunks_exact(shape.span()).enumerate() {
                values[shape.depth(item, span, items, width) * part.len()..][..part.len()]
                    .copy_from_slice(part);
            }
        }
        if product.is_scaled {
            self.scale(factor, &mut values);
        }
        if product.negates_product && factor == 0 {
            values.iter_mut().for_each(|value| *value = -*value);
        }
        values
    }

    fn control(&self, factor: usize, lane: usize) -> u32 {
        self.registers.row(self.operands.controls[factor])[lane] >> (8 * self.product.control_bytes[factor])
    }

    fn scale(&self, factor: usize, values: &mut [f64]) {
        let span = self.product.shape.span();
        let scales: Column = std::array::from_fn(|lane| match self.control(factor, lane) as u8 {
            u8::MAX => f64::NAN,
            exponent => f64::power_of_two(i32::from(exponent) - UNIT_SCALE as i32),
        });
        for (depth, values) in values.chunks_exact_mut(span).enumerate() {
            let scales = &scales[depth / SCALED_TOGETHER * span..];
            values.iter_mut().zip(scales).for_each(|(value, scale)| *value *= scale);
        }
    }

    fn partners(&self) -> Vec<u8> {
        let (span, items) = (self.product.shape.span(), self.product.items(self.operands, 0));
        let mut partners = Vec::new();
        for depth in (0..items * self.product.shape.spans()).take_while(|_| self.product.is_sparse) {
            let (first_lane, shift) = (depth / items * span, 2 * (depth % items));
            let index = |lane: usize| (self.control(0, lane) >> shift & 3) as u8;
            partners.extend((first_lane..first_lane + span).map(|lane| depth as u8 / 2 * 4 + index(lane)));
        }
        partners
    }

    #[inline(always)]
    fn addend(&self, item: usize) -> Column {
        let (product, rows) = (&self.product, &self.operands.addend);
        let words = (product.result.width() / 32) as u16;
        let halves = [0, words - 1].map(|half| match rows.is_empty() {
            true => Row::splat(self.registers.scalars.get(rows.start + half)),
            false => *self.registers.row(rows.start + item as u16 * words + half),
        });
        let column = product.result.decode([&halves[0], &halves[1]], 0, product.flushes_sums);
        if product.negates_addend { column.map(|value| -value) } else { column }
    }

    /// `N` is the size of a block.
    #[inline(always)]
    fn accumulate<const N: usize>(&self, factors: &Factors, item: usize, sums: &mut Column) {
        let shape = Shape { size: N, ..self.product.shape };
        let rounds_each_step = self.product.elements[0] == Element::Float(Codec::F32);
        let saturates = self.product.saturates;
        for (run, stored) in sums.as_chunks_mut::<N>().0.iter_mut().enumerate() {
            let (block, row) = shape.result_row(item, run, self.product.result == Element::F64);
            let mut sums = *stored;
            for (depth, at) in (block * N + row..factors.a.len()).step_by(shape.span()).enumerate() {
                let partner = factors.partners.get(at).map_or(depth, |&partner| partner.into());
                let (a, b) = (factors.a[at], &factors.b[partner * shape.span() + block * N..][..N]);
                for (sum, &b) in sums.iter_mut().zip(b) {
                    let wide = a.mul_add(b, *sum);
                    // An overflow that is to saturate must not be taken for a true infinity.
                    let is_rounded = rounds_each_step && !(saturates && wide.abs() > f32::MAX.into());
                    *sum = if is_rounded { (a as f32).mul_add(b as f32, *sum as f32).into() } else { wide };
                }
            }
            *stored = sums;
        }
    }

    /// Hosts differ in which NaN they return, so every NaN becomes the default one.
    #[inline(always)]
    fn round(&self, sums: &Column, rows: &mut Vec<Row>) {
        let Product { result, saturates, flushes_sums, .. } = self.product;
        let mut words = Row::ZERO;
        match result {
            Element::F64 => {
                let bits = sums.map(|sum| if sum.is_nan() { f64::default_nan() } else { sum }.to_bits());
                rows.push(Row(bits.map(|bits| bits as u32)));
                words.0 = bits.map(|bits| (bits >> 32) as u32);
            }
            Element::I32 => {
                words.0 = sums.map(|sum| if saturates { sum as i32 as u32 } else { sum as i64 as u32 })
            }
            _ => {
                let largest = if saturates { f32::MAX.into() } else { f64::INFINITY };
                for (word, &sum) in words.iter_mut().zip(sums) {
                    let limited =
                        if sum.is_finite() && sum.abs() > largest { largest.copysign(sum) } else { sum };
                    let rounded = if sum.is_nan() { f32::default_nan() } else { limited as f32 };
                    *word = rounded.flushed_if(flushes_sums).to_bits();
                }
            }
        }
        rows.push(words);
    }
}
