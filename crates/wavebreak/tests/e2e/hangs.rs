//! `--hang-after` and `why`: each fault beside its corrected twin.

use serde_json::Value;
use testkit::{Build, Program};

use crate::harness::{Transcript, WAVEBREAK, debug, merged};

const TERM: &str = "0.2";
const LEVELS: [&str; 2] = ["-O0", "-O2"];

pub fn with_libgomp(source: &str, level: &str) -> Program {
    Build::new(source).openmp().flags(level).compile()
}

pub fn with_libomp(source: &str, level: &str) -> Program {
    let compiler = if source.ends_with(".cpp") { "clang++-19" } else { "clang-19" };
    Build::new(source).compiler(compiler).flags("-fopenmp").flags(level).compile()
}

fn with_hip(level: &str) -> Build {
    Build::new("stuck_kernel.hip").compiler("hipcc").flags("--offload-arch=gfx906").flags(level)
}

fn with_both(source: &str) -> impl Iterator<Item = Program> {
    LEVELS.into_iter().flat_map(|level| [with_libgomp(source, level), with_libomp(source, level)])
}

/// `@name` stands for any path to the place of `mark: name`.
pub fn placed(program: &Program, text: &str) -> String {
    let mut parts = text.split('@');
    let start = parts.next().unwrap().to_owned();
    parts.fold(start, |done, part| {
        let (mark, rest) = part.split_at(part.find([' ', '\n']).unwrap_or(part.len()));
        format!("{done}…{}{rest}", program.at(mark))
    })
}

/// Runs a program under a shell, after `setup`. It gives the first finding too.
fn run(setup: &str, program: &Program, arguments: &str) -> (Transcript, Value) {
    let folder = tempfile::tempdir().unwrap();
    let report = folder.path().join("report.json");
    let script =
        format!("{setup} \"$0\" run --hang-after {TERM} --report \"$1\" \"$2\" {arguments}");
    let mut shell = merged("sh");
    shell.args(["-c", &script, WAVEBREAK]).arg(&report).arg(program.path());
    let transcript = Transcript::of(&mut shell);
    let report: Value =
        serde_json::from_slice(&std::fs::read(report).expect(&transcript.text)).unwrap();
    assert!(report["findings"][1].is_null(), "{}", transcript.text);
    (transcript, report["findings"][0].clone())
}

#[track_caller]
fn assert_clean(setup: &str, program: &Program, arguments: &str) {
    let (transcript, _) = run(setup, program, arguments);
    transcript.has("done \n wavebreak: …; no errors");
    assert_eq!(transcript.status, 0, "{}", transcript.text);
}

/// The case hangs with a finding at `mark`, and its twin does not.
#[track_caller]
fn assert_hangs(program: &Program, case: &str, mark: &str, expected: &str) -> Value {
    let (transcript, finding) = run("", program, case);
    transcript.has(&placed(program, expected));
    assert_eq!(
        (transcript.status, &finding["line"]),
        (66, &program.line(mark).into()),
        "{finding}"
    );
    assert_clean("", program, &format!("{case} fixed"));
    finding
}

pub const LOCK_CYCLE: &str = "thread 1 waits for lock b at @wants-b in …
     thread 2 holds lock b (inferred from its code), taken at @took-b in …
     thread 2 waits for lock a at @wants-a in …
     thread 1 holds lock a (inferred from its code), taken at @took-a in …";

#[test]
fn names_a_cycle_of_locks() {
    for program in with_both("stuck.c").chain([with_libgomp("stuck.c", "-static")]) {
        let title =
            "error[deadlock]: 2 threads wait for each other, over lock b and lock a (inferred)";
        let finding = assert_hangs(&program, "locks", "wants-b", &format!("{title}\n{LOCK_CYCLE}"));
        assert_eq!((&finding["kind"], &finding["variable"]), (&"deadlock".into(), &"b".into()));
        assert_eq!(finding["related"][2]["line"], program.line("wants-a"));
        let ring = "error[deadlock]: 3 threads wait for each other, over lock forks[1], lock forks[2], lock forks[0] …";
        assert_hangs(&program, "philosophers", "wants-fork", ring);
    }
}

