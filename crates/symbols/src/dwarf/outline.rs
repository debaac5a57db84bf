//! The shape of a unit, from one pass over it: nesting, code ranges and call sites.

use std::ops::Range;
use std::sync::Arc;

use super::entry::Visit;
use super::{Entry, Unit};
use crate::tables::RangeMap;
use crate::{FileAddress, ScopeKind, dw};

pub(super) struct Outline {
    /// The entries that have children, in order.
    parents: Vec<Parent>,
    /// In order, so a function comes before its blocks.
    blocks: Vec<Block>,
    /// Indices into `blocks`. Functions count at any depth, whatever their parents cover.
    functions: RangeMap<usize>,
    /// The return address and the offset of each call, sorted.
    call_sites: Vec<(FileAddress, usize)>,
    imports: Vec<usize>,
    has_location_lists: bool,
}

struct Parent {
    offset: usize,
    /// The offset of the first entry that is not below it.
    end: usize,
    parent: Option<usize>,
}

/// A function, inlined instance or lexical block that has code.
pub(crate) struct Block {
    offset: usize,
    depth: usize,
    /// The index of the physical function that it is, or is in.
    function: usize,
    pub kind: ScopeKind,
    pub ranges: Arc<[Range<FileAddress>]>,
}

impl Block {
    fn contains(&self, address: FileAddress) -> bool {
        self.ranges.iter().any(|range| range.contains(&address))
    }
}

impl Outline {
    fn read(unit: Unit) -> Self {
        let (mut parents, mut blocks) = (Vec::<Parent>::new(), Vec::<Block>::new());
        let (mut call_sites, mut imports, mut has_location_lists) = (Vec::new(), Vec::new(), false);
        // For each level above the visited entry: its index in `parents`, and its function.
        let mut open = Vec::<(usize, Option<usize>)>::new();
        unit.root().walk(|visit| {
            let Visit { entry, depth, abbreviation } = visit;
            let offset = entry.offset;
            for (index, _) in open.drain(depth.min(open.len())..) {
                parents[index].end = offset;
            }
            let mut function = open.last().and_then(|level| level.1);
            match abbreviation.tag() {
                dw::DW_TAG_variable | dw::DW_TAG_formal_parameter if !has_location_lists => {
                    let form = visit.form(dw::DW_AT_location);
                    has_location_lists =
                        matches!(form, Some(dw::DW_FORM_sec_offset | dw::DW_FORM_loclistx));
                }
                dw::DW_TAG_call_site | dw::DW_TAG_GNU_call_site => {
                    call_sites.extend(entry.return_address().map(|address| (address, offset)));
                }
                dw::DW_TAG_imported_unit => imports.push(offset),
                tag => {
                    if let Some(kind) = ScopeKind::of(tag) {
                        let ranges = if visit.has_code() { entry.ranges() } else { Vec::new() };
                        if kind == ScopeKind::Function {
                            function = (!ranges.is_empty()).then_some(blocks.len());
                        }
                        if let Some(function) = function.filter(|_| !ranges.is_empty()) {
                            blocks.push(Block {
                                offset,
                                depth,
                                function,
                                kind,
                                ranges: ranges.into(),
                            });
                        }
                    }
                }
            }
            if abbreviation.has_children() {
                let parent = open.last().map(|level| level.0);
                open.push((parents.len(), function));
                parents.push(Parent { offset, end: usize::MAX, parent });
            }
        });
        call_sites.sort_unstable();
        let functions = (blocks.iter().enumerate())
            .filter(|(_, block)| block.kind == ScopeKind::Function)
            .flat_map(|(index, block)| block.ranges.iter().map(move |range| (range.clone(), index)))
            .collect();
        Self { parents, blocks, functions, call_sites, imports, has_location_lists }
    }
}

impl Visit<'_> {
    pub fn has_code(&self) -> bool {
        self.form(dw::DW_AT_low_pc).or_else(|| self.form(dw::DW_AT_ranges)).is_some()
    }
}

impl<'a> Unit<'a> {
    fn outline(self) -> &'a Outline {
        self.data.outline.get_or_init(|| Outline::read(self))
    }

    fn with_entry(self, block: &'a Block) -> (Entry<'a>, &'a Block) {
        (Entry { unit: self, offset: block.offset }, block)
    }

    /// The blocks around `address`, from the innermost to the physical function.
    pub fn blocks_at(self, address: FileAddress) -> Vec<(Entry<'a>, &'a Block)> {
        let outline = self.outline();
        let Some(&index) = outline.functions.get(address) else { return Vec::new() };
        let function = &outline.blocks[index];
        let inner = outline.blocks[index + 1..].iter().take_while(|b| b.depth > function.depth);
        let inner = inner.filter(|block| block.function == index && block.contains(address));
        let deepest = inner.fold(function, |a, b| if b.depth > a.depth { b } else { a });
        let (deepest, _) = self.with_entry(deepest);
        let chain = [deepest].into_iter().chain(deepest.ancestors());
        let chain = chain.take_while(|entry| entry.offset >= function.offset);
        chain.filter_map(|entry| Some((entry, entry.block()?))).collect()
    }

    pub fn blocks(self) -> impl Iterator<Item = (Entry<'a>, &'a Block)> {
        self.outline().blocks.iter().map(move |block| self.with_entry(block))
    }

    /// The calls that return to an address in `range`.
    pub fn call_sites(self, range: Range<FileAddress>) -> impl Iterator<Item = Entry<'a>> {
        let sites = &self.outline().call_sites;
        let sites = &sites[sites.partition_point(|site| site.0 < range.start)..];
        let sites = sites.iter().take_while(move |site| site.0 < range.end);
        sites.map(move |&(_, offset)| Entry { unit: self, offset })
    }

    pub(super) fn imports(self) -> impl Iterator<Item = Entry<'a>> {
        self.outline().imports.iter().map(move |&offset| Entry { unit: self, offset })
    }

    pub fn has_location_lists(self) -> bool {
        self.outline().has_location_lists
    }
}

impl<'a> Entry<'a> {
    pub fn parent(self) -> Option<Entry<'a>> {
        let parents = &self.unit.outline().parents;
        let mut index = parents.partition_point(|p| p.offset < self.offset).checked_sub(1)?;
        while parents[index].end <= self.offset {
            index = parents[index].parent?;
        }
        Some(Entry { offset: parents[index].offset, ..self })
    }

    pub fn block(self) -> Option<&'a Block> {
        let blocks = &self.unit.outline().blocks;
        blocks.binary_search_by_key(&self.offset, |block| block.offset).ok().map(|i| &blocks[i])
    }

    /// Of a call site. For clang's tail calls, which state none, an address inside the jump.
    pub fn return_address(self) -> Option<FileAddress> {
        let address = self.address(dw::DW_AT_call_return_pc);
        let address = address.or_else(|| self.address(dw::DW_AT_low_pc)).map(FileAddress);
        address.or_else(|| Some(FileAddress(self.address(dw::DW_AT_call_pc)?) + 1))
    }
}
