//! Calls a lane function with symbols.

use std::cell::RefCell;

use super::graph::{Graph, Term};
use super::symbol::{Primitive, Symbol};
use crate::alu::Mode;
use crate::alu::value::{Control, Flag, Halves, Imm, U24, Uniform};

/// A lane function, made to take symbols.
pub type Trace = for<'g> fn(&mut Sources<'g>) -> Results;

/// The kernel that `$make` gives for a lane function, with the same function as its [`Trace`].
macro_rules! fusable {
    ($make:expr, |$($argument:ident: $type:ty),*| $body:expr $(, $exact:expr)?) => {{
        use $crate::fuse::{Results, Sources, Trace, Traceable};
        let trace: Trace = |sources: &mut Sources| {
            $(let $argument = sources.take::<$type>();)*
            Results::from($body)
        };
        let trace = Some(trace).filter(|_| const { $(<$type as Traceable>::FUSES)&* });
        $crate::alu::Kernel { trace, ..$make(|$($argument: $type),*| $body $(, $exact)?) }
    }};
}

pub(crate) use fusable;

/// An operation's sources, each as one term or as the halves of a pair.
pub struct Sources<'g> {
    pub(super) graph: &'g RefCell<Graph>,
    pub(super) terms: std::array::IntoIter<[Term; 2], 4>,
    pub(super) imm: u32,
}

impl<'g> Sources<'g> {
    pub fn take<T: Traceable>(&mut self) -> T::Symbolic<'g> {
        let terms = self.terms.next().unwrap_or([Term::ZERO; 2]);
        T::symbolic(self.graph, terms, self.imm)
    }
}

/// The type of an argument of a fusable function.
pub trait Traceable {
    const FUSES: bool = true;
    type Symbolic<'g>;

    fn symbolic(graph: &RefCell<Graph>, terms: [Term; 2], imm: u32) -> Self::Symbolic<'_>;
}

impl<T: Primitive> Traceable for T {
    const FUSES: bool = <T as Primitive>::FUSES;
    type Symbolic<'g> = Symbol<'g, T>;

    fn symbolic(graph: &RefCell<Graph>, [term, _]: [Term; 2], _: u32) -> Symbol<'_, T> {
        Symbol::new(graph, term)
    }
}

impl Traceable for Halves {
    type Symbolic<'g> = Halves<Symbol<'g, u32>>;

    fn symbolic(graph: &RefCell<Graph>, [low, high]: [Term; 2], _: u32) -> Self::Symbolic<'_> {
        Halves { low: Symbol::new(graph, low), high: Symbol::new(graph, high) }
    }
}

impl<const MASK: u32> Traceable for Control<MASK> {
    type Symbolic<'g> = Control<MASK, Symbol<'g, u32>>;

    fn symbolic(graph: &RefCell<Graph>, terms: [Term; 2], imm: u32) -> Self::Symbolic<'_> {
        Control(u32::symbolic(graph, terms, imm) & MASK)
    }
}

impl Traceable for U24 {
    type Symbolic<'g> = U24<Symbol<'g, u32>>;

    fn symbolic(graph: &RefCell<Graph>, terms: [Term; 2], imm: u32) -> Self::Symbolic<'_> {
        U24(u32::symbolic(graph, terms, imm) & U24::MASK)
    }
}

impl Traceable for Uniform {
    type Symbolic<'g> = Uniform<Symbol<'g, u32>>;

    fn symbolic(graph: &RefCell<Graph>, terms: [Term; 2], imm: u32) -> Self::Symbolic<'_> {
        Uniform(u32::symbolic(graph, terms, imm))
    }
}

impl Traceable for Imm {
    type Symbolic<'g> = Imm;

    fn symbolic(_: &RefCell<Graph>, _: [Term; 2], imm: u32) -> Imm {
        Imm(imm)
    }
}

impl Traceable for Mode {
    type Symbolic<'g> = Mode;

    fn symbolic(_: &RefCell<Graph>, _: [Term; 2], imm: u32) -> Mode {
        Mode(imm)
    }
}

/// What a traced function returns. Its kernel says which of these count.
#[derive(Clone, Copy)]
pub struct Results {
    pub(super) value: [Term; 2],
    pub(super) flag: Term,
}

impl From<[Term; 2]> for Results {
    fn from(value: [Term; 2]) -> Results {
        Results { value, flag: Term::ZERO }
    }
}

impl From<u32> for Results {
    fn from(word: u32) -> Results {
        [Term::Constant(word.into()), Term::ZERO].into()
    }
}

impl<T> From<Symbol<'_, T>> for Results {
    fn from(value: Symbol<T>) -> Results {
        [value.term, Term::ZERO].into()
    }
}

impl From<Halves<Symbol<'_, u32>>> for Results {
    fn from(Halves { low, high }: Halves<Symbol<u32>>) -> Results {
        [low.term, high.term].into()
    }
}

impl From<Flag<Symbol<'_, bool>>> for Results {
    fn from(Flag(flag): Flag<Symbol<bool>>) -> Results {
        (0, flag).into()
    }
}

impl<V: Into<Results>> From<(V, Symbol<'_, bool>)> for Results {
    fn from((value, flag): (V, Symbol<bool>)) -> Results {
        Results { flag: flag.term, ..value.into() }
    }
}
