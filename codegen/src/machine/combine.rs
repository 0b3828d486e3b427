//! Fuses a vector instruction with the one that computes a source of it, where the chip has one for both.

use isa_spec::{Constant, Role, Spec, Target, Type};

use crate::mir::{Effect, Function, Inst, Lanes, Reg, Value};

/// Outer instruction, inner instruction, the two fused, and the order in which that takes the inner one's two
/// sources and the outer one's other source. Every outer instruction here is commutative.
const FUSIONS: [(&str, &str, &str, [usize; 3]); 12] = [
    ("v_add_u32", "v_lshlrev_b32", "v_lshl_add_u32", [1, 0, 2]),
    ("v_add_u32", "v_mul_u32_u24", "v_mad_u32_u24", [0, 1, 2]),
    ("v_add_i32", "v_mul_u32_u24", "v_mad_u32_u24", [0, 1, 2]),
    ("v_add_u32", "v_add_u32", "v_add3_u32", [0, 1, 2]),
    ("v_add_u32", "v_xor_b32", "v_xad_u32", [0, 1, 2]),
    ("v_or_b32", "v_lshlrev_b32", "v_lshl_or_b32", [1, 0, 2]),
    ("v_or_b32", "v_and_b32", "v_and_or_b32", [0, 1, 2]),
    ("v_or_b32", "v_or_b32", "v_or3_b32", [0, 1, 2]),
    ("v_min_i32", "v_min_i32", "v_min3_i32", [0, 1, 2]),
    ("v_max_i32", "v_max_i32", "v_max3_i32", [0, 1, 2]),
    ("v_min_u32", "v_min_u32", "v_min3_u32", [0, 1, 2]),
    ("v_max_u32", "v_max_u32", "v_max3_u32", [0, 1, 2]),
];

pub fn run(function: &mut Function) {
    let words = function.registers.word_count();
    let mut combiner =
        Combiner { target: function.target, uses: vec![0; words], operations: vec![None; words] };
    for block in function.blocks.values() {
        let merged = block.phis.iter().flat_map(|phi| &phi.incoming).filter_map(|(_, value)| value.reg());
        for word in merged.chain(block.insts.iter().flat_map(Inst::reads)).flat_map(Reg::indices) {
            combiner.uses[word] += 1;
        }
    }
    let mut has_fused = false;
    for block in function.blocks.values_mut() {
        for inst in &mut block.insts {
            let Some((result, operation)) = binary_operation(inst) else { continue };
            match combiner.bit_select(operation).or_else(|| combiner.fusion(operation)) {
                Some((spec, [a, b, c])) => {
                    *inst = Inst::real(spec, &[result.into(), a, b, c]).standing_for(inst);
                    has_fused = true;
                }
                None => combiner.operations[result.index()] = Some(operation),
            }
        }
        // Fusing across blocks could move work into a loop.
        block.insts.iter().flat_map(Inst::writes).for_each(|reg| combiner.operations[reg.index()] = None);
    }
    if has_fused {
        super::dead_code::run(function);
    }
}

#[derive(Clone, Copy)]
struct Operation {
    mnemonic: &'static str,
    sources: [Value; 2],
}

impl Operation {
    fn both_orders(self) -> [[Value; 2]; 2] {
        [self.sources, [self.sources[1], self.sources[0]]]
    }
}

fn binary_operation(inst: &Inst) -> Option<(Reg, Operation)> {
    let result = inst.operands.first()?.value.reg().filter(|reg| reg.is_virtual() && reg.count == 1)?;
    let carries = inst.operand(Role::CarryOut).is_some_and(|carry| carry.value != Reg::VCC.into());
    let is_plain =
        inst.effect == Effect::None && inst.lanes == Lanes::Any && inst.extras.is_none() && !carries;
    let sources = [inst.operand(Role::Src0)?.value, inst.operand(Role::Src1)?.value];
    is_plain.then_some((result, Operation { mnemonic: inst.mnemonic(), sources }))
}

struct Combiner {
    target: &'static Target,
    uses: Vec<u32>,
    /// How each word of the current block is computed.
    operations: Vec<Option<Operation>>,
}

type Fused = (&'static Spec, [Value; 3]);

impl Combiner {
    fn operation(&self, value: Value, mnemonic: &str) -> Option<Operation> {
        self.operations[value.reg()?.index()].filter(|operation| operation.mnemonic == mnemonic)
    }

    /// As `operation`, if fusing it leaves it unused.
    fn sole_use(&self, value: Value, mnemonic: &str) -> Option<Operation> {
        self.operation(value, mnemonic).filter(|_| value.reg().is_some_and(|reg| self.uses[reg.index()] == 1))
    }

    /// Nothing is gained unless the sources fit the one constant bus, without a literal.
    fn fused(&self, mnemonic: &str, sources: [Value; 3]) -> Option<Fused> {
        let mut bus = None;
        let fits = sources.into_iter().all(|source| match source {
            Value::Const(bits) => Constant::inline(bits, Type::B32, self.target).is_some(),
            _ => source.is_vector() || *bus.get_or_insert(source) == source,
        });
        Some((Spec::find(mnemonic, self.target).filter(|_| fits)?, sources))
    }

    fn fusion(&self, outer: Operation) -> Option<Fused> {
        FUSIONS.iter().filter(|fusion| fusion.0 == outer.mnemonic).find_map(|&(_, inner, fused, order)| {
            outer.both_orders().into_iter().find_map(|[computed, other]| {
                let [a, b] = self.sole_use(computed, inner)?.sources;
                self.fused(fused, order.map(|index| [a, b, other][index]))
            })
        })
    }

    /// `(x & y) | (~x & z)`, and `((y ^ z) & x) ^ z`, which is the same.
    fn bit_select(&self, outer: Operation) -> Option<Fused> {
        if !matches!(outer.mnemonic, "v_or_b32" | "v_xor_b32") {
            return None;
        }
        outer.both_orders().into_iter().find_map(|[masked, other]| {
            self.sole_use(masked, "v_and_b32")?.both_orders().into_iter().find_map(|[x, y]| {
                let from_difference = || {
                    let difference =
                        self.operation(y, "v_xor_b32").filter(|_| outer.mnemonic == "v_xor_b32")?;
                    difference.both_orders().into_iter().find(|[_, z]| *z == other).map(|[y, z]| [x, y, z])
                };
                let from_complement = || {
                    let is_not_x = |value| {
                        self.operation(value, "v_xor_b32")
                            .is_some_and(|not| not.sources == [x, Value::word(u32::MAX)])
                    };
                    let rest = self.operation(other, "v_and_b32")?;
                    rest.both_orders().into_iter().find(|[not_x, _]| is_not_x(*not_x)).map(|[_, z]| [x, y, z])
                };
                self.fused("v_bfi_b32", from_difference().or_else(from_complement)?)
            })
        })
    }
}
