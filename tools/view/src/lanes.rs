//! Lane masks as pictures.

pub(crate) fn hexadecimal(mask: u64) -> String {
    format!("{mask:#018x}")
}

/// The mask as a number, then its lanes in quads from lane 0 on the left, 32 to a row.
pub(crate) fn picture(mask: u64) -> [String; 3] {
    let row = |first: u32| {
        let lane = |lane: u32| if mask >> lane & 1 == 1 { '#' } else { '.' };
        let quad = |start: u32| (start..start + 4).map(lane).collect::<String>();
        let quads: Vec<_> = (first..first + 32).step_by(4).map(quad).collect();
        format!("{first:>2} {} {}", quads.join(" "), first + 31)
    };
    [format!("{mask:#018x} ({} of 64 lanes)", mask.count_ones()), row(0), row(32)]
}

#[cfg(test)]
mod tests {
    #[test]
    fn lane_zero_is_on_the_left() {
        let expected = [
            "0x80000001000000f1 (7 of 64 lanes)",
            " 0 #... #### .... .... .... .... .... .... 31",
            "32 #... .... .... .... .... .... .... ...# 63",
        ];
        assert_eq!(super::picture(0x8000_0001_0000_00f1), expected);
    }
}
