//! A libfabric endpoint for tagged messages, which owns its objects and its operations' memory.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::net::IpAddr;
use std::ptr::{NonNull, null, null_mut};

use ironrail_btl::valgrind;
use ironrail_sys::fabric::*;
use slab::Slab;

use super::domains::{self, Domain, LOOPBACK};

/// The interface that the bindings describe.
const VERSION: u32 = FI_MAJOR_VERSION << 16 | FI_MINOR_VERSION;
/// Completions read at once.
const BATCH: usize = 16;
/// `FI_SOCKADDR`, `FI_SOCKADDR_IN` and `FI_SOCKADDR_IN6`.
const SOCKET_FORMATS: [u32; 3] = [1, 2, 3];

/// What an endpoint is for.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    pub(super) provider: Option<&'a str>,
    pub(super) domain: Option<&'a str>,
    pub(super) size: u32,
    pub(super) local_rank: u32,
    pub(super) spans_hosts: bool,
}

/// A peer's place in the address vector.
#[derive(Clone, Copy)]
pub(super) struct Address(fi_addr_t);

/// The memory of one operation.
pub(super) enum Memory {
    /// A send takes the vector's contents. A receive fills its capacity, and sets its length.
    Owned(Vec<u8>),
    Lent(Loan),
}

pub(super) struct Loan(*mut u8, usize);

// SAFETY: whoever lends memory to an operation lends it to any thread.
unsafe impl Send for Loan {}

impl Loan {
    /// # Safety
    /// The bytes are the operation's alone, as a buffer's are its request's, until it has ended.
    pub(super) unsafe fn new(base: *mut u8, len: usize) -> Self {
        Self(base, len)
    }
}

/// The provider took nothing. Without a cause it is only busy: poll, then try again.
pub(super) struct Refused(pub(super) Memory, pub(super) Option<String>);

pub(super) enum Outcome {
    /// With the length of what was received.
    Done(usize),
    Cancelled,
    Failed(String),
}

/// An operation that has ended.
pub(super) struct Ended<P> {
    pub(super) purpose: P,
    pub(super) memory: Memory,
    pub(super) outcome: Outcome,
}

/// Names an operation until it has ended.
#[derive(Clone, Copy)]
pub(super) struct Ticket(usize);

/// What the provider knows an operation by. `FI_CONTEXT2` gives it the first member to work in.
#[repr(C)]
struct Context {
    scratch: fi_context2,
    key: usize,
}

struct Operation<P> {
    purpose: P,
    memory: Memory,
    receives: bool,
}

/// What a provider says of itself.
#[derive(Clone, Debug, Default)]
pub(super) struct Limits {
    pub(super) provider: String,
    pub(super) domain: String,
    /// libfabric's own.
    pub(super) version: (u32, u32),
    pub(super) tag_bits: u32,
    pub(super) longest_message: usize,
    pub(super) receives: usize,
}

/// A list from `fi_getinfo` or `fi_dupinfo`.
struct Info(Library, NonNull<fi_info>);

impl Drop for Info {
    fn drop(&mut self) {
        // SAFETY: the list is ours, and all that it points to came from `malloc`.
        unsafe { (self.0.fi_freeinfo)(self.1.as_ptr()) }
    }
}

fn describe(library: &Library, code: c_int) -> String {
    // SAFETY: the function takes any number, and returns a C string.
    unsafe { text((library.fi_strerror)(code.abs())) }
}

/// # Safety
/// It is null or a C string.
unsafe fn text(string: *const c_char) -> String {
    if string.is_null() {
        return String::new();
    }
    // SAFETY: the caller vouches for it.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned()
}

/// The IP address of an entry, if it has one.
///
/// # Safety
/// The entry is from `fi_getinfo`.
unsafe fn ip_address(entry: &fi_info) -> Option<IpAddr> {
    let is_socket = SOCKET_FORMATS.contains(&entry.addr_format);
    let start = NonNull::new(entry.src_addr.cast::<u8>()).filter(|_| is_socket)?;
    // SAFETY: the address has this length.
    let bytes = unsafe { std::slice::from_raw_parts(start.as_ptr(), entry.src_addrlen) };
    match c_int::from(u16::from_ne_bytes(*bytes.first_chunk()?)) {
        libc::AF_INET => Some((*bytes.get(4..)?.first_chunk::<4>()?).into()),
        libc::AF_INET6 => Some((*bytes.get(8..)?.first_chunk::<16>()?).into()),
        _ => None,
    }
}

