//! Decides in which lanes each instruction runs, and switches EXEC between the modes.
//!
//! Derivatives need helper lanes, so all that they depend on runs in whole quads: the values, and the branches
//! that lead there. Stores and exports run in the exact lanes. Whole-wave and strict-quad code is a short
//! excursion from either. Kills are lowered here too, as they change which lanes are exact.
//!
//! Provides: no `Kill`, `Demote` or `LiveMask` is left. Both ends of every edge are in the same mode.

use cranelift_entity::SecondaryMap;
use isa_spec::{Implicit, Target};

use crate::mir::{
    Bank, Block, Condition, Definitions, Effect, Exit, Function, Inst, Lanes, Op, Place, Predecessors, Reg,
    Registers, Site, Value, state_sources, writer_of,
};
use crate::{Bug, CompileError, Options};

pub fn run(function: &mut Function, options: &Options) -> Result<(), CompileError> {
    let has_quads = function.insts().any(|inst| inst.lanes == Lanes::Quads);
    let has_live_mask =
        has_quads || function.insts().any(|inst| matches!(inst.op, Op::Kill | Op::Demote | Op::LiveMask));
    if !has_live_mask && !function.insts().any(|inst| strict_sources(inst).is_some()) {
        return Ok(());
    }
    let needs = Analysis::new(function, options).solve(has_quads);
    let live = function.registers.add_mask();
    for block in function.blocks.keys() {
        let mut switcher = Switcher {
            target: function.target,
            registers: &mut function.registers,
            live,
            is_entry: block == Function::ENTRY,
            in_quads: needs.enters_in_quads[block] && block != Function::ENTRY,
            saved_quads: None,
            strict: None,
            insts: Vec::new(),
        };

        let insts = std::mem::take(&mut function.blocks[block].insts);
        let modes = needs.modes(block, &insts, has_quads);
        function.blocks[block].insts = switcher.rewrite(insts, &modes, needs.leaves_in_quads[block]);
    }
    if has_live_mask {
        function.blocks[Function::ENTRY].prepend_to_body([Inst::copy(live, Value::EXEC)]);
    }
    for (block, index) in needs.whole_wave_phis {
        function.registers.make_whole_wave(function.blocks[block].phis[index as usize].result);
    }
    Ok(())
}

/// The later of two needs wins, since it includes the lanes of the earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    Any,
    Exact,
    Quads,
    StrictQuads,
    WholeWave,
}

fn strict_sources(inst: &Inst) -> Option<Mode> {
    match inst.lanes {
        Lanes::FromStrictQuads => Some(Mode::StrictQuads),
        Lanes::FromWholeWave => Some(Mode::WholeWave),
        _ => matches!(inst.op, Op::SetInactive).then_some(Mode::WholeWave),
    }
}

struct Needs {
    definitions: Definitions,
    /// For each site, whether helper lanes need it.
    in_quads: Vec<bool>,
    /// For each site, the strict mode that its result is needed in, or `Any`.
    strict: Vec<Mode>,
    enters_in_quads: SecondaryMap<Block, bool>,
    leaves_in_quads: SecondaryMap<Block, bool>,
    whole_wave_phis: Vec<(Block, u32)>,
}

impl Needs {
    /// What each instruction of a block must run in: its base mode, and its strict mode or `Any`.
    fn modes(&self, block: Block, insts: &[Inst], has_quads: bool) -> Vec<(Mode, Mode)> {
        let mut quads_follow = self.leaves_in_quads[block];
        let mut modes = vec![(Mode::Any, Mode::Any); insts.len()];
        for (index, inst) in insts.iter().enumerate().rev() {
            let site = self.definitions.number(Site::Inst(block, index as u32));
            quads_follow |= self.in_quads[site];
            let base = match inst.lanes {
                _ if self.in_quads[site] => Mode::Quads,
                _ if !has_quads => Mode::Any,
                Lanes::Exact | Lanes::PreferExact => Mode::Exact,
                _ if !quads_follow => Mode::Exact,
                // Helper lanes may have no address to load from.
                lanes if lanes != Lanes::Quads && inst.effect == Effect::Load => Mode::Exact,
                _ => Mode::Any,
            };
            modes[index] = (base, self.strict[site]);
        }
        modes
    }
}

