//! Gives the waves of a pixel shader their quads and input registers, and takes their colours.

use std::ops::Range;

use isa_spec::{Inst, Stage};

use super::raster::{self, Frame, QUADS, Quad, Triangle};
use super::{GraphicsReport, export, interpolates, per_lane, stir};
use crate::lanes::{self, ALL_LANES, LANES, Row, Words};
use crate::launch::{Launch, LaunchError, limits};
use crate::made_up::Inputs;
use crate::registers::{row, scalar};
use crate::setup::{Convention, Grid};
use crate::wave::{Group, Status, Wave};

/// Without a picture to draw, waves take the tiles of a frame this many tiles across, from the middle on.
const TILES: u64 = 32;
/// Of the bits of `SPI_PS_INPUT_ADDR`.
const LAST_BARYCENTRIC: usize = 6;
/// Where plain arguments are zero or negative, so that branches on them go both ways.
const ZERO_LANES: Range<usize> = 32..40;
const NEGATIVE_LANES: Range<usize> = 40..48;

/// The pixels of a dispatch.
#[derive(Debug)]
pub struct Pixels {
    triangle: Triangle,
    frame: Option<Frame>,
    exec: Option<u64>,
    /// `SPI_PS_INPUT_ADDR`.
    layout: u32,
    /// The shader is a test that takes its barycentrics for plain arguments, so some quads get other values.
    has_plain_arguments: bool,
    seed: u64,
    count_as_garbage: bool,
}

impl Pixels {
    /// There are none unless the function is a pixel shader. Drawing a picture decides the launch's grid.
    pub fn new(
        convention: Convention,
        insts: &[Inst],
        launch: &mut Launch,
        inputs: &Inputs,
    ) -> Result<Option<Pixels>, LaunchError> {
        let invalid = |message: &str| Err(LaunchError::Invalid(message.into()));
        let Some(entry) = convention.entry().filter(|entry| entry.stage == Stage::Pixel) else {
            return match launch.render {
                Some(_) => invalid("only a pixel shader can draw; if this is one, add --stage pixel"),
                None => Ok(None),
            };
        };
        if let Some(size) = launch.render {
            if launch.lanes.is_some()
                || launch.exec.is_some()
                || launch.groups.or(launch.group_size).is_some()
            {
                return invalid(
                    "the triangle decides the waves and their lanes, so --render cannot be given with --lanes, \
                     --exec, --groups or --group-size",
                );
            }
            if !limits::PICTURE_SIZES.contains(&size) {
                let (least, most) = limits::PICTURE_SIZES.into_inner();
                return invalid(&format!(
                    "a picture {size} pixels across is outside the limits of {least} to {most}"
                ));
            }
        }
        let frame = launch.render.map(Frame::new);
        if let Some(frame) = &frame {
            launch.groups = Some([frame.quads.len().div_ceil(QUADS) as u32, 1, 1]);
        }
        // Test shaders often take an index or a count where hardware puts a float, so a retry has integers.
        let has_real_inputs = inputs.attempt == 0 || frame.is_some();
        Ok(Some(Pixels {
            triangle: Triangle::new(launch.render.unwrap_or(8 * TILES as u32)),
            has_plain_arguments: frame.is_none() && !interpolates(insts),
            frame,
            exec: launch.exec,
            layout: if has_real_inputs { entry.pixel_input_address } else { 0 },
            seed: inputs.seed,
            count_as_garbage: inputs.count_as_garbage,
        }))
    }

    fn quads(&self, wave: u64) -> [Quad; QUADS] {
        if let Some(frame) = &self.frame {
            let own = &frame.quads[wave as usize * QUADS..];
            return std::array::from_fn(|i| own.get(i).copied().unwrap_or_default());
        }
        let tile = wave + TILES * (TILES + 1) / 2;
        let covered = self.exec.unwrap_or_else(|| made_up_coverage(self.seed, wave));
        let mut quads = raster::tile((tile % TILES) as u32, (tile / TILES % TILES) as u32);
        for (i, quad) in quads.iter_mut().enumerate() {
            quad.covered = (covered >> (4 * i) & 15) as u8;
        }
        quads
    }