impl Info {
    /// The providers of reliable, ordered, tagged messages that need no memory to be registered.
    fn find(Wanted { provider, spans_hosts, .. }: Wanted) -> Result<Self, String> {
        if valgrind::is_running() {
            // glibc loses a block if `verbs` opens this only after libfabric has brought it in.
            let _ = ironrail_sys::Library::load();
        }
        let library = Library::load()?;
        // Every rank sends to itself. The `shm` of 1.17 can, but does not say so.
        let is_shm = provider.is_some_and(|name| name.eq_ignore_ascii_case("shm"));
        let local = if is_shm { 0 } else { FI_LOCAL_COMM };
        let provider = provider.map(CString::new).transpose();
        let provider = provider.map_err(|_| "its name has a zero byte in it")?;
        let (remote, reach) =
            if spans_hosts { (FI_REMOTE_COMM, "between hosts") } else { (0, "here") };
        // SAFETY: given null, `fi_dupinfo` makes a zeroed structure with all its attributes.
        unsafe {
            let empty = NonNull::new((library.fi_dupinfo)(null())).ok_or("out of memory")?;
            let owner = Self(library, empty);
            let hints = &mut *owner.1.as_ptr();
            hints.caps = u64::from(FI_TAGGED) | local | remote;
            hints.mode = FI_CONTEXT | FI_CONTEXT2;
            (*hints.ep_attr).type_ = FI_EP_RDM;
            (*hints.tx_attr).msg_order = FI_ORDER_SAS.into();
            // Or a send may end while the provider still has to be polled to get it out.
            (*hints.tx_attr).op_flags = FI_TRANSMIT_COMPLETE.into();
            (*hints.rx_attr).msg_order = FI_ORDER_SAS.into();
            (*hints.fabric_attr).prov_name =
                provider.map_or(null_mut(), |name| libc::strdup(name.as_ptr()));
            let attributes = &mut *hints.domain_attr;
            attributes.threading = FI_THREAD_DOMAIN;
            attributes.resource_mgmt = FI_RM_ENABLED;
            // These bind only those who register memory.
            attributes.mr_mode =
                (FI_MR_ALLOCATED | FI_MR_ENDPOINT | FI_MR_PROV_KEY | FI_MR_VIRT_ADDR) as c_int;
            let (version, mut found) = ((library.fi_version)().min(VERSION), null_mut());
            let code = (library.fi_getinfo)(version, null(), null(), 0, hints, &mut found);
            match NonNull::new(found) {
                Some(found) if code == 0 => Ok(Self(library, found)),
                _ if code == -(FI_ENODATA as c_int) => {
                    Err(format!("libfabric offers no such endpoint for tagged messages {reach}"))
                }
                _ => Err(format!("fi_getinfo: {}", describe(&library, code))),
            }
        }
    }

    /// One entry of the list, and the reasons. The domain is no hint, because some providers ignore that hint.
    fn choose(&self, wanted: Wanted) -> Result<(Self, Vec<String>), String> {
        let Wanted { domain, spans_hosts, local_rank, .. } = wanted;
        // SAFETY: the list is alive, and `fi_getinfo` fills in every attribute.
        let mut entries: Vec<_> = unsafe {
            let names = |entry: &fi_info| {
                (text((*entry.fabric_attr).prov_name), text((*entry.domain_attr).name))
            };
            let all = std::iter::successors(Some(self.1.as_ref()), |entry| entry.next.as_ref());
            all.map(|entry| (entry, names(entry))).collect()
        };
        // `ofi_rxm` claims to reach other hosts even from there.
        entries.retain(|(_, (_, name))| !spans_hosts || name != LOOPBACK);
        let mut reasons = Vec::new();
        let chosen = match (domain, entries.first()) {
            (None, Some((_, (provider, _)))) => {
                let mut seen = BTreeSet::new();
                let own = entries.iter().filter(|(_, names)| names.0 == *provider);
                let own: Vec<_> = own.filter(|(_, names)| seen.insert(&names.1)).collect();
                // SAFETY: the list is alive, and `fi_getinfo` fills in every attribute.
                let rate = |(entry, (_, name)): &&(&fi_info, (String, String))| unsafe {
                    Domain::new(name.clone(), text((*entry.fabric_attr).name), ip_address(entry))
                };
                // A job on one host listens no further than it must.
                own.iter().copied().find(|(_, names)| names.1 == LOOPBACK).or_else(|| {
                    let index;
                    (index, reasons) =
                        domains::choose(&Vec::from_iter(own.iter().map(rate)), local_rank);
                    Some(own[index])
                })
            }
            _ => entries.iter().find(|(_, (_, name))| Some(&name[..]) == domain),
        };
        let Some(&(entry, _)) = chosen else {
            let offered: BTreeSet<_> = entries.iter().map(|(_, (_, name))| &name[..]).collect();
            return Err(format!(
                "it has no domain{}{}, only [{}]",
                domain.map_or(String::new(), |name| format!(" `{}`", name.escape_debug())),
                if spans_hosts { " that reaches other hosts" } else { "" },
                Vec::from_iter(offered).join(", ")
            ));
        };
        // SAFETY: the entry is alive. Its copy has no successor.
        let copy = NonNull::new(unsafe { (self.0.fi_dupinfo)(entry) });
        Ok((Self(self.0, copy.ok_or("out of memory")?), reasons))
    }