struct Analysis<'a> {
    function: &'a Function,
    options: &'a Options,
    predecessors: Predecessors,
    needs: Needs,
    /// For each block, how many of its first instructions are known to have a need for quads after them.
    followed: SecondaryMap<Block, usize>,
    pending_sites: Vec<Site>,
    pending_blocks: Vec<Block>,
}

impl<'a> Analysis<'a> {
    fn new(function: &'a Function, options: &'a Options) -> Self {
        let definitions = Definitions::new(function);
        let needs = Needs {
            in_quads: vec![false; definitions.site_count()],
            strict: vec![Mode::Any; definitions.site_count()],
            definitions,
            enters_in_quads: SecondaryMap::new(),
            leaves_in_quads: SecondaryMap::new(),
            whole_wave_phis: Vec::new(),
        };
        let (pending_sites, pending_blocks, followed) = Default::default();
        Analysis {
            function,
            options,
            predecessors: function.predecessors(),
            needs,
            followed,
            pending_sites,
            pending_blocks,
        }
    }

    fn solve(mut self, has_quads: bool) -> Needs {
        for (block, data) in &self.function.blocks {
            for (index, inst) in (0..).zip(&data.insts) {
                if inst.lanes == Lanes::Quads || inst.lanes == Lanes::QuadsIfUsed && has_quads {
                    self.pending_sites.push(Site::Inst(block, index));
                }
                if let Some(mode) = strict_sources(inst) {
                    self.need_strict(inst, mode);
                }
            }
        }
        loop {
            if let Some(site) = self.pending_sites.pop() {
                self.need_quads(site);
            } else if let Some(block) = self.pending_blocks.pop() {
                self.enter_in_quads(block);
            } else {
                return self.needs;
            }
        }
    }

    fn need_strict(&mut self, user: &Inst, mode: Mode) {
        let (function, Needs { definitions, strict, whole_wave_phis, .. }) = (self.function, &mut self.needs);
        // The last source is the only one, or the value for inactive lanes.
        let source = user.operands.last().and_then(|source| source.value.reg());
        let mut pending: Vec<Site> = source.into_iter().flat_map(|reg| definitions.of(reg)).collect();
        while let Some(site) = pending.pop() {
            let known = &mut strict[definitions.number(site)];
            match site {
                _ if *known >= mode => continue,
                Site::Phi(block, index)
                    if function.blocks[block].phis[index as usize].result.bank == Bank::Vector =>
                {
                    whole_wave_phis.push((block, index));
                }
                Site::Phi(..) => {}
                Site::Inst(block, index) => {
                    let inst = &function.blocks[block].insts[index as usize];
                    let is_boundary = matches!(inst.op, Op::SetInactive) || inst.place != Place::Body;
                    if is_boundary || inst.lanes == Lanes::Exact {
                        continue;
                    }
                }
            }
            *known = mode;
            definitions.for_each_source(function, site, |source| pending.push(source));
            pending.extend(state_sources(function, site).map(|(_, source)| source));
        }
    }

    fn need_quads(&mut self, site: Site) {
        let function = self.function;
        // The result of an atomic is undefined in helper lanes, which must not perform it.
        let is_exact = matches!(site, Site::Inst(block, index)
            if function.blocks[block].insts[index as usize].lanes == Lanes::Exact);
        if is_exact || std::mem::replace(&mut self.needs.in_quads[self.needs.definitions.number(site)], true)
        {
            return;
        }
        self.needs.definitions.for_each_source(function, site, |source| self.pending_sites.push(source));
        state_sources(function, site).for_each(|(state, source)| self.follow_state(state, source));
        match site {
            Site::Phi(block, _) => self.pending_blocks.push(block),
            Site::Inst(block, index) => self.need_quads_after(block, index as usize),
        }
    }

