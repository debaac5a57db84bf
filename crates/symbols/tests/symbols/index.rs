//! Symbols, functions, lines and names.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use symbols::{FileAddress, LineMatch, Module, NameKind, SymbolKind};
use testkit::Build;

use crate::{LIBC, build, hexadecimal, host_programs, open, saved, tool};

/// Compares the chain of inlined calls at `count` addresses of the text with llvm-symbolizer's.
fn check_inlined_calls(module: &Arc<Module>, file: &Path, count: u64) {
    let text = module.text_range().unwrap();
    let step = ((text.end.0 - text.start.0) / count).max(1);
    let addresses: Vec<_> = (text.start.0..text.end.0).step_by(step as usize).collect();
    let input: String = addresses.iter().map(|address| format!("{address:#x}\n")).collect();
    let mut symbolizer = Command::new("llvm-symbolizer-19");
    symbolizer.args(["--functions=short", "--no-demangle", "--basenames", "-e"]).arg(file);
    let output = testkit::run_with_input(&mut symbolizer, input.as_bytes()).success();
    let mut compared = 0;
    for (&address, answer) in addresses.iter().zip(output.split("\n\n")) {
        let lines: Vec<_> = answer.lines().collect();
        let functions = module.functions_at(FileAddress(address));
        if functions.is_empty() && lines.len() == 2 && lines[0] == "??" {
            continue;
        }
        let names: Vec<_> = functions.iter().map(|f| f.die().name().unwrap_or("??")).collect();
        let expected: Vec<_> = lines.iter().step_by(2).copied().collect();
        assert_eq!(names, expected, "{file:?} at {address:#x}");
        for (function, place) in functions.iter().zip(lines.iter().skip(3).step_by(2)) {
            let line = function.call_site().unwrap().line.to_string();
            assert_eq!(place.split(':').nth(1), Some(&*line), "{file:?} at {address:#x}");
        }
        compared += 1;
    }
    assert!(compared > 50);
}

#[test]
fn inlined_calls_are_those_of_llvm_symbolizer() {
    for program in host_programs() {
        check_inlined_calls(&open(program.path()), program.path(), 1000);
    }
    let python = Path::new("/usr/bin/python3.11-dbg");
    check_inlined_calls(&open(python), python, 1000);
}

#[test]
fn plt_stubs_are_those_of_objdump() {
    for flags in ["-O0", "-O0 -fcf-protection -Wl,-z,ibtplt"] {
        let program = build("calls.c", "gcc", flags);
        let module = open(program.path());
        let listing = tool("objdump", &["-d"], program.path());
        let stubs: Vec<_> = listing.lines().filter(|line| line.ends_with("@plt>:")).collect();
        assert!(stubs.len() > 3);
        for stub in stubs {
            let (address, name) = stub.strip_suffix(">:").unwrap().split_once(" <").unwrap();
            assert_eq!(module.symbols_named(name)[0].address, hexadecimal(address));
            assert_eq!(module.symbol_at(hexadecimal(address) + 3).unwrap().name, name);
        }
    }
}

#[test]
fn libc_has_the_dynamic_symbols_that_readelf_lists() {
    let libc = open(LIBC);
    let mut compared = 0;
    for row in tool("readelf", &["-W", "--dyn-syms"], LIBC).lines() {
        let [_, address, _, kind, _, _, section, name] =
            row.split_whitespace().collect::<Vec<_>>()[..]
        else {
            continue;
        };
        let kind = match kind {
            _ if section.parse::<u16>().is_err() => continue,
            "FUNC" => SymbolKind::Function,
            "IFUNC" => SymbolKind::IndirectFunction,
            "TLS" => SymbolKind::ThreadLocal,
            _ => SymbolKind::Data,
        };
        let ours = libc.symbols_named(name.split('@').next().unwrap());
        assert!(ours.iter().any(|s| s.address == hexadecimal(address) && s.kind == kind), "{row}");
        compared += 1;
    }
    assert!(compared > 2000);
    assert!(libc.function_breakpoints("strlen", None).iter().any(|place| place.is_indirect));
}

