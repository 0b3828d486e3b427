//! Memory, divided so that no access races.
//!
//! `%in` is only read. In `%out`, each work-group has a stretch, which starts with words for atomics that all
//! lanes share and goes on with a cell for each lane. LDS has a word for each lane, and one more for exchanges.

use super::body::{Body, emit};
use super::features::Feature;
use super::frame::Kind;
use super::value::{Spread, Ty, Value};

const SHARED_BYTES: usize = 64;
/// A cell holds the result, a word for the lane's own atomics, and from byte 16 on whatever is stored.
const CELL_BYTES: usize = 64;
const STRETCH_BYTES: usize = 16384;
const INPUT_BYTES: usize = 1024;
const PRIVATE_WORDS: usize = 4;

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
            let global =
                format!("@{name}.lds = internal addrspace(3) global [{} x i32] poison, align 4\n", 2 * size);
            self.program.definitions += &global;
            self.line(format_args!(
                "%own = getelementptr inbounds i32, ptr addrspace(3) @{name}.lds, {id:#}"
            ));
            self.line(format_args!("store {id:#}, ptr addrspace(3) %own"));
        }
        if self.has(Feature::Private) {
            let contents = self.operand(Ty::I32.times(PRIVATE_WORDS), Spread::Varying);
            self.line(format_args!("%private = alloca {}, align 16, addrspace(5)", contents.ty));
            self.line(format_args!("store {contents:#}, ptr addrspace(5) %private"));
        }
    }

    pub fn store_result(&mut self, hash: Value) {
        self.line(format_args!("store {hash:#}, ptr addrspace(1) %cell"));
    }

    /// An integer type of whole bytes that fits in `room`, and the size to which it is aligned.
    fn stored_type(&mut self, room: usize) -> (Ty, usize) {
        let ty = self.any_type();
        let size = (ty.bits as usize * ty.lanes / 8).next_power_of_two();
        if ty.is_float || !ty.bits.is_multiple_of(8) || size > room { (Ty::I32, 4) } else { (ty, size) }
    }

    /// A multiple of `size` below `room`, which are powers of two.
    fn offset(&mut self, size: usize, room: usize, spread: Spread) -> Value {
        if self.dice.percent(60) {
            return Value::i32(self.dice.below(room / size) * size);
        }
        let any = self.register_operand(Ty::I32, spread);
        self.binary("and", any, Value::i32(room - size))
    }

    fn pointer(&mut self, space: u32, base: &str, offset: Value) -> String {
        let pointer =
            self.define_other(format_args!("getelementptr i8, ptr addrspace({space}) {base}, {offset:#}"));
        format!("ptr addrspace({space}) {pointer}")
    }

    /// A load or a store of something that belongs to the lane.
    fn load_or_store(&mut self, pointer: &str, ty: Ty, align: usize, may_load: bool) -> Option<Value> {
        let volatile = if self.dice.percent(10) { "volatile " } else { "" };
        if may_load && self.dice.percent(45) {
            return Some(emit!(self, ty, Spread::Varying, "load {volatile}{ty}, {pointer}, align {align}"));
        }
        let value = self.operand(ty, Spread::Varying);
        self.line(format_args!("store {volatile}{value:#}, {pointer}, align {align}"));
        None
    }

    pub fn global_access(&mut self) -> Option<Value> {
        let ((ty, size), spread) = (self.stored_type(16), self.any_spread());
        if self.dice.percent(35) {
            let offset = self.offset(size, INPUT_BYTES, spread);
            let pointer = self.pointer(1, "%in", offset);
            return Some(emit!(self, ty, offset.spread, "load {ty}, {pointer}, align {size}"));
        }
        if self.frame.kind == Kind::PixelShader {
            return self.store_to_buffer();
        }
        let offset = Value::i32(16 + self.dice.below((CELL_BYTES - 16) / size) * size);
        let pointer = self.pointer(1, "%cell", offset);
        // An endless loop must not see its own stores.
        self.load_or_store(&pointer, ty, size, !self.context().is_endless)
    }

    pub fn private_access(&mut self) -> Option<Value> {
        let ((ty, size), spread) = (self.stored_type(4 * PRIVATE_WORDS), self.any_spread());
        let offset = self.offset(size, 4 * PRIVATE_WORDS, spread);
        let pointer = self.pointer(5, "%private", offset);
        self.load_or_store(&pointer, ty, size, true)
    }

    pub fn lds_access(&mut self) -> Option<Value> {
        if self.has(Feature::Barriers) && self.context().is_converged && self.dice.percent(50) {
            return Some(self.exchange());
        }
        let (ty, size) = self.stored_type(4);
        let offset = self.offset(size, 4, Spread::Varying);
        let pointer = self.pointer(3, "%own", offset);
        self.load_or_store(&pointer, ty, size, true)
    }

    /// Each lane offers a value, and takes that of any lane of the work-group.
    fn exchange(&mut self) -> Value {
        let room = 4 * self.frame.group_size;
        let (offered, pointer) =
            (self.operand(Ty::I32, Spread::Varying), self.pointer(3, "%own", Value::i32(room)));
        self.line(format_args!("store {offered:#}, {pointer}"));
        self.barrier();
        let offset = self.offset(4, room, Spread::Varying);
        let offset = self.binary("add", offset, Value::i32(room));
        let pointer = self.pointer(3, &format!("@{}.lds", self.frame.name), offset);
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
        let spread = self.any_spread();
        let (value, index) = (self.operand(Ty::I32, spread), self.dice.below(COMMUTATIVE.len()));
        let order =
            format!("syncscope(\"agent\") {}", self.dice.pick(&["monotonic", "monotonic", "seq_cst"]));
        if self.dice.percent(40) {
            // What it returns depends on the order of the lanes.
            let pointer = self.pointer(1, "%stretch", Value::i32(4 * index));
            self.define_other(format_args!("atomicrmw {} {pointer}, {value:#} {order}", COMMUTATIVE[index]));
            return None;
        }
        let is_in_lds = self.has(Feature::Lds) && self.dice.percent(50);
        let pointer =
            if is_in_lds { "ptr addrspace(3) %own".into() } else { self.pointer(1, "%cell", Value::i32(4)) };
        if self.dice.percent(20) {
            let expected = self.operand(Ty::I32, spread);
            let pair = self
                .define_other(format_args!("cmpxchg {pointer}, {expected:#}, {value:#} {order} monotonic"));
            return Some(emit!(self, Ty::I32, Spread::Varying, "extractvalue {{ i32, i1 }} {pair}, 0"));
        }
        let op = self.dice.pick(&["xchg", "sub", COMMUTATIVE[index], COMMUTATIVE[index]]);
        Some(emit!(self, Ty::I32, Spread::Varying, "atomicrmw {op} {pointer}, {value:#} {order}"))
    }
}
