//! Locations and unwinding on a GPU, against a wave with known contents.

use symbols::{
    AddressSpace, Architecture, Context, Error, Frame, LoadedModule, Location, Result, ThreadView,
};
use testkit::Build;

use crate::{build, hexadecimal, open, saved, tool};

const BIAS: u64 = 0x7000_0000_0000;
const FOR_GPU: &str = "--target=amdgcn-amd-amdhsa -mcpu=gfx906 -nogpulib";

/// Lane N of a vector register holds 100 + N. Memory holds the low half of each word's address.
struct Wave {
    modules: [LoadedModule; 1],
    pc: u64,
    scalars: [u32; 64],
    lanes: usize,
}

impl Wave {
    fn new(module: std::sync::Arc<symbols::Module>) -> Self {
        Self { modules: [LoadedModule { module, bias: BIAS }], pc: 0, scalars: [0; 64], lanes: 64 }
    }

    fn symbol(&self, name: &str) -> u64 {
        BIAS + self.modules[0].module.symbols_named(name)[0].address.0
    }

    fn set_pair(&mut self, low: usize, value: u64) {
        self.scalars[low..low + 2].copy_from_slice(&[value as u32, (value >> 32) as u32]);
    }

    fn locate(&self, name: &str) -> Result<Location> {
        let frame = Frame::innermost(self)?;
        let variables = frame.scopes()[0].members();
        let variable = variables.iter().find(|variable| variable.name() == Some(name)).unwrap();
        variable.location(&Context::new(self, Some(&frame)))
    }

    fn value(&self, name: &str) -> Result<i32> {
        let bytes = self.locate(name)?.read(self, 4)?.complete()?;
        Ok(i32::from_le_bytes(bytes.try_into().unwrap()))
    }
}

impl ThreadView for Wave {
    fn architecture(&self) -> Architecture {
        Architecture::Amdgpu
    }

    fn register(&self, number: u16) -> Result<Vec<u8>> {
        match number {
            16 => Ok(self.pc.to_le_bytes().into()),
            17 => Ok(vec![0xff; self.lanes / 8]),
            32..96 => Ok(self.scalars[usize::from(number) - 32].to_le_bytes().into()),
            2560.. => Ok((100..164u32).flat_map(u32::to_le_bytes).collect()),
            _ => Err(Error::NoRegister(number)),
        }
    }

    fn read_memory(&self, _: AddressSpace, address: u64, buffer: &mut [u8]) -> Result<()> {
        let words = (address as u32..).step_by(4).flat_map(u32::to_le_bytes);
        buffer.iter_mut().zip(words).for_each(|(to, byte)| *to = byte);
        Ok(())
    }

    fn modules(&self) -> &[LoadedModule] {
        &self.modules
    }

    fn tls_address(&self, _: &LoadedModule, _: u64) -> Result<u64> {
        Err(Error::OptimizedOut)
    }

    fn lane(&self) -> u32 {
        9
    }
}

fn in_amd_callee() -> Wave {
    let mut wave =
        Wave::new(open(build("heterogeneous.s", "clang-19", &format!("-g0 {FOR_GPU}")).path()));
    wave.pc = wave.symbol("callee");
    wave.set_pair(30, wave.symbol("kernel") + 4);
    wave.scalars[32] = 0x400;
    wave
}

#[test]
fn amd_operations() {
    let wave = in_amd_callee();
    let address = |name| wave.locate(name).unwrap().address().unwrap();
    assert_eq!(address("in_lds"), (AddressSpace::LOCAL, 8));
    assert_eq!(address("old_code"), (AddressSpace::LOCAL, 8));
    assert_eq!(address("on_stack"), (AddressSpace::PRIVATE_WAVE, 0x410));
    assert_eq!(address("based"), (AddressSpace::PRIVATE_LANE, 0x404));
    assert_eq!(wave.value("in_lane"), Ok(109));
    assert_eq!(wave.value("by_bits"), Ok(101));
    assert_eq!(wave.value("at_entry"), Ok(102));
    assert_eq!(wave.value("repeated"), Ok(0x0707_0707));
    assert!(wave.locate("multiplied").is_err_and(|it| it.to_string().contains("does not end")));
    assert_eq!(wave.value("selected"), Ok(0x00ff_00ff));
    let half = wave.locate("half").unwrap().read(&wave, 4).unwrap();
    assert!(half.bytes == [0, 0, 9, 0] && half.is_available(16..32) && !half.is_available(15..16));
}

