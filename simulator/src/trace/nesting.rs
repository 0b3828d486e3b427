//! Tells from EXEC alone how many divergent branches and loops a wave is inside.

#[derive(Debug)]
pub struct Nesting {
    /// The lanes at entry. Helper lanes and whole-wave mode go beyond them, which is no divergence.
    outermost: u64,
    /// Ever smaller sets of lanes, each with the instruction that chose it.
    levels: Vec<(u64, u32)>,
}

impl Nesting {
    pub fn new(exec: u64) -> Nesting {
        Nesting { outermost: exec, levels: Vec::new() }
    }

    pub fn depth(&self) -> u16 {
        self.levels.len() as u16
    }

    /// Follows an instruction that has changed EXEC.
    pub fn follow(&mut self, inst: u32, exec: u64, live: u64) {
        let counted = self.outermost & live;
        let exec = exec & counted;
        // A loop drops lanes at the same instruction on each trip, and gets no deeper for it.
        let is_left = |&(lanes, chosen_by): &(u64, u32)| chosen_by == inst || exec & !lanes != 0;
        self.levels.truncate(self.levels.iter().position(is_left).unwrap_or(self.levels.len()));
        if exec != self.levels.last().map_or(counted, |&(lanes, _)| lanes & counted) {
            self.levels.push((exec, inst));
        }
    }
}
