//! Random control-flow graphs: nested statements, and tangles of arbitrary edges.

use super::dice::{Choice, Dice};
use super::features::{Feature, Features};

const MAX_LOOP_DEPTH: usize = 3;

/// What is known of the lanes that run a block.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// All the lanes of the work-group run it together.
    pub is_converged: bool,
    /// Any compiler must agree on which lanes run it together.
    pub is_orderly: bool,
    /// It is in an endless loop, whose iterations must all be alike.
    pub is_endless: bool,
    /// The counters of the cycles around it, each known by the first block that carries it.
    pub counters: Vec<usize>,
    /// A return from here leaves no converged loop, and none that is taken to be orderly.
    pub may_return: bool,
    /// The blocks that a `break` or `continue` can go to.
    escapes: Vec<usize>,
}

impl Context {
    /// The context where lanes may have parted.
    fn diverged(&self) -> Context {
        if !self.is_converged {
            return self.clone();
        }
        // Lanes must not slip out of a loop that is taken to be converged.
        let may_return = self.may_return && self.counters.is_empty();
        Context { is_converged: false, may_return, escapes: Vec::new(), ..self.clone() }
    }
}

#[derive(Clone, Debug, Default)]
pub enum Test {
    #[default]
    Always,
    Random,
    /// The first target is taken only while this counter is low.
    Counted(usize),
    /// The first target is taken for one value in 2^32.
    Rare,
    /// The first target is never taken.
    Impossible,
    /// The first target is the default.
    Switch,
    Unreachable,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub context: Context,
    /// The counter that goes up here. It starts at 0 on the edges from outside its cycle.
    pub counts: Option<usize>,
    /// It starts an endless loop, so it has no phis but the hash.
    pub forgets: bool,
    pub test: Test,
    /// The test is on uniform values.
    pub is_uniform: bool,
    /// None, for a return.
    pub targets: Vec<usize>,
}

pub struct Skeleton<'a> {
    dice: &'a mut Dice,
    features: Features,
    blocks: Vec<Block>,
    /// The block that has yet to get its terminator.
    current: usize,
    /// How often, in percent, a construct is uniform.
    uniform_share: usize,
    /// Some lanes may have returned, so nothing from here on is converged.
    has_lost_lanes: bool,
}

type Statement<'a> = fn(&mut Skeleton<'a>, &Context, usize);

impl<'a> Skeleton<'a> {
    /// About `size` blocks, the entry first. Some may be unreachable.
    pub fn build(dice: &'a mut Dice, features: Features, is_converged: bool, size: usize) -> Vec<Block> {
        let context = Context { is_converged, is_orderly: true, may_return: true, ..Context::default() };
        // Samples can stand only in uniform control flow.
        let has_samples = features.has(Feature::PixelShaders) && features.has(Feature::Samples);
        let uniform_share =
            dice.pick(if has_samples { &[50, 70, 85, 85, 100] } else { &[0, 25, 50, 50, 85] });
        let mut skeleton =
            Self { dice, features, blocks: Vec::new(), current: 0, uniform_share, has_lost_lanes: false };
        skeleton.add(&context);
        skeleton.statements(&context, size);
        if features.has(Feature::NoReturn) {
            skeleton.endless_loop(&context, size / 2);
        }
        skeleton.blocks
    }

    fn add(&mut self, context: &Context) -> usize {
        let is_converged = context.is_converged && !self.has_lost_lanes;
        self.blocks.push(Block { context: Context { is_converged, ..context.clone() }, ..Block::default() });
        self.blocks.len() - 1
    }

    /// Makes a block the current one. Only now is it known whether lanes were lost on the way there.
    fn resume(&mut self, block: usize) {
        self.current = block;
        self.blocks[block].context.is_converged &= !self.has_lost_lanes;
    }

    fn end(&mut self, test: Test, is_uniform: bool, targets: &[usize]) {
        let block = &mut self.blocks[self.current];
        (block.test, block.is_uniform, block.targets) = (test, is_uniform, targets.to_vec());
    }

    fn jump(&mut self, target: usize) {
        self.end(Test::Always, true, &[target]);
    }

