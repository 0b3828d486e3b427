//! An assembled and linked file: code, data, functions and what each function expects at entry.

use std::ops::Range;
use std::sync::Arc;

use crate::{Inst, Target};

#[derive(Clone, Debug)]
pub struct Program {
    pub target: &'static Target,
    /// The `xnack` and `sramecc` settings of the target id; `None` means that the code suits both.
    pub xnack: Option<bool>,
    pub sram_ecc: Option<bool>,
    pub code_object_version: u8,
    /// Its functions may follow the `amdgpu_gfx` convention, which assembly does not tell from the usual one.
    pub may_have_graphics_calls: bool,
    /// In address order. Alignment padding between instructions is present as `s_nop`.
    /// Other data in the code leaves a gap: an instruction need not start where the one before it ends.
    pub insts: Vec<Inst>,
    /// The loaded sections, in address order, with relocations applied. Includes the global offset table.
    pub sections: Vec<Section>,
    /// In address order.
    pub labels: Vec<Label>,
    /// In address order. A file that declares none has one, of kind `Bare`, at its first instruction.
    pub functions: Vec<Function>,
    /// Symbols that the file uses but does not define.
    pub externals: Vec<Label>,
    /// Where the functions start that [`assemble_valid_functions`](crate::assemble_valid_functions) left out.
    pub left_out: Vec<Label>,
}

impl Program {
    /// Where the first section is loaded. All sections end below `BASE + MAX_IMAGE_SIZE`.
    pub const BASE: u64 = 0x10_0010_0000;
    pub const MAX_IMAGE_SIZE: u64 = 1 << 30;
    /// Undefined symbols are placed from here up, `EXTERNAL_STRIDE` apart, in reach of 32-bit offsets.
    pub const EXTERNAL_BASE: u64 = 0x10_5000_0000;
    pub const EXTERNAL_STRIDE: u64 = 1 << 16;
    /// The first two words of the scratch descriptor, for `SCRATCH_RSRC_DWORD0` and `SCRATCH_RSRC_DWORD1`.
    pub const SCRATCH_DESCRIPTOR: [u32; 2] = [0, 0x8000_0020];

    /// The index in `insts` of the instruction that starts at `address`.
    pub fn inst_at(&self, address: u64) -> Option<usize> {
        self.insts.binary_search_by_key(&address, |inst| inst.address).ok()
    }
}

#[derive(Clone, Debug)]
pub struct Section {
    pub name: String,
    pub address: u64,
    pub size: u64,
    /// The first bytes of the section; the rest, up to `size`, are zero.
    pub bytes: Arc<Vec<u8>>,
    pub writable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub name: String,
    pub address: u64,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// Indices into `Program::insts`. Empty for a function whose body is `unreachable`.
    /// A kernel's start where hardware starts it, after the prologue that preloading its arguments skips.
    pub insts: Range<usize>,
    pub line: u32,
    pub kind: FunctionKind,
}

#[derive(Clone, Debug)]
pub enum FunctionKind {
    /// Launched by hardware, as its descriptor or register settings say.
    Entry(Box<Entry>),
    /// Called by other code.
    Callable,
    /// Hand-written code with no descriptor.
    Bare,
}

/// The hardware stage that starts a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Compute,
    Pixel,
    Vertex,
    Geometry,
    Export,
    Hull,
    Local,
}

/// Whose conventions fill the user SGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    /// An `.amdhsa_kernel` or `.amd_kernel_code_t` describes them.
    Hsa,
    /// Only `.AMDGPU.config` describes the function.
    Mesa,
    Pal,
}

/// A value that the dispatcher puts in user SGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UserSgpr {
    PrivateSegmentBuffer,
    DispatchPtr,
    QueuePtr,
    KernargSegmentPtr,
    DispatchId,
    FlatScratchInit,
    PrivateSegmentSize,
    /// The number of work-groups along an axis.
    GridWorkGroupCount(u8),
    /// Kernel arguments, counted in dwords.
    KernargPreload {
        offset: u16,
        length: u8,
    },
}

