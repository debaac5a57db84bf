//! Rules for x86-64 code that has no call frame information.

use super::registers::Registers;
use super::rules::{CfaRule, Rule, Rules};
use crate::prologue::frame_setup_length;
use crate::register::{PC, RAX, RBP, RSP};
use crate::{AddressSpace, LoadedModule, Location, ThreadView};

const RET: u8 = 0xc3;
/// The length of `mov %rsp,%rbp`.
const MOVE_LENGTH: u64 = 3;

/// Tells from the code and the stack whether the function at `pc` has set up a frame pointer.
pub(super) fn rules(
    view: &dyn ThreadView,
    registers: &Registers,
    module: Option<&LoadedModule>,
    pc: u64,
) -> Rules {
    let word = |location: Location| location.read_number(view, 8).ok().map(|word| word as u64);
    let (stack, frame) = (word(registers.home(RSP, false)), word(registers.home(RBP, false)));
    if word(registers.home(RAX, false)) == Some(0)
        && module.is_some_and(|it| is_after_clone(it, pc))
    {
        // A thread that has just been born has its creator's registers, and no caller.
        let cfa = CfaRule::Register { number: RSP, offset: 8, space: AddressSpace::GLOBAL };
        return Rules {
            cfa,
            registers: vec![(PC, Rule::Undefined)],
            return_column: PC,
            ..Rules::default()
        };
    }
    let setup = module.and_then(|loaded| {
        let (module, address) = (&loaded.module, loaded.to_file(pc));
        let start = module.symbol_at(address)?.address;
        let end = start + frame_setup_length(module.stored_at(start))?;
        Some((address, end, module.stored_at(address).first() == Some(&RET)))
    });
    let returns_from_top = || {
        let top = stack.and_then(|stack| word(Location::memory(AddressSpace::GLOBAL, stack)));
        top.is_some_and(|top| view.modules().iter().any(|m| m.module.is_code(m.to_file(top))))
    };
    let (number, offset) = match setup {
        Some((address, end, is_returning)) if is_returning || address < end - MOVE_LENGTH => {
            (RSP, 8)
        }
        Some((address, end, _)) if address < end => (RSP, 16),
        Some(_) => (RBP, 16),
        None if frame < stack || returns_from_top() => (RSP, 8),
        None => (RBP, 16),
    };
    let frame_pointer = if offset == 16 { Rule::Offset(-16) } else { Rule::Same };
    Rules {
        cfa: CfaRule::Register { number, offset, space: AddressSpace::GLOBAL },
        registers: vec![(PC, Rule::Offset(-8)), (RBP, frame_pointer)],
        return_column: PC,
        // A call through a wild pointer has changed no register.
        is_guess: view.read_memory(AddressSpace::GLOBAL, pc, &mut [0]).is_ok(),
        ..Rules::default()
    }
}

/// Whether `pc` is where glibc's `clone` and `clone3` tell the new thread from the old one:
/// `syscall; test %rax,%rax; jl; je; ret`. A stripped library has no symbol for `clone3`.
fn is_after_clone(loaded: &LoadedModule, pc: u64) -> bool {
    [2, 5, 7].into_iter().any(|back| {
        let code = loaded.module.stored_at(loaded.to_file(pc.wrapping_sub(back)));
        matches!(code, [0x0f, 0x05, 0x48, 0x85, 0xc0, 0x7c, _, 0x74, _, RET, ..])
    })
}
