//! The image intrinsics, whose names spell their instructions.

use isa_spec::{Modifiers, Role};
use smallvec::smallvec;

use super::buffer::is_integer_atomic;
use super::{Attempt, Call};
use crate::ir::{CallingConv, Type};
use crate::mir::{Bank, Effect, Lanes, Value};
use crate::select::address::{Address, Family};
use crate::select::{Selected, Selector, Words};

const SHAPES: [&str; 8] = ["1d", "2d", "3d", "cube", "1darray", "2darray", "2dmsaa", "2darraymsaa"];

impl Selector<'_> {
    pub(super) fn image_intrinsic(&mut self, call: Call) -> Attempt {
        let parts = call.name.strip_prefix("image.").and_then(|name| name.rsplit_once('.'));
        let Some((action, shape)) = parts.filter(|(_, shape)| SHAPES.contains(shape)) else {
            return Ok(None);
        };
        let (verb, variants) = action.split_once('.').unwrap_or((action, ""));
        let data_count = match verb {
            "load" | "sample" | "gather4" | "getlod" | "getresinfo" => 0,
            "store" => 1,
            "atomic" if is_integer_atomic(variants) => 1 + usize::from(variants == "cmpswap"),
            _ => return Ok(None),
        };
        let mnemonic = format!("image_{}", action.replace('.', "_").replace("get", "get_"));
        let has_sampler = matches!(verb, "sample" | "gather4" | "getlod");
        let mut address =
            self.image_address(call, &mnemonic, data_count + usize::from(verb != "atomic"), has_sampler)?;
        address.modifiers.da = shape == "cube" || shape.contains("array");
        if verb == "atomic" {
            let (data, count) = self.atomic_data(call, data_count)?;
            address.modifiers.dmask = (1 << (count * data_count)) - 1;
            return Ok(Some(self.atomic(&mnemonic, address, [data, Value::Off], count, call.is_used)));
        }
        address.modifiers.dmask = self.immediate(call, data_count, 15)? as u8;
        if verb == "store" {
            return self.image_store(call, &mnemonic, address).map(Some);
        }
        let has_own_level = variants.split('.').any(|variant| matches!(variant, "l" | "lz" | "d" | "cd"));
        let takes_derivatives =
            has_sampler && !has_own_level && self.source.calling_conv == CallingConv::Pixel;
        self.image_read(call, &mnemonic, address, if takes_derivatives { Lanes::Quads } else { Lanes::Any })
            .map(Some)
    }

    /// The operands from `first` on: coordinates, image, sampler and `unorm`, failure control, cache policy.
    fn image_address(
        &mut self,
        call: Call,
        mnemonic: &str,
        first: usize,
        has_sampler: bool,
    ) -> Selected<Address> {
        let count = call.inst.args.len();
        let Some(image) = count.checked_sub(if has_sampler { 5 } else { 3 }).filter(|&image| image > first)
        else {
            return self.malformed(call);
        };
        let policy = self.immediate(call, count - 1, u32::MAX)?;
        if self.immediate(call, count - 2, u32::MAX)? != 0 {
            return self.refuse("an image access that reports failure");
        }
        let coordinates = self.coordinates(call, first..image, mnemonic)?;
        let mut address = Address::new(Family::Buffer, coordinates, self.descriptor(call, image, 8)?, 0);
        let unorm = !has_sampler || self.immediate(call, image + 2, 1)? == 1;
        address.modifiers =
            Modifiers { unorm, glc: policy & 1 != 0, slc: policy & 2 != 0, ..Modifiers::default() };
        if has_sampler {
            address.sampler = self.descriptor(call, image + 1, 4)?;
        }
        Ok(address)
    }

    fn coordinates(
        &mut self,
        call: Call,
        operands: std::ops::Range<usize>,
        mnemonic: &str,
    ) -> Selected<Value> {
        let mut words = Words::new();
        for index in operands {
            match self.data(call, index)? {
                (word, Type::FLOAT | Type::I32) => words.extend(word),
                _ => return self.refuse("image coordinates that are not of 32 bits"),
            }
        }
        let least = self
            .spec(mnemonic)
            .and_then(|spec| spec.operand(Role::Address))
            .map_or(1, |slot| slot.count.into());
        match words.len() {
            count if count < least || count > 16 => return self.malformed(call),
            // There are no tuples of 13 to 15 registers.
            13.. => words.resize(16, Value::Undef),
            _ => {}
        }
        Ok(self.tuple(Bank::Vector, &words))
    }

    fn image_store(&mut self, call: Call, mnemonic: &str, mut address: Address) -> Selected {
        let (words, ty) = self.data(call, 0)?;
        let channels = self.channels(call, ty)?;
        let mut words = if channels.is_packed { self.pack(&words, ty) } else { words };
        words.resize(channels.registers(address.modifiers.dmask.count_ones().max(1) as usize), Value::Undef);
        address.modifiers.d16 = channels.is_d16;
        self.write(mnemonic, address, &words, Lanes::Exact);
        Ok(Words::new())
    }

    fn image_read(&mut self, call: Call, mnemonic: &str, mut address: Address, lanes: Lanes) -> Selected {
        let wanted = self.channels(call, call.inst.ty)?;
        let returned = match (mnemonic.contains("gather"), address.modifiers.dmask.count_ones()) {
            (_, 0) => return Ok(smallvec![Value::Undef; wanted.count]),
            (true, 1) => 4,
            (false, channels) if !wanted.is_d16 || !mnemonic.contains("get_") => channels as usize,
            _ => return self.malformed(call),
        };
        address.modifiers.d16 = wanted.is_d16;
        let shape = (Bank::Vector, wanted.registers(returned));
        let mut words =
            self.read(mnemonic, address, shape, |read| read.with_effect(Effect::Load).with_lanes(lanes));
        words.resize(wanted.count, Value::Undef);
        Ok(if wanted.is_packed { self.unpack(&words, 0, call.inst.ty) } else { words })
    }
}