#[test]
fn names_cycles_of_nest_locks_critical_sections_and_mutexes() {
    for program in with_both("stuck.c") {
        let nest = "thread 1 waits for nest lock bank[1].lock at @wants-account in enter, …
                    thread 2 holds nest lock bank[1].lock (inferred …), taken at @took-account in transfer
                    thread 2 waits for nest lock bank[0].lock at …";
        assert_hangs(&program, "nest", "wants-account", nest);
        let critical = "error[deadlock]: 2 threads wait for each other, …
                        thread 2 holds the unnamed critical section (…), taken at @took-unnamed in …
                        thread 2 waits for critical section update at @wants-update in …
                        thread 1 holds critical section update (…), taken at @took-update in …";
        assert_hangs(&program, "critical", "wants-unnamed", critical);
        let mutexes =
            "error[deadlock]: 2 threads wait for each other, over mutex second and mutex first
                       thread 2 holds mutex second
                       thread 2 waits for mutex first at @wants-first in backwards, …";
        assert_hangs(&program, "mutexes", "wants-second", mutexes);
    }
}

#[test]
fn names_a_lock_that_nobody_will_release() {
    for program in with_both("stuck.c") {
        let own = "error[deadlock]: thread 1 waits for lock local, which it holds itself (inferred)
                   thread 1 probably holds lock local (…), taken at @took-own in own";
        assert_hangs(&program, "own", "wants-own", own);
        let leak = "error[deadlock]: thread 1 waits for lock a, and no thread that could release it can go on";
        assert_hangs(&program, "leak", "wants-leaked", leak);
    }
}

#[test]
fn sees_through_the_guards_of_cpp() {
    for program in with_both("stuck.cpp") {
        let guards = "error[deadlock]: 2 threads … over lock cells[2].lock and lock cells[1].lock (inferred)";
        assert_hangs(&program, "guards", "wants-cell", guards);
        let mutexes =
            "error[deadlock]: 2 threads wait for each other, over mutex till and mutex stock
                       thread 2 waits for mutex stock at @wants-stock in …";
        assert_hangs(&program, "mutexes", "wants-till", mutexes);
    }
}

#[test]
fn names_fortrans_locks_and_barriers() {
    for program in LEVELS.map(|level| with_libgomp("stuck.f90", level)) {
        let locks = "error[deadlock]: 2 threads … over lock rows(2) and lock rows(1) (inferred)
                     thread 2 holds lock rows(2) (…), taken at @took-row in …";
        assert_hangs(&program, "locks", "wants-row", locks);
        assert_hangs(
            &program,
            "nest",
            "wants-inner",
            "thread 2 waits for nest lock outer at @wants-outer in …",
        );
        let barrier =
            "error[deadlock]: thread 1 waits at a barrier that the rest of the team never reaches
                       threads 2-3 wait at the end of the parallel region at …";
        assert_hangs(&program, "barrier", "barrier", barrier);
    }
}

#[test]
fn says_where_the_threads_are_that_miss_a_barrier() {
    for program in with_both("stuck.c") {
        let never = "error[deadlock]: threads 1-2,4 wait at a barrier that the rest of the team never reaches
                     thread 3 … the end of the parallel region…";
        assert_hangs(&program, "barrier", "barrier", never);
        let late = "error[hang]: no progress for 200ms: threads 1,3 wait at a barrier that the rest of the team has not reached
                    thread 2 spins in a loop that only waits at @polls in …";
        assert_hangs(&program, "late", "late-barrier", late);
    }
}

#[test]
fn only_libgomp_hangs_after_a_fork() {
    for level in LEVELS {
        let expected = "error[fork-after-parallel]: a team of 2 waits for 1 thread that this process does not have, …
                        …omp_pause_resource_all…";
        assert_hangs(&with_libgomp("stuck.c", level), "fork", "region", expected);
        assert_clean("", &with_libomp("stuck.c", level), "fork");
    }
}

