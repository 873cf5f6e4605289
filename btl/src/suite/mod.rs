//! The contract of a BTL, as checks that run on any component. It needs the feature `suite`.

mod disconnect;
#[doc(hidden)]
pub mod node;

use crate::{
    Access, Atomic, Disconnect, Flags, Kind, Local, MAX_HEADER, MAX_SHORT, Rail, Remote, Stage,
    Token, Transports,
};
use ironrail_rte::Rank;

pub use self::disconnect::{a_disconnected_peer_is_shut_out, a_lost_peer_is_named};
use self::node::{Arrival, Node, drive, insist};

/// Checks a transport against [the contract](crate::Btl): order, integrity, `Busy`, waking, and whichever
/// of put, get, atomics and disconnect it offers. `open` is called many times, for jobs of up to four ranks that live
/// in this thread; it gives a rank whose best rail to the others is the one to check.
///
/// ```
/// use ironrail_btl::{Config, Transports};
/// use ironrail_mca::{Registry, Settings};
///
/// let mut settings = Settings::new();
/// settings.set("btl", "sm");
/// let config = Config::resolve(&mut Registry::new(settings));
/// ironrail_btl::suite::check(|rank| Transports::open(&config, rank).unwrap());
/// ```
///
/// # Panics
/// At the first breach, or if a step takes two minutes.
pub fn check(open: impl Fn(Rank) -> Transports) {
    let open = |rank| Node { transports: open(Rank(rank)), record: Default::default() };
    frames_arrive_in_order(2, 2000, open);
    frames_arrive_in_order(4, 300, open);
    short_sends_keep_their_place(open);
    sleepers_are_woken(open);
    let flags = job(2, open).1.flags;
    if flags.intersects(Flags::PUT | Flags::GET) {
        put_and_get_move_exact_ranges(2, open);
    }
    if flags.contains(Flags::ATOMICS) {
        atomics_update_one_word(2, open);
    }
    if open(0).transports.disconnect(Rank(1)) != Disconnect::Unsupported {
        a_disconnected_peer_is_shut_out(open);
    }
}

/// `len` pseudo-random bytes, which depend only on the seed.
pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// `count` nodes, and the first one's rail to the last. One node talks to itself.
fn job(count: u32, open: impl Fn(u32) -> Node) -> (Vec<Node>, Rail) {
    let mut nodes: Vec<Node> = (0..count).map(open).collect();
    let address = nodes[count as usize - 1].transports.address();
    let rail = nodes[0].transports.connect(Rank(count - 1), &address).unwrap()[0];
    (nodes, rail)
}

/// The frame numbered `index` of one sender, with lengths around every boundary.
fn frame(from: u32, index: usize, max_payload: usize) -> Arrival {
    let seed = u64::from(from) << 32 | index as u64;
    let mut random = fastrand::Rng::with_seed(seed);
    let len = match index % 16 {
        0 => max_payload,
        1 => random.usize(..=max_payload),
        _ => random.usize(..=max_payload.min(300)),
    };
    let header = noise(!seed, index % (MAX_HEADER + 1));
    Arrival { from: Rank(from), kind: Kind(index as u8), header, payload: noise(seed, len) }
}

/// Every other rank floods the last, which never connects to them and polls only when they are
/// all `Busy`. Each one's frames must arrive once, intact and in order.
pub fn frames_arrive_in_order(count: u32, frames: usize, open: impl Fn(u32) -> Node) {
    let (mut nodes, _) = job(count, open);
    let last = count as usize - 1;
    let address = nodes[last].transports.address();
    let mut senders: Vec<(Rail, usize)> = nodes[..last.max(1)]
        .iter_mut()
        .map(|node| (node.transports.connect(Rank(count - 1), &address).unwrap()[0], 0))
        .collect();
    let expected = frames * senders.len();
    drive(&mut nodes, |nodes| {
        for (from, (rail, sent)) in senders.iter_mut().enumerate() {
            while *sent < frames {
                let Arrival { kind, header, payload, .. } =
                    frame(from as u32, *sent, rail.max_send_size);
                let transports = &mut nodes[from].transports;
                let mut filled = false;
                let accepted = if *sent % 3 == 0 {
                    let result =
                        transports.try_send(*rail, kind, &header, payload.len(), |space| {
                            filled = true;
                            space.copy_from_slice(&payload);
                        });
                    assert_eq!(
                        filled,
                        result.is_ok(),
                        "fill runs exactly when the frame is accepted"
                    );
                    result
                } else {
                    transports.try_send_bytes(*rail, kind, &header, &payload)
                };
                if accepted.is_err() {
                    break;
                }
                *sent += 1;
            }
        }
        nodes[last].record.frames.len() >= expected
    });
    let mut next = vec![0; senders.len()];
    for arrival in &nodes[last].record.frames {
        let from = arrival.from.0 as usize;
        let wanted = frame(arrival.from.0, next[from], senders[from].0.max_send_size);
        assert!(*arrival == wanted, "frame {} of rank {from} differs", next[from]);
        next[from] += 1;
    }
    assert_eq!(next, vec![frames; senders.len()]);
}

