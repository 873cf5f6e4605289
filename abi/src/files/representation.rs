//! The data representations of files, and those that the program registers.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::mem::transmute;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ironrail_io::Direction;

use super::NoFile;
use crate::arguments::{Destination, In, bounded_string};
use crate::call_error::{CallError, CallResult};
use crate::callbacks::{Conversion, FileExtent, LargeConversion};
use crate::constants::*;
use crate::external32::Element;
use crate::handles::{Datatype, Handle};

type ExtentFunction = unsafe extern "C" fn(usize, *mut isize, usize) -> c_int;
type ConversionFunction<N> = unsafe extern "C" fn(usize, usize, N, *mut u8, i64, usize) -> c_int;

pub(super) struct Registered {
    name: CString,
    /// For reading and for writing. Each may be null.
    conversions: [usize; 2],
    /// Whether those take an `MPI_Count`.
    is_large: bool,
    extent: ExtentFunction,
    state: usize,
}

#[derive(Clone)]
pub(super) enum Representation {
    Native,
    /// It is native here, where all hosts of a job have the same architecture.
    Internal,
    External32,
    Registered(Arc<Registered>),
}

fn registered() -> MutexGuard<'static, Vec<Representation>> {
    static ALL: Mutex<Vec<Representation>> = Mutex::new(Vec::new());
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

fn failed(name: &CStr, what: &str) -> CallError {
    CallError::new(
        MPI_ERR_CONVERSION,
        format_args!("the {what} function of the representation {name:?} failed"),
    )
}

impl Representation {
    fn find(name: &CStr, registered: &[Self]) -> Option<Self> {
        let standard = [Self::Native, Self::Internal, Self::External32];
        let standard =
            standard.into_iter().find(|it| it.name().eq_ignore_ascii_case(name.to_bytes()));
        standard.or_else(|| registered.iter().find(|it| it.name() == name.to_bytes()).cloned())
    }

    pub(super) fn named(datarep: In<c_char>) -> Result<Self, CallError> {
        let name = datarep.string().unwrap_or_default();
        Self::find(name, &registered()).ok_or_else(|| {
            let cause = format_args!("the data representation {name:?} is not native, internal, external32 or a registered one");
            CallError::new(MPI_ERR_UNSUPPORTED_DATAREP, cause)
        })
    }

    pub(super) fn name(&self) -> &[u8] {
        match self {
            Self::Native => b"native",
            Self::Internal => b"internal",
            Self::External32 => b"external32",
            Self::Registered(own) => own.name.to_bytes(),
        }
    }

    /// It is the same at all ranks.
    pub(super) fn number(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::new().hash_one(self.name())
    }

    pub(super) fn is_native(&self) -> bool {
        matches!(self, Self::Native | Self::Internal)
    }

    /// The bytes that an element of a named type has in the file, unless this is native.
    pub(super) fn size_of(&self, handle: usize) -> Result<usize, CallError> {
        let Self::Registered(own) = self else {
            return Ok(Element::of(handle).external);
        };
        let mut extent = 0;
        // SAFETY: the program gave the function and its state for this, and the pointer is to a local.
        match unsafe { (own.extent)(Datatype::of(handle).bits(), &mut extent, own.state) } {
            MPI_SUCCESS if extent > 0 => Ok(extent as usize),
            _ => Err(failed(&own.name, "extent")),
        }
    }
}

impl Registered {
    /// Whether data goes this way through a function of the program's, and not as it is.
    pub(super) fn converts(&self, direction: Direction) -> bool {
        self.conversions[usize::from(direction == Direction::Write)] != 0
    }

    /// Has the program convert `count` items, from the one at `position` on.
    ///
    /// # Safety
    /// It [`converts`](Self::converts) that way, the memory is the program's, and `file` has room for the items.
    pub(super) unsafe fn convert(
        &self,
        direction: Direction,
        (memory, datatype): (usize, Datatype),
        (position, count): (usize, c_int),
        file: *mut u8,
    ) -> CallResult {
        let function = self.conversions[usize::from(direction == Direction::Write)];
        let (datatype, position) = (datatype.bits(), position as i64);
        // SAFETY: the header gives the function one of these types, and the caller vouches for the arguments.
        let code = unsafe {
            match self.is_large {
                true => transmute::<usize, ConversionFunction<i64>>(function)(
                    memory,
                    datatype,
                    count.into(),
                    file,
                    position,
                    self.state,
                ),
                false => transmute::<usize, ConversionFunction<c_int>>(function)(
                    memory, datatype, count, file, position, self.state,
                ),
            }
        };
        if code == MPI_SUCCESS { Ok(()) } else { Err(failed(&self.name, "conversion")) }
    }
}

fn register(
    datarep: In<c_char>,
    (conversions, is_large): ([*const c_void; 2], bool),
    extent: FileExtent,
    state: Destination,
) -> CallResult {
    let name =
        bounded_string(datarep, 1, MPI_MAX_DATAREP_STRING, MPI_ERR_ARG, "representation's name")?;
    // SAFETY: the header gives the argument this type.
    let extent = unsafe { transmute::<*const c_void, Option<ExtentFunction>>(extent.0) };
    let extent =
        extent.ok_or_else(|| CallError::new(MPI_ERR_ARG, "the extent function is null"))?;
    let mut all = registered();
    if Representation::find(name, &all).is_some() {
        return Err(CallError::new(
            MPI_ERR_DUP_DATAREP,
            format_args!("the data representation {name:?} exists already"),
        ));
    }
    let (conversions, state) = (conversions.map(|function| function as usize), state.address());
    all.push(Representation::Registered(Arc::new(Registered {
        name: name.into(),
        conversions,
        is_large,
        extent,
        state,
    })));
    Ok(())
}

functions! {
    fn Register_datarep(datarep: In<c_char>, read_conversion_fn: Conversion, write_conversion_fn: Conversion, dtype_file_extent_fn: FileExtent, extra_state: Destination) on NoFile {
        register(datarep, ([read_conversion_fn.0, write_conversion_fn.0], false), dtype_file_extent_fn, extra_state)
    }
    fn Register_datarep_c(datarep: In<c_char>, read_conversion_fn: LargeConversion, write_conversion_fn: LargeConversion, dtype_file_extent_fn: FileExtent, extra_state: Destination) on NoFile {
        register(datarep, ([read_conversion_fn.0, write_conversion_fn.0], true), dtype_file_extent_fn, extra_state)
    }
}
