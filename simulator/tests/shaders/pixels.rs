//! Pixel inputs, exports and pictures.

use isa_spec::{Program, Stage, Target};
use simulator::graphics::{
    Filter, Format, Level, Lookup, P0, P10, P20, Picture, Sampler, Shape, Texture, Textures,
};
use simulator::graphics::{attribute, made_up_coverage};
use simulator::{Kind, Launch, Report, Verdict};

use crate::{assemble, run};

const EXAMPLE: &str = include_str!("../../../programs/examples/texture.s");

fn pixel_shader(inputs: u32, code: &str) -> Program {
    let config = format!(".section .AMDGPU.config\n.long 0xb028, 0, 0x286cc, {inputs}, 0x286d0, {inputs}");
    assemble(&format!("{config}\n.text\nmain:\n{code}\n"), Target::DEFAULT, None)
}

fn exported(report: &Report, lane: usize) -> [f32; 4] {
    [0, 1, 2, 3].map(|channel| report.graphics.exports[0].float(channel, lane))
}

fn draw(source: &str, threads: usize) -> (Picture, Verdict) {
    let launch = Launch { render: Some(48), threads: Some(threads), ..Launch::default() };
    let report = run(&assemble(source, Target::DEFAULT, None), launch);
    (report.graphics.picture.clone().unwrap(), report.verdict())
}

#[test]
fn inputs_follow_the_bits_of_the_mask_and_quads_are_two_by_two() {
    let code = "s_wqm_b64 exec, exec\nv_cvt_f32_u32 v5, v5\nexp mrt0 v2, v3, v4, v5\ns_endpgm";
    let (position, face, coverage) = (3 << 8, 1 << 12, 1 << 14);
    let launch = Launch { exec: Some(0b1001), ..Launch::default() };
    let report = run(&pixel_shader(2 | position | face | coverage, code), launch);
    let [x, y, ..] = exported(&report, 0);
    assert_eq!((x.fract(), y.fract()), (0.5, 0.5));
    let expected =
        [[x, y, 1.0, 1.0], [x + 1.0, y, 1.0, 0.0], [x, y + 1.0, 1.0, 0.0], [x + 1.0, y + 1.0, 1.0, 1.0]];
    assert_eq!([0, 1, 2, 3].map(|lane| exported(&report, lane)), expected);
}

#[test]
fn interpolation_follows_the_manuals_formula_for_each_primitive() {
    let m0 = 1 << 16;
    let code = format!(
        "s_mov_b32 m0, {m0}\ns_nop 0\nv_interp_p1_f32 v2, v0, attr5.z\nv_interp_p2_f32 v2, v1, attr5.z\n\
         v_interp_mov_f32 v3, p10, attr5.z\nexp mrt0 v0, v1, v2, v3 done vm\ns_endpgm"
    );
    let report = run(&pixel_shader(2, &code), Launch { exec: Some(0xff), seed: 3, ..Launch::default() });
    for lane in 0..8 {
        let [p0, p10, p20] = [P0, P10, P20].map(|which| f32::from_bits(attribute(3, m0, lane, 22, which)));
        let [i, j, value, slope] = exported(&report, lane);
        assert_eq!((value, slope), (p20.mul_add(j, p10.mul_add(i, p0)), p10));
    }
    assert_ne!(exported(&report, 3)[3], exported(&report, 4)[3]);
}

#[test]
fn the_last_valid_mask_says_which_pixels_survive() {
    let code = "v_mov_b32 v0, 0xc0003c00\nexp mrtz v0, off, off, off vm\ns_waitcnt expcnt(0)\n\
                s_and_b64 exec, exec, 6\nexp mrt1 v0, v0, off, off done compr vm\ns_endpgm";
    let graphics = run(&pixel_shader(2, code), Launch { exec: Some(0xf3), ..Launch::default() }).graphics;
    assert_eq!((graphics.covered, graphics.surviving), (Some(0xf3), Some(2)));
    let colour = &graphics.exports[1];
    assert_eq!((colour.target.to_string().as_str(), colour.enabled), ("mrt1", 3));
    assert_eq!([colour.float(0, 1), colour.float(1, 1)], [1.0, -2.0]);
}

