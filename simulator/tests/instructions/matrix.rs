//! Every matrix instruction against the layouts in the CDNA manuals, and compiled multiplications against loops.

use isa_spec::{Feature, Flag, Format, Reg, RegFile, Role, Spec, Target};
use rand::{RngExt, SeedableRng};
use simulator::{Arg, Dispatch, Launch, Wave};

use crate::inputs::pick;
use crate::{LANES, Random, assemble, chip, run_kernel, run_wave, singles, tool, write_pair};

const CHIPS: [&str; 4] = ["gfx908", "gfx90a", "gfx942", "gfx950"];
const MIXED_FORMATS: [&str; 5] = ["fp8", "bf8", "fp6", "bf6", "fp4"];

/// Every format has these, and all sums of their products are exact in an f32.
const VALUES: [f64; 9] = [0.0, 1.0, 1.5, 2.0, 3.0, -1.0, -1.5, -2.0, -3.0];

/// An operand: for each lane, its items.
struct Items {
    format: &'static str,
    lanes: Vec<Vec<f64>>,
}

/// The bits of an element, and of its exponent.
fn widths(format: &str) -> (usize, usize) {
    match format {
        "f64" => (64, 11),
        "f32" | "xf32" | "i32" => (32, 8),
        "bf16" => (16, 8),
        "f16" => (16, 5),
        "bf8" | "i8" => (8, 5),
        "fp8" => (8, 4),
        "bf6" => (6, 3),
        "fp6" => (6, 2),
        _ => (4, 2),
    }
}

impl Items {
    fn new(format: &'static str, count: usize, random: &mut Random) -> Items {
        let mut item =
            |_| if format.starts_with('i') { random.random::<i8>().into() } else { pick(random, &VALUES) };
        Items { format, lanes: (0..LANES).map(|_| (0..count).map(&mut item).collect()).collect() }
    }

    fn registers(&self, file: RegFile, index: u16) -> Reg {
        Reg { file, index, count: (self.lanes[0].len() * widths(self.format).0 / 32) as u8 }
    }

    fn bits(&self, value: f64, target: &Target) -> u64 {
        let (width, exponent_bits) = widths(self.format);
        if self.format.starts_with('i') || value == 0.0 {
            return value as i64 as u64 & u64::MAX >> (64 - width);
        }
        let bias = (1 << (exponent_bits - 1)) - u64::from(width != 8 || target.has(Feature::OcpFp8));
        let exponent = (value.abs().to_bits() >> 52) + bias - 1023;
        let fraction = value.to_bits() << 12 >> (65 + exponent_bits - width);
        u64::from(value < 0.0) << (width - 1) | exponent << (width - 1 - exponent_bits) | fraction
    }

    /// A lane's registers.
    fn words(&self, lane: usize, target: &Target) -> Vec<u32> {
        let (mut words, mut pending, mut filled) = (Vec::new(), 0u128, 0);
        for &value in &self.lanes[lane] {
            pending |= u128::from(self.bits(value, target)) << filled;
            filled += widths(self.format).0;
            while filled >= 32 {
                words.push(pending as u32);
                (pending, filled) = (pending >> 32, filled - 32);
            }
        }
        words
    }

    fn load(&self, wave: &mut Wave, registers: Reg, target: &Target) {
        for lane in 0..LANES {
            singles(registers)
                .zip(self.words(lane, target))
                .for_each(|(reg, word)| _ = wave.write(reg, lane, word));
        }
    }
}

/// One instruction with seeded operands and modifiers. The letters are the manual's.
struct Case {
    spec: &'static Spec,
    m: usize,
    k: usize,
    blocks: usize,
    a: Items,
    b: Items,
    c: Items,
    /// Two rows of indices or scales, and the set or byte that is used of each.
    controls: [Vec<u32>; 2],
    selected: [usize; 2],
    cbsz: usize,
    abid: usize,
    blgp: usize,
}

