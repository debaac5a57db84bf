//! Code objects, the executables that they are loaded into, and their symbols.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};

use hsa_wire::{Reply, Request, Status, Symbol, SymbolKind};

use crate::abi::{Out, Result, call, iterate, require, unknown_attribute};
use crate::agent::Agent;

/// Everything in this chapter that has a handle.
#[derive(Default)]
pub struct Executables {
    last_handle: u64,
    /// The address and size of each image. It is not copied, so that a debugger finds it in its file.
    images: BTreeMap<u64, (u64, u64)>,
    executables: BTreeMap<u64, Executable>,
    symbols: BTreeMap<u64, LoadedSymbol>,
}

#[derive(Default)]
struct Executable {
    frozen: bool,
    code_objects: Vec<u64>,
}

struct LoadedSymbol {
    executable: u64,
    agent: u64,
    symbol: Symbol,
}

impl Executables {
    fn new_handle(&mut self) -> u64 {
        self.last_handle += 1;
        self.last_handle
    }

    fn unfrozen(&mut self, handle: u64) -> Result<&mut Executable> {
        let executable = self.executables.get_mut(&handle).ok_or(Status::INVALID_EXECUTABLE)?;
        if executable.frozen { Err(Status::FROZEN_EXECUTABLE) } else { Ok(executable) }
    }