#[test]
fn made_up_coverage_has_every_kind_of_quad() {
    for seed in 0..20 {
        let counts: Vec<u32> =
            (0..16).map(|quad| (made_up_coverage(seed, seed) >> (4 * quad) & 15).count_ones()).collect();
        assert!([0, 1, 3, 4].iter().all(|count| counts.contains(count)), "{counts:?}");
    }
}

#[test]
fn a_missing_wqm_changes_only_the_edges_of_the_picture() {
    let (good, verdict) = draw(EXAMPLE, 1);
    assert_eq!((&good, verdict), (&draw(EXAMPLE, 2).0, Verdict::Ok));
    let (bad, verdict) = draw(&EXAMPLE.replace("s_wqm_b64 exec, exec", ""), 1);
    assert_eq!(verdict, Verdict::Bug);
    let pixel = |picture: &Picture, x: usize, y: usize| picture.rgba.as_chunks::<4>().0[48 * y + x];
    let is_at_edge = |&(x, y): &(usize, usize)| {
        (0..4).any(|lane| pixel(&good, x & !1 | lane & 1, y & !1 | lane >> 1) == pixel(&good, 0, 0))
    };
    let all = (0..48 * 48).map(|index| (index % 48, index / 48));
    let changed: Vec<_> = all.filter(|&(x, y)| pixel(&good, x, y) != pixel(&bad, x, y)).collect();
    assert!(changed.len() > 40 && changed.iter().all(is_at_edge), "{changed:?}");
}

#[test]
fn other_stages_have_arguments_but_no_helpers() {
    let code = "v_add_u32 v0, s43, v100\nimage_sample v1, v0, s[0:7], s[8:11] dmask:1\n\
                buffer_store_dword v0, v0, s[4:7], 0 offen\nexp pos0 v0, v0, v0, v0 done\ns_endpgm";
    for stage in [Stage::Vertex, Stage::Geometry, Stage::Hull, Stage::Export, Stage::Local, Stage::Compute] {
        let report = run(&assemble(code, Target::DEFAULT, Some(stage)), Launch::default());
        assert_eq!(report.findings, []);
        assert_eq!((report.graphics.covered, report.graphics.exports[0].lanes), (None, !0));
        assert_eq!(report.graphics.exports[0].garbage, [0; 4]);
    }
}

#[test]
fn a_texture_in_a_buffer_is_refused() {
    let code = "s_lshr_b64 s[0:1], s[0:1], 8\ns_or_b32 s1, s1, 10 << 20\ns_mov_b32 s2, 0\ns_mov_b32 s3, 0x90000fac\n\
                image_load v1, v0, s[0:7] dmask:1 unorm";
    let launch = Launch { args: vec![simulator::Arg::Buffer(vec![0; 64])], ..Launch::default() };
    let report = run(&assemble(code, Target::DEFAULT, None), launch);
    assert_eq!(report.findings.iter().map(|finding| finding.kind).collect::<Vec<_>>(), [Kind::Unsupported]);
}

