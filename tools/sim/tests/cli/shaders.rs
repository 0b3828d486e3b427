//! `--stage`, `--texture` and `--render`, and what a shader's run prints.

use png::{ColorType, Decoder, Encoder};
use serde_json::json;

use crate::Folder;

fn png(size: u32, colour: ColorType, pixel: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, size, size);
    encoder.set_color(colour);
    encoder.write_header().unwrap().write_image_data(&pixel.repeat((size * size) as usize)).unwrap();
    bytes
}

#[test]
fn a_triangle_is_drawn_with_the_texture() {
    let folder = Folder::new();
    let pictures: [(_, &[u8], _); 2] = [
        (ColorType::Rgb, &[200, 100, 50], [200, 100, 50, 255]),
        (ColorType::Grayscale, &[77], [77, 77, 77, 255]),
    ];
    for (colour, pixel, expected) in pictures {
        folder.write("in.png", png(3, colour, pixel));
        folder.sim("run texture.s --texture in.png --render out.png --render-size 16").exits(0);
        let mut reader = Decoder::new(std::io::Cursor::new(folder.read("out.png"))).read_info().unwrap();
        let mut pixels = [[0; 4]; 16 * 16];
        reader.next_frame(pixels.as_flattened_mut()).unwrap();
        assert_eq!((pixels[0], pixels[9 * 16 + 8]), ([24, 24, 24, 255], expected));
    }
}

#[test]
fn exports_are_shown_and_are_in_json() {
    let folder = Folder::new();
    folder.write(
        "bare.s",
        "v_mov_b32 v0, 0.5\ns_and_b64 exec, exec, 1\nexp mrt0 v0, off, v200, off done vm\ns_endpgm",
    );
    let command = "run bare.s --stage pixel --exec 3";
    folder
        .sim(command)
        .exits(0)
        .says("lane 0   0.5, off, garbage, off")
        .says("discarded  0x0000000000000002");
    let line = &folder.sim(&format!("{command} --json")).json()[0];
    assert_eq!(
        (&line["covered"], &line["surviving"]),
        (&json!("0x0000000000000003"), &json!("0x0000000000000001"))
    );
    let (export, channels) = (&line["exports"][0], &line["exports"][0]["channels"]);
    assert_eq!((&export["target"], &export["line"]), (&json!("mrt0"), &json!(3)));
    assert_eq!(channels[0][0], 0x3f00_0000);
    assert!(channels[0][1].is_null() && channels[1].is_null() && channels[2][0].is_null());
}

#[test]
fn deleting_either_switch_from_the_example_is_a_bug() {
    let folder = Folder::new();
    let example = String::from_utf8(folder.read("texture.s")).unwrap();
    for switch in ["s_wqm_b64 exec, exec", "s_and_b64 exec, exec, s[18:19]"] {
        folder.write("wrong.s", example.replace(switch, ""));
        folder.sim("run wrong.s").exits(1).says("bug[helper-lane]");
    }
}

#[test]
fn bad_pictures_and_options_are_refused() {
    let folder = Folder::new();
    let mut huge = Vec::new();
    drop(Encoder::new(&mut huge, 1 << 20, 1).write_header());
    folder.write("huge.png", huge);
    folder.write("cut.png", &png(9, ColorType::Rgb, &[1, 2, 3])[..50]);
    folder.sim("run texture.s --texture huge.png").refuses("limits of 1 to 8192");
    folder.sim("run texture.s --texture cut.png").refuses("cannot read cut.png");
    folder.sim("run texture.s --texture texture.s").refuses("cannot read texture.s");
    folder.sim("run texture.s --render texture.s").refuses("would overwrite an input");
    folder.sim("run texture.s --render none/out.png").refuses("there is no directory none");
    folder.sim("run texture.s --render out.png --render-size 9000").refuses("limits of 8 to 8192");
    folder.sim("run texture.s --render out.png --exec 1").refuses("cannot be given with");
    folder.sim("run texture.s --render-size 16").refuses("needs --render");
    folder.sim("run loop.s --render out.png").refuses("--stage pixel");
}
