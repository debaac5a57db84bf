//! Random programs compute on the simulator what they compute on the host.
//!
//! `WAVEBREAK_SEED` chooses other programs.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::Command;

use sim::Config;
use testkit::Build;

use crate::clang::clang;
use crate::harness::run;

const KERNELS: u64 = 6;
const INTEGERS: [&str; 8] =
    ["int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t", "int64_t", "uint64_t"];
const FLOATS: [&str; 2] = ["float", "double"];
const FUNCTIONS: [&str; 10] =
    ["sin", "cos", "tan", "exp", "log", "atan", "cbrt", "tanh", "erf", "log1p"];

/// Writes C with no undefined behaviour, over one variable of each type: `i0` to `i7`, `f0` and `f1`.
struct Generator {
    random: fastrand::Rng,
    uses_library: bool,
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.random.usize(..limit)
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }

    fn integer(&mut self, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return match self.below(4) {
                0 => format!("{}", self.random.u64(..1 << 31) >> self.below(31)),
                _ => format!("i{}", self.below(INTEGERS.len())),
            };
        };
        let (a, b) = (self.integer(depth), self.integer(depth));
        let (ty, (unsigned, width)) =
            (self.pick(&INTEGERS), [("uint32_t", 32), ("uint64_t", 64)][self.below(2)]);
        match self.below(9) {
            0..3 => format!(
                "({ty})(({unsigned}){a} {} ({unsigned}){b})",
                self.pick(&["+", "-", "*", "&", "|", "^"])
            ),
            3 => format!("({ty})(({unsigned}){a} << ({b} & {}))", width - 1),
            4 => format!("(({ty}){a} >> ({b} & 31))"),
            // clang 19 divides in 32 bits if an unsigned dividend is known to be a narrow signed one.
            5 => format!("(({ty})({a} ^ i7) {} ({ty})(({b} | 2) & ~1))", self.pick(&["/", "%"])),
            6 => format!("({} ? {a} : {b})", self.condition(depth)),
            7 => format!(
                "__builtin_{}ll((uint64_t){a} | 64)",
                self.pick(&["popcount", "clz", "ctz"])
            ),
            _ => format!("({})bounded({})", self.pick(&["int32_t", "int64_t"]), self.float(depth)),
        }
    }

    fn float(&mut self, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return match self.below(4) {
                0 => format!("{}.375f", self.below(100)),
                _ => format!("f{}", self.below(FLOATS.len())),
            };
        };
        let (a, b, ty) = (self.float(depth), self.float(depth), self.pick(&FLOATS));
        match self.below(8) {
            0..4 => format!("(({ty}){a} {} ({ty}){b})", self.pick(&["+", "-", "*", "/"])),
            4 => format!("({ty}){}", self.integer(depth)),
            5 => format!("({} ? {a} : -({b}))", self.condition(depth)),
            _ if self.uses_library => {
                format!("{}({a})", self.pick(&["floor", "fabs", "truncf", "rint", "sqrt", "ceilf"]))
            }
            _ => format!("({ty}){a}"),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let relation = self.pick(&["<", "<=", ">", ">=", "==", "!="]);
        match self.below(3) {
            0 => format!("{} {relation} {}", self.float(depth), self.float(depth)),
            _ => format!("{} {relation} {}", self.integer(depth), self.integer(depth)),
        }
    }

    fn statements(&mut self, count: usize, depth: u32) -> String {
        (0..count).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: u32) -> String {
        match self.below(if depth == 0 { 5 } else { 9 }) {
            0..3 => format!("i{} ^= {};\n", self.below(INTEGERS.len()), self.integer(2)),
            3 => format!("f{} = bounded({});\n", self.below(FLOATS.len()), self.float(2)),
            4 => {
                format!("table[{} & 7] += table[{} & 7] ^ i5;\n", self.integer(1), self.integer(0))
            }
            5 | 6 => {
                let [then, otherwise] = [2, 1].map(|count| self.statements(count, depth - 1));
                format!("if ({}) {{\n{then}}} else {{\n{otherwise}}}\n", self.condition(1))
            }
            7 => {
                let (count, leave, body) =
                    (self.integer(1), self.condition(0), self.statements(2, depth - 1));
                format!("for (int n = {count} & 7; n > 0; n--) {{\n{body}if ({leave}) break;\n}}\n")
            }
            _ => {
                let [first, second, other] = [(); 3].map(|()| self.statement(depth - 1));
                format!(
                    "switch ({} & 3) {{\ncase 0: {first}case 2: {second}break;\ndefault: {other}}}\n",
                    self.integer(1)
                )
            }
        }
    }

    /// Each item prints its variables exactly, and what a library function gives approximately.
    fn kernel(&mut self) -> String {
        let mut text = String::from(
            "#pragma omp target teams distribute parallel for map(from : exact, near)\n",
        );
        text += "for (int item = 0; item < ITEMS; item++) {\nuint32_t table[8] = {1, 2, 3, 4, 5, 6, 7, 8};\n";
        for (index, ty) in INTEGERS.iter().enumerate() {
            let factor = self.random.u64(..);
            writeln!(text, "{ty} i{index} = (item * {factor}u) >> item % 64;").unwrap();
        }
        text += "float f0 = i2 / 7.f;\ndouble f1 = i4 * 1e-5;\n";
        text += &self.statements(8, 2);
        text += "uint64_t all[] = {i0, i1, i2, i3, i4, i5, i6, i7, bits(f0), bits(f1), table[item & 7]};\n";
        text += "for (int n = 0; n < 11; n++) exact[item][n] = all[n];\n";
        let [double, single] =
            [(); 2].map(|()| if self.uses_library { self.pick(&FUNCTIONS) } else { "same" });
        writeln!(text, "near[item][0] = {double}(f1), near[item][1] = {single}f(f0);\n}}\nshow();")
            .unwrap();
        text
    }
}

