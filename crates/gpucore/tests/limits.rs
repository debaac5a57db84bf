//! A core with more waves, or more of their state, than docs/limits.md allows.

use std::rc::Rc;

use gpu::{Device, EventKind, Host};
use gpucore::CoreDevice;
use kfd::abi::{self, AreaHeader, DeviceEntry, QueueEntry, Structure};
use kfd::{CoreNote, Family, SavedGroup, SavedWave};

const AREA_ADDRESS: u64 = 1 << 40;

/// A core whose only memory is one context-save area.
struct Core(Vec<u8>);

impl Host for Core {
    fn pid(&self) -> i32 {
        1
    }

    fn read_memory(&self, address: u64, buffer: &mut [u8]) -> bool {
        let rest = self.0.get(address.wrapping_sub(AREA_ADDRESS) as usize..);
        rest.and_then(|it| it.get(..buffer.len())).map(|it| buffer.copy_from_slice(it)).is_some()
    }

    fn write_memory(&self, _: u64, _: &[u8]) -> bool {
        false
    }

    fn insert_breakpoint(&self, _: u64) -> bool {
        false
    }

    fn remove_breakpoint(&self, _: u64) {}
}

/// The warnings that name a limit, for a core in which each of so many queues has `area`.
fn refusals(queues: usize, area: Vec<u8>) -> Vec<String> {
    let mut note = CoreNote::default();
    note.version.major_version = 1;
    note.runtime.runtime_state = abi::DEBUG_RUNTIME_STATE_ENABLED;
    note.devices.push(DeviceEntry { gfx_target_version: 90006, num_xcc: 1, ..Default::default() });
    let queue = QueueEntry {
        queue_type: abi::KFD_IOC_QUEUE_TYPE_COMPUTE_AQL,
        ctx_save_restore_address: AREA_ADDRESS,
        ctx_save_restore_area_size: u32::MAX,
        ..Default::default()
    };
    note.queues = vec![queue; queues];
    let mut device = CoreDevice::open(Rc::new(Core(area)), &note.bytes()).unwrap();
    let events = std::iter::from_fn(|| device.next_event().unwrap());
    let warnings = events.filter_map(|event| match event.kind {
        EventKind::Warning(text) if text.contains("limit") => Some(text),
        _ => None,
    });
    warnings.collect()
}

#[test]
fn waves() {
    // A wave with such a pc counts, but is not kept, which would take gigabytes.
    let wave = SavedWave { pc: 1, ..Default::default() };
    let group = SavedGroup { waves: vec![wave; 16], ..Default::default() };
    assert_eq!(
        refusals(257, kfd::write_area(Family::Vega, &vec![group; 64], 0).bytes),
        ["Waves of GPU queue 257 may be missing: in its context-save area, the core's waves pass \
          the limit of 262144."]
    );
}

#[test]
fn saved_state() {
    let header = AreaHeader {
        control_stack_offset: 64,
        control_stack_size: 64,
        wave_state_offset: 1 << 30,
        wave_state_size: (1 << 30) - 128,
        ..Default::default()
    };
    assert_eq!(
        refusals(5, header.bytes()),
        ["Waves of GPU queue 5 may be missing: in its context-save area, the state of the core's \
          waves passes the limit of 4 GiB."]
    );
}
