//! Decodes, prints and runs GPU code, which must do the same in translated blocks as in single steps.
//!
//! The input's first four bytes choose the architecture, the host's vector instructions, the first
//! state and the mode. What does not decode is dropped, and after a fault the wave goes on.

use std::collections::HashSet;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use isa::Arch;
use wave::{Apertures, Code, Environment, Mapping, Memory, Region, Simd, Wave, Yield};

use crate::input::Input;
use crate::{Draw, fixtures};

const CODE: u64 = 0x1234_0000_1000;
/// Its halves are equal, so any pair of registers can point into it.
const GLOBAL: u64 = 0x1000_0000_1000;
const MEMORY_WORDS: u64 = 512;
const BUDGET: u64 = 100;
const S_ENDPGM: u32 = 0xbf81_0000;

static WAVES: LazyLock<Vec<Wave>> = LazyLock::new(|| (0..8).map(first_state).collect());

fn first_state(seed: u64) -> Wave {
    let (random, mut wave) = (&mut Rng::with_seed(seed), Wave::new(102, 256).with_agprs(256));
    wave.set_exec([u64::MAX, 1, random.u64(..), 0][seed as usize % 4]);
    wave.set_vcc(random.u64(..));
    wave.set_m0(random.u64(..) as u32 >> (4 * seed));
    wave.set_flat_scratch(GLOBAL);
    let mut value = |number: usize, lane: usize| match (number + seed as usize) % 6 {
        0 => GLOBAL as u32 + 8 * lane as u32,
        1 => GLOBAL as u32,
        2 => random.usize(..4200) as u32,
        3 => *random.pick(&[0, 1 << 31, u32::MAX, u32::MAX >> 1, 0x7f80_0000, 0x3f80_0000, 1]),
        _ => random.u64(..) as u32,
    };
    (0..).zip(wave.sgprs_mut()).for_each(|(number, word)| *word = value(number, 0));
    for (number, lanes) in wave.vgprs_mut().iter_mut().enumerate() {
        *lanes = std::array::from_fn(|lane| value(number, lane));
    }
    wave
}

/// Pieces of GCC's code, and every opcode that random words decode to.
pub fn seeds() -> Vec<Vec<u8>> {
    let program = fixtures::of_wavebreak("kernels.c").offload("gfx906").flags("-O0").compile();
    let image = fixtures::open(program.path()).gpu_images()[0].module.clone();
    let (mut code, random) = (vec![0; 8192], &mut Rng::with_seed(0));
    image.read(image.text_range().unwrap().start, &mut code).unwrap();
    let mut programs: Vec<_> = code.chunks(128).map(|piece| (1, piece.to_vec())).collect();

    let mut seen = HashSet::new();
    for (number, arch) in Arch::ALL.into_iter().enumerate().rev() {
        // Most reserved bits are low in each half, and have to be zero.
        let words =
            (0..100_000).map(|_| random.u64(..) & (random.u64(..) & random.u64(..) | 0xffff_ff00));
        let instructions = words.map(u64::to_le_bytes).filter_map(|bytes| {
            let it = isa::decode(arch, &bytes).ok()?;
            seen.insert(it.row.opcode).then(|| bytes[..it.size].to_vec())
        });
        programs
            .extend(Vec::from_iter(instructions).chunks(8).map(|it| (number as u8, it.concat())));
    }
    let seed = |(arch, code): (u8, Vec<u8>)| [vec![arch], random.bytes(2), vec![0], code].concat();
    programs.into_iter().map(seed).collect()
}

struct Global(Vec<AtomicU64>);

impl Memory for Global {
    fn resolve(&self, address: u64) -> Mapping<'_> {
        match address.wrapping_sub(GLOBAL) < 8 * MEMORY_WORDS {
            true => Mapping::Direct(Region::from_words(GLOBAL, &self.0)),
            false => Mapping::Refused,
        }
    }

    fn read(&self, _: u64, _: &mut [u8]) -> bool {
        false
    }

    fn write(&self, _: u64, _: &[u8]) -> bool {
        false
    }

    fn update(&self, _: u64, _: &mut [u8], _: &mut dyn FnMut(&mut [u8])) -> bool {
        false
    }
}

