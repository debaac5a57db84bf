//! Decoding and printing, against LLVM's.

mod images;
mod opcodes;

use std::fmt::Write;

use isa::{Arch, Form, Instruction};

/// Decodes each instruction that LLVM printed, and requires the same size and text.
fn agree(arch: Arch, listing: impl Iterator<Item = (Vec<u8>, String)>) -> Vec<Instruction> {
    let (mut decoded, mut differences) = (Vec::new(), String::new());
    for (bytes, expected) in listing {
        let ours = isa::decode(arch, &bytes);
        let text = ours.map_or_else(|invalid| invalid.to_string(), |it| it.to_string());
        let agrees = ours.is_ok_and(|instruction| {
            decoded.push(instruction);
            let named = instruction.row.form == Form::Opaque && expected.starts_with(&text);
            instruction.size == bytes.len() && (named || text == expected)
        });
        if !agrees {
            writeln!(differences, "{bytes:02x?}\n  LLVM: {expected}\n  ours: {text}").unwrap();
        }
    }
    assert!(differences.is_empty(), "{arch:?}\n{differences}");
    decoded
}
