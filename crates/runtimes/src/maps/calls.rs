//! The calls with which a program maps, allocates and frees device memory.

use symbols::LoadedModule;

use super::{Clause, Item, Memory, Role, Tables, items};
use crate::is_library;

/// What a construct does with its items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// It maps them for one kernel.
    Launch,
    /// It maps them until the thread's next [`Call::Close`].
    Open,
    /// It maps them.
    Enter,
    /// It unmaps them.
    Exit,
    /// It copies them.
    Update,
}

/// A directive that has items, or a routine that does the same for one.
#[derive(Clone, Debug)]
pub struct Construct {
    /// What it does.
    pub action: Action,
    /// To what.
    pub items: Vec<Item>,
    /// OpenMP's number for the device, unless it is the default one. The host's is past the last.
    pub device: Option<u32>,
    /// Its line, if the compiler passed that.
    pub line: Option<u32>,

    /// Whether it may take effect after the call has returned.
    pub is_deferred: bool,
    /// Whether mappers add items that are not listed.
    pub has_mappers: bool,
    /// How many arguments libgomp packs into one block, and where their kinds are.
    packed: Option<(u64, u64)>,
}

/// A call that allocates, as far as its arguments tell.
#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    /// OpenMP's number for the device, if one is named.
    pub device: Option<u32>,
    /// Whether kernels that were launched earlier may still use that memory as something else.
    pub is_stream_ordered: bool,
    /// Where the address is stored, unless it is returned.
    result: Option<u64>,
    /// The size is this, times the pitch that is stored there if there is one.
    size: u64,
    pitch: Option<u64>,
}

/// What a call is about to do.
#[derive(Clone, Debug)]
pub enum Call {
    /// It maps, unmaps or copies.
    Construct(Construct),
    /// It ends the thread's innermost data region.
    Close,
    /// It allocates.
    Allocate(Allocation),
    /// It frees the allocation at this address.
    Free(u64),
    /// It copies between these two addresses, whatever is mapped to either.
    Copy([u64; 2]),
    /// It puts work on one of OpenACC's queues, to be done after the table has changed again.
    Enqueue,
}

/// How a function takes its arguments.
#[derive(Clone, Copy, Debug)]
enum Signature {
    /// The count, addresses, sizes and kinds, from this argument on.
    Gcc(Action, usize),
    /// The same, with flags that may make it an exit.
    GccEnterOrExit,
    Clang(Action),
    ClangKernel,
    /// A host address, with its size in this argument, and whether it is copied to and from.
    Routine(Action, Option<usize>, [bool; 2]),
    Close,
    /// The size, and then the device if this is set.
    Malloc(bool),
    HipMalloc,
    HipMallocInStream,
    HipMallocPitch,
    HipMalloc3d,
    Free,
    Copy,
    Enqueue,
}

/// A function of a runtime's that is worth stopping at.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    /// Its name, or for a directive what the program calls that.
    pub title: &'static str,
    /// Whether it is OpenACC's.
    pub is_openacc: bool,
    signature: Signature,
}

