//! Identities that are applied as the graph grows. Most undo the generality of a lane function, such as a
//! 64-bit shift whose count turns out to be a constant.

use super::graph::Term::Constant;
use super::graph::{Formula, Graph, Term};
use super::operator::{Address, Comparison, File, Operator, Reading, Relation, Width};

/// The [`Operator::Shuffle`]s that take the low and the high words of wide values.
pub const LOW_WORDS: Operator = Operator::Shuffle(0b10_00_10_00);
pub const HIGH_WORDS: Operator = Operator::Shuffle(0b11_01_11_01);

const LOGICAL_RIGHT: Operator = Operator::ShiftRight(Reading::Unsigned);

fn signed(bits: u64, width: Width) -> i64 {
    (bits << (64 - width.bits())) as i64 >> (64 - width.bits())
}

fn evaluate(operator: Operator, width: Width, a: u64, b: u64) -> Option<u64> {
    use Operator::*;
    let bits = match operator {
        Add => a.wrapping_add(b),
        Subtract => a.wrapping_sub(b),
        Multiply => a.wrapping_mul(b),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        ShiftLeft => a << b,
        ShiftRight(Reading::Signed) => (signed(a, width) >> b) as u64,
        ShiftRight(_) => a >> b,
        Join => a | b << 32,
        Low => a,
        High => a >> 32,
        Compare(Comparison { relation, is_negated, reading, operands }) => {
            let order = match reading {
                Reading::Unsigned => a.cmp(&b),
                Reading::Signed => signed(a, operands).cmp(&signed(b, operands)),
                Reading::Float => return None,
            };
            let holds = match relation {
                Relation::Equal => order.is_eq(),
                Relation::Below => order.is_lt(),
                Relation::AtMost => order.is_le(),
            };
            (holds != is_negated).into()
        }
        _ => return None,
    };
    Some(bits & width.ones())
}

impl Graph {
    pub(super) fn simplified(&mut self, operator: Operator, width: Width, terms: [Term; 3]) -> Option<Term> {
        use Operator::*;
        let ([a, b, c], ones) = (terms, Constant(width.ones()));
        if let (Constant(a), Constant(b)) = (a, b)
            && let Some(bits) = evaluate(operator, width, a, b)
        {
            return Some(Constant(bits));
        }
        Some(match (operator, a, b) {
            (Add | Multiply | And | Or | Xor, Constant(_), _) => self.apply(operator, width, &[b, a]),
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight(_), _, Term::ZERO) => a,
            (And | Multiply, _, Term::ZERO) | (ShiftLeft | ShiftRight(_), Term::ZERO, _) => Term::ZERO,
            (Xor | Subtract, ..) if a == b => Term::ZERO,
            (And, ..) if b == ones || a == b => a,
            (And, ..) if width == Width::Wide && self.is_within(a, b) => a,
            (Or, ..) if b == ones || a == b => b,
            (Select, Constant(condition), _) => terms[1 + condition as usize],
            (Select, ..) if b == c => b,
            (Interleave { .. }, ..) if self.is_uniform(a) && self.is_uniform(b) => {
                self.apply(Join, Width::Wide, &[a, b])
            }
            (Compare(comparison), ..) if is_never_below(comparison, a, b) => {
                Constant(comparison.is_negated.into())
            }
            _ => {
                return self
                    .combined(operator, width, terms)
                    .or_else(|| self.as_logic(operator, width, [a, b]));
            }
        })
    }

    /// The identities that look into the first operand.
    fn combined(&mut self, operator: Operator, width: Width, [a, b, c]: [Term; 3]) -> Option<Term> {
        use Operator::*;
        let Formula { operator: inner, terms: [x, y, _], width: inner_width, .. } = self.formula(a)?;
        Some(match (operator, b, inner, y) {
            (And, Constant(1), ..) if inner_width == Width::Bit => a,
            (Select, Term::ZERO, ..) if (c, width) == (Constant(1), Width::Word) && self.is_uniform(a) => a,
            (Xor, Constant(1), Compare(comparison), _) if width == Width::Bit => self.apply(
                Compare(Comparison { is_negated: !comparison.is_negated, ..comparison }),
                width,
                &[x, y],
            ),
            (ShiftLeft | LOGICAL_RIGHT, Constant(second), _, Constant(first)) if inner == operator => {
                match first + second {
                    total if total >= width.bits() => Term::ZERO,
                    total => self.apply(operator, width, &[x, Constant(total)]),
                }
            }
            (Add, Constant(second), Add, Constant(first)) => {
                self.apply(Add, width, &[x, Constant(first.wrapping_add(second) & width.ones())])
            }
            (Low, _, Join, _) => x,
            (High, _, Join, _) => y,
            (Low | High, _, Load(Address::Scalars(byte)), _) => {
                self.load(Address::Scalars(byte + 4 * u16::from(operator == High)), Width::Word)
            }
            _ => return self.paired(operator, width, self.formula(a)?, self.formula(b)?),
        })
    }

    /// Makes one instruction of a bitwise operation on vectors and those that give its operands.
    fn as_logic(&mut self, operator: Operator, width: Width, operands: [Term; 2]) -> Option<Term> {
        /// The truth tables of the three operands themselves.
        const INPUTS: [u64; 3] = [0xf0, 0xcc, 0xaa];
        let is_bitwise = |operator| matches!(operator, Operator::And | Operator::Or | Operator::Xor);
        let inner = |term| self.formula(term).filter(|it| is_bitwise(it.operator) && it.file == File::Vector);
        let (opened, other) = match operands.map(inner) {
            _ if !is_bitwise(operator) || width != Width::Word => return None,
            [Some(first), _] => (first, operands[1]),
            [None, second] => (second?, operands[0]),
        };
        let table =
            evaluate(operator, width, evaluate(opened.operator, width, INPUTS[0], INPUTS[1])?, INPUTS[2])?;
        Some(self.apply(Operator::Logic(table as u8), width, &[opened.terms[0], opened.terms[1], other]))
    }

    /// The identities that look into both operands.
    fn paired(&mut self, operator: Operator, width: Width, a: Formula, b: Formula) -> Option<Term> {
        use Operator::*;
        Some(match (operator, a.operator, b.operator) {
            (Join, Low, High) if a.terms == b.terms => a.terms[0],
            (Join, Load(low @ Address::Scalars(byte)), Load(high)) if high == Address::Scalars(byte + 4) => {
                self.load(low, Width::Wide)
            }
            (Interleave { is_upper }, LOW_WORDS, HIGH_WORDS) if a.terms == b.terms => {
                a.terms[usize::from(is_upper)]
            }
            (Or, ShiftLeft, LOGICAL_RIGHT) => return self.paired(operator, width, b, a),
            (Or, LOGICAL_RIGHT, ShiftLeft) => match (a.terms, b.terms) {
                ([low, Constant(right), _], [high, Constant(left), _])
                    if width == Width::Word
                        && left + right == 32
                        && !(self.is_uniform(low) && self.is_uniform(high)) =>
                {
                    self.apply(Funnel(right as u8), width, &[low, high])
                }
                _ => return None,
            },
            _ => return None,
        })
    }
}

fn is_never_below(comparison: Comparison, a: Term, b: Term) -> bool {
    comparison.relation == Relation::Below
        && (a == b || comparison.reading == Reading::Unsigned && b == Term::ZERO)
}
