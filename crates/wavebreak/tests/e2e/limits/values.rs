//! Expressions, types, and what is read and printed of a value.

use std::path::Path;

use testkit::Build;

use super::{Folder, MIB, each, in_vast, survive};
use crate::harness::{Transcript, capped, with_marks};

#[test]
fn expressions() {
    let sum = |operators| format!("{}1", "1+".repeat(operators));
    let nested = |levels| format!("{}2{}", "(".repeat(levels), ")".repeat(levels));
    let list = |items: usize| format!("sizeof {{{}1}}", "1,".repeat(items - 1));
    let lines = [sum(200), sum(201), nested(100), nested(101), list(999), list(1000)];
    Folder::new().debug(None, &lines.map(|line| format!("print {line}\n")).concat()).has(
        "$1 = 201 \n …the limit is 200 operators…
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
fn parameters_of_a_type() {
    let folder = Folder::new();
    // The pointer, the function and its result are three of the parts.
    let pointer = |name, count| format!("int (*{name})({});", vec!["int"; count].join(","));
    let source = pointer("near", 997) + &pointer("far", 998) + "int main(void) {}";
    let program = folder.compile("wide.c", &source);
    folder.debug(Some(&program), "print near \n print far \n print (long)far").has(
        "$1 = (int (*)(int, …, int)) 0x0 \n The type of 'far' is too deep or too large: … \n $2 = 0",
    );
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
fn a_large_value_in_the_history_is_not_a_copy() {
    in_vast(
        "break bottom \n run \n print letters[0]@1048576 \n print letters[0]@1048577
         set var letters[0] = 'y' \n print $1[0] \n print $2[0]",
    )
    .has("$3 = 120 'x' \n $4 = 121 'y'");
}

#[test]
fn texts_and_containers() {
    let program = Build::new("vast.cpp").compile();
    let commands = "break @filled \n run \n set print elements unlimited
        print fitting.letters \n print excessive.letters \n print at_limit \n print past_limit
        print first_of(fitting) \n print first_of(excessive)
        print squares[3] \n print squares[100000]";
    survive(capped().arg(program.path()), &with_marks(&program, commands)).has(
        "$1 = 'x' <repeats 1048576 times> \n $2 = 'x' <repeats 1048576 times>...
         $3 = 'x' <repeats 262144 times> \n $4 = 'x' <repeats 262144 times>...
         $5 = 120 'x' \n value requires 1048577 bytes, which is more than the limit of 1048576; …
         $6 = 9 \n The key is not among the map's first 100000 elements.",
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
fn the_search_for_repeats() {
    let program = Build::new("mirrors.c").compile();
    let commands = with_marks(&program, "break @mapped \n run \n print *mirrors@(1100 << 17)");
    let transcript = survive(capped().arg(program.path()), &commands);
    transcript.has("$1 = {7 <repeats 133…times>, 7, 7, …7...}");
}
