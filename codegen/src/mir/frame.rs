//! How a function is entered, and the resources that it takes.

use isa_spec::{Feature, Target};

use super::{Bank, Reg, Value};
use crate::ir::{CallingConv, GlobalId};

/// The values that hardware or a caller can leave in registers, in the order of a kernel's user SGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    DispatchPtr,
    QueuePtr,
    KernargPtr,
    /// Only a called function has this. A kernel's are behind its own arguments.
    ImplicitArgPtr,
    DispatchId,
    FlatScratchInit,
    GroupId(u8),
    /// A register of work-item ids: one axis, or all three at ten bits each.
    ItemIds(u8),
}

/// An explicit argument of a kernel.
#[derive(Clone, Debug)]
pub struct KernelArgument {
    pub name: crate::ir::Name,
    pub offset: u32,
    pub size: u32,
    /// What it points into, if it is a pointer.
    pub space: Option<crate::ir::AddressSpace>,
    pub pointee_align: u64,
}

#[derive(Clone, Debug)]
pub struct Frame {
    pub convention: CallingConv,
    /// The value of MODE that the code assumes.
    pub mode: FloatMode,
    /// The inputs that the function reads, and where each arrives.
    pub inputs: Vec<(Input, Reg)>,
    /// The SGPRs that the driver or the packet processor fills.
    pub user_sgprs: u32,
    /// Where a kernel or a shader finds the wave's place in scratch.
    pub wave_offset: u32,
    /// Which of the sixteen inputs a pixel shader is given.
    pub pixel_inputs: u32,
    /// How many registers of each bank hold something at entry.
    pub entry_registers: [u32; 2],
    /// How many registers of each bank may be used.
    pub register_limits: [u32; 2],

    pub arguments: Vec<KernelArgument>,
    /// Where the explicit arguments end.
    pub arguments_size: u32,
    pub reads_hidden_arguments: bool,
    pub max_group_size: u32,
    pub required_group_size: Option<[u32; 3]>,

    pub lds_size: u32,
    /// Bytes of private memory for each lane.
    pub stack_size: u32,
    /// Whether the code reaches private memory through the scratch descriptor.
    pub uses_scratch: bool,
    /// How many words of each bank are spilled.
    pub spill_slots: [u32; 2],
    /// The first of the VGPRs whose lanes hold spilled SGPRs.
    pub first_spill_vgpr: u32,
    /// The VGPRs from here up are written in inactive lanes too.
    pub first_whole_wave_vgpr: u32,
    /// The global variables that the code names.
    pub globals: Vec<GlobalId>,
}

#[derive(Clone, Copy, Debug)]
pub struct FloatMode {
    /// Bit 0 keeps denormal inputs, and bit 1 denormal results.
    pub denormals_32: u32,
    pub denormals_16_64: u32,
    pub dx10_clamp: bool,
    pub ieee: bool,
}

impl FloatMode {
    pub const KEEP_DENORMALS: u32 = 3;

    /// The low byte of MODE.
    pub fn bits(self) -> u32 {
        self.denormals_32 << 4 | self.denormals_16_64 << 6
    }
}

impl Frame {
    pub const RETURN_ADDRESS: Reg = Reg::sgpr(30, 2);
    /// It counts the bytes of a whole wave.
    pub const STACK_POINTER: Reg = Reg::sgpr(32, 1);
    const FRAME_POINTER: Reg = Reg::sgpr(33, 1);

    /// How many SGPRs a function may name, leaving room for VCC and the other special pairs.
    pub fn most_sgprs(target: &Target) -> u32 {
        if target.has(Feature::SgprInitBug) { 88 } else { 96 }
    }

    pub fn is_callable(&self) -> bool {
        !self.convention.is_entry()
    }

    pub fn input(&self, input: Input) -> Option<Reg> {
        self.inputs.iter().find(|(known, _)| *known == input).map(|&(_, reg)| reg)
    }

    /// A shader's low SGPRs are its arguments, so it builds its descriptor at the top.
    pub fn scratch_descriptor(&self, target: &Target) -> Reg {
        Reg::sgpr(if self.convention.is_shader() { Frame::most_sgprs(target) - 4 } else { 0 }, 4)
    }

    /// The scalar offset at which the function's own private memory starts.
    pub fn stack_base(&self) -> Value {
        if self.is_callable() { Frame::STACK_POINTER.into() } else { Value::ZERO }
    }

    /// Whether a physical register is kept from the allocator.
    pub fn is_reserved(&self, reg: Reg, target: &Target) -> bool {
        let linkage = [Frame::RETURN_ADDRESS, Frame::STACK_POINTER, Frame::FRAME_POINTER];
        reg.overlaps(self.scratch_descriptor(target))
            || self.is_callable() && linkage.iter().any(|&other| other.overlaps(reg))
    }

    /// Whether the caller expects to find a physical word as it left it.
    pub fn is_callee_saved(&self, word: Reg) -> bool {
        let number = word.number();
        self.is_callable()
            && match word.bank {
                Bank::Scalar => number >= Frame::RETURN_ADDRESS.first || self.convention == CallingConv::Gfx,
                Bank::Vector => number >= 40 && number / 8 % 2 == 1,
            }
    }
}
