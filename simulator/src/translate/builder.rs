//! Emits operations, and finds registers for operands, constants and intermediate values.

use isa_spec::{Inst, Program, Reg, RegFile, Role, Special, Value};

use super::pool::Pool;
pub use super::unsupported::{NO_SEMANTICS, Unsupported};
use super::{Context, Exit};
use crate::alu::{self, FloatFormat, Kernel, Mode, stage};
use crate::memory::{Access, map};
use crate::op::{Host, Op};
use crate::registers::{Cell, Layout, Place, Slot, row, scalar};

pub type Result<T = ()> = std::result::Result<T, Unsupported>;

pub struct Builder<'a> {
    pub program: &'a Program,
    pub inst: &'a Inst,
    pub context: Context,
    pub layout: Layout,
    pub pool: &'a mut Pool,
    pub ops: Vec<Op>,
    pub kernels: Vec<Kernel>,
    /// Set by an instruction that ends the block.
    pub exit: Option<Exit>,
    /// A remark on the instruction, to follow its line number.
    pub note: Option<&'static str>,
    /// See [`crate::Launch::approximate_ulp`].
    pub approximate_ulp: bool,
    index: u32,
    host: Host,
    next_row: u16,
    next_scalar: u16,
    /// The scalar register of which each broadcast row is a copy.
    broadcasts: [Option<u16>; row::BROADCASTS.end as usize - row::BROADCASTS.start as usize],
    next_broadcast: usize,
    /// Rows that are known to hold no f32 denormal.
    flushed: Vec<u16>,
}

impl<'a> Builder<'a> {
    pub fn new(
        program: &'a Program,
        first: u32,
        context: Context,
        layout: Layout,
        host: Host,
        pool: &'a mut Pool,
    ) -> Self {
        Builder {
            program,
            inst: &program.insts[first as usize],
            context,
            layout,
            pool,
            ops: Vec::new(),
            kernels: Vec::new(),
            exit: None,
            note: None,
            approximate_ulp: false,
            index: first,
            host,
            next_row: row::TEMPORARIES.start,
            next_scalar: scalar::TEMPORARIES.start,
            broadcasts: [None; _],
            next_broadcast: 0,
            flushed: Vec::new(),
        }
    }

    pub fn begin(&mut self, index: u32) {
        (self.inst, self.index) = (&self.program.insts[index as usize], index);
        (self.next_row, self.next_scalar) = (row::TEMPORARIES.start, scalar::TEMPORARIES.start);
    }

    pub fn index(&self) -> u32 {
        self.index
    }

    pub fn mode(&self) -> Mode {
        Mode(self.context.mode)
    }

    /// Rows for intermediate values, which last until the end of the instruction.
    pub fn temporary_rows(&mut self, count: u16) -> Slot {
        self.next_row += count;
        assert!(self.next_row <= row::TEMPORARIES.end, "{} needs too many rows", self.inst.spec.mnemonic);
        Slot::at(self.next_row - count)
    }

    pub fn temporary_scalars(&mut self, count: u16) -> Slot {
        self.next_scalar += count;
        assert!(
            self.next_scalar <= scalar::TEMPORARIES.end,
            "{} needs too many scalars",
            self.inst.spec.mnemonic
        );
        Slot::at(self.next_scalar - count)
    }

    /// Frees the temporaries that `steps` takes.
    pub fn scoped<T>(&mut self, steps: impl FnOnce(&mut Self) -> T) -> T {
        let marks = (self.next_row, self.next_scalar);
        let result = steps(self);
        (self.next_row, self.next_scalar) = marks;
        result
    }

    fn temporary(&mut self, place: Place) -> Slot {
        match place {
            Place::None => Slot::default(),
            Place::Row => self.temporary_rows(1),
            Place::RowPair => self.temporary_rows(2),
            Place::Scalar => self.temporary_scalars(1),
            Place::ScalarPair | Place::LaneMask => self.temporary_scalars(2),
        }
    }

    fn push(&mut self, kernel: Kernel, op: Op) {
        let flag = kernel.flag.cells(Slot::at(op.flag));
        let loaded = op.loaded_cells().filter(|_| kernel.rule == alu::Rule::Memory);
        kernel.result.place.cells(op.result).chain(flag).chain(loaded).for_each(|cell| self.overwrite(cell));
        if kernel.rule == alu::Rule::Texture {
            op.texture_results().for_each(|cell| self.overwrite(cell));
        }
        self.ops.push(op);
        self.kernels.push(kernel);
    }