impl Case {
    fn new(spec: &'static Spec, random: &mut Random) -> Case {
        let name = spec.mnemonic.trim_end_matches("_1k");
        let (head, tail) = name.split_once('x').expect("it has dimensions");
        let (m, tail) = tail.split_once('x').expect("it has three");
        let (k, tail) = tail.split_at(tail.find(|c: char| !c.is_numeric()).expect("a type follows"));
        let (m, k): (usize, usize) = (m.parse().expect("a number"), k.parse().expect("a number"));
        let result = head.split('_').rev().nth(1).expect("a type precedes");
        let mut words = tail.rsplit('_');
        let last = words.next().expect("there is a word");
        let mixed = [0; 2].map(|_| random.random_range(0..MIXED_FORMATS.len()));
        let formats = match words.next() {
            _ if spec.has(Flag::MixedFormats) => mixed.map(|code| MIXED_FORMATS[code]),
            Some(first) if first.ends_with('8') => [first, last],
            _ => [last; 2],
        };
        let items = 32 * usize::from(spec.operand(Role::Dst).expect("it has one").count) / widths(result).0;
        let blocks = items * LANES / (m * m);
        let per_lane = k * m * blocks / LANES;
        let is_sparse = spec.has(Flag::Sparse);
        let sets = if is_sparse { 32 / per_lane } else { 4 };
        let cbsz = if result == "f64" { 0 } else { random.random_range(0..=blocks.ilog2() as usize) };
        let takes_blgp = !is_sparse && (result != "f64" || spec.has(Flag::MatrixNeg));
        let mut control = || match is_sparse {
            true => (0..8).fold(0, |word, _| word << 4 | pick(random, &[0x4, 0x8, 0xc, 0x9, 0xd, 0xe])),
            false => random.random::<u32>() & 0x0303_0303 | 0x7c7c_7c7c,
        };
        let mut case = Case {
            spec,
            m,
            k,
            blocks,
            controls: [0; 2].map(|_| (0..LANES).map(|_| control()).collect()),
            selected: [0; 2].map(|_| random.random_range(0..sets)),
            a: Items::new(formats[0], if is_sparse { per_lane / 2 } else { per_lane }, random),
            b: Items::new(formats[1], per_lane, random),
            c: Items::new(result, items, random),
            cbsz,
            abid: random.random_range(0..1 << cbsz),
            blgp: if takes_blgp { random.random_range(0..8) } else { 0 },
        };
        if spec.has(Flag::MixedFormats) {
            [case.cbsz, case.blgp] = mixed;
        }
        case
    }

    fn is_scaled(&self) -> bool {
        self.spec.operand(Role::Src3).is_some()
    }

    /// Of A, B, C and D.
    fn registers(&self) -> [Reg; 4] {
        let result = if self.spec.has(Flag::Sparse) { 0 } else { 32 };
        [
            self.a.registers(RegFile::Vector, 8),
            self.b.registers(RegFile::Vector, 16),
            self.c.registers(RegFile::Accumulator, 0),
            self.c.registers(RegFile::Accumulator, result),
        ]
    }

    fn line(&self) -> String {
        let ([a, b, c, d], [first, second]) = (self.registers(), self.selected);
        let Case { cbsz, abid, blgp, .. } = self;
        let rest = match () {
            _ if self.spec.has(Flag::Sparse) => format!("v0 abid:{first}"),
            _ if self.spec.has(Flag::MatrixNeg) => {
                format!("{c} neg:{:?}", [blgp & 1, blgp >> 1 & 1, blgp >> 2])
            }
            _ if self.is_scaled() => {
                let [low, high] = [[first % 2, second % 2, 0], [first / 2, second / 2, 0]];
                format!("{c}, v0, v1 op_sel:{low:?} op_sel_hi:{high:?} cbsz:{cbsz} blgp:{blgp}")
            }
            _ if self.spec.has(Flag::MixedFormats) => format!("{c} cbsz:{cbsz} blgp:{blgp}"),
            _ if self.c.format == "f64" => c.to_string(),
            _ => format!("{c} cbsz:{cbsz} abid:{abid} blgp:{blgp}"),
        };
        format!("{} {d}, {a}, {b}, {rest}", self.spec.mnemonic)
    }

