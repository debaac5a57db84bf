//! From `main` to a kernel, on the simulator. Each test shows that a kernel ran.

use testkit::{Build, Program};

use crate::harness::{Talk, Transcript, WAVEBREAK, debug, merged, send, with_commands, with_marks};

pub fn kernels(optimisation: &str) -> Program {
    Build::new("kernels.c").offload("gfx906").flags(optimisation).compile()
}

/// What the program prints when its kernels give what the same loop gives here.
pub fn right_result() -> String {
    let sum: f64 = (0..64).map(f64::from).map(|i| 0.5 * i * i + 1.0).sum();
    format!("sum {sum} on the GPU")
}

#[test]
fn stops_in_a_host_region_and_then_in_a_kernel() {
    let program = kernels("-O0");
    let (host, kernel) = (program.at("host"), program.at("kernel"));
    debug(
        &program,
        "break @host if i == 50
         break @kernel if i == 41
         info breakpoints
         run
         print member
         continue
         info locals
         print *field
         print values[i] + field->count
         info threads
         continue",
    )
    .has(&format!(
        "Breakpoint 1 at 0x…: file …kernels.c, line …
         Breakpoint 2 at …{kernel} (2 locations: host, gfx906)
         2.2 … <NOT LOADED> … in scale._omp_fn.1 at …{kernel} on gfx906
         Thread 3 \"kernels\" hit Breakpoint 1, main._omp_fn.0 () at …{host}
         $1 = 2
         [Switching to thread … (AMDGPU Wave 1:1:…:… (1,0,0)/…)]
         Thread … hit Breakpoint 2, scale._omp_fn.1 () at …{kernel}
         scaled = 20.5
         i = 41
         $2 = {{count = 64, scale = 0.5, values = 0x…}}
         $3 = 105
         1 … Thread 0x… (LWP …) \"kernels\" …
         * … AMDGPU Wave 1:1:… (1,0,0)/… scale._omp_fn.1 () at …{kernel}
         hello from the kernel
         {}
         [Inferior 1 (process …) exited normally]",
        right_result()
    ));
}

#[test]
fn stops_in_a_device_function_and_unwinds_to_the_kernel() {
    for optimisation in ["-O0", "-O2"] {
        let program = kernels(optimisation);
        debug(&program, "break weigh if weight == 7 \n run \n print value \n bt \n up \n print i \n delete \n continue")
            .has(&format!(
                "Breakpoint 1 at …kernels.c:… (2 locations: host, gfx906)
                 [Switching to thread … (AMDGPU Wave …)]
                 Thread … hit Breakpoint 1, weigh (value=…3.5, weight=…7) at …
                 $1 = 3.5
                 #0  weigh …
                 #1  0x… in scale._omp_fn.1 () at …{}
                 $2 = 7
                 {}",
                program.at("kernel"),
                right_result()
            ));
    }
}

#[test]
fn every_iteration_hits_once() {
    for optimisation in ["-O0", "-O2"] {
        debug(&kernels(optimisation), "break weigh \n ignore 1 1000 \n run \n info breakpoints")
            .has(&format!("{} \n breakpoint already hit 64 times", right_result()));
    }
}

#[test]
fn steps_in_a_wave_and_changes_the_result() {
    let program = kernels("-O0");
    let commands = "break @kernel if i == 2 \n run \n set var scaled = 101 \n step \n next \n print weighed \n continue";
    debug(&program, commands).has(&format!(
        "weigh (value=101, weight=2) at …
         {}\t…
         $1 = 202
         sum 42936 on the GPU",
        program.line("weighed")
    ));
}

