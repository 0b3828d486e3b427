//! Conversions, and arithmetic on pointers.

use codegen::ir::{AddressSpace, CastOp, Flags, Type, TypeData, Types};
use num_bigint::BigInt;
use simulator::map::{PRIVATE_APERTURE, SHARED_APERTURE};
use smallvec::SmallVec;

use super::Stop;
use super::code::Operand;
use super::format::{Format, power_of_two};
use super::integer::{IntOp, Number};
use super::memory::layout;
use super::real::{Accuracy, Real, Slope};
use super::shape::{Element, slot_widths};
use super::step::Cx;
use super::value::{Doubt, Scalar, each_lane, low_bits, repack, sign_extend};

/// The flat address at which a 32-bit address space starts.
pub fn aperture(space: AddressSpace) -> Option<u64> {
    match space {
        AddressSpace::LOCAL => Some(SHARED_APERTURE),
        AddressSpace::PRIVATE => Some(PRIVATE_APERTURE),
        _ => None,
    }
}

/// `addrspacecast`. `high_bits` are those of the 32-bit constant address space.
pub fn between_spaces(pointer: Scalar, from: Element, to: Element, high_bits: u64) -> Result<Scalar, Stop> {
    const SEGMENT_NULL: u64 = 0xffff_ffff;
    let (source, target) = (from.space().unwrap_or_default(), to.space().unwrap_or_default());
    let is_flat = |space| space == AddressSpace::FLAT;
    let is_wide_global = |space: AddressSpace| space.pointer_bits() == 64;
    let bits = match (aperture(source), aperture(target)) {
        (Some(_), _) if is_flat(target) && pointer.bits == SEGMENT_NULL => 0,
        (Some(base), _) if is_flat(target) => base + pointer.bits,
        (_, Some(_)) if is_flat(source) && pointer.bits == 0 => SEGMENT_NULL,
        (_, Some(base)) if is_flat(source) && pointer.bits >> 32 == base >> 32 => pointer.bits - base,
        (_, Some(_)) if is_flat(source) => return Ok(Scalar::derived(0, low_bits(32), &[pointer])),
        _ if is_wide_global(source) && is_wide_global(target) => pointer.bits,
        _ if source == AddressSpace::CONSTANT_32BIT && is_wide_global(target) => {
            high_bits << 32 | pointer.bits
        }
        _ if target == AddressSpace::CONSTANT_32BIT && is_wide_global(source) => {
            return Ok(pointer.field(64, 0, 32));
        }
        _ => {
            return Err(Stop::unsupported(format!("a cast from address space {} to {}", source.0, target.0)));
        }
    };
    Ok(match pointer.doubt {
        Doubt::None | Doubt::Address => Scalar { bits, ..pointer },
        _ => Scalar::derived(bits, low_bits(to.width), &[pointer]),
    })
}

/// `getelementptr` of a pointer and indices, each with its width.
#[inline]
pub fn element_pointer(types: &Types, counted: Type, flags: Flags, operands: &[(Scalar, u32)]) -> Scalar {
    let (base, width) = operands[0];
    let (mut ty, mut offset, mut wraps) = (counted, 0i128, false);
    for (position, &(index, index_width)) in operands[1..].iter().enumerate() {
        let signed = sign_extend(index.bits, index_width);
        let number = sign_extend(signed.cast_unsigned(), width);
        let (member, step) = match types[ty] {
            _ if position == 0 => (ty, i128::from(types.alloc_size(ty)) * i128::from(number)),
            TypeData::Struct { .. } => {
                types.member(ty, index.bits).map_or((ty, 0), |(member, at)| (member, at.into()))
            }
            _ => types
                .member(ty, 1)
                .map_or((ty, 0), |(member, size)| (member, i128::from(size) * i128::from(number))),
        };
        (ty, offset) = (member, offset.wrapping_add(step));
        wraps |=
            signed != number || step != step.wrapped_signed(width) || offset != offset.wrapped_signed(width);
    }
    let exact = i128::from(base.bits).wrapping_add(offset);
    let bits = exact as u64 & low_bits(width);
    let breaks_promise = flags.intersects(Flags::INBOUNDS | Flags::NUSW)
        && (wraps || exact != i128::from(bits))
        || flags.contains(Flags::NUW) && (offset < 0 || exact != i128::from(bits));
    let is_known = match base.doubt {
        Doubt::Address => layout::are_in_one_object(base.bits, bits),
        doubt => doubt == Doubt::None,
    };
    if !is_known || operands[1..].iter().any(|(index, _)| !index.is_sure()) {
        let sources: SmallVec<[Scalar; 4]> = operands.iter().map(|&(value, _)| value).collect();
        let leaves_object = base.doubt == Doubt::Address && !is_known;
        return if leaves_object { Scalar::POISON } else { Scalar::derived(bits, low_bits(width), &sources) };
    }
    if breaks_promise { Scalar::POISON } else { Scalar { bits, ..base } }
}