#[test]
fn amd_operations_mean_the_same_by_their_older_codes() {
    let wave = in_amd_callee();
    for name in ["in_lane", "by_bits", "at_entry", "based", "repeated", "selected", "half"] {
        let [old, new] = ["old_", ""].map(|age| wave.locate(&format!("{age}{name}")).unwrap());
        assert_eq!(old.read(&wave, 4), new.read(&wave, 4), "{name}");
        assert_eq!(old.address(), new.address(), "{name}");
    }
}

#[test]
fn amd_offsets_may_be_negative_and_addresses_narrow() {
    let wave = in_amd_callee();
    assert_eq!(wave.value("there_and_back"), Ok(103));
    assert_eq!(wave.locate("narrow").unwrap().address(), Some((AddressSpace::LOCAL, 0xffff_fffc)));
}

#[test]
fn the_frame_address_keeps_its_space_until_it_is_defined_anew() {
    let mut wave = in_amd_callee();
    let (private, global) = (AddressSpace::PRIVATE_LANE, AddressSpace::GLOBAL);
    for (step, space, offset) in [(0, private, 8), (4, private, 16), (8, global, 32)] {
        wave.pc = wave.symbol("shifting") + step;
        assert_eq!(wave.locate("on_stack").unwrap().address(), Some((space, 0x410 + offset)));
    }
}

#[test]
fn arithmetic_and_its_limits() {
    let wave = in_amd_callee();
    assert_eq!(wave.value("looped"), Ok(120));
    assert_eq!(wave.value("quotient"), Ok(-3));
    assert_eq!(wave.value("by_zero"), Err(Error::OptimizedOut));
    for name in ["endless", "starved", "huge"] {
        assert!(matches!(wave.value(name), Err(Error::Dwarf(_))), "{name}");
    }
}

#[test]
fn amd_call_frames() {
    let wave = in_amd_callee();
    let caller = Frame::innermost(&wave).unwrap().caller(&wave).unwrap().unwrap();
    assert_eq!((caller.name().unwrap().as_str(), caller.cfa()), ("kernel", Some(102)));
    assert!(caller.caller(&wave).unwrap().is_none());
}

#[test]
fn hip_bundle_and_its_locations() {
    let flags = "-O0 -fPIC -shared -nogpuinc -nogpulib -no-hip-rt --offload-arch=gfx900,gfx906";
    let program = build("bundle.hip", "clang++-19", flags);
    let host = open(program.path());
    let names: Vec<_> = host.gpu_images().iter().map(|image| image.module.gpu_name()).collect();
    assert_eq!(names, [Some("gfx900"), Some("gfx906")]);

    let module = &host.gpu_images()[1].module;
    let mut wave = Wave::new(module.clone());
    wave.pc = BIAS + module.line_ranges("bundle.hip", program.line("staged"))[0].range.start.0;
    wave.scalars[32..34].fill(64 * 0x30);
    let dump = tool("llvm-dwarfdump-19", &["--name=out"], saved(module));
    let offset = dump.split_once("DW_OP_fbreg +").unwrap().1.split([',', ')']).next().unwrap();
    let expected = (AddressSpace::PRIVATE_LANE, 0x30 + offset.parse::<u64>().unwrap());
    assert_eq!(wave.locate("out").unwrap().address(), Some(expected));
    assert_eq!(wave.locate("staged").unwrap().address(), Some((AddressSpace::LOCAL, 0)));
}

/// The oracle is how far the compiler moves the stack pointer for a frame of about 400 bytes.
#[test]
fn a_frame_register_counts_the_lanes_that_the_architecture_says() {
    for (architecture, lanes) in [("gfx1030", 32), ("gfx1100", 32), ("gfx90a", 64), ("gfx942", 64)]
    {
        let flags = format!("-O0 --target=amdgcn-amd-amdhsa -mcpu={architecture} -nogpulib");
        let program = build("frame.c", "clang-19", &flags);
        let listing = tool("llvm-objdump-19", &["-d"], program.path());
        let growth = listing.split_once("s32, s32, 0x").unwrap().1.split_whitespace().next();
        let scale = u32::from_str_radix(growth.unwrap(), 16).unwrap() / 400;
        let scale = 1 << scale.ilog2();

        let mut wave = Wave { lanes, ..Wave::new(open(program.path())) };
        let line = wave.modules[0].module.line_ranges("frame.c", program.line("call"));
        wave.pc = BIAS + line[0].range.start.0;
        let mut address_with = |register| {
            wave.scalars[33] = register;
            wave.locate("row").unwrap().address().unwrap().1
        };
        assert_eq!(address_with(0x30 * scale) - address_with(0), 0x30, "{architecture}");
    }
}