    fn limits(&self) -> Limits {
        // SAFETY: `fi_getinfo` fills in every attribute.
        unsafe {
            let info = self.1.as_ref();
            let format = (*info.ep_attr).mem_tag_format;
            let version = (self.0.fi_version)();
            Limits {
                version: (version >> 16, version & 0xffff),
                provider: text((*info.fabric_attr).prov_name),
                domain: text((*info.domain_attr).name),
                tag_bits: format.checked_ilog2().map_or(u64::BITS, |top| top + 1),
                longest_message: (*info.ep_attr).max_msg_size,
                receives: (*info.rx_attr).size,
            }
        }
    }
}

/// Each operation carries a purpose `P`, which comes back when it ends.
pub(super) struct Endpoint<P> {
    /// In the order of opening.
    objects: Vec<*mut fid>,
    endpoint: *mut fid_ep,
    addresses: *mut fid_av,
    completions: *mut fid_cq,
    info: Info,
    /// Why each of the provider's domains was taken or not, if there was a choice.
    pub(super) reasons: Vec<String>,
    operations: Slab<Operation<P>>,
    /// By the operation's key. They are raw because the provider writes to them.
    contexts: Vec<*mut Context>,
    /// The receives that the provider had no room to cancel.
    to_cancel: Vec<Ticket>,
}

// SAFETY: `FI_THREAD_DOMAIN` lets any thread make calls, one at a time, which `&mut` ensures.
unsafe impl<P: Send> Send for Endpoint<P> {}

impl<P> Endpoint<P> {
    /// Loads libfabric and opens its best match.
    pub(super) fn open(wanted: Wanted) -> Result<Self, String> {
        let (info, reasons) = Info::find(wanted)?.choose(wanted)?;
        let mut this = Self {
            objects: Vec::new(),
            endpoint: null_mut(),
            addresses: null_mut(),
            completions: null_mut(),
            info,
            reasons,
            operations: Slab::new(),
            contexts: Vec::new(),
            to_cancel: Vec::new(),
        };
        let (library, info) = (this.info.0, this.info.1.as_ptr());
        let check = |call: &str, code| match code {
            0 => Ok(()),
            _ => Err(format!("{call}: {}", describe(&library, code))),
        };
        macro_rules! open {
            ($call:expr, $name:literal, $($argument:expr),*) => {{
                let mut made = null_mut();
                check($name, $call($($argument,)* &mut made, null_mut()))?;
                this.objects.push(made.cast());
                made
            }};
        }
        // SAFETY: each call gets objects that are open, and attributes that outlive it.
        unsafe {
            let fabric = open!(library.fi_fabric, "fi_fabric", (*info).fabric_attr);
            let domain = open!(fi_domain, "fi_domain", fabric, info);
            let type_ = (*(*info).domain_attr).av_type;
            let mut table = fi_av_attr { type_, count: wanted.size as usize, ..Default::default() };
            this.addresses = open!(fi_av_open, "fi_av_open", domain, &mut table);
            let mut queue = fi_cq_attr {
                size: (*(*info).tx_attr).size.saturating_add((*(*info).rx_attr).size).min(1 << 17),
                format: FI_CQ_FORMAT_MSG,
                wait_obj: FI_WAIT_NONE,
                ..Default::default()
            };
            this.completions = open!(fi_cq_open, "fi_cq_open", domain, &mut queue);
            this.endpoint = open!(fi_endpoint, "fi_endpoint", domain, info);
            let both = (FI_SEND | FI_RECV).into();
            check("fi_ep_bind", fi_ep_bind(this.endpoint, this.addresses.cast(), 0))?;
            check("fi_ep_bind", fi_ep_bind(this.endpoint, this.completions.cast(), both))?;
            check("fi_enable", fi_control(this.endpoint.cast(), FI_ENABLE as c_int, null_mut()))?;
        }
        Ok(this)
    }

