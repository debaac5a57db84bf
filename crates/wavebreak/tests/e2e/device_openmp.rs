//! OpenMP and OpenACC in kernels: stacks that go on into the host, seats, and mapped variables.

use testkit::{Build, Program};

use crate::harness::{Transcript, debug, with_marks};

fn gcc() -> Program {
    Build::new("seats.c").offload("gfx906").compile()
}

fn clang(flags: &str) -> Program {
    Build::new("seats.c").clang_offload("gfx906").flags(flags).compile()
}

/// What `bt` printed, with the numbers of frames that the compilers' own functions would change.
fn unnumbered(transcript: Transcript) -> Transcript {
    let strip =
        |line: &str| line.strip_prefix('#').map_or(line, |it| &it[2..]).trim().to_owned() + "\n";
    Transcript { text: transcript.text.lines().map(strip).collect(), ..transcript }
}

#[test]
fn a_workers_stack_goes_on_into_its_opener_and_the_launcher() {
    let program = gcc();
    let commands = "break @member if own == 9
         run generic
         bt
         up
         print $_omp_level
         up
         print tag
         finish
         bt -no-filters";
    debug(&program, commands).has(&format!(
        "#0  generic._omp_fn.1 () at …{}
         -- parallel region, thread 2 of 16, team … of 2, opened by thread … --
         #1  0x… in generic._omp_fn.0 () at …{}
         -- target region, launched by thread 1 --
         #2  0x… in generic (tag=7) at …{}
         #3  0x… in main (…) at …{}
         $1 = 0
         [In host thread 1]
         $2 = 7
         The selected frame belongs to another thread. Select that thread first.
         #1  0x… in gomp_thread_start …",
        program.at("member"),
        program.at("parallel"),
        program.at("generic"),
        program.at("call")
    ));
}

#[test]
fn clangs_glue_is_folded_and_outer_frames_keep_their_variables() {
    let program = clang("-O0");
    let commands = "break seat if level == 1 && number == 5 && team == 1
         run generic
         bt
         frame 2
         print own
         info omp threads
         delete
         break @loop if i == 6
         run combined
         print cells[6] + sizeof cells
         bt";
    unnumbered(debug(&program, commands))
        .has(&format!(
            "seat (number=5, size=64, level=1, team=1) at …
             0x… in report () at …
             0x… in …_omp_outlined_debug__ (…tag=7) at …{}
             -- parallel region, thread 5 of 64, team 1 of 2, opened by thread … --
             0x… in …_omp_outlined_debug__ (…tag=7) at …{}
             -- target region, launched by thread 1 --
             0x… in generic (tag=7) at …{}
             $1 = 12
             * … 1    0-63 64   1     working …{}
             $2 = 48
             -- parallel region, thread 2 of 4, team 1 of 2 --
             -- target region, launched by thread 1 --
             0x… in combined (tag=10) at …{}",
            program.at("member"),
            program.at("parallel"),
            program.at("generic"),
            program.at("seat"),
            program.at("combined")
        ))
        .lacks("_omp_outlined (")
        .lacks("_wrapper (");
}

#[test]
fn the_variables_equal_what_the_runtime_answers() {
    const FORMAT: &str = r#""seat %d %d %d %d = %d %d %d %d\n""#;
    let commands = |mode, condition| {
        format!(
            "dprintf seat,{FORMAT}, number, size, level, team, \
             $_omp_thread_num, $_omp_num_threads, $_omp_level, $_omp_team_num
             condition 1 {condition} \n run {mode}"
        )
    };
    let (gcc, plain, optimised) = (gcc(), clang("-O0"), clang("-O2"));
    // Each team has one report from its serial code, and two from each thread.
    for (program, mode, condition, count) in [
        (&gcc, "generic", "1", 2 * (1 + 2 * 16)),
        (&gcc, "combined", "$_omp_thread_num == 3", 2),
        (&plain, "generic", "1", 2 * (1 + 2 * 64)),
        (&plain, "combined", "$_omp_thread_num == 3", 2),
        (&optimised, "combined", "1", 8),
    ] {
        let transcript = debug(program, &commands(mode, condition));
        let lines = transcript.has("[Inferior 1 (process …) exited normally]").lines("seat …");
        assert_eq!(lines.len(), count, "{}", transcript.text);
        for line in lines {
            let (answered, shown) = line["seat ".len()..].split_once(" = ").unwrap();
            assert_eq!(answered, shown, "{mode} in {}", program.path().display());
        }
    }
}

#[test]
fn optimised_regions_without_frames_give_the_right_level_or_none() {
    let commands = "break report \n run combined \n set scheduler-locking on \n delete
         finish \n print $_omp_level \n print $_omp_num_threads
         set scheduler-locking off \n break seat if level == 2 \n run generic \n print $_omp_level";
    let transcript = debug(&clang("-O2"), commands);
    transcript.has("$1 = 1 \n $2 = 4 \n … seat (…level=2, …");
    assert!(
        matches!(transcript.lines("$3 = …")[..], ["$3 = 2" | "$3 = void"]),
        "{}",
        transcript.text
    );
}

#[test]
fn lists_waves_that_work_and_waves_that_are_idle() {
    let program = gcc();
    debug(
        &program,
        "catch omp target \n run generic \n break @serial \n continue \n info omp threads",
    )
    .has(&format!(
        "…Catchpoint 1 …omp target begin…
             1  0   1    0     waits for target …{}
             On the GPU:
             Id Team Num Size Level State   Where
             * … 0   1    0     working …{}
             … -   -    -     idle    -",
        program.at("generic"),
        program.at("serial")
    ));
}

