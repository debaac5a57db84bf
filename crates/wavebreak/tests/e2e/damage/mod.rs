//! Programs, GPU images and cores with random damage give a message or a partial answer.
//!
//! `DAMAGE_ROUNDS` sets the cases for each program, and `DAMAGE_SEED` chooses other ones.
//! `DAMAGE_ONLY` keeps the targets whose name ends in it, such as `references` or `.debug_line`.

mod attributes;
mod harm;
mod targets;

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use testkit::{Build, Program};

use crate::harness::{Transcript, capped, capped_at, with_commands, with_marks};
use targets::Target;

const QUESTIONS: &str = "bt full \n info threads \n thread apply all -c bt \n info args \n list
    frame apply 6 -c info frame \n frame apply 6 -c info locals \n info line \n info symbol $pc
    disassemble /s $pc,+64 \n info sharedlibrary \n info proc mappings \n why \n list main";
const OPENMP: &str = "info omp threads \n info omp regions \n info omp tasks \n info omp icvs
    stacks";
const GPU: &str = "info omp maps \n info agents \n info queues \n info dispatches \n info lanes
    info registers pc exec v0 \n lane apply 0-2 -c info locals";

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn split_dwarf(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|it| it == "dwo"))
}

/// A copy of a program, and a core of it, which are damaged one case at a time.
struct Scene {
    folder: tempfile::TempDir,
    breakpoint: String,
    run: String,
    questions: String,
    has_gpu_code: bool,
}

