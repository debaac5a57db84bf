//! No program, however wrong, harms the interpreter.

use isa::Arch;
use wave::{Code, Yield};

use crate::bench::{CODE, GLOBAL, State, run};
use crate::numbers::Random;

/// The top bits of the encodings that random words seldom hit.
const RARE: [u32; 8] = [0xbe80, 0xbf00, 0xbf80, 0xc000, 0xd380, 0xd3c0, 0xd800, 0xdc00];

#[test]
fn random_instructions_end_or_fault() {
    let (mut random, mut ended) = (Random(7), 0);
    for arch in Arch::ALL.into_iter().cycle().take(400) {
        let exec = random.next();
        let mut state = State::random(&mut random, exec);
        // Half of the registers point near the end of memory.
        for word in
            state.s.iter_mut().chain(state.v.as_flattened_mut()).filter(|word| **word % 2 == 0)
        {
            *word = [(GLOBAL >> 32) as u32, GLOBAL as u32 + 8180 + *word % 16, *word % 64]
                [*word as usize % 3];
        }
        for _ in 0..50 {
            let bytes = loop {
                let top = [0, u64::from(RARE[random.below(RARE.len())]) << 16][random.below(2)];
                let mask =
                    if top == 0 { u64::MAX } else { !0xff80_0000 | (random.next() & 0x0180_0000) };
                let bytes = (random.next() & mask | top).to_le_bytes();
                if let Ok(instruction) = isa::decode(arch, &bytes) {
                    break [&bytes[..instruction.size], &0xbf81_0000_u32.to_le_bytes()].concat();
                }
            };
            let mut before = state.clone();
            (before.mode, before.m0) =
                ([0x3f0, random.next() as u32][random.below(2)], random.next() as u32);
            ended += usize::from(run(&Code::new(arch, CODE, &bytes), before).outcome == Yield::End);
        }
    }
    assert!(ended > 10_000, "{ended}");
}
