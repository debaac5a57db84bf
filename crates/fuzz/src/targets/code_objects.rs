//! The simulator loads the input as a code object, and starts its kernels.

use std::sync::LazyLock;

use hsa_wire::{Pool, Reply, Request, SymbolKind};
use isa::Arch;

use crate::fixtures;
use crate::simulator_client::{Client, dispatch};

/// Where an ELF header has the low byte of its flags.
const FLAGS: usize = 48;

/// For gfx906, and for the architecture whose descriptors differ most from that.
pub static IMAGES: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    ["gfx906", "gfx942"].map(|architecture| {
        let build = fixtures::for_gpu("fuzz/programs/small_kernel.c", architecture);
        std::fs::read(build.flags("-O1 -fvisibility=protected -Wl,--strip-all").compile().path())
            .unwrap()
    })
});

pub fn seeds() -> Vec<Vec<u8>> {
    assert!(IMAGES.iter().all(|image| run(image)));
    IMAGES.to_vec()
}

pub fn run(image: &[u8]) -> bool {
    let arch = image.get(FLAGS).and_then(|&flags| Arch::from_elf_flags(flags.into()));
    let client = Client::start(arch.unwrap_or(Arch::Gfx906), false);
    let Ok(Reply::Loaded { code_object, symbols, .. }) = client.load(image) else { return false };
    let kernels = symbols.iter().filter(|it| matches!(it.kind, SymbolKind::Kernel { .. }));
    let mut has_kernel = false;
    for kernel in kernels.take(2) {
        has_kernel = true;
        let arguments = client.make(Request::Allocate { pool: Pool::Shared, size: 4096 }).unwrap();
        let queue = client.make(Request::CreateQueue { agent: 0, packets: 64 }).unwrap();
        client.submit(queue, dispatch(kernel.address, arguments));
    }
    let _ = client.ask(Request::Unload { code_object });
    has_kernel
}
