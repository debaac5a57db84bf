//! Threads and signals, and the ways in which they trip debuggers up.

use testkit::{Build, Program};

use crate::harness::{Talk, WAVEBREAK, debug, eventually, has_ended, merged, send, with_marks};

pub fn threads() -> Program {
    Build::new("threads.c").flags("-pthread").compile()
}

/// The number that ends the next line.
pub fn read_pid(talk: &mut Talk, after: &str) -> u32 {
    talk.read_until(after);
    talk.read_until("\n").text.trim().parse().unwrap()
}

#[test]
fn no_hit_and_no_signal_is_lost_in_a_storm_of_both() {
    debug(&threads(), "handle SIG36 nostop noprint \n break visit \n ignore 1 9999 \n run storm \n info breakpoints")
        .has("sent many signals, lost 0 \n breakpoint already hit 4000 times");
}

#[test]
fn simultaneous_hits_are_each_reported() {
    let commands = "handle SIG36 nostop noprint \n set $seen = 0 \n break visit \n commands \n silent \n set $seen++ \n continue \n end
                    run storm \n print $seen";
    debug(&threads(), commands).has("sent many signals, lost 0 \n $1 = 4000");
}

#[test]
fn a_trap_from_a_deleted_breakpoint_is_undone() {
    let again = "tbreak visit \n continue \n".repeat(100);
    debug(
        &threads(),
        &format!("handle SIG36 nostop noprint \n tbreak visit \n run storm \n {again} continue"),
    )
    .has("storm is done")
    .lacks("SIGTRAP");
}

#[test]
fn steps_pass_over_quiet_signals_and_stop_for_faults() {
    let program = threads();
    let line = |mark| format!("{}\t…", program.line(mark));
    let commands = "break @ticking \n run tick \n next \n step \n continue \n step \n bt \n finish \n advance @fault \n next";
    debug(&program, commands).has(&format!(
        "{} \n {}
         Program received signal SIGUSR1, User defined signal 1.
         count_signal (number=…) at …
         #1  <signal handler called>
         #… tick () …
         <signal handler called>",
        line("wait-for-ticks"),
        line("ticked")
    ));
    debug(&program, "handle SIGUSR1 nostop print \n break @raised \n run tick \n next \n next \n print handled > 20")
        .has(&format!(
            "Program received signal SIGUSR1, User defined signal 1.
             {}
             Program received signal SIGSEGV, Segmentation fault.
             $1 = 1",
            line("fault")
        ));
}

#[test]
fn a_signal_sent_at_a_breakpoint_does_not_hit_it_again() {
    let commands = "handle SIGUSR1 nostop noprint \n break @raised \n run tick \n set $before = handled \n signal SIGUSR1
                    print handled - $before \n info breakpoints";
    debug(&threads(), commands).has("… SIGSEGV… \n $1 = 1 \n breakpoint already hit 1 time");
}

#[test]
fn a_step_over_a_barrier_releases_the_others_and_stays_in_its_thread() {
    let program = threads();
    debug(
        &program,
        "break @barrier if id == 0 \n run meet \n next \n print before \n print $_thread",
    )
    .has(&format!(
        "Thread 2 … hit Breakpoint 1, … \n {}\t… \n $1 = 0 \n $2 = 2",
        program.line("after-barrier")
    ));
}

#[test]
fn scheduler_locking_keeps_the_others_still() {
    let commands = "handle SIG36 nostop noprint \n break visit \n run storm \n set scheduler-locking on \n set $mine = $_thread
                    condition 1 $_thread != $mine \n break @visit thread $mine \n ignore 2 299 \n continue \n print finished
                    print $_thread == $mine \n info breakpoints 1";
    debug(&threads(), commands).has("$1 = 0 \n $2 = 1 \n breakpoint already hit 1 time");
}

#[test]
fn a_locked_thread_that_exits_ends_the_run() {
    debug(&threads(), "break @store \n run meet \n set scheduler-locking on \n continue \n thread \n next \n thread 1 \n set scheduler-locking off \n continue")
        .has(
            "No unwaited-for children left.
             [Current thread is 5 (…) (exited)]
             Cannot execute this command without a live selected thread.
             meet is done",
        );
}

