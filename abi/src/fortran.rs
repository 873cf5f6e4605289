//! What the Fortran libraries need of this one, and the calls that describe Fortran's types.

use std::ffi::{CString, c_int, c_void};
use std::mem::transmute;
use std::sync::Arc;

use ironrail_core::{Callbacks, Object, ObjectKind, Result, Value};

use crate::abis::{ABI, Abi};
use crate::arguments::{Destination, Out};
use crate::attributes::{HasAttributes, callback_result};
use crate::call_error::{CallError, CallResult};
use crate::constants::*;
use crate::handles::*;
use crate::runtime::runtime;
use crate::{errors, info, ops};

/// An attribute that Fortran has set. C gets the address of the field of that width.
pub(crate) struct Integer {
    wide: isize,
    /// For the calls of MPI 1.
    narrow: Option<c_int>,
}

impl Integer {
    fn value(wide: isize, is_narrow: bool) -> Value {
        let narrow = is_narrow.then_some(wide as c_int);
        Value::Shared(Arc::new(Self { wide: narrow.map_or(wide, |it| it as isize), narrow }))
    }

    pub(crate) fn address(&self) -> usize {
        self.narrow.as_ref().map_or(&raw const self.wide as usize, |it| &raw const *it as usize)
    }
}

fn integer(value: &Value) -> isize {
    match value {
        Value::Word(word) => *word as isize,
        Value::Shared(shared) => shared.downcast_ref().map_or(0, |it: &Integer| it.wide),
    }
}

/// Fortran takes everything by reference. A default integer is the first half of an address.
type CopyFunction = unsafe extern "C" fn(
    &mut usize,
    &mut c_int,
    &mut isize,
    &mut isize,
    &mut isize,
    &mut c_int,
    &mut c_int,
);
type DeleteFunction =
    unsafe extern "C" fn(&mut usize, &mut c_int, &mut isize, &mut isize, &mut c_int);

struct Subroutines {
    copy: CopyFunction,
    delete: DeleteFunction,
    extra_state: isize,
    is_narrow: bool,
    handle: fn(Object) -> usize,
}

impl Callbacks for Subroutines {
    fn copy(&self, object: Object, mut key: i32, value: &Value) -> Result<Option<Value>> {
        let (mut handle, mut state, mut old) =
            ((self.handle)(object), self.extra_state, integer(value));
        let (mut new, mut flag, mut code) = (0, 0, MPI_SUCCESS);
        // SAFETY: the program gave the subroutine for this.
        unsafe {
            (self.copy)(&mut handle, &mut key, &mut state, &mut old, &mut new, &mut flag, &mut code)
        };
        callback_result(code, "copy")
            .map(|()| (flag != 0).then(|| Integer::value(new, self.is_narrow)))
    }

    fn delete(&self, object: Object, mut key: i32, value: &Value) -> Result<()> {
        let (mut handle, mut state, mut code) =
            ((self.handle)(object), self.extra_state, MPI_SUCCESS);
        // SAFETY: likewise.
        unsafe { (self.delete)(&mut handle, &mut key, &mut integer(value), &mut state, &mut code) };
        callback_result(code, "delete")
    }
}

fn create_key<H: HasAttributes>(
    [copy, delete]: [Destination; 2],
    key: Out<c_int>,
    extra_state: isize,
    is_narrow: c_int,
) -> CallResult {
    let [copy, delete] = [copy, delete].map(|it| it.address() as *const c_void);
    // SAFETY: Fortran has no null procedures, and the standard gives these their arguments.
    let (copy, delete) = unsafe {
        (
            transmute::<*const c_void, CopyFunction>(copy),
            transmute::<*const c_void, DeleteFunction>(delete),
        )
    };
    let handle = |object| Language::Fortran.handle::<H>(H::number_of(object));
    let subroutines = Subroutines { copy, delete, extra_state, is_narrow: is_narrow != 0, handle };
    key.fill(|| Ok(runtime()?.create_key(H::KIND, Arc::new(subroutines))))
}

fn set(handle: impl HasAttributes, key: c_int, value: isize, is_narrow: c_int) -> CallResult {
    Ok(runtime()?.set_attribute(handle.object()?, key, Integer::value(value, is_narrow != 0))?)
}

fn get(handle: impl HasAttributes, key: c_int, value: Out<isize>, flag: Out<c_int>) -> CallResult {
    let (object, value) = (handle.object()?, value.place()?);
    // MPICH's predefined keys are one more in Fortran.
    let key =
        if ABI == Abi::Mpich && key > MPI_KEYVAL_INVALID && key % 2 == 0 { key - 1 } else { key };
    // SAFETY: a predefined attribute is the address of an integer of this type, which lives as long as its object.
    let follow = |address: usize| unsafe {
        match key {
            MPI_WIN_BASE => address as isize,
            MPI_WIN_SIZE => *(address as *const isize),
            _ => *(address as *const c_int) as isize,
        }
    };
    let found = match handle.predefined(key)? {
        Some(found) => found.map(follow),
        None => runtime()?.attribute(object, key)?.as_ref().map(integer),
    };
    flag.set(found.map(|found| *value = found).is_some().into())
}

