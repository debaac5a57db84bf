//! Random arithmetic, with gdb as the oracle.

use eval::Language;

use crate::file::File;

struct Random(fastrand::Rng);

impl Random {
    fn pick<'a>(&mut self, choices: &'a str) -> &'a str {
        self.0.choice(Vec::from_iter(choices.split(' '))).unwrap()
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
    let (file, mut random) = (File::new(), Random(fastrand::Rng::with_seed(1)));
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