    pub(super) fn limits(&self) -> Limits {
        self.info.limits()
    }

    /// What a peer passes to [`insert`](Self::insert).
    pub(super) fn name(&self) -> Result<Vec<u8>, String> {
        let mut name = vec![0u8; 64];
        loop {
            let mut len = name.len();
            // SAFETY: the endpoint is open, and `len` bytes are there.
            let code = unsafe { fi_getname(self.endpoint, name.as_mut_ptr().cast(), &mut len) };
            let is_short = code == -(FI_ETOOSMALL as c_int) && len > name.len();
            name.resize(len, 0);
            match code {
                0 => return Ok(name),
                _ if is_short => {}
                _ => return Err(format!("fi_getname: {}", describe(&self.info.0, code))),
            }
        }
    }

    pub(super) fn insert(&mut self, name: &[u8]) -> Result<Address, String> {
        // The provider takes the length from the format, so a short name must not end its memory.
        let padded = [name, &[0; 256]].concat();
        let mut address = FI_ADDR_UNSPEC;
        // SAFETY: the vector is open, and the name is zero-ended and longer than any format's.
        let inserted = unsafe {
            fi_av_insert(self.addresses, padded.as_ptr().cast(), 1, &mut address, 0, null_mut())
        };
        match inserted {
            1 => Ok(Address(address)),
            0 => Err("the provider refuses its address".into()),
            code => Err(format!("fi_av_insert: {}", describe(&self.info.0, code))),
        }
    }

    fn start(
        &mut self,
        mut operation: Operation<P>,
        call: impl FnOnce(*mut fid_ep, *mut c_void, usize, *mut c_void) -> isize,
    ) -> Result<Ticket, Refused> {
        let key = self.operations.vacant_key();
        if key == self.contexts.len() {
            self.contexts.push(Box::into_raw(Box::new(Context { scratch: <_>::default(), key })));
        }
        let (base, len) = match &mut operation.memory {
            Memory::Owned(bytes) if operation.receives => (bytes.as_mut_ptr(), bytes.capacity()),
            Memory::Owned(bytes) => (bytes.as_mut_ptr(), bytes.len()),
            Memory::Lent(loan) => (loan.0, loan.1),
        };
        match call(self.endpoint, base.cast(), len, self.contexts[key].cast()) as c_int {
            0 => Ok(Ticket(self.operations.insert(operation))),
            code if code == -(FI_EAGAIN as c_int) => Err(Refused(operation.memory, None)),
            // `shm` says this while unexpected messages fill the pool that receives come from.
            code if code == -libc::ENOMEM && operation.receives => {
                Err(Refused(operation.memory, None))
            }
            code => Err(Refused(operation.memory, Some(describe(&self.info.0, code)))),
        }
    }

    pub(super) fn send(
        &mut self,
        to: Address,
        tag: u64,
        memory: Memory,
        purpose: P,
    ) -> Result<Ticket, Refused> {
        // SAFETY: the memory and the context are kept until the operation ends.
        self.start(
            Operation { purpose, memory, receives: false },
            |ep, base, len, context| unsafe {
                // The provider may write the padding in a program's data to a socket, now or at a poll.
                valgrind::unchecked(|| fi_tsend(ep, base, len, null_mut(), to.0, tag, context))
            },
        )
    }

    /// Receives from anyone a message whose tag differs from `tag` only in the bits of `ignore`.
    pub(super) fn receive(
        &mut self,
        (tag, ignore): (u64, u64),
        memory: Memory,
        purpose: P,
    ) -> Result<Ticket, Refused> {
        // SAFETY: the memory and the context are kept until the operation ends.
        self.start(Operation { purpose, memory, receives: true }, |ep, base, len, context| unsafe {
            fi_trecv(ep, base, len, null_mut(), FI_ADDR_UNSPEC, tag, ignore, context)
        })
    }

