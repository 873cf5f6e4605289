//! Error codes, and the handlers that decide whether a call returns them.

use std::ffi::{c_char, c_int};
use std::io::{self, Write};

use ironrail::raw::{CommId, ErrorHandler};
use ironrail::{Error, ErrorClass};

use crate::arguments::Out;
use crate::constants::{CLASSES, MPI_ERR_ERRHANDLER, MPI_ERR_IN_STATUS, MPI_MAX_ERROR_STRING};
use crate::environment::{abort, runtime};
use crate::handles::{
    Comm, Errhandler, MPI_ERRHANDLER_NULL, MPI_ERRORS_ABORT, MPI_ERRORS_ARE_FATAL,
    MPI_ERRORS_RETURN,
};

/// An error, and the code that the call returns for it. Every code is a class.
pub(crate) struct Fault {
    pub(crate) code: c_int,
    pub(crate) error: Error,
}

pub(crate) type Outcome = Result<(), Fault>;

impl Fault {
    /// For the classes that only the C interface has.
    pub(crate) fn new(code: c_int, cause: impl std::fmt::Display) -> Self {
        Self { code, error: Error::new(ErrorClass::Arg, cause) }
    }
}

impl From<Error> for Fault {
    #[inline(always)]
    fn from(error: Error) -> Self {
        Self { code: error.class() as c_int, error }
    }
}

/// The name and meaning of a code.
fn class(code: c_int) -> Result<(&'static str, &'static str), Error> {
    let found = CLASSES.iter().find(|class| class.1 == code).map(|class| (class.0, class.2));
    found.ok_or_else(|| Error::new(ErrorClass::Arg, format_args!("{code} is not an error code")))
}

/// Applies the error handler of the call's communicator or, failing that, of `MPI_COMM_SELF`.
#[cold]
#[inline(never)]
pub(crate) fn raise(function: &str, comm: Option<Comm>, Fault { code, error }: Fault) -> c_int {
    let mut place = ironrail_rte::host_name();
    if let Ok(runtime) = runtime() {
        let mut candidates = [comm.map(Comm::id), Some(CommId::SELF)].into_iter().flatten();
        let blamed = runtime.blame(&error).map(|found| found.1);
        if let Some(ErrorHandler::Return) =
            blamed.or_else(|| candidates.find_map(|comm| runtime.error_handler(comm).ok()))
        {
            return code;
        }
        place = format!("rank {} on {place}", runtime.rank());
    }
    let cause = if code == MPI_ERR_IN_STATUS { error.class() as c_int } else { code };
    let name = class(cause).map_or("", |class| class.0);
    let line = format!("ironrail: {place}: MPI_{function}: {error} ({name})\n");
    let _ = io::stderr().write_all(line.as_bytes());
    abort(code)
}

const HANDLERS: [(Errhandler, ErrorHandler); 3] = [
    (MPI_ERRORS_ARE_FATAL, ErrorHandler::Fatal),
    (MPI_ERRORS_ABORT, ErrorHandler::Abort),
    (MPI_ERRORS_RETURN, ErrorHandler::Return),
];

fn handler(handle: Errhandler) -> Result<ErrorHandler, Fault> {
    HANDLERS.iter().find(|pair| pair.0 == handle).map(|pair| pair.1.clone()).ok_or_else(|| {
        Fault::new(MPI_ERR_ERRHANDLER, "the error handler is null, or was never made")
    })
}

functions! {
    fn Comm_set_errhandler(comm: Comm, errhandler: Errhandler) on comm {
        Ok(runtime()?.set_error_handler(comm.id(), handler(errhandler)?)?)
    }
    fn Comm_get_errhandler(comm: Comm, errhandler: Out<Errhandler>) on comm {
        let current = runtime()?.error_handler(comm.id())?;
        errhandler.set(HANDLERS.iter().find(|pair| std::mem::discriminant(&pair.1) == std::mem::discriminant(&current)).map_or(MPI_ERRHANDLER_NULL, |pair| pair.0))
    }
    fn Errhandler_free(errhandler: Out<Errhandler>) {
        handler(*errhandler.place()?)?;
        errhandler.set(MPI_ERRHANDLER_NULL)
    }
    fn Error_class(errorcode: c_int, errorclass: Out<c_int>) {
        errorclass.fill(|| class(errorcode).map(|_| errorcode))
    }
    fn Error_string(errorcode: c_int, string: Out<c_char>, resultlen: Out<c_int>) {
        let (name, meaning) = class(errorcode)?;
        resultlen.fill(|| string.text(format!("{name}: {meaning}"), MPI_MAX_ERROR_STRING))
    }
}
