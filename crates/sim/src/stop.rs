//! Why a wave stopped, as a debugger and a user are told.

use gpu::{Access, AddressSpace, Fault, StopReasons};
use hsa_wire::layout::Failure;
use wave::{Apertures, Raised};

const BREAKPOINT_TRAP: u8 = 1;
const ASSERT_TRAP: u8 = 2;
/// Meant for a debugger, and ignored without one.
const DEBUG_TRAP: u8 = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The debugger asked.
    Request,
    Step,
    Trap(u8),
    Fault(Fault),
    Raised(Raised),
    /// A check has found something new.
    Violation,
}

impl Cause {
    pub fn reasons(&self) -> StopReasons {
        let mut reasons = StopReasons::default();
        match *self {
            Self::Request => {}
            Self::Violation => reasons.violation = true,
            Self::Step => reasons.single_step = true,
            Self::Trap(BREAKPOINT_TRAP) => reasons.breakpoint = true,
            Self::Trap(ASSERT_TRAP) => reasons.assert_trap = true,
            Self::Trap(_) => reasons.trap = true,
            Self::Raised(Raised { exceptions, watches, .. }) => {
                (reasons.exceptions, reasons.watchpoint) = (exceptions, watches != 0);
            }
            Self::Fault(Fault::Instruction { .. }) => reasons.illegal_instruction = true,
            Self::Fault(Fault::Memory { address, .. }) if is_outside_apertures(address) => {
                reasons.address_error = true;
            }
            Self::Fault(Fault::Memory { .. }) => reasons.memory_violation = true,
        }
        reasons
    }

    /// Whether the wave stopped by itself, and not because the debugger arranged it.
    pub fn is_own_doing(&self) -> bool {
        matches!(self, Self::Trap(_) | Self::Fault(_) | Self::Raised(_))
    }

    pub fn is_breakpoint(&self) -> bool {
        *self == Self::Trap(BREAKPOINT_TRAP)
    }

    /// What to tell the user if this ends the program when no debugger takes it. `pc` is the wave's.
    pub fn failure(&self, wave: &gpu::Wave, pc: u64) -> Option<Failure> {
        let fault = match *self {
            Self::Fault(Fault::Memory { address, .. }) => Some([wave.agent.0, address]),
            _ => None,
        };
        let text = match self {
            Self::Request | Self::Step | Self::Trap(DEBUG_TRAP) | Self::Raised(_) => return None,
            Self::Violation => return None,
            Self::Trap(ASSERT_TRAP) => format!("{wave} aborted before pc {pc:#x}"),
            Self::Trap(id) => format!("{wave} ran trap {id} before pc {pc:#x}"),
            Self::Fault(Fault::Instruction { pc, mnemonic }) => {
                format!("{wave} cannot execute the instruction {mnemonic} at pc {pc:#x}")
            }
            Self::Fault(Fault::Memory { pc, lane, space, address, size, access }) => {
                let access = match access {
                    Access::Read => "read",
                    Access::Write => "write",
                    Access::Atomic => "atomic update",
                    Access::Execute => "instruction fetch",
                };
                let space = match *space {
                    AddressSpace::LOCAL => "local#",
                    AddressSpace::PRIVATE_LANE => "private_lane#",
                    _ => "",
                };
                format!(
                    "Memory access fault by GPU: {size}-byte {access} of address {space}{address:#x} \
                     at pc {pc:#x}, by lane {lane} of {wave}"
                )
            }
        };
        Some(Failure { text, queue: None, fault })
    }
}

fn is_outside_apertures(address: u64) -> bool {
    let Apertures { shared, private } = Apertures::default();
    let is_canonical = matches!(address as i64 >> 47, -1..=1);
    !is_canonical && ![shared >> 32, private >> 32].contains(&(address >> 32))
}
