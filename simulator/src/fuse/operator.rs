//! What the nodes of a graph can do, and to what kinds of value.

/// Of a value, or of each element of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    Bit,
    Word,
    Wide,
}

impl Width {
    pub fn bits(self) -> u64 {
        [1, 32, 64][self as usize]
    }

    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }
}

/// The kind of host register that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    /// One value for all lanes. The bits above its width are clear.
    General,
    /// Sixteen words, or eight wide values.
    Vector,
    /// A bit for each lane.
    Mask,
}

/// How bits are read as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reading {
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Equal,
    Below,
    AtMost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Comparison {
    pub relation: Relation,
    pub is_negated: bool,
    pub reading: Reading,
    pub operands: Width,
}

/// A place in a wave's registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    /// A byte of the scalar file.
    Scalars(u16),
    Chunk {
        row: u16,
        chunk: u8,
    },
}

impl Address {
    pub fn scalar(slot: u16) -> Address {
        Address::Scalars(4 * slot)
    }

    pub fn file(self) -> File {
        if matches!(self, Address::Scalars(_)) { File::General } else { File::Vector }
    }
}

/// What lies in memory for one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// The line is only brought into the cache, and may be anywhere.
    Nothing,
    /// For a general register.
    Word,
    Pair,
    /// For a vector: one word for all lanes, or sixteen values side by side.
    OneWord,
    Bytes,
    Shorts,
    Words,
}

/// A move between a register and the memory at some distance from a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Passage {
    pub element: Element,
    pub displacement: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Literal(u64),
    /// What was there before the run, whatever has been stored since.
    Load(Address),
    Store(Address),
    /// Moves a value to the node's file. A vector gets it in every lane, and gives its first.
    Transfer,
    /// Takes a pointer. In these four, the number keeps those of different accesses apart.
    Fetch(Passage, u16),
    /// Takes a pointer, a vector of offsets, and the lanes to read unless that is all.
    Gather(u16),
    /// Takes a pointer, a vector, and the lanes to write unless that is all.
    Put(Passage, u16),
    /// Takes a pointer, a vector of offsets, and a vector to add to the words there, one lane after another.
    Accumulate(u16),
    /// Gives up the run unless the comparison holds, in all lanes if it is of vectors.
    Guard(Comparison),

    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
    /// Any function of three vectors' bits, by its truth table.
    Logic(u8),
    ShiftLeft,
    ShiftRight(Reading),
    /// The low word of a low and a high word, shifted right.
    Funnel(u8),
    Lesser(Reading),
    Greater(Reading),
    /// The whole products of the even words.
    MultiplyEven,
    Compare(Comparison),
    /// Takes a condition, the value without it, and the value with it.
    Select,

    /// Like GCN, the host returns the first NaN operand, quieted, so these never swap theirs.
    FloatAdd,
    FloatSubtract,
    FloatMultiply,
    FloatMultiplyAdd,
    /// The third operand less the product of the others.
    FloatMultiplySubtract,
    FloatDivide,
    FloatRoot,
    /// To an integer, in one of the host's four ways.
    FloatRound(u8),
    ToSingle(Reading),

    /// Of each four words, takes two from the first vector and two from the second, as the bit pairs say.
    Shuffle(u8),
    /// Of each four low and high words, joins the lower or the upper two.
    Interleave {
        is_upper: bool,
    },
    /// Takes a mask and a vector, and moves the words of the mask's lanes to the front, with zeros after them.
    Compress,
    /// A wide value from a low and a high word.
    Join,
    Low,
    High,
    /// The bits for one chunk, of a mask of all lanes.
    MaskChunk(u8),
    /// A mask of the node's width, from its lower and its upper half.
    JoinMasks,
}
