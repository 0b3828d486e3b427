//! The intrinsics that reach memory through a buffer descriptor.

use isa_spec::{Feature, Generation};
use smallvec::smallvec;

use super::{Attempt, Call};
use crate::ir::{AddressSpace, Type};
use crate::machine::lower_frame::BUFFER_OFFSET_LIMIT;
use crate::mir::{Bank, Effect, Lanes, Value};
use crate::select::address::{Address, Family};
use crate::select::atomic::wide_atomic;
use crate::select::word::IntOp;
use crate::select::{Selected, Selector, Words};

/// In the last operand, which otherwise holds cache bits.
const VOLATILE: u32 = 1 << 31;

/// The operands that say where an access goes.
struct Site {
    descriptor: Value,
    index: Option<Value>,
    offset: Value,
    scalar_offset: Value,
    format: Option<u32>,
    policy: u32,
}

impl Site {
    fn load_effect(&self) -> Effect {
        if self.policy & VOLATILE == 0 { Effect::Load } else { Effect::Visible }
    }
}

/// How the channels of formatted data lie in registers.
#[derive(Clone, Copy)]
pub struct Channels {
    pub count: usize,
    pub is_d16: bool,
    /// Two channels share a register.
    pub is_packed: bool,
}

impl Channels {
    pub fn registers(self, channels: usize) -> usize {
        if self.is_packed { channels.div_ceil(2) } else { channels }
    }
}

pub fn is_integer_atomic(name: &str) -> bool {
    ["swap", "cmpswap", "add", "sub", "smin", "umin", "smax", "umax", "and", "or", "xor", "inc", "dec"]
        .contains(&name)
}

