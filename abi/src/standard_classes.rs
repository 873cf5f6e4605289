//! The error classes. A row has a class's number in the standard ABI, in MPICH's and in Open MPI's, which has
//! `MPI_ERR_ARG` for a bad error handler.

use std::ffi::c_int;

use crate::abis::{ABI, Abi};

macro_rules! classes {
    ($($name:ident = $standard:literal, $mpich:literal, $openmpi:literal, $meaning:literal;)*) => {
        $(#[allow(dead_code, reason = "some come only from the core")]
        pub(crate) const $name: c_int = ABI.pick([$standard, $mpich, $openmpi]);)*

        /// The name, numbers and meaning of each error class.
        pub(crate) const CLASSES: &[(&str, [c_int; 3], &str)] =
            &[$((stringify!($name), [$standard, $mpich, $openmpi], $meaning)),*];
    };
}

classes! {
    MPI_SUCCESS = 0, 0, 0, "no error";
    MPI_ERR_BUFFER = 1, 1, 1, "a buffer is null or has no room";
    MPI_ERR_COUNT = 2, 2, 2, "a count is negative or too large";
    MPI_ERR_TYPE = 3, 3, 3, "a datatype is not valid or not committed";
    MPI_ERR_TAG = 4, 4, 4, "a tag is out of range";
    MPI_ERR_COMM = 5, 5, 5, "a communicator is not valid";
    MPI_ERR_RANK = 6, 6, 6, "a rank is not in the communicator";
    MPI_ERR_REQUEST = 7, 19, 7, "a request or message is not valid";
    MPI_ERR_ROOT = 8, 7, 8, "a root is not in the communicator";
    MPI_ERR_GROUP = 9, 8, 9, "a group is not valid";
    MPI_ERR_OP = 10, 9, 10, "a reduction is not valid";
    MPI_ERR_TOPOLOGY = 11, 10, 11, "the topology does not suit the call";
    MPI_ERR_DIMS = 12, 11, 12, "the dimensions do not fit";
    MPI_ERR_ARG = 13, 12, 13, "an argument is not valid";
    MPI_ERR_UNKNOWN = 14, 13, 14, "the cause is not known";
    MPI_ERR_TRUNCATE = 15, 14, 15, "a message was longer than its receive buffer";
    MPI_ERR_OTHER = 16, 15, 16, "the set-up or the order of calls is at fault";
    MPI_ERR_INTERN = 17, 16, 17, "a fault in the library";
    MPI_ERR_PENDING = 18, 18, 19, "the operation has not completed";
    MPI_ERR_IN_STATUS = 19, 17, 18, "the statuses say which operations failed";
    MPI_ERR_ACCESS = 20, 20, 20, "access to a file was refused";
    MPI_ERR_AMODE = 21, 21, 21, "the file mode is not valid";
    MPI_ERR_ASSERT = 22, 53, 22, "an assertion is not valid";
    MPI_ERR_BAD_FILE = 23, 22, 23, "a file name is not valid";
    MPI_ERR_BASE = 24, 46, 24, "the memory did not come from MPI";
    MPI_ERR_CONVERSION = 25, 23, 25, "a conversion function failed";
    MPI_ERR_DISP = 26, 52, 26, "a displacement is not valid";
    MPI_ERR_DUP_DATAREP = 27, 24, 27, "the data representation exists already";
    MPI_ERR_FILE_EXISTS = 28, 25, 28, "the file exists already";
    MPI_ERR_FILE_IN_USE = 29, 26, 29, "another process has the file open";
    MPI_ERR_FILE = 30, 27, 30, "a file handle is not valid";
    MPI_ERR_INFO_KEY = 31, 29, 31, "an info key is too long";
    MPI_ERR_INFO_NOKEY = 32, 31, 32, "the info has no such key";
    MPI_ERR_INFO_VALUE = 33, 30, 33, "an info value is too long";
    MPI_ERR_INFO = 34, 28, 34, "an info is not valid";
    MPI_ERR_IO = 35, 32, 35, "reading or writing a file failed";
    MPI_ERR_KEYVAL = 36, 48, 36, "an attribute key is not valid";
    MPI_ERR_LOCKTYPE = 37, 47, 37, "a lock type is not valid";
    MPI_ERR_NAME = 38, 33, 38, "no service has that name";
    MPI_ERR_NO_MEM = 39, 34, 39, "memory has run out";
    MPI_ERR_NOT_SAME = 40, 35, 40, "the ranks gave different arguments";
    MPI_ERR_NO_SPACE = 41, 36, 41, "the disk is full";
    MPI_ERR_NO_SUCH_FILE = 42, 37, 42, "there is no such file";
    MPI_ERR_PORT = 43, 38, 43, "a port name is not valid";
    MPI_ERR_QUOTA = 44, 39, 44, "the disk quota is used up";
    MPI_ERR_READ_ONLY = 45, 40, 45, "the file is read-only";
    MPI_ERR_RMA_ATTACH = 46, 56, 69, "the memory cannot be attached to the window";
    MPI_ERR_RMA_CONFLICT = 47, 49, 46, "accesses to a window conflict";
    MPI_ERR_RMA_RANGE = 48, 55, 68, "the access lies outside the window";
    MPI_ERR_RMA_SHARED = 49, 57, 71, "the memory cannot be shared";
    MPI_ERR_RMA_SYNC = 50, 50, 47, "the call does not fit the epoch";
    MPI_ERR_SERVICE = 51, 41, 48, "the service was not published";
    MPI_ERR_SIZE = 52, 51, 49, "a size is not valid";
    MPI_ERR_SPAWN = 53, 42, 50, "processes could not be started";
    MPI_ERR_UNSUPPORTED_DATAREP = 54, 43, 51, "the data representation is not supported";
    MPI_ERR_UNSUPPORTED_OPERATION = 55, 44, 52, "the operation is not supported";
    MPI_ERR_WIN = 56, 45, 53, "a window is not valid";
    MPI_ERR_RMA_FLAVOR = 57, 58, 70, "the window is of the wrong kind";
    MPI_ERR_PROC_ABORTED = 58, 76, 74, "a peer has aborted";
    MPI_ERR_VALUE_TOO_LARGE = 59, 77, 79, "a value does not fit its argument";
    MPI_ERR_SESSION = 60, 75, 78, "a session is not valid";
    MPI_ERR_ERRHANDLER = 61, 80, 13, "an error handler is not valid";
    MPI_ERR_ABI = 62, 81, 83, "a fault concerning the ABI";
    MPIX_ERR_PROC_FAILED = 101, 101, 75, "a process has died, or is out of reach";
    MPIX_ERR_PROC_FAILED_PENDING = 102, 102, 76, "a process has died, and the receive still waits";
    MPIX_ERR_REVOKED = 103, 103, 77, "the communicator has been revoked";
}

/// The number in one ABI of a class that has `number` in another. The core's numbers are the standard ABI's.
pub(crate) fn renumber(number: c_int, from: Abi, to: Abi) -> c_int {
    let class = CLASSES.iter().find(|class| from.pick(class.1) == number);
    class.map_or(number, |class| to.pick(class.1))
}
