//! Pointers into the address spaces of a GPU.

use eval::Language;
use testkit::Build;

use crate::file::File;

#[test]
fn each_compilers_numbers_name_the_same_spaces() {
    let flags = "-g0 --target=amdgcn-amd-amdhsa -mcpu=gfx906 -nogpulib";
    let file = File::of(Build::new("spaces.s").compiler("clang-19").flags(flags).compile());
    let print = |text: String| file.print(&text, Language::C);
    for compiler in ["old", "new", "amd"] {
        let values = ["local", "private", "flat"].map(|name| print(format!("{compiler}_{name}")));
        assert_eq!(
            values,
            ["(int *) local#0x10", "(int *) private_lane#0x20", "(int *) 0x30"],
            "{compiler}"
        );
        assert_eq!(print(format!("&{compiler}_flat")), print("&old_flat".into()));
    }
}
