//! Turns a function of one lane into an operation on a wave. EXEC and write-back are applied here only.

use std::marker::PhantomData;

use fearless_simd::Simd;

use super::format::FloatFormat;
use super::value::{Bits, Returned, Value, Writable};
use crate::check::race::Update;
use crate::fuse::Trace;
use crate::lanes::{self, ALL_LANES, LANES};
use crate::memory::Env;
use crate::op::{self, Body, Handler, Host, NO_SOURCE, Op, Receivers};
use crate::registers::{Place, Registers, Slot};
use crate::vectors::Vectors;
use crate::wave::Wave;

/// What an operation does with one of its operands.
#[derive(Clone, Copy, Debug)]
pub struct Port {
    pub place: Place,
    pub used: u64,
    pub control: bool,
    pub float: Option<FloatFormat>,
}

impl Port {
    pub const NONE: Port = Port::vector::<()>();

    pub const fn vector<T: Value>() -> Port {
        Port { place: T::Bits::VECTOR, used: T::USED, control: T::CONTROL, float: T::FLOAT }
    }

    pub const fn scalar<T: Value>() -> Port {
        Port { place: T::Bits::SCALAR, ..Port::vector::<T>() }
    }
}

/// How unknown bits in the sources reach the result. Every rule errs towards unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// Any unknown bit makes the whole result unknown.
    Whole,
    /// Each result bit follows one bit of each source, or rises or falls with all of a source's bits.
    Bitwise,
    /// A bit affects only the result bits from some position up, as in a sum or a product.
    Carry,
    /// A test for equality, which one known bit that differs decides.
    Equality,
    /// Each lane fetches from a lane of its choice.
    Gather,
    /// Each lane sends to a lane of its choice.
    Scatter,
    ReadLane,
    ReadFirstLane,
    WriteLane,
    /// The result differs each time, as a clock's does.
    Clock,
    /// The operation's `Access` says what it reads and writes.
    Memory,
    /// The operation's `Request` says what it reads and writes.
    Texture,
    /// The operation's `matrix::Operands` say what it reads and writes, in all lanes.
    Matrix,
}

/// When an operation treats denormals as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flush {
    ByMode,
    /// Sources are kept, and the result obeys the mode.
    ResultByMode,
    Always,
    /// Never, or the lane function sees to it.
    Never,
}

/// What is known of an operation's meaning, for those who rearrange operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// It may use more than its ports say, and may interrupt its list.
    Other,
    /// A function of scalars.
    Scalar,
    /// A function of each active lane. So are the rest.
    Lanewise,
    Copy,
    Broadcast,
    /// A 32-bit sum with a carry out.
    Add,
    /// The same with a carry in.
    AddCarry,
}

impl Shape {
    pub fn is_lanewise(self) -> bool {
        !matches!(self, Shape::Other | Shape::Scalar)
    }
}

/// An operation that has no registers yet.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    pub handler: fn(Host) -> Handler,
    pub receivers: Receivers,
    /// The lane function again, if it can be fused.
    pub trace: Option<Trace>,
    /// A NaN from the lane function stands for a hard case, which only the handler can decide.
    pub defers: bool,
    /// For a lookout of the race check that can be fused.
    pub update: Option<Update>,
    pub sources: [Port; 4],
    pub result: Port,
    pub flag: Place,
    pub rule: Rule,
    /// Under [`Rule::Carry`]: it is a difference, from which a source that is named twice drops out.
    pub cancels: bool,
    pub flush: Flush,
    pub shape: Shape,
    pub imm: u32,
}

impl Kernel {
    pub fn new(handler: fn(Host) -> Handler, sources: &[Port], result: Port, flag: Place) -> Kernel {
        let sources = std::array::from_fn(|i| sources.get(i).copied().unwrap_or(Port::NONE));
        Kernel {
            handler,
            receivers: |_, _| None,
            trace: None,
            defers: false,
            update: None,
            sources,
            result,
            flag,
            rule: Rule::Whole,
            cancels: false,
            flush: Flush::ByMode,
            shape: Shape::Other,
            imm: 0,
        }
    }

    pub fn rule(self, rule: Rule) -> Kernel {
        Kernel { rule, ..self }
    }

    pub fn bitwise(self) -> Kernel {
        self.rule(Rule::Bitwise)
    }

    pub fn carries(self) -> Kernel {
        self.rule(Rule::Carry)
    }

    pub fn cancels(self) -> Kernel {
        Kernel { cancels: true, ..self }
    }

