//! Hostile expressions and data get bounded answers.

use eval::Language;

use crate::file::File;

#[test]
fn long_and_deep_expressions_are_refused() {
    let file = File::new();
    for language in [Language::Cpp, Language::Fortran] {
        let print = |text: String| file.print(&text, language);
        assert_eq!(print(format!("{}1", "1+".repeat(190))), "191");
        assert_eq!(print(format!("{}1{}", "(".repeat(90), ")".repeat(90))), "1");
        assert!(print(format!("{}1", "1+".repeat(900))).contains("the limit is 200 operators"));
        assert!(print(format!("{}1", "1+".repeat(90_000))).contains("the limit is 2000 tokens"));
        assert!(print("(".repeat(1900)).contains("the limit is 100 levels"));
        assert!(print(format!("{}1", "- ".repeat(1900))).contains("the limit is 100 levels"));
    }
    assert_eq!(
        file.print(&format!("(int{})0", "*".repeat(1000)), Language::C),
        "The type is nested too deeply."
    );
}

#[test]
fn huge_and_cyclic_values_are_cut_short() {
    let file = File::new();
    let print = |text| file.print(text, Language::Cpp);
    assert_eq!(print("huge"), "{0 <repeats 1048576 times>}");
    assert!(print("*huge@0x7fffffffffffffff").contains("<error: Cannot access memory at address"));
    assert_eq!(print("*(int *)8@1000000000"), "Cannot access memory at address 0x8");
    let from_gdb = testkit::gdb(&file.program, &["output loop"]).success();
    assert_eq!(print("loop"), from_gdb);
    assert!(print("huge = {1}").contains("more than the limit"));
}

#[test]
fn types_do_not_keep_every_old_module_in_memory() {
    let print_and_close = |_| {
        let file = File::new();
        assert_eq!(file.print("sizeof(huge) > 1", Language::Cpp), "true");
        std::sync::Arc::downgrade(&symbols::ThreadView::modules(&file)[0].module)
    };
    let modules: Vec<_> = (0..20).map(print_and_close).collect();
    assert_eq!(modules[0].strong_count(), 0);
}

#[test]
fn control_characters_are_escaped() {
    let file = File::new();
    assert_eq!(file.print("text", Language::C), r#""a\033[2J\000\000""#);
    assert_eq!(eval::printf(r#""%s\n", text"#, Language::C, &file).unwrap(), "a\\033[2J\n");
    assert_eq!(file.print("\"\u{9b}\u{202e}\"", Language::C), r#""\302\233\342\200\256""#);
}
