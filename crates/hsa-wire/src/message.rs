//! Requests and answers, as little-endian 64-bit words.

use std::io::{self, Read, Write};

use crate::Status;

/// Where memory comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pool {
    /// Host memory that every agent can reach.
    Shared,
    /// The memory of the GPU with this index.
    Device(u64),
}

/// What the shim asks of the simulator. Agents are numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Request {
    /// Starts the runtime, whose window is at this address, and which may ask that kernels reach
    /// all host memory. The address is 0 if the program has no room for a window. Answered by
    /// [`Reply::Started`], or by the reason why the program's GPU code cannot be run.
    Start { window: u64, xnack: bool },
    /// Allocates `size` bytes. Answered by their address.
    Allocate { pool: Pool, size: u64 },
    /// Frees the allocation that starts at `address`.
    Free { address: u64 },
    /// Copies `size` bytes between the window and any of the program's memory.
    Copy { to: u64, from: u64, size: u64 },
    /// Makes a queue with room for `packets`. Answered by its address.
    CreateQueue { agent: u64, packets: u64 },
    /// Ends the queue at this address, and its kernel.
    DestroyQueue { queue: u64 },
    /// Says that a queue has new packets, or that a signal changed while one waits. It alone gets
    /// no answer.
    Ring,
    /// Loads the ELF image of `size` bytes at `image`. Answered by [`Reply::Loaded`].
    Load { agent: u64, image: u64, size: u64 },
    /// Unloads a code object.
    Unload { code_object: u64 },
    /// Lets kernels reach the pages of `size` bytes of the program's own memory.
    Pin { address: u64, size: u64 },
    /// Undoes one `Pin` with the same operands.
    Unpin { address: u64, size: u64 },
    /// Asks how many bytes of a GPU's memory are free.
    Available { agent: u64 },
}

impl Request {
    /// The size of every encoded request.
    pub const SIZE: usize = 32;

    /// The bytes to send.
    pub fn encode(self) -> [u8; Self::SIZE] {
        let words = match self {
            Self::Start { window, xnack } => [1, window, xnack.into(), 0],
            Self::Allocate { pool: Pool::Shared, size } => [2, size, 0, 0],
            Self::Allocate { pool: Pool::Device(agent), size } => [3, size, agent, 0],
            Self::Free { address } => [4, address, 0, 0],
            Self::Copy { to, from, size } => [5, to, from, size],
            Self::CreateQueue { agent, packets } => [6, agent, packets, 0],
            Self::DestroyQueue { queue } => [7, queue, 0, 0],
            Self::Ring => [8, 0, 0, 0],
            Self::Load { agent, image, size } => [9, agent, image, size],
            Self::Unload { code_object } => [10, code_object, 0, 0],
            Self::Pin { address, size } => [11, address, size, 0],
            Self::Unpin { address, size } => [12, address, size, 0],
            Self::Available { agent } => [13, agent, 0, 0],
        };
        let mut bytes = [0; Self::SIZE];
        bytes.copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
        bytes
    }

    /// Receives one request.
    pub fn read(from: &mut impl Read) -> io::Result<Self> {
        Ok(match read_words(from)? {
            [1, window, xnack @ 0..2, 0] => Self::Start { window, xnack: xnack == 1 },
            [2, size, 0, 0] => Self::Allocate { pool: Pool::Shared, size },
            [3, size, agent, 0] => Self::Allocate { pool: Pool::Device(agent), size },
            [4, address, 0, 0] => Self::Free { address },
            [5, to, from, size] => Self::Copy { to, from, size },
            [6, agent, packets, 0] => Self::CreateQueue { agent, packets },
            [7, queue, 0, 0] => Self::DestroyQueue { queue },
            [8, 0, 0, 0] => Self::Ring,
            [9, agent, image, size] => Self::Load { agent, image, size },
            [10, code_object, 0, 0] => Self::Unload { code_object },
            [11, address, size, 0] => Self::Pin { address, size },
            [12, address, size, 0] => Self::Unpin { address, size },
            [13, agent, 0, 0] => Self::Available { agent },
            _ => return Err(io::ErrorKind::InvalidData.into()),
        })
    }
}

/// A reply, or HSA's error and the cause in words for the user.
pub type Answer = Result<Reply, (Status, String)>;

