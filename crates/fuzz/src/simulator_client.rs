//! Speaks to the simulator in the shim's place.
//!
//! The simulator serves only a descendant, and reads and writes its memory. So `stand_in.c` makes
//! each connection from a new process, hands it over, and does nothing more.

use std::cell::RefCell;
use std::fs::File;
use std::io::{IoSliceMut, Read, Write};
use std::mem::{MaybeUninit, offset_of};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};

use gpu::Backend;
use hsa_wire::layout::{PAGE, Queue};
use hsa_wire::{Answer, Reply, Request, SOCKET_VARIABLE};
use isa::Arch;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use sim::Simulator;
use testkit::Build;

use crate::fixtures;

pub const WINDOW: u64 = 1 << 40;
/// The stand-in's spare memory.
pub const HOST: u64 = 0x1000_0000;
pub const HOST_SIZE: u64 = 1 << 20;

struct Server {
    simulator: Simulator,
    stand_in: Child,
    control: UnixStream,
}

thread_local!(static SERVER: RefCell<Server> = Server::start().into());

impl Server {
    fn start() -> Self {
        let mut simulator = Simulator::new(sim::Config { agents: 2, ..Default::default() });
        let variables = simulator.launch_environment(&[], &|name| std::env::var_os(name)).unwrap();
        let (_, socket) = variables.iter().find(|(name, _)| name == SOCKET_VARIABLE).unwrap();
        let flags = format!("-DHOST={HOST} -DHOST_SIZE={HOST_SIZE}");
        let program =
            Build::new(fixtures::path("fuzz/programs/stand_in.c")).flags(&flags).compile();
        let (control, theirs) = UnixStream::pair().unwrap();
        let stand_in =
            Command::new(program.path()).arg(socket).stdin(OwnedFd::from(theirs)).spawn();
        Self { simulator, stand_in: stand_in.unwrap(), control }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.control.shutdown(Shutdown::Both);
        let _ = self.stand_in.wait();
    }
}

fn receive_file(socket: &UnixStream, bytes: &mut [u8]) -> OwnedFd {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut control, parts) =
        (RecvAncillaryBuffer::new(&mut space), &mut [IoSliceMut::new(bytes)]);
    let receive = || rustix::net::recvmsg(socket, parts, &mut control, RecvFlags::CMSG_CLOEXEC);
    rustix::io::retry_on_intr(receive).unwrap();
    let Some(RecvAncillaryMessage::ScmRights(mut files)) = control.drain().next() else {
        panic!("the connection has failed")
    };
    files.next().unwrap()
}

pub struct Client {
    socket: UnixStream,
    shared: File,
    host: File,
}

impl Client {
    /// Starts a session with a GPU of this kind.
    pub fn start(arch: Arch, xnack: bool) -> Self {
        let mut pid = [0; 4];
        let socket = SERVER.with_borrow_mut(|Server { simulator, control, .. }| {
            simulator.launch_environment(&[arch.name().into()], &|_| None).unwrap();
            control.write_all(&[0]).unwrap();
            UnixStream::from(receive_file(control, &mut pid))
        });
        let host =
            File::options().write(true).open(format!("/proc/{}/mem", i32::from_le_bytes(pid)));
        let shared = receive_file(&socket, &mut [0]).into();
        let client = Self { socket, shared, host: host.unwrap() };
        client.ask(Request::Start { window: WINDOW, xnack }).unwrap();
        client
    }

    pub fn send(&self, bytes: &[u8]) {
        (&self.socket).write_all(bytes).unwrap();
    }

    /// Fails unless the simulator answers.
    pub fn ask(&self, request: Request) -> Answer {
        self.send(&request.encode());
        if request == Request::Ring {
            return Ok(Reply::Address(0));
        }
        hsa_wire::read_answer(&mut &self.socket).unwrap()
    }

    /// The address of what `request` has made.
    pub fn make(&self, request: Request) -> Option<u64> {
        let Ok(Reply::Address(address @ 1..)) = self.ask(request) else { return None };
        Some(address)
    }

    pub fn load(&self, image: &[u8]) -> Answer {
        let image = &image[..image.len().min(HOST_SIZE as usize)];
        self.host.write_all_at(image, HOST).unwrap();
        self.ask(Request::Load { agent: 0, image: HOST, size: image.len() as u64 })
    }

    /// Does nothing outside the shared memory.
    pub fn store(&self, address: u64, bytes: &[u8]) {
        let _ = self.shared.write_all_at(bytes, address.wrapping_sub(WINDOW));
    }

    /// Puts a packet in a queue's next slot. Tells whether it was done after a few round trips, which
    /// is all the time that it gets, since a kernel need not end.
    pub fn submit(&self, queue: u64, packet: [u32; 16]) -> bool {
        let read_index = || {
            let mut bytes = [0; 8];
            let at = queue - WINDOW + offset_of!(Queue, read_index) as u64;
            self.shared.read_exact_at(&mut bytes, at).unwrap();
            u64::from_le_bytes(bytes)
        };
        let before = read_index();
        self.store(queue + PAGE + before % 64 * 64, packet.map(u32::to_le_bytes).as_flattened());
        self.send(&Request::Ring.encode());
        (0..20).any(|_| self.ask(Request::Available { agent: 0 }).is_ok() && read_index() != before)
    }
}

impl Drop for Client {
    /// The simulator closes its end once all the session's threads have ended.
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Write);
        let _ = self.socket.read_to_end(&mut Vec::new());
    }
}

/// A packet that runs two workgroups of two waves each.
pub fn dispatch(kernel: u64, arguments: u64) -> [u32; 16] {
    let [kernel, arguments] = [kernel, arguments].map(|it| [it as u32, (it >> 32) as u32]);
    let sizes = [2, 0x1_0046, 1, 140, 1, 1, 256, 0];
    [&sizes[..], &kernel, &arguments, &[0; 4]].concat().try_into().unwrap()
}