    pub fn flush(self, flush: Flush) -> Kernel {
        Kernel { flush, ..self }
    }

    pub fn shape(self, shape: Shape) -> Kernel {
        Kernel { shape, ..self }
    }

    pub fn with(self, imm: u32) -> Kernel {
        Kernel { imm, ..self }
    }

    /// Narrows the bits of a source that count.
    pub fn reading(mut self, source: usize, used: u64) -> Kernel {
        self.sources[source].used &= used;
        self
    }

    pub fn is_vector(&self) -> bool {
        matches!(self.result.place, Place::Row | Place::RowPair) || self.flag == Place::LaneMask
    }
}

type ValueBits<R> = <<R as Returned>::Value as Value>::Bits;

/// The results of all lanes.
pub struct Columns<R: Returned> {
    values: <ValueBits<R> as Bits>::Column,
    flags: <R::Flag as Bits>::Column,
    nans: <bool as Bits>::Column,
}

/// A function of one to five [`Value`]s that captures nothing.
pub trait LaneFn<Args>: Copy + 'static {
    type Result: Returned;
    const VECTOR_PORTS: &[Port];
    const SCALAR_PORTS: &[Port];

    /// Source `FROM` is `latest`.
    fn on_columns<S: Simd, const FROM: usize>(
        self,
        latest: Vectors<S>,
        registers: &Registers,
        op: &Op,
    ) -> Columns<Self::Result>;
    fn on_scalars(self, registers: &Registers, op: &Op) -> Self::Result;
    fn on_bits(self, sources: &[u64; 4], imm: u32) -> Self::Result;
}

macro_rules! lane_fn {
    ($($type:ident $column:ident $index:tt),*) => {
        impl<F, R: Returned, $($type: Value),*> LaneFn<($($type,)*)> for F
        where
            F: Fn($($type),*) -> R + Copy + 'static,
        {
            type Result = R;
            const VECTOR_PORTS: &[Port] = &[$(Port::vector::<$type>()),*];
            const SCALAR_PORTS: &[Port] = &[$(Port::scalar::<$type>()),*];

            #[inline(always)]
            fn on_columns<S: Simd, const FROM: usize>(self, latest: Vectors<S>, registers: &Registers, op: &Op) -> Columns<R> {
                let simd = latest.simd();
                // An inactive lane's old integer is a denormal to the host, and a hundred times slower.
                let computes_floats = R::Value::FLOAT.is_some() && ($($type::FLOAT.is_some())||*);
                let wanted = if computes_floats { registers.exec() } else { ALL_LANES };
                $(let $column = match if FROM == $index { $type::Bits::of_row(latest.only(wanted)) } else { None } {
                    Some(column) => column,
                    None => $type::Bits::column(simd, registers, op.sources[$index], op.imm, wanted),
                };)*
                let (mut values, mut flags, mut nans) = (ValueBits::<R>::BLANK, R::Flag::BLANK, bool::BLANK);
                for lane in 0..LANES {
                    let (value, flag) = self($($type::decode($type::Bits::lane(&$column, lane))),*).parts();
                    value.encode().put(&mut values, lane);
                    flag.put(&mut flags, lane);
                    value.is_not_a_number().put(&mut nans, lane);
                }
                Columns { values, flags, nans }
            }

            #[inline(always)]
            fn on_scalars(self, registers: &Registers, op: &Op) -> R {
                self($($type::decode($type::Bits::scalar(registers, op.sources[$index], op.imm))),*)
            }

            #[inline(always)]
            fn on_bits(self, sources: &[u64; 4], imm: u32) -> R {
                self($($type::decode($type::Bits::narrow(sources[$index], imm))),*)
            }
        }
    };
}

lane_fn!(A a 0);
lane_fn!(A a 0, B b 1);
lane_fn!(A a 0, B b 1, C c 2);
lane_fn!(A a 0, B b 1, C c 2, D d 3);
// A fifth argument can only be the immediate, which has no slot.
lane_fn!(A a 0, B b 1, C c 2, D d 3, E e 3);

/// The one value of a closure type that captures nothing. A handler is a bare pointer and cannot hold it.
#[allow(unsafe_code)]
#[inline(always)]
fn function<F: LaneFn<Args>, Args>() -> F {
    const { assert!(size_of::<F>() == 0, "a lane function must not capture anything") };
    // SAFETY: The type has no bytes, is `Copy`, and a value of it was given when the kernel was made.
    unsafe { std::mem::zeroed() }
}