/// Short sends of every length, mixed with ordinary ones, arrive once, intact and in order, also when
/// they fill the link. Returns how many of 2000 frames the short send took.
pub fn short_sends_keep_their_place(open: impl Fn(u32) -> Node) -> usize {
    const FRAMES: usize = 2000;
    let frame = |index: usize| {
        // Every 300th is too long.
        let len = if index % 300 == 299 { MAX_SHORT + 1 } else { index % (MAX_SHORT + 1) };
        let mut header = noise(index as u64, len);
        let payload = header.split_off(len.min(index % 19));
        Arrival { from: Rank(0), kind: Kind(index as u8), header, payload }
    };
    let (mut nodes, rail) = job(2, open);
    let (mut sent, mut short) = (0, 0);
    drive(&mut nodes, |nodes| {
        let transports = &mut nodes[0].transports;
        while sent < FRAMES {
            let (Arrival { kind, header, payload, .. }, to) =
                (frame(sent), transports.shortcut(rail));
            let had_work = transports.has_work();
            // SAFETY: the shortcut is from these transports.
            if unsafe { transports.try_send_short(&to, kind, &header, &payload) } {
                assert!(header.len() + payload.len() <= MAX_SHORT);
                assert!(had_work || !transports.has_work(), "a short send left work behind");
                short += 1;
            } else if transports.try_send_bytes(rail, kind, &header, &payload).is_err() {
                break;
            }
            sent += 1;
        }
        nodes[1].record.frames.len() >= FRAMES
    });
    for (index, arrival) in nodes[1].record.frames.iter().enumerate() {
        assert!(index < FRAMES && *arrival == frame(index), "frame {index} differs");
    }
    short
}

/// Registers `bytes` at the last node, through its rail to the first.
fn expose(
    nodes: &mut [Node],
    bytes: &mut [u8],
    access: Access,
) -> (Remote, impl FnOnce(&mut [Node]) + use<>) {
    let address = nodes[0].transports.address();
    let owner = &mut nodes.last_mut().unwrap().transports;
    let rail = owner.connect(Rank(0), &address).unwrap()[0];
    // SAFETY: each caller keeps `bytes` until it has withdrawn them.
    let registration =
        unsafe { owner.module(rail).register(bytes.as_mut_ptr(), bytes.len(), access) }.unwrap();
    let withdraw = move |nodes: &mut [Node]| {
        nodes.last_mut().unwrap().transports.module(rail).deregister(registration)
    };
    (Remote { address: bytes.as_mut_ptr() as u64, key: registration.key }, withdraw)
}

fn finish(nodes: &mut [Node], token: Token) -> Stage {
    let last_stage = |nodes: &[Node]| {
        let mut stages =
            nodes[0].record.completed.iter().filter(|(_, stage)| *stage != Stage::Local);
        stages.find(|(done, _)| *done == token).map(|(_, stage)| *stage)
    };
    drive(nodes, |nodes| last_stage(nodes).is_some());
    let stage = last_stage(nodes).unwrap();
    nodes[0].record.completed.clear();
    stage
}

