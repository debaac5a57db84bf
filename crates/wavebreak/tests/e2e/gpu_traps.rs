//! Watchpoints on the GPU, and `catch fpe`.

use testkit::{Build, Program};

use crate::harness::debug;
use crate::offload::{kernels, right_result};

pub fn workbench() -> Program {
    Build::new("workbench.hip").compiler("hipcc").flags("-O0 --offload-arch=gfx906").compile()
}

#[test]
fn a_watchpoint_names_the_wave_and_the_lane_that_wrote() {
    // Item 250 writes cell 5. Its neighbours are in the same hardware watchpoint.
    debug(
        &workbench(),
        "set amdgpu precise-memory on \n tbreak scatter \n run \n watch cells[5]
         continue \n print i \n condition 2 round == 3 \n continue \n continue \n info watchpoints",
    )
    .has(
        "Hardware watchpoint 2: -location cells[5]
         Thread … hit Hardware watchpoint 2: -location cells[5]
         Old value = 0
         New value = 1250
         Written by lanes [58] of AMDGPU Wave … (1,0,0)/1.
         $1 = 250
         Old value = 2250
         New value = 3250
         cell 5 is 3250
         Watchpoint 2 deleted because the GPU's memory is gone.",
    )
    .lacks("may not be accurate");
}

#[test]
fn a_watchpoint_sees_an_atomic_update_and_warns_of_an_imprecise_place() {
    debug(&workbench(), "tbreak scatter \n run \n watch total \n continue \n delete \n continue")
        .has(
            "Old value = 0
         New value = 5
         Written by … of AMDGPU Wave … (0,0,0)/1.
         Warning: precise memory signal reporting is not enabled, watchpoint stop
         cell 5 is 3250",
        );
}

#[test]
fn the_host_can_read_write_and_watch_device_memory() {
    for memory in ["device", "pinned"] {
        let commands = format!(
            "set amdgpu precise-memory on \n tbreak @ready \n run {memory} \n set var cells[5] = 7
             watch cells[5] if cells[5] != 2250 \n continue \n continue \n thread 1 \n delete
             tbreak @copied \n continue \n print cells[6]"
        );
        debug(&workbench(), &commands).has(
            "Old value = 7
             New value = 1250
             Written by lanes [58] of AMDGPU Wave … (1,0,0)/1.
             Old value = 2250
             New value = 3250
             $1 = 3249",
        );
    }
}

#[test]
fn a_watchpoint_on_a_mapped_array_stops_gccs_wave() {
    let program = kernels("-O0");
    let commands =
        "set amdgpu precise-memory on \n tbreak scale._omp_fn.1 \n run \n tbreak @kernel if i == 0
         continue \n watch values[3] \n continue \n print i \n delete \n continue";
    debug(&program, commands).has(&format!(
        "Old value = 3 \n New value = 5.5 \n Written by lanes [0] of AMDGPU Wave … \n $1 = 3 \n {}",
        right_result()
    ));
    debug(&program, "tbreak @kernel \n run \n watch scaled").has("Cannot watch `scaled': …");
}