    /// A uniform branch on a vector compare reads VCC, which is physical even in SSA form.
    fn follow_state(&mut self, state: Implicit, writer: Site) {
        if !(state == Implicit::Vcc && self.options.injects(Bug::WqmIgnoresVcc)) {
            self.pending_sites.push(writer);
        }
    }

    /// Notes that something after a block's first `count` instructions needs helper lanes.
    fn need_quads_after(&mut self, block: Block, count: usize) {
        self.pending_blocks.push(block);
        let insts = &self.function.blocks[block].insts;
        let newly_followed =
            (self.followed[block]..count).filter(|&index| insts[index].lanes == Lanes::QuadsIfFollowed);
        self.pending_sites.extend(newly_followed.map(|index| Site::Inst(block, index as u32)));
        self.followed[block] = self.followed[block].max(count);
    }

    fn enter_in_quads(&mut self, block: Block) {
        if std::mem::replace(&mut self.needs.enters_in_quads[block], true) {
            return;
        }
        self.predecessors[block].clone().into_iter().for_each(|from| self.leave_in_quads(from));
        // The mask that an `else` saves has the lanes of the mode that it starts in.
        if self.function.blocks[block].insts.first().is_some_and(|inst| matches!(inst.op, Op::BeginElse)) {
            self.leave_in_quads(block);
        }
    }

    /// Helper lanes take the branch with their quads, so they need its condition.
    fn leave_in_quads(&mut self, block: Block) {
        if std::mem::replace(&mut self.needs.leaves_in_quads[block], true) {
            return;
        }
        let data = &self.function.blocks[block];
        self.need_quads_after(block, data.insts.len());
        self.pending_blocks.extend(data.exit.successors());
        let Exit::Branch { condition, .. } = data.exit else { return };
        let state = match condition {
            Condition::Scc0 | Condition::Scc1 => Implicit::Scc,
            Condition::Vccz | Condition::Vccnz => Implicit::Vcc,
            Condition::Execz | Condition::Execnz => {
                return self.pending_sites.push(Site::Inst(block, data.insts.len() as u32 - 1));
            }
        };
        if let Some(writer) = writer_of(state, block, &data.insts, data.insts.len()) {
            self.follow_state(state, writer);
        }
    }
}

/// Rewrites one block.
struct Switcher<'a> {
    target: &'static Target,
    registers: &'a mut Registers,
    /// The lanes that are neither helpers nor killed.
    live: Reg,
    is_entry: bool,
    in_quads: bool,
    /// EXEC before the switch to exact mode.
    saved_quads: Option<Reg>,
    /// The strict mode that is on, and EXEC before it.
    strict: Option<(Mode, Reg)>,
    insts: Vec<Inst>,
}