impl Selector<'_> {
    pub(super) fn buffer_intrinsic(&mut self, call: Call) -> Attempt {
        match call.name {
            "s.buffer.load" => return self.scalar_buffer_load(call).map(Some),
            "make.buffer.rsrc" => return self.make_descriptor(call).map(Some),
            _ => {}
        }
        let Some((kind @ ("raw" | "struct"), rest)) = call.name.split_once('.') else { return Ok(None) };
        let Some((unit @ ("buffer" | "tbuffer"), action)) = rest.trim_start_matches("ptr.").split_once('.')
        else {
            return Ok(None);
        };
        let atomic = action.strip_prefix("atomic.").filter(|name| is_integer_atomic(name));
        let data_count = match action {
            "load" | "load.format" => 0,
            "store" | "store.format" => 1,
            _ if atomic.is_some() => 1 + usize::from(atomic == Some("cmpswap")),
            _ => return Ok(None),
        };
        let site = self.buffer_site(call, data_count, kind == "struct", unit == "tbuffer")?;
        Ok(Some(match atomic {
            Some(name) => {
                let (data, count) = self.atomic_data(call, data_count)?;
                let address = self.buffer_address(&site, 0);
                self.atomic(
                    &wide_atomic("buffer", name, count),
                    address,
                    [data, Value::Off],
                    count,
                    call.is_used,
                )
            }
            None if unit == "tbuffer" || action.ends_with("format") => {
                self.formatted_access(call, unit, &site, data_count == 0)?
            }
            None => self.plain_access(call, &site, data_count == 0)?,
        }))
    }

    /// The data operands of an atomic as one tuple, and the words in each.
    pub(super) fn atomic_data(&mut self, call: Call, operands: usize) -> Selected<(Value, usize)> {
        let bits = self.scalar_bits(call.inst.ty)?;
        let mut words = Words::new();
        for index in 0..operands {
            match self.data(call, index)? {
                (own, ty) if ty == call.inst.ty && matches!(bits, 32 | 64) => words.extend(own),
                _ => return self.malformed(call),
            }
        }
        Ok((self.tuple(Bank::Vector, &words), bits as usize / 32))
    }

    /// A descriptor or a sampler of `count` words.
    pub(super) fn descriptor(&mut self, call: Call, index: usize, count: usize) -> Selected<Value> {
        let (_, ty) = self.data(call, index)?;
        let words = self.uniform_words(call.inst.args[index], "a descriptor")?;
        if words.len() != count || self.pool.types.bits(ty) != 32 * count as u64 {
            return self.malformed(call);
        }
        Ok(self.tuple(Bank::Scalar, &words))
    }

    fn buffer_site(&mut self, call: Call, first: usize, is_indexed: bool, is_typed: bool) -> Selected<Site> {
        let descriptor = self.descriptor(call, first, 4)?;
        let index = is_indexed.then(|| self.word(call, first + 1)).transpose()?;
        let at = first + 1 + usize::from(is_indexed);
        let (offset, _) = (self.word(call, at)?, self.word(call, at + 1)?);
        let scalar_offset = self.uniform_words(call.inst.args[at + 1], "a scalar offset")?[0];
        let format = is_typed.then(|| self.immediate(call, at + 2, 127)).transpose()?;
        let policy = self.immediate(call, at + 2 + usize::from(is_typed), u32::MAX)?;
        Ok(Site { descriptor, index, offset, scalar_offset, format, policy })
    }

    fn buffer_address(&mut self, site: &Site, extra: u32) -> Address {
        let (offset, constant) = match site.offset {
            Value::Const(offset) if offset + u64::from(extra) < BUFFER_OFFSET_LIMIT.into() => {
                (None, offset as u32 + extra)
            }
            offset => (Some(offset), extra),
        };
        let words: Words = site.index.into_iter().chain(offset).collect();
        let lanes = if words.is_empty() { Value::Off } else { self.tuple(Bank::Vector, &words) };
        let mut address = Address::new(Family::Buffer, lanes, site.descriptor, constant.into());
        address.scalar_offset = site.scalar_offset;
        let (modifiers, format) = (&mut address.modifiers, site.format.unwrap_or(0) as u8);
        (modifiers.idxen, modifiers.offen) = (site.index.is_some(), offset.is_some());
        (modifiers.glc, modifiers.slc) = (site.policy & (1 | VOLATILE) != 0, site.policy & 2 != 0);
        (modifiers.data_format, modifiers.number_format) = (format & 15, format >> 4);
        address
    }

    fn plain_access(&mut self, call: Call, site: &Site, is_load: bool) -> Selected {
        let (words, ty) = if is_load { (Words::new(), call.inst.ty) } else { self.data(call, 0)? };
        let size = self.pool.types.store_size(ty) as u32;
        if self.pool.types.is_aggregate(ty) || !(1..=64).contains(&size) {
            return self.malformed(call);
        }
        let mut packed = if is_load { words } else { self.pack(&words, ty) };
        for piece in self.pieces(AddressSpace::GLOBAL, size, 4) {
            let address = self.buffer_address(site, piece.0);
            match is_load {
                true => self.load_piece(address, piece, site.load_effect(), &mut packed),
                false => self.store_piece(address, piece, Lanes::Exact, &packed),
            }
        }
        Ok(if is_load { self.unpack(&packed, 0, ty) } else { Words::new() })
    }

    pub(super) fn channels(&self, call: Call, ty: Type) -> Selected<Channels> {
        let (types, count) = (&self.pool.types, self.pool.types.vector_count(ty).unwrap_or(1) as usize);
        match types.bits(types.scalar(ty)) {
            _ if count > 4 || types.is_aggregate(ty) => self.malformed(call),
            32 => Ok(Channels { count, is_d16: false, is_packed: false }),
            16 if self.is_from(Generation::Gfx8) => {
                Ok(Channels { count, is_d16: true, is_packed: !self.target.has(Feature::UnpackedD16) })
            }
            _ => self.malformed(call),
        }
    }

    fn formatted_access(&mut self, call: Call, unit: &str, site: &Site, is_load: bool) -> Selected {
        let (words, ty) = if is_load { (Words::new(), call.inst.ty) } else { self.data(call, 0)? };
        let (channels, address) = (self.channels(call, ty)?, self.buffer_address(site, 0));
        let format =
            format!("format_{}{}", if channels.is_d16 { "d16_" } else { "" }, &"xyzw"[..channels.count]);
        if is_load {
            let count = channels.registers(channels.count);
            let loaded =
                self.read(&format!("{unit}_load_{format}"), address, (Bank::Vector, count), |load| {
                    load.with_effect(site.load_effect())
                });
            return Ok(if channels.is_packed { self.unpack(&loaded, 0, ty) } else { loaded });
        }
        let words = if channels.is_packed { self.pack(&words, ty) } else { words };
        self.write(&format!("{unit}_store_{format}"), address, &words, Lanes::Exact);
        Ok(Words::new())
    }

    fn scalar_buffer_load(&mut self, call: Call) -> Selected {
        let (descriptor, offset, ty) = (self.descriptor(call, 0, 4)?, self.word(call, 1)?, call.inst.ty);
        let (policy, size) = (self.immediate(call, 2, u32::MAX)?, self.pool.types.store_size(ty));
        if offset.is_vector()
            || size % 4 != 0
            || !(1..=64).contains(&size)
            || self.pool.types.is_aggregate(ty)
        {
            let site =
                Site { descriptor, index: None, offset, scalar_offset: Value::ZERO, format: None, policy };
            return self.plain_access(call, &site, true);
        }
        let mut address = Address::new(Family::Buffer, Value::Off, descriptor, 0);
        match offset {
            Value::Const(offset) if self.fits_scalar_offset()(offset as i64) => {
                address.modifiers.offset = offset as i32
            }
            _ => address.scalar_offset = self.tuple(Bank::Scalar, &[offset]),
        }
        let packed = self.scalar_transfer("s_buffer_load", address, (size as usize / 4).next_power_of_two());
        Ok(self.unpack(&packed, 0, ty))
    }

    fn make_descriptor(&mut self, call: Call) -> Selected {
        let [low, high] = self.data(call, 0)?.0[..] else { return self.malformed(call) };
        let (stride, records, flags) = (self.word(call, 1)?, self.data(call, 2)?.0[0], self.word(call, 3)?);
        let (high, stride) = (self.zero_extend_word(high, 16), self.int(IntOp::Shl, stride, Value::word(16)));
        Ok(smallvec![low, self.int(IntOp::Or, high, stride), records, flags])
    }
}
