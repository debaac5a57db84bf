//! Upstream clang's code for AMD GPUs, whose DWARF has no address spaces or lanes.

use crate::AddressSpace;

/// `DW_OP_lit1` or `DW_OP_lit2`, `DW_OP_swap`, `DW_OP_xderef` ends an address and reads nothing.
pub(crate) fn split_address_class(code: &[u8]) -> (&[u8], Option<AddressSpace>) {
    match code {
        [address @ .., 0x32, 0x16, 0x18] => (address, Some(AddressSpace::LOCAL)),
        [address @ .., 0x31, 0x16, 0x18] => (address, Some(AddressSpace::PRIVATE_LANE)),
        _ => (code, None),
    }
}

/// The lane's private address that a frame register stands for.
///
/// Before gfx940 the register counts the bytes of all 64 lanes.
pub(crate) fn frame_address(register: u64, gpu_name: Option<&str>) -> u64 {
    if gpu_name.is_some_and(|name| name.starts_with("gfx94")) { register } else { register / 64 }
}