#[test]
fn names_are_found_by_kind() {
    let names = |module: &Arc<Module>, name, kind| -> Option<String> {
        module.lookup(name, kind).first()?.qualified_name()
    };
    for compiler in ["g++", "clang++-19"] {
        let module = open(build("classes.cpp", compiler, "-O0").path());
        assert_eq!(names(&module, "made", NameKind::Variable).unwrap(), "geometry::Shape::made");
        assert_eq!(names(&module, "foot", NameKind::Enumerator).unwrap(), "geometry::Unit::foot");
        assert_eq!(names(&module, "Shape", NameKind::Type).unwrap(), "geometry::Shape");
        assert_eq!(names(&module, "geometry", NameKind::Namespace).unwrap(), "geometry");
        assert_eq!(module.functions_named("largest").len(), 2);
        assert_eq!(module.functions_named("::area")[0].signature(), "area(int)");
        assert_eq!(module.functions_named("Shape::area()")[0].name(), "geometry::Shape::area");
        assert_eq!(names(&module, "shape", NameKind::Type), None);
        assert_eq!(names(&module, "squared", NameKind::Variable), None);
        assert_eq!(module.complete("geometry::i"), ["geometry::instances"]);
    }
    let module = open(build("modules.f90", "gfortran", "-O0").path());
    assert_eq!(names(&module, "GRAVITY", NameKind::Variable).unwrap(), "physics::gravity");
    assert_eq!(names(&module, "shared", NameKind::CommonBlock).unwrap(), "shared");
    assert_eq!(module.main_function().unwrap().name(), "drop");
}

#[test]
fn a_cpp_region_is_found_by_the_name_that_it_is_shown_with() {
    let program = Build::new("region.cpp").openmp().compile();
    let places = open(program.path()).function_breakpoints("solver::sweep._omp_fn.0", None);
    assert_eq!(places[0].function.as_ref().unwrap().name(), "solver::sweep._omp_fn.0");
}

#[test]
fn memory_reads_as_loaded() {
    // lld leaves relocated pointers zero in the file.
    let module = open(build("calls.c", "clang-19", "-O0 -fuse-ld=lld-19").path());
    let read = |address| {
        let mut bytes = [0xff; 8];
        module.read(address, &mut bytes).map(|()| bytes)
    };
    let pointer = read(module.symbols_named("greeting")[0].address).unwrap();
    assert!(read(FileAddress(u64::from_le_bytes(pointer))).unwrap().starts_with(b"hello\0"));
    assert_eq!(read(module.symbols_named("sink")[0].address - 4).unwrap()[4..], [0; 4]);
    assert!(read(module.address_range().end - 4).is_err());
}

#[test]
fn gcc_gpu_image_has_its_nested_functions() {
    let program = Build::new("kernel.c").flags("-O0").offload("gfx906").compile();
    let host = open(program.path());
    let [image] = host.gpu_images() else { panic!("{:?}", host.gpu_images()) };
    assert_eq!(image.module.gpu_name(), Some("gfx906"));
    let mut magic = [0; 4];
    host.read(image.address, &mut magic).unwrap();
    assert_eq!(&magic, b"\x7fELF");

    let found = image.module.line_breakpoints("kernel.c", program.line("body"));
    let LineMatch::Found { line, locations } = found else { panic!("{found:?}") };
    assert_eq!((line, locations.len()), (program.line("body"), 1));
    assert_eq!(locations[0].function.as_ref().unwrap().name(), "main._omp_fn.1");
    let scopes = image.module.scopes_at(locations[0].address);
    let variables: Vec<_> =
        scopes[0].variables().iter().map(|v| v.name().unwrap().to_owned()).collect();
    assert_eq!(variables, ["shifted", "i"]);
    let enclosing = scopes.iter().filter(|scope| scope.is_enclosing).filter_map(|s| s.die.name());
    assert_eq!(enclosing.collect::<Vec<_>>(), ["main._omp_fn.0", "main"]);

    check_inlined_calls(&image.module, saved(&image.module).path(), 1000);
}
