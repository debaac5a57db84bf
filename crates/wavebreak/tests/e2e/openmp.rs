//! Teams, tasks, the logical stack, catchpoints and stepping, on GCC's runtime.

use testkit::{Build, Program};

use crate::harness::{Talk, Transcript, WAVEBREAK, debug, merged, with_commands, with_marks};

pub fn build(source: &str, flags: &str) -> Program {
    Build::new(source).openmp().flags(flags).compile()
}

/// Runs with waiting threads asleep, and checks a transcript in which `@mark` stands for a place.
#[track_caller]
pub fn check(program: &Program, commands: &str, expected: &str) -> Transcript {
    let transcript = debug(program, &format!("set env OMP_WAIT_POLICY=passive\n{commands}"));
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n";
    let folder = format!("{}/", program.source().parent().unwrap().display());
    let text = transcript.text.replace(&folder, "").lines().map(words).collect();
    let transcript = Transcript { text, ..transcript };
    transcript.has(&with_marks(program, expected));
    transcript
}

/// The innermost worker of `omp_nested.c`, whichever compiler and runtime it has.
pub const NESTED_STACK: &str = "
    #0 … at @innermost
    -- parallel region, thread 1 of 2, opened by thread … --
    #1 … inner (outer_number=2) at @inner-pragma
    #2 …main.…omp_… at @call-inner
    -- parallel region, thread 2 of 3, opened by thread 1 --
    #3 …main () at @outer-pragma";

pub const NESTED_TEAMS: &str = "
    Id Num Size Level State Where
    1 0 3 1 …
    … 1 3 1 …
    … 0 2 2 …
    * 4 1 2 2 working @innermost
    Level 1 at @outer-pragma in main, team of 3: threads 1, …
    Level 2 at @inner-pragma in inner, team of 2: threads …, 4";

#[test]
fn a_workers_stack_goes_on_through_each_opener() {
    let commands = "break @innermost\nrun\nbt\ninfo omp threads\ninfo omp regions";
    for flags in ["-O0", "-O2", "-fno-plt -fno-pie -no-pie", "-static"] {
        let expected = format!("{NESTED_STACK}{NESTED_TEAMS}");
        check(&build("omp_nested.c", flags), commands, &expected).lacks("#4");
    }
}

#[test]
fn an_openers_frame_can_be_selected() {
    check(
        &build("omp_nested.c", "-O0"),
        "break @innermost
         run
         up
         printf \"%d %d %d\\n\", unused, $_omp_level, $_omp_thread_num
         frame 3
         print answer++
         print $_omp_level
         finish
         bt -no-filters
         continue",
        "#1 … inner (outer_number=2) at @inner-pragma
         102 1 2
         $1 = 42
         $2 = 0
         The selected frame belongs to another thread. Select that thread first.
         #1 0x… in ?? () from …libgomp.so.1
         #2 0x… in start_thread …
         [Inferior 1 (process …) exited with code 01]",
    );
}

#[test]
fn idle_workers_are_in_no_team() {
    check(
        &build("omp_nested.c", "-O0"),
        "break @after
         run
         info omp threads
         info omp regions
         info omp icvs
         thread 2
         bt
         print $_omp_level
         info omp tasks",
        "* 1 0 1 0 working @after
         2 - - - idle -
         3 - - - idle -
         No parallel region is open.
         run-sched-var task guided,13
         max-active-levels-var task 2
         -- idle OpenMP worker --
         $1 = void
         This thread is idle, …",
    )
    .lacks("-- parallel region");
}

