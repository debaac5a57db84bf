//! Products of matrices. The model goes from an element to its place, as AMD documents the layout.

use fastrand::Rng;
use isa::{Arch, Encoding, Row};
use wave::LANES;

use crate::bench::{A0, Bench, State, registers};
use crate::numbers::{Kind, field, replace};

const A: usize = 0;
const B: usize = 4;
const INDICES: usize = 8;
const C: usize = A0;
const D: usize = A0 + 32;

/// What a mnemonic such as `v_mfma_f32_16x16x4f16` says.
#[derive(Clone, Copy)]
struct Shape {
    size: usize,
    depth: usize,
    blocks: usize,
    result: Kind,
    inputs: [Kind; 2],
    is_sparse: bool,
}

impl Shape {
    fn of(row: &Row) -> Self {
        let parts: Vec<_> = row.name.split('_').collect();
        let (size, rest) = parts[3].split_once('x').unwrap();
        let rest = rest.split_once('x').unwrap().1;
        let (depth, glued) = rest.split_at(rest.find(char::is_alphabetic).unwrap_or(rest.len()));
        let kinds: Vec<_> =
            [glued].iter().chain(&parts[4..]).filter_map(|part| Kind::named(part)).collect();
        let (size, result) = (size.parse().unwrap(), Kind::named(parts[2]).unwrap());
        let blocks = usize::from(row.result.words()) / result.words() * LANES / (size * size);
        let inputs = [kinds[0], kinds[kinds.len() - 1]];
        Self {
            size,
            depth: depth.parse().unwrap(),
            blocks,
            result,
            inputs,
            is_sparse: parts[1] == "smfmac",
        }
    }

    /// The lane, and the index there, of an input whose rows hold `depth` elements.
    fn input(self, depth: usize, block: usize, row: usize, k: usize) -> (usize, usize) {
        let each = depth * self.size * self.blocks / LANES;
        (k / each * self.size * self.blocks + block * self.size + row, k % each)
    }

    fn output(self, block: usize, i: usize, j: usize) -> (usize, usize) {
        let (size, height) = (self.size, if self.result.bits == 64 { 1 } else { 4 });
        let (stripes, side_by_side) = (LANES / size, LANES.div_ceil(size * size / height));
        let index = block * (size * size / LANES) + i / (height * stripes) * height + i % height;
        ((block % side_by_side + i / height % stripes * side_by_side) * size + j, index)
    }
}

fn element(state: &State, first: usize, kind: Kind, (lane, index): (usize, usize)) -> f64 {
    let bit = index * kind.bits as usize;
    kind.real(state.get(first + bit / 32, kind.words(), lane) >> (bit % 32))
}

/// Small whole numbers, whose sums are exact however they are rounded.
fn fill(state: &mut State, random: &mut Rng, first: usize, words: usize, kind: Kind) {
    for (lane, bit) in (0..LANES)
        .flat_map(|lane| (0..32 * words).step_by(kind.bits as usize).map(move |bit| (lane, bit)))
    {
        let (register, value) = (first + bit / 32, kind.encode(random.usize(..15) as f64 - 7.0));
        state.set(
            register,
            kind.words(),
            lane,
            replace(state.get(register, kind.words(), lane), bit as u32 % 32, kind.bits, value),
        );
    }
}

/// How the sources are changed.
#[derive(Clone, Copy, Default)]
struct Options {
    cbsz: usize,
    abid: usize,
    blgp: usize,
    negates_a: bool,
    adds_constant: bool,
}

pub fn cases(bench: &mut Bench) {
    for row in bench.rows(&[Encoding::Mai]).filter(|row| row.name.contains("mfma")) {
        let (shape, plain) = (Shape::of(row), Options::default());
        let changed = match shape {
            Shape { is_sparse: true, .. } => Options { abid: 1, ..plain },
            _ if shape.result.bits == 64 => {
                Options { negates_a: bench.arch >= Arch::Gfx942, adds_constant: true, ..plain }
            }
            _ => {
                let shares = usize::from(shape.blocks > 1);
                Options {
                    cbsz: shares,
                    abid: shares,
                    blgp: 1 + usize::from(row.number) % 7,
                    adds_constant: bench.arch > Arch::Gfx908,
                    ..plain
                }
            }
        };
        [plain, changed].into_iter().for_each(|options| case(bench, row, shape, options));
    }
}

fn case(bench: &mut Bench, row: &'static Row, shape: Shape, options: Options) {
    let [a, b] =
        [(A, 0), (B, 1)].map(|(first, index)| registers("v", first, row.sources[index].words()));
    let [c, d] = [C, D].map(|first| registers("a", first - A0, row.result.words()));
    let two = if shape.result.is_float() { "2.0" } else { "2" };
    let c = if shape.is_sparse {
        "v8"
    } else if options.adds_constant {
        two
    } else {
        &c
    };
    let mut text =
        format!("{} {d}, {a}, {b}, {c} cbsz:{} abid:{}", row.name, options.cbsz, options.abid);
    text += &if options.blgp > 0 { format!(" blgp:{}", options.blgp) } else { String::new() };
    text += if options.negates_a { " neg:[1,0,0]" } else { "" };
    let prepare = move |state: &mut State, random: &mut Rng| {
        for (first, words, kind) in
            [(A, 4, shape.inputs[0]), (B, 4, shape.inputs[1]), (C, 64, shape.result)]
        {
            fill(state, random, first, words, kind);
        }
    };
    bench.case(text, prepare, move |state, _| {
        let (before, size, words) = (state.clone(), shape.size, shape.result.words());
        for (block, i, j) in
            (0..shape.blocks * size * size).map(|n| (n / size / size, n / size % size, n % size))
        {
            let place = shape.output(block, i, j);
            let start = if options.adds_constant {
                2.0
            } else {
                element(&before, if shape.is_sparse { D } else { C }, shape.result, place)
            };
            let sum = start + product(&before, shape, options, [block, i, j]);
            state.set(D + place.1 * words, words, place.0, shape.result.encode(sum));
        }
    });
}

fn product(state: &State, shape: Shape, options: Options, [block, i, j]: [usize; 3]) -> f64 {
    let stored = shape.depth / (1 + usize::from(shape.is_sparse));
    let from_block = if options.cbsz > 0 { block / 2 * 2 + options.abid } else { block };
    let term = |k: usize| {
        let place = shape.input(stored, from_block, i, k);
        let set = options.abid * 64 / shape.inputs[0].bits as usize;
        let chosen =
            || field(state.v[INDICES][place.0].into(), 2 * (set + place.1) as u32, 2) as usize;
        let (lane, index) = shape.input(
            shape.depth,
            block,
            j,
            if shape.is_sparse { k / 2 * 4 + chosen() } else { k },
        );
        let quarters = [
            [0, 1, 2, 3],
            [0, 1, 0, 1],
            [2, 3, 2, 3],
            [1, 2, 3, 0],
            [0; 4],
            [1; 4],
            [2; 4],
            [3; 4],
        ];
        let lane = quarters[options.blgp][lane / 16] * 16 + lane % 16;
        element(state, A, shape.inputs[0], place)
            * element(state, B, shape.inputs[1], (lane, index))
    };
    (0..stored).map(term).sum::<f64>() * if options.negates_a { -1.0 } else { 1.0 }
}
