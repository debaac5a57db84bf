//! The debugger's contract: events, stops, steps, registers and memory.

use gpu::{AddressSpace, Backend, Error, EventKind, MemoryView, Resume, StopReasons, WaveId};

use crate::harness::{Debuggee, PC, SUM};

/// GCC passes a function's first argument in s24.
const FIRST_ARGUMENT: u16 = 32 + 24;

fn at_probe() -> (Debuggee, [u8; 4]) {
    let mut original = [0; 4];
    let debuggee = Debuggee::start("sum", |debuggee| {
        debuggee.check_source();
        original = debuggee.set_breakpoint(debuggee.address("probe"));
    });
    (debuggee, original)
}

/// Every hit of a breakpoint in `probe`: the wave's id, and the argument.
fn hits() -> Vec<(String, u64)> {
    let (mut debuggee, original) = at_probe();
    let mut hits = Vec::new();
    while hits.len() < 40 {
        debuggee.await_notifier();
        debuggee.device.require_forward_progress(false).unwrap();
        let (wave, reasons) = debuggee.stop();
        assert_eq!(reasons, StopReasons { breakpoint: true, ..StopReasons::default() });
        let probe = debuggee.rewind(wave);
        hits.push((
            debuggee.device.wave(wave).unwrap().to_string(),
            debuggee.register(wave, FIRST_ARGUMENT),
        ));

        debuggee.device.start_displaced_step(wave, &original).unwrap();
        debuggee.device.resume_wave(wave, Resume::SingleStep).unwrap();
        assert_eq!(
            debuggee.stop(),
            (wave, StopReasons { single_step: true, ..StopReasons::default() })
        );
        debuggee.device.complete_displaced_step(wave).unwrap();
        assert!([probe + 4, probe + 8].contains(&debuggee.register(wave, PC)));
        debuggee.resume(wave);
        assert!(debuggee.device.next_event().unwrap().is_none());
        debuggee.device.require_forward_progress(true).unwrap();
    }
    assert_eq!(debuggee.finish().success(), SUM);
    assert_eq!(debuggee.simulator.kernels_run(), Some(1));
    hits
}

#[test]
fn every_hit_of_a_breakpoint_is_reported_in_the_same_order() {
    let first = hits();
    let mut arguments: Vec<u64> = first.iter().map(|hit| hit.1).collect();
    arguments.sort();
    assert_eq!(arguments, Vec::from_iter(0..40));
    // The runtime's initialiser was dispatch 1 and wave 1.
    assert!(first.contains(&("AMDGPU Wave 1:1:2:2 (0,0,0)/0".into(), 0)), "{first:?}");
    assert!(first.contains(&("AMDGPU Wave 1:1:2:9 (1,0,0)/3".into(), 39)), "{first:?}");
    assert_eq!(hits(), first);
}