    fn symbols_of(&self, executable: u64) -> Result<impl Iterator<Item = (&u64, &LoadedSymbol)>> {
        self.executables.get(&executable).ok_or(Status::INVALID_EXECUTABLE)?;
        Ok(self.symbols.iter().filter(move |(_, loaded)| loaded.executable == executable))
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_deserialize(
    image: u64,
    size: u64,
    _options: *const c_char,
    code_object: Out<u64>,
) -> Status {
    call(|runtime| {
        require(image != 0 && size != 0)?;
        let all = &mut runtime.objects().executables;
        let handle = all.new_handle();
        all.images.insert(handle, (image, size));
        code_object.set(handle)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_reader_create_from_memory(
    image: u64,
    size: u64,
    reader: Out<u64>,
) -> Status {
    hsa_code_object_deserialize(image, size, std::ptr::null(), reader)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_destroy(handle: u64) -> Status {
    call(|runtime| {
        runtime
            .objects()
            .executables
            .images
            .remove(&handle)
            .map(drop)
            .ok_or(Status::INVALID_CODE_OBJECT)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_reader_destroy(reader: u64) -> Status {
    match hsa_code_object_destroy(reader) {
        Status::INVALID_CODE_OBJECT => Status::INVALID_CODE_OBJECT_READER,
        status => status,
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_create_alt(
    profile: u32,
    _rounding: u32,
    options: *const c_char,
    executable: Out<u64>,
) -> Status {
    hsa_executable_create(profile, 0, options, executable)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_create(
    profile: u32,
    state: u32,
    _options: *const c_char,
    executable: Out<u64>,
) -> Status {
    const FULL_PROFILE: u32 = 1;
    call(|runtime| {
        require(profile <= FULL_PROFILE)?;
        let all = &mut runtime.objects().executables;
        let handle = all.new_handle();
        all.executables.insert(handle, Executable { frozen: state != 0, ..Executable::default() });
        executable.set(handle)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_load_code_object(
    executable: u64,
    agent: u64,
    code_object: u64,
    _options: *const c_char,
) -> Status {
    call(|runtime| {
        runtime.objects().executables.unfrozen(executable)?;
        let image = runtime.objects().executables.images.get(&code_object).copied();
        let (image, size) = image.ok_or(Status::INVALID_CODE_OBJECT)?;
        let load = Request::Load { agent: Agent::gpu(runtime, agent)?, image, size };
        let Reply::Loaded { code_object, bias, symbols } = runtime.ask(load)? else {
            return Err(Status::ERROR);
        };
        let uri = crate::debug_list::uri(image, size);
        runtime.objects().debug_list.add(code_object, bias, uri);
        let all = &mut runtime.objects().executables;
        all.unfrozen(executable)?.code_objects.push(code_object);
        for symbol in symbols {
            let handle = all.new_handle();
            all.symbols.insert(handle, LoadedSymbol { executable, agent, symbol });
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_load_agent_code_object(
    executable: u64,
    agent: u64,
    reader: u64,
    options: *const c_char,
    loaded: Out<u64>,
) -> Status {
    call(|runtime| {
        let is_reader = runtime.objects().executables.images.contains_key(&reader);
        match hsa_executable_load_code_object(executable, agent, reader, options) {
            Status::SUCCESS => loaded.offer(executable),
            Status::INVALID_CODE_OBJECT if !is_reader => Err(Status::INVALID_CODE_OBJECT_READER),
            status => Err(status),
        }
    })
}

/// What the loader accepted is valid.
#[unsafe(no_mangle)]
extern "C" fn hsa_executable_validate(executable: u64, faults: Out<u32>) -> Status {
    call(|runtime| runtime.objects().executables.symbols_of(executable).and_then(|_| faults.set(0)))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_freeze(executable: u64, _options: *const c_char) -> Status {
    call(|runtime| {
        runtime.objects().executables.unfrozen(executable)?.frozen = true;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_destroy(executable: u64) -> Status {
    call(|runtime| {
        let removed = {
            let all = &mut runtime.objects().executables;
            all.symbols.retain(|_, loaded| loaded.executable != executable);
            all.executables.remove(&executable).ok_or(Status::INVALID_EXECUTABLE)?
        };
        let unload = |code_object| {
            runtime.objects().debug_list.remove(code_object);
            runtime.ask(Request::Unload { code_object }).map(drop)
        };
        removed.code_objects.into_iter().try_for_each(unload)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_executable_get_symbol(
    executable: u64,
    _module: *const c_char,
    name: *const c_char,
    agent: u64,
    _call_convention: i32,
    symbol: Out<u64>,
) -> Status {
    // SAFETY: the arguments mean the same.
    unsafe { hsa_executable_get_symbol_by_name(executable, name, Some(&agent), symbol) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_executable_get_symbol_by_name(
    executable: u64,
    name: *const c_char,
    agent: Option<&u64>,
    symbol: Out<u64>,
) -> Status {
    call(|runtime| {
        require(!name.is_null())?;
        // SAFETY: the caller passes a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_bytes();
        let all = &runtime.objects().executables;
        let found = all.symbols_of(executable)?.find(|(_, loaded)| {
            agent.is_none_or(|&it| it == loaded.agent) && loaded.symbol.name.as_bytes() == name
        });
        symbol.set(*found.ok_or(Status::INVALID_SYMBOL_NAME)?.0)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_iterate_symbols(
    executable: u64,
    visit: Option<extern "C" fn(u64, u64, *mut c_void) -> Status>,
    data: *mut c_void,
) -> Status {
    call(|runtime| {
        let visit = visit.ok_or(Status::INVALID_ARGUMENT)?;
        let handles: Vec<u64> = runtime
            .objects()
            .executables
            .symbols_of(executable)?
            .map(|(&handle, _)| handle)
            .collect();
        iterate(handles, |symbol| visit(executable, symbol, data))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_symbol_get_info(symbol: u64, attribute: u32, value: Out) -> Status {
    use SymbolKind::{Kernel, Variable};
    const TYPE: u32 = 0;
    const NAME_LENGTH: u32 = 1;
    const NAME: u32 = 2;
    const VARIABLE_SIZE: u32 = 9;
    const IS_CONSTANT: u32 = 10;
    const KERNARG_SIZE: u32 = 11;
    const KERNARG_ALIGNMENT: u32 = 12;
    const GROUP_SIZE: u32 = 13;
    const PRIVATE_SIZE: u32 = 14;
    const STACK_GROWS: u32 = 15;
    const AGENT: u32 = 20;
    const VARIABLE_ADDRESS: u32 = 21;
    const KERNEL_OBJECT: u32 = 22;
    call(|runtime| {
        let all = &runtime.objects().executables;
        let LoadedSymbol { agent, symbol: Symbol { name, address, kind }, .. } =
            all.symbols.get(&symbol).ok_or(Status::INVALID_EXECUTABLE_SYMBOL)?;
        match (attribute, *kind) {
            (TYPE, _) => value.put(u32::from(matches!(kind, Kernel { .. }))),
            (NAME_LENGTH, _) => value.put(name.len() as u32),
            (NAME, _) => value.put_text(name, name.len()),
            (AGENT, _) => value.put(*agent),
            (VARIABLE_ADDRESS | KERNEL_OBJECT, _) => value.put(*address),
            (VARIABLE_SIZE, Variable { size, .. }) => value.put(size as u32),
            (IS_CONSTANT, _) => value.put(matches!(kind, Variable { is_constant: true, .. })),
            (KERNARG_ALIGNMENT, Kernel { .. }) => value.put(16u32),
            (STACK_GROWS, Kernel { stack_grows, .. }) => value.put(stack_grows),
            (KERNARG_SIZE, Kernel { arguments_size, .. }) => value.put(arguments_size as u32),
            (GROUP_SIZE, Kernel { local_size, .. }) => value.put(local_size as u32),
            (PRIVATE_SIZE, Kernel { private_size, .. }) => value.put(private_size as u32),
            _ => unknown_attribute("hsa_executable_symbol_get_info", attribute),
        }
    })
}
