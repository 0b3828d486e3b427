//! Memory, divided so that no access races.
//!
//! `%in` is only read. In `%out`, each work-group has a stretch, which starts with words for atomics that all
//! lanes share and goes on with a cell for each lane. LDS has a cell for each lane, and then a word for each to
//! exchange.

use super::addresses::{Area, Pointer};
use super::body::{Body, emit};
use super::features::Feature;
use super::frame::Kind;
use super::value::{Spread, Ty, Value};

const SHARED_BYTES: usize = 128;
/// A cell holds the result, the lane's own atomics, and whatever else is stored.
const CELL_BYTES: usize = 64;
const STRETCH_BYTES: usize = 16384;

const INPUT: Area = Area { space: 1, base: "%in", start: 0, size: 1024 };
const OWN_ATOMICS: Area = Area { space: 1, base: "%cell", start: 8, size: 8 };
const CELL: Area = Area { space: 1, base: "%cell", start: 32, size: 32 };
const LDS: Area = Area { space: 3, base: "%own", start: 0, size: 16 };
const PRIVATE: Area = Area { space: 5, base: "%private", start: 0, size: 32 };

/// Whose order does not matter, as long as each has a word to itself.
const COMMUTATIVE: [&str; 8] = ["add", "and", "or", "xor", "min", "max", "umin", "umax"];

