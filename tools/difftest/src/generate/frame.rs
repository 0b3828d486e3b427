//! How each kind of function gets its inputs and gives its result.

use super::body::{Body, emit, list};
use super::features::{Feature, Features};
use super::value::{Spread, Ty, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Kernel,
    PixelShader,
    /// A plain function of numbers.
    Function,
    /// The same, but called from anywhere in another function.
    Helper,
}

impl Kind {
    pub fn has_buffers(self) -> bool {
        matches!(self, Kind::Kernel | Kind::PixelShader)
    }

    /// Takes out the features that would have no settled meaning here.
    pub fn limit(self, features: Features) -> Features {
        use Feature::*;
        let barred: &[Feature] = match self {
            Kind::Kernel => &[],
            // Whether helper lanes run at all is open, so nothing may count them or wait for them.
            Kind::PixelShader => {
                &[Lds, Atomics, LaneOperations, EndlessLoops, NoReturn, Private, Calls, Arguments]
            }
            Kind::Function => &[Lds, Atomics, FewRegisters],
            Kind::Helper => {
                &[Lds, Atomics, LaneOperations, EndlessLoops, NoReturn, Pressure, FewRegisters, Calls]
            }
        };
        features.without(barred.iter().copied())
    }
}

pub struct Frame {
    pub name: String,
    pub kind: Kind,
    pub group_size: usize,
    /// The lane's number in its work-group.
    pub id: Value,
    /// How many values at the start of the pool are words from outside.
    pub input_count: usize,
    /// Values that are needed again only at the end.
    held: Vec<Value>,
    pub params: Vec<Value>,
    /// How many more phis than usual each join has.
    pub extra_phis: usize,
    /// The parameters of each function that this one calls.
    helpers: Vec<Vec<Value>>,
    /// A pixel shader returns its result, rather than exporting it.
    returns_color: bool,
}

impl Frame {
    pub fn new(name: &str, kind: Kind) -> Self {
        let (name, id) = (name.into(), Value::i32(0));
        Self {
            name,
            kind,
            group_size: 64,
            id,
            input_count: 0,
            held: Vec::new(),
            params: Vec::new(),
            extra_phis: 0,
            helpers: Vec::new(),
            returns_color: false,
        }
    }
}