#[test]
fn frames_that_are_not_the_launchers_are_never_shown() {
    for program in [gcc(), clang("-O0")] {
        debug(&program, "break seat \n run nowait \n bt")
            .has("#0  seat … \n -- asynchronous launch, whose launcher has moved on --")
            .lacks(" main (");

        // Two threads launch one kernel, each with its own tag.
        let commands =
            format!("break @serial \n run {}", "\n print tag \n bt \n continue".repeat(4));
        let transcript = debug(&program, &commands);
        let stops: Vec<_> = transcript.text.split("\n$").skip(1).collect();
        assert_eq!(stops.len(), 4, "{}", transcript.text);
        for stop in stops {
            let launcher = format!("in generic (tag={}) at", &stop["1 = ".len()..][..2]);
            let is_open = stop.contains("-- the launcher is unknown; it may be thread 1 or 2 --");
            assert!(stop.contains(&launcher) != is_open, "{}", transcript.text);
        }
    }
}

#[test]
fn stops_in_two_openacc_regions_of_one_function() {
    for (source, element) in [("accelerated.c", "cells[j]"), ("accelerated.f90", "cells(j)")] {
        let program = Build::new(source).offload("gfx906").flags("-fno-openmp -fopenacc").compile();
        let commands = format!(
            "break @parallel if i == 2 \n break @kernels if j == 3
             run \n info locals \n bt \n continue \n info locals \n print {element} \n bt"
        );
        debug(&program, &commands).has(&format!(
            "square = 4
             #0  update…._omp_fn.0 () at …{}
             -- OpenACC region, launched by thread 1 --
             #1  0x… in …update (…) at …{}
             twice = 24
             $1 = 12
             #0  update…._omp_fn.1 () at …{}
             -- OpenACC region, launched by thread 1 --
             #1  0x… in …update (…) at …{}
             #2  0x… at …{}",
            program.at("parallel"),
            program.at("first"),
            program.at("kernels"),
            program.at("second"),
            program.at("call")
        ));
    }
}

#[test]
fn fortran_arrays_show_their_device_values() {
    let commands = "break @kernel if shaped(2, 1) == 2 \n run
         print shaped \n print grown(4) \n print table \n print plain \n print pool
         up \n print shaped \n print grown(4) \n print table \n continue";
    debug(&Build::new("copies.f90").offload("gfx906").compile(), commands)
        .has(
            "$1 = ((1, 2) (3, 4))
         $2 = 7
         $3 = (8, 9, 10)
         $4 = (11, 12, 13)
         $5 = (14, 15, 16)
         $6 = ((-1, -1) (-1, -1))
         $7 = -1
         $8 = (-1, -1, -1)
         total 51",
        )
        .lacks("Error in testing");
}

#[test]
fn hip_has_its_coordinates_and_no_launcher() {
    let commands = "break @then if blockIdx.x == 1 && threadIdx.x == 70 \n run
         print i \n print threadIdx \n print blockDim \n print gridDim \n bt";
    debug(&crate::lanes::lanes(), commands)
        .has(
            "… hit Breakpoint 1, with lanes [6], fill …
             $1 = 166
             $2 = {x = 70, y = 0, z = 0}
             $3 = {x = 96, y = 1, z = 1}
             $4 = {x = 2, y = 1, z = 1}
             #0  fill …
             -- asynchronous launch, whose launcher has moved on --",
        )
        .lacks("#1");
}

#[test]
fn clangs_loop_counter_is_right_or_unknown_and_a_reduction_unwinds() {
    let program = Build::new("counters.c").clang_offload("gfx906").flags("-O0").compile();
    let commands = "tbreak @weigh if at == 11 \n run \n up \n print i \n bt
         tbreak @threes \n continue \n lane 2 \n print j \n print '.omp.iv'
         tbreak @host if k == 5 \n continue \n step";
    debug(&program, commands).has(&format!(
        "$1 = 11
         -- target region, launched by thread 1 --
         #… in main () at …{}
         …clang describes a copy of this loop counter that never changes…
         $2 = 2
         weigh (at=4, …",
        program.at("launch")
    ));
}

#[test]
fn a_kernel_may_be_under_a_declaration_or_directly_under_its_unit() {
    // The abbreviation of the parent without code: a subprogram with children, an origin in another
    // unit, and a sibling. In the others, a description takes up those two attributes' bytes.
    const PARENT: [u8; 8] = [0x2e, 1, 0x31, 0x10, 0x01, 0x13, 0, 0];
    const DECLARATION: [u8; 8] = [0x2e, 1, 0x3c, 0x19, 0x5a, 0x07, 0, 0];
    const CHILDLESS: [u8; 8] = [0x36, 0, 0x34, 0x19, 0x5a, 0x07, 0, 0];
    let program =
        Build::new("accelerated.c").offload("gfx906").flags("-fno-openmp -fopenacc").compile();
    let commands = "break @parallel if i == 2 \n break @kernels if j == 3
         run \n info locals \n bt \n continue \n info locals \n bt";
    let mut bytes = std::fs::read(program.path()).unwrap();
    let places: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(&PARENT)).collect();
    assert_eq!(places.len(), 1);
    let folder = tempfile::tempdir().unwrap();
    for (name, shape) in [("declared", DECLARATION), ("free", CHILDLESS)] {
        let path = folder.path().join(name);
        bytes[places[0]..][..shape.len()].copy_from_slice(&shape);
        std::fs::copy(program.path(), &path).unwrap();
        std::fs::write(&path, &bytes).unwrap();
        debug(&Program::installed(path.to_str().unwrap()), &with_marks(&program, commands)).has(
            &format!(
                "square = 4 \n #0  update._omp_fn.0 () at …{} \n #1  0x… in update (…
             twice = 24 \n #0  update._omp_fn.1 () at …{} \n #1  0x… in update (…",
                program.at("parallel"),
                program.at("kernels")
            ),
        );
    }
}
