//! One prompt runs a GPU program over and over, and the debugger does not grow.

use std::fs;

use testkit::{Build, Program};

use crate::harness::{Talk, eventually, with_marks};
use crate::leftovers::{SharedMemory, children};
use crate::rounds;

/// An allocator's new pool or a spare thread stack takes two.
const SPARE_MAPPINGS: usize = 6;

#[derive(Debug)]
struct Size {
    threads: usize,
    descriptors: usize,
    mappings: usize,
    /// What is resident and not a file's.
    memory_kib: usize,
}

/// The size of a debugger that has no program, once the simulator has noticed that.
fn size_at_rest(pid: u32) -> Size {
    let entries = |folder| fs::read_dir(format!("/proc/{pid}/{folder}")).unwrap().flatten();
    let read = |file| fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap();
    let is_simulating = |task: fs::DirEntry| {
        let name = fs::read_to_string(task.path().join("comm")).unwrap_or_default();
        ["gpu-session", "gpu-waves"].contains(&name.trim())
    };
    eventually("the simulator's threads to end", || {
        (!entries("task").any(is_simulating)).then_some(())
    });
    // It opens descriptors for each line, after it has shown the prompt.
    let is_reading = |task: fs::DirEntry| {
        fs::read_to_string(task.path().join("syscall")).is_ok_and(|call| call.starts_with("0 "))
    };
    eventually("the prompt to read", || entries("task").any(is_reading).then_some(()));
    let status = read("status");
    let kib = |name| {
        let field = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        field.trim_end_matches("kB").trim().parse::<usize>().unwrap()
    };
    Size {
        threads: entries("task").count(),
        descriptors: entries("fd").count(),
        mappings: read("maps").lines().count(),
        memory_kib: kib("RssAnon:") + kib("RssShmem:"),
    }
}

/// `count` runs to the end, and as many that start anew from a stop at `mark` in a kernel.
fn run_often(program: &Program, arguments: &str, mark: &str, result: &str, count: usize) {
    let mut session = Talk::debugger(&[program.path()]);
    session.ask(&format!("set args {arguments}"));
    let to_the_end = |session: &mut Talk, count| {
        for _ in 0..count {
            session
                .ask("run")
                .has(&format!("{result} \n [Inferior 1 (process …) exited normally]"));
        }
    };
    let from_a_kernel = |session: &mut Talk, count| {
        session.ask(&with_marks(program, &format!("break @{mark}")));
        let (shared, mut previous) = (SharedMemory::now(), Vec::new());
        for _ in 0..count {
            session.ask("run").has("[Switching to thread … (AMDGPU Wave …)]");
            session.ask("bt").has(&format!("#0 … at …{}", program.at(mark)));
            assert_eq!(shared.gained_from(&previous), [""; 0]);
            previous = children(session.pid());
        }
        session.ask("kill").has("[Inferior 1 (process …) killed]");
        session.ask("delete");
    };
    // Caches and the allocator's pools take some runs to fill.
    let (warm_up, spare_kib) = (rounds(2, 20), rounds(8 << 10, 3 << 10));
    to_the_end(&mut session, warm_up);
    from_a_kernel(&mut session, warm_up);
    let before = size_at_rest(session.pid());
    to_the_end(&mut session, count);
    from_a_kernel(&mut session, count);
    let after = size_at_rest(session.pid());
    let sizes =
        format!("{count} + {count} runs of {}: {before:?} became {after:?}", program.at(mark));
    println!("{sizes}");
    assert_eq!((after.threads, after.descriptors), (before.threads, before.descriptors), "{sizes}");
    assert!(after.mappings <= before.mappings + SPARE_MAPPINGS, "{sizes}");
    assert!(after.memory_kib <= before.memory_kib + spare_kib, "{sizes}");
}

#[test]
fn with_gcc() {
    let program = Build::new("kernels.c").offload("gfx906").flags("-O0").compile();
    run_often(&program, "", "kernel", "sum 42736 on the GPU", rounds(5, 200));
}

#[test]
fn with_clang() {
    let program = Build::new("seats.c").clang_offload("gfx906").flags("-O0").compile();
    run_often(&program, "combined", "loop", "last 17", rounds(1, 30));
}

#[test]
fn with_hip() {
    let program = Build::new("lanes.hip").compiler("hipcc").flags("-O0 --offload-arch=gfx906");
    run_often(&program.compile(), "", "store", "first 95 -1 last 96", rounds(1, 30));
}
