//! The notation of DPP lane patterns.

use std::fmt::{self, Formatter};

use super::list;
use crate::syntax::Parsed;
use crate::syntax::cursor::Cursor;
use crate::{DppControl, Feature};

/// Reads what follows a pattern's name.
pub fn parse(cursor: &mut Cursor, name: &str) -> Parsed<DppControl> {
    match name {
        "row_mirror" => return Ok(DppControl::RowMirror),
        "row_half_mirror" => return Ok(DppControl::RowHalfMirror),
        _ => cursor.expect(b':')?,
    }
    let start = cursor.position;
    let mut amount = |range| cursor.integer(name, range).map(|amount| amount as u8);
    match name {
        "row_shl" => amount(1..=15).map(DppControl::RowShl),
        "row_shr" => amount(1..=15).map(DppControl::RowShr),
        "row_ror" => amount(1..=15).map(DppControl::RowRor),
        "wave_shl" => amount(1..=1).map(|_| DppControl::WaveShl),
        "wave_rol" => amount(1..=1).map(|_| DppControl::WaveRol),
        "wave_shr" => amount(1..=1).map(|_| DppControl::WaveShr),
        "wave_ror" => amount(1..=1).map(|_| DppControl::WaveRor),
        "row_bcast" => match amount(0..=255)? {
            15 => Ok(DppControl::RowBcast15),
            31 => Ok(DppControl::RowBcast31),
            _ => Err(cursor.error_from(start, "row_bcast must be 15 or 31")),
        },
        "row_newbcast" => match amount(0..=15)? {
            lane if cursor.target.has(Feature::Gfx90aInsts) => Ok(DppControl::RowNewBcast(lane)),
            _ => Err(cursor.error_from(start, "row_newbcast needs gfx90a or later")),
        },
        _ => {
            let mut lanes = [0; 4];
            match list(cursor, 4, |cursor, index| {
                cursor.field("a lane", 2).map(|lane| lanes[index] = lane as u8)
            })? {
                4 => Ok(DppControl::QuadPerm(lanes)),
                _ => Err(cursor.error_from(start, "quad_perm needs four lanes")),
            }
        }
    }
}

pub fn print(f: &mut Formatter, control: DppControl) -> fmt::Result {
    match control {
        DppControl::QuadPerm([a, b, c, d]) => write!(f, " quad_perm:[{a},{b},{c},{d}]"),
        DppControl::RowShl(amount) => write!(f, " row_shl:{amount}"),
        DppControl::RowShr(amount) => write!(f, " row_shr:{amount}"),
        DppControl::RowRor(amount) => write!(f, " row_ror:{amount}"),
        DppControl::WaveShl => f.write_str(" wave_shl:1"),
        DppControl::WaveRol => f.write_str(" wave_rol:1"),
        DppControl::WaveShr => f.write_str(" wave_shr:1"),
        DppControl::WaveRor => f.write_str(" wave_ror:1"),
        DppControl::RowMirror => f.write_str(" row_mirror"),
        DppControl::RowHalfMirror => f.write_str(" row_half_mirror"),
        DppControl::RowBcast15 => f.write_str(" row_bcast:15"),
        DppControl::RowBcast31 => f.write_str(" row_bcast:31"),
        DppControl::RowNewBcast(lane) => write!(f, " row_newbcast:{lane}"),
    }
}
