//! DWARF expressions, which fill the holes in `locations.s`.
//!
//! The input is a byte that chooses the machine and the compiler, three expressions that each follow
//! their length, and a variable's location. That can lead to the three: another variable's location,
//! the frame base, and what the caller has passed.

use std::sync::LazyLock;

use symbols::{AddressSpace, Attribute, Context, Die, Frame, Location, Scope, dw};
use testkit::{Build, Program};

use crate::fixtures;
use crate::input::Input;
use crate::made_up_thread::MadeUpThread;

const HOLE: [u8; 64] = [dw::DW_OP_nop.0; 64];
const PRODUCER: &[u8] = b"GNU C17";

static PROGRAM: LazyLock<Program> = LazyLock::new(|| {
    let flags = "-g0 -nostdlib -static -Wl,-z,noseparate-code,-z,noexecstack";
    Build::new(fixtures::path("fuzz/programs/locations.s")).flags(flags).compile()
});

/// The file, and the offsets of its producer's name and of its holes.
static TEMPLATE: LazyLock<(Vec<u8>, usize, Vec<usize>)> = LazyLock::new(|| {
    let file = std::fs::read(PROGRAM.path()).unwrap();
    let places = |part| (0..file.len()).filter(|&at| file[at..].starts_with(part)).collect();
    let (producers, holes): (Vec<_>, _) = (places(PRODUCER), places(&HOLE));
    (file, producers[0], holes)
});

fn locations_under(die: &Die) -> Vec<Vec<u8>> {
    let own = match die.attribute(dw::DW_AT_location) {
        Some(Attribute::Expression(it)) if it.bytes().len() < HOLE.len() => Some(it.bytes().into()),
        _ => None,
    };
    own.into_iter().chain(die.children().iter().flat_map(locations_under)).collect()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let of_gcc = fixtures::of_wavebreak("values/optimised.c").flags("-O2").compile();
    let of_amd = fixtures::for_gpu("symbols/tests/programs/heterogeneous.s", "gfx906").compile();
    let mut seeds = Vec::new();
    for (kind, program) in [(0, &*PROGRAM), (1, &PROGRAM), (0, &of_gcc), (3, &of_amd)] {
        let module = fixtures::open(program.path());
        let code = module.text_range().unwrap();
        let unit = (0..code.end.0 - code.start.0).find_map(|at| module.unit_at(code.start + at));
        let start = [kind, 1, dw::DW_OP_lit8.0, 1, dw::DW_OP_call_frame_cfa.0, 1, dw::DW_OP_lit7.0];
        seeds.extend(locations_under(&unit.unwrap()).iter().map(|it| [&start, &it[..]].concat()));
    }
    seeds
}

pub fn run(input: &[u8]) -> bool {
    let (mut input, (mut file, producer, holes)) = (Input(input), TEMPLATE.clone());
    let kind = input.byte();
    file[producer] ^= kind & 2;
    let [other, frame_base, passed] = [(); 3].map(|()| {
        let length = usize::from(input.byte()) % HOLE.len();
        input.take(length)
    });
    for (hole, code) in holes.iter().zip([other, frame_base, input.take(HOLE.len()), passed]) {
        file[hole + HOLE.len() - code.len()..][..code.len()].copy_from_slice(code);
    }
    let mut thread = MadeUpThread::in_file(file, kind & 1 == 1);
    thread.pc = thread.code.end - 1;
    thread.return_address = Some(thread.pc - 1);

    let frame = Frame::innermost(&thread).unwrap();
    let variable = frame.scopes().iter().flat_map(Scope::variables).next().unwrap();
    let object = Location::memory(AddressSpace::GLOBAL, 64);
    let context = Context::new(&thread, Some(&frame)).with_object(&object);
    let _ = variable.dynamic_value(dw::DW_AT_location, &context);
    let Ok(location) = variable.location(&context) else { return false };
    let _ = (location.read(&thread, 300), location.offset_by(13).read(&thread, 3));
    location.read(&thread, 8).is_ok() && !location.is_unavailable()
}
