//! Dynamic processes: spawning, ports and published names.

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;

use ironrail_core::{Child, Error, ErrorClass, Result, Spawned};

use crate::arguments::{In, Out, non_negative};
use crate::call_error::CallResult;
use crate::communicators::store_new_comm;
use crate::constants::{MPI_ERR_SPAWN, MPI_MAX_PORT_NAME, MPI_SUCCESS};
use crate::handles::{Comm, Handle, Info};
use crate::info::hints;
use crate::runtime::runtime;

fn text<'call>(string: In<c_char>, class: ErrorClass, what: &str) -> Result<&'call CStr> {
    string.string().ok_or_else(|| Error::new(class, format_args!("the {what} is null")))
}

fn port<'call>(name: In<c_char>) -> Result<&'call str> {
    Ok(text(name, ErrorClass::Port, "port's name")?.to_str().unwrap_or_default())
}

fn service<'call>(name: In<c_char>) -> Result<&'call [u8]> {
    text(name, ErrorClass::Arg, "service's name").map(CStr::to_bytes)
}

/// A port and its hints, if this rank is the root. The other ranks must hear of a mistake in them.
fn at_root<'call>(
    (name, info): (In<c_char>, Info),
    root: c_int,
    comm: Comm,
) -> Result<(Result<&'call str>, ironrail_core::Info)> {
    Ok(match runtime()?.is_root(comm.id(), root)?.then(|| hints(info)) {
        Some(Ok(hints)) => (port(name), hints),
        Some(Err(failure)) => (Err(failure.error), Default::default()),
        None => (Ok(""), Default::default()),
    })
}

/// `arguments` is null, or ends with a null.
fn child(
    command: In<c_char>,
    arguments: Out<Out<c_char>>,
    count: c_int,
    info: Info,
) -> Result<Child> {
    let arguments = (0..).map_while(|index| arguments.optional(index)?.as_in().string());
    let words = [text(command, ErrorClass::Arg, "command")?].into_iter().chain(arguments);
    Ok(Child {
        command: words.map(|word| OsStr::from_bytes(word.to_bytes()).into()).collect(),
        count: non_negative(count, ErrorClass::Arg, "number of processes")? as u32,
        hints: hints(info).map_err(|failure| failure.error)?,
    })
}

fn spawn(
    children: impl FnOnce() -> Result<Vec<Child>>,
    (root, comm): (c_int, Comm),
    intercomm: Out<Comm>,
    errcodes: Out<c_int>,
) -> CallResult {
    store_new_comm(intercomm, || {
        let runtime = runtime()?;
        let children = if runtime.is_root(comm.id(), root)? { children() } else { Ok(Vec::new()) };
        let Spawned { comm, counts } = runtime.spawn(children, root, comm.id());
        let codes = counts.into_iter().flat_map(|[asked, started]| {
            (0..asked).map(move |rank| if rank < started { MPI_SUCCESS } else { MPI_ERR_SPAWN })
        });
        let places = (0..).map_while(|index| errcodes.optional(index));
        codes.zip(places).for_each(|(code, place)| *place = code);
        Ok(comm?)
    })
}

functions! {
    fn Comm_spawn(command: In<c_char>, argv: Out<Out<c_char>>, maxprocs: c_int, info: Info, root: c_int, comm: Comm, intercomm: Out<Comm>, errcodes: Out<c_int>) on comm {
        spawn(|| Ok(vec![child(command, argv, maxprocs, info)?]), (root, comm), intercomm, errcodes)
    }
    fn Comm_spawn_multiple(count: c_int, commands: Out<Out<c_char>>, argv: Out<Out<Out<c_char>>>, maxprocs: In<c_int>, info: In<Info>, root: c_int, comm: Comm, intercomm: Out<Comm>, errcodes: Out<c_int>) on comm {
        let children = || {
            let count = crate::arguments::count(count)?;
            let (commands, maxprocs, info) = (commands.read(count)?, maxprocs.slice(count)?, info.slice(count)?);
            let arguments = |index| argv.optional(index).map_or(Out::NULL, |arguments| *arguments);
            (0..count).map(|at| child(commands[at].as_in(), arguments(at), maxprocs[at], info[at])).collect()
        };
        spawn(children, (root, comm), intercomm, errcodes)
    }
    fn Comm_get_parent(parent: Out<Comm>) {
        parent.set(runtime()?.parent_comm().map_or(Comm::null(), Comm::from))
    }
    fn Comm_disconnect(comm: Out<Comm>) on comm {
        runtime()?.disconnect(comm.place()?.id())?;
        comm.clear()
    }

    fn Open_port(info: Info, port_name: Out<c_char>) {
        let (_, _) = (hints(info)?, port_name.place()?);
        Ok(port_name.text(runtime()?.open_port(MPI_MAX_PORT_NAME as usize)?, MPI_MAX_PORT_NAME).map(drop)?)
    }
    fn Close_port(port_name: In<c_char>) {
        Ok(runtime()?.close_port(port(port_name)?)?)
    }
    fn Comm_accept(port_name: In<c_char>, info: Info, root: c_int, comm: Comm, newcomm: Out<Comm>) on comm {
        store_new_comm(newcomm, || {
            let (port, hints) = at_root((port_name, info), root, comm)?;
            Ok(runtime()?.accept(port, &hints, root, comm.id())?)
        })
    }
    fn Comm_connect(port_name: In<c_char>, info: Info, root: c_int, comm: Comm, newcomm: Out<Comm>) on comm {
        store_new_comm(newcomm, || {
            let (port, hints) = at_root((port_name, info), root, comm)?;
            Ok(runtime()?.connect_to(port, &hints, root, comm.id())?)
        })
    }
    fn Comm_join(fd: c_int, intercomm: Out<Comm>) {
        store_new_comm(intercomm, || {
            non_negative(fd, ErrorClass::Arg, "descriptor")?;
            // SAFETY: the caller lends the socket for the call.
            Ok(runtime()?.join_at(unsafe { BorrowedFd::borrow_raw(fd) })?)
        })
    }

    fn Publish_name(service_name: In<c_char>, info: Info, port_name: In<c_char>) {
        let (_, port) = (hints(info)?, text(port_name, ErrorClass::Port, "port's name")?);
        Ok(runtime()?.publish_name(service(service_name)?, port.to_bytes())?)
    }
    fn Unpublish_name(service_name: In<c_char>, info: Info, port_name: In<c_char>) {
        hints(info)?;
        Ok(runtime()?.unpublish_name(service(service_name)?)?)
    }
    fn Lookup_name(service_name: In<c_char>, info: Info, port_name: Out<c_char>) {
        hints(info)?;
        let port = runtime()?.look_up_name(service(service_name)?)?;
        Ok(port_name.text(port, MPI_MAX_PORT_NAME).map(drop)?)
    }
}
