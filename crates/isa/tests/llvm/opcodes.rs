//! Every opcode of every encoding, with random operands.

use std::collections::{BTreeMap, HashSet};
use std::process::Command;

use isa::{Arch, Encoding, Invalid};

/// The fixed bits, the opcode's lowest bit, how many opcodes, and the bits of the operands.
const LAYOUTS: &[(u64, u32, u64, u64)] = &[
    (0x8000_0000, 23, 96, 0x007f_ffff),
    (0xb000_0000, 23, 29, 0x007f_ffff),
    (0xbe80_0000, 8, 64, 0x007f_00ff),
    (0xbf00_0000, 16, 32, 0xffff),
    (0xbf80_0000, 16, 40, 0xffff),
    (0xc000_0000, 18, 256, 0xfe1f_ffff_0003_5fff),
    (0x0000_0000, 25, 62, 0x01ff_ffff),
    (0x0000_00f9, 25, 62, 0xbfbf_ffff_01ff_fe00),
    (0x0000_00fa, 25, 62, 0xfff9_ffff_01ff_fe00),
    (0x7e00_0000, 9, 128, 0x01fe_01ff),
    (0x7e00_00f9, 9, 128, 0x00bf_ffff_01fe_0000),
    (0x7e00_00fa, 9, 128, 0xff39_ffff_01fe_0000),
    (0x0001_5000_7e00_00fa, 9, 128, 0xff38_0ffe_01fc_0000),
    (0x0001_5000_0000_00fa, 25, 62, 0xfff8_0ffe_01fd_fc00),
    (0x7c00_0000, 17, 256, 0x0001_ffff),
    (0x7c00_00f9, 17, 256, 0xbfbf_ffff_0001_fe00),
    (0xd000_0000, 16, 704, 0xffff_ffff_0000_ffff),
    (0xd380_0000, 16, 128, 0xffff_ffff_0000_ffff),
    (0x0402_0100_d380_0000, 16, 128, 0xf97c_be7e_0000_ff60),
    (0x1800_0100_d380_4000, 16, 128, 0xff_0000_00ff),
    (0x0002_0200_d270_0000, 16, 8, 0xff),
    (0xd400_0000, 16, 4, 0x03fc_ffff),
    (0xd800_0000, 17, 256, 0xffff_ffff_0201_ffff),
    (0xdc00_0000, 18, 128, 0xff80_ffff_0203_3fff),
    (0xdc00_4000, 18, 64, 0xffff_ffff_0203_3fff),
    (0xdc00_8000, 18, 128, 0xffff_ffff_0203_3fff),
    (0x007f_0000_dc00_4000, 18, 64, 0xff80_ffff_0203_3fff),
    (0x007f_0000_dc00_8000, 18, 128, 0xff80_ffff_0203_3fff),
    (0xe000_0000, 18, 128, 0xff9f_ffff_0003_ffff),
    (0xe800_0000, 15, 16, 0xffff_ffff_03f8_7fff),
    (0xf000_1100, 18, 128, 0x001f_ffff_0000_0000),
    (0xf000_1300, 18, 32, 0x001f_ffff_0000_0000),
    (0xc400_0000, 0, 1, 0xffff_ffff_0000_000f),
];

/// Bits that make some instruction valid when all the others are zero.
const SEEDS: [u64; 5] = [0, 1 << 16, 0x100, 0x100 << 32, 0x0402_0100 << 32];

/// LLVM crashes on an SDWA field with all its bits set, and on a constant for an accumulator.
fn harmless(mut bits: u64) -> u64 {
    match bits as u32 >> 16 {
        0xd3d9 => {}
        0xd3d8 => bits |= 0x100 << 32,
        0xd3be..=0xd3ff => bits |= 0x2_0100 << 32,
        _ if bits & 0xfe01_fe00 == 0x7e00_a400 => bits |= 0x100,
        _ => {}
    }
    for field in [7 << 40, 3 << 43, 7 << 48, 7 << 56] {
        if bits & 0x8000_01ff == 0xf9 && bits & field == field {
            bits &= !field;
        }
    }
    bits
}

/// Some whole bytes are zero, because many instructions require that of the fields they lack.
fn candidates() -> Vec<Vec<u8>> {
    let (mut all, mut random) = (Vec::new(), fastrand::Rng::with_seed(1));
    for &(fixed, lowest, count, operands) in LAYOUTS {
        for opcode in 0..count {
            let sparse = std::iter::repeat_with(|| {
                let kept =
                    random.u64(..).to_le_bytes().map(|byte| if byte < 150 { 0xff } else { 0 });
                random.u64(..) & u64::from_le_bytes(kept)
            });
            for bits in SEEDS.into_iter().chain(sparse.take(16)) {
                let bits = harmless(fixed | opcode << lowest | bits & operands);
                all.push(bits.to_le_bytes().to_vec());
            }
        }
    }
    all
}

