//! Reads the names by which people ask for registers and addresses.

use isa_spec::{Reg, RegFile};
use simulator::trace::Area;

/// Such as `v1`, `s[4:5]`, `a3` or `vcc`.
pub fn register(name: &str) -> Result<Reg, String> {
    let numbered = |name: &str| {
        let (file, numbers) = name.split_at_checked(1)?;
        let (file, count) = match file {
            "s" => (RegFile::Scalar, Reg::FLAT_SCRATCH.index),
            "v" => (RegFile::Vector, 256),
            "a" => (RegFile::Accumulator, 256),
            _ => return None,
        };
        let range = numbers.strip_prefix('[').and_then(|range| range.strip_suffix(']')?.split_once(':'));
        let (first, last) = range.unwrap_or((numbers, numbers));
        let (index, last): (u16, u16) =
            (first.parse().ok()?, last.parse().ok().filter(|&last| last < count)?);
        Some(Reg { file, index, count: u8::try_from(last.checked_sub(index)? + 1).ok()? })
    };
    let lower = name.to_ascii_lowercase();
    Reg::named(&lower)
        .or_else(|| numbered(&lower))
        .ok_or_else(|| format!("`{name}` is no register; write one like v1, s[4:5], vcc or exec"))
}

/// Such as `arg0+16`, `lds+0x40` or `0x4000`.
pub(crate) fn address(name: &str) -> Option<(Area, i64)> {
    let number = |text: &str| match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(|bits| bits as i64),
        None => text.parse().ok(),
    };
    if name.starts_with("0x") {
        return Some((Area::Global, number(name)?));
    }
    let (area, offset) = name.split_at(name.find(['+', '-']).unwrap_or(name.len()));
    let offset = if offset.is_empty() { 0 } else { number(offset.trim_start_matches('+'))? };
    let argument = area.strip_prefix("arg").and_then(|index| index.parse().ok()).map(Area::Argument);
    let others = [Area::KernelArguments, Area::Lds, Area::Gds, Area::Scratch];
    Some((argument.or_else(|| others.into_iter().find(|other| other.to_string() == area))?, offset))
}

/// The inverse of [`address`].
pub(crate) fn spell_address(area: Area, offset: i64) -> String {
    match area {
        Area::Global => format!("{offset:#x}"),
        _ => format!("{area}{offset:+}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registers_read_as_they_print() {
        for name in ["v0", "v255", "s[4:5]", "a[0:3]", "vcc", "exec_lo", "m0"] {
            assert_eq!(register(name).unwrap().to_string(), name);
        }
        for name in ["", "v", "v256", "s[5:4]", "s106", "v[0:255]", "é1", "x1"] {
            assert!(register(name).is_err(), "{name}");
        }
    }

    #[test]
    fn addresses_read_as_they_print() {
        for name in ["arg0+16", "arg12-4", "lds+0", "scratch+8", "kernarg+4", "0xffffffffffffff00"] {
            assert_eq!(address(name).map(|(area, offset)| spell_address(area, offset)).unwrap(), name);
        }
        assert_eq!(
            [address("lds"), address("lds+0x10"), address("arg+1")],
            [Some((Area::Lds, 0)), Some((Area::Lds, 16)), None]
        );
    }
}