/// Each signature, with a directive's title, and the functions that have it.
const FUNCTIONS: &[(Signature, Option<&str>, &str)] = {
    use Action::*;
    use Signature::*;
    &[
        (Gcc(Launch, 2), Some("target"), "GOMP_target_ext"),
        (Gcc(Open, 1), Some("target data"), "GOMP_target_data_ext"),
        (Close, Some("target data"), "GOMP_target_end_data"),
        (GccEnterOrExit, Some("target enter data"), "GOMP_target_enter_exit_data"),
        (Gcc(Update, 1), Some("target update"), "GOMP_target_update_ext"),
        (Gcc(Launch, 2), Some("acc compute"), "GOACC_parallel_keyed"),
        (Gcc(Open, 1), Some("acc data"), "GOACC_data_start"),
        (Close, Some("acc data"), "GOACC_data_end"),
        (Gcc(Enter, 1), Some("acc enter data"), "GOACC_enter_data"),
        (Gcc(Exit, 1), Some("acc exit data"), "GOACC_exit_data"),
        (Gcc(Enter, 1), Some("acc declare"), "GOACC_declare"),
        (Gcc(Update, 1), Some("acc update"), "GOACC_update"),
        (ClangKernel, Some("target"), "__tgt_target_kernel"),
        (
            Clang(Enter),
            Some("target data"),
            "__tgt_target_data_begin_mapper __tgt_target_data_begin_nowait_mapper",
        ),
        (
            Clang(Exit),
            Some("target data"),
            "__tgt_target_data_end_mapper __tgt_target_data_end_nowait_mapper",
        ),
        (
            Clang(Update),
            Some("target update"),
            "__tgt_target_data_update_mapper __tgt_target_data_update_nowait_mapper",
        ),
        (Routine(Enter, Some(1), [true, false]), None, "acc_copyin acc_copyin_async"),
        (Routine(Enter, Some(1), [false; 2]), None, "acc_create acc_create_async"),
        (Routine(Enter, Some(2), [false; 2]), None, "acc_map_data omp_target_associate_ptr"),
        (
            Routine(Exit, Some(1), [false, true]),
            None,
            "acc_copyout acc_copyout_async acc_copyout_finalize acc_copyout_finalize_async",
        ),
        (
            Routine(Exit, Some(1), [false; 2]),
            None,
            "acc_delete acc_delete_async acc_delete_finalize acc_delete_finalize_async",
        ),
        (Routine(Exit, None, [false; 2]), None, "acc_unmap_data omp_target_disassociate_ptr"),
        (
            Routine(Update, Some(1), [true, false]),
            None,
            "acc_update_device acc_update_device_async",
        ),
        (Malloc(true), None, "omp_target_alloc llvm_omp_target_alloc_device"),
        (Malloc(false), None, "acc_malloc"),
        (HipMalloc, None, "hipMalloc hipMallocManaged hipExtMallocWithFlags hipHostMalloc"),
        (HipMallocInStream, None, "hipMallocAsync hipMallocFromPoolAsync"),
        (HipMallocPitch, None, "hipMallocPitch"),
        (HipMalloc3d, None, "hipMalloc3D"),
        (
            Free,
            None,
            "omp_target_free llvm_omp_target_free_device acc_free hipFree hipHostFree hipFreeAsync",
        ),
        (
            Copy,
            None,
            "omp_target_memcpy omp_target_memcpy_async omp_target_memcpy_rect \
             omp_target_memcpy_rect_async",
        ),
        (Enqueue, None, "GOMP_OFFLOAD_openacc_async_exec GOMP_OFFLOAD_openacc_async_dev2host"),
        (
            Copy,
            None,
            "acc_memcpy_to_device acc_memcpy_to_device_async acc_memcpy_from_device \
             acc_memcpy_from_device_async",
        ),
    ]
};

/// The functions of this kind in `loaded`, with their addresses.
pub fn functions_of(loaded: &LoadedModule, is_executable: bool) -> Vec<(u64, Function)> {
    if !Tables::are_in(loaded, is_executable)
        && !is_library(&loaded.module, &["libamdhip64", "libgomp-plugin-gcn"])
    {
        return Vec::new();
    }
    let mut found = Vec::new();
    for &(signature, title, names) in FUNCTIONS {
        for name in names.split(' ') {
            let is_openacc = name.starts_with("acc_") || name.starts_with("GOACC_");
            let function = Function { title: title.unwrap_or(name), is_openacc, signature };
            let symbol = loaded.module.symbols_named(name).pop();
            found.extend(symbol.map(|symbol| (loaded.to_loaded(symbol.address), function)));
        }
    }
    found
}

