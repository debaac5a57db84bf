//! The limits of docs/limits.md: input at one works, and input past it is refused, both under caps.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSection};
use serde_json::json;
use tempfile::TempDir;
use testkit::{Build, Program};

use crate::harness::{Talk, Transcript, capped, capped_at, send, with_commands, with_marks};

const MIB: usize = 1 << 20;

/// The debugger's working directory.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, bytes).unwrap();
        path
    }

    /// Compiles a program that is too regular to be worth keeping.
    fn compile(&self, name: &str, source: &str) -> PathBuf {
        self.write(name, source);
        self.shell(&format!("gcc -g {name} -o program"));
        self.0.path().join("program")
    }

    fn shell(&self, line: &str) {
        testkit::run(Command::new("sh").args(["-c", line]).current_dir(&self.0)).success();
    }

    fn wavebreak(&self, arguments: &str) -> Transcript {
        Transcript::of(capped().current_dir(&self.0).args(arguments.split(' ')))
    }

    #[track_caller]
    fn debug(&self, program: Option<&Path>, commands: &str) -> Transcript {
        survive(capped().current_dir(&self.0).args(program), commands)
    }

    #[track_caller]
    fn source(&self, script: &str) -> Transcript {
        self.write("script", script);
        self.debug(None, "source script")
    }
}

#[track_caller]
fn survive(debugger: &mut Command, commands: &str) -> Transcript {
    let commands = format!("{commands} \n echo \\nsurvived\\n");
    let transcript = Transcript::of(with_commands(debugger, &commands));
    transcript.has("survived");
    transcript
}

fn vast() -> Program {
    Build::new("vast.c").compile()
}

#[track_caller]
fn in_vast(commands: &str) -> Transcript {
    let program = vast();
    survive(capped().arg(program.path()), &with_marks(&program, commands))
}

