//! Verbs alone: one process writes into another's memory, reads it back, and adds to a word of it.
//!
//! The program starts itself again as the target, and the two swap their addresses over a socket. It
//! uses the first active port, or the devices that its two arguments name.

use std::error::Error;
use std::io::{self, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;

use ironrail_verbs::*;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TEXT: &[u8; 16] = b"sixteen bytes ok";
/// The buffer holds the text, a counter, and room for what is read back.
const COUNTER: usize = 16;
const COPY: usize = 24;

struct Side {
    context: Context,
    completions: CompletionQueue,
    pair: RcQueuePair,
    buffer: Buffer,
    /// The start of the other side's buffer.
    theirs: Remote,
}

fn active_port(name: &str) -> Result<(Context, Port)> {
    let devices = Device::list().map_err(|error| error.to_string())?;
    for device in devices.iter().filter(|device| device.name().starts_with(name)) {
        let context = device.open()?;
        for number in 1..=context.limits().ports {
            let port = context.port(number)?;
            if port.is_active {
                return Ok((context, port));
            }
        }
    }
    Err("there is no active RDMA port".into())
}

fn swap<const N: usize>(mut socket: &UnixStream, mut bytes: [u8; N]) -> io::Result<[u8; N]> {
    socket.write_all(&bytes).and_then(|()| socket.read_exact(&mut bytes)).map(|()| bytes)
}

impl Side {
    fn connect(device: &str, socket: &UnixStream) -> Result<Self> {
        let (context, port) = active_port(device)?;
        // RoCE v2 with an address that is not link-local, where there is a choice.
        let preference = |entry: &GidEntry| (entry.kind != GidType::RoceV2, entry.gid.0[0] == 0xfe);
        let gid = context
            .gids(&port)?
            .into_iter()
            .min_by_key(preference)
            .ok_or("the port has no address")?;
        let domain = ProtectionDomain::new(&context)?;
        let completions = CompletionQueue::new(&CompletionChannel::new(&context)?, 16)?;
        let receives = SharedReceiveQueue::new(&domain, 1)?;
        let mut pair = RcQueuePair::new(&receives, &completions, port.number, 16, 0)?;
        let buffer = Buffer::new(&domain, 4096, Access::all())?;

        let number = |own: u64| swap(socket, own.to_ne_bytes()).map(u64::from_ne_bytes);
        let mut route = Route::new(port.number, number(port.lid.into())? as u16);
        let their_gid = Gid(swap(socket, gid.gid.0)?);
        if port.needs_global_route {
            route = route.global(gid.index, their_gid);
        }
        let mtu = Mtu::from_bytes(number(port.mtu.bytes().into())? as u32)
            .ok_or("the peer's MTU is garbled")?;
        pair.connect(&Connection::new(
            route,
            number(pair.number().into())? as u32,
            mtu.min(port.mtu),
        ))?;
        // Coming after the connection, this also says that the other side is ready.
        let own = buffer.remote(0);
        let theirs = Remote {
            address: number(own.address)?,
            key: RemoteKey(number(own.key.0.into())? as u32),
        };
        Ok(Self { context, completions, pair, buffer, theirs })
    }

    fn run(&self, operation: Operation, bytes: std::ops::Range<usize>) -> Result<()> {
        // SAFETY: the buffer is left alone until the completion below.
        unsafe { self.pair.post(0, operation, self.buffer.segment(bytes), SendFlags::SIGNALED) }?;
        loop {
            match self.completions.poll(&mut [MaybeUninit::uninit()])? {
                [done] if done.status().is_success() => return Ok(()),
                [done] => return Err(done.status().describe(&self.context).into()),
                _ => std::thread::yield_now(),
            }
        }
    }

    fn load<const N: usize>(&self, offset: usize) -> [u8; N] {
        // SAFETY: the offsets are small, and no operation is in flight.
        unsafe { self.buffer.as_ptr().add(offset).cast::<[u8; N]>().read_volatile() }
    }
}

pub(crate) fn main() -> Result<()> {
    let argument = |index| std::env::args().nth(index).unwrap_or_default();
    if argument(3) == "target" {
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        let side = Side::connect(&argument(2), &socket)?;
        // The adapter does the work, while this process sleeps in a read.
        swap(&socket, [0])?;
        assert_eq!((&side.load(0), u64::from_ne_bytes(side.load(COUNTER))), (TEXT, 42));
        return Ok(());
    }
    active_port(&argument(1))?;
    let (socket, theirs) = UnixStream::pair()?;
    let arguments = [argument(1), argument(2), "target".into()];
    let mut target = Command::new(std::env::current_exe()?)
        .args(arguments)
        .stdin(OwnedFd::from(theirs))
        .spawn()?;
    let side = Side::connect(&argument(1), &socket)?;

    // SAFETY: the text fits, and no operation is in flight.
    unsafe { side.buffer.as_ptr().copy_from(TEXT.as_ptr(), TEXT.len()) };
    side.run(Operation::Write(side.theirs), 0..TEXT.len())?;
    side.run(Operation::Read(side.theirs), COPY..COPY + TEXT.len())?;
    assert_eq!(&side.load(COPY), TEXT);
    let counter = Remote { address: side.theirs.address + COUNTER as u64, ..side.theirs };
    side.run(Operation::FetchAdd(counter, 42), COUNTER..COUNTER + 8)?;

    swap(&socket, [0])?;
    target.wait()?.success().then_some(()).ok_or("the target did not find the data")?;
    println!("wrote, read and added to the other process's memory");
    Ok(())
}
