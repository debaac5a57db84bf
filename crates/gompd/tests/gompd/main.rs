//! `libgompd.so` and its companion on Debian's libgomp.

mod constants;
mod gdb;
mod self_inspection;

use std::process::Command;

use self_inspection::{assert_settings, build, check, run};

#[test]
fn answers_equal_the_programs_own() {
    assert_settings(&check(&build("answers.c", ""), None), 12);
}

#[test]
fn a_static_libgomp_is_read_through_its_symbols() {
    let program = build("answers.c", "-Wl,-Bstatic -lgomp -Wl,-Bdynamic,--as-needed");
    let needed = testkit::run(Command::new("readelf").arg("-d").arg(program.path())).success();
    assert!(!needed.contains("libgomp.so"));
    assert_settings(&run(&program, None, false), 12);
}

#[test]
fn what_has_ended_is_idle_or_stale() {
    check(&build("lifetimes.c", ""), None);
}

#[test]
fn garbage_gives_errors() {
    check(&build("garbage.c", ""), None);
}
