//! An assembled and linked file: code, data, functions and what each function expects at entry.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::{Format, Inst, RegFile, Target, Value};

/// An assembled and linked file. To change one, change its text and assemble that.
#[derive(Clone, Debug)]
pub struct Program {
    /// The chip that it was assembled for.
    pub target: &'static Target,
    /// The `xnack` and `sramecc` settings of the target id; `None` means that the code suits both.
    pub xnack: Option<bool>,
    /// As `xnack`.
    pub sram_ecc: Option<bool>,
    /// As the file states or implies it.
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
    pub(crate) index: Index,
}

/// Worked out on first use, so that running every function of a file does not read the file for each.
#[derive(Clone, Debug, Default)]
pub(crate) struct Index {
    functions: OnceLock<HashMap<String, usize>>,
    vector_use: OnceLock<VectorUse>,
}

/// The vector registers that some code names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VectorUse {
    /// One more than the highest VGPR.
    pub vgprs: u16,
    /// One more than the highest AGPR.
    pub agprs: u16,
    /// It can also reach others, by an index in M0.
    pub is_indexed: bool,
}

impl VectorUse {
    fn of(insts: &[Inst]) -> VectorUse {
        let mut used = VectorUse::default();
        for inst in insts {
            used.is_indexed |= inst.spec.mnemonic == "s_set_gpr_idx_on"
                || inst.spec.format == Format::Vop1 && inst.spec.mnemonic.contains("movrel");
            for operand in &inst.operands {
                let Value::Reg(reg) = operand.value else { continue };
                let count = match reg.file {
                    RegFile::Scalar => continue,
                    RegFile::Vector => &mut used.vgprs,
                    RegFile::Accumulator => &mut used.agprs,
                };
                *count = (reg.index + u16::from(reg.count)).max(*count);
            }
        }
        used
    }
}

impl Program {
    /// Where the first section is loaded. All sections end below `BASE + MAX_IMAGE_SIZE`.
    pub const BASE: u64 = 0x10_0010_0000;
    /// The limit on code and data together.
    pub const MAX_IMAGE_SIZE: u64 = 1 << 30;
    /// Undefined symbols are placed from here up, `EXTERNAL_STRIDE` apart, in reach of 32-bit offsets.
    pub const EXTERNAL_BASE: u64 = 0x10_5000_0000;
    /// The room that each undefined symbol gets.
    pub const EXTERNAL_STRIDE: u64 = 1 << 16;
    /// The first two words of the scratch descriptor, for `SCRATCH_RSRC_DWORD0` and `SCRATCH_RSRC_DWORD1`.
    pub const SCRATCH_DESCRIPTOR: [u32; 2] = [0, 0x8000_0020];

    /// The function that has this name.
    pub fn function(&self, name: &str) -> Option<&Function> {
        let by_name = self.index.functions.get_or_init(|| {
            self.functions
                .iter()
                .enumerate()
                .rev()
                .map(|(index, function)| (function.name.clone(), index))
                .collect()
        });
        self.functions.get(*by_name.get(name)?)
    }

    /// Of the instructions with these indices.
    pub fn vector_use(&self, insts: Range<usize>) -> VectorUse {
        match insts.len() == self.insts.len() {
            true => *self.index.vector_use.get_or_init(|| VectorUse::of(&self.insts)),
            false => VectorUse::of(&self.insts[insts]),
        }
    }

    /// The index in `insts` of the instruction that starts at `address`.
    pub fn inst_at(&self, address: u64) -> Option<usize> {
        self.insts.binary_search_by_key(&address, |inst| inst.address).ok()
    }
}

/// Code or data that is loaded into global memory.
#[derive(Clone, Debug)]
pub struct Section {
    /// Such as `.text`.
    pub name: String,
    /// Where it is loaded.
    pub address: u64,
    /// In bytes.
    pub size: u64,
    /// The first bytes of the section; the rest, up to `size`, are zero.
    pub bytes: Arc<Vec<u8>>,
    /// Code may store to it.
    pub writable: bool,
}

/// A name for an address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// Without quotes or escapes.
    pub name: String,
    /// In the loaded program.
    pub address: u64,
}

/// A kernel, a shader or a function that can be run.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its symbol, or `main` if it has none.
    pub name: String,
    /// Indices into `Program::insts`. Empty for a function whose body is `unreachable`.
    /// A kernel's start where hardware starts it, after the prologue that preloading its arguments skips.
    pub insts: Range<usize>,
    /// Where it starts in the source, from 1.
    pub line: u32,
    /// How it is started.
    pub kind: FunctionKind,
}

/// What starts a function.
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
#[expect(missing_docs, reason = "the names are those of the ISA")]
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
    /// PAL metadata describes it.
    Pal,
}

/// A value that the dispatcher puts in user SGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are those of the ISA")]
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
    /// `Compute` for a kernel.
    pub stage: Stage,
    /// Whose conventions it follows.
    pub abi: Abi,
    /// In register order from `s0`. Empty unless the ABI is `Hsa`.
    pub user_sgprs: Vec<UserSgpr>,
    /// The system SGPRs start here. For a shader, `llc` does not count its `inreg` arguments.
    pub user_sgpr_count: u8,
    /// Which of x, y and z arrive in system SGPRs.
    pub work_group_ids: [bool; 3],
    /// A system SGPR tells the wave its place in the group.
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
    /// If the file states it.
    pub allocation: Option<Allocation>,
    /// The bytes of all its arguments, if stated.
    pub kernarg_size: Option<u32>,
    /// Explicit and hidden arguments in offset order, if the file has metadata for them.
    pub args: Option<Vec<KernelArg>>,
    /// The only shape of work-group that it was compiled for.
    pub required_group_size: Option<[u32; 3]>,
    /// The most work-items in a group that it was compiled for.
    pub max_group_size: Option<u32>,
    /// `SPI_PS_INPUT_ENA` and `SPI_PS_INPUT_ADDR`, for a pixel shader.
    pub pixel_input_enable: u32,
    /// The inputs that are given VGPRs, enabled or not.
    pub pixel_input_address: u32,
    /// As far as the output of `llc` tells, the shader runs off its end into another part, with results in registers.
    pub has_epilogue: bool,
    /// What the file left open.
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

/// An argument, as the metadata describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelArg {
    /// In the source language.
    pub name: Option<String>,
    /// The source language's name for the type, such as `float4*`.
    pub type_name: Option<String>,
    /// In the argument segment, in bytes.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
    /// What it holds.
    pub kind: ArgKind,
}

/// What a kernel argument holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ArgKind {
    /// A number, vector or structure.
    Value,
    /// A pointer to global, constant or generic memory.
    Buffer,
    /// A pointer to LDS that the launch allocates.
    Lds {
        /// In bytes.
        align: u32,
    },
    /// A pointer to an image descriptor.
    Image,
    /// A pointer to a sampler descriptor.
    Sampler,
    /// A pipe or a queue.
    Opaque,
    /// Filled in by the runtime. The name is the metadata's without `hidden_`, such as `block_count_x`.
    Hidden(String),
}
