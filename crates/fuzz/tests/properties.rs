//! Runs every fuzz target on the same mutants of its seeds each time. `FUZZ_TARGET` picks one.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use fuzz::{Draw, Mutator, TARGETS};

/// Wavebreak catches some panics, and has others on threads of its own.
static HAS_PANICKED: AtomicBool = AtomicBool::new(false);

#[test]
fn no_mutant_harms_a_target() {
    let usual_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        HAS_PANICKED.store(true, Relaxed);
        usual_hook(panic);
    }));
    let chosen = std::env::var("FUZZ_TARGET").ok();
    for target in TARGETS.iter().filter(|it| chosen.as_ref().is_none_or(|name| name == it.name)) {
        let (name, mutator, random) = (target.name, Mutator::new(target), &mut Rng::with_seed(1));
        let gets_deep = |_: &usize| {
            let mut input = random.pick(&mutator.seeds).clone();
            for _ in 0..=random.usize(..3) {
                input = mutator.mutate(&input, random);
            }
            let outcome = std::panic::catch_unwind(|| (target.run)(&input));
            assert!(!HAS_PANICKED.load(Relaxed), "{name} fails on \"{}\"", input.escape_ascii());
            outcome.unwrap()
        };
        let deep = (0..target.rounds).filter(gets_deep).count();
        println!("{name}: {deep} of {} mutants got past the first checks", target.rounds);
        assert!(deep * 20 >= target.rounds, "{name} tests too little");
    }
}
