//! Opens a real core of a kernel whose notes are edited: the kernel's, AMD's and Wavebreak's own.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use object::LittleEndian as LE;
use object::elf::{FileHeader64, PT_NOTE};
use object::read::elf::{FileHeader, ProgramHeader};

use crate::edits::{self, Memory};
use crate::{fixtures, session};

const QUESTIONS: &str = "info threads; bt; info locals; why; info agents; info queues; \
    info dispatches; info sharedlibrary; info proc mappings; thread 1; bt; info all-registers";

/// A copy of the core, and its first contents.
struct Scratch {
    file: File,
    path: PathBuf,
    contents: Memory,
}

thread_local!(static SCRATCH: Scratch = Scratch::new());

impl Scratch {
    fn new() -> Self {
        let core = &fixtures::IN_KERNEL.core;
        let (bytes, original) = (std::fs::read(core).unwrap(), File::open(core).unwrap());
        let contents = Memory::new(move |at, page| original.read_exact_at(page, at).is_ok());
        let segments = FileHeader64::<LE>::parse(&*bytes).unwrap().program_headers(LE, &*bytes);
        let notes = segments.unwrap().iter().find(|it| it.p_type(LE) == PT_NOTE).unwrap();
        assert!(contents.read(notes.p_offset(LE), &mut vec![0; notes.p_filesz(LE) as usize]));
        let (file, path) = fixtures::file_with(&bytes);
        Self { file, path, contents }
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    SCRATCH.with(|_| edits::seeds())
}

pub fn run(input: &[u8]) -> bool {
    SCRATCH.with(|Scratch { file, path, contents }| {
        let edits = contents.edit(input);
        edits.iter().for_each(|(at, bytes)| file.write_all_at(bytes, *at).unwrap());

        let mut console = session::console_for(&fixtures::IN_KERNEL);
        console.load_core(path).unwrap();
        let has_waves = console.engine().threads().iter().any(|thread| thread.is_wave());
        console.run_commands(QUESTIONS.split(';').map(String::from).collect()).unwrap();

        for (at, mut bytes) in edits {
            contents.read_original(at, &mut bytes);
            file.write_all_at(&bytes, at).unwrap();
        }
        has_waves
    })
}