impl Body<'_> {
    /// Starts the entry block, and returns the function's first line without its brace.
    pub fn prologue(&mut self) -> String {
        let kind = self.frame.kind;
        let spread = if kind.has_buffers() { Spread::Same } else { Spread::Varying };
        let [a, b] = [(); 2].map(|()| self.register(Ty::I32, spread));
        self.pool.extend([a, b]);
        let (name, more) = (self.frame.name.clone(), self.more_params(spread));
        self.frame.params = [a, b].into_iter().chain(more.iter().copied()).collect();
        self.frame.extra_phis = self.dice.pick(&[0, 0, 0, 0, 0, 0, 1, 3]);
        let (params, limits) =
            (list(self.frame.params.iter().map(|param| format!("{param:#}"))), self.register_limits());
        let signature = match kind {
            Kind::Kernel => {
                let [out, input] =
                    ["%out", "%in"].map(|name| format!("ptr addrspace(1) noalias align 16 {name}"));
                let size = if self.has(Feature::Lds) && !self.has(Feature::LaneOperations) {
                    self.dice.pick(&[64, 128])
                } else {
                    64
                };
                self.frame.group_size = size;
                self.frame.id =
                    Value { spread: Spread::Varying, ..self.call("amdgcn.workitem.id.x", Ty::I32, &[]) };
                format!(
                    "define amdgpu_kernel void @{name}({out}, {input}, {params}){limits} \
                     \"amdgpu-flat-work-group-size\"=\"{size},{size}\" !reqd_work_group_size !{{i32 {size}, i32 1, i32 1}}"
                )
            }
            Kind::PixelShader => {
                let [x, y] = [(); 2].map(|()| self.register(Ty::I32, Spread::Varying));
                self.pool.extend([x, y]);
                self.frame.id = self.count_below([Value::splat(Ty::I32, -1); 2]);
                // A wave may do its last export only once, so lanes that return early cannot do their own.
                self.frame.returns_color = self.dice.percent(50) || self.has(Feature::EarlyReturns);
                format!(
                    "define amdgpu_ps {} @{name}(<8 x i32> inreg %image, <4 x i32> inreg %sampler, <4 x i32> inreg %out, \
                     ptr addrspace(1) inreg noalias align 16 %in, i32 inreg {a}, i32 inreg {b}, {x:#}, {y:#}){limits}",
                    if self.frame.returns_color { "float" } else { "void" }
                )
            }
            Kind::Function => format!("define i32 @{name}({params})"),
            Kind::Helper => format!(
                "define internal i32 @{name}({params}) {}",
                self.dice.pick(&["alwaysinline", "noinline"])
            ),
        };
        self.prepare_memory();
        self.frame.input_count = self.pool.len();
        self.pool.extend(more);
        self.hold_values();
        signature
    }

    /// Integers, since a float from outside might be a signalling NaN.
    fn more_params(&mut self, spread: Spread) -> Vec<Value> {
        let count = if self.has(Feature::Arguments) { self.dice.pick(&[1, 2, 3, 6]) } else { 0 };
        let param = |_| {
            let ty = Ty { is_float: false, ..self.any_type() };
            self.register(ty, spread)
        };
        (0..count).map(param).collect()
    }

    /// Attributes with which even a small function spills. One that calls needs the usual registers.
    fn register_limits(&mut self) -> String {
        if !self.has(Feature::FewRegisters) || self.has(Feature::Calls) {
            return String::new();
        }
        let (vectors, scalars) = (self.dice.pick(&[16, 24, 32]), self.dice.pick(&[48, 56]));
        format!(" \"amdgpu-num-vgpr\"=\"{vectors}\" \"amdgpu-num-sgpr\"=\"{scalars}\"")
    }

    /// Register pressure, on one kind of register or on both.
    fn hold_values(&mut self) {
        let count = match (self.has(Feature::Pressure), self.has(Feature::FewRegisters)) {
            (true, _) => self.dice.pick(&[12, 30, 30, 60, 120, 280]),
            (false, true) => self.dice.pick(&[8, 16, 32]),
            (false, false) => 0,
        };
        let uniform_share = self.dice.pick(&[0, 50, 100]);
        for _ in 0..count {
            let spread = if self.dice.percent(uniform_share) { Spread::Same } else { Spread::Varying };
            let (seed, factor) = (self.register_operand(Ty::I32, spread), self.dice.bits() as i32 | 1);
            let value = self.binary("mul", seed, Value::splat(Ty::I32, factor.into()));
            self.frame.held.push(value);
        }
    }

    pub fn epilogue(&mut self) {
        for value in self.frame.held.clone().into_iter().rev() {
            self.absorb(value);
        }
        let hash = self.scope.hash;
        if self.frame.kind == Kind::Kernel {
            self.store_result(hash);
        } else if self.frame.kind != Kind::PixelShader {
            return self.line(format_args!("ret {hash:#}"));
        } else if self.frame.returns_color {
            let color = self.color(hash);
            return self.line(format_args!("ret {color:#}"));
        } else {
            let color = self.color(hash);
            let (target, channels, yes) = (Value::i32(0), Value::i32(15), Value::splat(Ty::BOOL, 1));
            self.call_void("amdgcn.exp.f32", &[target, channels, color, color, color, color, yes, yes]);
        }
        self.line(format_args!("ret void"));
    }

    /// A float that is never a NaN and holds nearly all the bits of an integer.
    fn color(&mut self, bits: Value) -> Value {
        let bits = self.binary("and", bits, Value::splat(Ty::I32, !(1 << 30)));
        self.cast("bitcast", bits, Ty::FLOAT)
    }

    pub fn call_helper(&mut self) -> Option<Value> {
        let (count, own_name) = (self.frame.helpers.len(), self.frame.name.clone());
        let index = if count == 0 || self.dice.percent(30) { count } else { self.dice.below(count) };
        let name = format!("{own_name}.helper{index}");
        if index == count {
            let params = Body::write_function(self.program, self.dice, self.target, &name, Kind::Helper, 6);
            self.frame.helpers.push(params);
        }
        let params = self.frame.helpers[index].clone();
        let args = list(params.iter().map(|param| format!("{:#}", self.operand(param.ty, Spread::Varying))));
        Some(emit!(self, Ty::I32, Spread::Varying, "call i32 @{name}({args})"))
    }
}