struct Outcome {
    stops: Vec<(u64, Yield)>,
    wave: Wave,
    global: Vec<u64>,
    lds: Vec<u8>,
}

type Pace = fn(&mut Wave, &Code, &mut Environment) -> Yield;

/// Runs from each of `starts` that the wave has not passed. A loop that does not end has no outcome.
fn execute(mut wave: Wave, code: &Code, starts: &[u64], pace: Pace) -> Option<Outcome> {
    let memory =
        Global((0..MEMORY_WORDS).map(|index| Rng::with_seed(index).u64(..).into()).collect());
    let (mut lds, mut stops) = (vec![0x3c; 8 * MEMORY_WORDS as usize], Vec::new());
    let (memory, apertures) = (&memory, Apertures::default());
    let mut around =
        Environment { memory, lds: &mut lds, apertures, precise_memory: true, watched: &[] };
    for &start in starts {
        if wave.pc <= start || !code.range().contains(&wave.pc) {
            wave.pc = start;
            let stop =
                Some(pace(&mut wave, code, &mut around)).filter(|it| *it != Yield::Budget)?;
            stops.push((wave.pc, stop));
        }
    }
    let global = memory.0.iter().map(|word| word.load(Relaxed)).collect();
    Some(Outcome { stops, wave, global, lds })
}

pub fn run(input: &[u8]) -> bool {
    let mut input = Input(input);
    let (arch, simd) = (*input.pick(&Arch::ALL), *input.pick(&Simd::available()));
    let mut first = input.pick(&WAVES).clone();
    let mode = u32::from(input.byte());
    // The float modes, and whether exceptions trap.
    first.mode ^= mode & 0x7f | ((mode >> 7) * (0x7f << gpu::Exceptions::MODE_SHIFT));

    let (mut bytes, mut starts) = (Vec::new(), Vec::new());
    while input.0.len() >= 4 && starts.len() < 32 {
        match isa::decode(arch, input.0) {
            // It reads the host's clock, so no two runs agree.
            Ok(instruction) if instruction.row.name == "s_memrealtime" => _ = input.take(4),
            Ok(instruction) => {
                assert!(instruction.to_string().starts_with(&instruction.mnemonic()));
                starts.push(CODE + bytes.len() as u64);
                bytes.extend(input.take(instruction.size));
            }
            Err(invalid) => drop((invalid.to_string(), input.take(4))),
        }
    }
    bytes.extend(S_ENDPGM.to_le_bytes());
    let code = Code::with_simd(arch, CODE, &bytes, simd);

    let in_blocks: Pace = |wave, code, around| wave::run(wave, code, around, BUDGET);
    let in_steps: Pace = |wave, code, around| {
        let mut stops = (0..BUDGET).map(|_| wave::step(wave, code, around));
        stops.find(|stop| *stop != Yield::Budget).unwrap_or(Yield::Budget)
    };
    let [Some(run), Some(stepped)] =
        [in_blocks, in_steps].map(|pace| execute(first.clone(), &code, &starts, pace))
    else {
        return false;
    };
    let listing = || -> String {
        let decode = |start: &u64| isa::decode(arch, &bytes[(start - CODE) as usize..]).unwrap();
        starts.iter().map(|start| format!("\n{start:#x}: {}", decode(start))).collect()
    };
    let special =
        |it: &Wave| [it.exec(), it.vcc(), it.scc().into(), it.m0().into(), it.mode.into()];
    assert_eq!(run.stops, stepped.stops, "{}", listing());
    for (part, agrees) in [
        ("special registers", special(&run.wave) == special(&stepped.wave)),
        ("scalar registers", run.wave.sgprs() == stepped.wave.sgprs()),
        ("vector registers", run.wave.vgprs() == stepped.wave.vgprs()),
        ("accumulator registers", run.wave.agprs().eq(stepped.wave.agprs())),
        ("memories", (run.global, run.lds) == (stepped.global, stepped.lds)),
    ] {
        assert!(agrees, "the {part} differ after:{}", listing());
    }
    run.wave.executed() > 1
}
