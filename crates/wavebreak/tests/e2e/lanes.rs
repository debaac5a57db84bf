//! Waves whose lanes are threads, in a HIP program.

use testkit::{Build, Program};

use crate::harness::debug;

const RESULT: &str = "first 95 -1 last 96";

pub fn lanes() -> Program {
    Build::new("lanes.hip").compiler("hipcc").flags("-O0 --offload-arch=gfx906").compile()
}

/// Thousands of waves at once.
pub fn crowd() -> Program {
    Build::new("crowd.hip").compiler("hipcc").flags("-O0 --offload-arch=gfx906").compile()
}

#[test]
fn a_stop_lists_the_lanes_that_hit_and_selects_the_first() {
    debug(
        &lanes(),
        "break @then if i > 64 && i < 75 || i == 94
         run
         print $_lane
         print i
         compare i / 8
         lane 6
         print i
         lane 1
         lane 64
         lane apply 3 6 -q print i
         info lanes 3 4 40
         continue",
    )
    .has(&format!(
        "Thread … hit Breakpoint 1, with lanes [3 6 9 30], fill (out=0x…) at …
         $1 = 3
         $2 = 67
         i / 8 = 8    lanes 0,3,6
         i / 8 = 11   lanes 24,27,30
         [Switching to thread …, lane 6 (AMDGPU Lane 1:…/6 (0,0,0)[70,0,0])]
         $3 = 70
         warning: Current lane is inactive…
         Lane 64 does not exist on this thread.
         $4 = 67
         $5 = 70
         3    A     AMDGPU Lane 1:…/3 (0,0,0)[67,0,0] fill (out=0x…) at …
         4    I     AMDGPU Lane 1:…/4 (0,0,0)[68,0,0] <inactive>
         40   U     AMDGPU Lane 1:…/40 (0,0,0)[?,?,?] <unused>
         {RESULT}"
    ));
}

#[test]
fn a_step_follows_its_lane_past_a_barrier_and_through_a_branch() {
    let program = lanes();
    for (item, taken, skipped) in [(4, "then", "else"), (5, "else", "then")] {
        let line = |mark| format!("{}\t", program.line(mark));
        debug(&program, &format!("tbreak @barrier if i == {item} \n run \n next \n next \n next \n print i \n continue"))
            .has(&format!("{}… \n {}… \n {}… \n $1 = {item} \n {RESULT}", line("branch"), line(taken), line("end")))
            .lacks(&line(skipped));
    }
}

#[test]
fn dprintf_prints_for_each_lane() {
    let transcript = debug(&lanes(), "dprintf @then,\"item %d\\n\", i \n run");
    let mut items: Vec<u32> =
        transcript.lines("item …").iter().map(|line| line[5..].parse().unwrap()).collect();
    items.sort_unstable();
    assert_eq!(items, (0..192).filter(|i| i % 3 == 1).collect::<Vec<_>>());
}

#[test]
fn lists_agents_queues_and_dispatches() {
    debug(&lanes(), "info agents \n tbreak @store \n run \n info agents \n info queues \n info dispatches \n stacks").has(
        "No agents are currently active.
         … hit Temporary breakpoint 1, with lanes [0-63], fill …
         * 1  A     AMDGPU Agent (GPUID …) gfx906 …
         * … AMDGPU Queue 1:… (QID …) HSA …
         * … AMDGPU Dispatch 1:… (PKID …) [192,1,1] [96,1,1] … fill(int*)
         … thread…: 4…
         fill at …lanes.hip:…",
    );
}

#[test]
fn a_step_over_the_last_instruction_says_which_wave_exited() {
    const S_ENDPGM: &str = "0xbf810000";
    for locking in ["on", "off"] {
        for breakpoint in ["", "break *$pc", "set displaced-stepping off \n break *$pc"] {
            let commands = format!(
                "tbreak @end if i == 100 \n run \n set scheduler-locking on
                 while *(unsigned *)$pc != {S_ENDPGM} \n stepi \n end
                 set scheduler-locking {locking} \n {} \n stepi \n thread
                 delete \n set scheduler-locking off \n thread 1 \n continue",
                breakpoint.replace("$pc", "$pc thread $_thread")
            );
            debug(&lanes(), &commands).has(&format!(
                "[AMDGPU Wave 1:… (1,0,0)/0 exited]
                 Command aborted, thread exited.
                 [Current thread is … (AMDGPU Wave 1:… (1,0,0)/0) (exited)]
                 {RESULT}"
            ));
        }
    }
}

#[test]
fn no_hit_is_lost_when_waves_step_over_a_breakpoint_in_line() {
    debug(
        &lanes(),
        "set displaced-stepping off \n break @else \n ignore 1 9 \n run \n info breakpoints",
    )
    .has(&format!("{RESULT} \n breakpoint already hit 4 times"));
}

#[test]
fn unwinds_device_calls_at_every_instruction() {
    for flags in ["-O0 --offload-arch=gfx906", "-O2 --offload-arch=gfx90a"] {
        let program = Build::new("calls.hip").compiler("hipcc").flags(flags).compile();
        let at = |mark| program.at(mark);
        debug(&program, "break leaf \n run \n lane 5 \n bt \n up 2 \n print kept \n up \n print kept \n frame 0 \n finish \n continue").has(&format!(
            "#0  leaf (value=5) at …{}
             #1  0x… in descend (…) at …{}
             #2  0x… in descend (…) at …{2}
             #3  0x… in descend (…) at …{2}
             #4  0x… in top (…) at …{3}
             $1 = {{1, 5}}
             $2 = {{2, 5}}
             Value returned is $3 = 15
             last 22",
            at("leaf"),
            at("bottom"),
            at("recurse"),
            at("top")
        ));

        let walk = "set print frame-arguments none \n tbreak descend \n run \n while *(unsigned *)$pc != 0xbf810000 \n bt -1 \n stepi \n end";
        let transcript = debug(&program, walk);
        let outermost = transcript.lacks("Backtrace stopped").lines("#…");
        assert!(
            outermost.len() > 100 && outermost.iter().all(|frame| frame.contains(" top (")),
            "{}",
            transcript.text
        );
    }
}

#[test]
fn a_recursion_that_is_too_deep_overflows_the_lanes_stack() {
    let program =
        Build::new("calls.hip").compiler("hipcc").flags("-O0 --offload-arch=gfx906").compile();
    debug(&program, "run deep").has(
        "Thread … received signal SIGSEGV, Segmentation fault.
         [sim] error[stack-overflow]: 4-byte write of stack address 0x…
         [sim] at …calls.hip:… in descend, …",
    );
}

#[test]
fn unknown_parts_of_an_id_are_question_marks() {
    let wave = gpu::Wave {
        id: gpu::WaveId(5),
        agent: gpu::AgentId(1),
        queue: gpu::QueueId(2),
        dispatch: None,
        workgroup: None,
        number_in_workgroup: None,
        lanes: 64,
    };
    assert_eq!(wave.to_string(), "AMDGPU Wave 1:2:?:5 (?,?,?)/?");
    assert_eq!(wave.lane_id(3, None), "AMDGPU Lane 1:2:?:5/3 (?,?,?)[?,?,?]");
}
