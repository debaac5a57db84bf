//! Bad requests, packets and code objects get an error, and the simulator goes on.

use std::fs::File;
use std::io::{IoSliceMut, Read, Write};
use std::mem::{MaybeUninit, offset_of};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::os::unix::net::{SocketAddr, UnixStream};

use gpu::Backend;
use hsa_wire::layout::{self, DEVICE};
use hsa_wire::{Answer, Pool, Reply, Request, SOCKET_VARIABLE, Status};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use sim::{Config, Simulator};

use crate::harness::{SUM, command_on, image_of, in_own_process, inherited, scenarios};

const WINDOW: u64 = 1 << 40;

fn connect(name: &std::ffi::OsStr) -> UnixStream {
    UnixStream::connect_addr(&SocketAddr::from_abstract_name(name.as_bytes()).unwrap()).unwrap()
}

/// Speaks the protocol by hand.
struct Client {
    socket: UnixStream,
    shared: File,
}

impl Client {
    fn connect() -> Self {
        let socket = connect(&std::env::var_os(SOCKET_VARIABLE).unwrap());
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        rustix::net::recvmsg(
            &socket,
            &mut [IoSliceMut::new(&mut [0])],
            &mut control,
            RecvFlags::empty(),
        )
        .unwrap();
        let Some(RecvAncillaryMessage::ScmRights(mut files)) = control.drain().next() else {
            panic!()
        };
        Self { socket, shared: files.next().unwrap().into() }
    }

    fn start() -> Self {
        let mut client = Self::connect();
        let started = Reply::Started {
            agents: 1,
            architecture: "gfx906:sramecc+:xnack-".into(),
            images: false,
        };
        assert_eq!(client.ask(Request::Start { window: WINDOW, xnack: false }), Ok(started));
        client
    }

    fn ask(&mut self, request: Request) -> Answer {
        self.socket.write_all(&request.encode()).unwrap();
        hsa_wire::read_answer(&mut self.socket).unwrap()
    }

    fn make(&mut self, request: Request) -> u64 {
        let Ok(Reply::Address(address)) = self.ask(request) else { panic!("{request:?}") };
        address
    }

    fn load(&mut self, image: &[u8]) -> Answer {
        self.ask(Request::Load { agent: 0, image: image.as_ptr() as u64, size: image.len() as u64 })
    }
}

/// Runs `body` in a descendant, and then a real program on the same simulator.
fn as_client(body: impl FnOnce()) {
    let program = scenarios();
    let mut simulator = Simulator::new(Config::default());
    in_own_process(|test| command_on(&mut simulator, test), body);
    assert_eq!(testkit::run(command_on(&mut simulator, program.path()).arg("sum")).success(), SUM);
    assert!(simulator.kernels_run() >= Some(1));
}

#[test]
fn shared_structures_have_amds_layout() {
    use layout::{Packet, Queue, Signal};
    assert_eq!(
        [size_of::<Signal>(), offset_of!(Signal, value), offset_of!(Signal, queue)],
        [64, 8, 48]
    );
    assert_eq!(
        [size_of::<Packet>(), offset_of!(Packet, kernel), offset_of!(Packet, completion)],
        [64, 32, 56]
    );
    assert_eq!(
        [offset_of!(Queue, id), offset_of!(Queue, write_index), offset_of!(Queue, local_aperture)],
        [32, 56, 64]
    );
    assert_eq!([offset_of!(Queue, read_index), offset_of!(Queue, doorbell)], [128, 256]);
}

#[test]
fn a_process_that_is_no_descendant_is_turned_away() {
    let mut simulator = Simulator::new(Config::default());
    let variables = simulator.launch_environment(&[], &inherited).unwrap();
    let (_, name) = variables.iter().find(|(name, _)| name == SOCKET_VARIABLE).unwrap();
    assert_eq!(connect(name).read(&mut [0]).unwrap(), 0);
}

#[test]
fn garbage_ends_only_its_own_connection() {
    as_client(|| {
        let garbage = [0xa5; Request::SIZE];
        let start = |window| Request::Start { window, xnack: false }.encode();
        for (client, bytes) in [
            (Client::connect as fn() -> Client, garbage),
            (Client::connect, start(u64::MAX - 4095)),
            (Client::connect, start(WINDOW + 1)),
            (Client::connect, Request::Free { address: 0 }.encode()),
            (Client::start, garbage),
            (Client::start, start(WINDOW)),
        ] {
            let mut client = client();
            assert!(client.shared.set_len(0).is_err(), "the shared memory is not sealed");
            client.socket.write_all(&bytes).unwrap();
            assert_eq!(client.socket.read(&mut [0]).unwrap(), 0);
        }
    });
}

