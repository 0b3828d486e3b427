//! MFMA and SMFMAC. The mnemonic gives the types and the size of a block, and the operands all the rest.

use std::ops::Range;

use isa_spec::{Constant, Family, Feature, Flag, Role, Value};

use super::builder::{Builder, NO_SEMANTICS, Result, Unsupported};
use crate::alu::FloatFormat;
use crate::alu::matrix::{Element, Operands, Product, Shape, lane_of_b};
use crate::alu::small_float::Codec;
use crate::lanes::LANES;
use crate::registers::{Cell, row};

/// What `cbsz` and `blgp` choose from in the `f8f6f4` instructions.
const MIXED_FORMATS: [Codec; 5] = [Codec::Fp8, Codec::Bf8, Codec::Fp6, Codec::Bf6, Codec::Fp4];

/// The operand codes of inline floats start here.
const FIRST_INLINE_FLOAT: u8 = 240;

impl Builder<'_> {
    pub fn matrix_instruction(&mut self) -> Result {
        let mut product = self.product()?;
        let factors = [self.matrix_rows(Role::Src0)?, self.matrix_rows(Role::Src1)?];
        let result = self.matrix_rows(Role::Dst)?;
        let addend = match self.value(Role::Src2)? {
            _ if product.is_sparse => result.clone(),
            Value::Const(bits) => {
                let pair = self.scalar_constant(bits).low;
                pair..pair
            }
            _ => self.matrix_rows(Role::Src2)?,
        };
        let mut controls = [row::ZERO; 2];
        if product.is_sparse {
            controls[0] = self.operand_rows(Role::Src2)?.low;
            product.control_bytes[0] = self.index_byte(32 * factors[0].len() / product.elements[0].width());
        }
        for factor in (0..2).filter(|_| product.is_scaled) {
            (controls[factor], product.control_bytes[factor]) = self.scale(factor)?;
        }
        let lane_maps = self.matrix_lane_maps(&product);
        let product = self.scalar_constant(product.to_bits()).low;
        result.clone().for_each(|row| self.overwrite(Cell::Row(row)));
        let (kernel, result, sources) =
            Operands { factors, controls, lane_maps, addend, result, product }.operation();
        self.emit(kernel, result, 0, &sources);
        Ok(())
    }

    fn matrix_rows(&self, role: Role) -> Result<Range<u16>> {
        let reg = self.reg(role)?;
        let first = self.layout.row(reg).ok_or(NO_SEMANTICS)?;
        Ok(first..first + u16::from(reg.count))
    }

    /// From a name such as `v_mfma_f32_32x32x4_2b_f16` or `v_mfma_f32_16x16x4bf16_1k`.
    fn product(&self) -> Result<Product> {
        let (spec, target, mode) = (self.inst.spec, self.program.target, self.mode());
        let words: Vec<&str> = spec.mnemonic.trim_end_matches("_1k").split('_').collect();
        let at = words.iter().position(|word| word.starts_with(char::is_numeric)).ok_or(NO_SEMANTICS)?;
        let size: usize =
            words[at].split('x').next().and_then(|size| size.parse().ok()).ok_or(NO_SEMANTICS)?;
        let result = self.element_named(words[at - 1])?;
        let blocks = 32 * usize::from(self.reg(Role::Dst)?.count) * LANES / (result.width() * size * size);
        let elements = self.factor_elements(&words[at..])?;
        let negations = if spec.has(Flag::MatrixNeg) { self.inst.modifiers.blgp } else { 0 };
        let is_cdna3 = target.has(Feature::Gfx940Insts);
        let (flushes_factors, flushes_sums) = match elements[0] {
            Element::Float(Codec::F32) => (
                !mode.keeps_input_denormals(FloatFormat::F32),
                !mode.keeps_output_denormals(FloatFormat::F32) && !is_cdna3,
            ),
            Element::Float(_) => (target.family == Family::Gfx90a, target.family == Family::Gfx90a),
            _ => (false, false),
        };
        Ok(Product {
            shape: Shape { size, blocks },
            elements,
            result,
            control_bytes: [0; 2],
            is_sparse: spec.has(Flag::Sparse),
            is_scaled: spec.operand(Role::Src3).is_some(),
            negates_product: (negations ^ negations >> 1) & 1 != 0,
            negates_addend: negations & 4 != 0,
            flushes_factors,
            flushes_sums,
            saturates: mode.saturates_f16() && is_cdna3,
        })
    }

    /// `words` are the parts of the mnemonic from the dimensions on.
    fn factor_elements(&self, words: &[&str]) -> Result<[Element; 2]> {
        let modifiers = &self.inst.modifiers;
        let mixed = |code: u8| MIXED_FORMATS.get(usize::from(code)).map(|&codec| Element::Float(codec));
        Ok(match words {
            [.., "f8f6f4"] => {
                mixed(modifiers.cbsz).zip(mixed(modifiers.blgp)).ok_or(Unsupported::UNDOCUMENTED)?.into()
            }
            [.., a @ ("fp8" | "bf8"), b] => [self.element_named(a)?, self.element_named(b)?],
            [joined] => {
                [self.element_named(joined.trim_start_matches(|c: char| c == 'x' || c.is_numeric()))?; 2]
            }
            [.., both] => [self.element_named(both)?; 2],
            [] => return Err(NO_SEMANTICS),
        })
    }

    fn element_named(&self, name: &str) -> Result<Element> {
        Ok(match name {
            "xf32" => Element::Xf32,
            "f64" => Element::F64,
            "i8" => Element::I8,
            "i32" => Element::I32,
            _ => Element::Float(Codec::named(name, self.program.target).ok_or(NO_SEMANTICS)?),
        })
    }

    /// A register holds as many sets of two-bit indices as fit, of which `abid` picks one unless `cbsz` is set.
    fn index_byte(&self, indices: usize) -> u8 {
        let (modifiers, bytes) = (&self.inst.modifiers, indices as u8 / 4);
        if modifiers.cbsz & 3 == 0 { modifiers.abid * bytes % 4 } else { 0 }
    }

    /// The row and the byte with the scales of a factor.
    fn scale(&mut self, factor: usize) -> Result<(u16, u8)> {
        let (role, modifiers) = ([Role::Src3, Role::Src4][factor], self.inst.modifiers);
        let operand = self.inst.operand(role).ok_or(NO_SEMANTICS)?;
        let Value::Const(bits) = operand.value else {
            let byte = (modifiers.op_sel_hi >> factor & 1) << 1 | modifiers.op_sel >> factor & 1;
            return Ok((self.operand_rows(role)?.low, byte));
        };
        if bits != 0 && matches!(operand.constant, Some(Constant::Inline(..FIRST_INLINE_FLOAT))) {
            self.note =
                Some("has an inline integer as a scale, which is read as a float: only bits 30:23 count");
        }
        Ok((self.pool.lane_map([(bits >> 23) as u8; LANES]), 0))
    }

    fn matrix_lane_maps(&mut self, product: &Product) -> [u16; 2] {
        let modifiers = self.inst.modifiers;
        let broadcasts =
            !product.is_sparse && !self.inst.spec.has(Flag::MixedFormats) && product.result != Element::F64;
        let [cbsz, abid, blgp] =
            if broadcasts { [modifiers.cbsz, modifiers.abid, modifiers.blgp] } else { [0; 3] };
        if cbsz != 0 && (1 << cbsz > product.shape.blocks || abid >> cbsz != 0) {
            self.note = Some(
                "has a `cbsz` or `abid` too large for its blocks, which hardware leaves undefined; here they wrap",
            );
        }
        [
            self.pool.lane_map(std::array::from_fn(|lane| product.shape.lane_of_a(lane, cbsz, abid) as u8)),
            self.pool.lane_map(std::array::from_fn(|lane| lane_of_b(lane, blgp) as u8)),
        ]
    }
}
