//! A libgomp that exports its layout.

use std::process::Command;

use ompd_abi::Rc;
use testkit::{Build, Output};

use crate::self_inspection::{assert_lines, tool};

fn read_runtime(flags: &str) -> Output {
    let runtime = Build::new("shifted_runtime.c").flags("-O2 -shared -fPIC").flags(flags).compile();
    let reader = tool("shifted.c").flags(runtime.path().to_str().unwrap()).compile();
    testkit::run(&mut Command::new(reader.path()))
}

#[test]
fn constants_alone_are_enough() {
    // No constant says where the level is, so it is unavailable.
    assert_lines(&read_runtime("").success(), &["level -101, handle from the thread pointer"]);
}

#[test]
fn accessors_add_to_the_constants() {
    let output = read_runtime("-DACCESSORS -DHANDLE -Wl,--hash-style=sysv").success();
    assert_lines(&output, &["level 1, handle from the structure"]);
}

#[test]
fn a_disagreement_is_refused() {
    for (flags, reason) in [
        ("-DACCESSORS -DLIE", "contradict the gompd_access constants"),
        ("-DACCESSORS -DSILENT", "do not fit one of the layouts"),
    ] {
        let output = read_runtime(flags);
        assert_eq!(output.status as u32, Rc::INCOMPATIBLE.0);
        assert!(output.stdout.contains(reason), "{}", output.stdout);
    }
}
