//! Attributes and their keys.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::sync::atomic::AtomicI32;
use std::sync::{Arc, OnceLock};

use ironrail_core::{Callbacks, CommId, Error, Object, ObjectKind, Result, Value};

use crate::abis::current::is_dup_fn;
use crate::arguments::{Destination, Out};
use crate::call_error::CallResult;
use crate::callbacks::*;
use crate::constants::*;
use crate::datatype_handles::resolve;
use crate::error_classes::{self, LAST_CLASS};
use crate::handles::{Comm, Datatype, Handle, Language};
use crate::runtime::runtime;

/// A handle of something that can have attributes.
pub(crate) trait HasAttributes: Handle {
    const KIND: ObjectKind;
    /// Fails unless the handle is live.
    fn object(self) -> Result<Object>;
    /// The number of an object's handle.
    fn number_of(object: Object) -> usize {
        object.id
    }
    /// The value under a key that the standard defines: `Some(None)` if that is not set.
    fn predefined(self, _key: c_int) -> Result<Option<Option<usize>>> {
        Ok(None)
    }
}

impl HasAttributes for Comm {
    const KIND: ObjectKind = ObjectKind::Communicator;

    fn object(self) -> Result<Object> {
        runtime()?.rank_and_size(self.id()).map(|_| Object::comm(self.id()))
    }

    fn number_of(object: Object) -> usize {
        Self::from(CommId(object.id as u32)).number()
    }

    /// Every communicator has these attributes, and each value is the address of an integer.
    fn predefined(self, key: c_int) -> Result<Option<Option<usize>>> {
        static PROGRAM: OnceLock<Option<c_int>> = OnceLock::new();
        static UNIVERSE: OnceLock<c_int> = OnceLock::new();
        let runtime = runtime()?;
        let value: Option<&'static c_int> = match key {
            MPI_TAG_UB => Some(&(ironrail_core::MAX_TAG as c_int)),
            MPI_HOST => Some(&MPI_PROC_NULL),
            MPI_IO => Some(&MPI_ANY_SOURCE),
            MPI_WTIME_IS_GLOBAL => Some(&0),
            MPI_APPNUM => {
                PROGRAM.get_or_init(|| runtime.program().map(|number| number as c_int)).as_ref()
            }
            MPI_UNIVERSE_SIZE => Some(UNIVERSE.get_or_init(|| runtime.universe_size() as c_int)),
            MPI_LASTUSEDCODE => return Ok(Some(Some(AtomicI32::as_ptr(&LAST_CLASS) as usize))),
            _ => return Ok(None),
        };
        Ok(Some(value.map(|value| value as *const c_int as usize)))
    }
}

impl HasAttributes for Datatype {
    const KIND: ObjectKind = ObjectKind::Datatype;

    fn object(self) -> Result<Object> {
        resolve(self).map(|_| Object { kind: Self::KIND, id: self.number() })
    }
}

/// A key's C functions.
struct Functions {
    /// If this is `None`, `keeps_value` says whether a duplicate has the attribute.
    copy: Option<CopyFunction>,
    keeps_value: bool,
    delete: Option<DeleteFunction>,
    extra_state: usize,
    handle: fn(Object) -> usize,
}

fn word(value: &Value) -> usize {
    match value {
        Value::Word(word) => *word,
        Value::Shared(shared) => shared.downcast_ref().map_or(0, crate::fortran::Integer::address),
    }
}

/// Fails with the code that a callback returned, or with `MPI_ERR_OTHER` if that is not a valid code.
pub(crate) fn callback_result(code: c_int, what: &str) -> Result<()> {
    if code == MPI_SUCCESS {
        return Ok(());
    }
    let passed_on = if error_classes::class_of(code).is_ok() { code } else { MPI_ERR_OTHER };
    Err(Error::with_code(passed_on, format_args!("an attribute's {what} callback returned {code}")))
}

impl Callbacks for Functions {
    fn copy(&self, object: Object, key: i32, value: &Value) -> Result<Option<Value>> {
        let Some(copy) = self.copy else {
            return Ok(self.keeps_value.then(|| value.clone()));
        };
        let (handle, mut new, mut flag) = ((self.handle)(object), 0usize, 0);
        // SAFETY: the program gave the function for this, and both pointers are to locals.
        let code = unsafe {
            copy(handle, key, self.extra_state, word(value), (&raw mut new).cast(), &mut flag)
        };
        callback_result(code, "copy").map(|()| (flag != 0).then_some(Value::Word(new)))
    }

    fn delete(&self, object: Object, key: i32, value: &Value) -> Result<()> {
        let Some(delete) = self.delete else {
            return Ok(());
        };
        // SAFETY: the program gave the function for this.
        callback_result(
            unsafe { delete((self.handle)(object), key, word(value), self.extra_state) },
            "delete",
        )
    }
}

