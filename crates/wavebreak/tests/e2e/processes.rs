//! Forks, execs, several inferiors, and libraries that come and go.

use testkit::{Build, Program};

use crate::basics::basics;
use crate::harness::debug;

fn forks() -> Program {
    Build::new("forks.c").compile()
}

#[test]
fn a_child_that_is_let_go_meets_no_breakpoint_and_the_parent_keeps_them() {
    for (scene, status) in [("fork", 5), ("vfork", 8), ("exec", 8)] {
        debug(&forks(), &format!("break report \n run {scene} \n continue")).has(&format!(
            "[Detaching after …fork from child process …]
             Breakpoint 1, report (who=0x… \"parent\") …
             the child ended with {status}"
        ));
    }
}

#[test]
fn follows_the_child_through_an_exec() {
    for scene in ["exec", "vfork"] {
        debug(
            &forks(),
            &format!(
                "set follow-fork-mode child \n break report \n run {scene} \n continue \n continue"
            ),
        )
        .has(
            "[Attaching after Thread … to child process …]
                 [New inferior 2 (process …)]
                 Thread 2.1 \"forks\" hit Breakpoint 1, report (who=0x… \"child\") …
                 process … is executing new program: …forks
                 …Breakpoint 1, report (who=0x… \"replaced\") …
                 [Inferior 2 (process …) exited with code 010]",
        )
        .has("[Inferior 1 (process …) detached]")
        .lacks("\"parent\"");
    }
}

#[test]
fn a_step_over_a_fork_goes_on_in_the_followed_child() {
    let program = forks();
    debug(&program, "set follow-fork-mode child \n break @fork \n run \n next \n print child")
        .has(&format!("{}\t… \n $1 = 0", program.line("forked")));
}

#[test]
fn keeps_both_sides_of_a_fork() {
    let commands = "set detach-on-fork off \n set args exec \n set amdgpu precise-memory on \n set follow-exec-mode new
                    break @forked \n run \n delete \n inferior 2 \n show args \n catch exec \n continue \n info inferiors
                    show amdgpu precise-memory \n continue \n inferior 1 \n continue";
    debug(&forks(), commands).has(
        "[New inferior 2 (process …)]
         [Switching to inferior 2 [process …] (…forks)]
         Argument list … is \"exec\".
         [New inferior 3 (process …)]
         Thread 3.1 \"forks\" hit Catchpoint 2 (exec'd …forks), …
         1    process …
         2    <null> …
         * 3    process …
         AMDGPU precise memory access reporting is on (currently disabled).
         [Inferior 3 (process …) exited with code 010]
         the child ended with 8",
    );
}

#[test]
fn a_fork_is_caught_before_it_is_followed() {
    for event in ["fork", "vfork"] {
        debug(&forks(), &format!("catch {event} \n run {event} \n set follow-fork-mode child \n tbreak report \n continue"))
            .has(&format!("Catchpoint 1 ({event}ed process …), … \n … report (who=0x… \"child\") …"));
    }
}

#[test]
fn a_clone_inherits_settings_and_an_added_inferior_does_not() {
    let commands = format!(
        "set args fail \n clone-inferior \n add-inferior -exec {} \n break main \n run \n inferior 2 \n run
         print argc \n inferior 3 \n run \n print argc \n info threads \n remove-inferiors 2 \n kill inferiors 2
         remove-inferiors 2 \n thread 1.1 \n continue",
        forks().path().display()
    );
    debug(&basics(), &commands).has(
        "Breakpoint 1 at 0x…: main. (3 locations)
         $1 = 2
         $2 = 1
         1.1 … \"basics\" main …
         2.1 … \"basics\" main …
         * 3.1 … \"forks\" … main …
         Can not remove active inferior 2.
         [Inferior 2 (process …) killed]
         [Inferior 1 (process …) exited with code 011]",
    );
}

#[test]
fn a_pending_breakpoint_and_thread_locals_follow_a_library_that_is_loaded_twice() {
    let library = Build::new("plugin.c").flags("-shared -fPIC").compile();
    let commands = format!(
        "break {} \n run {} \n print visits \n continue \n print visits \n print own \n thread 1 \n print visits \n print own
         break @loaded \n continue \n print visits \n continue \n print visits \n info sharedlibrary plugin",
        library.at("greet"),
        library.path().display()
    );
    debug(&Build::new("loader.c").flags("-pthread").compile(), &commands).has(
        "Breakpoint 1 (plugin.c:…) pending.
         Breakpoint 1, greet (step=1) …
         $1 = 101 \n $2 = 102 \n $3 = 6 \n $4 = 101 \n $5 = 5
         The inferior has not yet allocated storage for thread-local variables in
         $6 = 101
         0x… Yes …plugin",
    );
}

#[test]
fn breaks_and_steps_through_an_ifunc() {
    for linking in ["-pthread", "-pthread -static"] {
        let program = Build::new("loader.c").flags(linking).compile();
        let chosen = format!("…chosen (value=1) at …{}", program.at("chosen"));
        debug(&program, "break indirect \n run \n continue").has(&format!("{chosen} \n result 2"));
        debug(&program, "break @indirect \n run \n print own \n step")
            .has(&format!("$1 = 5 \n {chosen}"));
    }
}

#[test]
fn steps_through_a_lazy_stub_into_a_library() {
    let library = Build::new("kernel_library.c").flags("-shared -fPIC").compile();
    let program = Build::new("kernel_user.c")
        .flags(&format!("-Wl,-z,lazy {}", library.path().display()))
        .compile();
    debug(&program, "start \n step \n finish")
        .has("squares (count=4) at …kernel_library.c:3 \n Value returned is $1 = 30");
}
