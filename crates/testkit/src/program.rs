//! Builds a test program once per source and flags, and finds its marked lines.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

/// How to compile one source file. The compiler follows from its extension, and `-g` is on.
#[derive(Clone, Debug, Hash)]
pub struct Build {
    source: PathBuf,
    compiler: String,
    flags: Vec<String>,
}

impl Build {
    /// Starts from `source`, which is absolute or in the tested crate's `tests/programs`.
    pub fn new(source: impl AsRef<Path>) -> Self {
        let source = Path::new("tests/programs").join(source);
        let source = source.canonicalize().unwrap_or_else(|e| panic!("{}: {e}", source.display()));
        let compiler = match source.extension().and_then(|extension| extension.to_str()) {
            Some("cpp") => "g++",
            Some("f90") => "gfortran",
            _ => "gcc",
        };
        Self { source, compiler: compiler.into(), flags: vec!["-g".into()] }
    }

    /// Uses another compiler, with any flags that must come before the source.
    pub fn compiler(mut self, compiler: &str) -> Self {
        self.compiler = compiler.into();
        self
    }

    /// Adds flags, separated by spaces.
    pub fn flags(mut self, flags: &str) -> Self {
        self.flags.extend(crate::retarget(flags).split_whitespace().map(String::from));
        self
    }

    /// Adds GCC's flags for OpenMP offloading to `architecture`.
    pub fn offload(self, architecture: &str) -> Self {
        self.flags("-no-pie -fopenmp -foffload=amdgcn-amdhsa -foffload-options=-lm -lm")
            .flags(&format!("-foffload-options=-march={architecture}"))
    }

    /// Uses clang, with its flags for OpenMP offloading to `architecture`. Without the option for the
    /// linker, it crashes at -O0. Debian's device libraries predate gfx942.
    pub fn clang_offload(self, architecture: &str) -> Self {
        let runtime = crate::run(Command::new("llvm-config-19").arg("--libdir")).success();
        let libraries = match crate::retarget(architecture).as_str() {
            "gfx942" => "-nogpulib -lomptarget.devicertl".into(),
            _ => format!("--rocm-device-lib-path={}", device_libraries()),
        };
        self.compiler("clang-19")
            .flags(&format!(
                "-fopenmp --offload-arch={architecture} {libraries} -Wl,-rpath,{runtime}"
            ))
            .flags("-Wl,--opt-level=O2 -lm")
    }

    /// Adds GCC's flags for OpenMP on the host alone.
    pub fn openmp(self) -> Self {
        self.flags("-fopenmp -foffload=disable")
    }

    /// Compiles, unless an earlier test built the same thing.
    #[track_caller]
    pub fn compile(self) -> Program {
        let text = fs::read_to_string(&self.source).unwrap();
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        hash_with_headers(&self.source, &mut hasher);
        let folder = cache_folder().join(format!("{:016x}", hasher.finish()));
        fs::create_dir_all(&folder).unwrap();
        let path = folder.join(self.source.file_stem().unwrap());

        let lock = File::create(folder.join(".lock")).unwrap();
        lock.lock().unwrap();
        let built = folder.join(".built");
        if !built.exists() {
            let mut words = self.compiler.split(' ');
            let mut command = Command::new(words.next().unwrap());
            command.args(words);
            command.current_dir(&folder).arg(&self.source).args(&self.flags).arg("-o").arg(&path);
            crate::run(&mut command).success();
            File::create(built).unwrap();
        }
        Program { path, source: self.source, text }
    }
}

/// Takes in a source file, and the headers beside it that it includes.
fn hash_with_headers(source: &Path, hasher: &mut impl Hasher) {
    let text = fs::read_to_string(source).unwrap();
    // Debuggers warn of a source that is newer than its program.
    (&text, source.metadata().unwrap().modified().unwrap()).hash(hasher);
    let names = text.lines().filter_map(|line| line.strip_prefix("#include \"")?.split('"').next());
    for header in names.map(|name| source.with_file_name(name)).filter(|path| path.is_file()) {
        hash_with_headers(&header, hasher);
    }
}

/// The folder of AMD's device libraries.
pub fn device_libraries() -> String {
    let files = crate::run(Command::new("dpkg").args(["-L", "rocm-device-libs"])).success();
    let library = files.lines().find(|file| file.ends_with("/ocml.bc")).unwrap();
    Path::new(library).parent().unwrap().display().to_string()
}

/// Beside the test binary's `deps` folder, so that `cargo clean` removes it.
fn cache_folder() -> PathBuf {
    let test_binary = std::env::current_exe().unwrap();
    test_binary.ancestors().nth(2).unwrap().join("test-programs")
}

/// A compiled program or library.
#[derive(Clone, Debug)]
pub struct Program {
    path: PathBuf,
    source: PathBuf,
    text: String,
}

impl Program {
    /// A program of the system's, which has no source here.
    pub fn installed(path: &str) -> Self {
        Self { path: path.into(), source: PathBuf::new(), text: String::new() }
    }

    /// The compiled file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The source file.
    pub fn source(&self) -> &Path {
        &self.source
    }

    /// The number of the line that ends in the comment `mark: NAME`.
    #[track_caller]
    pub fn line(&self, mark: &str) -> u32 {
        let comment = format!("mark: {mark}");
        let index = self.text.lines().position(|line| line.ends_with(&comment));
        index.unwrap_or_else(|| panic!("no `{comment}` in {}", self.source.display())) as u32 + 1
    }

    /// That line as `FILE:LINE`.
    #[track_caller]
    pub fn at(&self, mark: &str) -> String {
        format!("{}:{}", self.source.file_name().unwrap().display(), self.line(mark))
    }
}
