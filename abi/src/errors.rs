//! Error handlers: which one applies to a failed call, and the calls that make and set them.

use std::ffi::{c_int, c_void};
use std::io::{self, Write};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use ironrail_core::{CommId, Error, ErrorHandler, Handlers, Object, ObjectKind, Result};

use crate::abis::{ABI, Abi};
use crate::arguments::Out;
use crate::call_error::{CallError, CallResult, code_of};
use crate::callbacks::{CommHandler, HandlerFunction};
use crate::constants::{MPI_ERR_ARG, MPI_ERR_ERRHANDLER, MPI_ERR_IN_STATUS};
use crate::error_classes;
use crate::handles::*;
use crate::runtime::{abort, running, runtime};

/// A handle whose error handler applies to a call. It follows `on` in a table of functions.
pub(crate) trait HasErrorHandler {
    /// The number of the handle that a handler is called with, and the handler that applies.
    fn handler(&self) -> Result<(usize, ErrorHandler), CallError>;
}

impl HasErrorHandler for Comm {
    fn handler(&self) -> Result<(usize, ErrorHandler), CallError> {
        Ok((self.number(), runtime()?.error_handler(self.id())?))
    }
}

impl<T: HasErrorHandler> HasErrorHandler for Out<T> {
    fn handler(&self) -> Result<(usize, ErrorHandler), CallError> {
        self.place()?.handler()
    }
}

/// For the calls that make a communicator without a parent.
impl HasErrorHandler for Errhandler {
    fn handler(&self) -> Result<(usize, ErrorHandler), CallError> {
        Ok((MPI_COMM_NULL, self.resolve(ObjectKind::Communicator)?))
    }
}

/// The handler for errors that belong to no object. MPI 3 takes that of `MPI_COMM_WORLD`, and MPI 4 that of
/// `MPI_COMM_SELF`. A program on a foreign ABI may expect either.
fn catch_all() -> Option<(usize, ErrorHandler)> {
    match Comm::from(running()?.catch_all()).handler().ok()? {
        (_, ErrorHandler::Fatal) if ABI != Abi::Standard => Comm::of(MPI_COMM_WORLD).handler().ok(),
        found => Some(found),
    }
}

/// Applies the error handler of the failed request's communicator, or else of the call's object,
/// or else of the communicator that takes all other errors.
#[cold]
#[inline(never)]
pub(crate) fn raise(function: &str, on: Option<&dyn HasErrorHandler>, failure: CallError) -> c_int {
    let blamed = running().and_then(|runtime| runtime.blame(&failure.error));
    let handle = |Object { kind, id }| match kind {
        ObjectKind::Communicator => Comm::from(CommId(id as u32)).number(),
        _ => id,
    };
    let (handle, handler) = blamed
        .map(|(object, handler)| (handle(object), handler))
        .or_else(|| on?.handler().ok())
        .or_else(catch_all)
        .unwrap_or((MPI_COMM_NULL, ErrorHandler::Fatal));
    raise_with(function, (handle, handler), failure)
}

/// The same with a handler that is known, and the handle that it is called with.
pub(crate) fn raise_with(
    function: &str,
    (handle, handler): (usize, ErrorHandler),
    CallError { code, error }: CallError,
) -> c_int {
    let error = match running() {
        Some(runtime) => runtime.explain(error),
        None => error,
    };
    error_classes::note_cause(&error);
    apply(function, handle, &handler, CallError { code, error })
}

fn apply(
    function: &str,
    handle: usize,
    handler: &ErrorHandler,
    CallError { code, error }: CallError,
) -> c_int {
    // The standard gives a handler the failed operation's own code.
    let cause = if code == MPI_ERR_IN_STATUS { code_of(&error) } else { code };
    match handler {
        ErrorHandler::Return => code,
        // A handler may change the code that the call returns.
        ErrorHandler::User(user) => match (user.call)(handle, cause) {
            left if left == cause => code,
            changed => changed,
        },
        ErrorHandler::Fatal | ErrorHandler::Abort => {
            let rank = running().map(|runtime| format!("rank {} on ", runtime.rank()));
            let (rank, host, label) =
                (rank.unwrap_or_default(), ironrail_rte::host_name(), error_classes::label(cause));
            let line = format!("ironrail: {rank}{host}: {function}: {error} ({label})\n");
            running().inspect(|runtime| runtime.await_launcher());
            let _ = io::stderr().write_all(line.as_bytes());
            abort(code)
        }
    }
}

