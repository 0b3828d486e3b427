//! What the user asks for: a function, its grid and its arguments.

/// How to run a function. Whatever is left out is made up from the seed.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The function to run. It may be left out if the program has only one, or only one kernel or shader.
    pub function: Option<String>,
    /// One wave with its first lanes launched. Not together with `groups` or `group_size`.
    pub lanes: Option<u32>,
    /// The live lanes of each wave at entry.
    pub exec: Option<u64>,
    /// How many work-groups there are along x, y and z. Default: one.
    pub groups: Option<[u32; 3]>,
    /// The work-items of each. Default: what the kernel requires, else one wave.
    pub group_size: Option<[u32; 3]>,
    /// How many axes the grid has, 1 to 3. Default: up to the last that is longer than 1.
    pub dimensions: Option<u8>,
    /// The first explicit arguments, in order.
    pub args: Vec<Arg>,
    /// LDS bytes beyond the kernel's own and its arguments', as HIP's dynamic shared memory.
    pub dynamic_lds: Option<u32>,
    /// Decides garbage and made-up inputs.
    pub seed: u64,
    /// Default: one for each core.
    pub threads: Option<usize>,
    /// The most instructions that the waves of one work-group may execute together.
    pub max_steps: Option<u64>,
    /// Look for garbage, missing waits, hazards and races as well as faults. On by default.
    pub checks: bool,
    /// Where hardware approximates (`v_rcp`, `v_sqrt`, `v_sin` and their kin), give the result that is one ulp
    /// from the correctly rounded one, on the other side of the true value.
    pub approximate_ulp: bool,
    /// The checks look for races in global memory too. That takes one thread.
    pub global_races: bool,
    /// Default: the widest that the host has.
    pub simd: Option<SimdLevel>,
    /// Draws a triangle with a pixel shader, in a picture this many pixels across.
    pub render: Option<u32>,
    /// What every texture holds.
    pub texture: Option<crate::graphics::Picture>,
    /// Count the cycles that a chip would take.
    pub timing: Option<crate::timing::Request>,
}

impl Default for Launch {
    fn default() -> Self {
        Launch {
            function: None,
            lanes: None,
            exec: None,
            groups: None,
            group_size: None,
            dimensions: None,
            args: Vec::new(),
            dynamic_lds: None,
            seed: 0,
            threads: None,
            max_steps: None,
            checks: true,
            approximate_ulp: false,
            global_races: false,
            simd: None,
            render: None,
            texture: None,
            timing: None,
        }
    }
}

/// An explicit argument. Its bytes are little-endian.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Arg {
    /// Passed by value. May be shorter than the argument if that is a padded vector or structure.
    Value(Vec<u8>),
    /// A pointer to this many bytes of LDS.
    Lds(u32),
    /// A pointer to a buffer with exactly these bytes.
    Buffer(Vec<u8>),
}

impl Arg {
    /// Passes a number, or an array of them as a vector, by value.
    pub fn value<T: bytemuck::NoUninit>(value: T) -> Arg {
        Arg::Value(bytemuck::bytes_of(&value).to_vec())
    }

    /// Passes a pointer to a copy of these numbers.
    pub fn buffer<T: bytemuck::NoUninit>(values: &[T]) -> Arg {
        Arg::Buffer(bytemuck::cast_slice(values).to_vec())
    }
}

/// The host instructions that lanes are computed with. Results are the same at every level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SimdLevel {
    /// What every host of the architecture has: NEON on Arm, and elsewhere one lane at a time.
    Baseline,
    /// On x86-64.
    Avx2,
    /// On x86-64, from Ice Lake and Zen 4. Blocks that run often are turned into host code.
    Avx512,
    /// The same, but each block is from its first run. That is slow for most, and serves to test the host code.
    Avx512AtOnce,
}

/// The largest launch that is accepted.
pub mod limits {
    /// Work-items in a group.
    pub const GROUP_SIZE: u32 = 1024;
    /// In a dispatch.
    pub const WORK_ITEMS: u64 = 1 << 32;
    /// Of one buffer.
    pub const BUFFER_BYTES: u64 = (1 << 32) - (1 << 20);
    /// All buffers of one launch together.
    pub const TOTAL_BUFFER_BYTES: u64 = 16 << 30;
    /// Explicit ones.
    pub const ARGUMENTS: usize = 2048;
    /// All arguments together, with buffers as pointers.
    pub const KERNARG_BYTES: u32 = 1 << 20;
    /// Private memory, with the stack.
    pub const SCRATCH_BYTES_PER_LANE: u32 = 1 << 20;
    /// The side of a picture to draw.
    pub const PICTURE_SIZES: std::ops::RangeInclusive<u32> = 8..=8192;
    /// The longer side of a texture that is given.
    pub const TEXTURE_SIZE: u32 = 8192;
    /// Of the host.
    pub const THREADS: usize = 1024;
}

/// Why a launch cannot start. The message names the cause, and the limit if one was passed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LaunchError {
    /// There is nothing to run.
    #[error("the file has no instructions")]
    NoCode,
    /// [`Launch::function`] must choose one.
    #[error("the file has several functions")]
    SeveralFunctions {
        /// The names of all functions.
        candidates: Vec<String>,
    },
    /// [`Launch::function`] names none.
    #[error("the file has no function `{name}`")]
    NoSuchFunction {
        /// As it was asked for.
        name: String,
        /// The names of all functions.
        candidates: Vec<String>,
    },
    /// The grid or the arguments do not suit the function, or pass a limit.
    #[error("{0}")]
    Invalid(String),
}
