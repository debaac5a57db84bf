//! Hostile expressions and data get bounded answers.

use eval::{Expression, Language};

use crate::file::File;
use crate::literals::Random;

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

#[test]
fn no_sequence_of_tokens_panics() {
    const TOKENS: &str = "n n grid grid text pair pair loop main flags A Pair first bits next int char void \
        unsigned double struct real size lbound mod cmplx associated sizeof typeof operator local entry \
        0 1 1 2 -1 9223372036854775807 0xffffffffffffffff 1.5 2i 1e999 'a' \"é\" $ $$2 $v $_strlen ( ( ( ) ) ) \
        [ ] [ ] { } , . -> .* * * & + - / % ** << < > == = += ++ ! ~ ? : :: @ # .and. .not. é \\ '";
    let (file, mut random, mut parsed) = (File::new(), Random(2), 0);
    for language in [Language::C, Language::Cpp, Language::Fortran] {
        // Growing what still parses reaches much more of the evaluator than noise does.
        let mut text = String::new();
        for round in 0..20_000 {
            let mut longer =
                format!("{} {text}", if round % 4 == 0 { random.pick(TOKENS) } else { "" });
            longer.extend((0..round % 3 + 1).flat_map(|_| [" ", random.pick(TOKENS)]));
            if let Ok(expression) = Expression::parse(&longer, language, &file) {
                let is_valid = expression.ptype(&file).is_ok();
                assert!(!file.print(&longer, language).contains('\x1b'));
                text = if is_valid && longer.len() < 30 {
                    longer.trim().into()
                } else {
                    String::new()
                };
                parsed += 1;
            } else if round % 50 == 0 {
                text.clear();
            }
        }
    }
    assert!(parsed > 1000, "only {parsed} parsed");
}