#[test]
fn a_stopped_wave_shows_its_dispatch_registers_and_memory() {
    let (mut debuggee, _) = at_probe();
    let event = debuggee.unacknowledged_event();
    let EventKind::WaveStopped { wave, .. } = event.kind else { panic!("{event:?}") };
    assert!(matches!(
        debuggee.device.resume_wave(wave, Resume::Continue),
        Err(Error::WaveNotStopped)
    ));
    assert!(matches!(debuggee.device.stop_wave(wave), Err(Error::WaveAlreadyStopped)));
    debuggee.device.require_forward_progress(false).unwrap();
    debuggee.device.acknowledge(event.id).unwrap();
    assert!(debuggee.device.acknowledge(event.id).is_err());

    let [dispatch] = &debuggee.device.dispatches().unwrap()[..] else { panic!() };
    assert_eq!((dispatch.grid, dispatch.workgroup), ([2, 64, 4], [1, 64, 4]));
    assert_eq!(dispatch.entry, debuggee.address("sum_of_probes._omp_fn.0"));
    assert_eq!(dispatch.queue, debuggee.device.queues().unwrap()[0].id);
    assert_eq!(debuggee.device.waves().unwrap().len(), 8);

    let registers = debuggee.device.registers(wave).unwrap();
    for (number, name, size) in [(16, "pc", 8), (17, "exec", 8), (56, "s24", 4), (2561, "v1", 256)]
    {
        let register = registers.iter().find(|register| register.name == name).unwrap();
        assert_eq!((register.id, register.size), (debuggee.dwarf_register(number), size));
    }
    let v5 = debuggee.dwarf_register(2565);
    debuggee.device.write_register(wave, v5, 252, &[1, 2, 3, 4]).unwrap();
    assert_eq!(debuggee.device.read_register(wave, v5).unwrap()[252..], [1, 2, 3, 4]);
    assert!(debuggee.device.write_register(wave, v5, 253, &[1, 2, 3, 4]).is_err());

    // GCC's stack pointer is s[16:17], and its stack is the start of the wave's scratch memory.
    let view = |lane, space| MemoryView::Lane { wave, lane, space };
    let top = debuggee.register(wave, 32 + 16) | debuggee.register(wave, 32 + 17) << 32;
    let device = &mut debuggee.device;
    device.write_memory(view(1, AddressSpace::PRIVATE_LANE), 400, b"abcdefgh").unwrap();
    let mut scratch = vec![0; 32 << 10];
    device.read_memory(view(0, AddressSpace::PRIVATE_WAVE), 0, &mut scratch).unwrap();
    assert_eq!([&scratch[400 * 64 + 4..][..4], &scratch[404 * 64 + 4..][..4]], [b"abcd", b"efgh"]);
    let mut stack = vec![0; scratch.len()];
    device.read_memory(view(0, AddressSpace::GLOBAL), top & !0xfff, &mut stack).unwrap();
    assert_eq!(stack, scratch);

    let mut word = [0; 4];
    device.write_memory(view(0, AddressSpace::LOCAL), 1000, b"wxyz").unwrap();
    device.read_memory(view(5, AddressSpace::GENERIC), (1 << 48) + 1000, &mut word).unwrap();
    assert_eq!(&word, b"wxyz");
    for (view, address) in [
        (view(0, AddressSpace::LOCAL), 1 << 20),
        (MemoryView::Global, 0),
        (MemoryView::Global, u64::MAX),
    ] {
        let refused = device.read_memory(view, address, &mut word);
        assert!(matches!(refused, Err(Error::Memory(at)) if at == address), "{refused:?}");
    }
}

#[test]
fn a_write_to_a_global_changes_the_result_and_detaching_loses_no_instruction() {
    let (mut debuggee, original) = at_probe();
    debuggee.await_notifier();
    let factor = debuggee.address("factor");
    assert_eq!(debuggee.read(factor), 2u32.to_le_bytes());
    debuggee.write(factor, &3u32.to_le_bytes());
    debuggee.write(debuggee.address("probe"), &original);
    drop(debuggee.device);
    assert_eq!(debuggee.running.wait().success(), "2340\n");
}

/// Runs until the kernel that spins has started all its waves.
pub fn spinning() -> (Debuggee, Vec<WaveId>) {
    let mut original = [0; 4];
    let mut debuggee = Debuggee::start("spin", |debuggee| {
        original = debuggee.set_breakpoint(debuggee.address("spin._omp_fn.0"));
    });
    let waves: Vec<_> = (0..4).map(|_| debuggee.stop().0).collect();
    debuggee.write(debuggee.address("spin._omp_fn.0"), &original);
    for &wave in &waves {
        debuggee.rewind(wave);
        debuggee.resume(wave);
    }
    (debuggee, waves)
}

#[test]
fn running_waves_stop_on_request_and_go_on() {
    let (mut debuggee, waves) = spinning();
    for _ in 0..20 {
        for &wave in &waves {
            assert!(matches!(debuggee.device.registers(wave), Err(Error::WaveNotStopped)));
            debuggee.device.stop_wave(wave).unwrap();
            assert_eq!(debuggee.stop(), (wave, StopReasons::default()));
        }
        waves.iter().for_each(|&wave| debuggee.resume(wave));
    }
    debuggee.write(debuggee.address("released"), &[1]);
    assert_eq!(debuggee.finish().success(), "released\n");
    assert!(matches!(debuggee.device.wave(waves[0]), Err(Error::WaveExited)));
}

