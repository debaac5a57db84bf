//! `wavebreak dap`: the debugger for an editor.

use std::ffi::OsString;
use std::path::Path;

use engine::OwnSignals;
use gpu::Backend;

use crate::Result;
use crate::arguments::{self, Mode};

pub fn serve() -> Result<u8> {
    let choose_gpu = |options, program: Option<&Path>| {
        backend(options, program).map_err(|cause| cause.to_string())
    };
    Ok(dap::serve(OwnSignals::block()?, Box::new(choose_gpu))?)
}

/// The editor's options count as if they ended the command line.
fn backend(options: Vec<String>, program: Option<&Path>) -> Result<Option<Box<dyn Backend>>> {
    let words = std::env::args_os().chain(options.into_iter().map(OsString::from));
    let Mode::Dap(choice) = arguments::parse(words.collect())? else { return Ok(None) };
    choice.backend(program)
}