const PRELUDE: &str = r#"#include <math.h>
#include <stdint.h>
#include <stdio.h>
enum { ITEMS = 100 };
static uint64_t exact[ITEMS][11];
static double near[ITEMS][2];
#define same(x) (x)
#define samef(x) (x)
#pragma omp declare target
static double bounded(double x) { return x > -1e9 && x < 1e9 ? x : 1.5; }
static uint64_t bits(double x) { union { double x; uint64_t n; } both = {x}; return both.n; }
#pragma omp end declare target
static void show(void) {
  for (int item = 0; item < ITEMS; item++) {
    for (int n = 0; n < 11; n++) printf("%lx,", exact[item][n]);
    printf(" %.17g %.17g\n", near[item][0], near[item][1]);
  }
}
"#;

fn source(case: u64, uses_library: bool) -> PathBuf {
    let seed =
        std::env::var("WAVEBREAK_SEED").map_or(0, |text| text.parse::<u64>().unwrap()) * 10 + case;
    let mut generator = Generator { random: fastrand::Rng::with_seed(seed), uses_library };
    let kernels: String = (0..KERNELS).map(|_| generator.kernel()).collect();
    let path = PathBuf::from(format!("{}/random-{seed}.c", env!("CARGO_TARGET_TMPDIR")));
    std::fs::write(&path, format!("{PRELUDE}int main(void) {{\n{kernels}}}\n")).unwrap();
    path
}

fn check(source: PathBuf, offloaded: Build) {
    const FLAGS: &str = "-w -g0 -ffp-contract=off -fno-math-errno -lm";
    let expected =
        testkit::run(&mut Command::new(Build::new(&source).flags(FLAGS).compile().path()))
            .success();
    let (output, kernels) = run(Config::default(), &offloaded.flags(FLAGS).compile(), "");
    let actual = output.success();
    assert_eq!((kernels, actual.lines().count()), (KERNELS, 100 * KERNELS as usize));
    for (number, (ours, hosts)) in actual.lines().zip(expected.lines()).enumerate() {
        let is_close = |((ours, hosts), error): ((&str, &str), f64)| {
            let [a, b] = [ours, hosts].map(|text| text.parse::<f64>().ok());
            ours == hosts
                || a.zip(b).is_some_and(|(a, b)| {
                    (a - b).abs() <= error * b.abs() + 1e-44 || a.is_nan() && b.is_nan()
                })
        };
        let agrees = ours.split(' ').zip(hosts.split(' ')).zip([0.0, 1e-15, 5e-7]).all(is_close);
        assert!(agrees, "line {number} from {}:\n GPU: {ours}\nhost: {hosts}", source.display());
    }
}

#[test]
fn gcc() {
    for (case, architecture, level) in [(0, "gfx906", "-O0"), (1, "gfx900", "-O2")] {
        let source = source(case, true);
        check(source.clone(), Build::new(source).offload(architecture).flags(level));
    }
}

#[test]
fn llvm() {
    for (case, architecture, level) in
        [(2, "gfx90a", "-O0"), (3, "gfx900", "-O2"), (4, "gfx942", "-O0"), (5, "gfx942", "-O2")]
    {
        let source = source(case, architecture != "gfx942");
        check(source.clone(), clang(source, architecture, level));
    }
}