/// GCC's rules are wrong in prologues and epilogues, so the disassembly is the oracle.
#[test]
fn gcc_frame_address_is_the_same_at_every_instruction() {
    const STACK: u64 = 0x7f00_1234_5000;
    for level in ["-O0", "-O2"] {
        let host = open(Build::new("kernel.c").flags(level).offload("gfx906").compile().path());
        let module = host.gpu_images()[0].module.clone();
        let file = saved(&module);
        let mut wave = Wave::new(module);
        wave.set_pair(16, STACK);
        let listing = tool("llvm-objdump-19", &["--disassemble-symbols=shift"], file.path());
        let lines = listing.lines().filter_map(|line| line.split_once("//"));
        let mut moves = 0;
        for (instruction, comment) in lines.take_while(|(text, _)| !text.contains("s_nop")) {
            wave.pc = BIAS + hexadecimal(comment.split(':').next().unwrap().trim()).0;
            assert_eq!(
                Frame::innermost(&wave).unwrap().cfa(),
                Some(STACK),
                "{level} {instruction}"
            );
            let words: Vec<_> =
                instruction.split([' ', ',', '\t']).filter(|w| !w.is_empty()).collect();
            let operand = |word: &str| match word.strip_prefix('s') {
                Some(index) => wave.scalars[index.parse::<usize>().unwrap()],
                None if word.starts_with("0x") => hexadecimal(word).0 as u32,
                None => word.parse::<i32>().unwrap() as u32,
            };
            let (target, value) = match words[..] {
                ["s_add_u32", to @ ("s14" | "s16"), a, b] => {
                    (to, operand(a).wrapping_add(operand(b)))
                }
                ["s_sub_u32", to @ "s16", a, b] => (to, operand(a) - operand(b)),
                ["s_addc_u32", to @ "s15", high @ "s17", _] => (to, operand(high)),
                ["v_readlane_b32", to @ "s14", ..] => (to, 0xdead),
                _ => continue,
            };
            wave.scalars[target[1..].parse::<usize>().unwrap()] = value;
            moves += 1;
        }
        assert!(moves >= 2);
    }
}

#[test]
fn gcc_arguments_are_lost_with_their_registers() {
    let program = Build::new("kernel.c").flags("-O2").offload("gfx906").compile();
    let module = open(program.path()).gpu_images()[0].module.clone();
    let mut wave = Wave::new(module.clone());
    let line = |line| BIAS + module.line_ranges("kernel.c", line)[0].range.start.0;
    let known = |wave: &Wave| ["x", "k"].map(|name| wave.value(name).is_ok());
    // GCC says that `x` stays where it was passed, and that `k` is where it gets copied to.
    wave.pc = wave.symbol("shift");
    assert_eq!(known(&wave), [true, false]);
    wave.pc = line(program.line("shift"));
    assert_eq!(known(&wave), [true, true]);
    wave.pc = line(program.line("shift") + 1);
    assert_eq!(known(&wave), [false, true]);
}

#[test]
fn clang_image_is_found() {
    let libraries = tool("dpkg", &["-L"], "rocm-device-libs");
    let libraries = libraries.lines().find_map(|path| path.strip_suffix("/ocml.bc")).unwrap();
    let flags = format!("-O2 -fopenmp --offload-arch=gfx906 --rocm-device-lib-path={libraries}");
    let openmp = build("kernel.c", "clang-19", &flags);
    let host = open(openmp.path());
    let [image] = host.gpu_images() else { panic!("{:?}", host.gpu_images()) };
    assert_eq!(image.module.gpu_name(), Some("gfx906"));
    assert!(!image.module.function_breakpoints("scale", None).is_empty());
}

#[test]
fn a_kernel_is_found_wherever_gcc_describes_it() {
    let module = open(build("shapes.s", "clang-19", &format!("-g0 {FOR_GPU}")).path());
    let mut wave = Wave::new(module.clone());
    for (parent, line) in [("nested", 10), ("declared", 20), ("free", 30)] {
        let name = format!("{parent}._omp_fn.0");
        let symbols::LineMatch::Found { locations, .. } = module.line_breakpoints("shapes.c", line)
        else {
            panic!("{name} has no line");
        };
        assert_eq!(locations[0].function.as_ref().map(|it| it.name()), Some(name.clone()));
        wave.pc = BIAS + locations[0].address.0;
        assert_eq!(Frame::innermost(&wave).unwrap().name(), Some(name));
        assert_eq!(wave.locate("own").unwrap().read(&wave, 1).unwrap().bytes, [line as u8]);
    }
}