fn vector_kernel<F: LaneFn<Args>, Args>(handler: fn(Host) -> Handler) -> Kernel {
    let result = Port::vector::<<F::Result as Returned>::Value>();
    Kernel::new(handler, F::VECTOR_PORTS, result, <F::Result as Returned>::Flag::VECTOR)
        .shape(Shape::Lanewise)
}

/// What becomes of a NaN that a lane function returns.
const NAN_KEPT: u8 = 0;
/// Hosts differ in which NaN they return, so ours is chosen afterwards.
const NAN_FROM_SOURCES: u8 = 1;
/// The NaN stands for a hard case, which a second function decides.
const NAN_DEFERS: u8 = 2;
/// The same, but the case is common enough for the second function to have vector code too.
const NAN_DEFERS_OFTEN: u8 = 3;

struct Vector<F, Exact, Args, const NAN: u8>(PhantomData<(F, Exact, Args)>);

impl<F: LaneFn<Args>, Exact: LaneFn<Args>, Args, const NAN: u8> Body for Vector<F, Exact, Args, NAN> {
    #[inline(always)]
    fn common<S: Simd>(simd: S, wave: &mut Wave, op: &Op, env: &mut Env) -> bool {
        Self::relay::<S, NO_SOURCE>(simd, wave, op, env, &mut Vectors::splat(simd, 0))
    }

    const RELAYS: bool = matches!(ValueBits::<F::Result>::VECTOR, Place::Row);

    #[inline(always)]
    fn relay<S: Simd, const FROM: usize>(
        simd: S,
        wave: &mut Wave,
        op: &Op,
        _: &mut Env,
        latest: &mut Vectors<S>,
    ) -> bool {
        let registers = &mut wave.registers;
        let columns = function::<F, _>().on_columns::<S, FROM>(*latest, registers, op);
        let has_nan = match NAN {
            NAN_KEPT => false,
            // Inactive lanes compute on zeros, which are a hard case but give no NaN.
            NAN_DEFERS | NAN_DEFERS_OFTEN => lanes::signs(simd, &columns.nans) & registers.exec() != 0,
            _ => lanes::any_negative(simd, &columns.nans),
        };
        if has_nan {
            return false;
        }
        if let Some(row) = ValueBits::<F::Result>::as_row(&columns.values) {
            *latest = Vectors::load(simd, row);
        }
        let exec = registers.exec();
        ValueBits::<F::Result>::write_column(simd, columns.values, registers, op.result, exec);
        <F::Result as Returned>::Flag::write_column(simd, columns.flags, registers, Slot::at(op.flag), exec);
        true
    }

    fn general(wave: &mut Wave, op: &Op, _: &mut Env) -> bool {
        let lane = |sources: &[u64; 4], imm| {
            let (value, flag) = function::<Exact, _>().on_bits(sources, imm).parts();
            (value.encode().widen(), flag.widen())
        };
        let kernel = vector_kernel::<Exact, Args>(|_| op::general::<Self>);
        lane_by_lane(&mut wave.registers, op, &kernel, lane, NAN == NAN_FROM_SOURCES);
        true
    }

    #[inline(always)]
    fn fallback(host: Host) -> Handler {
        if const { NAN == NAN_DEFERS_OFTEN } {
            host.handler::<Vector<Exact, Exact, Args, NAN_KEPT>>()
        } else {
            op::general::<Self>
        }
    }
}

type ErasedLaneFn = fn(&[u64; 4], u32) -> (u64, u64);

fn lane_by_lane(
    registers: &mut Registers,
    op: &Op,
    kernel: &Kernel,
    compute: ErasedLaneFn,
    choose_nan: bool,
) {
    let mut flags = 0;
    for lane in lanes::each(registers.exec()) {
        let sources = std::array::from_fn(|i| registers.value(kernel.sources[i].place, op.sources[i], lane));
        let (mut value, flag) = compute(&sources, op.imm);
        if let Some(format) = kernel.result.float.filter(|format| choose_nan && format.is_nan(value)) {
            let mut floats =
                kernel.sources.iter().zip(sources).filter_map(|(port, bits)| Some((port.float?, bits)));
            value = match floats.find(|(source, bits)| source.is_nan(*bits)) {
                Some((source, bits)) => source.convert_nan(bits, format),
                None => format.default_nan(),
            };
        }
        for (cell, word) in kernel.result.place.cells(op.result).zip([value, value >> 32]) {
            registers.set(cell, lane, word as u32);
        }
        flags |= flag << lane;
    }
    if kernel.flag != Place::None {
        registers.scalars.set_pair(op.flag, flags);
    }
}