impl Scene {
    /// `stop` is a `break` and a `run` command.
    fn new(program: &Program, stop: &str, questions: &str) -> Self {
        let stop = with_marks(program, stop);
        let (breakpoint, run) = stop.split_once('\n').unwrap();
        let scene = Self {
            folder: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap(),
            breakpoint: breakpoint.into(),
            run: run.into(),
            questions: format!("{QUESTIONS} \n {questions}"),
            has_gpu_code: questions.contains(GPU),
        };
        fs::copy(program.path(), scene.path("program")).unwrap();
        for file in split_dwarf(program.path().parent().unwrap()) {
            fs::copy(&file, scene.folder.path().join(file.file_name().unwrap())).unwrap();
        }
        scene.debug(&format!("{stop} \n gcore core"), &["program"]).has("Saved corefile core");
        scene
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn debug(&self, commands: &str, files: &[&str]) -> Transcript {
        let commands = format!("{commands} \n echo \\nsurvived\\n");
        // The addresses that a simulated GPU reserves count as memory too.
        let is_live = !files.contains(&"core");
        let mut debugger = if is_live && self.has_gpu_code { capped_at(81) } else { capped() };
        // Searching libc for the names that are lost would take most of the time.
        debugger.args(["-iex", "set debug-file-directory"]);
        Transcript::of(with_commands(debugger.current_dir(&self.folder), &commands).args(files))
    }

    /// Executes nothing of the program.
    fn examine_core(&self) -> Transcript {
        self.debug(&format!("{} \n {}", self.breakpoint, self.questions), &["program", "core"])
    }

    fn examine_live(&self) -> Transcript {
        let Self { breakpoint, run, questions, .. } = self;
        self.debug(&format!("{breakpoint} \n {run} \n {questions} \n next \n finish"), &["program"])
    }

    /// Why the debugger has not survived the damage to `target`, if it has not.
    fn fault(&self, target: &Target, random: &mut Rng) -> Option<String> {
        let is_live = target.may_run && random.usize(..4) == 0;
        let transcript = if is_live { self.examine_live() } else { self.examine_core() };
        let text = &transcript.text;
        if transcript.status != 0 || !text.ends_with("survived\n") || text.contains("panicked at") {
            let start = text.find("panicked at").unwrap_or(text.len().saturating_sub(300));
            let end: String = text[text.floor_char_boundary(start)..].chars().take(300).collect();
            return Some(format!("live: {is_live}, status {}: {end}", transcript.status));
        }
        (target.file.ends_with("program") && random.usize(..8) == 0).then_some(())?;
        let doctor = Transcript::of(capped().arg("doctor").arg(&target.file));
        let has_survived =
            matches!(doctor.status, 0 | 1 | 125) && !doctor.text.contains("panicked");
        (!has_survived).then(|| format!("doctor, status {}: {}", doctor.status, doctor.text))
    }

    /// Copies the files of a case that failed to where they outlast the test.
    fn keep(&self, target: &Target, seed: u64) -> PathBuf {
        let kept = self.folder.path().with_extension(format!("damaged-{seed}"));
        fs::create_dir(&kept).unwrap();
        for file in [&self.path("program"), &self.path("core"), &target.file] {
            fs::copy(file, kept.join(file.file_name().unwrap())).unwrap();
        }
        let Self { breakpoint, run, questions, .. } = self;
        fs::write(kept.join("commands"), format!("{breakpoint}\n{run}\n{questions}\n")).unwrap();
        kept
    }

    /// The whole files must give the `expected` lines, so that the questions reach what is damaged.
    fn survives(&self, expected: &str) {
        self.examine_core().has(expected);
        let mut kinds =
            vec![targets::of_program(&self.path("program")), targets::of_core(&self.path("core"))];
        kinds.extend(split_dwarf(self.folder.path()).map(|file| targets::of_split_dwarf(&file)));
        let only = std::env::var("DAMAGE_ONLY").unwrap_or_default();
        kinds.iter_mut().for_each(|targets| targets.retain(|it| it.name.ends_with(&only)));
        kinds.retain(|targets| !targets.is_empty());
        assert!(!kinds.is_empty(), "no target of this program is called `{only}`");

        let test = std::thread::current().name().unwrap().bytes().map(u64::from).sum::<u64>();
        let mut faults = String::new();
        for seed in (setting("DAMAGE_SEED", 0)..).take(setting("DAMAGE_ROUNDS", 6) as usize) {
            let mut random = Rng::with_seed(test << 40 | seed);
            let target = random.choice(&kinds[seed as usize % kinds.len()]).unwrap();
            let _undone = harm::inflict(target, &mut random);
            if let Some(fault) = self.fault(target, &mut random) {
                let kept = self.keep(target, seed);
                faults +=
                    &format!("seed {seed}, {}, in {}\n{fault}\n\n", target.name, kept.display());
            }
        }
        assert!(faults.is_empty(), "{faults}");
    }
}

/// The commands for the first stop in a script of `values` that neither call a function nor assign.
fn inquiries(program: &Program) -> String {
    let script = fs::read_to_string(program.source().with_extension("gdb")).unwrap();
    let is_fortran = program.source().extension().is_some_and(|it| it == "f90");
    let first_stop = script.lines().skip(1).take_while(|line| !line.starts_with("break"));
    let commands = first_stop.map(|line| line.split(" ==> ").next().unwrap());
    let inquiries = commands
        .filter(|it| ["print", "ptype", "whatis"].iter().any(|word| it.starts_with(word)))
        .filter(|it| !it.contains('=') && (is_fortran || !it.contains('(')));
    Vec::from_iter(inquiries).join("\n")
}

fn values(source: &str, compiler: &str, flags: &str, mark: &str, expected: &str) {
    let build = Build::new(Path::new("values").join(source));
    let program = build.compiler(compiler).flags(flags).compile();
    Scene::new(&program, &format!("break @{mark} \n run"), &inquiries(&program)).survives(expected);
}

#[test]
fn c() {
    values("kinds.c", "gcc", "-O2 -gdwarf-4", "arrays", "#1 … in main (…");
}

#[test]
fn cpp_classes() {
    values("classes.cpp", "clang++-19", "-O2", "method", "$… = {x = 1, y = 2}");
}

#[test]
fn cpp_containers() {
    values("containers.cpp", "g++", "-O0", "filled", "$… = std::map with 3 elements = …");
}

#[test]
fn fortran() {
    let flags = "-O0 -fopenmp -foffload=disable";
    let program = Build::new("values/arrays.f90").flags(flags).compile();
    Scene::new(
        &program,
        "break @relax \n run",
        &format!("ptype u \n up \n {}", inquiries(&program)),
    )
    .survives("u = ((10, 12) (20, 22)) \n $… = (1, 4, 9, 16, 25)");
}

#[test]
fn compressed_and_split_dwarf() {
    // These relative names lead the copy of the program to the copy of its `.dwo` file.
    let split = "-O2 -gz=zstd -gsplit-dwarf -fdebug-compilation-dir=. -dumpdir ./";
    for (compiler, flags) in [("gcc", "-O2 -gz"), ("clang-19", split)] {
        values("optimised.c", compiler, flags, "split", "$1 = {first = …");
    }
}

#[test]
fn nested_teams() {
    let program = Build::new("omp_nested.c").openmp().flags("-O0").compile();
    Scene::new(&program, "break @innermost \n run", &format!("{OPENMP} \n compare hits"))
        .survives("-- parallel region, thread 1 of 2… \n -- parallel region, thread 2 of 3…");
}

#[test]
fn gcc_offloading() {
    let questions = format!("{OPENMP} \n {GPU} \n up \n print *field \n ptype field");
    Scene::new(&crate::offload::kernels("-O0"), "break @weighed \n run", &questions)
        .survives("#0  weigh (… \n $1 = {count = 64, scale = 0.5, …");
}

#[test]
fn clang_offloading() {
    let program = Build::new("seats.c").clang_offload("gfx906").flags("-O0").compile();
    Scene::new(&program, "break @seat \n run combined", &format!("{OPENMP} \n {GPU}"))
        .survives("#0  seat (number=… \n -- target region, launched by thread 1 --");
}

#[test]
fn hip() {
    let questions = format!("{GPU} \n print tile \n compare i \n ptype blockIdx");
    Scene::new(&crate::lanes::lanes(), "break @then \n run", &questions)
        .survives("#0  fill (out=… \n $1 = {…, …}");
}
