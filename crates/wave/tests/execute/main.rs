//! Executes every opcode, as `llvm-mc` assembles it, and compares all state with a model.
//!
//! The models take an instruction's meaning from its mnemonic, and compute with exact integers and
//! the host's floats. They share no code with the interpreter.

mod agreement;
mod bench;
mod control;
mod formatted;
mod lanes;
mod matrix;
mod memory;
mod model;
mod numbers;
mod observing;
mod rounding;
mod scalar;
mod vector;
mod waiting;
mod watching;

use isa::{Arch, Encoding, Form, Row};

use crate::bench::Bench;

/// All but graphics.
fn is_executed(row: &Row) -> bool {
    row.form != Form::Opaque && !row.name.contains("v_screen_partition")
}

fn every_opcode(arch: Arch) {
    let mut bench = Bench::new(arch);
    for cases in [
        scalar::cases,
        control::cases,
        vector::cases,
        lanes::cases,
        memory::cases,
        matrix::cases,
        formatted::cases,
        rounding::cases,
        waiting::cases,
    ] {
        cases(&mut bench);
    }
    let rows: Vec<_> = bench.rows(Encoding::ALL).collect();
    let tested = bench.finish();
    let missed = rows.iter().filter(|row| !tested.contains(&row.opcode)).map(|row| row.name);
    assert_eq!(Vec::from_iter(missed), [""; 0]);

    let all = Encoding::ALL.iter().flat_map(|encoding| encoding.rows());
    let known = all.filter(|row| row.archs.contains(arch)).count();
    let documented = format!("| {} | {known} | {} |", arch.name(), rows.len());
    assert!(include_str!("../../../../docs/simulator.md").contains(&documented), "{documented}");
}

#[test]
fn gfx900() {
    every_opcode(Arch::Gfx900);
}

#[test]
fn gfx906() {
    every_opcode(Arch::Gfx906);
}

#[test]
fn gfx908() {
    every_opcode(Arch::Gfx908);
}

#[test]
fn gfx90a() {
    every_opcode(Arch::Gfx90a);
}

#[test]
fn gfx942() {
    every_opcode(Arch::Gfx942);
}
