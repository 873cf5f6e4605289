//! Making, describing and freeing communicators.

use std::ffi::{c_char, c_int};

use ironrail_core::{CommId, Error, ErrorClass, HARDWARE_HINT, ObjectKind, Result, SplitType};
use ironrail_rte::topology::Level;

use crate::abis::{ABI, Abi};
use crate::arguments::{In, Out, bounded_string, non_negative, object_name};
use crate::call_error::{CallError, CallResult};
use crate::constants::*;
use crate::groups::comparison;
use crate::handles::{Comm, Errhandler, Group, Handle, Info, Request};
use crate::info::{self, hints};
use crate::runtime::runtime;

/// Stores the communicator that `make` gives. Without one, or after an error, the handle is null.
pub(crate) fn store_new_comm<C: Into<Option<CommId>>>(
    handle: Out<Comm>,
    make: impl FnOnce() -> Result<C, CallError>,
) -> CallResult {
    handle.clear()?;
    make()?.into().map_or(Ok(()), |id| handle.set(id.into()))
}

fn duplicate(comm: Comm, info: Info, newcomm: Out<Comm>) -> CallResult {
    store_new_comm(newcomm, || Ok(runtime()?.duplicate(comm.id(), &hints(info)?)?))
}

fn start_duplicate(
    comm: Comm,
    info: Info,
    newcomm: Out<Comm>,
    request: Out<Request>,
) -> CallResult {
    store_new_comm(newcomm, || {
        request.clear()?;
        let (id, started) = runtime()?.start_duplicate(comm.id(), &hints(info)?)?;
        request.set(started.into()).map(|()| id)
    })
}

/// `OMPI_COMM_TYPE_HWTHREAD` to `OMPI_COMM_TYPE_HOST`.
const OPEN_MPI_LEVELS: [Level; 9] = [
    Level::Hwthread,
    Level::Core,
    Level::L1,
    Level::L2,
    Level::L3,
    Level::Package,
    Level::Numa,
    Level::Node,
    Level::Node,
];

fn kind_of_split(split_type: c_int) -> Result<Option<SplitType>> {
    Ok(Some(match split_type {
        MPI_UNDEFINED => return Ok(None),
        MPI_COMM_TYPE_SHARED => SplitType::Shared,
        MPI_COMM_TYPE_HW_GUIDED => SplitType::Guided,
        MPI_COMM_TYPE_HW_UNGUIDED => SplitType::Unguided,
        MPI_COMM_TYPE_RESOURCE_GUIDED => SplitType::Resource,
        1..=9 if ABI == Abi::OpenMpi => {
            SplitType::Hardware(OPEN_MPI_LEVELS[split_type as usize - 1])
        }
        _ => {
            let cause = format_args!("{split_type} is not one of the MPI_COMM_TYPE_ kinds");
            return Err(Error::new(ErrorClass::Arg, cause));
        }
    }))
}

fn string_tag<'call>(tag: In<c_char>) -> Result<&'call [u8], CallError> {
    Ok(bounded_string(tag, 0, MPI_MAX_STRINGTAG_LEN, MPI_ERR_ARG, "string tag")?.to_bytes())
}