impl Switcher<'_> {
    fn rewrite(&mut self, insts: Vec<Inst>, modes: &[(Mode, Mode)], leaves_in_quads: bool) -> Vec<Inst> {
        let last_mode = if leaves_in_quads { Mode::Quads } else { Mode::Exact };
        let last_in_quads =
            if leaves_in_quads { Some(modes.len()) } else { modes.iter().rposition(|m| m.0 == Mode::Quads) };
        for (index, (inst, &(base, strict))) in insts.into_iter().zip(modes).enumerate() {
            let returns_to_quads = last_in_quads.is_some_and(|last| index < last);
            match inst.place {
                Place::Prologue => {}
                Place::Tail => self.switch(last_mode, Mode::Any, false),
                Place::Body if ignores_exec(&inst) => {}
                Place::Body => self.switch(base, strict, returns_to_quads),
            }
            if strict != Mode::Any || matches!(inst.op, Op::SetInactive) {
                let vectors = inst.writes().filter(|reg| reg.is_virtual() && reg.bank == Bank::Vector);
                vectors.for_each(|reg| self.registers.make_whole_wave(reg));
            }
            self.lower(inst);
        }
        self.switch(last_mode, Mode::Any, false);
        std::mem::take(&mut self.insts)
    }

    fn emit(&mut self, mnemonic: &str, values: &[Value]) {
        self.insts.push(Inst::named(mnemonic, self.target, values));
    }

    fn switch(&mut self, base: Mode, strict: Mode, returns_to_quads: bool) {
        if self.strict.is_some_and(|(mode, _)| mode == strict) {
            return;
        }
        if let Some((_, saved)) = self.strict.take() {
            self.insts.push(Inst::copy(Reg::EXEC, saved.into()));
        }
        match (self.in_quads, base) {
            (false, Mode::Quads) => self.switch_to_quads(),
            (true, Mode::Exact) => self.switch_to_exact(returns_to_quads),
            _ => {}
        }
        if strict != Mode::Any {
            let saved = self.registers.add_mask();
            self.strict = Some((strict, saved));
            if strict == Mode::WholeWave {
                self.emit("s_or_saveexec_b64", &[saved.into(), Value::ALL_LANES]);
            } else {
                self.insts.push(Inst::copy(saved, Value::EXEC));
                self.emit("s_wqm_b64", &[Value::EXEC, Value::EXEC]);
            }
        }
    }

    fn switch_to_quads(&mut self) {
        self.in_quads = true;
        match self.saved_quads.take() {
            Some(saved) => self.insts.push(Inst::copy(Reg::EXEC, saved.into())),
            None => self.emit("s_wqm_b64", &[Value::EXEC, Value::EXEC]),
        }
    }

    /// Outside the entry block, a helper lane may be in a branch that none of its quad's pixels took.
    fn switch_to_exact(&mut self, returns_to_quads: bool) {
        self.in_quads = false;
        if returns_to_quads && !self.is_entry {
            let saved = *self.saved_quads.insert(self.registers.add_mask());
            self.emit("s_and_saveexec_b64", &[saved.into(), self.live.into()]);
        } else {
            self.emit("s_and_b64", &[Value::EXEC, Value::EXEC, self.live.into()]);
        }
    }

    fn lower(&mut self, inst: Inst) {
        let live = Value::Reg(self.live);
        match inst.op {
            Op::LiveMask => {
                self.insts.push(Inst::pseudo(Op::Copy, Some(inst.value(0)), &[live]).standing_for(&inst))
            }
            Op::Kill | Op::Demote => {
                let ended = self.registers.add_mask().into();
                self.emit("s_andn2_b64", &[ended, Value::EXEC, inst.value(0)]);
                self.emit("s_andn2_b64", &[live, live, ended]);
                self.insts.push(Inst::pseudo(Op::EndIfNoneLive, None, &[]).standing_for(&inst));
                if self.in_quads && matches!(inst.op, Op::Demote) {
                    let quads = self.registers.add_mask().into();
                    self.emit("s_wqm_b64", &[quads, live]);
                    self.emit("s_and_b64", &[Value::EXEC, Value::EXEC, quads]);
                } else {
                    self.emit("s_andn2_b64", &[Value::EXEC, Value::EXEC, ended]);
                }
            }
            _ => self.insts.push(inst),
        }
    }
}

/// Whether it is scalar work that is the same in every mode. A switch overwrites SCC, but only such work
/// comes between the instruction that sets SCC and those that read it.
fn ignores_exec(inst: &Inst) -> bool {
    match inst.as_copy() {
        Some((to, _)) => to.bank == Bank::Scalar,
        None => {
            inst.spec().is_some() && !inst.reads_state(Implicit::Exec) && inst.mnemonic().starts_with("s_")
        }
    }
}