/// The result of a request that succeeded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Reply {
    /// The address of what was made, the number that was asked for, or 0.
    Address(u64),
    /// How many GPUs there are, and their instruction set with its features, as `gfx900:xnack-`.
    /// Also whether they claim to have images.
    Started { agents: u64, architecture: String, images: bool },
    /// The handle of the new code object, its load bias, and what it exports.
    Loaded { code_object: u64, bias: u64, symbols: Vec<Symbol> },
}

/// Something that a code object exports.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Its name. A kernel's ends in `.kd`.
    pub name: String,
    /// The address of the variable or of the kernel's descriptor.
    pub address: u64,
    /// What it is.
    pub kind: SymbolKind,
}

/// The kinds of [`Symbol`]. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum SymbolKind {
    /// A global variable of this size.
    Variable { size: u64, is_constant: bool },
    /// A kernel, with the sizes of its arguments, its LDS, and one lane's scratch memory,
    /// and whether its stack may need more than that.
    Kernel { arguments_size: u64, local_size: u64, private_size: u64, stack_grows: bool },
}

/// Sends `answer` in one piece.
pub fn write_answer(to: &mut impl Write, answer: &Answer) -> io::Result<()> {
    let mut bytes = Vec::new();
    // Each record is five words and a text, whose length is the sixth.
    let mut record = |words: [u64; 5], text: &str| {
        bytes.extend(words.into_iter().chain([text.len() as u64]).flat_map(u64::to_le_bytes));
        bytes.extend(text.bytes());
    };
    match answer {
        Err((status, cause)) => record([0, status.0.into(), 0, 0, 0], cause),
        Ok(Reply::Address(address)) => record([1, *address, 0, 0, 0], ""),
        Ok(Reply::Started { agents, architecture, images }) => {
            record([2, *agents, (*images).into(), 0, 0], architecture)
        }
        Ok(Reply::Loaded { code_object, bias, symbols }) => {
            record([3, *code_object, symbols.len() as u64, *bias, 0], "");
            for Symbol { name, address, kind } in symbols {
                match *kind {
                    SymbolKind::Variable { size, is_constant } => {
                        record([is_constant.into(), *address, size, 0, 0], name)
                    }
                    SymbolKind::Kernel {
                        arguments_size,
                        local_size,
                        private_size,
                        stack_grows,
                    } => {
                        record(
                            [
                                2 + u64::from(stack_grows),
                                *address,
                                arguments_size,
                                local_size,
                                private_size,
                            ],
                            name,
                        );
                    }
                }
            }
        }
    }
    to.write_all(&bytes)
}

/// Receives what [`write_answer`] sent.
pub fn read_answer(from: &mut impl Read) -> io::Result<Answer> {
    Ok(match read_record(from)? {
        ([0, status, ..], cause) => Err((Status(status as u32), cause)),
        ([1, address, ..], _) => Ok(Reply::Address(address)),
        ([2, agents, images, ..], architecture) => {
            Ok(Reply::Started { agents, architecture, images: images != 0 })
        }
        ([3, code_object, count, bias, _], _) => {
            let symbols = (0..count).map(|_| read_symbol(from)).collect::<io::Result<_>>()?;
            Ok(Reply::Loaded { code_object, bias, symbols })
        }
        _ => return Err(io::ErrorKind::InvalidData.into()),
    })
}

fn read_symbol(from: &mut impl Read) -> io::Result<Symbol> {
    let ([kind, address, size, local_size, private_size], name) = read_record(from)?;
    let kind = match kind {
        0 | 1 => SymbolKind::Variable { size, is_constant: kind == 1 },
        _ => SymbolKind::Kernel {
            arguments_size: size,
            local_size,
            private_size,
            stack_grows: kind == 3,
        },
    };
    Ok(Symbol { name, address, kind })
}

fn read_record(from: &mut impl Read) -> io::Result<([u64; 5], String)> {
    let [words @ .., length] = read_words::<6>(from)?;
    let mut text = String::new();
    from.take(length).read_to_string(&mut text)?;
    Ok((words, text))
}

fn read_words<const N: usize>(from: &mut impl Read) -> io::Result<[u64; N]> {
    let mut words = [[0; 8]; N];
    from.read_exact(words.as_flattened_mut())?;
    Ok(words.map(u64::from_le_bytes))
}
