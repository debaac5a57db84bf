//! GPU cores that are split as ROCm's runtime writes them, cut short, or damaged.

use std::ops::Range;
use std::path::PathBuf;

use kfd::CoreNote;
use kfd::abi::{AreaHeader, Structure};
use testkit::Program;

use crate::harness::Transcript;
use crate::lanes::lanes;
use crate::offload::kernels;
use crate::saved_waves::Saved;

const SIM: &[&str] = &["--gpu", "sim"];
const HEADER: usize = 64;
const ENTRY: usize = 56;

/// The bytes of a core.
#[derive(Clone)]
struct Image(Vec<u8>);

impl Image {
    fn word(&self, at: usize) -> u64 {
        u64::from_le_bytes(*self.0[at..].first_chunk().unwrap())
    }

    fn put(&mut self, at: usize, bytes: &[u8]) {
        self.0[at..][..bytes.len()].copy_from_slice(bytes);
    }

    /// For each segment to load: where its header is, its addresses in the file, and their offset.
    fn segments(&self) -> impl Iterator<Item = (usize, Range<u64>, usize)> {
        (1..self.word(56) as u16 as usize).map(|index| HEADER + index * ENTRY).map(|at| {
            let address = self.word(at + 16);
            (at, address..address + self.word(at + 32), self.word(at + 8) as usize)
        })
    }

    fn offset_of(&self, address: u64) -> usize {
        let (_, range, offset) = self.segments().find(|it| it.1.contains(&address)).unwrap();
        offset + (address - range.start) as usize
    }

    /// Where the body of AMD's note is. Only our own notes come after it.
    fn note_body(&self) -> Range<usize> {
        let name = self.0.windows(12).position(|it| it == b"\x21\0\0\0AMDGPU\0\0").unwrap() + 4;
        name + 8..name + 8 + self.word(name - 8) as u32 as usize
    }

    fn note(&self) -> CoreNote {
        CoreNote::parse(&self.0[self.note_body()]).unwrap()
    }

    fn with_note(&self, change: impl FnOnce(&mut CoreNote)) -> Self {
        let mut note = self.note();
        change(&mut note);
        self.with(self.note_body().start, &note.bytes())
    }

    fn with(&self, at: usize, bytes: &[u8]) -> Self {
        let mut changed = self.clone();
        changed.put(at, bytes);
        changed
    }

    /// The offset and the header of the context-save area that has waves.
    fn area(&self) -> (usize, AreaHeader) {
        let queues = self.note().queues.into_iter();
        let areas = queues.map(|queue| self.offset_of(queue.ctx_save_restore_address));
        areas
            .map(|at| (at, AreaHeader::read(&self.0[at..])))
            .find(|it| it.1.wave_state_size > 0)
            .unwrap()
    }

    /// A host core that knows nothing of the GPU, and the file that ROCm's runtime would write.
    fn split(&self) -> (Self, Self) {
        let (mut host, body) = (self.clone(), self.note_body());
        let note = body.start - 20..body.end;
        host.put(HEADER + 32, &(note.start as u64 - self.word(HEADER + 8)).to_le_bytes());
        let first = self.segments().filter(|it| it.1.start >= sim::saving::MADE_UP_MEMORY);
        let first = first.map(|it| it.2).min().unwrap();
        let own: Vec<_> = self.segments().filter(|it| it.2 >= first && !it.1.is_empty()).collect();
        self.segments().filter(|it| it.2 >= first).for_each(|(at, ..)| host.put(at, &[0; ENTRY]));
        host.0.truncate(first);

        let mut gpu = Self(self.0[..HEADER].to_vec());
        gpu.0.resize(HEADER + ENTRY * (1 + own.len()), 0);
        gpu.put(7, &[64]);
        gpu.put(18, &224_u16.to_le_bytes());
        gpu.put(56, &(1 + own.len() as u16).to_le_bytes());
        let loads = own
            .iter()
            .map(|(_, it, at)| (1 | 3 << 32, it.start, *at..at + (it.end - it.start) as usize));
        for (index, (kind, address, bytes)) in [(4, 0, note)].into_iter().chain(loads).enumerate() {
            // The runtime gives each alignment as a power of two.
            let (size, power) = (bytes.len() as u64, if index == 0 { 2 } else { 4 });
            gpu.0.resize(gpu.0.len().next_multiple_of(1 << power), 0);
            let entry = [kind, gpu.0.len() as u64, address, 0, size, size, power];
            gpu.put(HEADER + ENTRY * index, entry.map(u64::to_le_bytes).as_flattened());
            gpu.0.extend(&self.0[bytes]);
        }
        (host, gpu)
    }