/// No header declares these.
#[cfg_attr(test, allow(dead_code))]
mod private {
    use super::*;

    macro_rules! attributes {
        ($($type:ident $create:ident $set:ident $get:ident $(on $object:ident)?, $name:ident;)*) => {
            functions! {
                prefix "MPIX_";
                $(fn $create(copy: Destination, delete: Destination, key: Out<c_int>, state: isize, is_narrow: c_int) {
                    create_key::<$type>([copy, delete], key, state, is_narrow)
                }
                fn $set($name: $type, key: c_int, value: isize, is_narrow: c_int) $(on $object)? {
                    set($name, key, value, is_narrow)
                }
                fn $get($name: $type, key: c_int, value: Out<isize>, flag: Out<c_int>) $(on $object)? {
                    get($name, key, value, flag)
                })*
            }
        };
    }

    macro_rules! others {
        ($($type:ident $kind:ident $create:ident;)*) => {
            functions! {
                prefix "MPIX_";
                $(fn $create(function: Destination, errhandler: Out<Errhandler>) {
                    errors::create::<$type>(ObjectKind::$kind, (function.address() as _, Language::Fortran), errhandler)
                })*
                fn Op_create_fortran(function: Destination, commute: c_int, op: Out<Op>) {
                    op.fill(|| ops::create::<c_int>((function.address() as _, Language::Fortran), c_int::MAX as usize, commute))
                }
                fn Op_create_fortran_c(function: Destination, commute: c_int, op: Out<Op>) {
                    op.fill(|| ops::create::<i64>((function.address() as _, Language::Fortran), usize::MAX, commute))
                }
            }
        };
    }

    mod callbacks {
        use super::*;

        others! {
            Comm Communicator Comm_create_errhandler_fortran;
            File File File_create_errhandler_fortran;
            Session Session Session_create_errhandler_fortran;
            Win Window Win_create_errhandler_fortran;
        }
    }

    attributes! {
        Comm Comm_create_fortran_keyval Comm_set_fortran_attr Comm_get_fortran_attr on comm, comm;
        Datatype Type_create_fortran_keyval Type_set_fortran_attr Type_get_fortran_attr, datatype;
        Win Win_create_fortran_keyval Win_set_fortran_attr Win_get_fortran_attr on win, win;
    }
}

/// The sizes and types of the predefined datatypes.
fn properties() -> ironrail_core::Info {
    let sizes = [("logical", 4), ("integer", 4), ("real", 4), ("double_precision", 8)];
    let types = "logical1 logical2 logical4 logical8 logical16 integer1 integer2 integer4 integer8 integer16 \
                 real2 real4 real8 real16 complex4 complex8 complex16 complex32 double_complex";
    let sizes = sizes.map(|(name, size)| (format!("mpi_{name}_size"), size.to_string()));
    let types = types.split(' ').map(|name| (format!("mpi_{name}_supported"), "true".into()));
    let mut info = ironrail_core::Info::default();
    for (key, value) in sizes.into_iter().chain(types) {
        if let (Ok(key), Ok(value)) = (CString::new(key), CString::new(value)) {
            info.set(&key, &value);
        }
    }
    info
}

/// The bytes of true and false, in a `LOGICAL` of a size.
fn booleans(size: c_int) -> Result<[Vec<u8>; 2], CallError> {
    match size {
        1 | 2 | 4 | 8 | 16 => Ok([1u128, 0].map(|it| it.to_le_bytes()[..size as usize].into())),
        _ => Err(CallError::new(MPI_ERR_ARG, "a LOGICAL has 1, 2, 4, 8 or 16 bytes")),
    }
}

fn fixed() -> CallError {
    CallError::new(MPI_ERR_ABI, "Fortran's types are those of gfortran with its default options")
}

functions! {
    fn Abi_get_fortran_info(info: Out<Info>) {
        if ABI == Abi::Standard { info::add(properties(), info) } else { info.clear() }
    }
    fn Abi_set_fortran_info(info: Info) {
        let (given, ours) = (info::hints(info)?, properties());
        let sizes = [c"mpi_logical_size", c"mpi_integer_size", c"mpi_real_size", c"mpi_double_precision_size"];
        let agrees = sizes.iter().all(|key| given.get(key).is_none_or(|size| Some(size) == ours.get(key)));
        if agrees { Ok(()) } else { Err(fixed()) }
    }
    fn Abi_get_fortran_booleans(logical_size: c_int, logical_true: Destination, logical_false: Destination, is_set: Out<c_int>) {
        for (place, bytes) in [logical_true, logical_false].into_iter().zip(booleans(logical_size)?) {
            place.cast::<u8>().array(bytes.len())?.copy_from_slice(&bytes);
        }
        is_set.set(1)
    }
    fn Abi_set_fortran_booleans(logical_size: c_int, logical_true: Destination, logical_false: Destination) {
        for (place, bytes) in [logical_true, logical_false].into_iter().zip(booleans(logical_size)?) {
            if place.cast::<u8>().read(bytes.len())? != bytes {
                return Err(fixed());
            }
        }
        Ok(())
    }
}
