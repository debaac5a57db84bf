//! The library against AMD's headers.

use std::collections::BTreeSet;
use std::process::Command;

use gpu::Backend;
use sim::{Config, Simulator};
use testkit::Build;

use crate::harness::{inherited, run};

#[test]
fn barriers_copies_and_handlers_keep_their_order_and_a_missing_call_says_so() {
    let (output, _) =
        run(Config::default(), &Build::new("direct.c").flags("-lhsa-runtime64").compile(), "");
    let messages = "wavebreak: host code cannot be given access to the simulated GPU's own memory\n\
                    wavebreak: no room for 1099511627776 more bytes in the simulated GPU's 16 GiB\n\
                    wavebreak: the simulated GPU does not implement hsa_amd_ipc_memory_detach\n";
    assert_eq!((output.status, &*output.stdout, &*output.stderr), (0, "", messages));
}

#[test]
fn every_function_of_the_headers_is_exported() {
    let variables = Simulator::new(Config::default()).launch_environment(&[], &inherited).unwrap();
    let exported = testkit::run(Command::new("nm").arg("-D").arg(&variables[0].1)).success();
    let declared =
        testkit::run_with_input(Command::new("cpp").arg("-P"), b"#include <hsa/hsa_ext_amd.h>")
            .success();
    let called = declared.split('(').filter_map(|before| before.rsplit(char::is_whitespace).next());
    let functions: BTreeSet<_> =
        called.filter(|name| name.starts_with("hsa_") && !name.ends_with("_t")).collect();
    let missing = functions.iter().filter(|name| !exported.contains(&format!(" {name}@@ROCR_1\n")));
    assert_eq!((Vec::from_iter(missing), functions.len() > 150), (vec![], true));
}
