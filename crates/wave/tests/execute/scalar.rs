//! The scalar unit's arithmetic.

use fastrand::Rng;
use isa::{Encoding, Form, Row, Type};

use crate::bench::{Bench, State, registers};
use crate::model::{holds, reverse, search};
use crate::numbers::{Kind, U32, field, parse};

const RESULT: usize = 32;
/// Parts of the mnemonics that have cases among those of control.
const SPECIAL: [&str; 8] = ["pc_", "rfe", "branch", "reg", "call", "movrel", "gpr_idx", "vskip"];

pub fn cases(bench: &mut Bench) {
    use Encoding::{Sop1, Sop2, Sopc, Sopk};
    for row in bench.rows(&[Sop2, Sop1, Sopc, Sopk]) {
        match row.form {
            _ if SPECIAL.iter().any(|part| row.name.contains(part)) => {}
            Form::Constant => {
                [0xfffd, 3].into_iter().for_each(|constant| with_constant(bench, row, constant))
            }
            _ => with_registers(bench, row),
        }
    }
    bench.exact(
        "s_mov_b32 s32, 0x12345678; s_mov_b64 s[34:35], -2; s_mov_b64 s[36:37], 1.0",
        |state| {
            state.s[32] = 0x1234_5678;
            state.set_scalar(34, 4, u128::from(1f64.to_bits()) << 64 | u128::from(u64::MAX - 1));
        },
    );
    bench.exact(
        "s_mov_b32 s32, src_scc; s_mov_b32 s33, src_execz; s_mov_b64 s[34:35], src_shared_base",
        |state| {
            (state.s[32], state.s[33]) = (state.scc.into(), 0);
            state.set_scalar(34, 2, 1 << 48);
        },
    );
}

fn fill(state: &mut State, random: &mut Rng, row: &Row) {
    for (first, ty) in [(0, row.sources[0]), (4, row.sources[1]), (RESULT, row.result)] {
        state.set_scalar(
            first,
            2,
            Kind::unsigned(if ty.words() == 2 { 64 } else { 32 }).samples(random),
        );
    }
    if row.name.starts_with("s_bfe") {
        state.s[4] = (random.usize(..33) << 16 | random.usize(..64)) as u32;
    } else if random.usize(..5) == 0 {
        state.set_scalar(4, 2, state.pair(0).into());
    }
}

fn with_registers(bench: &mut Bench, row: &'static Row) {
    let operands = [(RESULT, row.result), (0, row.sources[0]), (4, row.sources[1])];
    let operands = operands
        .iter()
        .filter(|it| it.1 != Type::No)
        .map(|&(first, ty)| registers("s", first, ty.words()));
    let text = format!("{} {}", row.name, Vec::from_iter(operands).join(", "));
    bench.case(
        text,
        |state, random| fill(state, random, row),
        |state, _| {
            let sources = [0, 4].map(|first| state.pair(first).into());
            execute(state, row.name, row.result.words().into(), sources);
        },
    );
}

/// It is the instruction without the `k`, on the result's register and the constant.
fn with_constant(bench: &mut Bench, row: &'static Row, constant: u128) {
    let prepare = |state: &mut State, random: &mut Rng| {
        state.s[RESULT] = [U32.sample(random), 3, 0xfffd, 0xffff_fffd][random.usize(..4)] as u32;
    };
    bench.case(format!("{} s32, {constant:#x}", row.name), prepare, move |state, _| {
        let constant = Kind { bits: 16, ..parse(row.name).2 }.integer(constant) as u128;
        let sources = if row.name.contains("mov") {
            [constant, 0]
        } else {
            [state.s[RESULT].into(), constant]
        };
        execute(state, &row.name.replace("k_", "_"), row.result.words().into(), sources);
    });
}

fn logic(operation: &str, x: i128, y: i128) -> Option<i128> {
    Some(match operation {
        "and" => x & y,
        "or" => x | y,
        "xor" => x ^ y,
        "andn1" => !x & y,
        "andn2" => x & !y,
        "orn1" => !x | y,
        "orn2" => x | !y,
        "nand" => !(x & y),
        "nor" => !(x | y),
        "xnor" => !(x ^ y),
        _ => return None,
    })
}

