//! What travels in a [tunnel](super::tunnel): a head, some words, and some bytes.

use bytemuck::{Pod, Zeroable};
use ironrail_btl::{Atomic, Key, Kind, Receipt, Remote, Token};

use super::tunnel::Tunnel;

/// A step in the [ending of a connection](super::path).
#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Ask,
    Alive { atomics_seen: u32 },
    Stop { epoch: u64, atomics_seen: u32 },
    Closed { epoch: u64, receipt: Option<Receipt> },
}

/// A `module` is the receiver's.
pub(super) enum Record<'a> {
    Path {
        module: usize,
        step: Step,
    },
    /// The bytes are its header, and then its payload.
    Frame {
        kind: Kind,
        header_len: usize,
        bytes: &'a [u8],
    },
    /// A part of a put, or of the answer to a get.
    Write {
        address: u64,
        bytes: &'a [u8],
    },
    /// Asks for `Write`s, and then for `Done`. With a length of 0 it follows a put.
    Read {
        token: Token,
        source: u64,
        destination: u64,
        len: u64,
    },
    Done {
        token: Token,
    },
    Atomic {
        token: Token,
        module: usize,
        word: Remote,
        atomic: Atomic,
    },
    Fetched {
        token: Token,
        old: u64,
    },
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Head {
    tag: u16,
    words: u16,
    len: u32,
}

const ASK: u16 = 0;
const ALIVE: u16 = 1;
const STOP: u16 = 2;
const CLOSED: u16 = 3;
const FRAME: u16 = 4;
const WRITE: u16 = 5;
const READ: u16 = 6;
const DONE: u16 = 7;
const FETCH_ADD: u16 = 8;
const COMPARE_SWAP: u16 = 9;
const FETCHED: u16 = 10;
const MOST_WORDS: usize = 6;

impl Tunnel {
    /// Appends a record whose bytes go on with `more`, which the caller fills.
    pub(super) fn push_record_with(&mut self, record: Record<'_>, more: usize) -> &mut [u8] {
        let mut push = |tag, words: &[u64], bytes: &[u8]| {
            let head = Head { tag, words: words.len() as u16, len: (bytes.len() + more) as u32 };
            self.push(&[bytemuck::bytes_of(&head), bytemuck::cast_slice(words), bytes], 0);
        };
        match record {
            Record::Path { module, step } => match (module as u64, step) {
                (module, Step::Ask) => push(ASK, &[module], &[]),
                (module, Step::Alive { atomics_seen }) => {
                    push(ALIVE, &[module, atomics_seen.into()], &[])
                }
                (module, Step::Stop { epoch, atomics_seen }) => {
                    push(STOP, &[module, epoch, atomics_seen.into()], &[])
                }
                (module, Step::Closed { epoch, receipt }) => {
                    push(CLOSED, &[module, epoch], bytemuck::cast_slice(receipt.as_slice()))
                }
            },
            Record::Frame { kind, header_len, bytes } => {
                push(FRAME, &[u64::from(kind.0) << 8 | header_len as u64], bytes)
            }
            Record::Write { address, bytes } => push(WRITE, &[address], bytes),
            Record::Read { token, source, destination, len } => {
                push(READ, &[token.0, source, destination, len], &[])
            }
            Record::Done { token } => push(DONE, &[token.0], &[]),
            Record::Atomic { token, module, word, atomic } => {
                let (tag, expected, operand) = match atomic {
                    Atomic::FetchAdd(operand) => (FETCH_ADD, 0, operand),
                    Atomic::CompareSwap { expected, new } => (COMPARE_SWAP, expected, new),
                    _ => unreachable!("there is no other atomic"),
                };
                push(
                    tag,
                    &[token.0, module as u64, word.address, word.key.0, expected, operand],
                    &[],
                )
            }
            Record::Fetched { token, old } => push(FETCHED, &[token.0, old], &[]),
        }
        self.push(&[], more)
    }

    pub(super) fn push_record(&mut self, record: Record<'_>) {
        self.push_record_with(record, 0);
    }
}

impl<'a> Record<'a> {
    /// Takes the first record off a stream, if it is whole. The inner `None` is for one that makes no sense.
    pub(super) fn take(stream: &mut &'a [u8]) -> Option<Option<Self>> {
        let (head, rest) = stream.split_at_checked(size_of::<Head>())?;
        let Head { tag, words, len } = bytemuck::pod_read_unaligned(head);
        let (given, rest) = rest.split_at_checked(usize::from(words) * size_of::<u64>())?;
        let (bytes, rest) = rest.split_at_checked(len as usize)?;
        *stream = rest;
        let word = |index| {
            given.as_chunks().0.get(index).map_or(0, |word: &[u8; 8]| u64::from_ne_bytes(*word))
        };
        Some(Self::parse(tag, std::array::from_fn(word), bytes))
    }

    fn parse(tag: u16, words: [u64; MOST_WORDS], bytes: &'a [u8]) -> Option<Self> {
        let [first, second, third, fourth, expected, operand] = words;
        let (token, path) = (Token(first), |step| Self::Path { module: first as usize, step });
        let atomic = |atomic| Self::Atomic {
            token,
            module: second as usize,
            word: Remote { address: third, key: Key(fourth) },
            atomic,
        };
        Some(match tag {
            ASK => path(Step::Ask),
            ALIVE => path(Step::Alive { atomics_seen: second as u32 }),
            STOP => path(Step::Stop { epoch: second, atomics_seen: third as u32 }),
            CLOSED => path(Step::Closed {
                epoch: second,
                receipt: bytemuck::try_pod_read_unaligned(bytes).ok(),
            }),
            FRAME if usize::from(first as u8) <= bytes.len() => Self::Frame {
                kind: Kind((first >> 8) as u8),
                header_len: (first as u8).into(),
                bytes,
            },
            WRITE => Self::Write { address: first, bytes },
            READ => Self::Read { token, source: second, destination: third, len: fourth },
            DONE => Self::Done { token },
            FETCH_ADD => atomic(Atomic::FetchAdd(operand)),
            COMPARE_SWAP => atomic(Atomic::CompareSwap { expected, new: operand }),
            FETCHED => Self::Fetched { token, old: second },
            _ => return None,
        })
    }
}