impl Body<'_> {
    pub fn prepare_memory(&mut self) {
        let (id, name, size) = (self.frame.id, self.frame.name.clone(), self.frame.group_size);
        if self.frame.kind == Kind::Kernel {
            let group = self.call("amdgcn.workgroup.id.x", Ty::I32, &[]);
            let [stretch, cell] = [STRETCH_BYTES, CELL_BYTES]
                .map(|bytes| format!("getelementptr [{bytes} x i8], ptr addrspace(1)"));
            self.line(format_args!("%stretch = {stretch} %out, {group:#}"));
            self.line(format_args!("%cell = {cell} %stretch, {id:#}, i32 {SHARED_BYTES}"));
        }
        if self.frame.kind.has_buffers() {
            let pointer = self.define_other(format_args!("getelementptr i32, ptr addrspace(1) %in, {id:#}"));
            let input = emit!(self, Ty::I32, Spread::Varying, "load i32, ptr addrspace(1) {pointer}");
            self.pool.extend([id, input]);
        }
        if self.has(Feature::Lds) {
            let (contents, bytes) = (self.contents(LDS), (LDS.size + 4) * size);
            self.program.definitions +=
                &format!("@{name}.lds = internal addrspace(3) global [{bytes} x i8] poison, align 16\n");
            self.line(format_args!(
                "%own = getelementptr inbounds {}, ptr addrspace(3) @{name}.lds, {id:#}",
                contents.ty
            ));
            self.line(format_args!("store {contents:#}, ptr addrspace(3) %own, align 16"));
        }
        if self.has(Feature::Private) {
            let contents = self.contents(PRIVATE);
            self.line(format_args!("%private = alloca {}, align 16, addrspace(5)", contents.ty));
            self.line(format_args!("store {contents:#}, ptr addrspace(5) %private, align 16"));
        }
    }

    fn contents(&mut self, area: Area) -> Value {
        self.operand(Ty::I32.times(area.size / 4), Spread::Varying)
    }

    pub fn store_result(&mut self, hash: Value) {
        self.line(format_args!("store {hash:#}, ptr addrspace(1) %cell"));
    }

    /// Any of the places that only this lane reads and writes.
    fn own_area(&mut self) -> Option<Area> {
        let has_cell = self.has(Feature::Memory) && self.frame.kind == Kind::Kernel;
        self.dice.weighted(&[
            (has_cell, 1, CELL),
            (self.has(Feature::Lds), 1, LDS),
            (self.has(Feature::Private), 1, PRIVATE),
        ])
    }

    /// An integer type of whole bytes that fits in `room`, and its size rounded up to a power of two.
    fn stored_type(&mut self, room: usize) -> (Ty, usize) {
        let ty = Ty { is_float: false, ..self.any_type() };
        let size = (ty.bits as usize * ty.lanes / 8).next_power_of_two();
        if !ty.bits.is_multiple_of(8) || size > room { (Ty::I32, 4) } else { (ty, size) }
    }

    fn load_or_store(&mut self, area: Area) -> Option<Value> {
        // An endless loop must not see its own stores.
        let may_load = !self.context().is_endless;
        let other = if may_load && self.has(Feature::Pointers) && self.dice.percent(30) {
            self.own_area()
        } else {
            None
        };
        let ((ty, size), spread) =
            (self.stored_type(area.size.min(other.unwrap_or(area).size)), self.any_spread());
        let align = self.alignment(size);
        let mut pointer = self.place(area, size, align, spread);
        if let Some(other) = other {
            let second = self.place(other, size, align, spread);
            pointer = self.either(pointer, second, spread);
        }
        let volatile = if self.dice.percent(10) { "volatile " } else { "" };
        if may_load && self.dice.percent(45) {
            return Some(emit!(self, ty, Spread::Varying, "load {volatile}{ty}, {pointer}, align {align}"));
        }
        let value = self.operand(ty, Spread::Varying);
        self.line(format_args!("store {volatile}{value:#}, {pointer}, align {align}"));
        None
    }

    pub fn global_access(&mut self) -> Option<Value> {
        if self.dice.percent(35) {
            let ((ty, size), spread) = (self.stored_type(32), self.any_spread());
            let align = self.alignment(size);
            let pointer = self.place(INPUT, size, align, spread);
            return Some(emit!(self, ty, pointer.spread, "load {ty}, {pointer}, align {align}"));
        }
        if self.frame.kind == Kind::PixelShader { self.store_to_buffer() } else { self.load_or_store(CELL) }
    }

    pub fn private_access(&mut self) -> Option<Value> {
        self.load_or_store(PRIVATE)
    }

    pub fn lds_access(&mut self) -> Option<Value> {
        if self.has(Feature::Barriers) && self.context().is_converged && self.dice.percent(50) {
            return Some(self.exchange());
        }
        self.load_or_store(LDS)
    }

    /// A `memcpy`, `memmove` or `memset`.
    pub fn copy(&mut self) -> Option<Value> {
        let (to, spread) = (self.own_area()?, self.any_spread());
        let (most, align) = (self.dice.pick(&[4, 8, 16]), self.dice.pick(&[1, 2, 4, 4]));
        let length = if self.dice.percent(70) {
            Value::i32(self.dice.range(1..=most))
        } else {
            let any = self.register_operand(Ty::I32, spread);
            self.binary("and", any, Value::i32(most - 1))
        };
        let operand = |pointer: Pointer| (pointer.ty(), format!("align {align} {}", pointer.name));
        let plain = |value: Value| (value.ty.to_string(), value.to_string());
        let destination = operand(self.place(to, most, align, spread));
        let (name, source) = if self.dice.percent(25) {
            (format!("memset.p{}", to.space), plain(self.operand(Ty::int(8), spread)))
        } else {
            let reads_input = self.frame.kind.has_buffers() && self.dice.percent(30);
            let from = if reads_input { INPUT } else { self.own_area()? };
            let verb = if from == to { "memmove" } else { "memcpy" };
            (format!("{verb}.p{}.p{}", to.space, from.space), operand(self.place(from, most, align, spread)))
        };
        let args = [destination, source, plain(length), plain(Value::splat(Ty::BOOL, 0))];
        let call = self.spell_call(&format!("{name}.i32"), "void", &args);
        self.line(format_args!("{call}"));
        None
    }

    /// Each lane offers a value, and takes that of any lane of the work-group.
    fn exchange(&mut self) -> Value {
        let (size, variable) = (self.frame.group_size, format!("@{}.lds", self.frame.name));
        let words = self.advance(Pointer::new(3, &variable), "", Value::i32(LDS.size * size));
        let (offered, own) =
            (self.operand(Ty::I32, Spread::Varying), self.binary("shl", self.frame.id, Value::i32(2)));
        let pointer = self.advance(words.clone(), "", own);
        self.line(format_args!("store {offered:#}, {pointer}"));
        self.barrier();
        let offset = self.offset(4 * size - 4, 4, Spread::Varying);
        let pointer = self.advance(words, "", offset);
        let taken = emit!(self, Ty::I32, Spread::Varying, "load i32, {pointer}");
        self.barrier();
        taken
    }

    fn barrier(&mut self) {
        self.line(format_args!("fence syncscope(\"workgroup\") release"));
        self.call_void("amdgcn.s.barrier", &[]);
        self.line(format_args!("fence syncscope(\"workgroup\") acquire"));
    }

    pub fn atomic(&mut self) -> Option<Value> {
        let (spread, is_shared) = (self.any_spread(), self.dice.percent(40));
        let bits =
            Some(self.any_type().bits).filter(|&bits| bits == 64 || matches!(bits, 8 | 16) && !is_shared);
        let (ty, index) = (Ty::int(bits.unwrap_or(32)), self.dice.below(COMMUTATIVE.len()));
        let (value, size) = (self.operand(ty, spread), ty.bits as usize / 8);
        let scope = self.dice.pick(&["agent", "agent", "workgroup"]);
        let order =
            format!("syncscope(\"{scope}\") {}", self.dice.pick(&["monotonic", "monotonic", "seq_cst"]));
        if is_shared {
            // What it returns depends on the order of the lanes.
            let offset = size * index + if size == 8 { SHARED_BYTES / 2 } else { 0 };
            let pointer = self.advance(Pointer::new(1, "%stretch"), "", Value::i32(offset));
            self.define_other(format_args!("atomicrmw {} {pointer}, {value:#} {order}", COMMUTATIVE[index]));
            return None;
        }
        let area = if self.has(Feature::Lds) && self.dice.percent(50) { LDS } else { OWN_ATOMICS };
        let pointer = self.place(area, size, size, spread);
        Some(match self.dice.below(10) {
            0 | 1 => {
                let expected = self.operand(ty, spread);
                let pair = self.define_other(format_args!(
                    "cmpxchg {pointer}, {expected:#}, {value:#} {order} monotonic"
                ));
                let succeeds =
                    emit!(self, Ty::BOOL, Spread::Varying, "extractvalue {{ {ty}, i1 }} {pair}, 1");
                self.pool.push(succeeds);
                emit!(self, ty, Spread::Varying, "extractvalue {{ {ty}, i1 }} {pair}, 0")
            }
            2 => {
                self.line(format_args!("store atomic {value:#}, {pointer} {order}, align {size}"));
                return None;
            }
            _ => {
                let op = self.dice.pick(&["xchg", "sub", "nand", COMMUTATIVE[index], COMMUTATIVE[index]]);
                emit!(self, ty, Spread::Varying, "atomicrmw {op} {pointer}, {value:#} {order}")
            }
        })
    }
}
