//! Writes to watched memory.

use fastrand::Rng;
use gpu::Origin;
use isa::Arch;
use wave::{ADDRESS_WATCH, Code, Raised, Yield};

use crate::bench::{BUDGET, Bench, CODE, GLOBAL, MEMORY_SIZE, State, run_by};

#[test]
fn every_kind_of_write_stops_the_wave() {
    /// A buffer of words, whose formatted accesses take the first component.
    const BUFFER: u128 = GLOBAL as u128 | (MEMORY_SIZE as u128) << 64 | 0x2_4004 << 96;
    let writes = [
        "global_store_dword v0, v1, s[0:1]",
        "global_atomic_add v0, v1, s[0:1]",
        "buffer_store_dword v1, off, s[0:3], 0",
        "buffer_store_format_x v1, off, s[0:3], 0",
        "buffer_store_lds_dword s[0:3], 0 lds",
        "s_store_dword s4, s[0:1], 0",
        "s_atomic_add s4, s[0:1], 0",
    ];
    let mut bench = Bench::new(Arch::Gfx906);
    writes.into_iter().for_each(|write| bench.exact(write, |_| ()));
    let mut state = State::random(&mut Rng::with_seed(3), 1);
    (state.v[0][0], state.mode) = (0, state.mode | ADDRESS_WATCH);
    state.set_scalar(0, 4, BUFFER);
    let raised = Raised { origin: Origin { pc: CODE, lanes: 1 }, watches: 2, ..Raised::default() };
    for (write, bytes) in writes.into_iter().zip(bench.assemble()) {
        let code = Code::new(bench.arch, CODE, &bytes);
        let after = run_by(state.clone(), |wave, around| {
            around.watched = &[GLOBAL + 4..GLOBAL + 8, GLOBAL + 3..GLOBAL + 4];
            wave::run(wave, &code, around, BUDGET)
        });
        assert_eq!(after.outcome, Yield::Raised(raised), "{write}");
    }
}
