//! The command line, files of commands, and bad input.

use std::path::Path;

use testkit::Build;

use crate::basics::basics;
use crate::harness::{Talk, Transcript, WAVEBREAK, debug, gdb, merged, with_commands, with_marks};

const SCRIPT: &str = r#"# Sums the areas by hand.
define add
  set $sum = $sum + $arg0 * $argc
end
set $sum = 0
break @counted
commands
  silent
  if result > 2
    add result
  else
    printf "small: %d\n", \
      result
  end
  continue
  echo never\n
end
run
set $n = 0
while 1
  set $n++
  if $n == 3
    loop_break
  end
end
print $sum + $n
"#;

fn source(bytes: &[u8]) -> Transcript {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    debug(&basics(), &format!("source {}", file.path().display()))
}

#[test]
fn a_shell_command_gets_no_blocked_signals() {
    debug(&basics(), "shell exec grep SigBlk /proc/self/status").has("SigBlk:\t0000000000000000");
}

#[test]
fn a_script_gives_the_same_however_it_was_saved() {
    let script = with_marks(&basics(), SCRIPT);
    for saved in [
        script.clone(),
        format!("\u{feff}{}", script.replace('\n', "\r\n")),
        script.replace('\n', "\r"),
        script.trim_end().replace("  ", "\t"),
    ] {
        let transcript = source(saved.as_bytes());
        transcript.has("small: 2 \n small: 2 \n small: 2 \n $1 = 39").lacks("never");
        assert_eq!(transcript.status, 0);
    }
    let wide: Vec<u8> = script.encode_utf16().flat_map(u16::to_le_bytes).collect();
    source(&wide).has("… is not a UTF-8 text file. If it holds commands, save it as UTF-8.");
}

#[test]
fn a_script_ends_at_its_first_error() {
    let transcript = source(b"print 1\n\nprint nothing\nprint 2\n");
    transcript.has("$1 = 1 \n …:3: Error in sourced command file: \n No symbol \"nothing\" in current context.").lacks("$2");
    assert_eq!(transcript.status, 1);
    source(b"define again\nagain\nend\nagain\n")
        .has("Commands are nested more than 200 deep -- command aborted.");
}

#[test]
fn saved_breakpoints_come_back_in_both_debuggers() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().display();
    let set = "break area if calls == 2 \n commands \n print calls \n end \n tbreak @end \n disable 2 \n catch fork
               dprintf @summed,\"%d!\\n\", sum";
    debug(&basics(), &format!("{set} \n save breakpoints {path}"));
    for debugger in [debug, gdb] {
        debugger(&basics(), &format!("source {path} \n run \n continue \n info breakpoints"))
            .has("$1 = 2 \n 42! \n … exited normally] \n 2 … del  n … \n 3 … fork");
    }
}

#[test]
fn output_is_logged() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let commands = format!(
        "set logging file {} \n set logging on \n print 1 \n set logging redirect on \n print 2 \n set logging enabled off \n print 3",
        file.path().display()
    );
    debug(&basics(), &commands).has("$1 = 1 \n $3 = 3").lacks("$2");
    assert_eq!(std::fs::read_to_string(file).unwrap(), "$1 = 1\n$2 = 2\n");
}

#[test]
fn only_the_users_own_init_file_is_read() {
    let (home, here) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for (folder, name, text) in [
        (&home, ".config/wavebreak/init", "echo mine\\n"),
        (&here, ".gdbinit", "echo planted\\n"),
        (&here, ".wavebreakinit", "echo planted\\n"),
        (&here, "wavebreak/init", "echo planted\\n"),
    ] {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    for (flags, expected) in [(&["-batch"][..], "mine\n"), (&["-batch", "-nx"], "")] {
        let mut command = merged(WAVEBREAK);
        command.args(flags).current_dir(&here).env("HOME", home.path()).env("XDG_CONFIG_HOME", ".");
        assert_eq!(Transcript::of(&mut command).text, expected);
    }
}

#[test]
fn takes_gdbs_flags_in_their_order() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "print 2\n").unwrap();
    let mut command = merged(WAVEBREAK);
    command
        .args(["-q", "--batch", "-n", "-ex", "print 1", "-x"])
        .arg(file.path())
        .args(["--ex=run", "-iex", "print -1"]);
    Transcript::of(command.arg("-args").arg(basics().path()).args(["echo", "-ex", "a b"]))
        .has("$1 = -1 \n $2 = 1 \n $3 = 2 \n [-ex][a b][unset][no input]");
}

#[test]
fn a_batch_fails_only_if_its_last_command_does() {
    assert_eq!(debug(&basics(), "nonsense \n print 1").status, 0);
    assert_eq!(debug(&basics(), "print 1 \n nonsense").status, 1);
    assert_eq!(debug(&basics(), "quit 3 \n nonsense").status, 3);
}

#[test]
fn a_bad_program_is_named_and_the_debugger_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let whole = std::fs::read(basics().path()).unwrap();
    std::fs::write(folder.path().join("cut"), &whole[..whole.len() / 2]).unwrap();
    std::fs::write(folder.path().join("empty"), "").unwrap();
    for (program, cause) in [
        (Path::new("missing"), "missing: No such file or directory."),
        (Path::new("cut"), "cut: file is truncated or damaged; …"),
        (Path::new("empty"), "empty: not in executable format: …"),
        (basics().source(), "…basics.c: not in executable format: …"),
        (folder.path(), "…: is a directory, not a program."),
    ] {
        Transcript::of(
            with_commands(merged(WAVEBREAK).current_dir(&folder), "run \n print 1 + 1")
                .arg(program),
        )
        .has(&format!("{cause} \n No executable file specified. \n $1 = 2"));
    }
    debug(&Build::new("basics.c").flags("-s").compile(), "break @count \n list \n run crash \n bt")
        .has(
            "(No debugging symbols found in …
         No source file named basics.c. The program has no debug information; compile it with -g.
         Program received signal SIGSEGV, Segmentation fault.
         #0  0x… in ?? ()",
        );
}