    /// The lane and the item of element `k` of row or column `i`. A lane's eight registers are two runs of four.
    fn input_place(&self, operand: &Items, block: usize, i: usize, k: usize) -> (usize, usize) {
        let (items, halves) =
            (operand.lanes[0].len(), if operand.registers(RegFile::Vector, 0).count == 8 { 2 } else { 1 });
        let (half, k) = (k / (self.k / halves), k % (self.k / halves));
        let run = items / halves;
        (i + self.m * (block + self.blocks * (k / run)), half * run + k % run)
    }

    fn output_place(&self, block: usize, i: usize, j: usize) -> (usize, usize) {
        let (n, h) = (self.m, if self.c.format == "f64" { 1 } else { 4 });
        let b_i = LANES.div_ceil(n * n / h);
        let m_i = LANES / b_i / n;
        let item = i % h + h * (i / (h * m_i) + n / (h * m_i) * (block / b_i));
        // For the one instruction with several rows of several blocks in an item, the manual has rows and blocks
        // the other way round than AMD's matrix instruction calculator, which is followed here.
        (j + n * (block % b_i + b_i * (i / h % m_i)), item)
    }

    fn scale(&self, factor: usize, i: usize, k: usize) -> f64 {
        let byte = self.controls[factor][i + self.m * (k / 32) % LANES].to_le_bytes()[self.selected[factor]];
        if self.is_scaled() { 2f64.powi(i32::from(byte) - 127) } else { 1.0 }
    }

    fn a(&self, block: usize, i: usize, k: usize) -> f64 {
        if self.spec.has(Flag::Sparse) {
            let stored = |position: usize| {
                let (lane, item) = self.input_place(&self.a, 0, i, position);
                let index =
                    self.controls[0][lane] >> (2 * (self.selected[0] * self.a.lanes[0].len() + item)) & 3;
                if index as usize == k % 4 { self.a.lanes[lane][item] } else { 0.0 }
            };
            return stored(k / 4 * 2) + stored(k / 4 * 2 + 1);
        }
        let block = if self.blocks > 1 { (block >> self.cbsz << self.cbsz) + self.abid } else { 0 };
        let (lane, item) = self.input_place(&self.a, block, i, k);
        self.a.lanes[lane][item] * self.scale(0, i, k) * self.sign(0)
    }

    fn b(&self, block: usize, k: usize, j: usize) -> f64 {
        let (l, item) = self.input_place(&self.b, block, j, k);
        let lanes = [l, l % 32, l % 32 + 32, (l + 16) % 64, l % 16, l % 16 + 16, l % 16 + 32, l % 16 + 48];
        let permutes = !self.spec.has(Flag::MixedFormats) && !self.spec.has(Flag::MatrixNeg);
        self.b.lanes[lanes[if permutes { self.blgp } else { 0 }]][item] * self.scale(1, j, k) * self.sign(1)
    }

    fn sign(&self, matrix: usize) -> f64 {
        if self.spec.has(Flag::MatrixNeg) && self.blgp >> matrix & 1 != 0 { -1.0 } else { 1.0 }
    }

    fn expected(&self) -> Items {
        let mut d = Items { format: self.c.format, lanes: self.c.lanes.clone() };
        for block in 0..self.blocks {
            let column = |j| (0..self.k).map(|k| self.b(block, k, j)).collect();
            let columns: Vec<Vec<f64>> = (0..self.m).map(column).collect();
            for i in 0..self.m {
                let row: Vec<f64> = (0..self.k).map(|k| self.a(block, i, k)).collect();
                for (j, column) in columns.iter().enumerate() {
                    let (lane, item) = self.output_place(block, i, j);
                    d.lanes[lane][item] *= self.sign(2);
                    d.lanes[lane][item] += row.iter().zip(column).map(|(a, b)| a * b).sum::<f64>();
                }
            }
        }
        d
    }

