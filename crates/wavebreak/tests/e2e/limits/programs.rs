//! Stacks, sections, names, libraries and sources.

use std::fs;
use std::path::Path;
use std::process::Command;

use object::{Object, ObjectSection};
use testkit::Build;

use super::{Folder, each, in_vast, survive, vast};
use crate::harness::{capped, capped_at};
use crate::offload::kernels;
use crate::saved_waves::Saved;

/// The offsets in a compressed section.
const TYPE_FIELD: usize = 0;
const SIZE_FIELD: usize = 8;
const DATA: usize = 24;

#[test]
fn frames() {
    let program = vast();
    // A million frames would not fit under this cap if each were kept.
    let commands = "break bottom \n run 1100000 \n set backtrace limit 1050001 \n bt -2
        frame 1050001 \n frame 1050000 \n down 300 \n info frame \n frame 4095 \n up \n up
        set backtrace limit unlimited \n show backtrace limit \n frame 1050001";
    let limit = "the limit is 1050001 frames (endless recursion?); \"set backtrace limit N\" …";
    survive(capped().arg(program.path()), commands).has(&format!(
        "#1049999 0x… in descend (depth=1049998) at …
         #1050000 0x… in descend (depth=1049999) at …
         Backtrace stopped: {limit}
         No frame at level 1050001: {limit}
         #1050000 0x… in descend (depth=1049999) at …
         #1049700 0x… in descend (depth=1049699) at …
         called by frame at 0x…, caller of frame at 0x…
         #4095 0x… in descend (depth=4094) at …
         #4096 0x… in descend (depth=4095) at …
         #4097 0x… in descend (depth=4096) at …
         An upper bound on the number of backtrace levels is 4194304.
         #1050001 0x… in descend (depth=1050000) at …"
    ));
}

#[test]
fn the_search_for_a_variables_frame() {
    let source = "void bottom(void) {}
        void descend(int depth) { depth ? descend(depth - 1) : bottom(); }
        int main(void) { int near = 5; descend(99990); descend(100010); return near; }";
    let folder = Folder::new();
    let program = folder.compile("deep.c", source);
    let commands = "break bottom \n run \n print main::near \n continue \n print main::near
        frame 20 \n print main::near \n set backtrace limit 3 \n up";
    survive(capped().arg(program), commands).has(
        "$1 = 5 \n Its function is not within 100000 frames of the selected one. … \n $2 = 5
         Initial frame selected; you cannot go up.",
    );
}

#[test]
fn a_low_limit_on_frames_changes_only_what_is_shown() {
    in_vast(
        "break bottom \n run 1 \n set backtrace limit 6 \n bt -1 \n echo whole\\n
         frame 2 \n set backtrace limit 1 \n print depth \n bt -no-filters \n finish",
    )
    .has(
        "#5 …clone… \n whole \n $1 = 1 \n #0  bottom () …
         Backtrace stopped: the limit is 1 frames … \n Value returned is $2 = 1",
    )
    .lacks("limit is 6");
}

/// An ELF file with a compressed `.debug_info`, and the offset of that section's header.
fn compressed(path: &Path) -> (Vec<u8>, usize) {
    let bytes = fs::read(path).unwrap();
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&*bytes).unwrap();
    let header = file.section_by_name(".debug_info").unwrap().file_range().unwrap().0 as usize;
    (bytes, header)
}

#[test]
fn compressed_sections() {
    let folder = Folder::new();
    let (mut bytes, header) = compressed(Build::new("vast.c").flags("-gz").compile().path());
    let mut claim = |size: u64, cap, commands| {
        bytes[header + SIZE_FIELD..][..8].copy_from_slice(&size.to_le_bytes());
        survive(capped_at(cap).arg(folder.write("program", &bytes)), commands)
    };
    claim(4 << 30, 5, "whatis numbers").has("type = int [67108864]").lacks("warning");
    claim((4 << 30) + 1, 1, "")
        .has("warning: .debug_info of …program is left out: … more than 4 GiB.");
}

#[test]
fn a_section_of_a_library_that_is_left_out_is_named_once() {
    let folder = Folder::new();
    folder.write("part.c", "int twice(int n) { return 2 * n; }");
    folder.write("main.c", "int twice(int); int main(void) { return twice(0); }");
    folder.shell(
        "gcc -g -gz -shared -fPIC part.c -o libpart.so &&
         gcc -g main.c -L. -lpart -Wl,-rpath,'$ORIGIN' -o program",
    );
    let (intact, header) = compressed(&folder.0.path().join("libpart.so"));
    for (offset, value, cause) in [
        (SIZE_FIELD, (4 << 30) + 1, "it is damaged, or inflates to more than 4 GiB."),
        (SIZE_FIELD, 2 << 30, "there is no memory for its 2147483648 bytes."),
        (TYPE_FIELD, 9, "its compression is of type 9, and only zlib and zstd are known."),
        (DATA + 2, u64::MAX, "its compressed data is damaged; build or copy the file again."),
    ] {
        let mut bytes = intact.clone();
        bytes[header + offset..][..8].copy_from_slice(&value.to_le_bytes());
        folder.write("libpart.so", bytes);
        let commands = "break twice \n run \n bt \n run \n bt";
        let transcript = folder.debug(Some(Path::new("./program")), commands);
        transcript
            .has(&format!("warning: .debug_info of …/libpart.so is left out: {cause}"))
            .has("#1 … in main () … \n #1 … in main () …");
        assert_eq!(transcript.lines("warning: …").len(), 1, "{}", transcript.text);
    }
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
fn operations_in_a_dwarf_expression() {
    let folder = Folder::new();
    folder.write("main.c", "int counted; int main(void) {}");
    let print = |rounds: u16| {
        // In place of DW_OP_addr, and as long: DW_OP_const2u, and four operations that count to 0.
        let code = format!(".byte 0x0a; .value {rounds}; .byte 0x31, 0x1c, 0x12, 0x28, -6, -1");
        folder.shell(&format!(
            "gcc -g -dA -S main.c && sed -i '/# DW_OP_addr/{{N;s/.*/{code}/}}' main.s &&
             gcc main.s -o program"
        ));
        folder.debug(Some(Path::new("./program")), "print &counted")
    };
    print(24_990).has("$1 = (int *) 0x0");
    print(25_000).has("…an expression does not end within 100000 operations.…");
}

#[test]
fn shared_libraries() {
    let program = Build::new("long_library_list.c").flags("-fPIC").compile();
    let with = |count| survive(capped().arg(program.path()), &format!("run {count}"));
    with(16_384).has("…exited normally]").lacks("warning");
    with(16_385).has(
        "warning: Cannot read the list of shared libraries: … the limit of 16384 entries.
         …exited normally]",
    );
}

#[test]
fn a_gpu_code_object() {
    let (folder, program) = (Folder::new(), kernels("-O0"));
    let saved = Saved::at(&program, &["--gpu", "sim"], "tbreak @weighed \n run", "");
    let mut core = fs::read(saved.core()).unwrap();
    let mut grep = Command::new("grep");
    let uris = testkit::run(grep.args(["-abo", "memory://[0-9]*#offset=0x"]).arg(saved.core()));
    let claim = b"memory://1#offset=0&size=4294967297\0";
    for line in uris.success().lines() {
        let at: usize = line.split(':').next().unwrap().parse().unwrap();
        core[at..][..claim.len()].copy_from_slice(claim);
    }
    survive(capped().arg(program.path()).arg(folder.write("core", core)), "thread 1 \n bt").has(
        "warning: Cannot read a GPU code object. It claims 4294967297 bytes, and the limit is 4 GiB.
         #… in main (…",
    );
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
