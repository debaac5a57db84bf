//! Upstream clang's code for AMD GPUs, whose DWARF has no address spaces or lanes.

use std::collections::HashMap;
use std::sync::Arc;

use isa::Operand;

use crate::dwarf::Unit;
use crate::{AddressSpace, Die, Error, FileAddress, Frame, Module, Result, ThreadView, dw};

/// How deep the calls of a kernel are followed to find it.
const MAX_DEPTH: usize = 1000;

/// The space with this number in DWARF. A wave reads a generic address as it does a global one.
pub(crate) fn numbered_space(number: u64) -> AddressSpace {
    Some(AddressSpace(number as u32))
        .filter(|&space| space != AddressSpace::GENERIC)
        .unwrap_or_default()
}

/// The space of an address class. Before version 22, upstream clang has numbers of its own.
pub(crate) fn space_of_class(unit: Unit, class: u64) -> AddressSpace {
    let version = || {
        let producer = unit.producer().filter(|name| !name.starts_with("AMD "))?;
        producer.split_once(" version ")?.1.split('.').next()?.parse::<u32>().ok()
    };
    match (class, version()) {
        (1, Some(..22)) => AddressSpace::PRIVATE_LANE,
        (2, Some(..22)) => AddressSpace::LOCAL,
        _ => numbered_space(class),
    }
}

/// `DW_OP_litN`, `DW_OP_swap`, `DW_OP_xderef` ends an address of class N, and reads nothing.
pub(crate) fn split_address_class<'c>(unit: Unit, code: &'c [u8]) -> (&'c [u8], AddressSpace) {
    match code {
        [address @ .., class @ 0x31..=0x36, 0x16, 0x18] => {
            (address, space_of_class(unit, (class - 0x30).into()))
        }
        _ => (code, AddressSpace::GLOBAL),
    }
}

/// The lane's private address that a frame register stands for.
///
/// Before gfx940, and on gfx10, the register counts the bytes of all the wave's `lanes`.
pub(crate) fn frame_address(register: u64, gpu_name: Option<&str>, lanes: u64) -> u64 {
    let counts_all = |name: &str| {
        ["gfx7", "gfx8", "gfx90", "gfx9-g", "gfx10"].iter().any(|it| name.starts_with(it))
    };
    if gpu_name.is_none_or(counts_all) { register / lanes } else { register }
}

/// The size of a variable; zero for an array without a bound.
fn size_of_variable(variable: &Die) -> Option<u64> {
    let length = |range: Die| range.unsigned(dw::DW_AT_count).unwrap_or(0);
    let mut elements = 1_u64;
    let types = std::iter::successors(Some(variable.entry()), |it| it.reference(dw::DW_AT_type));
    for ty in types.skip(1).take(32) {
        if let Some(size) = ty.unsigned(dw::DW_AT_byte_size) {
            return elements.checked_mul(size);
        }
        match ty.tag() {
            dw::DW_TAG_pointer_type => return elements.checked_mul(8),
            dw::DW_TAG_array_type => {
                let mut lengths = variable.related(ty).children().into_iter().map(length);
                elements = lengths.try_fold(elements, u64::checked_mul)?;
            }
            _ => {}
        }
    }
    None
}

/// How many bytes of LDS the kernel that led to `frame` has by its descriptor.
fn fixed_local_size(frame: &Frame, view: &dyn ThreadView) -> Option<u64> {
    let kernel = frame.outwards(view).take(MAX_DEPTH).last()?;
    let module = &kernel.module()?.module;
    let descriptor = module.symbols_named(&(kernel.symbol()?.name + ".kd")).pop()?;
    let mut size = [0; 4];
    module.read(descriptor.address, &mut size).ok()?;
    Some(u32::from_le_bytes(size).into())
}

/// clang says that every variable in LDS is at address 0, which is sure only for one that fills it.
pub(crate) fn check_local_origin(
    variable: &Die,
    frame: Option<&Frame>,
    view: &dyn ThreadView,
) -> Result<()> {
    let total = frame.and_then(|frame| fixed_local_size(frame, view));
    if total.is_some() && total == size_of_variable(variable) {
        return Ok(());
    }
    Err(Error::dwarf(
        "the compiler gives every shared variable the address 0, and this one is not the kernel's \
         only one. Examine the memory with \"x local#0\"",
    ))
}

impl Module {
    /// Whether `address` is in a parallel region that clang's runtime does not call, and so has
    /// probably inlined. That copy has no lines, since the runtime has no debug information.
    pub fn is_shadowed_by_runtime(self: &Arc<Self>, address: FileAddress) -> bool {
        let region = self.symbol_at(address).filter(|it| it.name.ends_with("_omp_outlined"));
        let runtime = self.symbols_named("__kmpc_parallel_51").pop();
        let arch = self.gpu_name().and_then(isa::Arch::from_name);
        let (Some(region), Some(runtime), Some(arch)) = (region, runtime, arch) else {
            return false;
        };
        let mut code = vec![0; runtime.size.min(self.bytes().len() as u64) as usize];
        if self.line_at(runtime.address).is_some() || self.read(runtime.address, &mut code).is_err()
        {
            return false;
        }
        // A call takes the pc into a pair of registers, and adds the distance to the first.
        let (mut offset, mut targets) = (0, HashMap::new());
        while let Some(Ok(instruction)) = code.get(offset..).map(|rest| isa::decode(arch, rest)) {
            let pc = runtime.address.0.wrapping_add(offset as u64);
            match (instruction.row.name, instruction.sources) {
                ("s_add_u32", [Operand::Scalar(low, _), Operand::Literal(distance), _]) => {
                    targets.insert(low, pc.wrapping_add_signed((distance as i32).into()));
                }
                ("s_swappc_b64", [Operand::Scalar(low, _), ..])
                    if targets.get(&low) == Some(&region.address.0) =>
                {
                    return false;
                }
                _ => {}
            }
            offset += instruction.size;
        }
        true
    }
}