    fn check(&self, target: &'static Target) {
        let (line, [a, b, c, d]) = (self.line(), self.registers());
        let program = assemble(&line, target);
        let dispatch = Dispatch::new(&program, Launch::default()).expect("the launch is valid");
        let group = run_wave(&dispatch, |wave| {
            write_pair(wave, Reg::EXEC, 0x00ff_0000_0000_0001);
            for (items, registers) in [(&self.a, a), (&self.b, b), (&self.c, c)] {
                items.load(wave, registers, target);
            }
            for (reg, row) in singles(Reg::vector(0, 2)).zip(&self.controls) {
                row.iter().enumerate().for_each(|(lane, &word)| _ = wave.write(reg, lane, word));
            }
        });
        let (wave, expected) = (&group.waves()[0], self.expected());
        for lane in 0..LANES {
            // The reference does not keep the sign of a zero.
            let word = |reg| wave.read(reg, lane).filter(|&word| word != 1 << 31).unwrap_or(0);
            let found: Vec<u32> = singles(d).map(word).collect();
            assert_eq!(found, expected.words(lane, target), "{}: lane {lane} of `{line}`", target.name);
            assert!(singles(d).all(|reg| wave.garbage(reg, lane) == Some(0)));
        }
    }
}

fn check_rows(rounds: usize) {
    let mut random = Random::seed_from_u64(0);
    for spec in Spec::all().iter().filter(|spec| spec.format == Format::Matrix) {
        let chips: Vec<_> = CHIPS.map(chip).into_iter().filter(|target| spec.exists_on(target)).collect();
        for _ in 0..rounds * if spec.has(Flag::MixedFormats) { 3 } else { 1 } {
            Case::new(spec, &mut random).check(pick(&mut random, &chips));
        }
    }
}

#[test]
fn every_row_follows_the_manuals_layouts() {
    check_rows(1);
}

#[test]
#[ignore = "needs an optimised build"]
fn so_it_does_with_many_modifiers_on_every_chip() {
    check_rows(24);
}

#[test]
#[ignore = "needs clang-22"]
fn compiled_tiled_multiplications_match_plain_loops() {
    const N: usize = 128;
    let mut random = Random::seed_from_u64(0);
    let [a, b] = [0; 2].map(|_| (0..N * N).map(|_| random.random_range(-4..=4) as f32).collect::<Vec<f32>>());
    let element = |at: usize| (0..N).map(|k| a[at / N * N + k] * b[k * N + at % N]).sum::<f32>();
    let expected: Vec<f32> = (0..N * N).map(element).collect();
    let buffer = |values: &[f32]| Arg::Buffer(values.iter().flat_map(|value| value.to_le_bytes()).collect());
    for (name, kernels) in CHIPS.into_iter().zip([4, 6, 6, 10]) {
        let command =
            format!("clang-22 -x cl -target amdgcn-amd-amdhsa -mcpu={name} -nogpulib -O2 -S -o - -");
        let program = assemble(&tool(&command, include_str!("multiply.cl")), chip(name));
        let names: Vec<_> = program
            .functions
            .iter()
            .map(|function| &function.name)
            .filter(|name| name.starts_with("tile"))
            .collect();
        assert_eq!(names.len(), kernels, "{names:?}");
        for kernel in names {
            let tiles = N as u32 / if kernel.starts_with("tile32") { 32 } else { 16 };
            let args = vec![buffer(&a), buffer(&b), buffer(&[0.0; N * N])];
            let bytes = run_kernel(
                &program,
                kernel,
                Launch { groups: Some([tiles, tiles, 1]), args, ..Launch::default() },
            );
            let found = bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word));
            assert!(found.eq(expected.iter().copied()), "{kernel} on {name}");
        }
    }
}
