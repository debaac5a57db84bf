//! Scripts, their nesting and their output.

use super::{Folder, MIB, in_vast};
use crate::harness::capped;

#[test]
fn nested_commands() {
    let (folder, too_deep) =
        (Folder::new(), "Commands are nested more than 200 deep -- command aborted.");
    // The command line and the file are two levels. The deepest expression must still fit the stack.
    let print = format!("print {}1{}\n", "(".repeat(99), ")".repeat(99));
    let blocks = |depth| "if 1\n".repeat(depth) + &print + &"end\n".repeat(depth);
    folder.source(&blocks(198)).has("$1 = 1");
    folder.source(&blocks(199)).has(too_deep).lacks("$1");
    folder.source(&blocks(20_000)).has(too_deep).lacks("$1");
    folder.source("source script").has(too_deep);
    folder.source("define again\neval \"again\"\nend\nagain").has(too_deep);
    folder.debug(None, &blocks(300)).has(too_deep).lacks("$1");

    let sweep = |depth| "thread apply 1 -q frame apply 1 -q ".repeat(depth) + &print;
    in_vast(&format!("start \n {} \n {}", sweep(99), sweep(100)))
        .has(&format!("$1 = 1 \n {too_deep}"))
        .lacks("$2");
    in_vast("define hook-stop \n stepi \n end \n start").has(&format!("…{too_deep}"));
}

#[test]
fn large_commands() {
    let folder = Folder::new();
    let padded = |size| format!("print 1\n#{}", "x".repeat(size - 9));
    folder.source(&padded(16 * MIB - 100)).has("$1 = 1");
    folder.source(&padded(16 * MIB + 1)).has("script: a file of commands may have at most 16 MiB.");
    folder.source(&("\n".repeat(100_000) + "print 1")).has("$1 = 1");
    folder.source(&"\n".repeat(1_000_001)).has("script: … may have at most 1000000 lines.");

    let too_large = "The commands under way come to more than 16 MiB or 1000000 lines -- …";
    folder.source(&format!("source script{}", "\n".repeat(600_000))).has(too_large);
    folder.source("define twice\ntwice $arg0$arg0$arg0$arg0\nend\ntwice x").has(too_large);

    let piped =
        |line: String| testkit::run_with_input(capped().args(["-nx", "-q"]), line.as_bytes());
    assert!(piped(format!("print 1{}\n", " ".repeat(MIB - 9))).stdout.contains("$1 = 1"));
    assert!(piped(" ".repeat(MIB)).stdout.contains("a line is longer than 1 MiB"));
}

#[test]
fn collected_output() {
    let script = |count| {
        let line = format!("printf \"{}\"{}", "%10000d".repeat(10), ", 0".repeat(10));
        format!(
            "define fill\nset $n = 0\nwhile $n++ < {count}\n{line}\nend\nend\npipe fill | wc -c"
        )
    };
    Folder::new().source(&script(670)).has("67000000");
    Folder::new()
        .source(&script(i32::MAX))
        .has("More than 64 MiB of output cannot be collected. …");
}

#[test]
fn calls_inside_calls() {
    in_vast(&format!("break bottom \n run \n {}", "call bottom()\n".repeat(32)))
        .lacks("no more can be made");
    in_vast(&format!("break bottom \n run \n {}", "call bottom()\n".repeat(33)))
        .has("Calls from the debugger are nested 32 deep; no more can be made.");
}

#[test]
fn copies_of_an_inferior() {
    let commands = "add-inferior -copies 1025 \n clone-inferior -copies 1025
        add-inferior -copies 1024";
    Folder::new()
        .debug(None, commands)
        .has("At most 1024 copies can be made at once. \n At most 1024 … \n [New inferior 1025]")
        .lacks("inferior 1026");
}