#[test]
fn stops_in_a_fortran_kernel() {
    for (optimisation, architecture) in [("-O0", "gfx906"), ("-O2", "gfx900")] {
        let program = Build::new("relax.f90").offload(architecture).flags(optimisation).compile();
        let sum: i32 = (1..=8).flat_map(|j| (1..=4).map(move |i| 1 + 10 * j + i)).sum();
        debug(&program, "tbreak @kernel if j == 5 \n run \n print j \n continue").has(&format!(
            "Temporary breakpoint 1 at …relax.f90:… (… locations: host, {architecture})
             [Switching to thread … (AMDGPU Wave …)]
             $1 = 5
             sum {sum} on host F"
        ));
    }
}

#[test]
fn finds_a_kernel_in_a_library_before_the_program_starts() {
    let library = Build::new("kernel_library.c").offload("gfx906").flags("-shared -fPIC").compile();
    let program = Build::new("kernel_user.c")
        .flags(&format!("-x none {}", library.path().display()))
        .compile();
    let kernel = library.at("kernel");
    debug(&program, &format!("break {kernel} if i == 3 \n run \n print sum \n continue")).has(
        &format!(
            "Breakpoint 1 at …{kernel} (1 location: gfx906)
         [Switching to thread … (AMDGPU Wave …)]
         $1 = 5
         squares 30"
        ),
    );
}

#[test]
fn a_fault_names_the_line_and_the_address() {
    for optimisation in ["-O0", "-O2"] {
        let program = kernels(optimisation);
        let transcript = debug(&program, "run unmapped \n bt \n continue");
        let address = transcript.lines("last is at …")[0].rsplit(' ').next().unwrap();
        transcript.has(&format!(
            "Thread … received signal SIGSEGV, Segmentation fault.
             [sim] error[unmapped-access]: 8-byte read of host address {address}
             [sim] at …{} in through_host_pointer._omp_fn.0, AMDGPU Wave …, lane 0
             [sim] …last = field->values[field->count - 1];…
             Warning: precise memory violation signal reporting is not enabled, reported
             #0  …through_host_pointer._omp_fn.0 () at …
             … received signal SIGABRT, Aborted.",
            program.at("unmapped")
        ));
    }
}

#[test]
fn precise_memory_is_enabled_once_the_runtime_is_up() {
    let commands = "set amdgpu precise-memory on \n show amdgpu precise-memory \n run unmapped \n show amdgpu precise-memory";
    debug(&kernels("-O0"), commands)
        .has(
            "AMDGPU precise memory access reporting is on (currently disabled).
             [sim] error[unmapped-access]: …
             AMDGPU precise memory access reporting is on (currently enabled).",
        )
        .lacks("location may not be accurate");
}

#[test]
fn an_instruction_that_the_simulator_lacks_stops_the_wave() {
    const V_INTERP_P1_F32: &str = "0xd4000000";
    let program = kernels("-O0");
    let commands = format!(
        "tbreak @kernel \n run \n set var *(unsigned *)$pc = {V_INTERP_P1_F32} \n continue"
    );
    debug(&program, &commands).has(&format!(
        "Thread … received signal SIGILL, Illegal instruction.
         [sim] error[signal]: the simulated GPU cannot execute the instruction v_interp_p1_f32…
         [sim] at …{} in scale._omp_fn.1, AMDGPU Wave …",
        program.at("kernel")
    ));
}

#[test]
fn an_endless_kernel_can_be_interrupted_and_released() {
    let program = kernels("-O0");
    let mut session = Talk::debugger(&[program.path()]);
    session.ask(&with_marks(&program, "tbreak @endless"));
    session.ask("run endless").has("[Switching to thread … (AMDGPU Wave …)]");
    session.say("continue");
    session.read_until("Continuing.");
    send("INT", session.pid());
    session.answer().has("… received signal SIGINT, Interrupt.");
    session
        .ask("info threads")
        .has(&format!("* … AMDGPU Wave … main._omp_fn.… at …{}", program.at("endless")));
    session.ask("set var spins = 0");
    session.ask("continue").has(&right_result());
}

