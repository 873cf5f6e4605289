//! The calls of MPI 1 that MPI 3 removed, and that the foreign ABIs still have.

use std::ffi::c_int;

use ironrail_core::ObjectKind;

use crate::arguments::{In, Out, Source};
use crate::callbacks::CommHandler;
use crate::datatype_handles::resolve;
use crate::datatypes::{hindexed, hvector, structure};
use crate::errors;
use crate::handles::{Comm, Datatype, Errhandler, Language};
use crate::runtime::runtime;

functions! {
    fn Address(location: Source, address: Out<isize>) {
        address.set(location.address() as isize)
    }
    fn Type_extent(datatype: Datatype, extent: Out<isize>) {
        extent.set(resolve(datatype)?.extent())
    }
    fn Type_lb(datatype: Datatype, displacement: Out<isize>) {
        displacement.set(resolve(datatype)?.lower_bound())
    }
    fn Type_ub(datatype: Datatype, displacement: Out<isize>) {
        displacement.set(resolve(datatype).map(|it| it.lower_bound().wrapping_add(it.extent()))?)
    }
    fn Type_hvector(count: c_int, blocklength: c_int, stride: isize, oldtype: Datatype, newtype: Out<Datatype>) {
        hvector(count, blocklength, stride, oldtype, newtype)
    }
    fn Type_hindexed(count: c_int, blocklengths: In<c_int>, displacements: In<isize>, oldtype: Datatype, newtype: Out<Datatype>) {
        hindexed(count, blocklengths, displacements, oldtype, newtype)
    }
    fn Type_struct(count: c_int, blocklengths: In<c_int>, displacements: In<isize>, types: In<Datatype>, newtype: Out<Datatype>) {
        structure(count, blocklengths, displacements, types, newtype)
    }
    fn Errhandler_create(function: CommHandler, errhandler: Out<Errhandler>) {
        errors::create::<Comm>(ObjectKind::Communicator, (function.0, Language::C), errhandler)
    }
    fn Errhandler_set(comm: Comm, errhandler: Errhandler) on comm {
        Ok(runtime()?.set_error_handler(comm.id(), errhandler.resolve(ObjectKind::Communicator)?)?)
    }
    fn Errhandler_get(comm: Comm, errhandler: Out<Errhandler>) on comm {
        errors::get(comm, errhandler)
    }
}