functions! {
    fn Comm_dup(comm: Comm, newcomm: Out<Comm>) on comm {
        duplicate(comm, Info::null(), newcomm)
    }
    fn Comm_dup_with_info(comm: Comm, info: Info, newcomm: Out<Comm>) on comm {
        duplicate(comm, info, newcomm)
    }
    fn Comm_idup(comm: Comm, newcomm: Out<Comm>, request: Out<Request>) on comm {
        start_duplicate(comm, Info::null(), newcomm, request)
    }
    fn Comm_idup_with_info(comm: Comm, info: Info, newcomm: Out<Comm>, request: Out<Request>) on comm {
        start_duplicate(comm, info, newcomm, request)
    }
    fn Comm_create(comm: Comm, group: Group, newcomm: Out<Comm>) on comm {
        store_new_comm(newcomm, || Ok(runtime()?.create(comm.id(), &group.resolve()?)?))
    }
    fn Comm_create_group(comm: Comm, group: Group, tag: c_int, newcomm: Out<Comm>) on comm {
        store_new_comm(newcomm, || Ok(runtime()?.create_group(comm.id(), &group.resolve()?, tag)?))
    }
    fn Comm_create_from_group(group: Group, stringtag: In<c_char>, info: Info, errhandler: Errhandler, newcomm: Out<Comm>) on errhandler {
        store_new_comm(newcomm, || {
            let handler = errhandler.resolve(ObjectKind::Communicator)?;
            Ok(runtime()?.create_from_group(&group.resolve()?, string_tag(stringtag)?, &hints(info)?, handler, group.session())?)
        })
    }
    fn Comm_split(comm: Comm, color: c_int, key: c_int, newcomm: Out<Comm>) on comm {
        store_new_comm(newcomm, || {
            let colour = (color != MPI_UNDEFINED).then(|| non_negative(color, ErrorClass::Arg, "color")).transpose()?;
            Ok(runtime()?.split(comm.id(), colour.map(|colour| colour as u32), key)?)
        })
    }
    fn Comm_split_type(comm: Comm, split_type: c_int, key: c_int, info: Info, newcomm: Out<Comm>) on comm {
        store_new_comm(newcomm, || {
            let by = kind_of_split(split_type)?;
            let part = runtime()?.split_type(comm.id(), by, key, &hints(info)?)?;
            if let (Some(part), Some(SplitType::Unguided)) = (part, by) && let Some(chosen) = runtime()?.hints(part)?.get(HARDWARE_HINT) {
                // A null or predefined info is not told which hardware was chosen.
                let _ = info::change(info, |info: &mut ironrail_core::Info| info.set(HARDWARE_HINT, chosen));
            }
            Ok(part)
        })
    }
    fn Comm_free(comm: Out<Comm>) on comm {
        let id = comm.place()?.id();
        runtime()?.free_comm(id)?;
        comm.clear()
    }

    fn Intercomm_create(local_comm: Comm, local_leader: c_int, peer_comm: Comm, remote_leader: c_int, tag: c_int, newintercomm: Out<Comm>) on local_comm {
        store_new_comm(newintercomm, || Ok(runtime()?.create_intercomm(local_comm.id(), local_leader, peer_comm.id(), remote_leader, tag)?))
    }
    fn Intercomm_create_from_groups(
        local_group: Group, local_leader: c_int, remote_group: Group, remote_leader: c_int,
        stringtag: In<c_char>, info: Info, errhandler: Errhandler, newintercomm: Out<Comm>,
    ) on errhandler {
        store_new_comm(newintercomm, || {
            let handler = errhandler.resolve(ObjectKind::Communicator)?;
            let (local, remote) = ((&local_group.resolve()?, local_leader), (remote_group.resolve(), remote_leader));
            Ok(runtime()?.create_intercomm_from_groups(local, remote, string_tag(stringtag)?, &hints(info)?, handler, local_group.session())?)
        })
    }
    fn Intercomm_merge(intercomm: Comm, high: c_int, newintracomm: Out<Comm>) on intercomm {
        store_new_comm(newintracomm, || Ok(runtime()?.merge(intercomm.id(), high != 0)?))
    }

    fn Comm_compare(comm1: Comm, comm2: Comm, result: Out<c_int>) on comm1 {
        result.set(comparison(runtime()?.compare(comm1.id(), comm2.id())?))
    }
    fn Comm_test_inter(comm: Comm, flag: Out<c_int>) on comm {
        flag.set(runtime()?.groups(comm.id())?.1.is_some().into())
    }
    fn Comm_remote_size(comm: Comm, size: Out<c_int>) on comm {
        size.set(runtime()?.remote_group(comm.id())?.size() as c_int)
    }
    fn Comm_set_name(comm: Comm, comm_name: In<c_char>) on comm {
        Ok(runtime()?.set_name(comm.id(), object_name(comm_name)?)?)
    }
    fn Comm_get_name(comm: Comm, comm_name: Out<c_char>, resultlen: Out<c_int>) on comm {
        let name = if comm.is_null() { b"MPI_COMM_NULL".into() } else { runtime()?.name(comm.id())? };
        resultlen.fill(|| comm_name.text(name, MPI_MAX_OBJECT_NAME))
    }
}
