//! Long use and sudden ends. `make test` runs a few rounds of each, and `make soak` all of them.

mod attaching;
mod busy;
mod editor;
#[expect(dead_code, reason = "these tests use only a part of it")]
#[path = "../e2e/harness.rs"]
mod harness;
mod kills;
mod leftovers;
mod ordinary_user;
mod reruns;

/// How often to do something: `full` times under `WAVEBREAK_SOAK=full`.
fn rounds(quick: usize, full: usize) -> usize {
    if std::env::var("WAVEBREAK_SOAK").is_ok_and(|size| size == "full") { full } else { quick }
}

/// Where the random choices start.
fn seed() -> u64 {
    std::env::var("WAVEBREAK_SOAK_SEED").map_or(1, |text| text.parse().unwrap())
}