#[test]
fn made_up_texels_differ_by_level_and_are_the_same_in_memory() {
    let textures = Textures::new(9, Target::DEFAULT.generation, None);
    let texture = textures.texture(Texture::descriptor(1, Shape::PlaneArray), Shape::Line);
    assert_eq!(
        (texture.is_made_up, texture.shape, texture.format),
        (false, Shape::PlaneArray, Format::FOUR_FLOATS)
    );
    textures.map(&texture);
    let mut lookup = Lookup::new(Level::Given);
    for level in 0..8 {
        let size = (256 >> level) as f32;
        (lookup.body[0][level], lookup.body[1][level], lookup.body[2][level]) = (1.5 / size, 0.5 / size, 5.0);
        lookup.lod[level] = level as f32;
    }
    let sampled = Filter::new(&textures, &texture, Sampler::TRILINEAR, &lookup).sample();
    let mut tints = std::collections::HashSet::new();
    for level in 0..8 {
        let address = texture.base() + u64::from(texture.offset([1, 0, 5, 0], level as u32).unwrap());
        let texel = sampled.map(|channel| channel[level]);
        assert_eq!(textures.first_contents(address, 16).unwrap(), texel.map(u32::to_le_bytes).as_flattened());
        tints.insert([0, 1, 2].map(|channel| f32::from_bits(texel[channel]) > 0.5));
    }
    assert_eq!(tints.len(), 8);
}

#[test]
fn any_descriptor_and_coordinates_can_be_used() {
    let code = "v_mul_lo_u32 v1, v0, s0\nv_mul_lo_u32 v2, v1, s1\nv_mul_lo_u32 v3, v2, s2\nv_and_b32 v4, 15, v0\n\
                image_sample_b_cl v[8:11], v[0:4], s[0:7], s[8:11] dmask:0xf da\n\
                image_gather4_c_l_o v[8:11], v[0:5], s[0:7], s[8:11] dmask:2\n\
                v_lshrrev_b32 v1, 29, v1\nv_lshrrev_b32 v2, 30, v2\nv_lshrrev_b32 v3, 30, v3\n\
                image_load_mip v[8:11], v[1:4], s[0:7] dmask:0xf unorm da\n\
                image_store v[8:11], v[1:3], s[0:7] dmask:0xf unorm\nimage_get_resinfo v[8:11], v4, s[0:7] dmask:0xf";
    let program = assemble(code, Target::DEFAULT, None);
    for seed in 0..48 {
        let mut words: Vec<u32> = (0..12).map(|word| (made_up_coverage(seed, word) >> 20) as u32).collect();
        (words[1], words[2]) = (words[1] & 0x1df0_0000, words[2] & 0x003f_c0ff);
        (words[3], words[4], words[5]) = (words[3] & !0x8000 | 0x8000_0924, words[4] & 31, words[5] & 1);
        let args = vec![simulator::Arg::Value(words.into_iter().flat_map(u32::to_le_bytes).collect())];
        let findings = run(&program, Launch { args, checks: false, ..Launch::default() }).findings;
        assert_eq!(findings, [], "seed {seed}");
    }
}

#[test]
fn each_driver_gives_a_shader_its_scratch() {
    let finish = "s_waitcnt lgkmcnt(0)\ns_mov_b32 s14, -1\ns_mov_b32 s15, 0xe00000";
    let prologues = [
        "s_getpc_b64 s[12:13]\ns_mov_b32 s12, s0\ns_load_dwordx4 s[12:15], s[12:13], 0".to_string(),
        "s_getpc_b64 s[12:13]\ns_mov_b32 s12, s8\ns_load_dwordx4 s[12:15], s[12:13], 16".to_string(),
        format!("s_load_dwordx2 s[12:13], s[0:1], 0\n{finish}"),
        format!("s_mov_b64 s[12:13], s[0:1]\n{finish}"),
    ];
    for prologue in prologues {
        let code = format!(
            ".type main,@function\n{prologue}\ns_waitcnt lgkmcnt(0)\ns_wqm_b64 exec, exec\n\
             buffer_store_dword v0, off, s[12:15], 0\nbuffer_load_dword v1, off, s[12:15], 0\n\
             s_waitcnt vmcnt(0)\nexp mrt0 v0, v1, off, off\ns_endpgm\n; Kernel info:\n; ScratchSize: 8"
        );
        let report = run(&pixel_shader(2, &code), Launch::default());
        let [stored, loaded, ..] = report.graphics.exports[0].values;
        assert_eq!((&report.findings, &loaded[..60]), (&Vec::new(), &stored[..60]), "{prologue}");
    }
}
