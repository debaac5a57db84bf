//! The simulator frees every wave when its debugger goes, but hardware frees none. So the library's
//! log is asked whether it was left halted.

use testkit::Build;

use crate::harness::{Transcript, WAVEBREAK, merged, with_commands};
use crate::installed;

#[test]
fn a_wave_that_has_faulted_or_raised_an_exception_is_not_left_halted() {
    let faulty = Build::new("kernels.c").flags("-O0").offload("gfx906").compile();
    let dividing =
        Build::new("workbench.hip").compiler("hipcc").flags("-O0 --offload-arch=gfx906").compile();
    for (program, commands, stop) in [
        (faulty, "run unmapped", "… received signal SIGSEGV, …"),
        (dividing, "catch fpe \n run divide", "… hit Catchpoint 1 (division by zero…"),
    ] {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = merged(WAVEBREAK);
        command.env("WAVEBREAK_DBGAPI_LOG", log.path()).env("WAVEBREAK_DBGAPI_LOG_LEVEL", "3");
        command.args(["--gpu", "sim-dbgapi", "--dbgapi"]).arg(installed("librocm-dbgapi.so"));
        with_commands(&mut command, &format!("{commands} \n detach")).arg(program.path());
        let transcript = Transcript::of(&mut command);
        let switch = transcript.has(stop).lines("[Switching to thread … (AMDGPU Wave …")[0];
        let wave = switch.rsplit(':').next().and_then(|it| it.split(' ').next()).unwrap();
        let (log, about) = (std::fs::read_to_string(log).unwrap(), format!("wave_{wave}'s state"));
        let last = log.lines().rfind(|line| line.contains(&about));
        assert!(
            last.is_some_and(|line| line.contains("to WAVE_STATE_RUN")),
            "{commands}: {last:?}"
        );
    }
}
