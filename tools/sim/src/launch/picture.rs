//! `--texture` and `--render`: pictures as PNG files.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::Path;

use png::{BitDepth, ColorType, Decoder, Encoder, EncodingError, Limits, Transformations};
use simulator::graphics::Picture;

use crate::input;

pub const DEFAULT_SIZE: u32 = 256;

pub fn read(path: &Path) -> Result<Picture, String> {
    decode(path).map_err(|cause| input::cannot_read(path, cause))
}

fn decode(path: &Path) -> Result<Picture, Box<dyn std::error::Error>> {
    let mut decoder = Decoder::new_with_limits(BufReader::new(File::open(path)?), Limits::default());
    decoder.set_transformations(Transformations::ALPHA | Transformations::normalize_to_color8());
    let (width, height) = decoder.read_header_info()?.size();
    Picture::check_texture_size(width, height)?;
    let mut reader = decoder.read_info()?;
    let mut bytes = vec![0; reader.output_buffer_size().ok_or("it is too large")?];
    let frame = reader.next_frame(&mut bytes)?;
    bytes.truncate(frame.buffer_size());
    let rgba = match frame.color_type {
        ColorType::Rgba => bytes,
        _ => bytes.as_chunks().0.iter().flat_map(|&[grey, alpha]| [grey, grey, grey, alpha]).collect(),
    };
    Ok(Picture { width: frame.width, height: frame.height, rgba })
}

/// Refuses, before the run, a picture that has nowhere to go or would overwrite an input.
pub fn check_path<'a>(path: &Path, inputs: impl Iterator<Item = &'a Path>) -> Result<(), String> {
    input::check_output(path, inputs).map_err(|cause| cannot_draw(path, cause))
}

fn cannot_draw(path: &Path, cause: String) -> String {
    format!("cannot draw to {}: {cause}", path.display())
}

pub fn write(path: &Path, picture: &Picture) -> Result<(), String> {
    encode(path, picture).map_err(|error| cannot_draw(path, error.to_string()))
}

fn encode(path: &Path, picture: &Picture) -> Result<(), EncodingError> {
    let mut encoder = Encoder::new(BufWriter::new(File::create(path)?), picture.width, picture.height);
    encoder.set_color(ColorType::Rgba);
    encoder.set_depth(BitDepth::Eight);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&picture.rgba)?;
    writer.finish()
}