/// The piece of text for each number below `count`, joined.
fn each(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

#[test]
fn expressions() {
    let sum = |operators| format!("{}1", "1+".repeat(operators));
    let nested = |levels| format!("{}2{}", "(".repeat(levels), ")".repeat(levels));
    let list = |items: usize| format!("sizeof {{{}1}}", "1,".repeat(items - 1));
    let lines = [sum(199), sum(201), nested(99), nested(101), list(999), list(1000)];
    Folder::new().debug(None, &lines.map(|line| format!("print {line}\n")).concat()).has(
        "$1 = 200 \n …the limit is 200 operators…
         $2 = 2 \n …the limit is 100 levels.
         $3 = 3996 \n …the limit is 2000 tokens…",
    );
    let widths = r#"printf "%10000d\n", 7
                    printf "%10001d\n", 8"#;
    Folder::new()
        .debug(None, widths)
        .has("7 \n A width or precision in printf can be at most 10000.");
}

#[test]
fn types_and_scopes() {
    let folder = Folder::new();
    let source = format!(
        "typedef int t0; {} t62 near = 7; t63 far = 8; t300 farther = 9; t250 between = 10;
         struct s0 {{ int v; }}; {} struct s63 low; struct s3000 high;
         union u0 {{ char v; }}; {} union u19 doubling;
         int main(void) {{ {}
         return v0; {} }}",
        each(300, |i| format!("typedef t{i} t{};", i + 1)),
        each(3000, |i| format!("struct s{} {{ struct s{i} m; }};", i + 1)),
        each(19, |i| format!("union u{} {{ union u{i} a, b; }};", i + 1)),
        each(1000, |i| format!("{{ int v{i} = {i};")),
        "}".repeat(1000),
    );
    let program = folder.compile("deep.c", &source);
    let commands = "print farther \n print far \n print near \n set print max-depth unlimited
        print low \n print high \n print doubling \n break 5 \n run \n print v0 + v999";
    let transcript = folder.debug(Some(&program), commands);
    // A refusal must not spoil the types on the way, which `near` has too.
    transcript.has(
        "The type of 'farther' is too deep or too large: the limit is 64 levels and 1000 parts. …
         The type of 'far' is too deep …
         $1 = 7 \n $2 = {m = …{v = 0}}… \n $3 = {m = …{...}}… \n $4 = {a = … \n $5 = 999",
    );
    assert_eq!(transcript.lines("$3 = …")[0].matches("m = ").count(), 64);
    assert!(transcript.text.len() < 5 * MIB);
}

#[test]
fn base_classes() {
    let folder = Folder::new();
    let chain = each(65, |i| format!("struct b{} : b{i} {{}};", i + 1));
    let source = format!("struct b0 {{ int v = 3; }}; {chain} b64 near; b65 far; int main() {{}}");
    let program = folder.compile("bases.cpp", &source);
    folder
        .debug(Some(&program), "print near.v \n print far.v")
        .has("$1 = 3 \n There is no member …");
}

/// Debugs a program in which each entry with the tag `from` has the first `to` as its type.
fn with_cycle(source: &str, from: &str, to: &str, commands: &str) -> Transcript {
    let folder = Folder::new();
    folder.write("cycle.c", source);
    folder.shell(&format!(
        r#"gcc -g -dA -S cycle.c &&
           to=$(sed -n 's/.*(DIE (\(0x.*\)) DW_TAG_{to}.*/\1/p' cycle.s | head -1) &&
           sed -i "/DIE.*DW_TAG_{from}/,/DW_AT_type/s/0x.*# DW_AT_type/$to/" cycle.s &&
           gcc cycle.s -o program"#
    ));
    folder.debug(Some(Path::new("./program")), commands)
}

#[test]
fn a_type_that_contains_itself() {
    let source = "struct pair { struct pair *a, *b; } pairs[2]; int main(void) {}";
    with_cycle(source, "member", "structure_type", "print pairs[0]").has(
        "$1 = {a = <error: the object contains itself>, b = <error: the object contains itself>}",
    );
    let source = "int main(int n) { int row[n]; row[0] = 1; \n return row[0]; }";
    with_cycle(source, "array_type", "array_type", "break 2 \n run \n print row")
        .has("The array's type is nested more than 64 deep.");
}

/// Each parameter is `P<T, T>` of the one before, as expression templates make them.
#[test]
fn names_that_double_with_each_level() {
    let name = |levels| {
        let digit = |i| char::from_digit(i as u32, 36).unwrap().to_ascii_uppercase();
        format!("_Z4grow1PIiiE{}", each(levels, |i| format!("S_IS{0}_S{0}_E", digit(i))))
    };
    let (folder, near, far) = (Folder::new(), name(14), name(34));
    let source = format!("void {near}(void) {{}} void {far}(void) {{}} int main(void) {{}}");
    let program = folder.compile("names.c", &source);
    folder.shell("strip --strip-debug program");
    folder
        .debug(Some(&program), "info functions grow \n break grow")
        .has(&format!("0x…  grow(P<int, int>, P<P<int, int>, P<int, int> >, … \n 0x…  {far}"));
}

#[test]
fn values() {
    in_vast(
        r#"break bottom
           run
           print $_strlen(text + 1)
           print $_strlen(text)
           print $_streq(text, text + 1)
           printf "%s\n", text
           set var copy[0]@1048576 = letters[0]@1048576
           print copy[1048575]
           set var copy = letters
           print numbers
           print numbers[0]@0x7fffffffffffffff
           print numbers[0]@1000@1000@1000@1000@1000@1000@1000
           x/2147483647xg (char *)&_end
           x/2147483648xg numbers"#,
    )
    .has(
        "$1 = 1048576
         The string is longer than the limit of 1048576 bytes; use a part of it.
         The string is longer …
         The string is longer …
         $2 = 120 'x'
         value requires 2097152 bytes, which is more than the limit of 1048576; use a part of it
         $3 = {0 <repeats 67108864 times>}
         …Cannot access memory at address 0x…
         The count 2147483648 is too large.",
    );
}

#[test]
fn unlimited_printing() {
    let transcript = in_vast(
        "set print elements unlimited \n set print repeats unlimited
         print/z numbers[0]@340000 \n print/z numbers",
    );
    transcript.has("$1 = {0x00000000, …0x00000000} \n $2 = {0x00000000, …0x00000000...}");
    assert_eq!(transcript.lines("$1 = …")[0].matches("0x").count(), 340_000);
    assert_eq!(transcript.lines("$2 = …")[0].len() / MIB, 4);
}

#[test]
fn frames() {
    let program = vast();
    survive(capped_at(2).arg(program.path()), "break bottom \n run 1100000 \n frame 1050000")
        .has("#1050000 0x… in descend (depth=1049999) at …");
}

#[test]
fn calls_inside_calls() {
    in_vast(&format!("break bottom \n run \n {}", "call bottom()\n".repeat(32)))
        .lacks("no more can be made");
    in_vast(&format!("break bottom \n run \n {}", "call bottom()\n".repeat(33)))
        .has("Calls from the debugger are nested 32 deep; no more can be made.");
}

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
fn source_files() {
    let folder = Folder::new();
    let program = folder.compile("main.c", "int main(void) {}\n");
    let list = |lines: &str| folder.debug(Some(&program), &format!("list {lines},{lines}"));
    folder.write("main.c", "\n".repeat(9_999_999) + "last\n");
    list("10000000").has("10000000\tlast");
    folder.write("main.c", "\n".repeat(10_000_001));
    list("1").has("1\tmain.c: a source file may have at most 10000000 lines.").lacks("directory");
    folder.shell("echo first > main.c && truncate --size 256M main.c");
    list("1").has("1\tfirst");
    folder.shell("truncate --size +1 main.c");
    list("1").has("1\tmain.c: a source file may have at most 256 MiB.");
}

#[test]
fn compressed_sections() {
    let folder = Folder::new();
    let mut bytes = fs::read(Build::new("vast.c").flags("-gz").compile().path()).unwrap();
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&*bytes).unwrap();
    let size_at = file.section_by_name(".debug_info").unwrap().file_range().unwrap().0 as usize + 8;
    let mut claim = |size: u64, cap| {
        bytes[size_at..][..8].copy_from_slice(&size.to_le_bytes());
        survive(capped_at(cap).arg(folder.write("program", &bytes)), "whatis numbers")
    };
    claim(4 << 30, 5).has("type = int [67108864]").lacks("warning");
    claim((4 << 30) + 1, 1).has("warning: .debug_info of …program is left out: … more than 4 GiB.");
}

#[test]
fn suppressions_and_reports() {
    let folder = Folder::new();
    let check = || folder.wavebreak("check --suppressions rules true");
    folder.write("rules", "* mesh.c:123456\n".repeat(MIB / 16));
    assert_eq!(check().status, 0);
    folder.write("rules", "\n".repeat(MIB + 1));
    check().has("wavebreak: rules is larger than 1 MiB; …");

    let report = include_str!("../reports/first-release.json");
    folder.write("at.json", report.to_owned() + &" ".repeat(64 * MIB - report.len()));
    folder.write("deep.json", report.replacen('{', &format!("{{\"more\": {}", "[".repeat(MIB)), 1));
    folder.shell("truncate --size 67108865 past.json && mkfifo pipe.json");
    folder.wavebreak("merge .").has(
        "warning: ./deep.json is left out: it is damaged, …
         warning: ./past.json is left out: it is larger than 64 MiB
         warning: ./pipe.json is left out: it is not a regular file
         1 report merged, 3 left out; …",
    );
}

#[test]
fn an_editors_messages() {
    let mut editor = Talk::start(capped().arg("dap"));
    let mut ask = |command: &str, arguments, size: usize| {
        let request =
            json!({"seq": 1, "type": "request", "command": command, "arguments": arguments});
        let body = request.to_string();
        // The line feed that `say` adds is the last byte of the body.
        let body = " ".repeat(size.saturating_sub(body.len() + 1)) + &body;
        editor.say(&format!("Content-Length: {}\r\n\r\n{body}", body.len() + 1));
        editor.read_until("\"type\":\"response\"")
    };
    let (yes, no) = ("…\"success\":true,", "…\"success\":false,");
    ask("initialize", json!({"adapterID": "wavebreak"}), 4 * MIB).has(yes);
    ask("threads", json!({}), 4 * MIB + 1).has("…at most 4194304 bytes…");
    let program = vast();
    ask("launch", json!({"program": program.path()}), 0).has(yes);
    for (more, success) in [(0, yes), (1, no)] {
        let lines = vec![json!({"line": program.line("bottom")}); 1000 + more];
        let source = json!({"path": program.source()});
        ask("setBreakpoints", json!({"source": source, "breakpoints": lines}), 0).has(success);
    }
}

#[test]
fn devices_and_idle_pipes_are_refused() {
    let (folder, program) = (Folder::new(), vast());
    let endless =
        "source /dev/zero \n set suppressions /dev/zero \n file /dev/zero \n core-file /dev/zero";
    folder.debug(None, endless).has(
        "/dev/zero: a file of commands may have at most 16 MiB.
         Bad suppressions: /dev/zero is larger than 1 MiB…
         /dev/zero: not in executable format: …
         \"/dev/zero\" is not a core dump: it is not a regular file",
    );
    let idle = "…it is a pipe, and nothing has opened its other end…";
    let uses = [
        ("source pipe", idle),
        ("set suppressions pipe", idle),
        ("set logging file pipe \n set logging on", idle),
        ("break main \n save breakpoints pipe", idle),
        ("starti \n gcore pipe", idle),
        ("file pipe \n core-file pipe", "pipe: not in executable … \n … is not a regular file"),
    ];
    let with_pipe = || {
        let folder = Folder::new();
        folder.shell("mkfifo pipe");
        folder
    };
    std::thread::scope(|scope| {
        for (commands, refusal) in uses {
            let program = program.path();
            scope.spawn(move || {
                with_pipe().debug(Some(program), commands).has(refusal);
            });
        }
        with_pipe().wavebreak("run --report pipe true").has(idle);
    });
}

#[test]
fn pipes_in_use_are_read_and_written() {
    let folder = Folder::new();
    folder.shell("mkfifo pipe");
    let pipe = folder.0.path().join("pipe");
    let report = std::thread::scope(|scope| {
        let reader = scope.spawn(|| fs::read_to_string(&pipe).unwrap());
        assert_eq!(folder.wavebreak("run --report pipe true").status, 0);
        reader.join().unwrap()
    });
    assert!(report.contains("\"exit_status\": 0"), "{report}");

    let mut session = Talk::debugger(&[] as &[&str]);
    session.say(&format!("source {}", pipe.display()));
    fs::write(&pipe, "print 1\n").unwrap();
    session.answer().has("$1 = 1");
    session.say(&format!("source {}", pipe.display()));
    let _silent_writer = fs::File::create(&pipe).unwrap();
    send("INT", session.pid());
    session.answer().has("Quit");
}
