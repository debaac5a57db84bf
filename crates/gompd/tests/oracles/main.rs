//! `libgompd.so` on conda-forge's libgomp 9 to 16, stripped, and against those builds' DWARF.

#[path = "../gompd/self_inspection.rs"]
mod self_inspection;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use gompd::{Devices, Global, Runtime};
use self_inspection::{assert_settings, build, check};
use testkit::Build;

/// The library with its debug information, which `make test-oracles` has installed.
fn original(version: u32) -> PathBuf {
    let folder = std::env::var("WAVEBREAK_ORACLES").expect("run this through `make test-oracles`");
    Path::new(&folder).join(format!("libgomp-{version}/lib/libgomp.so.1.0.0"))
}

fn strip(version: u32, to: &Path) {
    testkit::run(Command::new("strip").arg(original(version)).arg("-o").arg(to)).success();
}

fn libraries(program: &testkit::Program, folder: &Path) -> String {
    testkit::run(Command::new("ldd").arg(program.path()).env("LD_LIBRARY_PATH", folder)).success()
}

fn check_version(version: u32) {
    let folder = tempfile::tempdir().unwrap();
    let stripped = folder.path().join("libgomp.so.1");
    strip(version, &stripped);
    let answers = build("answers.c", "");
    assert!(libraries(&answers, folder.path()).contains(stripped.to_str().unwrap()));

    assert_settings(&check(&answers, Some(folder.path())), version);
    check(&build("lifetimes.c", ""), Some(folder.path()));
    check_layout(version, &stripped);
}

/// A process that has loaded nothing of libgomp's but the stripped library, and waits for input.
struct Waiting {
    memory: File,
    r_debug: u64,
}

impl gompd::Program for Waiting {
    fn read(&self, address: u64, buffer: &mut [u8]) -> gompd::Result<()> {
        self.memory.read_exact_at(buffer, address).map_err(|_| ompd_abi::Rc::ERROR)
    }

    fn symbol(&self, name: &str, _: Option<gompd::NativeId>) -> Option<u64> {
        (name == "_r_debug").then_some(self.r_debug)
    }
}

fn exported(library: &Path, name: &str) -> u64 {
    let symbols = testkit::run(Command::new("nm").arg("-D").arg(library)).success();
    let line = symbols.lines().find(|line| line.contains(&format!(" {name}@"))).unwrap();
    u64::from_str_radix(line.split(' ').next().unwrap(), 16).unwrap()
}

fn check_layout(version: u32, stripped: &Path) {
    let mut command = Command::new(Build::new("loader.c").compile().path());
    let mut child =
        command.arg(stripped).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let [r_debug, bias] = [(); 2].map(|()| lines.next().unwrap().unwrap().parse::<u64>().unwrap());
    let memory = File::open(format!("/proc/{}/mem", child.id())).unwrap();
    let program = Waiting { memory, r_debug };
    let runtime = Runtime::discover(&program).unwrap();
    let devices =
        Devices::find(&program, bias + exported(stripped, "omp_target_is_present")).unwrap();
    assert!(child.wait().unwrap().success());

    let in_device = |member| format!("&((struct gomp_device_descr *) 0)->{member}");
    let mut ours = vec![
        ("&num_devices_openmp".into(), Some(devices.count - bias)),
        ("&'target.c'::devices".into(), Some(devices.first - bias)),
        ("sizeof (struct gomp_device_descr)".into(), Some(devices.size)),
        (in_device("lock"), Some(devices.lock)),
        (in_device("mem_map"), Some(devices.tree)),
    ];
    for (field, offset) in runtime.layout().fields() {
        ours.push(match field.name() {
            (structure, Some(member)) => {
                (format!("&((struct {structure} *) 0)->{member}"), Some(offset))
            }
            (structure, None) => (format!("sizeof (struct {structure})"), Some(offset)),
        });
    }
    for &global in Global::ALL {
        ours.push((
            format!("&{}", global.symbol()),
            runtime.layout().global(global).map(|address| address - bias),
        ));
    }
    let mut gdb = Command::new("gdb");
    gdb.args(["-batch", "-nx"]).arg(original(version));
    for (expression, _) in &ours {
        gdb.args([
            "-ex",
            &format!("echo \\n{expression}="),
            "-ex",
            &format!("output (long) {expression}"),
        ]);
    }
    // gdb prints nothing for a variable that this version lacks.
    let text = |(expression, value): &(String, Option<u64>)| {
        format!("{expression}={}", value.map(|value| value.to_string()).unwrap_or_default())
    };
    let theirs = testkit::run(&mut gdb).stdout;
    assert_eq!(
        ours.iter().map(text).collect::<Vec<_>>(),
        theirs.lines().skip(1).collect::<Vec<_>>()
    );
}

macro_rules! versions {
    ($($name:ident $version:literal)*) => {$(
        #[test]
        fn $name() {
            check_version($version);
        }
    )*};
}

versions!(libgomp_9 9 libgomp_10 10 libgomp_11 11 libgomp_12 12 libgomp_13 13 libgomp_14 14 libgomp_15 15 libgomp_16 16);

/// As in a Python wheel, whose copy has another soname.
#[test]
fn a_renamed_libgomp() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("wheel");
    let renamed = folder.join("libgomp-a.so");
    std::fs::create_dir_all(&folder).unwrap();
    strip(13, &renamed);
    let mut bytes = std::fs::read(&renamed).unwrap();
    let soname = bytes.windows(13).position(|window| window == b"libgomp.so.1\0").unwrap();
    bytes[soname..][..12].copy_from_slice(b"libgomp-a.so");
    std::fs::write(&renamed, bytes).unwrap();

    let answers = build("answers.c", &format!("-Wl,--as-needed {}", renamed.display()));
    assert!(!libraries(&answers, &folder).contains("libgomp.so"));
    assert_settings(&check(&answers, Some(&folder)), 13);
}