/// What hardware sets up before a kernel or shader starts, from whichever directives the file has.
#[derive(Clone, Debug)]
pub struct Entry {
    pub stage: Stage,
    pub abi: Abi,
    /// In register order from `s0`. Empty unless the ABI is `Hsa`.
    pub user_sgprs: Vec<UserSgpr>,
    /// The system SGPRs start here. For a shader, `llc` does not count its `inreg` arguments.
    pub user_sgpr_count: u8,
    pub work_group_ids: [bool; 3],
    pub work_group_info: bool,
    /// Scratch is enabled, so the last system SGPR is the wave's offset (without architected flat scratch).
    pub scratch_enabled: bool,
    /// How many work-item ids arrive in VGPRs, 1 to 3.
    pub work_item_ids: u8,
    /// MODE at entry: rounding in bits 3:0, denormals in 7:4, DX10_CLAMP in 8, IEEE in 9, FP16_OVFL in 23.
    pub mode: u32,
    /// Static LDS in bytes, including the file's `.amdgpu_lds` symbols.
    pub lds_size: u32,
    /// Scratch for each lane in bytes.
    pub scratch_size: u32,
    /// The stack may grow past `scratch_size`.
    pub dynamic_stack: bool,
    /// How many VGPRs the function is given, if stated. On chips with a unified file, AGPRs not included.
    pub vgpr_count: Option<u16>,
    pub allocation: Option<Allocation>,
    pub kernarg_size: Option<u32>,
    /// Explicit and hidden arguments in offset order, if the file has metadata for them.
    pub args: Option<Vec<KernelArg>>,
    pub required_group_size: Option<[u32; 3]>,
    pub max_group_size: Option<u32>,
    /// `SPI_PS_INPUT_ENA` and `SPI_PS_INPUT_ADDR`, for a pixel shader.
    pub pixel_input_enable: u32,
    pub pixel_input_address: u32,
    /// As far as the output of `llc` tells, the shader runs off its end into another part, with results in registers.
    pub has_epilogue: bool,
    pub guessed: Guessed,
}

impl Entry {
    /// An entry that asks for nothing but its first work-item id.
    pub fn new(stage: Stage, abi: Abi) -> Entry {
        Entry {
            stage,
            abi,
            user_sgprs: Vec::new(),
            user_sgpr_count: 0,
            work_group_ids: [false; 3],
            work_group_info: false,
            scratch_enabled: false,
            work_item_ids: 1,
            mode: 0,
            lds_size: 0,
            scratch_size: 0,
            dynamic_stack: false,
            vgpr_count: None,
            allocation: None,
            kernarg_size: None,
            args: None,
            required_group_size: None,
            max_group_size: None,
            pixel_input_enable: 0,
            pixel_input_address: 0,
            has_epilogue: false,
            guessed: Guessed::default(),
        }
    }
}

/// The registers that each wave takes from its SIMD, which decide how many waves fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    /// With the AGPRs, on chips with a unified file.
    pub vgprs: u16,
    /// With VCC and the other special registers.
    pub sgprs: u16,
}

/// The parts of an [`Entry`] that the file does not settle. Nothing is guessed for the `Hsa` ABI.
///
/// PAL metadata describes one shader for each stage. Given several, `llc` merges their registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Guessed {
    /// The file has several stages, and does not name this function for any.
    pub stage: bool,
    /// The masks are the union over several shaders, so this one's inputs may be in lower VGPRs.
    pub pixel_inputs: bool,
    /// The SGPR and VGPR setup and the LDS and scratch sizes are merged with those of other shaders.
    pub resources: bool,
    /// The float mode is merged, or is LLVM's default.
    pub mode: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelArg {
    pub name: Option<String>,
    /// The source language's name for the type, such as `float4*`.
    pub type_name: Option<String>,
    pub offset: u32,
    pub size: u32,
    pub kind: ArgKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ArgKind {
    Value,
    /// A pointer to global, constant or generic memory.
    Buffer,
    /// A pointer to LDS that the launch allocates.
    Lds {
        align: u32,
    },
    Image,
    Sampler,
    /// A pipe or a queue.
    Opaque,
    /// Filled in by the runtime. The name is the metadata's without `hidden_`, such as `block_count_x`.
    Hidden(String),
}
