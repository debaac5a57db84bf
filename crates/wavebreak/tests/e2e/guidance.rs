//! Help, completion, and what is said of commands that do not exist.

use std::fs;
use std::process::Command;

use crate::basics::basics;
use crate::harness::{Transcript, WAVEBREAK, debug, gdb, merged, with_commands};

#[test]
fn every_command_has_an_example_that_uses_it() {
    let program = basics();
    let all = debug(&program, "help all").text;
    let names: Vec<_> = all.lines().map(|line| line.split_once(" -- ").unwrap().0).collect();
    assert!(names.len() > 100);
    let asked: String = names.iter().map(|name| format!("help {name}\necho ====\n")).collect();
    for (name, help) in names.iter().zip(debug(&program, &asked).text.split("====")) {
        let example = help.split_once("Example:\n").map_or("", |(_, example)| example);
        assert!(example.contains(&format!("  {name}")), "{name} has no example:\n{help}");
    }
}

#[test]
fn each_of_gdbs_commands_exists_or_is_said_to_be_missing() {
    let program = basics();
    let mut gdb = Command::new("gdb");
    gdb.args(["-batch", "-nx", "-ex", "complete ", "-ex", "complete info "]);
    let listed = testkit::run(&mut gdb).success();
    let names = listed
        .lines()
        .filter(|name| name.starts_with(char::is_alphabetic) && !matches!(*name, "end" | "wh"));
    let (subjects, names): (Vec<_>, Vec<_>) = names.partition(|name| name.starts_with("info "));
    assert!(subjects.len() > 50 && names.len() > 150);
    let asked = names.iter().map(|name| format!("help {name}\n"));
    let asked: String = asked.chain(subjects.iter().map(|name| format!("{name}\n"))).collect();
    let answers = debug(&program, &(asked + "catch syscall write"));
    answers.lacks("Undefined").lacks("Ambiguous").has(
        "Wavebreak does not have gdb's \"reverse-next\" command. It cannot run backwards…
         Wavebreak does not have gdb's \"info types\" command. Use \"ptype\".
         Wavebreak does not have gdb's \"catch syscall\" command.…",
    );
}

#[test]
fn a_slip_gets_a_suggestion_and_nonsense_gets_none() {
    let asked = "braek main\ninfo thraeds\ninfo omp taks\nset print elemnts 3\nContinue";
    debug(&basics(), asked).has(
        "Undefined command: \"braek\".  Try \"help\".
         Did you mean \"break\"?
         Did you mean \"info threads\"?
         Did you mean \"info omp tasks\"?
         Did you mean \"set print elements\"?
         Did you mean \"continue\"?",
    );
    debug(&basics(), "frobnicate\nzz").has("Undefined command…").lacks("Did you mean");
}

#[test]
fn completions_are_gdbs() {
    let program = basics();
    let lines = [
        "tbre",
        "info thr",
        "i sharedl",
        "print corne",
        "print corners[1].",
        "print 1 + (&corners[0])->y",
        "break basics.",
        "break basics.c:mai",
        "break main if corne",
        "thread apply all backt",
        "thread apply 1 print corne",
        "help info sharedl",
        "set print prett",
        "set follow-fork-mode c",
        "set var corne",
        "catch ret",
        "source /etc/passw",
    ];
    for line in lines.map(|line| format!("complete {line}")) {
        let expected = gdb(&program, &line).text;
        assert!(!expected.is_empty(), "{line}");
        assert_eq!(debug(&program, &line).text, expected);
    }
    debug(&program, "complete catch omp par\ncomplete print $_omp_le\nstart\ncomplete print argc")
        .has("catch omp parallel\nprint $_omp_level\nprint argc");
}

#[test]
fn spaces_accents_and_other_encodings_get_in_nobodys_way() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path().join("mes données");
    fs::create_dir(&folder).unwrap();
    let latin = b"int main() {\r\n  int n = 7; /* caf\xe9 */\r\n  return n - 7;\r\n}\r\n";
    fs::write(folder.join("été chaud.c"), latin).unwrap();
    let mut gcc = Command::new("gcc");
    testkit::run(gcc.args(["-g", "été chaud.c", "-o", "l'été"]).current_dir(&folder)).success();
    fs::write(folder.join("à faire"), "break été chaud.c:3\r\nrun\r\nprint n\r\n").unwrap();

    let commands = r#"
        file "mes données/l'été"
        source mes\ données/à\ faire
        list 2,2
        complete source mes\ données/à
        gcore mes données/cœur
        kill
        core-file mes données/cœur
        print n + 1"#;
    Transcript::of(with_commands(&mut merged(WAVEBREAK), commands).current_dir(&temporary)).has(
        "Breakpoint 1, main () at été chaud.c:3
         $1 = 7
         2…int n = 7; /* caf… */
         source mes\\ données/à\\ faire
         $2 = 8",
    );
}

#[test]
fn the_shell_completes_options_and_man_shows_the_page() {
    let script = r#"
        source <("$0" --completions bash)
        COMP_WORDS=(wavebreak run --gpu-a) COMP_CWORD=2
        _wavebreak wavebreak --gpu-a run
        echo "${COMPREPLY[@]}"
        "$0" --manual | MANWIDTH=200 man --warnings -l -"#;
    Transcript::of(merged("bash").args(["-c", script, WAVEBREAK]))
        .has("--gpu-arch\nNAME\n--batch\nWAVEBREAK RUN\n--report…\nCOMMANDS\ninfo omp threads\nFILES")
        .lacks("warning:");
}

#[test]
fn a_mistyped_first_word_gets_a_suggestion_unless_it_is_a_program() {
    let folder = tempfile::tempdir().unwrap();
    let start =
        |words: &[&str]| Transcript::of(merged(WAVEBREAK).args(words).current_dir(folder.path()));
    let refused = start(&["chek", "--report", "out/", "./a.out"]);
    assert_eq!(refused.has("… Did you mean 'wavebreak check'?").status, 125);
    start(&["help"]).has("… Did you mean 'wavebreak --help'?");
    std::fs::copy(basics().path(), folder.path().join("chek")).unwrap();
    start(&["chek", "-batch", "-ex", "print corners[1].y"]).has("$1 = 4");
}