#[test]
fn runs_again_at_the_same_prompt() {
    debug(&kernels("-O0"), "break weigh if weight == 3 \n run \n run \n print value \n continue")
        .has(&format!(
            "… hit Breakpoint 1, weigh … \n … hit Breakpoint 1, weigh … \n $1 = 1.5 \n {}",
            right_result()
        ));
}

#[test]
fn with_the_gpu_off_the_host_version_of_a_kernel_stops() {
    let program = kernels("-O0");
    let mut command = merged(WAVEBREAK);
    with_commands(command.args(["--gpu", "off"]), "tbreak weigh \n run \n continue")
        .arg(program.path());
    Transcript::of(&mut command).has("… weigh (…) at … \n sum … on the host").lacks("AMDGPU");
}

#[test]
fn gccs_abort_stops_the_wave() {
    let program = kernels("-O2");
    debug(&program, "run abort \n bt").has(&format!(
        "Thread … received signal SIGABRT, Aborted.
         [Switching to thread … (AMDGPU Wave …)]
         #1  0x… in give_up._omp_fn.0 () at …{}
         -- target region, launched by thread 1 --",
        program.at("abort")
    ));
}

#[test]
fn compares_a_value_across_a_team_on_both_sides() {
    let commands = "tbreak @host if i == 50 \n run \n compare member
                    break @kernel if i == 60 \n continue \n compare i / 8 \n stacks";
    let transcript = debug(&kernels("-O0"), commands);
    transcript
        .has("member = 2 … thread…3 \n i / 8 = 7 … thread … \n … threads: … \n … at …kernels.c:…");
    // The other team's waves have the iterations up to 31.
    (1..4).fold(&transcript, |it, part| it.lacks(&format!("i / 8 = {part} ")));
}

#[test]
fn finish_gives_a_device_functions_result() {
    debug(&kernels("-O0"), "tbreak weigh if weight == 7 \n run \n finish")
        .has("Value returned is $1 = 25.5");
}

#[test]
fn a_step_off_the_end_of_a_kernel_keeps_the_host_in_the_launch() {
    for locking in ["auto", "off"] {
        let commands = format!(
            "set scheduler-locking {locking} \n tbreak @endless \n run \n while 1 \n next \n end \n thread 1 \n bt"
        );
        debug(&kernels("-O0"), &commands)
            .has("[AMDGPU Wave … exited] \n Command aborted, thread exited. \n #… main …")
            .lacks("sum ");
    }
}

#[test]
fn precise_memory_needs_every_agent() {
    let mut command = merged(WAVEBREAK);
    command.args(["--gpu-count", "2", "--sim-without", "precise-memory:2"]);
    let commands = "set amdgpu precise-memory on \n run unmapped \n show amdgpu precise-memory";
    Transcript::of(with_commands(&mut command, commands).arg(kernels("-O0").path())).has(
        "warning: AMDGPU precise memory access reporting could not be enabled.
         Warning: precise memory violation signal reporting is not enabled, reported
         AMDGPU precise memory access reporting is on (currently disabled).",
    );
}

#[test]
fn the_last_statement_of_a_fortran_loop_stops_in_every_iteration() {
    let program = Build::new("loops.f90").offload("gfx906").compile();
    let marks = [
        "only",
        "first",
        "last",
        "array",
        "simd",
        "no-loop",
        "block",
        "kernel",
        "inner",
        "innermost",
        "sum",
    ];
    let set: String = marks.map(|mark| format!("break @{mark} \n ignore $bpnum 99 \n")).concat();
    let transcript = debug(
        &program,
        &format!(
            "{set} break @kernel if i == 5 \n run \n print v(i) \n continue \n info breakpoints"
        ),
    );
    transcript.has("[Switching to thread … (AMDGPU Wave …)] \n $1 = 10 \n sum 86");
    assert_eq!(
        transcript.lines("breakpoint already hit 6 times").len(),
        marks.len(),
        "{}",
        transcript.text
    );
}
