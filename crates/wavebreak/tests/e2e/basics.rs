//! The everyday commands, on a sequential program. Where they print what gdb does, gdb is the oracle.

use testkit::{Build, Program};

use crate::differential::same_as_gdb;
use crate::harness::debug;

pub fn basics() -> Program {
    Build::new("basics.c").compile()
}

#[test]
fn breakpoints_stop_count_and_go() {
    same_as_gdb(
        &basics(),
        "break area if corner->x == 3
         tbreak @round
         break *total
         info breakpoints
         run
         continue
         continue
         print *corner
         ignore 1 1
         continue
         print calls
         info breakpoints
         condition 1
         disable 1
         enable once 1
         delete 3
         delete 7
         dprintf @summed,\"sum is %d\\n\", sum
         info breakpoints
         continue",
    )
    .has("$2 = 5 \n sum is 42 \n [Inferior 1 (process …) exited normally]");
}

#[test]
fn frames_are_selected_and_shown() {
    same_as_gdb(
        &basics(),
        "bt
         break @counted
         run
         bt
         bt -1
         bt full 2
         down
         up
         info locals
         info args
         print sum + rounds
         up 9
         up
         frame 0
         frame function total
         frame 7
         info threads
         thread 4
         kill
         bt",
    )
    .has("#2  0x… in main (argc=1, argv=0x…) at … \n $1 = 6");
}

#[test]
fn source_is_listed() {
    same_as_gdb(
        &basics(),
        "list area
         list
         list -
         list 3,5
         list basics.c:50
         list
         list
         info line @count
         info line total
         break @round
         run
         list
         list ,20
         info line *$pc",
    )
    .has("…calls++;…");
}

#[test]
fn memory_registers_and_instructions_are_shown() {
    same_as_gdb(
        &basics(),
        "x/4dw corners
         break @count
         run
         x/2xg &corners
         x/3xb corners
         x
         print (long)$_
         up 2
         x/s argv[0]
         down 2
         x/3i $pc
         disassemble area
         disassemble /r $pc,+8
         info registers rip eflags
         info symbol area
         info address calls
         print $rax = 77
         print $eax
         x/2xw 0",
    )
    .has("$3 = 77");
}

#[test]
fn watchpoints_report_changes_and_end_with_their_frame() {
    same_as_gdb(
        &basics(),
        "watch calls if calls > 1
         run
         delete
         up
         watch sum
         continue
         rwatch corners[1].y
         awatch -l calls
         info watchpoints
         continue
         continue
         continue
         delete 3 4
         disable 2
         enable 2
         continue
         continue
         continue
         continue
         continue
         continue",
    )
    .has("Old value = 1 \n New value = 2 \n Watchpoint 2 deleted because the program has left the block in");
}

#[test]
fn too_much_to_watch_is_refused() {
    debug(&basics(), "break area \n run \n watch *corners@5 \n watch 1 + 1 \n watch corners \n info watchpoints")
        .has("The CPU can watch only 4 … \n Cannot watch constant value `1 + 1'. \n Hardware watchpoint 2: corners");
}

#[test]
fn displays_follow_their_scope() {
    debug(&basics(), "break @count \n run \n display result \n display/x calls \n next \n finish \n undisplay 2 \n continue")
        .has("1: result = 2 \n 2: /x calls = 0x0 \n 1: result = 2 \n 2: /x calls = 0x1 \n Value returned is $1 = 2 \n 1: result = 12");
}

#[test]
fn a_called_function_can_stop_crash_and_be_left() {
    debug(
        &basics(),
        "break @start
         run
         print total(2)
         tbreak area
         print total(1)
         bt
         continue
         set unwindonsignal on
         print crash(0)
         break @round if area(&corners[1]) == 12 && round == 4
         continue
         print round",
    )
    .has(
        "$1 = 14
         Temporary breakpoint 2, area …
         The program being debugged stopped while in a function called from the debugger.
         #2  <function called from wavebreak>
         #3  main …
         The program being debugged received signal SIGSEGV, Segmentation fault
         Breakpoint 3, total (rounds=6) …
         $2 = 4",
    );
}

#[test]
fn the_program_gets_arguments_environment_and_redirections() {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("in"), folder.path().join("out"));
    std::fs::write(&input, "from a file\n").unwrap();
    let commands = format!(
        "set environment GREETING = good day \n run echo 'a b' c < {} > {} \n unset environment GREETING \n set args echo d \n run",
        input.display(),
        output.display()
    );
    debug(&basics(), &commands).has("[d][unset][no input]");
    assert!(
        std::fs::read_to_string(output).unwrap().starts_with("[a b][c][good day][from a file]\n")
    );
}

#[test]
fn exits_and_crashes_are_reported() {
    same_as_gdb(&basics(), "run fail \n print $_exitcode \n run crash \n bt \n continue \n print $_exitsignal \n continue")
        .has("[Inferior 1 (process …) exited with code 011] \n Program terminated with signal SIGSEGV, Segmentation fault.");
}

#[test]
fn a_corrupt_stack_gives_a_bounded_backtrace() {
    let transcript =
        debug(&basics(), "break @smashed \n run smash \n set backtrace past-main on \n bt");
    transcript.has("#0  smash () … \n Backtrace stopped: …");
    assert!(transcript.lines("#…").len() < 10, "{}", transcript.text);
}

#[test]
fn a_watchpoint_that_could_never_fire_is_refused() {
    debug(
        &basics(),
        "break area \n run \n watch corner->z \n watch $rax \n watch *nowhere \n info watchpoints",
    )
    .has(
        "There is no member named z.
         Cannot watch `$rax': only memory can be watched.
         Hardware watchpoint 2: *nowhere",
    );
}

#[test]
fn a_function_can_be_skipped_left_and_jumped_in() {
    let program = basics();
    let commands = "tbreak @round \n run \n skip area \n step \n skip delete \n step \n step \n return 100 \n next \n print sum
                    tbreak @summed \n jump @summed \n finish";
    debug(&program, commands).has(
        "…for (int round = 0;…
         area (corner=0x… <corners+8>) at …
         #0  …total (rounds=6) at …
         $1 = 102
         Value returned is $2 = 102",
    );
}

#[test]
fn names_are_found_by_pattern_and_by_explicit_locations() {
    let program = basics();
    let line = program.line("count");
    let commands = format!(
        "info functions ^(area|total)$ \n info variables ^corn \n rbreak ^tot \n break -source basics.c -line {line}
         break -function crash \n run \n continue \n info frame 1 \n frame apply all -q -s print rounds"
    );
    debug(&program, &commands).has(&format!(
        "File …basics.c: \n …\tarea \n …\ttotal \n …\tcorners
         Breakpoint 1 at 0x…, line {}.
         Breakpoint 2 at 0x…, line {line}.
         Breakpoint 3 at 0x…, line {}.
         Stack level 1, frame at …
         rip = 0x… in total …
         $1 = 6",
        program.line("total"),
        program.line("crash")
    ));
}

#[test]
fn libc_can_be_called_by_its_public_names() {
    let commands = "break area if (int)strcmp(\"a\", \"a\") == 0 \n run \n print sleep(0) \n print (int)strlen(\"four\")";
    same_as_gdb(&basics(), commands).has("$1 = 0 \n $2 = 4");
}