    /// Sets EXEC and the input registers of a work-group that has not run yet.
    pub fn start(&self, group: &mut Group, grid: &Grid) {
        let first = group.index * u64::from(grid.waves_per_group());
        for (wave, index) in group.waves.iter_mut().zip(first..) {
            let quads = self.quads(index);
            let covered = quads.iter().rev().fold(0, |mask, quad| mask << 4 | u64::from(quad.covered));
            wave.covered = covered & grid.launched_lanes(wave.id.wave);
            wave.tracker.start(wave.covered, wave.layout);
            wave.registers.scalars.set_pair(scalar::EXEC, wave.covered);
            let along = |axis: usize| per_lane(|lane| quads[lane / 4].pixel(lane)[axis]);
            self.load_inputs(wave, &[along(0), along(1)]);
        }
    }

    /// There is one sample in each pixel, so the centre and the centroid are that sample too.
    fn load_inputs(&self, wave: &mut Wave, pixels: &[Words; 2]) {
        let (fragments, covered) = (self.triangle.fragments(pixels), wave.covered);
        let mut rows = row::VGPRS..row::VGPRS + wave.layout.vgprs;
        let mut load = |input: usize, mut words: Words| {
            if self.has_plain_arguments && input <= LAST_BARYCENTRIC {
                words[ZERO_LANES].fill(0);
                words[NEGATIVE_LANES].iter_mut().for_each(|word| *word |= 1 << 31);
            }
            let Some(row) = rows.next() else { return };
            *wave.registers.row_mut(row) = Row(words);
            wave.shadow.set_lanes(row, ALL_LANES, if self.count_as_garbage { ALL_LANES } else { 0 });
        };
        let bits = |values: &[f32; LANES]| bytemuck::cast(*values);
        let [i, j, one] = &fragments.over_w;
        for input in lanes::each(u64::from(self.layout & 0xffff)) {
            let mut load = |words: Words| load(input, words);
            match input {
                0..=2 => [i, j]
                    .iter()
                    .for_each(|weight| load(per_lane(|lane| (weight[lane] / one[lane]).to_bits()))),
                3 => fragments.over_w.iter().for_each(|values| load(bits(values))),
                4..=6 => fragments.linear.iter().for_each(|values| load(bits(values))),
                8 | 9 => load(lanes::map(&pixels[input - 8], |at| (at as i32 as f32 + 0.5).to_bits())),
                10 => load(bits(&fragments.depth)),
                11 => load(per_lane(|lane| (1.0 / one[lane]).to_bits())),
                // Drivers test the face either as a float or as an integer, and 1.0 is the front both ways.
                12 => load([1f32.to_bits(); LANES]),
                14 => load(per_lane(|lane| lanes::has(covered, lane).into())),
                15 => load(per_lane(|lane| pixels[0][lane] | pixels[1][lane] << 16)),
                // The line stipple, and the sample and layer numbers.
                _ => load([0; LANES]),
            }
        }
    }

    /// Paints what a work-group leaves, if there is a picture.
    pub fn finish(&self, group: &Group) {
        let (Some(frame), [wave]) = (&self.frame, &group.waves[..]) else { return };
        if wave.status != Status::Ended {
            return;
        }
        let (quads, (colours, painted)) = (self.quads(group.index), export::colours(wave));
        for lane in lanes::each(painted & export::surviving(wave)) {
            frame.paint(quads[lane / 4].pixel(lane), colours[lane]);
        }
    }
}

impl GraphicsReport {
    pub(crate) fn new(pixels: Option<&Pixels>, first_wave: Option<&Wave>) -> GraphicsReport {
        let shaded = first_wave.filter(|_| pixels.is_some());
        GraphicsReport {
            covered: shaded.map(|wave| wave.covered),
            surviving: shaded.filter(|wave| wave.status == Status::Ended).map(export::surviving),
            exports: first_wave.map(|wave| wave.exports.clone()).unwrap_or_default(),
            picture: pixels.and_then(|pixels| pixels.frame.as_ref()).map(Frame::picture),
        }
    }
}

/// The covered pixels of a wave, counted through the dispatch. There are always quads with four, three, one and
/// no pixels, and helper lanes beside each kind of plain argument. Of the other quads, about half are full.
pub fn made_up_coverage(seed: u64, wave: u64) -> u64 {
    let random = stir(stir(seed, 0), wave);
    let full = (stir(random, 0) & 0x1111_1111_1111_1111) * 15;
    (random | full) & 0x0fff_f0f0_ffff_f000 | 0x0d07_0000_0e1f
}