/// Keeps a sticky bit for what is shifted out, so that the value is in effect rounded only once.
fn to_float<N: Number>(value: N, format: Format) -> u64 {
    let is_negative = value < N::from(0u64);
    let (mut magnitude, mut scale) = (if is_negative { -value } else { value }, 1.0);
    let most = N::from(low_bits(if format == Format::Double { 64 } else { 53 }));
    while magnitude > most {
        (magnitude, scale) = (magnitude.clone() >> 1 | magnitude.wrapped(1), scale * 2.0);
    }
    format.nearest(magnitude.word(0) as f64 * if is_negative { -scale } else { scale })
}

/// One word of a float's integer part. One that does not fit is poison, unless it `saturates`.
fn to_integer<N: Number>(value: f64, width: u32, signed: bool, saturates: bool, word: usize) -> Scalar {
    let (whole, magnitude_bits) = (value.trunc(), width - u32::from(signed));
    let end = if magnitude_bits > 1023 { f64::INFINITY } else { power_of_two(magnitude_bits as i32) };
    let number = if whole < end && whole >= if signed { -end } else { 0.0 } && whole.is_finite() {
        let shift = ((whole.to_bits() >> 52 & 0x7ff) as i32 - 1023 - 62).max(0);
        N::from((whole * power_of_two(-shift)) as i64) << shift as u32
    } else if !saturates {
        return Scalar::POISON;
    } else if whole > 0.0 {
        (N::from(1u64) << magnitude_bits) - N::from(1u64)
    } else if whole < 0.0 && signed {
        N::from(-1i64) << magnitude_bits
    } else {
        N::from(0u64)
    };
    number.wrapped(width).word(word).into()
}

impl Cx<'_, '_> {
    pub fn cast(&mut self, op: CastOp) -> Result<(), Stop> {
        let (from, to) = (self.arg(0)?, self.step.result);
        match op {
            CastOp::BitCast => self.reinterpret(from, to),
            CastOp::SExt => return self.integer(IntOp::SignExtend),
            CastOp::FpExt | CastOp::FpTrunc => {
                let real = self.real()?;
                self.map(|value| real.compute(value, Slope::Monotonic, Accuracy::Exact, |[value]| value))?;
            }
            CastOp::FpToSi | CastOp::FpToUi => self.float_to_integer(op == CastOp::FpToSi, false)?,
            CastOp::SiToFp | CastOp::UiToFp => self.integer_to_float(op == CastOp::SiToFp)?,
            CastOp::AddrSpaceCast => {
                let high_bits = self.constant_high_bits();
                self.try_map_to(to, [from], |[pointer], _| {
                    between_spaces(pointer, from.element, to.element, high_bits)
                })?;
            }
            _ => return self.integer(IntOp::Resize),
        }
        Ok(())
    }