#[test]
fn the_variables_equal_the_programs_own_calls() {
    let program = build("omp_nested.c", "-O0");
    let transcript = check(
        &program,
        "dprintf @probe,\"probe %d %d %d %d = %d %d %d %d\\n\", thread, threads, level, team, \
             $_omp_thread_num, $_omp_num_threads, $_omp_level, $_omp_team_num
         break probe if $_omp_level == 2 && $_omp_thread_num == 1
         run
         continue",
        "… hit Breakpoint 2, probe (thread=1, threads=2, level=2, team=0) at @probe
         probe 1 2 1 1 = 1 2 1 1
         [Inferior 1 (process …) exited normally]",
    );
    let probes = transcript.lines("probe …");
    assert_eq!(probes.len(), 13, "{}", transcript.text);
    for (theirs, ours) in probes.iter().filter_map(|line| line["probe ".len()..].split_once(" = "))
    {
        assert_eq!(ours, theirs);
    }
}

#[test]
fn each_wait_is_named_live_and_in_a_core() {
    let (program, folder) = (build("omp_waits.c", ""), tempfile::tempdir().unwrap());
    let core = folder.path().join("core");
    let rows = "
        * 1 0 5 1 working @all-asleep
        2 1 5 1 waits for lock door @lock
        3 2 5 1 waits for critical tally omp_waits.c:…
        4 3 5 1 waits at a barrier @barrier
        5 4 5 1 waits at an implicit barrier @pragma
        -- OpenMP runtime, called as omp_set_lock --
        #… main._omp_fn.0 () at @lock
        -- parallel region, thread 1 of 5, opened by thread 1 --
        #… main () at @pragma";
    let look = "info omp threads\nthread apply 2 bt";
    let core = core.display();
    let commands = format!(
        "set env OMP_STACKSIZE=256K\nbreak @all-asleep\nrun\n{look}\ngcore {core}\nkill\ncore-file {core}\n{look}"
    );
    check(&program, &commands, &rows.repeat(2));
}

#[test]
fn tasks_show_only_frames_that_are_their_ancestors() {
    check(
        &build("omp_tasks.c", ""),
        "break @undeferred
         tbreak @awaited
         break @orphan
         run
         bt
         info omp tasks
         continue
         bt
         info omp tasks
         continue
         bt",
        "-- undeferred task --
         #1 … main._omp_fn.0 () at @undeferred-pragma
         -- parallel region, thread 0 of 1 --
         #2 … main () at @region-pragma
         Current: final task main._omp_fn.1 at @undeferred-pragma
         created by implicit task of level 1
         created by initial task
         -- deferred task, run at its creator's taskwait --
         #1 … main._omp_fn.0 () at @taskwait
         Running in the team: 1
         thread 1: task main._omp_fn.2 at @awaited-pragma
         Queued in the team: 2
         task main._omp_fn.2 at @awaited-pragma (2 times)
         #0 spawn._omp_fn.0 () at @orphan
         -- deferred task, taken from a queue --
         -- parallel region, thread 0 of 1 --
         #1 … main () at @region-pragma",
    );
}

#[test]
fn each_event_is_caught_once() {
    let counts = [("parallel", 3), ("task", 4), ("thread", 4), ("target", 2)];
    let events = || {
        counts.iter().flat_map(|&(subject, count)| {
            ["begin", "end"].map(|moment| (format!("{subject} {moment}"), count))
        })
    };
    let catches = events()
        .zip(1..)
        .map(|((event, _), number)| format!("catch omp {event}\nignore {number} 100\n"));
    let hits = events().map(|(event, count)| {
        format!("… catchpoint keep y omp {event}\ncatchpoint already hit {count} times\n")
    });
    let commands = catches.collect::<String>() + "run\ninfo breakpoints";
    check(&build("omp_events.c", ""), &commands, &hits.collect::<String>());
}

#[test]
fn a_catchpoint_stops_inside_what_begins_and_sees_what_is_under_way() {
    check(
        &build("omp_tasks.c", ""),
        "tcatch omp parallel
         run
         print $_omp_level
         tbreak @taskwait
         continue
         tcatch omp task begin
         continue
         tcatch omp parallel end
         continue
         print $_omp_level
         catch omp task middle",
        "Temporary catchpoint 1 (omp parallel begin), …main._omp_fn.0 () at …
         $1 = 1
         Temporary catchpoint 3 (omp task begin), …main._omp_fn.2 () at …
         Temporary catchpoint 4 (omp parallel end), …main () at …
         $2 = 0
         Undefined item: \"middle\". Valid arguments are begin, end.",
    );
}

