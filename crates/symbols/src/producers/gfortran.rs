//! gfortran's worksharing loops.
//!
//! It gives the code that shares out the iterations the line of the body's last statement. The first
//! row of that line therefore runs once for each thread, before the loop variable has a value.
//! The exit of a loop inside gets that line too, and is laid out before the statement.

use std::sync::Arc;

use crate::dwarf::RawRow;
use crate::{FileAddress, Function, Language, Module, ScopeKind};

fn function_with_directives(module: &Arc<Module>, address: FileAddress) -> Option<Function> {
    let function = module.function_at(address)?;
    let flags = function.die().producer().unwrap_or_default();
    let has_directives =
        function.is_gcc_region() || flags.contains("-fopenmp") || flags.contains("-fopenacc");
    (has_directives && function.die().language() == Language::Fortran).then_some(function)
}

/// Where the statement starts, if the row of `line` at `address` only sets up a loop around it.
pub(crate) fn after_loop_setup(
    module: &Arc<Module>,
    address: FileAddress,
    line: u32,
) -> Option<FileAddress> {
    let function = function_with_directives(module, address)?;
    // The loop's block holds its variable. That of a `simd` loop starts after the set-up.
    let rows = function.die().entry().unit.raw_rows(function.ranges());
    let run =
        rows.iter().skip_while(|row| row.address < address).take_while(|row| row.line == line);
    let mut blocks = run.flat_map(|row| module.blocks_at(row.address).into_iter().rev());
    blocks.find_map(|(entry, block)| {
        let has_variable =
            block.kind == ScopeKind::Block && !crate::scope::members(entry).is_empty();
        let is_inside =
            |row: &&RawRow| block.ranges.iter().any(|range| range.contains(&row.address));
        let rows: Vec<&RawRow> = rows.iter().filter(|row| has_variable && is_inside(row)).collect();
        statement_start(&rows, line).filter(|start| address < *start)
    })
}

/// Whether the row at `address` is only the exit of an inner loop, which starts with a no-op, and one
/// of `others` is the statement.
pub(crate) fn is_loop_exit(
    module: &Arc<Module>,
    address: FileAddress,
    others: &[FileAddress],
) -> bool {
    let nop: &[u8] = if module.gpu_name().is_some() { &[0, 0, 0x80, 0xbf] } else { &[0x90] };
    let is_nop = |address| {
        let mut bytes = vec![0; nop.len()];
        module.read(address, &mut bytes).is_ok() && bytes == nop
    };
    let function = is_nop(address).then(|| function_with_directives(module, address)).flatten();
    function.is_some_and(|function| {
        let is_inside = |other| function.ranges().iter().any(|range| range.contains(other));
        others.iter().any(|other| *other > address && is_inside(other) && !is_nop(*other))
    })
}

fn statement_start(rows: &[&RawRow], line: u32) -> Option<FileAddress> {
    let leading = rows.iter().take_while(|row| row.line == line).count();
    if rows.get(leading).is_some_and(|next| leading > 0 && next.line < line) {
        // Earlier statements of the body come between the set-up and the statement.
        return rows[leading..].iter().find(|row| row.line == line).map(|row| row.address);
    }
    // It is the only statement. Blocks of code on one line are told apart by discriminators, and the
    // one that the loop jumps back to gets the first. The set-up has the column of the statement's end.
    let is_on_one_line = rows.last().is_some_and(|last| last.line <= line);
    let is_head =
        |row: &&&RawRow| row.discriminator != 0 && (is_on_one_line || row.column < rows[0].column);
    let heads = rows[..leading].iter().filter(is_head);
    heads.min_by_key(|row| row.discriminator).map(|row| row.address)
}

/// Whether a row of `line` in `outer` only hands a loop to `inner`, which has the statement itself.
pub(crate) fn only_distributes(outer: &Function, inner: &Function, line: u32) -> bool {
    let module = inner.die().module();
    let directive = module.line_at(inner.entry()).map(|entry| entry.source.line);
    outer.die().language() == Language::Fortran
        && outer.is_gcc_region()
        && directive.is_some_and(|directive| directive < line)
        && inner.die().entry().ancestors().any(|it| it.id() == outer.die().entry().id())
        && outer != inner
}