/// A vector operation whose result is exactly what the function returns.
pub fn lanewise<F: LaneFn<Args>, Args>(_: F) -> Kernel {
    vector_kernel::<F, Args>(Host::handler::<Vector<F, F, Args, NAN_KEPT>>)
}

/// A float operation. A NaN result is the first NaN source, quieted, or else the default NaN.
pub fn arithmetic<F: LaneFn<Args>, Args>(_: F) -> Kernel {
    vector_kernel::<F, Args>(Host::handler::<Vector<F, F, Args, NAN_FROM_SOURCES>>)
}

/// Only the commonest operations have handlers that take a source from the one before, for the sake of build time.
fn with_receivers<F: LaneFn<Args>, Args, const NAN: u8>(kernel: Kernel) -> Kernel {
    const fn is_word(ports: &[Port], source: usize) -> bool {
        source < ports.len()
            && matches!(ports[source].place, Place::Row)
            && !matches!(ports[source].float, Some(FloatFormat::F16))
    }
    let receivers = |host: Host, source| match source {
        0 if const { is_word(F::VECTOR_PORTS, 0) } => host.receiver::<Vector<F, F, Args, NAN>, 0>(),
        1 if const { is_word(F::VECTOR_PORTS, 1) } => host.receiver::<Vector<F, F, Args, NAN>, 1>(),
        2 if const { is_word(F::VECTOR_PORTS, 2) } => host.receiver::<Vector<F, F, Args, NAN>, 2>(),
        _ => None,
    };
    Kernel { receivers, ..kernel }
}

/// As [`lanewise`], for one of the commonest operations.
pub fn frequent<F: LaneFn<Args>, Args>(function: F) -> Kernel {
    with_receivers::<F, Args, NAN_KEPT>(lanewise(function))
}

/// As [`arithmetic`], for one of the commonest operations.
pub fn frequent_arithmetic<F: LaneFn<Args>, Args>(function: F) -> Kernel {
    with_receivers::<F, Args, NAN_FROM_SOURCES>(arithmetic(function))
}

/// A float operation in two parts. Where `easy` returns NaN, `exact` is asked.
pub fn easy_or_exact<F: LaneFn<Args>, Exact: LaneFn<Args>, Args>(_easy: F, _exact: Exact) -> Kernel {
    Kernel { defers: true, ..vector_kernel::<F, Args>(Host::handler::<Vector<F, Exact, Args, NAN_DEFERS>>) }
}

/// As [`easy_or_exact`], where `exact` is often asked and is only somewhat slower.
pub fn usual_or_exact<F: LaneFn<Args>, Exact: LaneFn<Args>, Args>(_usual: F, _exact: Exact) -> Kernel {
    Kernel {
        defers: true,
        ..vector_kernel::<F, Args>(Host::handler::<Vector<F, Exact, Args, NAN_DEFERS_OFTEN>>)
    }
}

/// As [`lanewise`], for a function that no vector instruction can help, such as a table look-up.
pub fn serial<F: LaneFn<Args>, Args>(_: F) -> Kernel {
    vector_kernel::<F, Args>(|_| op::general::<Vector<F, F, Args, NAN_KEPT>>)
}

/// As [`arithmetic`], for a function that no vector instruction can help, such as software rounding.
pub fn serial_arithmetic<F: LaneFn<Args>, Args>(_: F) -> Kernel {
    vector_kernel::<F, Args>(|_| op::general::<Vector<F, F, Args, NAN_FROM_SOURCES>>)
}

struct Scalar<F, Args>(PhantomData<(F, Args)>);

impl<F: LaneFn<Args>, Args> Body for Scalar<F, Args> {
    #[inline(always)]
    fn common<S: Simd>(_: S, wave: &mut Wave, op: &Op, _: &mut Env) -> bool {
        let (value, flag) = function::<F, _>().on_scalars(&wave.registers, op).parts();
        value.encode().write_scalar(&mut wave.registers, op.result);
        flag.write_scalar(&mut wave.registers, Slot::at(op.flag));
        true
    }
}

/// A scalar operation. Its flag, if it returns one, is SCC.
pub fn scalar<F: LaneFn<Args>, Args>(_: F) -> Kernel {
    let result = Port::scalar::<<F::Result as Returned>::Value>();
    Kernel::new(
        |_| op::baseline::<Scalar<F, Args>>,
        F::SCALAR_PORTS,
        result,
        <F::Result as Returned>::Flag::SCALAR,
    )
    .shape(Shape::Scalar)
}
