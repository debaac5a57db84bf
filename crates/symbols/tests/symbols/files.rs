//! Every way of storing debug information gives the same answers.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use symbols::{DebugSearch, FileAddress, LineMatch, Module, NameKind, dw};

use crate::{LIBC, build, open};

/// What a module says about each address of its text, and about one type.
fn answers(module: &Arc<Module>) -> Vec<String> {
    let text = module.text_range().unwrap();
    let at = |address| {
        let functions: Vec<_> =
            module.functions_at(address).iter().map(|f| f.signature()).collect();
        let variables = module.scopes_at(address).into_iter().flat_map(|scope| scope.variables());
        let variables: Vec<_> = variables
            .map(|v| {
                (v.qualified_name(), v.type_die().and_then(|t| t.qualified_name()), v.declared_at())
            })
            .collect();
        format!("{functions:?} {variables:?} {:?}", module.line_at(address).map(|row| row.source))
    };
    let mut answers: Vec<_> = (text.start.0..text.end.0).map(FileAddress).map(at).collect();
    let shape = module.lookup("Shape", NameKind::Type).remove(0);
    let sides = shape.children().into_iter().find(|member| member.name() == Some("sides")).unwrap();
    let (size, line) = (shape.unsigned(dw::DW_AT_byte_size), shape.declared_at().map(|at| at.line));
    answers.push(format!("{size:?} {line:?} {:?}", sides.qualified_name()));
    answers.push(format!("{:?}", module.function_breakpoints("scale", None).len()));
    assert!(answers.iter().any(|answer| answer.contains("geometry::Shape::area() const")));
    answers
}

#[track_caller]
fn assert_same(module: &Arc<Module>, expected: &[String], what: &str) {
    for (ours, expected) in answers(module).iter().zip(expected) {
        assert_eq!(ours, expected, "{what}");
    }
}

fn shell(folder: &Path, script: &str) {
    testkit::run(Command::new("sh").args(["-ec", script]).current_dir(folder)).success();
}

#[test]
fn compiler_formats() {
    let formats = [
        "-gdwarf-4",
        "-gdwarf64",
        "-gsplit-dwarf",
        "-gsplit-dwarf -gdwarf-4",
        "-fdebug-types-section",
        "-fdebug-types-section -gdwarf-4",
        "-fdebug-types-section -gsplit-dwarf",
    ];
    for compiler in ["g++", "clang++-19"] {
        let expected = answers(&open(build("classes.cpp", compiler, "-O2").path()));
        for format in formats {
            let program = build("classes.cpp", compiler, &format!("-O2 {format}"));
            assert_same(&open(program.path()), &expected, &format!("{compiler} {format}"));
        }
    }
}

#[test]
fn rewritten_files() {
    let program = build("classes.cpp", "g++", "-O2");
    let original = open(program.path());
    let id: String =
        original.build_id().unwrap().iter().map(|byte| format!("{byte:02x}")).collect();
    let by_id = format!("root/.build-id/{}", &id[..2]);
    let strip = "objcopy --only-keep-debug p p.debug; strip p";
    let scripts = [
        "objcopy --compress-debug-sections=zlib p".into(),
        "objcopy --compress-debug-sections=zstd p".into(),
        "cp p twin; dwz -m shared.debug -M shared.debug p twin".into(),
        format!("{strip}; objcopy --add-gnu-debuglink=p.debug p; mkdir .debug; mv p.debug .debug"),
        format!("{strip}; mkdir -p {by_id}; mv p.debug {by_id}/{}.debug", &id[2..]),
    ];
    let expected = answers(&original);
    for script in scripts {
        let folder = tempfile::tempdir().unwrap();
        fs::copy(program.path(), folder.path().join("p")).unwrap();
        shell(folder.path(), &script);
        let search = DebugSearch { directories: vec![folder.path().join("root")] };
        assert_same(&Module::open(folder.path().join("p"), &search).unwrap(), &expected, &script);
    }
}

#[test]
fn a_debug_file_from_another_build_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(build("classes.cpp", "g++", "-O2").path(), folder.path().join("p")).unwrap();
    fs::copy(build("classes.cpp", "g++", "-O0").path(), folder.path().join("other")).unwrap();
    shell(
        folder.path(),
        "cp p p.debug; strip p; objcopy --add-gnu-debuglink=p.debug p; cp other p.debug",
    );
    let module = open(folder.path().join("p"));
    assert!(!module.has_debug_info() && !module.has_symbols());
}

#[test]
fn libc_is_inflated_only_for_its_own_names() {
    let libc = open(LIBC);
    assert!(libc.has_debug_info(), "libc6-dbg is missing");
    assert_eq!(libc.function_breakpoints("main", None), []);
    assert_eq!(libc.inflated_size(), 0);

    assert_eq!(libc.function_breakpoints("descends", None), []);
    assert_eq!(libc.lookup("greeting", NameKind::Variable), []);
    assert_eq!(libc.line_breakpoints("modules.f90", 3), LineMatch::NoFile);
    let for_strangers = libc.inflated_size();

    // This function exists only as inlined copies, so it has no ELF symbol.
    assert!(libc.symbols_named("tcache_get").is_empty());
    let places = libc.function_breakpoints("tcache_get", None);
    assert!(places[0].source.as_ref().unwrap().file.name.ends_with("malloc.c"));
    assert!(libc.inflated_size() > 3 * for_strangers);
}
