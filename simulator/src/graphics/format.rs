//! The formats of texels and of the elements of typed buffers.

use crate::alu::F16;
use crate::lanes::low_bits;

/// How the bits of a component are read, as descriptors number the ways.
mod number {
    pub const UNORM: u32 = 0;
    pub const SNORM: u32 = 1;
    pub const USCALED: u32 = 2;
    pub const SSCALED: u32 = 3;
    pub const UINT: u32 = 4;
    pub const SINT: u32 = 5;
    /// Signed and normalised, with no code for zero.
    pub const SNORM_OGL: u32 = 6;
    pub const FLOAT: u32 = 7;
}

/// The components' widths for each data format, from the lowest bits up. Names list them the other way.
const WIDTHS: [&[u32]; 20] = [
    &[],
    &[8],
    &[16],
    &[8, 8],
    &[32],
    &[16, 16],
    &[11, 11, 10],
    &[10, 11, 11],
    &[2, 10, 10, 10],
    &[10, 10, 10, 2],
    &[8, 8, 8, 8],
    &[32, 32],
    &[16, 16, 16, 16],
    &[32, 32, 32],
    &[32, 32, 32, 32],
    &[],
    &[5, 6, 5],
    &[5, 5, 5, 1],
    &[1, 5, 5, 5],
    &[4, 4, 4, 4],
];

/// Each channel selects the component of its own number.
const IDENTITY: u32 = 0xfac;
const SELECT_ONE: u32 = 1;
const SELECT_FIRST: u32 = 4;

/// A data format, a number format, and which component each of the shader's channels selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format(pub(crate) u32);

impl Format {
    pub const FOUR_FLOATS: Format = Format::new(14, number::FLOAT);

    /// As a `tbuffer` instruction states it.
    pub const fn new(data: u32, number: u32) -> Format {
        Format((data & 63) << 12 | (number & 15) << 18 | IDENTITY)
    }

    pub fn of_buffer(descriptor: [u32; 4]) -> Format {
        Format::new(descriptor[3] >> 15 & 15, descriptor[3] >> 12 & 7).selecting(descriptor[3])
    }

    pub(crate) fn of_image(descriptor: [u32; 8]) -> Format {
        Format::new(descriptor[1] >> 20, descriptor[1] >> 26).selecting(descriptor[3])
    }

    fn selecting(self, selects: u32) -> Format {
        Format(self.0 & !0xfff | selects & 0xfff)
    }

