//! What needs AMD's library, which `make test-oracles` has installed, beside the shared scenarios.

mod architectures;
mod cores;
mod detaching;
#[expect(dead_code, reason = "these tests use only a part of it")]
#[path = "../e2e/harness.rs"]
mod harness;
mod headers;
#[path = "../e2e/saved_waves.rs"]
mod saved_waves;

use std::path::PathBuf;

fn installed(name: &str) -> PathBuf {
    let folder = std::env::var("WAVEBREAK_ORACLES").expect("run this through `make test-oracles`");
    PathBuf::from(folder).join("dbgapi").join(name)
}