#[test]
fn impossible_requests_get_hsas_errors() {
    as_client(|| {
        use Request::*;
        let mut client = Client::start();
        let device = Pool::Device(0);
        let block = client.make(Allocate { pool: device, size: 4096 });
        let queue = client.make(CreateQueue { agent: 0, packets: 64 });
        let host = [0u8; 8192];
        let host = host.as_ptr() as u64;
        for (request, status) in [
            (Allocate { pool: device, size: 0 }, Status::INVALID_ARGUMENT),
            (Allocate { pool: device, size: 16 << 30 }, Status::OUT_OF_RESOURCES),
            (Allocate { pool: Pool::Shared, size: u64::MAX }, Status::OUT_OF_RESOURCES),
            (Allocate { pool: Pool::Device(1), size: 8 }, Status::INVALID_AGENT),
            (Free { address: block + 8 }, Status::INVALID_ARGUMENT),
            (Free { address: queue }, Status::INVALID_ARGUMENT),
            (Copy { to: block, from: host, size: 4097 }, Status::INVALID_ARGUMENT),
            (Copy { to: block, from: host, size: u64::MAX }, Status::INVALID_ARGUMENT),
            (Copy { to: block, from: 8, size: 8 }, Status::INVALID_ARGUMENT),
            (Copy { to: 8, from: host, size: u64::MAX }, Status::INVALID_ARGUMENT),
            (Copy { to: WINDOW + DEVICE.end - 8, from: host, size: 8 }, Status::INVALID_ARGUMENT),
            (CreateQueue { agent: u64::MAX, packets: 64 }, Status::INVALID_AGENT),
            (CreateQueue { agent: 0, packets: 1 << 63 }, Status::INVALID_ARGUMENT),
            (DestroyQueue { queue: block }, Status::INVALID_QUEUE),
            (Load { agent: 0, image: host, size: u64::MAX }, Status::INVALID_CODE_OBJECT),
            (Load { agent: 0, image: 8, size: 64 }, Status::INVALID_CODE_OBJECT),
            (Pin { address: 8, size: 8 }, Status::INVALID_ARGUMENT),
            (Pin { address: host, size: u64::MAX }, Status::INVALID_ARGUMENT),
            (Unpin { address: host, size: 8 }, Status::INVALID_ARGUMENT),
            (Available { agent: 1 }, Status::INVALID_AGENT),
            (Unload { code_object: 1 }, Status::INVALID_CODE_OBJECT),
        ] {
            assert_eq!(
                client.ask(request).map_err(|refusal| refusal.0),
                Err(status),
                "{request:?}"
            );
        }
        // Untouched memory costs nothing, and is counted free again.
        for _ in 0..10 {
            let address = client.make(Allocate { pool: device, size: 15 << 30 });
            client.make(Free { address });
        }
    });
}

#[test]
fn corrupt_code_objects_are_refused() {
    as_client(|| {
        let mut client = Client::start();
        let mut image = image_of(&scenarios());
        let mut status = |image: &[u8]| match client.load(image) {
            Ok(Reply::Loaded { code_object, .. }) => {
                client.ask(Request::Unload { code_object }).map(drop).map_err(|e| e.0)
            }
            other => Err(other.unwrap_err().0),
        };
        assert_eq!(status(&image), Ok(()));
        for length in [1, 63, 64, 600, 30_000, 600_000] {
            assert_eq!(status(&image[..length]), Err(Status::INVALID_CODE_OBJECT), "{length}");
        }
        const FLAGS: usize = 48;
        let flags = std::mem::replace(&mut image[FLAGS], 0x2c);
        assert_eq!(status(&image), Err(Status::INCOMPATIBLE_ARGUMENTS));
        image[FLAGS] = flags;

        const LOADED_CODE: [u8; 8] = [1, 0, 0, 0, 5, 0, 0, 0];
        const MEMORY_SIZE: usize = 40;
        let code = (64..).step_by(56).find(|&at| image[at..].starts_with(&LOADED_CODE)).unwrap();
        let mut vast = image.clone();
        vast[code + MEMORY_SIZE..][..4].copy_from_slice(&0x3fff_0000_u32.to_le_bytes());
        assert_eq!(status(&vast), Err(Status::INVALID_CODE_OBJECT));

        // The headers, the symbols and the relocations come first.
        let (mut random, mut refused) = (fastrand::Rng::with_seed(1), 0);
        for round in 0..300 {
            let mut corrupt = image.clone();
            for _ in 0..4 {
                corrupt[random.usize(..[600, 20_000][round % 2])] = random.u8(..);
            }
            refused += usize::from(status(&corrupt).is_err());
        }
        assert!(refused > 50, "{refused}");
        assert_eq!(status(&image), Ok(()));
    });
}

#[test]
fn impossible_packets_are_refused() {
    as_client(|| {
        let mut client = Client::start();
        let Ok(Reply::Loaded { symbols, .. }) = client.load(&image_of(&scenarios())) else {
            panic!()
        };
        let kernel = symbols.iter().find(|symbol| symbol.name == "_init_array.kd").unwrap().address;
        let good =
            [2, 0x1_0001, 1, 1, 1, 1, 0, 0, kernel as u32, (kernel >> 32) as u32, 0, 0, 0, 0, 0, 0];
        for (word, values, expected) in [
            (0, &[4][..], "packets of type 4"),
            (0, &[3], "no signal at 0x100000001"),
            (1, &[0], "is empty"),
            (1, &[0xffff_ffff], "work-items in a workgroup"),
            (3, &[u32::MAX; 3], "is too large"),
            (6, &[u32::MAX], "bytes of scratch memory"),
            (7, &[u32::MAX], "bytes of LDS"),
            (8, &[0, 0], "no kernel at 0x0"),
            (14, &[8], "no signal at 0x8"),
        ] {
            let queue = client.make(Request::CreateQueue { agent: 0, packets: 64 });
            let mut packet = good;
            packet[word..][..values.len()].copy_from_slice(values);
            let ring = queue + layout::PAGE - WINDOW;
            client.shared.write_all_at(packet.map(u32::to_le_bytes).as_flattened(), ring).unwrap();
            client.socket.write_all(&Request::Ring.encode()).unwrap();
            client.make(Request::DestroyQueue { queue });

            let mut notice = [0; size_of::<layout::Notice>()];
            client.shared.read_exact_at(&mut notice, 0).unwrap();
            let notice = String::from_utf8_lossy(&notice);
            assert!(notice.contains(expected), "{notice}");
        }
    });
}
