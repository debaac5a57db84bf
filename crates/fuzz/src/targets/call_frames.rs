//! Unwinds through a real program whose `.eh_frame` or `.debug_frame` is the input, after a byte that
//! chooses the program.

use std::ops::Range;
use std::sync::LazyLock;

use object::{Object, ObjectSection};
use symbols::Frame;

use crate::fixtures;
use crate::input::Input;
use crate::made_up_thread::MadeUpThread;

/// Each file, and where the section is in it.
static FILES: LazyLock<[(Vec<u8>, Range<usize>); 3]> = LazyLock::new(|| {
    let host = || fixtures::of_wavebreak("values/optimised.c").flags("-O2");
    let gpu = fixtures::for_gpu("symbols/tests/programs/heterogeneous.s", "gfx906");
    let without_tables = host().flags("-fno-asynchronous-unwind-tables");
    [(host(), ".eh_frame"), (without_tables, ".debug_frame"), (gpu, ".debug_frame")].map(
        |(build, name)| {
            let file = std::fs::read(build.compile().path()).unwrap();
            let parsed = object::File::parse(&*file).unwrap();
            let (start, size) = parsed.section_by_name(name).unwrap().file_range().unwrap();
            (file, start as usize..(start + size) as usize)
        },
    )
});

pub fn seeds() -> Vec<Vec<u8>> {
    (0..).zip(&*FILES).map(|(kind, (file, at))| [&[kind], &file[at.clone()]].concat()).collect()
}

pub fn run(input: &[u8]) -> bool {
    let mut input = Input(input);
    let (mut file, section) = input.pick(&*FILES).clone();
    let new = input.take(section.len());
    file[section][..new.len()].copy_from_slice(new);
    let mut thread = MadeUpThread::in_file(file, false);
    let mut deepest = 0;
    for pc in thread.code.clone().step_by(thread.code.clone().count().div_ceil(16)) {
        thread.pc = pc;
        let frames =
            std::iter::successors(Frame::innermost(&thread).ok(), |it| it.caller(&thread).ok()?);
        for (level, frame) in frames.take(6).enumerate() {
            let _ = [3, 6, 7, 17, 65, 2560, 2600].map(|number| frame.register(&thread, number));
            deepest = deepest.max(level);
        }
    }
    deepest > 1
}