#[test]
fn steps_go_over_into_and_out_of_a_region() {
    let program = build("omp_sharing.c", "");
    let line = |mark| format!("… // mark: {mark}\n");
    let over = [line("before"), line("pragma"), line("after")].concat();
    check(&program, "break @before\nrun\nnext\nnext", &over).lacks("_omp_fn");
    let into = format!("{}work._omp_fn.0 () at @first-line\n$1 = 0", line("pragma"));
    check(&program, "break @before\nrun\nnext\nstep\nprint $_omp_thread_num", &into);
    let out = "Thread 3 … at @inside\nwork (size=5) at @after\n$1 = 1\n$2 = 1006";
    check(&program, "break @inside\nrun\nnext\nnext\nprint $_thread\nprint sum", out);
    let from_runtime = "0x… in ?? () from …libgomp.so.1\nwork (size=5) at @after";
    let locked = "set scheduler-locking on\nfinish\nset scheduler-locking off";
    check(&program, &format!("break @inside\nrun\n{locked}\nnext"), from_runtime);
}

#[test]
fn finish_until_and_advance_go_on_from_a_body_to_the_program() {
    let program = build("omp_sharing.c", "");
    for start in ["@inside", "@first-line if $_omp_thread_num == 0"] {
        for motion in ["finish", "until @after", "advance @after"] {
            let commands = format!("tbreak {start}\nrun\n{motion}\nprint $_thread\nprint sum");
            check(&program, &commands, "work (size=5) at @after\n$1 = 1\n$2 = 1006")
                .lacks("libgomp");
        }
    }
}

#[test]
fn finish_passes_clangs_wrapper_of_a_body() {
    let program = Build::new("omp_sharing.c").compiler("clang-19").flags("-fopenmp").compile();
    let commands = "break @before\nrun\ntbreak @first-line thread 1\ncontinue\nfinish\nprint sum";
    check(&program, commands, "work (size=5) at @after\n$1 = 1006");
}

#[test]
fn regions_that_a_target_region_hides_are_not_denied() {
    let commands = "break @target\nrun\ninfo omp regions";
    let note = "runs a target region on the host, which hides the regions around that.";
    let team = "Level 1 at @pragma in main, team of 2: thread 1, and 1 that cannot be found";
    let sized = |size| build("omp_host_target.c", &format!("-foffload=disable -DSIZE={size}"));
    check(&sized(2), commands, &format!("{team}\nThread 2 {note}"));
    check(&sized(1), commands, &format!("Thread 1 {note}")).lacks("No parallel region");
}

#[test]
fn a_region_is_followed_when_its_function_ends_in_it() {
    for flags in ["-O2", "-O2 -static"] {
        let program = build("omp_tail.c", flags);
        let region = "Level 1 at @outlast-pragma in outlast, team of 2: threads 1, 2";
        let commands = "break @worker\nrun\nbt\ninfo omp regions\ndelete\nfinish";
        let expected = format!(
            "-- parallel region, thread 1 of 2, opened by thread 1 --
             #1 … main () at @call-outlast
             {region}
             main () at @call-delegate"
        );
        check(&program, commands, &expected).lacks("cannot be found");
        check(
            &program,
            "break @primary\nrun\ninfo omp regions",
            "Level 1 at @outlast-pragma in outlast, …",
        );
        check(&program, "tbreak @worker\nrun\nnext\nnext", "main () at @call-delegate");
    }
}

#[test]
fn a_task_that_another_thread_awaits_says_nothing_of_its_creator() {
    check(
        &build("omp_tail.c", "-O2"),
        "break @task\nrun\nbt\ninfo omp threads",
        "-- deferred task, taken from a queue --
         -- parallel region, thread 0 of 2 --
         #1 … main () at @call-delegate
         2 1 2 1 waits …task…",
    );
}

