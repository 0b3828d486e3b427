//! PAL metadata: register pairs, and the YAML of versions 2 and 3.

use std::collections::HashSet;

use super::Assembler;
use super::cursor::Cursor;
use super::error::{Fault, Result};
use super::registers::{
    DEFAULT_SHADER_MODE, MODE_DX10_CLAMP, MODE_FLOAT, MODE_FP16_OVERFLOW, MODE_IEEE, Registers, STAGES,
    decode_stage, set_bits,
};
use super::shaders::Setup;
use super::yaml::{Node, YamlResult};
use crate::{Abi, Entry, Stage, Target};

/// The pseudo-register for the scratch size of the first of `STAGES`.
const FIRST_SCRATCH_SIZE: u32 = 0x1000_0044;

/// The bits of `SPI_PS_INPUT_ENA` and `SPI_PS_INPUT_ADDR`, from the lowest, as version 3 names them.
const PIXEL_INPUTS: [&str; 16] = [
    ".persp_sample_ena",
    ".persp_center_ena",
    ".persp_centroid_ena",
    ".persp_pull_model_ena",
    ".linear_sample_ena",
    ".linear_center_ena",
    ".linear_centroid_ena",
    ".line_stipple_tex_ena",
    ".pos_x_float_ena",
    ".pos_y_float_ena",
    ".pos_z_float_ena",
    ".pos_w_float_ena",
    ".front_face_ena",
    ".ancillary_ena",
    ".sample_coverage_ena",
    ".pos_fixed_pt_ena",
];

#[derive(Default)]
pub(super) struct Pal {
    pub stages: Vec<PalStage>,
    /// The names under `.shader_functions`.
    pub callables: HashSet<String>,
}

pub(super) struct PalStage {
    pub setup: Setup,
    /// Of several functions for one stage, `llc` names the last.
    pub symbol: Option<String>,
}

impl Assembler<'_> {
    pub(super) fn pal_register_pairs(&mut self, cursor: &mut Cursor) -> Result<()> {
        let mut words = Vec::new();
        self.each(cursor, |this, cursor| {
            words.push(this.constant(cursor)? as u32);
            Ok(())
        })?;
        if !words.len().is_multiple_of(2) {
            return Err(Fault::new("PAL metadata comes in pairs: a register, then its value"));
        }
        let registers: Registers = words.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect();
        let stages = (0..STAGES.len()).filter(|&index| registers.contains_key(&STAGES[index].1));
        self.declarations.shaders.pal.stages = stages
            .map(|index| PalStage { setup: setup(index, &registers, self.target), symbol: None })
            .collect();
        Ok(())
    }

    pub(super) fn pal_metadata(&mut self) -> Result<()> {
        self.yaml_block(".end_amdgpu_pal_metadata", |this, root| {
            if let Some(pipeline) = root.items_of("amdpal.pipelines").first() {
                this.declarations.shaders.pal = read_pipeline(pipeline, this.target)?;
            }
            Ok(())
        })
    }
}

/// What the registers say of the stage that has this index in `STAGES`.
fn setup(index: usize, registers: &Registers, target: &Target) -> Setup {
    let (stage, rsrc1, _) = STAGES[index];
    let mut entry = decode_stage(stage, rsrc1, Abi::Pal, registers, target);
    let states_mode = registers.contains_key(&rsrc1);
    if !states_mode {
        (entry.mode, entry.vgpr_count, entry.allocation) = (DEFAULT_SHADER_MODE, None, None);
    }
    if let Some(&size) = registers.get(&(FIRST_SCRATCH_SIZE + index as u32)) {
        entry.scratch_size = size;
    }
    Setup { entry, states_mode }
}

fn read_pipeline(pipeline: &Node, target: &Target) -> YamlResult<Pal> {
    let pairs_of = |key: &str| pipeline.get(key).into_iter().flat_map(Node::pairs);
    let mut registers = Registers::new();
    for (number, value) in pairs_of(".registers") {
        registers.insert(number.number()?, value.number()?);
    }
    let mut stages = Vec::new();
    for (index, (_, rsrc1, key)) in STAGES.into_iter().enumerate() {
        let node = pipeline.get(".hardware_stages").and_then(|stages| stages.get(key));
        if node.is_none() && !registers.contains_key(&rsrc1) {
            continue;
        }
        let mut stage = PalStage { setup: setup(index, &registers, target), symbol: None };
        if let Some(node) = node {
            let name = node.get(".entry_point_symbol").or(node.get(".entry_point"));
            stage.symbol = name.map(|name| name.text().into());
            read_stage(node, &mut stage.setup)?;
        }
        read_named_registers(pipeline, &mut stage.setup.entry)?;
        stages.push(stage);
    }
    Ok(Pal { stages, callables: pairs_of(".shader_functions").map(|(name, _)| name.text().into()).collect() })
}

fn read_stage(node: &Node, Setup { entry, states_mode }: &mut Setup) -> YamlResult<()> {
    let mode_fields = [
        (".float_mode", MODE_FLOAT),
        (".dx10_clamp", MODE_DX10_CLAMP),
        (".ieee_mode", MODE_IEEE),
        (".fp16_overflow", MODE_FP16_OVERFLOW),
    ];
    for (key, mask) in mode_fields {
        if let Some(value) = node.number_of(key)? {
            set_bits(&mut entry.mode, mask, value);
            *states_mode |= mask == MODE_FLOAT;
        }
    }
    entry.scratch_size = node.number_of(".scratch_memory_size")?.unwrap_or(entry.scratch_size);
    entry.scratch_enabled |= node.number_of(".scratch_en")? == Some(1);
    entry.lds_size = entry.lds_size.max(node.number_of(".lds_size")?.unwrap_or(0));
    entry.user_sgpr_count =
        node.number_of(".user_sgprs")?.map_or(entry.user_sgpr_count, |count| count.min(32) as u8);
    entry.required_group_size = node.dimensions_of(".threadgroup_dimensions")?.or(entry.required_group_size);
    Ok(())
}

/// Version 3 spells out the fields of registers that earlier versions give by number.
fn read_named_registers(pipeline: &Node, entry: &mut Entry) -> YamlResult<()> {
    let flag = |node: &Node, key: &str| Ok(node.number_of(key)?.is_some_and(|value| value != 0));
    if let Some(node) = pipeline.get(".compute_registers").filter(|_| entry.stage == Stage::Compute) {
        entry.work_group_ids =
            [flag(node, ".tgid_x_en")?, flag(node, ".tgid_y_en")?, flag(node, ".tgid_z_en")?];
        entry.work_group_info = flag(node, ".tg_size_en")?;
        entry.work_item_ids = node.number_of(".tidig_comp_cnt")?.unwrap_or(0).min(2) as u8 + 1;
    }
    if let Some(node) = pipeline.get(".graphics_registers").filter(|_| entry.stage == Stage::Pixel) {
        let masks = [
            (".spi_ps_input_ena", &mut entry.pixel_input_enable),
            (".spi_ps_input_addr", &mut entry.pixel_input_address),
        ];
        for (key, mask) in masks {
            let Some(inputs) = node.get(key) else { continue };
            for (bit, name) in PIXEL_INPUTS.into_iter().enumerate() {
                *mask |= u32::from(flag(inputs, name)?) << bit;
            }
        }
    }
    Ok(())
}