    fn statements(&mut self, context: &Context, size: usize) {
        let end = self.blocks.len() + size;
        while self.blocks.len() < end {
            let has = |feature| self.features.has(feature);
            let may_loop = has(Feature::Loops) && context.counters.len() < MAX_LOOP_DEPTH;
            let may_return = has(Feature::EarlyReturns) && context.may_return;
            let choices: [Choice<Statement<'_>>; 7] = [
                (has(Feature::Branches), 30, Self::conditional),
                (may_loop, 30, Self::counted_loop),
                (has(Feature::Unstructured), 15, Self::tangle),
                (has(Feature::Switches), 10, Self::switch),
                (may_return || !context.escapes.is_empty(), 25, Self::escape),
                (has(Feature::EndlessLoops) && !context.is_endless, 8, Self::rare_endless_loop),
                (has(Feature::Unreachable), 5, Self::impossible_exit),
            ];
            let Some(statement) = self.dice.weighted(&choices) else { return };
            let inner_size = self.dice.below(end - self.blocks.len());
            statement(self, context, inner_size);
        }
    }

    /// Decides whether a construct is uniform, and gives the context inside it.
    fn enter(&mut self, outer: &Context) -> (bool, Context) {
        let is_uniform = self.dice.percent(self.uniform_share);
        (is_uniform, if is_uniform { outer.clone() } else { outer.diverged() })
    }

    /// Fills a block with statements, and leads on to another.
    fn arm(&mut self, block: usize, context: &Context, size: usize, next: usize) {
        self.resume(block);
        self.statements(context, size);
        self.jump(next);
    }

    fn conditional(&mut self, context: &Context, size: usize) {
        let (is_uniform, inner) = self.enter(context);
        let (join, then) = (self.add(context), self.add(&inner));
        let other = if self.dice.percent(40) { self.add(&inner) } else { join };
        let targets = if self.dice.percent(70) { [then, other] } else { [other, then] };
        self.end(Test::Random, is_uniform, &targets);
        let then_size = if other == join { size } else { self.dice.range(0..=size) };
        self.arm(then, &inner, then_size, join);
        if other != join {
            self.arm(other, &inner, size - then_size, join);
        }
        self.resume(join);
    }

    fn switch(&mut self, context: &Context, size: usize) {
        let (is_uniform, inner) = self.enter(context);
        let mut places: Vec<usize> = (0..self.dice.range(1..=4)).map(|_| self.add(&inner)).collect();
        let join = self.add(context);
        places.push(join);
        let mut targets = places.clone();
        targets.extend((0..self.dice.pick(&[0, 1, 2, 6])).map(|_| self.dice.pick(&places)));
        targets.rotate_left(self.dice.below(places.len()));
        self.end(Test::Switch, is_uniform, &targets);
        for pair in places.windows(2) {
            let next = if self.dice.percent(25) { pair[1] } else { join };
            self.arm(pair[0], &inner, size / places.len(), next);
        }
        self.resume(join);
    }

    /// The block that starts a cycle: the current one, if it is a fresh join and the dice agree.
    fn header(&mut self, context: &Context) -> usize {
        let current = &self.blocks[self.current];
        let is_free = self.current != 0 && current.counts.is_none() && !current.forgets;
        if !is_free || self.dice.percent(50) {
            let header = self.add(context);
            self.jump(header);
            self.current = header;
        }
        self.blocks[self.current].context = context.clone();
        self.resume(self.current);
        self.current
    }

    fn counted_loop(&mut self, context: &Context, size: usize) {
        let (is_uniform, mut inner) = self.enter(context);
        let has_escapes = self.features.has(Feature::Breaks) && self.dice.percent(70);
        // Where a compiler takes such a loop to end and to repeat is its own choice.
        inner.is_orderly &= !has_escapes;
        if !has_escapes {
            inner.escapes.clear();
            inner.may_return = false;
        }
        let header = self.header(&inner);
        inner.counters.push(header);
        self.blocks[header].context.counters.push(header);
        self.blocks[header].counts = Some(header);
        let (exit, tests_first) = (self.add(context), self.dice.percent(40));
        let latch = if tests_first || !has_escapes { header } else { self.add(&inner) };
        if tests_first {
            let body = self.add(&inner);
            self.end(Test::Counted(header), is_uniform, &[body, exit]);
            self.resume(body);
        }
        inner.escapes.extend([exit, exit, latch].into_iter().filter(|_| has_escapes));
        self.statements(&inner, size);
        if tests_first {
            self.jump(header);
        } else {
            if latch != header {
                self.jump(latch);
                self.resume(latch);
            }
            self.end(Test::Counted(header), is_uniform, &[header, exit]);
        }
        self.resume(exit);
    }

