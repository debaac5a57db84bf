//! Bad files give a message or a partial answer.

use std::fs;
use std::sync::Arc;

use symbols::{
    AddressSpace, Architecture, Context, DebugSearch, Frame, LoadedModule, Module, NameKind,
    Result, ThreadView, dw,
};

use crate::{build, open, tool};

#[test]
fn what_is_no_program_says_why() {
    let folder = tempfile::tempdir().unwrap();
    let program = fs::read(build("calls.c", "gcc", "-O0").path()).unwrap();
    let object = fs::read(build("calls.c", "gcc", "-c").path()).unwrap();
    let mut foreign = program.clone();
    foreign[18] = 183;
    let reason = |path: &std::path::Path| {
        Module::open(path, &DebugSearch::default()).unwrap_err().to_string()
    };
    for (bytes, expected) in [
        (&b""[..], "not in executable format"),
        (b"#!/bin/sh\n", "`--args /bin/sh SCRIPT`"),
        (&program[..program.len() / 2], "truncated"),
        (&program[..20], "truncated"),
        (&object, "is an object file"),
        (&foreign, "built for AArch64"),
    ] {
        let path = folder.path().join("file");
        fs::write(&path, bytes).unwrap();
        assert!(reason(&path).contains(expected), "{}", reason(&path));
    }
    assert!(reason(folder.path()).contains("is a directory"));
    assert!(reason(&folder.path().join("absent")).ends_with("absent: No such file or directory."));
    tool("mkfifo", &[], folder.path().join("pipe"));
    assert!(reason(&folder.path().join("pipe")).contains("not in executable format"));
}

/// A thread whose registers, and the memory near where they point, hold its pc.
struct Echo {
    pc: u64,
    modules: [LoadedModule; 1],
}

impl ThreadView for Echo {
    fn architecture(&self) -> Architecture {
        self.modules[0].module.architecture()
    }

    fn register(&self, _: u16) -> Result<Vec<u8>> {
        Ok(self.pc.to_le_bytes().into())
    }

    fn read_memory(&self, _: AddressSpace, address: u64, buffer: &mut [u8]) -> Result<()> {
        if address.abs_diff(self.pc) > 256 {
            return Err(symbols::Error::Memory(address));
        }
        buffer
            .iter_mut()
            .zip(self.pc.to_le_bytes().into_iter().cycle())
            .for_each(|(to, byte)| *to = byte);
        Ok(())
    }

    fn modules(&self) -> &[LoadedModule] {
        &self.modules
    }

    fn tls_address(&self, _: &LoadedModule, offset: u64) -> Result<u64> {
        Ok(offset)
    }

    fn lane(&self) -> u32 {
        0
    }
}

/// Asks every kind of question, and counts the variables that could be read.
fn interrogate(module: &Arc<Module>, addresses: &[u64]) -> usize {
    let _ = (module.dependencies(), module.interpreter(), module.build_id(), module.gpu_images());
    let _ = (module.main_function(), module.complete("s"), module.source_files());
    let _ = (module.function_breakpoints("area", None), module.line_breakpoints("calls.c", 20));
    let _ = module.read(module.address_range().end - 64, &mut [0; 64]);
    let mut read = 0;
    for &pc in addresses {
        let view = Echo { pc, modules: [LoadedModule { module: module.clone(), bias: 0 }] };
        let frames =
            std::iter::successors(Frame::innermost(&view).ok(), |f| f.caller(&view).ok()?);
        for frame in frames.take(3) {
            let _ =
                (frame.name(), frame.source(), frame.id(), frame.starts_here(), frame.is_main());
            let context = Context::new(&view, Some(&frame));
            let members = frame.scopes().into_iter().flat_map(|scope| scope.members());
            for die in members.chain(module.lookup("per_thread", NameKind::Variable)) {
                let _ = (die.qualified_name(), die.declared_at(), die.entry_location(&context));
                let _ =
                    die.type_die().map(|kind| kind.dynamic_value(dw::DW_AT_byte_size, &context));
                let value = die.location(&context).and_then(|at| at.read(&view, 4)?.complete());
                read += usize::from(value.is_ok());
            }
        }
    }
    read
}

#[test]
fn flipped_bytes_never_panic() {
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(300, |rounds| rounds.parse().unwrap());
    let mut generator = fastrand::Rng::with_seed(1);
    let mut random = |below: usize| generator.usize(..below);
    for program in [
        build("calls.c", "gcc", "-O2"),
        build("calls.c", "gcc", "-O2 -gz -gdwarf-4"),
        build("classes.cpp", "clang++-19", "-O2"),
    ] {
        let module = open(program.path());
        let text = module.text_range().unwrap();
        let addresses: Vec<_> = (text.start.0..text.end.0).step_by(37).collect();
        assert!(interrogate(&module, &addresses) > 10);
        // Padding between segments is not worth damaging.
        let original = module.bytes();
        let is_used = |at: &usize| original[*at..].iter().take(16).any(|&byte| byte != 0);
        let used: Vec<_> = (0..original.len()).filter(is_used).collect();
        for round in 0..rounds {
            let mut bytes = original.to_vec();
            for _ in 0..1 + random(40) {
                let at = used[random(used.len())];
                let (length, value) = [(1, random(256) as u8), (1, 0), (8, 0xff)][random(3)];
                bytes[at..].iter_mut().take(length).for_each(|byte| *byte = value);
            }
            if round % 50 == 0 {
                bytes.truncate(random(original.len()));
            }
            if let Ok(damaged) = Module::from_bytes("damaged", bytes, &DebugSearch::default()) {
                interrogate(&damaged, &addresses);
            }
        }
    }
}
