//! Random arithmetic, with gdb as the oracle.

use eval::Language;

use crate::file::File;

/// The same sequence on every run.
pub struct Random(pub u64);

impl Random {
    pub fn pick<'a>(&mut self, choices: &'a str) -> &'a str {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let choices: Vec<_> = choices.split(' ').collect();
        choices[(self.0 >> 33) as usize % choices.len()]
    }

    fn expression(&mut self, atoms: &str, operators: &str) -> String {
        let mut text = String::from(self.pick(atoms));
        for _ in 0..3 {
            let unary = self.pick("- + ! (char) (short) (unsigned) (long) + + +");
            text = format!("{text} {} {unary}{}", self.pick(operators), self.pick(atoms));
            if self.pick("( -") == "(" {
                text = format!("({text})");
            }
        }
        text
    }
}

#[test]
fn arithmetic_agrees_with_gdb() {
    let (file, mut random) = (File::new(), Random(1));
    let integers =
        "1 7 2147483647 0x80000001 4294967297 3u 9ul 'a' '\\377' n grid[1][2] flags pair.bits";
    let floats = "1 3u 0.1 2.5f 1e2 7.25L 1e-7 pair.second";
    let mut texts: Vec<_> =
        (0..400).map(|_| random.expression(integers, "+ - * & | ^ < >= == && ||")).collect();
    texts.extend((0..100).map(|_| {
        format!(
            "({}) {} {}",
            random.expression(integers, "+ *"),
            random.pick("/ %"),
            random.pick(integers)
        )
    }));
    texts.extend(
        (0..300).map(|_| {
            format!("({}) / {}", random.expression(floats, "+ - * <"), random.pick(floats))
        }),
    );
    // gdb refuses arithmetic on C++'s `bool`.
    let prints = texts.iter().map(|text| format!("print {text}"));
    let commands: Vec<_> = ["set language c".into()].into_iter().chain(prints).collect();
    let testkit::Output { stdout: answers, stderr, .. } = testkit::gdb(&file.program, &commands);
    assert_eq!(answers.lines().count(), texts.len(), "{stderr}");
    for (text, answer) in texts.iter().zip(answers.lines()) {
        assert_eq!(file.print(text, Language::C), answer.split_once(" = ").unwrap().1, "{text}");
    }
}