    /// A `break`, `continue` or `return` under a condition.
    fn escape(&mut self, context: &Context, size: usize) {
        let (mut is_uniform, mut inner) = self.enter(context);
        let may_return = |context: &Context| context.may_return && self.features.has(Feature::EarlyReturns);
        if inner.escapes.is_empty() && !may_return(&inner) {
            (is_uniform, inner) = (true, context.clone());
        }
        let returns = may_return(&inner) && (inner.escapes.is_empty() || self.dice.percent(25));
        inner.is_orderly = false;
        let next = self.add(context);
        let target = if returns { self.add(&inner) } else { self.dice.pick(&inner.escapes) };
        let arm = if self.dice.percent(50) { self.add(&inner) } else { target };
        let targets = if self.dice.percent(50) { [arm, next] } else { [next, arm] };
        self.end(Test::Random, is_uniform, &targets);
        if arm != target {
            self.arm(arm, &inner, size / 4, target);
        }
        self.has_lost_lanes |= returns && !inner.is_converged;
        self.resume(next);
    }

    /// Nodes with arbitrary edges. Each edge that does not go forward is counted.
    fn tangle(&mut self, context: &Context, size: usize) {
        let (is_uniform, mut inner) = self.enter(context);
        let has_cycles = self.features.has(Feature::Loops)
            && context.counters.len() < MAX_LOOP_DEPTH - 1
            && self.dice.percent(75);
        let is_irreducible = self.features.has(Feature::Irreducible);
        let counter = self.blocks.len();
        if has_cycles && is_irreducible {
            inner = inner.diverged();
        }
        inner.is_orderly = false;
        inner.counters.extend(has_cycles.then_some(counter));
        let mut nodes: Vec<usize> =
            (0..self.dice.range(2..=3 + size.min(8))).map(|_| self.add(&inner)).collect();
        let (count, exit) = (nodes.len(), self.add(context));
        nodes.push(exit);
        let side_entry = if has_cycles && !is_irreducible { exit } else { self.dice.pick(&nodes[1..]) };
        self.end(Test::Random, is_uniform, &[nodes[0], side_entry]);
        for (index, &node) in nodes[..count].iter().enumerate() {
            self.blocks[node].counts = has_cycles.then_some(counter);
            self.resume(node);
            let inner_size = usize::from(self.dice.percent(10));
            self.statements(&inner, inner_size);
            let is_uniform = is_uniform || self.dice.percent(self.uniform_share);
            let (next, later) = (nodes[index + 1], self.dice.pick(&nodes[index + 1..]));
            let earlier = if is_irreducible { self.dice.pick(&nodes[..=index]) } else { nodes[0] };
            match self.dice.below(10) {
                0..=3 if has_cycles => self.end(Test::Counted(counter), is_uniform, &[earlier, next]),
                4 | 5 => self.jump(later),
                _ => self.end(Test::Random, is_uniform, &[later, next]),
            }
        }
        self.resume(exit);
    }

    fn endless_loop(&mut self, context: &Context, size: usize) {
        let inner = Context { is_endless: true, counters: context.counters.clone(), ..Context::default() };
        let header = self.header(&inner);
        self.blocks[header].forgets = true;
        self.statements(&inner, size);
        self.jump(header);
    }

    fn rare_endless_loop(&mut self, context: &Context, size: usize) {
        let (is_uniform, inner) = self.enter(context);
        let (trap, next) = (self.add(&inner), self.add(context));
        self.end(Test::Rare, is_uniform, &[trap, next]);
        self.resume(trap);
        self.endless_loop(&inner, size / 4);
        self.resume(next);
    }

    fn impossible_exit(&mut self, context: &Context, _size: usize) {
        let (is_uniform, inner) = self.enter(context);
        let (dead_end, next) = (self.add(&inner), self.add(context));
        self.end(Test::Impossible, is_uniform, &[dead_end, next]);
        self.blocks[dead_end].test = Test::Unreachable;
        self.resume(next);
    }
}
