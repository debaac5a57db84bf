//! Breakpoints go where gdb puts them.

use std::path::Path;
use std::process::Command;

use symbols::{CodeLocation, LineMatch};

use crate::{hexadecimal, host_programs, open};

/// For each of `specs`, gdb's locations as `ADDRESS FUNCTION FILE:LINE`.
fn gdb_locations(program: &Path, specs: &[String]) -> Vec<Vec<String>> {
    let mut gdb = Command::new("gdb");
    gdb.args(["-batch", "-nx"]).arg(program);
    for spec in specs {
        gdb.args(["-ex", &format!("break {spec}"), "-ex", "info breakpoints"]);
        gdb.args(["-ex", "delete", "-ex", "echo ====\\n"]);
    }
    let location = |line: &str| {
        let (address, rest) = line.split_once(" 0x00")?.1.split_once(' ')?;
        let place = rest.strip_prefix("in ").unwrap_or_default();
        Some(format!("{:?} {place}", hexadecimal(address)))
    };
    let output = testkit::run(&mut gdb).stdout;
    let tables = output.split_terminator("====\n");
    let tables = tables.map(|table| table.lines().filter(|line| !line.contains("@plt")));
    tables.map(|rows| rows.filter_map(location).collect()).collect()
}

fn describe(location: &CodeLocation) -> String {
    let place = location.function.as_ref().zip(location.source.as_ref());
    let place = place.map(|(f, at)| format!("{} at {}:{}", f.signature(), at.file.name, at.line));
    format!("{:?} {}", location.address, place.unwrap_or_default())
}

/// The differences from gdb, one a line.
fn differences(program: &Path, specs: &[String]) -> String {
    let module = open(program);
    let expected = gdb_locations(program, specs);
    assert_eq!(expected.len(), specs.len());
    assert!(expected.iter().any(|locations| !locations.is_empty()));
    let differences = specs.iter().zip(expected).filter_map(|(spec, expected)| {
        let line = spec.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
        let locations = match line.map(|(file, line)| module.line_breakpoints(file, line)) {
            Some(LineMatch::Found { locations, .. }) => locations,
            Some(_) => Vec::new(),
            None => module.function_breakpoints(spec, None),
        };
        let ours: Vec<_> = locations.iter().map(describe).collect();
        // gdb names no function for an inlined call that starts on its caller's line.
        let agree = |(ours, gdb): (&String, &String)| {
            ours == gdb || gdb.ends_with(' ') && ours.starts_with(gdb)
        };
        (ours.len() != expected.len() || !ours.iter().zip(&expected).all(agree))
            .then(|| format!("{program:?} {spec}\n  ours {ours:?}\n  gdb  {expected:?}\n"))
    });
    differences.collect()
}

#[test]
fn on_every_line() {
    let differences = host_programs().into_iter().map(|program| {
        let name = program.source().file_name().unwrap().display();
        let count = std::fs::read_to_string(program.source()).unwrap().lines().count();
        let lines = (1..=count + 1).map(|line| format!("{name}:{line}"));
        let header = (1..=8).map(|line| format!("helpers.h:{line}"));
        differences(program.path(), &lines.chain(header).collect::<Vec<_>>())
    });
    let differences: String = differences.collect();
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn on_functions() {
    let names = "main leaf twice clamp splits descends compares _start missing \
        area Shape::area scale scale(int) Shape Shape::Shape \
        largest largest<int> geometry::largest<double> hidden operator< Shape::operator() \
        _ZNK8geometry5Shape4areaEv metry::Shape::area fall physics::fall drop";
    let names: Vec<_> = names.split_whitespace().map(String::from).collect();
    let differences: String =
        host_programs().iter().map(|p| differences(p.path(), &names)).collect();
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn in_python() {
    let functions = "main PyList_Append _PyEval_EvalFrameDefault list_sort_impl builtin_print \
        PyErr_Format _PyLong_New list_resize unicode_dealloc gc_list_merge";
    let lines = (100..3000).step_by(97).map(|line| format!("Objects/listobject.c:{line}"));
    let specs: Vec<_> = functions.split_whitespace().map(String::from).chain(lines).collect();
    let differences = differences(Path::new("/usr/bin/python3.11-dbg"), &specs);
    assert!(differences.is_empty(), "{differences}");
}