/// GCC's line table gives this directive no code in `main`.
#[test]
fn a_step_stops_at_a_directive_that_has_no_line_of_its_own() {
    check(
        &build("omp_nested.c", "-O0"),
        "break @before\nrun\nnext\nbt\nnext",
        "… // mark: outer-pragma\n#0 main () at @outer-pragma\n… // mark: after",
    );
}

#[test]
fn each_thread_has_its_own_copies() {
    let commands = "break @inside
        run
        printf \"%d %d %d %d\\n\", scratch, first, own, sum
        thread 2
        print own";
    for compiler in ["gcc", "g++"] {
        let program = Build::new("omp_sharing.c").compiler(compiler).openmp().compile();
        check(&program, commands, "20 23 21 3\n$1 = 11");
    }
    check(
        &build("omp_sharing.f90", ""),
        "break @inside\nrun\nprint scratch\nprint first\nprint own\nprint total",
        "$1 = 20\n$2 = 23\n$3 = 21\n$4 = 3",
    );
}

#[test]
fn a_damaged_team_gives_errors() {
    let damaged = "…the OpenMP runtime's memory is damaged or unreadable.";
    check(
        &build("omp_nested.c", "-O0"),
        // Debian's `omp_get_thread_num` starts by loading the offset of the thread's structure.
        "break @innermost
         run
         set $code = (char *) omp_get_thread_num + 11
         set $team = *(long **) ($fs_base + *(long *) ($code + *(int *) ($code - 4)) + 16)
         print *(int *) $team
         set $team[1] = 0x4141414141414141
         info omp threads
         info omp regions
         info omp icvs
         bt",
        &format!("$1 = 2\n1 0 3 1 …\n* 4 - - - <{damaged}> @innermost\n{damaged}\n{damaged}\n-- the frames of its opener cannot be found --"),
    )
    .lacks("idle");
}

#[test]
fn a_running_program_is_read_after_attach() {
    let program = build("omp_waits.c", "-DLINGER");
    let mut running =
        Talk::start(std::process::Command::new(program.path()).env("OMP_WAIT_POLICY", "passive"));
    running.read_until("ready");
    let commands = format!("attach {}\ninfo omp threads\ndetach", running.pid());
    check(&program, &commands, "… 1 5 1 waits for lock door @lock");
}

#[test]
fn a_variable_that_the_region_does_not_use_is_found_in_the_opener() {
    check(
        &build("omp_nested.c", "-O0"),
        "break @innermost if unused == 102\nrun\nprint unused + hits\nframe 2\nprint answer++\nframe 3\nprint answer",
        "Thread 4 … at @innermost\n$1 = 102\n$2 = 42\n$3 = 43",
    )
    .lacks("Error");
    check(
        &build("omp_sharing.f90", ""),
        "break @inside\nrun\nprint $_omp_thread_num\nprint u\nprint u(2, 2) * scale + first\ninfo locals\nprint row",
        "$1 = 2\n$2 = ((1, 3) (5, 7))\n$3 = 26.5\nu = ((1, 3) (5, 7))\n$4 = ((21, 21) (21, 21))",
    )
    .lacks("u.0");
}

#[test]
fn a_task_never_takes_a_variable_from_a_frame_that_is_not_its_creators() {
    check(
        &build("omp_tasks.c", ""),
        "tbreak @awaited
         break @orphan
         break @last
         run
         print local + answer
         continue
         print mine
         continue
         print answer",
        "$1 = 49
         This construct does not use \"mine\", and the frame that has it cannot be found. …
         $2 = 42",
    );
}

#[test]
fn a_program_without_openmp_is_told_so() {
    let program = Build::new("basics.c").compile();
    let commands = "info omp threads\nbreak main\nrun\ninfo omp threads\nprint $_omp_level";
    Transcript::of(with_commands(&mut merged(WAVEBREAK), commands).arg(program.path())).has(
        "The program is not being run.\nThe program has not loaded an OpenMP runtime.\n$1 = void",
    );
}
