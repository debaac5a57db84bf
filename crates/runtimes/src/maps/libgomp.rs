//! libgomp's table: a splay tree for each device, whose keys point to the block that holds them.

use gompd::{Devices, NativeId, Program};
use ompd::Rc;

use super::{MAX_DEVICES, Memory, Node, Row, Tree};

/// Reference counts from here on stand for something else.
const SPECIAL: u64 = !7;
/// A `link` variable that is not mapped at present.
const LINK: u64 = SPECIAL | 1;
/// A member of a structure. The first has the count of all, and the others point to that.
const MEMBER: u64 = SPECIAL | 4;
const FIRST_MEMBER: u64 = 1;

struct Code<'a>(&'a dyn Memory);

impl Program for Code<'_> {
    fn read(&self, address: u64, buffer: &mut [u8]) -> gompd::Result<()> {
        self.0.read(address, buffer).ok_or(Rc::DEVICE_READ_ERROR)
    }

    fn symbol(&self, _: &str, _: Option<NativeId>) -> Option<u64> {
        None
    }
}

pub(super) fn find(memory: &dyn Memory, is_present: u64) -> Option<Devices> {
    Devices::find(&Code(memory), is_present)
}

pub(super) fn trees(memory: &dyn Memory, devices: &Devices) -> Option<Vec<Tree>> {
    let first = memory.word(devices.first)?;
    let tree = |number: u32| {
        let device = first.wrapping_add(devices.size.wrapping_mul(number.into()));
        let [root, lock] = [devices.tree, devices.lock].map(|offset| device.wrapping_add(offset));
        Tree { number, device, root, lock }
    };
    Some((0..memory.int(devices.count)?.min(MAX_DEVICES)).map(tree).collect())
}

pub(super) fn node(memory: &dyn Memory, address: u64) -> Option<Node> {
    let [start, end, _, _, _, _, _, left, right] = memory.words(address)?;
    Some(Node { host: start..end, children: [left, right] })
}

/// The node's row, if it has one.
pub(super) fn row(memory: &dyn Memory, tree: &Tree, node: u64) -> Option<Option<Row>> {
    let [start, end, block, offset, count, shared_count] = memory.words(node)?;
    // Version 13 put a member before these. The block's pointer to its device tells which it is.
    let (first, last, is_in_image) = match memory.words::<8>(block)? {
        [_, keys, first, last, .., device] if device == tree.device => (first, last, keys != 0),
        [_, keys, _, first, last, ..] => (first, last, keys != 0),
    };
    let references = match count {
        LINK => return Some(None),
        MEMBER.. if count & FIRST_MEMBER != 0 => Some(shared_count),
        MEMBER.. => Some(memory.word(shared_count)?),
        SPECIAL.. => None,
        _ => Some(count),
    };
    Some(Some(Row {
        device: tree.number,
        host: start..end,
        address: first.wrapping_add(offset),
        references,
        is_global: first == 0 && is_in_image,
        block: (first != 0 && references.is_some()).then_some(first..last),
        text: None,
    }))
}
