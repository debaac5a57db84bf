//! Assembles short programs in one go, and runs them on random state.

use std::collections::HashSet;
use std::process::Command;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use isa::{Arch, Encoding, Opcode, Row};
use wave::{Apertures, Code, Environment, LANES, Mapping, Memory, Region, Simd, Wave, Yield};

use crate::numbers::Kind;

/// Where programs are loaded, and where global memory is.
pub const CODE: u64 = 0x1234_0000_1000;
pub const GLOBAL: u64 = 0x7000_0001_0000;
/// The same memory again, across a multiple of 4 GiB.
pub const ASTRIDE: u64 = 0x7100_0000_0000 - MEMORY_SIZE as u64 / 2;
pub const MEMORY_SIZE: usize = 8192;
/// The first accumulator register, in [`State::v`].
pub const A0: usize = 64;
/// More instructions than a program runs, unless it never ends.
pub const BUDGET: u64 = 1000;
const END: &str = "s_endpgm 4660";

/// All that an instruction can change.
#[derive(Clone)]
pub struct State {
    pub s: Vec<u32>,
    pub v: Vec<[u32; LANES]>,
    pub exec: u64,
    pub vcc: u64,
    pub scc: bool,
    pub m0: u32,
    pub mode: u32,
    pub global: Vec<u8>,
    pub lds: Vec<u8>,
    /// Why the wave stopped running.
    pub outcome: Yield,
}

impl State {
    pub fn random(random: &mut Rng, exec: u64) -> Self {
        let mut bytes =
            || (0..MEMORY_SIZE / 8).flat_map(|_| random.u64(..).to_le_bytes()).collect();
        let (global, lds) = (bytes(), bytes());
        Self {
            s: (0..64).map(|_| random.u64(..) as u32).collect(),
            v: (0..2 * A0).map(|_| std::array::from_fn(|_| random.u64(..) as u32)).collect(),
            exec,
            vcc: random.u64(..),
            scc: random.usize(..2) == 0,
            m0: 0,
            mode: 0x3f0,
            global,
            lds,
            outcome: Yield::End,
        }
    }

    pub fn active(&self) -> impl Iterator<Item = usize> + use<> {
        let exec = self.exec;
        (0..LANES).filter(move |lane| exec >> lane & 1 != 0)
    }

    pub fn pair(&self, first: usize) -> u64 {
        u64::from(self.s[first]) | u64::from(self.s[first + 1]) << 32
    }

    pub fn set_scalar(&mut self, first: usize, words: usize, value: u128) {
        (0..words).for_each(|word| self.s[first + word] = (value >> (32 * word)) as u32);
    }

    pub fn get(&self, first: usize, words: usize, lane: usize) -> u128 {
        (0..words).map(|word| u128::from(self.v[first + word][lane]) << (32 * word)).sum()
    }

    pub fn set(&mut self, first: usize, words: usize, lane: usize, value: u128) {
        (0..words).for_each(|word| self.v[first + word][lane] = (value >> (32 * word)) as u32);
    }

    /// Fills every lane of some registers with values of `kind` that are likely to find faults.
    pub fn fill(&mut self, first: usize, words: usize, kind: Kind, random: &mut Rng) {
        (0..LANES).for_each(|lane| self.set(first, words, lane, kind.samples(random)));
    }

    pub fn difference(&self, other: &Self) -> Option<String> {
        fn first<T: PartialEq + std::fmt::Debug>(
            name: &str,
            ours: &[T],
            theirs: &[T],
        ) -> Option<String> {
            let at = ours.iter().zip(theirs).position(|(a, b)| a != b)?;
            Some(format!("{name}[{at}] is {:x?}, not {:x?}", ours[at], theirs[at]))
        }
        let special = |it: &Self| [it.exec, it.vcc, it.scc.into(), it.m0.into(), it.mode.into()];
        first("outcome", std::slice::from_ref(&self.outcome), std::slice::from_ref(&other.outcome))
            .or_else(|| first("[exec, vcc, scc, m0, mode]", &special(self), &special(other)))
            .or_else(|| first("s", &self.s, &other.s))
            .or_else(|| first("v, by lane", self.v.as_flattened(), other.v.as_flattened()))
            .or_else(|| first("global", &self.global, &other.global))
            .or_else(|| first("lds", &self.lds, &other.lds))
    }
}

#[derive(Default)]
pub struct Global(Vec<AtomicU64>);

impl Global {
    pub fn with_lds<'a>(&'a self, lds: &'a mut [u8]) -> Environment<'a> {
        let apertures = Apertures::default();
        Environment { memory: self, lds, apertures, precise_memory: true, watched: &[] }
    }
}

impl Memory for Global {
    fn resolve(&self, address: u64) -> Mapping<'_> {
        let base = [GLOBAL, ASTRIDE]
            .into_iter()
            .find(|base| address.wrapping_sub(*base) < MEMORY_SIZE as u64);
        base.map_or(Mapping::Refused, |base| Mapping::Direct(Region::from_words(base, &self.0)))
    }

    fn read(&self, _: u64, _: &mut [u8]) -> bool {
        false
    }

    fn update(&self, _: u64, _: &mut [u8], _: &mut dyn FnMut(&mut [u8])) -> bool {
        false
    }

    fn write(&self, _: u64, _: &[u8]) -> bool {
        false
    }
}

pub fn run(code: &Code, state: State) -> State {
    run_by(state, |wave, around| wave::run(wave, code, around, BUDGET))
}

