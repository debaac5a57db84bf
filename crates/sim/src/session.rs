//! Answers the requests of one program, none of which is trusted.

use std::io::{self, BufReader, IoSlice, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;

use gpu::{AgentId, CodeObjectId, CodeSource, EventKind};
use hsa_wire::layout::{PAGE, PINNED, SHARED, WINDOW_SIZE};
use hsa_wire::{Answer, Reply, Request, Status};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};

use crate::machine::Machine;
use crate::memory::{self, HostMemory, Memory, Owner, Right};
use crate::peer::{Direction, Peer};
use crate::process::{Process, State};
use crate::server::Shared;
use crate::target::Target;
use crate::{Refusal, loader, target};

/// The highest start of a window that stays within the addresses that a GPU can use.
const LAST_WINDOW: u64 = (1 << 47) - WINDOW_SIZE;
const DONE: Answer = Ok(Reply::Address(0));

/// Serves a program until it ends or breaks the protocol. Either way it sees its socket close.
pub fn serve(socket: Arc<UnixStream>, peer: Peer, process: &Process, shared: &Shared) {
    thread::scope(|scope| {
        let _ = start(&socket, peer, process, shared).and_then(|session| {
            let spawn = |_| {
                thread::Builder::new()
                    .name("gpu-waves".into())
                    .spawn_scoped(scope, || process.work())
            };
            // Fewer threads than were asked for will do, but there must be one.
            let mut workers = (0..process.config.threads.max(1)).map(spawn);
            if let Some(Err(error)) = workers.next() {
                return refuse(&socket, shared, lacking("the debugger", &error));
            }
            workers.for_each(drop);
            session.answer_requests(&socket)
        });
        process.shut_down();
    });
}

fn start<'a>(
    mut socket: &UnixStream,
    peer: Peer,
    process: &'a Process,
    shared: &Shared,
) -> io::Result<Session<'a>> {
    let file = memory::shared_file().inspect_err(|error| turn_away(socket, shared, error))?;
    send_file(socket, file.as_fd())?;
    let (window, xnack) = match Request::read(&mut socket)? {
        Request::Start { window: window @ ..=LAST_WINDOW, xnack }
            if window.is_multiple_of(PAGE) =>
        {
            (window, xnack)
        }
        _ => return Err(io::ErrorKind::InvalidData.into()),
    };
    if window == 0 {
        return refuse(socket, shared, lacking("the program", &"it has no room"));
    }
    let memory = Memory::new(window, file.as_fd(), process.config.agents, peer)
        .or_else(|error| refuse(socket, shared, lacking("the debugger", &error)))?;
    let memory = Arc::new(memory);
    let target = shared.target_for(peer, xnack).or_else(|cause| refuse(socket, shared, cause))?;
    if xnack || target.xnack {
        memory.host.unify();
    }
    let kernels_run = shared.kernels_run.clone();
    process.announce(EventKind::RuntimeLoaded, |state| {
        state.machine = Some(Machine::new(target.arch, memory.clone(), kernels_run));
        io::Result::Ok(())
    })?;
    Ok(Session { peer, process, target, memory })
}

/// The words for a start that the system's limits have prevented.
fn lacking(who: &str, cause: &dyn std::fmt::Display) -> String {
    format!(
        "{who} cannot start the simulated GPU: {cause}. That takes {} GiB of addresses (`ulimit -v` \
         and `-d`), a sparse file of {} GiB in memory (`-f`), threads (`-u`) and descriptors (`-n`)",
        WINDOW_SIZE >> 30,
        SHARED.end >> 30
    )
}

/// Answers a program's first request with why it gets no GPU.
fn refuse<T>(mut socket: &UnixStream, shared: &Shared, cause: String) -> io::Result<T> {
    shared.refusal.get_or_init(|| cause.clone());
    hsa_wire::write_answer(&mut socket, &Err((Status::OUT_OF_RESOURCES, cause)))?;
    Err(io::ErrorKind::Unsupported.into())
}

/// The same before that request: the answer follows a first byte that carries no file.
pub fn turn_away(mut socket: &UnixStream, shared: &Shared, error: &io::Error) {
    // A program that has gone needs no answer.
    let _ = socket.write_all(&[0]);
    let _ = refuse::<()>(socket, shared, lacking("the debugger", error));
}

fn send_file(socket: &UnixStream, file: BorrowedFd) -> io::Result<()> {
    let files = [file];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&files));
    rustix::net::sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

struct Session<'a> {
    peer: Peer,
    process: &'a Process,
    target: Target,
    memory: Arc<Memory>,
}

fn machine(state: &mut State) -> &mut Machine {
    state.machine.as_mut().expect("only the session ends its machine")
}

