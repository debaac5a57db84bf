//! libomptarget's table: a `std::set` for each device, of pointers to entries.

use iced_x86::{Decoder, MemorySize, Mnemonic, OpKind};

use super::{MAX_DEVICES, Memory, Node, Row, Tree};

/// From the start of a device's set to its root, to its mutex, and to the reference to the device
/// that follows both.
const ROOT: u64 = 16;
const MUTEX: u64 = 48;
const OWNER: u64 = 88;
/// From a node of the set to its entry.
const ENTRY: u64 = 40;
const INFINITE: u64 = u64::MAX;
/// The pointer through which a kernel reaches a `link` variable has a name that ends so.
const LINK_SUFFIX: &str = "_decl_tgt_ref_ptr";

/// The plugin manager, which has a vector of the devices.
#[derive(Clone, Copy, Debug)]
pub(super) struct Manager {
    /// The address of the pointer to it.
    pointer: u64,
    /// The offset of the vector's length, which follows the pointer to its elements.
    length: u64,
}

impl Manager {
    /// `ompx_dump_mapping_tables` is a loop over that vector, and little else.
    pub fn find(memory: &dyn Memory, dump: u64) -> Option<Self> {
        let mut code = [0; 256];
        memory.read(dump, &mut code)?;
        let mut reads = Decoder::with_ip(64, &code, dump, 0)
            .into_iter()
            .filter(|it| it.op_count() == 2 && it.op1_kind() == OpKind::Memory);
        let pointer =
            reads.find(|it| it.mnemonic() == Mnemonic::Lea && it.is_ip_rel_memory_operand())?;
        let length = reads.find(|it| it.memory_size() == MemorySize::UInt32)?;
        Some(Self {
            pointer: pointer.ip_rel_memory_address(),
            length: length.memory_displacement64(),
        })
    }

    pub fn trees(&self, memory: &dyn Memory) -> Option<Vec<Tree>> {
        let length = memory.word(self.pointer)?.checked_add(self.length)?;
        let devices = memory.word(length.checked_sub(8)?)?;
        let tree = |number: u32| {
            let device = memory.word(devices.wrapping_add(8 * u64::from(number)))?;
            let owner = memory.words::<32>(device)?.iter().position(|&word| word == device)?;
            let set = device.checked_add((8 * owner as u64).checked_sub(OWNER)?)?;
            Some(Tree { number, device, root: set + ROOT, lock: set + MUTEX })
        };
        (0..memory.int(length)?.min(MAX_DEVICES)).map(tree).collect()
    }
}

pub(super) fn node(memory: &dyn Memory, address: u64) -> Option<Node> {
    let [_, _, left, right, _, entry] = memory.words(address)?;
    let [_, start, end] = memory.words(entry)?;
    Some(Node { host: start..end, children: [left, right] })
}

/// The node's row, if it has one.
pub(super) fn row(memory: &dyn Memory, tree: &Tree, node: u64) -> Option<Option<Row>> {
    let entry = memory.word(node.wrapping_add(ENTRY))?;
    let [_, start, end, name, _, address, counts] = memory.words(entry)?;
    let [dynamic, held] = memory.words(counts)?;
    let name = (name != 0).then(|| memory.text(name)).flatten();
    // A variable in a code object has its symbol's name, and the others have a place as well.
    let is_global = name.as_ref().is_some_and(|name| !name.starts_with(';'));
    let text = name.map(|name| name.trim_start_matches(';').split(';').take(1).collect::<String>());
    let row = Row {
        device: tree.number,
        host: start..end,
        address,
        references: Some(dynamic.saturating_add(held)).filter(|&count| count != INFINITE),
        is_global,
        block: None,
        text: text.filter(|text| text != "unknown"),
    };
    Some(Some(row).filter(|row| !row.text.as_ref().is_some_and(|it| it.ends_with(LINK_SUFFIX))))
}