/// Runs a wave in `state` with `runner`, and gives its state afterwards.
pub fn run_by(
    mut state: State,
    runner: impl FnOnce(&mut Wave, &mut Environment) -> Yield,
) -> State {
    let mut wave = Wave::new(state.s.len(), A0).with_agprs(A0);
    (wave.pc, wave.mode) = (CODE, state.mode);
    wave.sgprs_mut().copy_from_slice(&state.s);
    wave.vgprs_mut().copy_from_slice(&state.v[..A0]);
    wave.agprs_mut().copy_from_slice(&state.v[A0..]);
    wave.set_exec(state.exec);
    wave.set_vcc(state.vcc);
    wave.set_scc(state.scc);
    wave.set_m0(state.m0);
    wave.set_flat_scratch(GLOBAL);
    let words = state.global.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word).into());
    let memory = Global(words.collect());
    let outcome = runner(&mut wave, &mut memory.with_lds(&mut state.lds));
    State {
        s: wave.sgprs().to_vec(),
        v: wave.vgprs().iter().chain(wave.agprs()).copied().collect(),
        exec: wave.exec(),
        vcc: wave.vcc(),
        scc: wave.scc(),
        m0: wave.m0(),
        mode: wave.mode,
        global: memory.0.iter().flat_map(|word| word.load(Relaxed).to_le_bytes()).collect(),
        lds: state.lds,
        outcome,
    }
}

type Prepare = Box<dyn Fn(&mut State, &mut Rng)>;
type Model = Box<dyn Fn(&mut State, &State)>;

pub struct Bench {
    pub arch: Arch,
    cases: Vec<(String, Prepare, Model)>,
}

impl Bench {
    pub fn new(arch: Arch) -> Self {
        Self { arch, cases: Vec::new() }
    }

    /// The rows of these tables that the architecture has and that can be executed.
    pub fn rows(&self, tables: &'static [Encoding]) -> impl Iterator<Item = &'static Row> + use<> {
        let (arch, rows) = (self.arch, tables.iter().flat_map(|table| table.rows()));
        rows.filter(move |row| row.archs.contains(arch) && crate::is_executed(row))
    }

    /// Adds a program, whose instructions `;` separates. `model` does to a state what it should do.
    /// It sees the real outcome too, for results that are only specified to within a tolerance.
    pub fn case(
        &mut self,
        program: impl Into<String>,
        prepare: impl Fn(&mut State, &mut Rng) + 'static,
        model: impl Fn(&mut State, &State) + 'static,
    ) {
        self.cases.push((program.into(), Box::new(prepare), Box::new(model)));
    }

    /// The same for a program that needs no preparation and has exact results.
    pub fn exact(&mut self, program: impl Into<String>, model: impl Fn(&mut State) + 'static) {
        self.case(program, |_, _| (), move |state, _| model(state));
    }

    pub fn assemble(&self) -> Vec<Vec<u8>> {
        let source =
            self.cases.iter().map(|case| format!("{}\n{END}\n", case.0.replace(';', "\n")));
        let mut command = Command::new("llvm-mc-19");
        command.args([
            "-triple=amdgcn-amd-amdhsa",
            "-show-encoding",
            &format!("-mcpu={}", self.arch.name()),
        ]);
        let output = testkit::run_with_input(&mut command, String::from_iter(source).as_bytes());
        assert_eq!(output.stderr, "");
        let mut programs = vec![Vec::new()];
        for line in output.stdout.lines() {
            if let Some(word) = line.trim().strip_prefix(".long") {
                programs
                    .last_mut()
                    .unwrap()
                    .extend(word.trim().parse::<u32>().unwrap().to_le_bytes());
            }
            let Some((text, bytes)) = line.split_once("; encoding: [0x") else { continue };
            let bytes = bytes
                .trim_end_matches(']')
                .split(",0x")
                .map(|byte| u8::from_str_radix(byte, 16).unwrap());
            programs.last_mut().unwrap().extend(bytes);
            programs.extend(text.contains(END).then(Vec::new));
        }
        assert_eq!(programs.len(), self.cases.len() + 1);
        programs
    }

    /// Runs every case, and returns the opcodes that took part.
    pub fn finish(self) -> HashSet<Opcode> {
        let (mut tested, mut failures, mut random) =
            (HashSet::new(), Vec::new(), Rng::with_seed(self.arch as u64));
        for ((text, prepare, model), bytes) in self.cases.iter().zip(self.assemble()) {
            let mut rest = &bytes[..];
            while let Ok(instruction) = isa::decode(self.arch, rest) {
                tested.insert(instruction.row.opcode);
                rest = &rest[instruction.size..];
            }
            let codes = Simd::available()
                .into_iter()
                .map(|simd| Code::with_simd(self.arch, CODE, &bytes, simd));
            let codes: Vec<_> = codes.collect();
            // One run of a scalar instruction tries one value, and of a vector one up to 64.
            let rounds = if text.starts_with("s_") { 32 } else { 4 };
            let failure = (0..rounds).find_map(|round| {
                let exec = [u64::MAX, 1, random.u64(..), u64::MAX][round % 4];
                let mut before = State::random(&mut random, exec);
                prepare(&mut before, &mut random);
                codes.iter().take(if rounds > 4 { 1 } else { 3 }).find_map(|code| {
                    let (actual, mut expected) = (run(code, before.clone()), before.clone());
                    model(&mut expected, &actual);
                    actual.difference(&expected)
                })
            });
            failures.extend(failure.map(|difference| format!("{text}: {difference}")));
        }
        assert!(failures.is_empty(), "{}", failures.join("\n"));
        tested
    }
}

/// `count` registers of a `bank` such as `v`, in the assembler's syntax.
pub fn registers(bank: &str, first: usize, count: impl Into<usize>) -> String {
    format!("{bank}[{first}:{}]", first + count.into() - 1)
}