/// Puts and gets of many lengths and offsets move their bytes and no others.
pub fn put_and_get_move_exact_ranges(count: u32, open: impl Fn(u32) -> Node) {
    let (mut nodes, rail) = job(count, open);
    assert!(rail.flags.intersects(Flags::PUT | Flags::GET));
    let cases =
        [(0, 0, 0), (1, 0, 0), (63, 1, 7), (4097, 13, 37), (65536, 0, 0), (1_300_001, 5, 3)];
    for (len, near_at, far_at) in cases {
        for putting in [true, false]
            .into_iter()
            .filter(|&put| rail.flags.contains(if put { Flags::PUT } else { Flags::GET }))
        {
            let (mut near, mut far) = (noise(1, len + 64), noise(2, len + 64));
            let (mut near_after, mut far_after) = (near.clone(), far.clone());
            if putting {
                far_after[far_at..][..len].copy_from_slice(&near[near_at..][..len]);
            } else {
                near_after[near_at..][..len].copy_from_slice(&far[far_at..][..len]);
            }
            let access = if putting { Access::REMOTE_WRITE } else { Access::REMOTE_READ };
            let (mut remote, withdraw) = expose(&mut nodes, &mut far, access);
            remote.address += far_at as u64;
            let access = if putting { Access::empty() } else { Access::LOCAL_WRITE };
            let module = nodes[0].transports.module(rail);
            // SAFETY: `near` is deregistered below, before it is read or dropped.
            let registration =
                unsafe { module.register(near.as_mut_ptr(), near.len(), access) }.unwrap();
            let local = Local { base: near.as_mut_ptr().wrapping_add(near_at), len, registration };
            let token = Token(u64::MAX - len as u64);
            insist(&mut nodes, |transports| {
                let module = transports.module(rail);
                // SAFETY: both ranges are registered, and left alone until the end.
                unsafe {
                    match putting {
                        true => module.put(rail.endpoint, local, remote, token),
                        false => module.get(rail.endpoint, local, remote, token),
                    }
                }
            });
            assert_eq!(finish(&mut nodes, token), Stage::Remote);
            nodes[0].transports.module(rail).deregister(registration);
            withdraw(&mut nodes);
            assert!(near == near_after && far == far_after, "{len} bytes, putting: {putting}");
        }
    }
}

/// Atomics return the old value, and a swap happens only on a match.
pub fn atomics_update_one_word(count: u32, open: impl Fn(u32) -> Node) {
    let (mut nodes, rail) = job(count, open);
    let mut words = [7u64, 1 << 40, 9];
    let (mut remote, withdraw) =
        expose(&mut nodes, bytemuck::cast_slice_mut(&mut words), Access::REMOTE_ATOMIC);
    remote.address += 8;
    let steps = [
        (Atomic::FetchAdd(5), 1 << 40),
        (Atomic::CompareSwap { expected: 5, new: 0 }, (1 << 40) + 5),
        (Atomic::CompareSwap { expected: (1 << 40) + 5, new: u64::MAX }, (1 << 40) + 5),
        (Atomic::FetchAdd(3), u64::MAX),
    ];
    for (operation, old) in steps {
        // SAFETY: the word is aligned and registered.
        insist(&mut nodes, |t| unsafe {
            t.module(rail).atomic(rail.endpoint, remote, operation, Token(1))
        });
        assert_eq!(finish(&mut nodes, Token(1)), Stage::Fetched(old));
    }
    withdraw(&mut nodes);
    assert_eq!(words, [7, 2, 9]);
}

/// A frame wakes an armed peer, and an alert wakes any peer.
pub fn sleepers_are_woken(open: impl Fn(u32) -> Node) {
    let (mut nodes, rail) = job(2, open);
    let settle = |nodes: &mut [Node], frames| {
        drive(nodes, |nodes| {
            nodes[1].transports.arm();
            let idle = nodes.iter().all(|node| !node.transports.has_work());
            idle && nodes[1].record.frames.len() == frames && !nodes[1].is_woken(0)
        });
    };
    insist(&mut nodes, |transports| transports.try_send_bytes(rail, Kind(0), &[], &[]));
    settle(&mut nodes, 1);
    nodes[0].transports.try_send_bytes(rail, Kind(0), &[], &[]).unwrap();
    assert!(nodes[1].is_woken(60));
    settle(&mut nodes, 2);
    nodes[0].transports.module(rail).alert(rail.endpoint);
    assert!(nodes[1].is_woken(60));
}