/// The bytes and the text of each instruction that `llvm-mc` accepted.
fn llvm_mc(arch: Arch, mode: &str, input: &str) -> BTreeMap<Vec<u8>, String> {
    let mut command = Command::new("llvm-mc-19");
    command.args(["-triple=amdgcn-amd-amdhsa", "-show-encoding", mode]);
    command.arg(format!("-mcpu={}", arch.name()));
    let output = testkit::run_with_input(&mut command, input.as_bytes());
    assert!(output.status <= 1, "llvm-mc crashed: {}", output.status);
    let lines = output.stdout.lines().filter_map(|line| {
        let (text, bytes) = line.split_once("; encoding: [")?;
        let bytes = bytes.split([',', ']']).filter_map(|byte| byte.strip_prefix("0x"));
        let bytes = bytes.map(|byte| u8::from_str_radix(byte, 16).unwrap());
        Some((bytes.collect(), text.trim().to_string()))
    });
    lines.collect()
}

fn disassemble(arch: Arch, items: impl IntoIterator<Item = Vec<u8>>) -> BTreeMap<Vec<u8>, String> {
    let input: String = items.into_iter().map(|bytes| format!("{bytes:?}\n")).collect();
    llvm_mc(arch, "-disassemble", &input)
}

/// LLVM takes a value that only the hardware supplies as the place for a result.
fn writes_a_constant(text: &str) -> bool {
    text.starts_with("v_") && text.split(' ').nth(1).is_some_and(|it| it.starts_with("src_"))
}

/// LLVM shows much that is invalid, so only what it also assembles counts.
fn valid_instructions(arch: Arch) -> BTreeMap<Vec<u8>, String> {
    let texts = disassemble(arch, candidates()).into_values();
    let is_for_textures = |text: &str| text.contains("buffer_") && text.ends_with(" tfe");
    let texts =
        texts.filter(|it| !it.contains("/*") && !writes_a_constant(it) && !is_for_textures(it));
    let source: String = texts.map(|text| text + "\n").collect();
    disassemble(arch, llvm_mc(arch, "-assemble", &source).into_keys())
}

fn agrees_on_every_opcode(arch: Arch) {
    let decoded = crate::agree(arch, valid_instructions(arch).into_iter());
    let seen: HashSet<_> = decoded.iter().map(|instruction| instruction.row.opcode).collect();
    let rows = Encoding::ALL.iter().flat_map(|encoding| encoding.rows());
    let missed = rows.filter(|row| row.archs.contains(arch) && !seen.contains(&row.opcode));
    assert_eq!(missed.map(|row| row.name).collect::<Vec<_>>(), [""; 0], "{arch:?}");
}

#[test]
fn every_opcode_of_every_architecture() {
    std::thread::scope(|scope| {
        Arch::ALL.map(|arch| scope.spawn(move || agrees_on_every_opcode(arch))).map(drop)
    });
}

#[test]
fn any_bytes_have_a_name_and_none_is_read_past_the_end() {
    let mut random = fastrand::Rng::with_seed(2);
    for arch in Arch::ALL.into_iter().cycle().take(200_000) {
        let bytes = random.u64(..).to_le_bytes();
        match isa::decode(arch, &bytes) {
            Ok(instruction) => {
                assert!(instruction.to_string().starts_with(&instruction.mnemonic()));
                let cut = &bytes[..instruction.size - 1];
                assert_eq!(isa::decode(arch, cut), Err(Invalid::Truncated));
            }
            Err(invalid) => assert!(!invalid.to_string().is_empty()),
        }
    }
}

#[test]
fn an_opcode_of_another_architecture_is_named_by_its_number() {
    let v_fmac_f32 = 0x7600_0000_u32.to_le_bytes();
    assert_eq!(isa::decode(Arch::Gfx900, &v_fmac_f32).unwrap_err().to_string(), "VOP2 opcode 59");
}

#[test]
fn the_scalar_unit_cannot_read_lds_directly() {
    assert!(llvm_mc(Arch::Gfx900, "-assemble", "s_mov_b32 s0, lds_direct").is_empty());
    let invalid = isa::decode(Arch::Gfx900, &0xbe80_00fe_u32.to_le_bytes()).unwrap_err();
    assert_eq!(invalid.to_string(), "s_mov_b32 with invalid operands");
}
