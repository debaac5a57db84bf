//! Reads the GPU's side of a real core, with edits to AMD's note and to all that it leads to: the
//! list of code objects, the queues, their packets, and the saved waves.

use std::rc::Rc;

use gpu::{AddressSpace, Device, Host, MemoryView};
use gpucore::CoreDevice;
use host::{AMD_NOTE, Core};

use crate::edits::{self, Memory};
use crate::fixtures;

/// The note is edited as if it were memory at this address.
const NOTE: u64 = 0x1000;

struct Saved {
    memory: Memory,
    note_size: usize,
}

thread_local!(static SAVED: Rc<Saved> = Saved::open());

impl Host for Saved {
    fn pid(&self) -> i32 {
        0
    }

    fn read_memory(&self, address: u64, buffer: &mut [u8]) -> bool {
        self.memory.read(address, buffer)
    }

    fn write_memory(&self, _: u64, _: &[u8]) -> bool {
        false
    }

    fn insert_breakpoint(&self, _: u64) -> bool {
        false
    }

    fn remove_breakpoint(&self, _: u64) {}
}

impl Saved {
    fn open() -> Rc<Self> {
        let core = Core::open(&fixtures::IN_KERNEL.core).unwrap();
        let note = core.notes(AMD_NOTE).next().unwrap().to_vec();
        let note_size = note.len();
        let memory = Memory::new(move |address, page| {
            if address == NOTE {
                page[..note_size].copy_from_slice(&note);
                return true;
            }
            // What the simulator makes up for a core need not fill its last page.
            let words = (address..).step_by(8).zip(page.chunks_mut(8));
            words.filter_map(|(at, word)| core.read_memory(at, word).ok()).count() > 0
        });
        let saved = Rc::new(Self { memory, note_size });
        assert!(saved.inspect());
        saved
    }

    fn inspect(self: &Rc<Self>) -> bool {
        let mut note = vec![0; self.note_size];
        self.memory.read(NOTE, &mut note);
        let Ok(device) = CoreDevice::open(self.clone(), &note) else { return false };
        let _ = device.agents();
        let waves = device.waves().unwrap();
        for wave in waves.iter().take(8).map(|wave| wave.id) {
            for register in device.registers(wave).unwrap() {
                assert_eq!(device.read_register(wave, register.id).unwrap().len(), register.size);
            }
            for space in (0..7).map(AddressSpace) {
                let view = MemoryView::Lane { wave, lane: 63, space };
                let _ = device.read_memory(view, 6, &mut [0; 8]);
            }
        }
        !waves.is_empty()
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    SAVED.with(|_| edits::seeds())
}

pub fn run(input: &[u8]) -> bool {
    SAVED.with(|saved| {
        saved.memory.edit(input);
        saved.inspect()
    })
}
