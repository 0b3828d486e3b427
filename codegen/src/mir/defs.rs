//! From a use to its definition, while each virtual word has only one.

use isa_spec::Implicit;

use super::{Block, Function, Inst, Reg};

/// An instruction or a phi, by its block and its index there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    Inst(Block, u32),
    Phi(Block, u32),
}

/// A snapshot: any insertion or removal makes it stale.
pub struct Definitions {
    sites: Vec<Option<Site>>,
    /// For each block, the numbers of its first phi and of its first instruction.
    starts: cranelift_entity::PrimaryMap<Block, (u32, u32)>,
    count: u32,
}

impl Definitions {
    pub fn new(function: &Function) -> Definitions {
        let mut sites = vec![None; function.registers.word_count()];
        let mut define = |reg: Reg, site| {
            if reg.is_virtual() {
                sites[reg.indices()].fill(Some(site));
            }
        };
        let (mut starts, mut count) = (cranelift_entity::PrimaryMap::with_capacity(function.blocks.len()), 0);
        for (block, data) in &function.blocks {
            starts.push((count, count + data.phis.len() as u32));
            count += (data.phis.len() + data.insts.len()) as u32;
            for (index, phi) in (0..).zip(&data.phis) {
                define(phi.result, Site::Phi(block, index));
            }
            for (index, inst) in (0..).zip(&data.insts) {
                inst.writes().for_each(|reg| define(reg, Site::Inst(block, index)));
            }
        }
        Definitions { sites, starts, count }
    }

    pub fn site_count(&self) -> usize {
        self.count as usize
    }

    /// A dense number, for side tables.
    pub fn number(&self, site: Site) -> usize {
        match site {
            Site::Phi(block, index) => (self.starts[block].0 + index) as usize,
            Site::Inst(block, index) => (self.starts[block].1 + index) as usize,
        }
    }

    /// Where the words of a register are defined. Physical ones are not tracked.
    pub fn of(&self, reg: Reg) -> impl Iterator<Item = Site> {
        self.sites[reg.indices()].iter().flatten().copied()
    }

    /// Calls `visit` with the definition of each virtual word that a site reads.
    pub fn for_each_source(&self, function: &Function, site: Site, visit: impl FnMut(Site)) {
        match site {
            Site::Inst(block, index) => {
                function.blocks[block].insts[index as usize]
                    .reads()
                    .flat_map(|reg| self.of(reg))
                    .for_each(visit);
            }
            Site::Phi(block, index) => {
                let incoming = function.blocks[block].phis[index as usize].incoming.iter();
                incoming.filter_map(|(_, value)| value.reg()).flat_map(|reg| self.of(reg)).for_each(visit);
            }
        }
    }
}

/// The last instruction of a block before `index` that writes SCC or VCC.
pub fn writer_of(state: Implicit, block: Block, insts: &[Inst], index: usize) -> Option<Site> {
    insts[..index].iter().rposition(|inst| inst.writes_state(state)).map(|at| Site::Inst(block, at as u32))
}

/// The instructions that wrote the SCC and the VCC which a site reads, each with what it wrote.
pub fn state_sources(function: &Function, site: Site) -> impl Iterator<Item = (Implicit, Site)> {
    [Implicit::Scc, Implicit::Vcc].into_iter().filter_map(move |state| {
        let Site::Inst(block, index) = site else { return None };
        let (insts, index) = (&function.blocks[block].insts, index as usize);
        insts[index].reads_state(state).then(|| Some((state, writer_of(state, block, insts, index)?)))?
    })
}