#[test]
fn a_second_device_takes_over_a_running_kernel() {
    let (mut debuggee, waves) = spinning();
    let pid = debuggee.running.child.id() as i32;
    assert!(debuggee.simulator.attach(pid).is_err());
    drop(debuggee.device);
    debuggee.device = debuggee.simulator.attach(pid).unwrap();
    assert!(matches!(debuggee.event(), EventKind::RuntimeLoaded));
    assert!(matches!(debuggee.event(), EventKind::CodeObjectsChanged));
    assert_eq!(debuggee.device.waves().unwrap().len(), waves.len());
    debuggee.write(debuggee.address("released"), &[1]);
    assert_eq!(debuggee.finish().success(), "released\n");
}

#[test]
fn no_wave_starts_while_creation_is_off() {
    let mut debuggee = Debuggee::start("sum", |debuggee| {
        debuggee.set_breakpoint(debuggee.address("_init_array"));
        debuggee.device.allow_wave_creation(false).unwrap();
    });
    // The first packet's header says that it has been submitted.
    let ring = debuggee.device.queues().unwrap()[0].address;
    while debuggee.read(ring) != [2] {
        std::thread::yield_now();
    }
    for _ in 0..1000 {
        assert_eq!(debuggee.device.waves().unwrap(), []);
        std::thread::yield_now();
    }
    debuggee.device.allow_wave_creation(true).unwrap();
    assert!(debuggee.stop().1.breakpoint);
}

/// The address of the first instruction from `start` on with this mnemonic.
fn find(debuggee: &Debuggee, start: &str, mnemonic: &str) -> u64 {
    let mut address = debuggee.address(start);
    while debuggee.instruction(address).text != mnemonic {
        address += debuggee.instruction(address).size as u64;
    }
    address
}

/// Stops all eight waves of the kernel at the `places`, and removes the breakpoints.
fn gather_at(places: impl Fn(&Debuggee) -> Vec<u64>) -> (Debuggee, Vec<(WaveId, u64)>) {
    let mut originals = Vec::new();
    let mut debuggee = Debuggee::start("sum", |debuggee| {
        originals.extend(places(debuggee).into_iter().map(|at| (at, debuggee.set_breakpoint(at))));
    });
    let mut waves: Vec<_> = (0..8).map(|_| debuggee.stop().0).collect();
    waves.sort();
    originals.iter().for_each(|(address, original)| debuggee.write(*address, original));
    let waves = waves.into_iter().map(|wave| (wave, debuggee.rewind(wave))).collect();
    (debuggee, waves)
}

#[test]
fn a_step_over_the_last_instruction_ends_the_wave() {
    // A team's first thread ends in the kernel, and the others in libgomp.
    let ends = ["sum_of_probes._omp_fn.0", "gomp_free_pool_helper"];
    let (mut debuggee, waves) = gather_at(|it| ends.map(|name| find(it, name, "s_endpgm")).into());
    for (number, &(wave, address)) in waves.iter().enumerate() {
        if number >= 4 {
            debuggee.set_breakpoint(address);
            debuggee.device.start_displaced_step(wave, &0xbf81_0000u32.to_le_bytes()).unwrap();
        }
        debuggee.device.resume_wave(wave, Resume::SingleStep).unwrap();
        assert!(matches!(debuggee.event(), EventKind::WaveTerminated(ended) if ended == wave));
        assert!(matches!(debuggee.device.wave(wave), Err(Error::WaveExited)));
    }
    assert_eq!(debuggee.finish().success(), SUM);
}

#[test]
fn a_step_over_a_barrier_waits_for_the_workgroup_and_can_be_cancelled() {
    let (mut debuggee, waves) = gather_at(|debuggee| vec![debuggee.address("probe")]);
    let (address, waves) = (waves[0].1, Vec::from_iter(waves.iter().map(|stop| stop.0)));
    debuggee.write(address, &0xbf8a_0000u32.to_le_bytes());
    assert_eq!(debuggee.instruction(address).text, "s_barrier");
    for &wave in &waves[..3] {
        debuggee.device.resume_wave(wave, Resume::SingleStep).unwrap();
    }
    assert!(debuggee.device.next_event().unwrap().is_none());
    debuggee.device.stop_wave(waves[0]).unwrap();
    assert_eq!(debuggee.stop(), (waves[0], StopReasons::default()));

    debuggee.device.resume_wave(waves[3], Resume::SingleStep).unwrap();
    for &wave in &waves[1..4] {
        assert_eq!(
            debuggee.stop(),
            (wave, StopReasons { single_step: true, ..StopReasons::default() })
        );
        assert_eq!(debuggee.register(wave, PC), address + 4);
    }
}