    pub fn overwrite(&mut self, cell: Cell) {
        match cell {
            Cell::Scalar(slot) => {
                self.broadcasts.iter_mut().for_each(|copy| _ = copy.take_if(|of| *of == slot))
            }
            Cell::Row(row) => self.flushed.retain(|&flushed| flushed != row),
        }
    }

    fn op(&self, kernel: &Kernel, result: Slot, flag: u16, sources: &[Slot]) -> Op {
        let sources = std::array::from_fn(|i| sources.get(i).copied().unwrap_or_default());
        Op {
            run: (kernel.handler)(self.host),
            receiver: None,

            result,
            flag,
            sources,
            imm: kernel.imm,
            inst: self.index,
            access: Access::NONE,
        }
    }

    pub fn emit(&mut self, kernel: Kernel, result: Slot, flag: u16, sources: &[Slot]) {
        self.push(kernel, self.op(&kernel, result, flag, sources));
    }

    /// Emits an operation whose flag, if it has one, is not wanted.
    pub fn emit_into(&mut self, kernel: Kernel, result: Slot, sources: &[Slot]) {
        let flag = self.scoped(|builder| builder.temporary(kernel.flag));
        self.emit(kernel, result, flag.low, sources);
    }

    /// Emits an operation, and returns the temporary that has its result.
    pub fn apply(&mut self, kernel: Kernel, sources: &[Slot]) -> Slot {
        let result = self.temporary(kernel.result.place);
        self.emit_into(kernel, result, sources);
        result
    }

    pub fn emit_access(&mut self, access: Access, offset: i32, result: Slot, sources: &[Slot]) {
        let kernel = access.kernel().with(offset as u32);
        self.push(kernel, Op { access, ..self.op(&kernel, result, 0, sources) });
        // A copy that lasts past an operation that can interrupt could not be left out of the short list.
        self.broadcasts = [None; _];
    }

    /// Moves a vector value to its destination, if possible by having the last operation write there.
    pub fn commit(&mut self, value: Slot, destination: Slot, place: Place) {
        let is_fresh =
            row::TEMPORARIES.contains(&value.low) && self.ops.last().is_some_and(|op| op.result == value);
        if is_fresh && self.kernels.last().is_some_and(|kernel| kernel.result.place == place) {
            let was_flushed = self.flushed.contains(&value.low);
            place.cells(destination).for_each(|cell| self.overwrite(cell));
            self.ops.last_mut().expect("it was just looked at").result = destination;
            self.flushed.extend(was_flushed.then_some(destination.low));
        } else if place == Place::RowPair {
            self.emit_into(stage::copy_pair(), destination, &[value]);
        } else {
            self.emit_into(stage::copy(), destination, &[value]);
        }
    }

    /// A value with denormals replaced by zeros.
    pub fn flush(&mut self, value: Slot, format: FloatFormat) -> Slot {
        if format == FloatFormat::F32 && self.flushed.contains(&value.low) {
            return value;
        }
        let flushed = self.apply(stage::flush(format), &[value]);
        self.flushed.extend((format == FloatFormat::F32).then_some(flushed.low));
        flushed
    }

    pub fn scalar_constant(&mut self, value: u64) -> Slot {
        self.pool.pair(value).map(Slot::at).unwrap_or_else(|| {
            let slot = self.temporary_scalars(2);
            self.emit_into(alu::scalar::constant(value as u32), slot, &[]);
            self.emit_into(alu::scalar::constant((value >> 32) as u32), slot.upper(), &[]);
            slot
        })
    }

    pub fn row_constant(&mut self, word: u32) -> Slot {
        self.pool.splat(word).map(Slot::at).unwrap_or_else(|| self.apply(stage::constant(word), &[]))
    }

