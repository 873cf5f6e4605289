//! A daemon's TCP connection to its launcher, where a batch system has started it.
//!
//! ```text
//! daemon                                        launcher
//!  | proof("daemon"), its host's name, newline --> |
//!  |                         <-- proof("launcher") |
//! ```
//!
//! A proof is an HMAC, under the job's secret, of the role, the host and the address that was called. So the secret never
//! travels, and a stranger at one of the launcher's addresses learns nothing of use. Each host is let in once.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use hmac_sha256::HMAC;
use rustix::event::{PollFd, PollFlags, poll};
use socket2::{Domain, Socket, Type};

use crate::run::secret::random_text;

/// The variable in which a daemon gets the secret.
pub(in crate::run) const SECRET: &str = "IRONRAIL_DAEMON_SECRET";
/// How long either side waits for the other's proof.
const PATIENCE: Duration = Duration::from_secs(20);

fn claim(role: &str, host: &str, called: SocketAddr) -> String {
    format!("{role} {host} {} {}", called.ip().to_canonical(), called.port())
}

fn check(stream: &mut impl Read, secret: &str, claim: impl FnOnce() -> String) -> io::Result<()> {
    let mut proof = [0; 32];
    stream.read_exact(&mut proof)?;
    if HMAC::verify(claim(), secret, &proof) {
        Ok(())
    } else {
        Err(io::Error::other("it does not know the job's secret"))
    }
}

/// The launcher's port. Its descriptor becomes readable when a daemon has called.
pub(super) struct Port {
    pub(super) secret: String,
    /// Where it can be reached, with commas between the addresses.
    pub(super) addresses: String,
    /// The hosts that have yet to call.
    expected: Arc<Mutex<HashSet<String>>>,
    calls: Receiver<(String, TcpStream)>,
    bell: UnixStream,
}

fn admit(
    mut stream: TcpStream,
    secret: &str,
    expected: &Mutex<HashSet<String>>,
) -> io::Result<(String, TcpStream)> {
    stream.set_read_timeout(Some(PATIENCE))?;
    let (called, mut proof, mut host) = (stream.local_addr()?, [0; 32], String::new());
    let mut reader = BufReader::new((&stream).take(1024));
    reader.read_exact(&mut proof)?;
    reader.read_line(&mut host)?;
    host.pop();
    check(&mut &proof[..], secret, || claim("daemon", &host, called))?;
    if !expected.lock().unwrap_or_else(PoisonError::into_inner).remove(&host) {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    stream.write_all(&HMAC::mac(claim("launcher", &host, called), secret))?;
    stream.set_nodelay(true)?;
    Ok((host, stream))
}

impl Port {
    pub(super) fn open() -> io::Result<Self> {
        let listen = |address: SocketAddr| {
            let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
            address.is_ipv6().then(|| socket.set_only_v6(false)).transpose()?;
            socket.bind(&address.into())?;
            socket.listen(i32::MAX).map(|()| TcpListener::from(socket))
        };
        let listener = listen((Ipv6Addr::UNSPECIFIED, 0).into())
            .or_else(|_| listen((Ipv4Addr::UNSPECIFIED, 0).into()))?;
        let port = listener.local_addr()?.port();
        let interfaces = if_addrs::get_if_addrs()?.into_iter().filter(|it| !it.is_link_local());
        let mut ips: Vec<IpAddr> = interfaces.map(|it| it.ip()).collect();
        if !ips.iter().all(IpAddr::is_loopback) {
            ips.retain(|ip| !ip.is_loopback());
        }
        let addresses = ips
            .into_iter()
            .map(|ip| SocketAddr::new(ip, port).to_string())
            .collect::<Vec<_>>()
            .join(",");
        let (secret, expected) = (random_text()?, Arc::default());
        let ((bell, ringer), (sender, calls)) = (UnixStream::pair()?, mpsc::channel());
        bell.set_nonblocking(true)?;
        let shared = Arc::new((secret.clone(), Arc::clone(&expected), sender, ringer));
        thread::Builder::new().spawn(move || {
            for stream in listener.incoming() {
                let Ok(stream) = stream else {
                    thread::sleep(Duration::from_millis(10));
                    continue;
                };
                // A caller that says nothing must not hold up the others.
                let shared = shared.clone();
                let _ = thread::Builder::new().stack_size(64 << 10).spawn(move || {
                    let (secret, expected, sender, ringer) = &*shared;
                    if admit(stream, secret, expected).is_ok_and(|call| sender.send(call).is_ok()) {
                        let _ = (&*ringer).write(&[0]);
                    }
                });
            }
        })?;
        Ok(Self { secret, addresses, expected, calls, bell })
    }

    pub(super) fn expect(&self, host: &str) {
        self.expected.lock().unwrap_or_else(PoisonError::into_inner).insert(host.into());
    }

    /// The hosts that have called since the last time.
    pub(super) fn calls(&self) -> Vec<(String, TcpStream)> {
        let _ = (&self.bell).read(&mut [0; 4096]);
        self.calls.try_iter().collect()
    }
}

impl AsFd for Port {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}

/// Tries all of the launcher's addresses at once, since some may lead nowhere.
pub(super) fn call(addresses: &[SocketAddr], host: &str) -> io::Result<TcpStream> {
    let secret = env::var(SECRET)
        .map_err(|_| io::Error::other(format!("{SECRET} has not been passed on")))?;
    let start = |&address: &SocketAddr| {
        let socket =
            Socket::new(Domain::for_address(address), Type::STREAM.nonblocking(), None).ok()?;
        let _ = socket.connect(&address.into());
        Some((address, socket))
    };
    let greet = |address, mut stream: TcpStream| {
        stream.peer_addr()?;
        stream.set_nonblocking(false)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.write_all(
            &[&HMAC::mac(claim("daemon", host, address), &secret)[..], host.as_bytes(), b"\n"]
                .concat(),
        )?;
        check(&mut stream, &secret, || claim("launcher", host, address))?;
        stream.set_nodelay(true).map(|()| stream)
    };
    let (mut attempts, deadline) =
        (Vec::from_iter(addresses.iter().filter_map(start)), Instant::now() + PATIENCE);
    while !attempts.is_empty() && Instant::now() < deadline {
        let mut watched: Vec<_> =
            attempts.iter().map(|attempt| PollFd::new(&attempt.1, PollFlags::OUT)).collect();
        let _ = poll(
            &mut watched,
            deadline.saturating_duration_since(Instant::now()).try_into().ok().as_ref(),
        );
        if let Some(ready) = watched.iter().position(|fd| !fd.revents().is_empty()) {
            let (address, socket) = attempts.remove(ready);
            if let Ok(stream) = greet(address, socket.into()) {
                return Ok(stream);
            }
        }
    }
    let tried = addresses.iter().map(SocketAddr::to_string).collect::<Vec<_>>().join(", ");
    Err(io::Error::other(format!(
        "it cannot reach the launcher at {tried}; check the firewall, or set plm_launcher=ssh"
    )))
}
