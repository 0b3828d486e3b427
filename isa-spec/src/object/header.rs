//! The system, chip and features that an ELF header names, as in LLVM's "User Guide for AMDGPU Backend".

use super::model::{Header, System};
use super::{ObjectError, Result};
use crate::{Feature, Target};

/// `EF_AMDGPU_MACH`.
const CHIPS: [(&str, u32); 28] = [
    ("gfx600", 0x20),
    ("gfx601", 0x21),
    ("gfx700", 0x22),
    ("gfx701", 0x23),
    ("gfx702", 0x24),
    ("gfx703", 0x25),
    ("gfx704", 0x26),
    ("gfx801", 0x28),
    ("gfx802", 0x29),
    ("gfx803", 0x2a),
    ("gfx810", 0x2b),
    ("gfx900", 0x2c),
    ("gfx902", 0x2d),
    ("gfx904", 0x2e),
    ("gfx906", 0x2f),
    ("gfx908", 0x30),
    ("gfx909", 0x31),
    ("gfx90c", 0x32),
    ("gfx602", 0x3a),
    ("gfx705", 0x3b),
    ("gfx805", 0x3c),
    ("gfx90a", 0x3f),
    ("gfx940", 0x40),
    ("gfx941", 0x4b),
    ("gfx942", 0x4c),
    ("gfx950", 0x4f),
    ("gfx9-generic", 0x51),
    ("gfx9-4-generic", 0x5f),
];

const OS_HSA: u8 = 64;
const OS_PAL: u8 = 65;
const OS_MESA: u8 = 66;
/// The version of the code object that ABI version 0 stands for.
const FIRST_VERSION: u8 = 2;
const FIRST_GENERIC_VERSION: u32 = 1 << 24;
/// Their settings follow the chip in the flags, in this order.
const FEATURES: [Feature; 2] = [Feature::Xnack, Feature::SramEcc];

/// The fields of an ELF header.
pub(super) struct Identity {
    pub os_abi: u8,
    pub abi_version: u8,
    pub flags: u32,
}

impl Header {
    pub(super) fn decode(Identity { os_abi, abi_version, flags }: Identity) -> Result<Header> {
        let system = match (os_abi, abi_version.saturating_add(FIRST_VERSION)) {
            (OS_HSA, version @ 3..=6) => System::Hsa(version),
            (OS_HSA, version) => {
                return Err(ObjectError::unsupported(format!(
                    "code object version {version} is not supported"
                )));
            }
            (OS_PAL, _) => System::Pal,
            (OS_MESA, _) => System::Mesa,
            _ => System::Unknown,
        };
        let name = match flags & 0xff {
            // What `llc` encodes for when it is given no chip.
            0 => Some(if os_abi == OS_HSA { "gfx700" } else { "gfx600" }),
            number => CHIPS.iter().find(|&&(_, known)| known == number).map(|&(name, _)| name),
        };
        let target = name.and_then(Target::find).ok_or_else(|| {
            let message =
                format!("this object is for chip {:#x}, and only gfx6 to gfx9 are supported", flags & 0xff);
            ObjectError::unsupported(message)
        })?;
        let [xnack, sram_ecc] = [0, 1].map(|index| match system {
            _ if !target.has(FEATURES[index]) => None,
            System::Hsa(4..) => {
                [None, None, Some(false), Some(true)][(flags >> (8 + 2 * index) & 3) as usize]
            }
            _ if flags >> (8 + index) & 1 == 0 => Some(false),
            // Outside HSA, the bit is also set for code that suits both settings.
            _ => (system == System::Hsa(3)).then_some(true),
        });
        Ok(Header { system, target, xnack, sram_ecc })
    }

    pub(super) fn encode(&self) -> Identity {
        let (os_abi, abi_version) = match self.system {
            System::Hsa(version) => (OS_HSA, version - FIRST_VERSION),
            System::Pal => (OS_PAL, 0),
            System::Mesa => (OS_MESA, 0),
            System::Unknown => (0, 0),
        };
        let mut flags =
            CHIPS.iter().find(|(name, _)| *name == self.target.name).map_or(0, |&(_, number)| number);
        if self.target.name.ends_with("generic") {
            flags |= FIRST_GENERIC_VERSION;
        }
        for (index, setting) in [self.xnack, self.sram_ecc].into_iter().enumerate() {
            flags |= match self.system {
                _ if !self.target.has(FEATURES[index]) => 0,
                System::Hsa(4..) => setting.map_or(1, |is_on| 2 + u32::from(is_on)) << (8 + 2 * index),
                _ => u32::from(setting != Some(false)) << (8 + index),
            };
        }
        Identity { os_abi, abi_version, flags }
    }

    /// Such as `amdgcn-amd-amdhsa--gfx90a:xnack-`.
    pub(super) fn target_id(&self) -> String {
        let triple = match self.system {
            System::Hsa(_) => "amd-amdhsa",
            System::Pal => "amd-amdpal",
            System::Mesa => "mesa-mesa3d",
            System::Unknown => "unknown-unknown",
        };
        let mut id = format!("amdgcn-{triple}--{}", self.target.name);
        for (name, setting) in [("sramecc", self.sram_ecc), ("xnack", self.xnack)] {
            id.extend(setting.map(|is_on| format!(":{name}{}", if is_on { '+' } else { '-' })));
        }
        id
    }

    /// The lines of assembly that say the same.
    pub(super) fn directives(&self) -> String {
        let id = self.target_id();
        match self.system {
            System::Hsa(version) => {
                format!("\t.amdgcn_target \"{id}\"\n\t.amdhsa_code_object_version {version}")
            }
            _ => format!("\t.amd_amdgpu_isa \"{id}\""),
        }
    }
}
