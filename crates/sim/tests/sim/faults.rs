//! A kernel reaches only the memory that it was given, and no instruction is skipped.

use gpu::{Access, AddressSpace, Fault, StopReasons, WaveId};
use sim::{Config, Simulator};

use crate::harness::{ABORTED, Debuggee, PC, run, scenarios};

fn fault_of(debuggee: &Debuggee, wave: WaveId) -> Fault {
    debuggee.device.simulated().unwrap().fault(wave).unwrap()
}

#[test]
fn without_a_debugger_a_fault_aborts_the_program() {
    for scenario in ["null", "host-pointer", "past-the-end", "freed", "wild"] {
        let (output, kernels) = run(Config::default(), &scenarios(), scenario);
        let address: u64 = output.stdout.trim().parse().unwrap();
        let message = format!("Memory access fault by GPU: 4-byte write of address {address:#x} ");
        assert!(output.stderr.contains(&message), "{scenario}: {}", output.stderr);
        assert_eq!((output.status, kernels), (ABORTED, 1), "{scenario}");
    }
}

#[test]
fn a_stack_overflow_faults_before_it_reaches_another_wave() {
    let (output, _) = run(Config::default(), &scenarios(), "overflow");
    assert!(output.stderr.contains("Memory access fault by GPU"), "{}", output.stderr);
    assert_eq!(output.status, ABORTED);
}

#[test]
fn host_code_cannot_read_device_memory() {
    assert_eq!(
        run(Config::default(), &scenarios(), "device-pointer").0.status,
        128 + libc::SIGSEGV
    );
}

#[test]
fn a_fault_stops_late_or_precisely_and_is_recorded_exactly() {
    for precise in [false, true] {
        let mut debuggee = Debuggee::start("host-pointer", |debuggee| {
            debuggee.device.set_precise_memory(precise).unwrap();
        });
        let (wave, reasons) = debuggee.stop();
        assert_eq!(reasons, StopReasons { memory_violation: true, ..StopReasons::default() });
        let fault = fault_of(&debuggee, wave);
        let Fault::Memory { pc, lane: 0, space, address, size: 4, access: Access::Write } = fault
        else {
            panic!("{fault:?}");
        };
        assert!([AddressSpace::GLOBAL, AddressSpace::GENERIC].contains(&space));
        let (store, stopped_at) = (debuggee.instruction(pc), debuggee.register(wave, PC));
        assert!(store.text.contains("_store_dword "), "{}", store.text);
        if precise {
            assert_eq!(stopped_at, pc + store.size as u64);
        } else {
            assert!(stopped_at > pc + store.size as u64);
            assert!(debuggee.instruction(stopped_at).text.starts_with("s_waitcnt"));
        }

        debuggee.resume(wave);
        let output = debuggee.finish();
        assert_eq!((output.status, output.stdout), (ABORTED, format!("{address}\n")));
    }
}

#[test]
fn an_address_outside_every_aperture_is_an_address_error() {
    let (_, reasons) = Debuggee::start("wild", |_| ()).stop();
    assert_eq!(reasons, StopReasons { address_error: true, ..StopReasons::default() });
}

#[test]
fn precise_memory_needs_every_agent() {
    let config = Config { agents: 2, without_precise_memory: vec![2], ..Config::default() };
    let mut debuggee = Debuggee::start_on(Simulator::new(config), "sum", |_| ());
    assert_eq!(debuggee.device.agents().unwrap().len(), 2);
    assert!(matches!(debuggee.device.set_precise_memory(true), Err(gpu::Error::NotSupported)));
    debuggee.device.set_precise_memory(false).unwrap();
}

#[test]
fn an_unknown_instruction_stops_the_wave_on_it() {
    stops_on(0xffff_ffff, ".long 0xffffffff");
    stops_on(0x7e00_6f00, "v_screen_partition_4se_b32");
}

fn stops_on(word: u32, name: &str) {
    let mut debuggee = Debuggee::start("sum", |debuggee| {
        debuggee.write(debuggee.address("probe"), &word.to_le_bytes());
    });
    let (wave, reasons) = debuggee.stop();
    assert_eq!(reasons, StopReasons { illegal_instruction: true, ..StopReasons::default() });
    let probe = debuggee.address("probe");
    assert_eq!(debuggee.register(wave, PC), probe);
    let Fault::Instruction { pc, mnemonic } = fault_of(&debuggee, wave) else { panic!() };
    assert_eq!((pc, &*mnemonic), (probe, name));

    drop(debuggee.device);
    let output = debuggee.running.wait();
    assert!(output.stderr.contains(&format!("cannot execute the instruction {mnemonic}")));
    assert_eq!(output.status, ABORTED);
}

#[test]
fn a_jump_out_of_the_code_is_a_fault() {
    let mut debuggee = Debuggee::start("sum", |debuggee| {
        debuggee.set_breakpoint(debuggee.address("probe"));
    });
    let (wave, _) = debuggee.stop();
    let pc = debuggee.dwarf_register(PC);
    debuggee.device.write_register(wave, pc, 0, &0x40u64.to_le_bytes()).unwrap();
    debuggee.resume(wave);
    while debuggee.stop().0 != wave {}
    let fault = fault_of(&debuggee, wave);
    assert!(
        matches!(fault, Fault::Memory { address: 0x40, access: Access::Execute, .. }),
        "{fault:?}"
    );
}