    /// A row with a scalar in every active lane.
    pub fn broadcast(&mut self, slot: u16) -> Slot {
        let row_of = |index: usize| Slot::at(row::BROADCASTS.start + index as u16);
        let index = self.broadcasts.iter().position(|&copy| copy == Some(slot));
        // The oldest copy is replaced next, perhaps while this instruction still needs it.
        let is_safe = |index: &usize| {
            (index + self.broadcasts.len() - self.next_broadcast) % self.broadcasts.len() >= 3
        };
        if let Some(index) = index.filter(is_safe) {
            return row_of(index);
        }
        index.into_iter().for_each(|stale| self.broadcasts[stale] = None);
        let index = self.next_broadcast;
        self.next_broadcast = (index + 1) % self.broadcasts.len();
        self.emit_into(stage::broadcast(), row_of(index), &[Slot::at(slot)]);
        self.broadcasts[index] = Some(slot);
        row_of(index)
    }

    pub fn value(&self, role: Role) -> Result<Value> {
        Ok(self.inst.operand(role).ok_or(NO_SEMANTICS)?.value)
    }

    pub fn immediate(&self, role: Role) -> Result<u64> {
        match self.value(role)? {
            Value::Const(bits) => Ok(bits),
            _ => Err(NO_SEMANTICS),
        }
    }

    pub fn reg(&self, role: Role) -> Result<Reg> {
        self.inst.reg(role).ok_or(NO_SEMANTICS)
    }

    /// An operand in scalar registers.
    pub fn scalars(&mut self, value: Value) -> Result<Slot> {
        Ok(match value {
            Value::Reg(Reg { file: RegFile::Scalar, index, .. }) => Slot::at(index),
            Value::Const(bits) | Value::Address(bits) => self.scalar_constant(bits),
            Value::Off => Slot::at(scalar::ZERO),
            Value::Special(special) => self.special(special)?,
            Value::Reg(_) => return Err(NO_SEMANTICS),
        })
    }

    pub fn scalar_operand(&mut self, role: Role) -> Result<Slot> {
        self.scalars(self.value(role)?)
    }

    fn special(&mut self, special: Special) -> Result<Slot> {
        let (kernel, source) = match special {
            Special::Scc => (alu::scalar::copy(false), scalar::SCC),
            Special::Vccz if self.context.stale_vccz != 0 => {
                return Ok(self.scalar_constant(u64::from(self.context.stale_vccz) - 1));
            }
            Special::Vccz => (alu::scalar::is_zero(1), scalar::VCC),
            Special::Execz => (alu::scalar::is_zero(1), scalar::EXEC),
            Special::SharedBase => return Ok(self.scalar_constant(map::SHARED_APERTURE)),
            Special::SharedLimit => {
                return Ok(self.scalar_constant(map::SHARED_APERTURE + u64::from(u32::MAX)));
            }
            Special::PrivateBase => return Ok(self.scalar_constant(map::PRIVATE_APERTURE)),
            Special::PrivateLimit => {
                return Ok(self.scalar_constant(map::PRIVATE_APERTURE + u64::from(u32::MAX)));
            }
            Special::PopsExitingWaveId => return Err(Unsupported::PIXEL_ORDER),
            Special::LdsDirect => return Err(NO_SEMANTICS),
        };
        let pair = self.temporary_scalars(2);
        self.emit_into(kernel, pair, &[Slot::at(source)]);
        self.emit_into(alu::scalar::constant(0), pair.upper(), &[]);
        Ok(pair)
    }

    /// The rows of vector registers. As in hardware, one that the wave does not have reads as `v0`.
    pub fn source_rows(&self, reg: Reg) -> Slot {
        Slot::at(self.layout.row(reg).unwrap_or(row::VGPRS))
    }

    /// As in hardware, a write to registers that the wave does not have is lost.
    pub fn destination_rows(&mut self, reg: Reg) -> Slot {
        self.layout.row(reg).map_or_else(|| self.temporary_rows(reg.count.into()), Slot::at)
    }

    /// An operand in one row, or two if it is `wide`.
    pub fn rows(&mut self, value: Value, wide: bool) -> Result<Slot> {
        let (low, high) = match value {
            Value::Reg(reg) if reg.file != RegFile::Scalar => return Ok(self.source_rows(reg)),
            Value::Special(Special::LdsDirect) => return Ok(self.lds_direct()),
            Value::Const(bits) => {
                (self.row_constant(bits as u32), wide.then(|| self.row_constant((bits >> 32) as u32)))
            }
            _ => {
                let slot = self.scalars(value)?;
                (self.broadcast(slot.low), wide.then(|| self.broadcast(slot.high)))
            }
        };
        Ok(Slot { low: low.low, high: high.map_or(row::ZERO, |high| high.low) })
    }
}