fn handlers() -> MutexGuard<'static, Handlers> {
    static HANDLERS: LazyLock<Mutex<Handlers>> = LazyLock::new(Mutex::default);
    HANDLERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn unknown() -> CallError {
    CallError::new(MPI_ERR_ERRHANDLER, "the error handler is null, freed, or was never made")
}

impl Errhandler {
    fn predefined(self) -> Option<ErrorHandler> {
        match self.number() {
            MPI_ERRORS_ARE_FATAL => Some(ErrorHandler::Fatal),
            MPI_ERRORS_ABORT => Some(ErrorHandler::Abort),
            MPI_ERRORS_RETURN => Some(ErrorHandler::Return),
            _ => None,
        }
    }

    /// The handler, if it suits objects of this kind.
    pub(crate) fn resolve(self, kind: ObjectKind) -> Result<ErrorHandler, CallError> {
        if let Some(handler) = self.predefined() {
            return Ok(handler);
        }
        let user = handlers().get(self.number() as u32).ok_or_else(unknown)?;
        if user.kind != kind {
            return Err(CallError::new(
                MPI_ERR_ARG,
                "the error handler is for another kind of object",
            ));
        }
        Ok(ErrorHandler::User(user))
    }
}

pub(crate) fn create<H: Handle>(
    kind: ObjectKind,
    (function, language): (*const c_void, Language),
    errhandler: Out<Errhandler>,
) -> CallResult {
    // SAFETY: the header gives the argument this type.
    let function =
        unsafe { std::mem::transmute::<*const c_void, Option<HandlerFunction>>(function) };
    let function =
        function.ok_or_else(|| CallError::new(MPI_ERR_ARG, "the handler's function is null"))?;
    let call = move |number, mut code| {
        // SAFETY: the program gave the function for this, and both pointers are to locals.
        unsafe { function(&mut language.handle::<H>(number), &mut code) };
        code
    };
    errhandler.fill(|| Ok(Errhandler::of(handlers().create(kind, Box::new(call)) as usize)))
}

/// Gives the program a reference to an object's handler.
pub(crate) fn get(object: impl HasErrorHandler, errhandler: Out<Errhandler>) -> CallResult {
    let (_, handler) = object.handler()?;
    errhandler.fill(|| {
        Ok(Errhandler::of(match handler {
            ErrorHandler::Fatal => MPI_ERRORS_ARE_FATAL,
            ErrorHandler::Abort => MPI_ERRORS_ABORT,
            ErrorHandler::Return => MPI_ERRORS_RETURN,
            ErrorHandler::User(user) => handlers().hold(user) as usize,
        }))
    })
}

pub(crate) fn call(function: &str, object: impl HasErrorHandler, code: c_int) -> CallResult {
    let (handle, handler) = object.handler()?;
    let error = Error::with_code(code, "the program raised an error");
    apply(function, handle, &handler, error.into());
    Ok(())
}

functions! {
    fn Comm_create_errhandler(comm_errhandler_fn: CommHandler, errhandler: Out<Errhandler>) {
        create::<Comm>(ObjectKind::Communicator, (comm_errhandler_fn.0, Language::C), errhandler)
    }
    fn Comm_set_errhandler(comm: Comm, errhandler: Errhandler) on comm {
        Ok(runtime()?.set_error_handler(comm.id(), errhandler.resolve(ObjectKind::Communicator)?)?)
    }
    fn Comm_get_errhandler(comm: Comm, errhandler: Out<Errhandler>) on comm {
        get(comm, errhandler)
    }
    fn Comm_call_errhandler(comm: Comm, errorcode: c_int) on comm {
        call("MPI_Comm_call_errhandler", comm, errorcode)
    }
    fn Errhandler_free(errhandler: Out<Errhandler>) {
        let handle = *errhandler.place()?;
        if handle.predefined().is_none() && !handlers().release(handle.number() as u32) {
            return Err(unknown());
        }
        errhandler.clear()
    }
}
