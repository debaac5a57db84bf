//! A wave's registers, address spaces and traps, and kernels that are not the program's.

use testkit::Build;

use crate::gpu_traps::workbench;
use crate::harness::debug;
use crate::offload::kernels;

#[test]
fn until_leaves_a_loop_with_a_barrier() {
    let program = workbench();
    debug(
        &program,
        "tbreak @scatter if i == 3 \n run \n until @scattered \n print cells[N - 4] \n continue",
    )
    .has(&format!("…scatter (…) at …{} \n $1 = 3003 \n cell 5 is 3250", program.at("scattered")));
}

#[test]
fn registers_can_be_read_and_written() {
    debug(
        &workbench(),
        "tbreak @one-tile \n run tiles \n set scheduler-locking on \n info registers exec pc
         set $saved = $s20 \n set var $s20 = 1234 \n print $s20 \n set var $s20 = $saved
         set $lane = $v1[5] \n set var $v1[5] = 77 \n print $v1[5] \n set var $v1[5] = $lane
         set var $exec = 0x30 \n info lanes 3 4 \n x/2i $pc \n disassemble",
    )
    .has(
        "exec … 0xffffffffffffffff …
         pc … <one_tile(int*)+…>
         $1 = 1234
         $2 = 77
         …3    I … \n …4    A …
         => 0x… <…one_tile…>:…_…
         …s_endpgm…",
    );
}

#[test]
fn shared_variables_are_shown_only_where_their_address_is_sure() {
    debug(
        &workbench(),
        "tbreak @one-tile if threadIdx.x == 2 \n break @two-tiles \n run tiles \n print tile[5] \n print &tile[5]
         x/2dw local#20 \n print &own \n print own \n continue \n print odds[5] \n print evens[5]",
    )
    .has(
        "$1 = 15
         $2 = … local#0x14
         local#0x14:\t15\t18
         $3 = … private_lane#0x…
         $4 = 375
         …the compiler gives every shared variable the address 0…
         …the compiler gives every shared variable the address 0…",
    )
    .lacks("$5");
}

#[test]
fn generic_addresses_lead_to_shared_private_and_global_memory() {
    debug(
        &workbench(),
        "tbreak @one-tile if threadIdx.x == 2 \n run tiles \n set var cells[200] = 9
         x/dw generic#0x1000000000014 \n x/dw private_lane#(long)&own
         x/dw generic#(0x2000000000000 + (long)&own) \n x/dw generic#(long)&cells[200]",
    )
    .has("…0x…:\t15 \n private_lane#0x…:\t375 \n …0x…:\t375 \n …0x…:\t9");
}

#[test]
fn a_failed_assertion_and_a_trap_stop_the_wave() {
    let program = workbench();
    debug(&program, "run assert \n bt").has(&format!(
        "Thread … received signal SIGABRT, Aborted. \n #… insist (…) at …{}",
        program.at("assert")
    ));
    const S_TRAP_3: &str = "0xbf920003";
    debug(
        &program,
        &format!(
            "tbreak @one-tile \n run tiles \n set var *(unsigned *)$pc = {S_TRAP_3} \n continue"
        ),
    )
    .has("Thread … received signal SIGTRAP, Trace/breakpoint trap. \n …one_tile …");
}

#[test]
fn an_illegal_instruction_stops_the_wave_at_it() {
    let program = workbench();
    debug(&program, "tbreak @one-tile \n run tiles \n set $at = $pc \n set var *(unsigned *)$pc = 0xffffffff \n continue \n print $pc == $at")
        .has("Thread … received signal SIGILL, Illegal instruction. \n $1 = true");
}

#[test]
fn a_kernel_without_debug_information_can_be_stopped_and_stepped() {
    let program =
        Build::new("lanes.hip").compiler("hipcc").flags("-g0 -O2 --offload-arch=gfx906").compile();
    debug(&program, "break _Z4fillPi \n run \n bt \n stepi \n x/i $pc \n delete \n continue").has(
        "Thread … hit Breakpoint 1, with lanes […], 0x… in fill…
         #0  0x… in fill…
         => 0x… <…fill…+…>:…
         first 95 -1 last 96",
    );
}

#[test]
fn a_runtimes_kernel_is_shown_only_where_it_hits_a_breakpoint() {
    // Every wave of the kernel behind hipMemset stops, but only one writes the watched cell.
    let program = workbench();
    let commands = "tbreak @clear \n run \n set var cells[5] = 1 \n watch cells[5] \n continue \n info threads";
    let transcript = debug(&program, commands);
    transcript.has("Old value = 1 \n New value = 0");
    assert_eq!(transcript.lines("… AMDGPU Wave …__amd_rocclr_…").len(), 1, "{}", transcript.text);

    let transcript =
        debug(&kernels("-O0"), "catch omp target begin \n ignore 1 99 \n run \n info breakpoints");
    transcript.has("sum … on the GPU \n catchpoint already hit 2 times");
}

#[test]
fn a_breakpoint_in_a_region_that_clang_has_inlined_away_is_warned_of() {
    let seats = |flags| Build::new("seats.c").clang_offload("gfx906").flags(flags).compile();
    debug(&seats("-O2"), "break @loop \n run combined")
        .has("warning: clang has inlined this region… \n last 17");
    debug(&seats("-O2"), "break @serial \n break report").lacks("warning");
    debug(&seats("-O0"), "break @loop \n run combined")
        .has("… hit Breakpoint 1, …")
        .lacks("inlined");
}