    fn save(&self, saved: &Saved, name: &str) -> PathBuf {
        let path = saved.folder.path().join(name);
        std::fs::write(&path, &self.0).unwrap();
        path
    }

    #[track_caller]
    fn examine(&self, saved: &Saved, commands: &str) -> Transcript {
        saved.examine(SIM, &self.save(saved, "changed"), commands)
    }
}

fn in_gcc_kernel(program: &Program) -> (Saved<'_>, Image) {
    let saved = Saved::at(program, SIM, "break @weighed if weight == 41 \n run", "bt");
    let image = Image(std::fs::read(saved.core()).unwrap());
    (saved, image)
}

#[test]
fn the_runtimes_file_is_found_beside_the_hosts_core() {
    let program = kernels("-O0");
    let stop = "set amdgpu precise-memory on \n run unmapped \n info inferiors";
    let saved = Saved::at(&program, SIM, stop, "bt \n print *field");
    let pid = saved.live.lines("* 1 … process …")[0].split_whitespace().nth(3).unwrap();
    let (host, gpu) = Image(std::fs::read(saved.core()).unwrap()).split();
    let (numbered, usual) = (format!("core.{pid}"), format!("gpucore.{pid}"));
    std::fs::remove_file(saved.core()).unwrap();
    for (host_name, gpu_name) in [(&*numbered, &*usual), ("core", &usual), ("dump", "dump.gpu")] {
        let gpu_path = gpu.save(&saved, gpu_name);
        saved
            .ask(SIM, &gpu_path)
            .has("…holds only the GPU's side of a process. Name the host's core …");
        let paths = [host.save(&saved, host_name), gpu_path];
        for path in &paths {
            saved.agrees(SIM, path).has(&format!(
                "Reading the GPU's side from …/{gpu_name}.
                 Program terminated with signal SIGSEGV, Segmentation fault."
            ));
        }
        paths.iter().for_each(|path| std::fs::remove_file(path).unwrap());
    }
    // That is also what a core from before GPU cores looks like.
    host.examine(&saved, "thread 1 \n bt").has("#… in main (…").lacks("AMDGPU").lacks("warning");
    Image(b"no core".into()).save(&saved, "changed.gpu");
    host.examine(&saved, "thread 1 \n bt").has(
        "warning: The GPU's side of the core is left out. … is not a core dump… \n #… in main (…",
    );
}

#[test]
fn a_truncated_core_shows_what_is_there() {
    let program = lanes();
    let saved = Saved::at(&program, SIM, "break @then if i == 70 \n run", "print i");
    let image = Image(std::fs::read(saved.core()).unwrap());
    let (area, header) = image.area();
    let cut = |size: usize| {
        let commands =
            "info threads \n thread apply all -q -s print/x $exec \n print i \n print tile[3]";
        let transcript = Image(image.0[..size].into()).examine(&saved, commands);
        transcript.has("warning: … is truncated, so some memory cannot be read.");
        transcript
    };
    let waves = |transcript: &Transcript| transcript.lines("… AMDGPU Wave … at …").len();
    let whole = cut(image.0.len() - 1);
    assert!(waves(whole.has("$… = 70 \n $… = 3")) >= 2, "{}", whole.text);

    cut(area)
        .has("warning: Waves of GPU queue … may be missing: … \n * 1 … Thread …")
        .lacks("AMDGPU Wave");
    let end = area + header.wave_state_offset as usize;
    let partial = cut(end - 1024);
    partial.has("warning: The core lacks the registers of 1 wave of GPU queue ….").lacks(" = 70");
    assert_eq!(waves(&partial), waves(&whole) - 1, "{}", partial.text);
    let without_memory = cut(end);
    without_memory
        .has("warning: GPU queue … is not in the core. \n … AMDGPU Wave 1:…:?:… (?,?,?)/? …");
    assert_eq!(waves(without_memory.lacks(" = 70")), waves(&whole));
}

