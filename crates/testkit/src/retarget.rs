//! Lets tests that were written for the simulator's architectures run on another.

/// `text`, with each architecture that tests name replaced by `WAVEBREAK_TEST_ARCH`, if that is set.
pub fn retarget(text: &str) -> String {
    let chosen = std::env::var("WAVEBREAK_TEST_ARCH").ok().filter(|chosen| !chosen.is_empty());
    let named = ["gfx900", "gfx906", "gfx908", "gfx90a", "gfx942"];
    let replace = |chosen: String| {
        named.iter().fold(text.to_owned(), |text, name| text.replace(name, &chosen))
    };
    chosen.map_or_else(|| text.into(), replace)
}
