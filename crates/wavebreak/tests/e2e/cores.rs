//! Core files: the kernel's and gdb's in Wavebreak, and Wavebreak's in gdb.

use std::path::Path;
use std::process::Command;

use testkit::Program;

use crate::basics::basics;
use crate::harness::{Transcript, WAVEBREAK, debug, gdb, merged, with_commands};
use crate::threads::threads;

fn examine(debugger: &str, program: &Program, core: &Path, commands: &str) -> Transcript {
    Transcript::of(with_commands(&mut merged(debugger), commands).arg(program.path()).arg(core))
}

#[test]
fn reads_the_kernels_core() {
    let (program, folder) = (basics(), tempfile::tempdir().unwrap());
    let mut crash = Command::new("sh");
    testkit::run(
        crash
            .current_dir(&folder)
            .args(["-c", "ulimit -c unlimited; exec \"$0\" crash"])
            .arg(program.path()),
    );
    let core = std::fs::read_dir(&folder).unwrap().next();
    let core =
        core.expect("kernel.core_pattern must put cores in the working directory").unwrap().path();
    let expected = format!(
        "Program terminated with signal SIGSEGV, Segmentation fault.
         #0  0x… in crash (pointer=0x0) at …{}
         #1  0x… in main (argc=2, …
         $1 = 6
         $2 = 0x… \"crash\"
         The program is not being run.",
        program.at("crash")
    );
    let commands = "bt \n print calls \n up \n print mode \n next";
    examine(WAVEBREAK, &program, &core, commands).has(&expected);
    Transcript::of(with_commands(&mut merged(WAVEBREAK), commands).arg("-c").arg(&core))
        .has(&expected);

    let bytes = std::fs::read(&core).unwrap();
    std::fs::write(&core, &bytes[..bytes.len() / 4]).unwrap();
    examine(WAVEBREAK, &program, &core, "bt")
        .has("warning: … is truncated, so some memory cannot be read. \n #0  …crash …");
    examine(WAVEBREAK, &program, program.path(), "")
        .has("\"…\" is not a core dump: file format not recognized");
}

#[test]
fn exchanges_cores_with_gdb() {
    let (program, folder) = (threads(), tempfile::tempdir().unwrap());
    let core = folder.path().join("core");
    // At the last hit every thread has begun. gdb cannot unwind one that has not.
    let write = format!(
        "break @before-barrier \n ignore 1 3 \n run meet \n set var id = (void *)3
         set var $xmm3.v4_int32[1] = 42 \n gcore {}",
        core.display()
    );
    for writer in [debug, gdb] {
        writer(&program, &write).has("Saved corefile …");
        for reader in [WAVEBREAK, "gdb"] {
            let commands = "print id \n print $xmm3.v4_int32[1] \n print *(unsigned char *)$pc != 0xcc \n print self
                            print errno == errno \n thread apply all -q bt -1";
            let transcript = examine(reader, &program, &core, commands);
            transcript
                .has("$1 = (void *) 0x3 \n $2 = 42 \n $3 = 1 \n $4 = 0x… \"…threads\" \n $5 = 1")
                .has("#… main (argc=2, …");
            assert_eq!(
                transcript.lines("#… in clone3 …").len()
                    + transcript.lines("#… in __clone3 …").len(),
                4,
                "{}",
                transcript.text
            );
        }
    }
}