#[test]
fn what_a_gpu_cannot_watch_is_refused() {
    let watches: String = (0..5).map(|n| format!("watch cells[{}] \n", 32 * n)).collect();
    let commands = format!(
        "tbreak @one-tile \n run tiles \n watch tile[1] \n watch own \n rwatch cells[0] \n {watches} info watchpoints"
    );
    let transcript = debug(&workbench(), &commands);
    transcript.has(
        "Cannot watch `tile[1]': a GPU can watch only objects in global memory…
         Cannot watch `own': …
         A GPU can watch only for writes. …
         Cannot watch that on the GPU: all the GPU's watchpoints are in use. …",
    );
    assert_eq!(transcript.lines("… hw watchpoint …").len(), 4, "{}", transcript.text);
}

fn arithmetic() -> Vec<Program> {
    let source = || Build::new("arithmetic.cpp");
    let hip = |flags| source().compiler("hipcc").flags(flags).compile();
    vec![
        source().offload("gfx906").flags("-O2").compile(),
        source().clang_offload("gfx906").flags("-O2").compile(),
        hip("-O0 --offload-arch=gfx906"),
        hip("-O2 --offload-arch=gfx90a"),
    ]
}

#[test]
fn catch_fpe_stops_at_each_fault_and_nowhere_else() {
    let kinds = ["division by zero", "invalid operation", "invalid operation", "overflow"];
    for (index, program) in arithmetic().into_iter().enumerate() {
        // A library may make one fault twice.
        let transcript =
            debug(&program, &format!("catch fpe \n run \n {}", "continue \n".repeat(12)));
        let stops = (1..=8).zip(kinds.iter().cycle()).map(|(fault, kind)| {
            // clang's OpenMP headers hide the line that calls for a square root.
            let lacks_line = index == 1 && fault % 4 == 3;
            let place =
                if lacks_line { "faulty".into() } else { program.at(&format!("fault-{fault}")) };
            format!("Thread … hit Catchpoint 1 ({kind}…{place}…\n")
        });
        transcript.has(&format!("correct 74.14 \n {} 8 bad results", stops.collect::<String>()));
        let (before, _) = transcript.text.split_once("correct 74.14").unwrap();
        assert!(!before.contains("hit Catchpoint"), "{before}");
    }
}

#[test]
fn catch_fpe_reaches_a_launch_that_is_under_way_and_can_be_deleted() {
    // More workgroups than the GPU holds at once, of which the last divides by zero.
    let program = workbench();
    debug(&program, "tbreak @divisor \n run divide \n catch fpe \n continue \n print blockIdx.x \n delete \n continue")
        .has("… hit Catchpoint 2 (division by zero…), … \n $1 = 4999 \n cell 5 is 0");
    debug(&program, "catch fpe \n tbreak @divisor \n run divide \n delete \n continue")
        .has("cell 5 is 0")
        .lacks("division by zero")
        .lacks("SIGFPE");
}

#[test]
fn the_simulator_names_the_lane_of_an_exception() {
    let program =
        Build::new("arithmetic.cpp").compiler("hipcc").flags("-O0 --offload-arch=gfx906").compile();
    debug(&program, "catch fpe \n run \n condition 1 fault == 3 \n continue \n print threadIdx.x").has(&format!(
        "… hit Catchpoint 1 (invalid operation…), with lanes [6], …faulty (…) at …{} \n $1 = 70",
        program.at("fault-3")
    ));
}

fn stores() -> Program {
    Build::new("stores.hip").compiler("hipcc").flags("-O0 --offload-arch=gfx906").compile()
}

#[test]
fn a_watchpoint_sees_scalar_and_formatted_stores() {
    debug(&stores(), "tbreak store \n run \n watch cells[0] \n continue \n continue")
        .has("Old value = 0 \n New value = 4 \n Old value = 4 \n New value = 9");
}

#[test]
fn a_lane_that_made_no_call_has_no_result() {
    debug(&stores(), "tbreak @triple \n run \n lane 1 \n finish")
        .has("Cannot determine the value returned: The current lane is inactive…");
}

#[test]
fn a_host_read_that_runs_past_device_memory_is_right_up_to_there() {
    let commands = "tbreak @triple \n run \n up \n set var cells[1023] = 7
         set var $end = (long)&cells[1023] \n thread 1 \n print/x *(long *)$end";
    debug(&stores(), commands).has("$1 = 0x7");
}

#[test]
fn a_host_watchpoint_on_a_mapped_variable_says_which_copy_it_watches() {
    let commands = "tbreak @kernel \n run \n up 2 \n watch -l values[3] \n watch -l field";
    let transcript = debug(&kernels("-O0"), commands);
    transcript.has("warning: `values[3]' is mapped to a GPU, and only the host's copy is watched…");
    transcript.has("Hardware watchpoint 3: …").lacks("`field' is mapped");
}