#[test]
fn a_bad_command_is_named_and_the_debugger_goes_on() {
    let commands = "frobnicate \n info nothing \n disp_ \n co \n print 1 + \n print nothing \n break area if nothing
                    break basics.c:9999 \n next \n set scheduler-locking sideways \n list 999 \n x/2q 0 \n print 7";
    debug(&basics(), commands).has(
        "Undefined command: \"frobnicate\".  Try \"help\".
         Undefined info command: \"nothing\".  Try \"help info\".
         Ambiguous command \"co\": commands, …condition, continue, core-file.
         A syntax error in expression, near `'.
         No symbol \"nothing\" in current context.
         No symbol \"nothing\" in current context.
         No line 9999 in file \"basics.c\".
         The program is not being run.
         Undefined item: \"sideways\". …
         Line number 994 out of range; …
         Undefined output format \"q\".
         $1 = 7",
    );
}

#[test]
fn every_command_has_help_and_survives_odd_arguments() {
    let listing = debug(&basics(), "help all");
    let names: Vec<&str> =
        listing.lines("… -- …").iter().map(|line| line.split(" -- ").next().unwrap()).collect();
    assert!(names.contains(&"info threads"), "{}", listing.text);
    let help: String = names.iter().map(|name| format!("help {name}\n")).collect();
    debug(&basics(), &help).lacks("Undefined").lacks("Ambiguous");

    let leaves_or_reads = [
        "quit",
        "shell",
        "pipe",
        "info functions",
        "info variables",
        "attach",
        "cd",
        "if",
        "while",
        "define",
        "document",
        "commands",
    ];
    let odd = ["", "-", "é/", "0-", "1.1.1", "\"", "-99999999999999999999", ",", "$ $", "/9 *"];
    let folder = tempfile::tempdir().unwrap();
    let mut lines = String::new();
    for name in names.iter().filter(|name| !leaves_or_reads.contains(name)) {
        lines += &format!(
            "kill\nfile {}\nset args\ndelete\ntbreak area\nrun\n",
            basics().path().display()
        );
        lines.extend(odd.map(|argument| format!("{name} {argument}\n")));
    }
    Transcript::of(with_commands(
        merged(WAVEBREAK).current_dir(&folder),
        &(lines + "echo \\nsurvived\\n"),
    ))
    .has("survived");
}

#[test]
fn an_empty_line_repeats_a_step() {
    let program = basics();
    let mut session = Talk::debugger(&[program.path()]);
    session.ask("b area");
    session.ask("r").has("Starting program: … \n Breakpoint 1, area …");
    session.ask("").lacks("Starting");
    session.ask("n");
    session.ask("").has(&format!("{}\t…", program.line("counted")));
}

#[test]
fn moved_sources_are_found_and_their_control_characters_escaped() {
    let (built, moved) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    std::fs::write(built.path().join("moved.c"), "int main(void) { /* \x1b[2J */ return 0; }\n")
        .unwrap();
    let program = Build::new(built.path().join("moved.c")).compile();
    std::fs::rename(built.path().join("moved.c"), moved.path().join("moved.c")).unwrap();
    let (from, to) = (built.path().display(), moved.path().display());
    for remedy in [format!("directory {to}"), format!("set substitute-path {from} {to}")] {
        debug(&program, &format!("list 1 \n {remedy} \n list 1"))
            .has("1\t…moved.c: No such file or directory. \n 1\tint main(void) { /* \\033[2J */ return 0; }");
    }
}

#[test]
fn commands_can_be_built_piped_and_hooked() {
    let commands = "define hook-stop \n echo stopped\\n \n end \n eval \"tbreak %s\", \"area\" \n run \n | bt | wc -l";
    debug(&basics(), commands).has("stopped \n Temporary breakpoint 1, area … \n 3");
}

#[test]
fn settings_that_only_gdb_has_do_not_end_a_script() {
    source(b"set pagination off\nset history save on\nset print array on\nprint 1\nset nonsense on\n")
        .has("warning: Wavebreak has no setting \"print array\"; … \n $1 = 1 \n Undefined set command: \"nonsense\". …")
        .lacks("pagination");
}

#[test]
fn a_program_cannot_be_started_in_the_background() {
    let refusal = "A program cannot run in the background. …";
    debug(&basics(), "set args one &\nrun").has(refusal).lacks("sum");
    debug(&basics(), "run &\nrun").has(&format!("{refusal} \n [Inferior 1 (process …) exited …]"));
}

#[test]
fn the_program_reads_the_piped_input_that_follows_its_command() {
    let mut command = merged(WAVEBREAK);
    let output = testkit::run_with_input(
        command.args(["-nx", "-q"]).arg(basics().path()),
        b"run echo\nfor you\n",
    );
    assert!(output.stdout.contains("[for you]"), "{output:?}");
}

#[test]
fn a_closed_output_ends_the_debugger() {
    let mut shell = std::process::Command::new("sh");
    let script = "\"$0\" -batch -nx -ex 'while 1' -ex 'print 1' -ex end | head -1";
    assert_eq!(testkit::run(shell.args(["-c", script, WAVEBREAK])).success(), "$1 = 1\n");
}