#[test]
fn a_stack_overflow_comes_with_a_remedy_that_works() {
    let fortran = LEVELS.map(|level| with_libgomp("stuck.f90", level));
    for program in with_both("stuck.c").chain(fortran) {
        let (transcript, finding) = run("OMP_STACKSIZE=1M", &program, "worker-stack");
        transcript.has(
            "error[stack-overflow]: an OpenMP worker has overflowed its stack of 1 MiB: it needs 3 MiB
             Give the workers more, as with OMP_STACKSIZE=8M. …",
        );
        assert_eq!((transcript.status, &finding["line"]), (139, &program.line("large").into()));
        assert_clean("OMP_STACKSIZE=8M", &program, "worker-stack");
    }
    for program in with_both("stuck.c") {
        let (transcript, _) = run("ulimit -S -s 2048;", &program, "primary-stack");
        transcript.has("error[stack-overflow]: the initial thread has … \n … `ulimit -s 8192`. …");
        assert_clean("ulimit -S -s 8192;", &program, "primary-stack");
        let (transcript, _) = run("OMP_STACKSIZE=256K", &program, "recursion");
        transcript.has(
            "error[stack-overflow]: an OpenMP worker … \n …look for a recursion without end too.",
        );
        assert_clean("OMP_STACKSIZE=256K", &program, "recursion fixed");
    }
}

#[test]
fn a_wait_for_a_kernel_shows_its_waves() {
    let source = || Build::new("stuck_kernel.c");
    for (build, waves) in [
        (source().offload("gfx906").flags("-O0"), "1 wave is"),
        (source().offload("gfx906").flags("-O2"), "1 wave is"),
        (source().clang_offload("gfx906").flags("-O0"), "1 wave is"),
        (source().clang_offload("gfx906").flags("-O2"), "1 wave is"),
        (with_hip("-O0"), "20 waves are"),
        (with_hip("-O2"), "20 waves are"),
    ] {
        let expected = format!(
            "error[hang]: no progress for 200ms: thread 1 waits for a kernel \n {waves} at @spins in …"
        );
        let finding = assert_hangs(&build.compile(), "", "launch", &expected);
        assert_eq!(
            finding["related"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|it| it["label"].to_string().contains("thread"))
                .count(),
            1
        );
    }
}

#[test]
fn the_simulated_gpus_thread_is_labelled_and_left_out() {
    let transcript = debug(&with_hip("-O2").compile(), "break await \n run \n stacks \n why");
    transcript
        .has("<the simulated GPU's own thread> \n Nothing shows that it is stuck for good: …");
    assert_eq!(transcript.lines("thread … in …").len(), 1, "{}", transcript.text);
}

#[test]
fn spinning_is_no_progress() {
    for program in [with_libgomp("stuck.c", "-O2"), with_libomp("stuck.c", "-O2")] {
        for (case, kind) in [("locks", "deadlock"), ("barrier", "deadlock"), ("asleep", "hang")] {
            let (transcript, finding) =
                run("OMP_WAIT_POLICY=active GOMP_SPINCOUNT=infinite", &program, case);
            assert_eq!(
                (transcript.status, &finding["kind"]),
                (66, &kind.into()),
                "{}",
                transcript.text
            );
        }
    }
}

#[test]
fn a_slow_program_is_left_alone() {
    let programs = [with_libgomp("stuck.c", "-O0"), with_libomp("stuck.c", "-O2")];
    std::thread::scope(|scope| {
        for program in &programs {
            for case in ["naps", "trickles", "computes", "delegates", "barriers"] {
                scope.spawn(move || assert_clean("", program, case));
            }
        }
    });
}

#[test]
fn a_term_must_be_a_time() {
    for term in ["0", "-1", "nan", "1e30", "soon"] {
        let refusal = Transcript::of(merged(WAVEBREAK).args(["run", "--hang-after", term, "true"]));
        assert_eq!(refusal.has("…give a number of seconds, from 0.1 up").status, 125);
    }
}

#[test]
fn why_explains_the_current_fault_again() {
    let program = with_libgomp("stuck.c", "-O0");
    let title = "error[stack-overflow]: an OpenMP worker has overflowed…";
    debug(&program, "why \n set environment OMP_STACKSIZE=1M \n run worker-stack \n thread 1 \n why \n kill \n why")
        .has(&format!("The program is not being run. \n {title} \n {title} \n The program is not being run."));
    let fault = "error[unmapped-access]: …";
    debug(&crate::offload::kernels("-O0"), "run unmapped \n why")
        .has(&format!("[sim] {fault} \n {fault}"));
}