    fn widths(self) -> &'static [u32] {
        WIDTHS.get(self.0 as usize >> 12 & 63).copied().unwrap_or_default()
    }

    fn number(self) -> u32 {
        self.0 >> 18
    }

    fn select(self, channel: usize) -> u32 {
        self.0 >> (3 * channel) & 7
    }

    /// The component that a channel selects, unless it selects a constant.
    pub(crate) fn component(self, channel: usize) -> Option<usize> {
        self.select(channel).checked_sub(SELECT_FIRST).map(|component| component as usize)
    }

    /// It is neither compressed, nor a depth, video or sRGB format, nor reserved.
    pub(crate) fn is_modelled(self) -> bool {
        let is_reserved = |channel| (2..SELECT_FIRST).contains(&self.select(channel));
        self.bytes() != 0 && self.number() <= number::FLOAT && !(0..4).any(is_reserved)
    }

    /// The size of an element. That of an invalid format is 0: it reads as zeros, and is never written.
    pub fn bytes(self) -> u32 {
        self.widths().iter().sum::<u32>() / 8
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self.number(), number::UINT | number::SINT)
    }

    /// For each component, its word, its lowest bit there, and its width.
    fn fields(self) -> impl Iterator<Item = (usize, u32, u32)> {
        self.widths().iter().scan(0, |next, &width| {
            let start = std::mem::replace(next, *next + width);
            Some((start as usize / 32, start % 32, width))
        })
    }

    /// The bits of each component, unconverted.
    pub(crate) fn unpack(self, element: [u32; 4]) -> [u32; 4] {
        let mut components = [0; 4];
        for (component, (word, shift, width)) in components.iter_mut().zip(self.fields()) {
            *component = element[word] >> shift & low_bits(width) as u32;
        }
        components
    }

    pub(crate) fn pack(self, components: [u32; 4]) -> [u32; 4] {
        let mut element = [0; 4];
        for (component, (word, shift, width)) in components.into_iter().zip(self.fields()) {
            element[word] |= (component & low_bits(width) as u32) << shift;
        }
        element
    }

    /// The components of an element as floats or integers, before channels select them.
    pub(crate) fn read(self, element: [u32; 4]) -> [u32; 4] {
        let mut components = self.unpack(element);
        for (bits, &width) in components.iter_mut().zip(self.widths()) {
            *bits = to_register(*bits, width, self.number());
        }
        components
    }

    pub(crate) fn write(self, mut components: [u32; 4]) -> [u32; 4] {
        for (value, &width) in components.iter_mut().zip(self.widths()) {
            *value = from_register(*value, width, self.number());
        }
        self.pack(components)
    }

    /// What a channel that selects no component reads.
    pub(crate) fn constant(self, channel: usize) -> u32 {
        let one = if self.is_integer() { 1 } else { 1f32.to_bits() };
        if self.select(channel) == SELECT_ONE { one } else { 0 }
    }

    /// From channels to the components that they select. The others are 0.
    pub(crate) fn deselect(self, channels: [u32; 4]) -> [u32; 4] {
        let selector = |component| (0..4).find(|&channel| self.component(channel) == Some(component));
        std::array::from_fn(|component| selector(component).map_or(0, |channel| channels[channel]))
    }

    /// From an element, as the little-endian words of memory, to the four channels that a load returns.
    pub fn decode(self, element: [u32; 4]) -> [u32; 4] {
        let components = self.read(element);
        std::array::from_fn(|channel| {
            self.component(channel).map_or_else(|| self.constant(channel), |component| components[component])
        })
    }

    /// A store writes the whole element, with zeros for the channels that it does not give.
    pub fn encode(self, channels: [u32; 4]) -> [u32; 4] {
        self.write(self.deselect(channels))
    }

    /// A channel as a `d16` load returns it.
    pub fn narrow(self, channel: u32) -> u32 {
        if self.is_integer() { channel & 0xffff } else { F16::from_f32(f32::from_bits(channel)).to_bits() }
    }

    /// A channel that a `d16` store gives, from the low half.
    pub fn widen(self, half: u32) -> u32 {
        match self.number() {
            number::UINT => half & 0xffff,
            number::SINT => half as i16 as u32,
            _ => F16::from_bits(half).to_f32().to_bits(),
        }
    }
}

/// The floats of 10 and 11 bits are an f16 without its sign and its lowest bits.
fn to_register(bits: u32, width: u32, number: u32) -> u32 {
    let (unsigned, signed) = (f64::from(bits), (bits << (32 - width)) as i32 >> (32 - width));
    let (most, most_signed) = (low_bits(width) as f64, low_bits(width - 1).max(1) as f64);
    let real = match number {
        number::UNORM => unsigned / most,
        number::SNORM => (f64::from(signed) / most_signed).max(-1.0),
        number::USCALED => unsigned,
        number::SSCALED => signed.into(),
        number::SINT => return signed as u32,
        number::SNORM_OGL => (2.0 * f64::from(signed) + 1.0) / most,
        number::FLOAT if width <= 16 => {
            return F16::from_bits(bits << 15u32.saturating_sub(width)).to_f32().to_bits();
        }
        _ => return bits,
    };
    (real as f32).to_bits()
}

/// Values that do not fit saturate, and NaN becomes 0 unless the component is a float.
fn from_register(value: u32, width: u32, number: u32) -> u32 {
    let (most, most_signed) = (low_bits(width) as i64, low_bits(width - 1) as i64);
    let real = f64::from(f32::from_bits(value));
    let nearest = |real: f64| real.round_ties_even() as i64;
    let bits = match number {
        number::UNORM => nearest(real * most as f64).clamp(0, most),
        number::SNORM => nearest(real * most_signed as f64).clamp(-most_signed, most_signed),
        number::USCALED => (real as i64).clamp(0, most),
        number::SSCALED => (real as i64).clamp(!most_signed, most_signed),
        number::SINT => i64::from(value as i32).clamp(!most_signed, most_signed),
        number::SNORM_OGL => nearest((real * most as f64 - 1.0) / 2.0).clamp(!most_signed, most_signed),
        number::FLOAT if width == 16 => F16::from_f32(f32::from_bits(value)).to_bits().into(),
        number::FLOAT if width < 16 && real < 0.0 => 0,
        number::FLOAT if width < 16 => {
            ((F16::from_f32_toward_zero(f32::from_bits(value)).to_bits() & 0x7fff) >> (15 - width)).into()
        }
        _ => i64::from(value).min(most),
    };
    bits as u32
}
