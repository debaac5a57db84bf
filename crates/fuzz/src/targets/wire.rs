//! What a program can do to the simulator: requests, packets, and stores to the memory that they share.
//!
//! The input is a list of steps of eight bytes. An operand is mostly near an address that an earlier
//! answer gave, since random ones would all be refused.

use fastrand::Rng;
use hsa_wire::layout::{DEVICE, PINNED, Signal};
use hsa_wire::{Pool, Reply, Request};
use isa::Arch;

use super::code_objects::IMAGES;
use crate::Draw;
use crate::input::{EXTREMES, Input};
use crate::simulator_client::{Client, HOST, HOST_SIZE, WINDOW, dispatch};

const STEP_SIZE: usize = 8;

pub fn seeds() -> Vec<Vec<u8>> {
    std::sync::LazyLock::force(&IMAGES);
    let mut random = Rng::with_seed(0);
    (0..64).map(|_| random.bytes(12 * STEP_SIZE)).collect()
}

fn operand(step: &mut Input, known: &[u64]) -> u64 {
    let (kind, number) = (step.byte(), usize::from(step.byte()));
    let address = known[usize::from(kind / 8) % known.len()];
    match kind % 8 {
        0..3 => address,
        3 => address.wrapping_add(8 * number as u64),
        4 => address.wrapping_sub(number as u64),
        5 => number as u64 % 4,
        6 => 1 << (number % 64),
        _ => EXTREMES[number % EXTREMES.len()],
    }
}

pub fn run(input: &[u8]) -> bool {
    let client = Client::start(Arch::Gfx906, input.len() % 2 == 1);
    let Ok(Reply::Loaded { symbols, .. }) = client.load(&IMAGES[0]) else { panic!("no kernel") };
    let kernel = symbols.iter().find(|symbol| symbol.name == "exchange.kd").unwrap().address;
    let signal = client.make(Request::Allocate { pool: Pool::Shared, size: 4096 }).unwrap();
    client.store(signal, &Signal::USER.to_le_bytes());
    let mut queue = client.make(Request::CreateQueue { agent: 0, packets: 64 }).unwrap();
    let mut known = vec![signal, queue, kernel, HOST, HOST | PINNED, WINDOW, WINDOW + DEVICE.end];

    let mut granted = 0;
    for mut step in input.chunks_exact(STEP_SIZE).take(64).map(Input) {
        let (kind, detail) = (step.byte(), step.byte());
        let [a, b, c] = [(); 3].map(|()| operand(&mut step, &known));
        let (agent, size) = (u64::from(detail % 3), if detail < 128 { b % HOST_SIZE } else { b });
        let request = match kind % 16 {
            0 => Request::Allocate { pool: Pool::Shared, size },
            1 => Request::Allocate { pool: Pool::Device(agent), size },
            2 => Request::Free { address: a },
            // A copy of gigabytes between two allocations is slow, but no fault.
            3 | 4 if size < 1 << 36 => Request::Copy { to: a, from: c, size: size % HOST_SIZE },
            3 | 4 => Request::Copy { to: a, from: c, size },
            5 => Request::CreateQueue { agent, packets: if detail < 128 { 64 } else { a } },
            6 => Request::DestroyQueue { queue: a },
            7 => Request::Load { agent, image: a, size },
            8 => Request::Unload { code_object: a },
            9 => Request::Pin { address: a, size },
            10 => Request::Unpin { address: a, size },
            11 => {
                client.store(a, &b.to_le_bytes());
                Request::Ring
            }
            12 => {
                let words = [u64::from(detail % 16), a, b, c].map(u64::to_le_bytes);
                if Request::read(&mut words.as_flattened()).is_ok() {
                    continue;
                }
                client.send(words.as_flattened());
                break;
            }
            _ => {
                let mut packet = dispatch(kernel, signal);
                if kind % 16 == 15 {
                    packet = [0; 16];
                    packet[0] = [3, 5, 2 << 16][usize::from(kind / 16 % 3)];
                }
                for (at, value) in [(detail % 16, a), (detail / 16, b)] {
                    let halves = [value as u32, (value >> 32) as u32];
                    packet[at.into()..]
                        .iter_mut()
                        .zip(halves)
                        .take(1 + usize::from(at % 2 == 0))
                        .for_each(|(to, half)| *to = half);
                }
                client.submit(queue, packet);
                continue;
            }
        };
        let Ok(reply) = client.ask(request) else { continue };
        granted += 1;
        if let Reply::Address(address @ 1..) | Reply::Loaded { bias: address, .. } = reply {
            known.push(address);
            queue = if matches!(request, Request::CreateQueue { .. }) { address } else { queue };
        }
    }
    granted > 2
}