impl Function {
    /// Its title where it is called for the directive `text`, since clang has one pair for three.
    pub fn title_in(&self, text: &str) -> &'static str {
        let has = |word| text.split_whitespace().any(|it| it == word);
        match self.signature {
            Signature::Clang(Action::Enter) if has("enter") => "target enter data",
            Signature::Clang(Action::Exit) if has("exit") => "target exit data",
            _ => self.title,
        }
    }

    /// Whether it takes effect only when the kernels that were launched before have ended.
    pub fn waits(&self) -> bool {
        self.title.starts_with("hip")
    }

    /// Whether it runs a kernel.
    pub fn launches(&self) -> bool {
        matches!(self.signature, Signature::Gcc(Action::Launch, _) | Signature::ClangKernel)
    }

    /// Whether it maps or allocates for longer than it runs, or ends that.
    pub fn has_lasting_effect(&self) -> bool {
        use Signature::{Clang, Copy, Enqueue, Gcc, Routine};
        !self.launches()
            && !matches!(
                self.signature,
                Gcc(Action::Update, _)
                    | Clang(Action::Update)
                    | Routine(Action::Update, ..)
                    | Copy
                    | Enqueue
            )
    }

    /// Reads a call of it from the six registers for arguments, and the stack at its first instruction.
    pub fn call(&mut self, memory: &dyn Memory, registers: [u64; 6], stack: u64) -> Option<Call> {
        const NOWAIT: u64 = 1;
        const EXIT: u64 = 2;
        let [_, seventh, eighth, ninth] = memory.words(stack)?;
        let [first, second, third, fourth, fifth, sixth] = registers;
        let plain = |action, items| Construct {
            action,
            items,
            device: None,
            line: None,

            is_deferred: false,
            has_mappers: false,
            packed: None,
        };
        let device = |number: u64| Some(number as u32).filter(|&number| number as i32 != -1);
        let gcc = |action, at: usize| {
            let arguments = *registers[at..].first_chunk()?;
            let packs = matches!(action, Action::Launch | Action::Open | Action::Enter);
            let packed = packs.then_some((arguments[0], arguments[3]));
            // OpenACC has inverted flags there, of which the lowest asks for the host.
            let device =
                if self.is_openacc { (first & 1 == 0).then_some(u32::MAX) } else { device(first) };

            Some(Construct { packed, device, ..plain(action, items::of_gcc(memory, arguments)?) })
        };
        let clang = |action, arguments, mappers| {
            // An `ident_t` ends in ";file;function;line;column;;".
            let line = || {
                memory.text(memory.word(first.checked_add(16)?)?)?.rsplit(';').nth(3)?.parse().ok()
            };
            let line = line().filter(|&line| line != 0);
            Some(Construct {
                line,
                device: device(second),
                has_mappers: mappers != 0,
                ..plain(action, items::of_clang(memory, arguments)?)
            })
        };
        let stored = |size, pitch| Allocation {
            device: None,
            is_stream_ordered: matches!(self.signature, Signature::HipMallocInStream),
            result: Some(first),
            size,
            pitch,
        };
        let allocation = match self.signature {
            Signature::Gcc(action, at) => {
                let is_deferred =
                    !self.is_openacc && action == Action::Launch && seventh & NOWAIT != 0;
                return Some(Call::Construct(Construct { is_deferred, ..gcc(action, at)? }));
            }
            Signature::GccEnterOrExit => {
                let action = if sixth & EXIT != 0 { Action::Exit } else { Action::Enter };
                if action == Action::Exit {
                    self.title = "target exit data";
                }
                return Some(Call::Construct(Construct {
                    is_deferred: sixth & NOWAIT != 0,
                    ..gcc(action, 1)?
                }));
            }
            Signature::Clang(action) => {
                let arguments = [third & 0xffff_ffff, fourth, fifth, sixth, seventh];
                return clang(action, arguments, ninth).map(Call::Construct);
            }
            Signature::ClangKernel => {
                let [version_and_count, bases, starts, sizes, types, _, mappers] =
                    memory.words(sixth)?;
                let arguments = [version_and_count >> 32, bases, starts, sizes, types];
                return clang(Action::Launch, arguments, mappers).map(Call::Construct);
            }
            Signature::Routine(action, size, [to, from]) => {
                let host = first..first.checked_add(size.map_or(1, |at| registers[at]))?;
                let clause = Clause { to, from, is_implicit: false };
                return Some(Call::Construct(plain(
                    action,
                    vec![Item { index: 0, host, role: Role::Data, clause }],
                )));
            }
            Signature::Enqueue => return Some(Call::Enqueue),
            Signature::Close => return Some(Call::Close),
            Signature::Free => return Some(Call::Free(first)),
            Signature::Copy => return Some(Call::Copy([first, second])),
            Signature::Malloc(names_device) => Allocation {
                device: names_device.then_some(second as u32),
                result: None,
                ..stored(first, None)
            },
            Signature::HipMalloc | Signature::HipMallocInStream => stored(second, None),
            Signature::HipMallocPitch => stored(fourth, Some(second)),
            Signature::HipMalloc3d => stored(eighth.checked_mul(ninth)?, first.checked_add(8)),
        };
        Some(Call::Allocate(allocation))
    }
}

impl Construct {
    /// The bytes of the call's arguments to change, so that libgomp leaves gaps between the items.
    pub fn spacing(&self, memory: &dyn Memory) -> Vec<(u64, u8)> {
        let changes = self
            .packed
            .and_then(|(count, kinds)| items::spacing(memory, &self.items, count, kinds));
        changes.unwrap_or_default()
    }

    /// The size of the table at the start of libgomp's block, which has each argument's address.
    pub fn table_size(&self) -> u64 {
        self.packed.filter(|_| self.action == Action::Launch).map_or(0, |(count, _)| 8 * count)
    }
}

impl Allocation {
    /// What was allocated, now that the call has returned `returned`.
    pub fn outcome(&self, memory: &dyn Memory, returned: u64) -> Option<std::ops::Range<u64>> {
        let start = match self.result {
            Some(at) => memory.word(at).filter(|_| returned as u32 == 0)?,
            None => returned,
        };
        let size = self.size.checked_mul(self.pitch.map_or(Some(1), |at| memory.word(at))?)?;
        (start != 0 && size != 0).then_some(start..start.checked_add(size)?)
    }
}