impl Session<'_> {
    fn answer_requests(&self, mut socket: &UnixStream) -> io::Result<()> {
        let mut requests = BufReader::new(socket);
        let (agents, architecture) = (self.process.config.agents.into(), self.target.to_string());
        let images = target::needs_images(self.peer);
        hsa_wire::write_answer(&mut socket, &Ok(Reply::Started { agents, architecture, images }))?;
        loop {
            let answer = match Request::read(&mut requests)? {
                Request::Start { .. } => return Err(io::ErrorKind::InvalidData.into()),
                Request::Allocate { pool, size } => self.allocate(pool, size),
                Request::Free { address } => self.free(address),
                Request::Copy { to, from, size } => self.copy(to, from, size),
                Request::CreateQueue { agent, packets } => self.create_queue(agent, packets),
                Request::DestroyQueue { queue } => self.destroy_queue(queue),
                Request::Ring => {
                    machine(&mut self.process.lock()).advance_queues();
                    continue;
                }
                Request::Pin { address, size } => self.pin(address, size, HostMemory::pin),
                Request::Unpin { address, size } => self.pin(address, size, HostMemory::unpin),
                Request::Available { agent } => self.memory.available(agent).map(Reply::Address),
                Request::Load { agent, image, size } => self.load(agent, image, size),
                Request::Unload { code_object } => self.unload(CodeObjectId(code_object)),
            };
            hsa_wire::write_answer(&mut socket, &answer)?;
        }
    }

    fn allocate(&self, pool: hsa_wire::Pool, size: u64) -> Answer {
        let address = self.memory.allocate(pool, size, Owner::Program)?;
        self.process.tell_checks(|checker| checker.allocated(address..address + size));
        Ok(Reply::Address(address))
    }

    fn free(&self, address: u64) -> Answer {
        let pages = self.memory.allocation(address).unwrap_or_default();
        self.process.tell_checks(|checker| checker.discarding(pages.clone()));
        if self.memory.free(address, Owner::Program) {
            self.process.tell_checks(|checker| checker.freed(pages));
            return DONE;
        }
        Err((
            Status::INVALID_ARGUMENT,
            format!("cannot free {address:#x}: no GPU allocation starts there"),
        ))
    }

    fn copy(&self, to: u64, from: u64, size: u64) -> Answer {
        const PIECE: u64 = 1 << 20;
        let refusal = |cause: String| -> Refusal {
            let text = format!("cannot copy {size} bytes from {from:#x} to {to:#x}: {cause}");
            (Status::INVALID_ARGUMENT, text)
        };
        let ours = |address, right| {
            let bytes =
                self.memory.is_in_window(address).then(|| self.memory.bytes(address, size, right));
            bytes
                .transpose()
                .map_err(|at| refusal(format!("the GPU has no such memory at {at:#x}")))
        };
        if size == 0 {
            return DONE;
        }
        let (to, from) = (to & !PINNED, from & !PINNED);
        self.process.tell_checks(|checker| checker.discarding(to..to.saturating_add(size)));
        let copied = match (ours(to, Right::Write)?, ours(from, Right::Reach)?) {
            (Some(to), Some(from)) => {
                memory::copy(to, from);
                Ok(())
            }
            (Some(to), None) => self.peer.transfer(Direction::FromPeer, from, to),
            (None, Some(from)) => self.peer.transfer(Direction::ToPeer, to, from),
            (None, None) => {
                let buffer: Vec<_> = (0..size.min(PIECE)).map(|_| 0.into()).collect();
                (0..size).step_by(PIECE as usize).try_for_each(|done| {
                    let piece = &buffer[..(size - done).min(PIECE) as usize];
                    self.peer.transfer(Direction::FromPeer, from.wrapping_add(done), piece)?;
                    self.peer.transfer(Direction::ToPeer, to.wrapping_add(done), piece)
                })
            }
        };
        copied.map_err(|error| refusal(format!("the host's memory is out of reach: {error}")))?;
        self.process.tell_checks(|checker| checker.copied(to, from..from.saturating_add(size)));
        DONE
    }

    fn create_queue(&self, agent: u64, packets: u64) -> Answer {
        if agent >= self.process.config.agents.into() {
            return Err(memory::no_agent(agent));
        }
        machine(&mut self.process.lock())
            .create_queue(AgentId(agent + 1), packets)
            .map(Reply::Address)
    }

    fn destroy_queue(&self, address: u64) -> Answer {
        let state = &mut *self.process.pause();
        let missing = || (Status::INVALID_QUEUE, format!("there is no queue at {address:#x}"));
        let id = machine(state).queue_at(address).ok_or_else(missing)?;
        if let Some(machine) = &mut state.machine {
            machine.destroy_queue(id, state.debugger.as_mut());
        }
        DONE
    }

    /// What the runtime allocated needs no pinning.
    fn pin(
        &self,
        address: u64,
        size: u64,
        change: fn(&HostMemory, u64, u64) -> Result<(), Refusal>,
    ) -> Answer {
        if !self.memory.is_in_window(address) {
            change(&self.memory.host, address, size)?;
        }
        DONE
    }

    fn load(&self, agent: u64, address: u64, size: u64) -> Answer {
        let refusal = |cause: &dyn std::fmt::Display| {
            let text =
                format!("cannot read the {size}-byte GPU code object at {address:#x}: {cause}");
            (Status::INVALID_CODE_OBJECT, text)
        };
        if size > loader::MAX_IMAGE_SIZE {
            return Err(refusal(&format_args!("the limit is {} bytes", loader::MAX_IMAGE_SIZE)));
        }
        let image = self.peer.read(address, size as usize).map_err(|error| refusal(&error))?;
        let (loaded, symbols) = loader::load(&self.memory, agent, self.target.arch, &image)?;
        if loaded.is_from_clang && target::requires_unified_memory(self.peer) {
            self.memory.host.unify();
        }
        self.process.announce(EventKind::CodeObjectsChanged, |state| {
            let bias = loaded.base;
            let id = machine(state).add_code_object(loaded, CodeSource::Memory { address, size });
            Ok(Reply::Loaded { code_object: id.0, bias, symbols })
        })
    }

    fn unload(&self, id: CodeObjectId) -> Answer {
        self.process.announce(EventKind::CodeObjectsChanged, |state| {
            machine(state).remove_code_object(id)
        })?;
        DONE
    }
}