    pub fn constant_high_bits(&self) -> u64 {
        let Some(text) = self.code.function.attributes.get("amdgpu-32bit-address-high-bits") else {
            return 0;
        };
        let parsed =
            text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16));
        parsed.unwrap_or(0).into()
    }

    pub fn reinterpret(&mut self, from: Operand, to: Operand) {
        if from.element.width == to.element.width {
            return self.copy(to, from);
        }
        let types = self.types();
        let widths = |operand: Operand| slot_widths(types, operand.ty).collect::<SmallVec<[u32; 8]>>();
        let (from_widths, to_widths) = (widths(from), widths(to));
        let mut pieces = SmallVec::<[(Scalar, u32); 8]>::new();
        for lane in each_lane(self.active) {
            pieces.extend(
                from_widths.iter().enumerate().map(|(index, &width)| (self.get(from, index, lane), width)),
            );
            for (index, value) in repack(pieces.drain(..), to_widths.iter().copied()).enumerate() {
                self.set(to, index, lane, value);
            }
        }
    }

    pub fn float_to_integer(&mut self, signed: bool, saturates: bool) -> Result<(), Stop> {
        let (real, from, to) = (self.real()?, self.arg(0)?, self.step.result);
        let (width, words) = (to.element.width, self.check_width(to.element)?);
        for slot in 0..to.count {
            let word = slot % words;
            let convert = |value| match words {
                1 => to_integer::<i128>(value, width, signed, saturates, word),
                _ => to_integer::<BigInt>(value, width, signed, saturates, word),
            };
            let (to, from) = (to.part(slot, 1, to.element), from.part(slot / words, 1, from.element));
            self.try_map_to(to, [from], |[value], _| {
                Ok(real.discrete(value, (width - 64 * word as u32).min(64), convert))
            })?;
        }
        Ok(())
    }

    fn integer_to_float(&mut self, signed: bool) -> Result<(), Stop> {
        let (format, from, to) = (self.real()?.output, self.arg(0)?, self.step.result);
        let (width, words) = (from.element.width, self.check_width(from.element)?);
        let must_be_positive = self.step.data.flags.contains(Flags::NNEG);
        for index in 0..to.count {
            for lane in each_lane(self.active) {
                let parts = self.words(from, index, lane);
                let is_negative = parts[words - 1].bits >> ((width - 1) % 64) != 0;
                let bits = if let [only] = parts[..] {
                    to_float(
                        if signed { i128::from(only.bits).wrapped_signed(width) } else { only.bits.into() },
                        format,
                    )
                } else {
                    let value = parts
                        .iter()
                        .rev()
                        .fold(BigInt::ZERO, |all, part| all << 64u32 | BigInt::from(part.bits));
                    to_float(if signed { value.wrapped_signed(width) } else { value }, format)
                };
                let unknown =
                    if parts.iter().all(|part| part.is_sure()) { 0 } else { low_bits(format.width()) };
                let value = Scalar::derived(bits, unknown, &parts);
                self.set(
                    to,
                    index,
                    lane,
                    if must_be_positive && is_negative { Scalar::POISON } else { value },
                );
            }
        }
        Ok(())
    }

    pub fn get_element_pointer(&mut self, counted: Type) -> Result<(), Stop> {
        let (step, types) = (self.step, self.types());
        if step.args.iter().any(|arg| arg.element.width > 64) {
            return Err(Stop::unsupported("`getelementptr` on more than 64 bits"));
        }
        let (flags, space) = (step.data.flags, step.result.element.space().unwrap_or_default());
        let mut operands: SmallVec<[(Scalar, u32); 4]> =
            step.args.iter().map(|arg| (Scalar::ZERO, arg.element.width)).collect();
        for index in 0..step.result.count {
            for lane in each_lane(self.active) {
                for ((value, _), &arg) in operands.iter_mut().zip(&step.args) {
                    *value = self.get(arg, index, lane);
                }
                let pointer = element_pointer(types, counted, flags, &operands);
                let is_outside = flags.contains(Flags::INBOUNDS)
                    && pointer.bits != operands[0].0.bits
                    && self.world.memory.is_outside_object(space, pointer, self.who(lane));
                self.set(step.result, index, lane, if is_outside { Scalar::POISON } else { pointer });
            }
        }
        Ok(())
    }

    /// The rules for this instruction, from the formats of its first operand and its result.
    pub fn real(&self) -> Result<Real, Stop> {
        let (first, result) = (self.arg(0)?.element, self.step.result.element);
        let is_unknown = |operand: Operand| {
            self.types().float_kind(self.types().scalar(operand.ty)).is_some()
                && operand.element.format().is_none()
        };
        let input = first
            .format()
            .or(result.format())
            .filter(|_| !is_unknown(self.step.result) && !is_unknown(self.step.args[0]));
        let input = input.ok_or_else(|| Stop::unsupported("floating-point arithmetic on this type"))?;
        let (data, mut liberties) = (self.step.data, self.code.liberties);
        liberties.flags |= data.flags & Flags::FAST;
        let ulps = data.annotations.as_ref().and_then(|annotations| annotations.fpmath);
        Ok(Real { input, output: result.format().unwrap_or(input), liberties, ulps })
    }
}
