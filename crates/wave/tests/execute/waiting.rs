//! The barriers and semaphores that waves of different workgroups share, and halted waves.

use std::sync::Arc;

use gpu::Fault;
use isa::Arch;
use wave::{Code, GlobalSync, Wave, Yield};

use crate::bench::{Bench, CODE, Global};

pub fn cases(bench: &mut Bench) {
    let with_datum = ["init", "sema_br", "barrier"].map(|name| (name, "v0"));
    let without = ["sema_v", "sema_p", "sema_release_all"].map(|name| (name, ""));
    for (name, datum) in with_datum.into_iter().chain(without) {
        bench.exact(format!("ds_gws_{name} {datum} gds"), move |state| {
            let mnemonic = format!("ds_gws_{name}");
            state.outcome = Yield::Fault(Fault::Instruction { pc: CODE, mnemonic });
        });
    }
}

/// Starts a wave for each program in turn, with its datum in the first active lane of `v0`, and
/// requires that so many of all the waves are then held up.
fn transcript(steps: &[(&str, u32, usize)]) {
    let mut bench = Bench::new(Arch::Gfx90a);
    steps.iter().for_each(|step| bench.exact(step.0, |_| ()));
    let (unit, mut waves) = (Arc::new(GlobalSync::default()), Vec::new());
    for (bytes, (text, datum, held)) in bench.assemble().iter().zip(steps) {
        let mut wave = Wave::new(0, 1).with_global_sync(Some(unit.clone()));
        (wave.pc, wave.vgprs_mut()[0][4]) = (CODE, *datum);
        wave.set_exec(0xf0);
        waves.insert(0, (wave, Code::new(Arch::Gfx90a, CODE, bytes)));
        waves.retain_mut(|(wave, code)| {
            let mut outcomes = std::iter::repeat_with(|| {
                wave::run(wave, code, &mut Global::default().with_lds(&mut []), 10)
            });
            outcomes.find(|outcome| matches!(outcome, Yield::Held | Yield::End))
                == Some(Yield::Held)
        });
        assert_eq!(waves.len(), *held, "after {text}");
    }
}

#[test]
fn a_barrier_opens_for_the_last_wave_which_sets_its_next_count() {
    let barrier = "ds_gws_barrier v0 offset:3 gds";
    transcript(&[
        ("ds_gws_init v0 offset:3 gds", 2, 0),
        (barrier, 9, 1),
        ("ds_gws_barrier v0 offset:4 gds", 0, 1),
        ("s_mov_b32 m0, 0x20000; ds_gws_barrier v0 offset:1 gds", 9, 2),
        (barrier, 1, 0),
        (barrier, 1, 1),
        (barrier, 1, 0),
    ]);
}

#[test]
fn a_semaphore_releases_waves_that_wait_or_come_later() {
    let acquire = "ds_gws_sema_p gds";
    transcript(&[
        ("ds_gws_init v0 gds", 1, 0),
        (acquire, 0, 0),
        (acquire, 0, 1),
        (acquire, 0, 2),
        ("ds_gws_sema_v gds", 0, 1),
        ("ds_gws_sema_br v0 gds", 3, 0),
        (acquire, 0, 0),
        (acquire, 0, 0),
        (acquire, 0, 1),
        (acquire, 0, 2),
        ("ds_gws_sema_release_all gds", 0, 0),
        (acquire, 0, 1),
    ]);
}

#[test]
fn a_halted_wave_stays_so() {
    transcript(&[("s_sethalt 1", 0, 1), ("s_sendmsghalt 1", 0, 2), ("s_sethalt 0", 0, 2)]);
}
