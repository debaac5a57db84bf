//! An observer changes nothing, whatever the instruction and whatever MODE holds.
//!
//! The fuzzer has no observer, and starts with few bits of MODE and with all registers.

use fastrand::Rng;
use isa::{Arch, Instruction};
use wave::{Code, Observer, Pace, RegisterSet, Seen, Touch, Translations, Values, Yield};

use crate::bench::{BUDGET, CODE, GLOBAL, MEMORY_SIZE, State, run, run_by};

/// The top bits of the encodings that random words seldom hit.
const RARE: [u32; 8] = [0xbe80, 0xbf00, 0xbf80, 0xc000, 0xd380, 0xd3c0, 0xd800, 0xdc00];
const S_ENDPGM: u32 = 0xbf81_0000;

#[derive(Default)]
struct Counter {
    touches: usize,
    needs_attention: bool,
}

impl Observer for Counter {
    fn touch(&mut self, _: &Touch) {
        self.touches += 1;
    }

    fn call(&mut self, _: u64) {}

    fn jump(&mut self, _: u64) {}

    fn meet(&mut self) {}

    fn needs_attention(&self) -> bool {
        self.needs_attention
    }

    fn followed(&self) -> Option<&RegisterSet> {
        None
    }

    fn follow(&mut self, _: u64, _: &Instruction, _: Values) -> bool {
        false
    }
}

/// Any instruction but the one that reads the host's clock, and a program of it alone.
fn any_program(arch: Arch, random: &mut Rng) -> (Instruction, Code) {
    loop {
        let top = [0, u64::from(RARE[random.usize(..RARE.len())]) << 16][random.usize(..2)];
        let mask = if top == 0 { u64::MAX } else { !0xff80_0000 | (random.u64(..) & 0x0180_0000) };
        let bytes = (random.u64(..) & mask | top).to_le_bytes();
        if let Ok(instruction) = isa::decode(arch, &bytes)
            && instruction.row.name != "s_memrealtime"
        {
            let program = [&bytes[..instruction.size], &S_ENDPGM.to_le_bytes()].concat();
            return (instruction, Code::new(arch, CODE, &program));
        }
    }
}

#[test]
fn an_observed_wave_does_the_same() {
    const NEAR_THE_END: u32 = GLOBAL as u32 + MEMORY_SIZE as u32 - 12;
    let (random, mut counter, mut ended) = (&mut Rng::with_seed(7), Counter::default(), 0);
    for arch in Arch::ALL.into_iter().cycle().take(200) {
        let exec = random.u64(..);
        let mut state = State::random(random, exec);
        let words = state.s.iter_mut().chain(state.v.as_flattened_mut());
        for word in words.filter(|word| **word % 2 == 0) {
            *word =
                [(GLOBAL >> 32) as u32, NEAR_THE_END + *word % 16, *word % 64][*word as usize % 3];
        }
        for _ in 0..50 {
            let (instruction, code) = any_program(arch, random);
            let mode = [state.mode, random.u64(..) as u32][random.usize(..2)];
            let before = State { mode, m0: random.u64(..) as u32, ..state.clone() };
            counter.needs_attention = random.usize(..2) == 0;
            let observed = run_by(before.clone(), |wave, around| {
                let wave = (wave, &mut Seen::default());
                Translations::default().run(wave, &code, around, &mut counter, Pace::Run(BUDGET))
            });
            let difference = observed.difference(&run(&code, before));
            assert_eq!(difference, None, "{instruction} in mode {mode:#x}");
            ended += usize::from(observed.outcome == Yield::End);
        }
    }
    assert!(ended > 5000 && counter.touches > 500, "{ended} and {}", counter.touches);
}