#[test]
fn a_watchpoint_covers_new_threads_and_unaligned_data() {
    let program = threads();
    debug(&program, "watch unaligned.value \n run meet \n thread apply 1 -q bt -1 \n continue")
        .has(&format!(
            "Thread 5 \"threads\" hit Hardware watchpoint 1: unaligned.value
         Old value = 0
         New value = 16909060
         meet (id=0x3) at …{}
         #… main …
         meet is done",
            program.at("stored")
        ));
}

#[test]
fn the_leader_may_exit_first() {
    debug(&threads(), "break visit \n run leader-exits \n info threads \n print id \n continue")
        .has("Thread 2 … hit Breakpoint 1, visit (id=1) … \n * 2 … \n $1 = 1 \n [Inferior 1 (process …) exited normally]");
}

#[test]
fn any_thread_may_exec() {
    debug(&threads(), "break visit \n run exec \n info threads \n continue")
        .has("process … is executing new program: …threads \n …Breakpoint 1, visit (id=2) … \n * 1 … \n replaced is done");
}

#[test]
fn a_stopped_program_stays_stopped_until_sigcont_even_in_a_step() {
    let program = threads();
    let mut session = Talk::debugger(&[program.path()]);
    session.ask("handle SIGSTOP SIGCONT nostop noprint pass");
    session.ask(&with_marks(&program, "break @suspend"));
    session.say("run suspend");
    let pid = read_pid(&mut session, "suspending");
    session.answer();
    session.ask("handle SIGSTOP print");
    session.say("next");
    session.read_until("received signal SIGSTOP");
    // SIGCONT may overtake the stop, which it then cancels; the step must end either way.
    send("CONT", pid);
    session.answer().has(&format!("{}\t…", program.line("resumed")));
    session.ask("continue").has("suspend is done");
}

#[test]
fn a_kill_from_outside_is_reported() {
    let mut session = Talk::debugger(&[threads().path()]);
    session.ask("break pthread_join thread 9").has("Unknown thread 9.");
    session.say("run spawn");
    let pid = read_pid(&mut session, "spawning");
    send("INT", session.pid());
    session.answer();
    session.ask("break visit");
    session.ask("continue");
    send("KILL", pid);
    session.ask("continue").has("Program terminated with signal SIGKILL, Killed.");
    session.ask("info threads").has("No threads.");
}

#[test]
fn a_launched_program_does_not_outlive_the_debugger() {
    for signal in ["KILL", "TERM", "HUP"] {
        let mut session =
            Talk::start(merged(WAVEBREAK).args(["-nx", "-ex", "run spawn"]).arg(threads().path()));
        let pid = read_pid(&mut session, "spawning");
        send(signal, session.pid());
        session.finish();
        eventually("the program to end", || has_ended(pid).then_some(()));
    }
}

#[test]
fn a_busy_breakpoint_changes_nothing_that_its_instruction_does() {
    let program = Build::new("busy_sites.c").compile();
    let labels = "relative_store short_branch near_jump relative_load may_fault a_call a_return";
    let ignored = |(label, number)| format!("break *&{label} \n ignore {number} 999 \n");
    let breakpoints: String = labels.split(' ').zip(1..).map(ignored).collect();
    let hits = "breakpoint already hit 101 times \n".repeat(5) + &"… hit 100 times \n".repeat(2);
    debug(&program, &format!("{breakpoints} run \n print $pc == &may_fault \n info breakpoints"))
        .has(&format!("100 passes, 50 odd \n … SIGSEGV… \n $1 = 1 \n {hits}"));
    let watch = "rwatch counter if counter == 50 && $pc == &after_load";
    debug(&program, &format!("{breakpoints} {watch} \n run \n print odd"))
        .has("Value = 50 \n $1 = 25");
}

#[test]
fn a_thread_that_has_just_been_born_has_no_callers() {
    for offset in [2, 5, 7] {
        let commands = format!(
            "break main \n run meet \n tbreak clone3 \n continue
             while *(unsigned short *)$pc != 0x050f \n stepi \n end
             break *$pc + {offset} if $rax == 0 \n continue \n bt"
        );
        debug(&threads(), &commands).has("#0  …clone3 () at …").lacks("#1").lacks("Backtrace");
    }
}