pub(crate) fn create_key<H: HasAttributes>(
    copy: *const c_void,
    delete: *const c_void,
    key: Out<c_int>,
    extra_state: Destination,
) -> CallResult {
    let is_function =
        |address: &*const c_void| address.addr() != NULL_FN && !is_dup_fn(address.addr());
    let functions = Functions {
        // SAFETY: the header gives the argument this type, and it is not one of the predefined callbacks.
        copy: Some(copy).filter(is_function).map(|at| unsafe { transmute::<_, CopyFunction>(at) }),
        keeps_value: is_dup_fn(copy.addr()),
        // SAFETY: likewise.
        delete: Some(delete)
            .filter(is_function)
            .map(|at| unsafe { transmute::<_, DeleteFunction>(at) }),
        extra_state: extra_state.address(),
        handle: |object| Language::C.handle::<H>(H::number_of(object)),
    };
    key.fill(|| Ok(runtime()?.create_key(H::KIND, Arc::new(functions))))
}

pub(crate) fn free_key<H: HasAttributes>(key: Out<c_int>) -> CallResult {
    runtime()?.free_key(H::KIND, *key.place()?)?;
    key.set(MPI_KEYVAL_INVALID)
}

pub(crate) fn set(handle: impl HasAttributes, key: c_int, value: Destination) -> CallResult {
    Ok(runtime()?.set_attribute(handle.object()?, key, Value::Word(value.address()))?)
}

pub(crate) fn get(
    handle: impl HasAttributes,
    key: c_int,
    value: Out<c_void>,
    flag: Out<c_int>,
) -> CallResult {
    let (object, value, flag) = (handle.object()?, value.as_pointer().place()?, flag.place()?);
    let found = match handle.predefined(key)? {
        Some(found) => found,
        None => runtime()?.attribute(object, key)?.as_ref().map(word),
    };
    *flag = found.map(|found| *value = found).is_some().into();
    Ok(())
}

pub(crate) fn delete(handle: impl HasAttributes, key: c_int) -> CallResult {
    Ok(runtime()?.delete_attribute(handle.object()?, key)?)
}

functions! {
    fn Comm_create_keyval(copy_fn: CommCopy, delete_fn: CommDelete, keyval: Out<c_int>, extra_state: Destination) {
        create_key::<Comm>(copy_fn.0, delete_fn.0, keyval, extra_state)
    }
    fn Comm_free_keyval(keyval: Out<c_int>) {
        free_key::<Comm>(keyval)
    }
    fn Comm_set_attr(comm: Comm, keyval: c_int, attribute_val: Destination) on comm {
        set(comm, keyval, attribute_val)
    }
    fn Comm_get_attr(comm: Comm, keyval: c_int, attribute_val: Out<c_void>, flag: Out<c_int>) on comm {
        get(comm, keyval, attribute_val, flag)
    }
    fn Comm_delete_attr(comm: Comm, keyval: c_int) on comm {
        delete(comm, keyval)
    }

    fn Keyval_create(copy_fn: DeprecatedCopy, delete_fn: DeprecatedDelete, keyval: Out<c_int>, extra_state: Destination) {
        create_key::<Comm>(copy_fn.0, delete_fn.0, keyval, extra_state)
    }
    fn Keyval_free(keyval: Out<c_int>) {
        free_key::<Comm>(keyval)
    }
    fn Attr_put(comm: Comm, keyval: c_int, attribute_val: Destination) on comm {
        set(comm, keyval, attribute_val)
    }
    fn Attr_get(comm: Comm, keyval: c_int, attribute_val: Out<c_void>, flag: Out<c_int>) on comm {
        get(comm, keyval, attribute_val, flag)
    }
    fn Attr_delete(comm: Comm, keyval: c_int) on comm {
        delete(comm, keyval)
    }

    fn Type_create_keyval(copy_fn: TypeCopy, delete_fn: TypeDelete, keyval: Out<c_int>, extra_state: Destination) {
        create_key::<Datatype>(copy_fn.0, delete_fn.0, keyval, extra_state)
    }
    fn Type_free_keyval(keyval: Out<c_int>) {
        free_key::<Datatype>(keyval)
    }
    fn Type_set_attr(datatype: Datatype, keyval: c_int, attribute_val: Destination) {
        set(datatype, keyval, attribute_val)
    }
    fn Type_get_attr(datatype: Datatype, keyval: c_int, attribute_val: Out<c_void>, flag: Out<c_int>) {
        get(datatype, keyval, attribute_val, flag)
    }
    fn Type_delete_attr(datatype: Datatype, keyval: c_int) {
        delete(datatype, keyval)
    }
}
