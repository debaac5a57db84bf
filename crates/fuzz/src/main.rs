//! Runs the target that `FUZZ_TARGET` names under libFuzzer, with its seeds added to `FUZZ_CORPUS`.
//! Without a name, it lists the targets.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use fastrand::Rng;
use fuzz::{Mutator, TARGETS, Target};
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let Ok(name) = std::env::var("FUZZ_TARGET") else {
        TARGETS.iter().for_each(|target| println!("{}", target.name));
        std::process::exit(0)
    };
    TARGETS.iter().find(|target| target.name == name).expect("no target has that name")
});
static MUTATOR: LazyLock<Mutator> = LazyLock::new(|| Mutator::new(*TARGET));

fn write_seeds() {
    // Programs are compiled here, where libFuzzer does not take that for a hang.
    let seeds = &MUTATOR.seeds;
    let Some(corpus) = std::env::var_os("FUZZ_CORPUS") else { return };
    for (number, seed) in seeds.iter().enumerate() {
        std::fs::write(Path::new(&corpus).join(format!("seed-{number}")), seed).unwrap();
    }
}

fuzz_target!(init: write_seeds(), |input: &[u8]| {
    (TARGET.run)(input);
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut random = Rng::with_seed(seed.into());
    // libFuzzer's own changes follow the program's comparisons, but seldom leave a word whole.
    if random.usize(..if TARGET.is_text { 4 } else { 2 }) == 0 {
        return fuzzer_mutate(data, size, max_size);
    }
    let mutant = MUTATOR.mutate(&data[..size], &mut random);
    let size = mutant.len().min(max_size);
    data[..size].copy_from_slice(&mutant[..size]);
    size
});