#[test]
fn damage_is_named_and_the_host_still_opens() {
    let program = kernels("-O0");
    let (saved, image) = in_gcc_kernel(&program);
    let (note, (area, header)) = (image.note_body().start, image.area());
    let stack = area + header.control_stack_offset as usize;
    let records = area + (header.wave_state_offset - header.wave_state_size) as usize;
    let first_link = image.word(image.offset_of(image.note().runtime.r_debug + 8));
    for (damaged, warning) in [
        (image.with(note, &[2]), "…cannot be read: it has format 2 from driver 1.16, …"),
        (image.with(note + 24, &[0xff; 4]), "…its lists of GPUs and queues do not match its size."),
        (image.with_note(|it| it.queues[0].gpu_id = 9), "…its GPU's entry in the core is damaged."),
        (image.with_note(|it| it.devices[0].num_xcc = u32::MAX), "…entry in the core is damaged."),
        (image.with_note(|it| it.devices[0].array_count = 0), "…the place of the private memory …"),
        (image.with_note(|it| it.queues[0].ring_size = 0), "The core lacks the dispatch of …"),
        (image.with_note(|it| it.runtime.r_debug = u64::MAX), "…list of GPU code objects is cut …"),
        (image.with(image.offset_of(first_link + 24), &first_link.to_le_bytes()), "…or damaged, …"),
        (image.with(area + 8, &[0xff; 4]), "…in its context-save area, the header is damaged."),
        (image.with(stack + 8, &[0xff, 0xff, 0, 0x80]), "…does not match their saved state."),
        (image.with(records, &vec![0xff; header.wave_state_size as usize]), "…intact registers …"),
    ] {
        damaged
            .examine(&saved, "thread apply all -s bt \n thread 1 \n bt")
            .has(&format!("warning: {warning} \n #… in main (…"));
    }
}

#[test]
fn another_architecture_needs_amds_library() {
    let program = kernels("-O0");
    let (saved, image) = in_gcc_kernel(&program);
    let core =
        image.with_note(|it| it.devices[0].gfx_target_version = 110_000).save(&saved, "rdna");
    saved.examine(&["--gpu", "sim", "--dbgapi", "missing.so"], &core, "bt").has(
        "warning: The waves of a gfx1100 GPU need AMD's debugger library: …missing.so…
         #… in main (…",
    );
}

/// Later releases must open these bytes, so they are spelled out here and not taken from the code.
#[test]
fn the_stored_format_stays_as_it_is() {
    let program = kernels("-O0");
    let (_saved, image) = in_gcc_kernel(&program);
    let (body, queue) = (image.note_body(), image.note().queues[0]);
    let words =
        |at: usize, count| Vec::from_iter((0..count).map(|index| image.word(at + 8 * index)));
    assert_eq!(words(body.start, 5), [1, 16 << 32 | 1, 16, 120 << 32 | 1, 64 << 32 | 1]);
    assert_eq!(&image.0[body.end..][..24], b"\x0a\0\0\0\x40\0\0\0\x01\0\0\0WAVEBREAK\0\0\0");
    // The second packet runs the kernel, in whose second team the second wave has iteration 41.
    assert_eq!(words(body.end + 24, 8), [queue.ring_base_address, 1, 1, 0, 0, 1, 0, 0]);
    let zeros = image.segments().filter(|(at, ..)| image.word(*at) >> 32 & 0x10_0000 != 0);
    assert!(zeros.map(|(at, ..)| image.word(at + 40)).sum::<u64>() > 100 << 20);
}

#[test]
fn an_image_that_the_program_has_given_up_is_kept() {
    let program = kernels("-O0");
    let stop = "break @weighed if weight == 41 \n run \n thread 1 \n set var *(int *)&gcn_code = 0";
    let saved = Saved::at(&program, SIM, stop, "thread apply all -q bt 1");
    saved.agrees(SIM, &saved.core()).has("#0  weigh (value=20.5, weight=41) at …");
    let image = Image(std::fs::read(saved.core()).unwrap());
    let name = image.0.windows(16).position(|it| it == b"\x02\0\0\0WAVEBREAK\0\0\0").unwrap();
    // A kind that is not known is passed over.
    let without = image.with(name, &[99]).examine(&saved, "thread apply all -q bt 1");
    without.has("warning: Cannot read a GPU code object. …").lacks("weigh (");
}