fn execute(state: &mut State, mnemonic: &str, words: usize, [a, b]: [u128; 2]) {
    let (operation, to, from) = parse(mnemonic);
    let (x, y, old) = (from.integer(a), from.integer(b), i128::from(state.pair(RESULT)));
    let (width, scc) = (from.bits, state.scc);
    let count = |bits: u128| bits as u32 % width;
    let nonzero = |value: i128| (value, to.wrap(value) != 0);
    let overflows = |value: i128| (value, to.integer(value as u128) != value);
    let quads = |each: fn(u32) -> i128| {
        (0..width / 4).filter(|quad| field(a, 4 * quad, 4) != 0).map(each).sum()
    };
    let (value, flag) = match operation.split_once('_').unwrap_or((&operation, "")) {
        ("cmp", relation) => (0, holds(relation, from, [a, b, 0])),
        ("bitcmp0" | "bitcmp1", _) => (0, (x >> count(b) & 1 == 1) == operation.ends_with('1')),
        (name, kind @ ("saveexec" | "wrexec")) => {
            let before = state.exec.into();
            state.exec = logic(name, x, before).unwrap() as u64;
            (if kind == "wrexec" { state.exec.into() } else { before }, state.exec != 0)
        }
        (name, "") if let Some(value) = logic(name, x, y) => nonzero(value),
        ("add", _) => overflows(x + y),
        ("sub", _) => overflows(x - y),
        ("addc", _) => overflows(x + y + i128::from(scc)),
        ("subb", _) => overflows(x - y - i128::from(scc)),
        (shift, "add") => overflows((x << shift[4..].parse::<u32>().unwrap()) + y),
        ("min", _) => (x.min(y), x < y),
        ("max", _) => (x.max(y), x > y),
        ("mul", "hi") => ((x * y) >> 32, scc),
        ("mul", _) => (x * y, scc),
        ("mov" | "sext", _) => (x, scc),
        ("cmov", _) => (if scc { x } else { old }, scc),
        ("cselect", _) => (if scc { x } else { y }, scc),
        ("not", _) => nonzero(!x),
        ("abs", _) => nonzero(x.abs()),
        ("absdiff", _) => nonzero(from.integer((x - y) as u128).abs()),
        ("lshl", _) => nonzero(x << count(b)),
        ("lshr" | "ashr", _) => nonzero(x.div_euclid(1 << count(b))),
        ("bfm", _) => (((1 << count(a)) - 1) << count(b), scc),
        ("bfe", _) if field(b, 16, 7) == 0 => nonzero(0),
        ("bfe", _) => {
            nonzero(Kind { bits: field(b, 16, 7) as u32, ..from }.integer((x >> count(b)) as u128))
        }
        ("pack", halves) => {
            let half =
                |bits, index: usize| field(bits, 16 * u32::from(&halves[index..=index] == "h"), 16);
            ((half(a, 0) | half(b, 1) << 16) as i128, scc)
        }
        ("wqm", _) => nonzero(quads(|quad| 15 << (4 * quad))),
        ("quadmask", _) => nonzero(quads(|quad| 1 << quad)),
        ("bitreplicate", _) => ((0..32).map(|bit| ((x >> bit & 1) * 3) << (2 * bit)).sum(), scc),
        ("brev", _) => (reverse(a, width), scc),
        ("bcnt0", _) => nonzero((width - x.count_ones()).into()),
        ("bcnt1", _) => nonzero(x.count_ones().into()),
        ("ff0", _) => (search(a, 0, 0..width), scc),
        ("ff1", _) => (search(a, 1, 0..width), scc),
        ("flbit", _) => (search(a, u128::from(x >= 0), (0..width).rev()), scc),
        ("bitset0", _) => (old & !(1 << count(a)), scc),
        ("bitset1", _) => (old | 1 << count(a), scc),
        _ => panic!("no model of {mnemonic}"),
    };
    state.set_scalar(RESULT, words, value as u128);
    state.scc = flag;
}