    /// Asks for the end of a receive that has not ended. Its outcome says whether it was too late.
    pub(super) fn cancel(&mut self, ticket: Ticket) {
        // SAFETY: the endpoint is open, and the context is one of ours.
        let status = unsafe { fi_cancel(self.endpoint, self.contexts[ticket.0].cast()) };
        if status == -(FI_EAGAIN as isize) {
            self.to_cancel.push(ticket);
        }
    }

    /// Lets the provider work, and appends some of the operations that have ended.
    pub(super) fn poll(&mut self, ended: &mut Vec<Ended<P>>) -> Result<(), String> {
        std::mem::take(&mut self.to_cancel).into_iter().for_each(|ticket| self.cancel(ticket));
        let mut entries = [fi_cq_msg_entry::default(); BATCH];
        // SAFETY: the queue is open, with entries of this format.
        let read = || unsafe { fi_cq_read(self.completions, entries.as_mut_ptr().cast(), BATCH) };
        let count = valgrind::unchecked(read);
        match count as c_int {
            0.. => entries[..count as usize].iter().try_for_each(|entry| {
                self.end(entry.op_context, Outcome::Done(entry.len)).map(|end| ended.push(end))
            }),
            code if code == -(FI_EAGAIN as c_int) => Ok(()),
            code if code == -(FI_EAVAIL as c_int) => self.read_error().map(|end| ended.extend(end)),
            code => Err(format!("fi_cq_read: {}", describe(&self.info.0, code))),
        }
    }

    fn read_error(&mut self) -> Result<Option<Ended<P>>, String> {
        // The structure has grown in later versions, so there is room to spare.
        let mut room = [fi_cq_err_entry::default(); 2];
        // SAFETY: the queue is open, and with no size the provider lends its own `err_data`.
        let count = unsafe { fi_cq_readerr(self.completions, room.as_mut_ptr(), 0) } as c_int;
        let outcome = match room[0].err.unsigned_abs() {
            _ if count == -(FI_EAGAIN as c_int) || count == 0 => return Ok(None),
            _ if count < 0 => return Err(describe(&self.info.0, count)),
            FI_ECANCELED => Outcome::Cancelled,
            FI_ETRUNC => Outcome::Failed("a message was longer than any that ranks send".into()),
            _ => Outcome::Failed(describe(&self.info.0, room[0].err)),
        };
        self.end(room[0].op_context, outcome).map(Some)
    }

    fn end(&mut self, context: *mut c_void, outcome: Outcome) -> Result<Ended<P>, String> {
        // SAFETY: a context that comes back is one of ours, and the provider leaves its key alone.
        let key = (!context.is_null()).then(|| unsafe { (*context.cast::<Context>()).key });
        self.to_cancel.retain(|ticket| Some(ticket.0) != key);
        let Some(Operation { purpose, mut memory, receives }) =
            key.and_then(|key| self.operations.try_remove(key))
        else {
            return Err(match outcome {
                Outcome::Failed(cause) => cause,
                _ => "it ended an operation that was never started".into(),
            });
        };
        if let (&Outcome::Done(len), true) = (&outcome, receives) {
            let (base, room) = match &mut memory {
                Memory::Owned(bytes) => {
                    // SAFETY: the provider has written so many bytes, within the capacity.
                    unsafe { bytes.set_len(bytes.capacity().min(len)) };
                    (bytes.as_mut_ptr(), bytes.len())
                }
                Memory::Lent(loan) => (loan.0, loan.1),
            };
            // An adapter or another process may have written them.
            valgrind::mark_defined(base.addr(), room.min(len));
        }
        Ok(Ended { purpose, memory, outcome })
    }
}

impl<P> Endpoint<P> {
    /// Returns whether the provider has let go of all memory. Only `drop` may follow if it has.
    pub(super) fn close(&mut self) -> bool {
        // SAFETY: each object is closed once, before those that it uses.
        while self.objects.pop_if(|&mut object| unsafe { fi_close(object) } == 0).is_some() {}
        self.objects.is_empty()
    }
}

impl<P> Drop for Endpoint<P> {
    fn drop(&mut self) {
        if self.close() {
            // SAFETY: they came from boxes, and the provider has let go of them.
            self.contexts.iter().for_each(|&context| drop(unsafe { Box::from_raw(context) }));
        } else {
            std::mem::forget(std::mem::take(&mut self.operations));
        }
    }
}
