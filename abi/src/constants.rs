//! The integer constants of the standard ABI.

use std::ffi::c_int;

macro_rules! integers {
    ($($title:literal { $($name:ident = $value:literal,)* })*) => {
        $($(#[allow(dead_code, reason = "some are for the header alone")]
        pub(crate) const $name: c_int = $value;)*)*

        #[cfg(test)]
        pub(crate) const INTEGERS: &[(&str, &[(&str, c_int)])] =
            &[$(($title, &[$((stringify!($name), $name)),*])),*];
    };
}

macro_rules! classes {
    ($($name:ident = $value:literal, $meaning:literal;)*) => {
        $(pub(crate) const $name: c_int = $value;)*

        /// The name, number and meaning of each error class.
        pub(crate) const CLASSES: &[(&str, c_int, &str)] = &[$((stringify!($name), $name, $meaning)),*];
    };
}

integers! {
    "Versions" {
        MPI_VERSION = 5, MPI_SUBVERSION = 0, MPI_ABI_VERSION = 1, MPI_ABI_SUBVERSION = 0,
    }
    "Special ranks, tags and results" {
        MPI_ANY_SOURCE = -1, MPI_ANY_TAG = -2, MPI_PROC_NULL = -3, MPI_ROOT = -4,
        MPI_UNDEFINED = -32766,
    }
    "Limits" {
        MPI_ERR_LASTCODE = 16383, MPI_MAX_DATAREP_STRING = 128, MPI_MAX_ERROR_STRING = 512,
        MPI_MAX_INFO_KEY = 256, MPI_MAX_INFO_VAL = 1024, MPI_MAX_LIBRARY_VERSION_STRING = 8192,
        MPI_MAX_OBJECT_NAME = 128, MPI_MAX_PORT_NAME = 1024, MPI_MAX_PROCESSOR_NAME = 256,
        MPI_MAX_STRINGTAG_LEN = 1024, MPI_MAX_PSET_NAME_LEN = 1024, MPI_BSEND_OVERHEAD = 512,
    }
    "Thread support" {
        MPI_THREAD_SINGLE = 0, MPI_THREAD_FUNNELED = 1024, MPI_THREAD_SERIALIZED = 2048,
        MPI_THREAD_MULTIPLE = 4096,
    }
    "Datatypes" {
        MPI_ORDER_C = 12, MPI_ORDER_FORTRAN = 15, MPI_DISTRIBUTE_NONE = 16,
        MPI_DISTRIBUTE_BLOCK = 17, MPI_DISTRIBUTE_CYCLIC = 18, MPI_DISTRIBUTE_DFLT_DARG = 19,
        MPI_COMBINER_NAMED = 101, MPI_COMBINER_DUP = 102, MPI_COMBINER_CONTIGUOUS = 103,
        MPI_COMBINER_VECTOR = 104, MPI_COMBINER_HVECTOR = 105, MPI_COMBINER_INDEXED = 106,
        MPI_COMBINER_HINDEXED = 107, MPI_COMBINER_INDEXED_BLOCK = 108,
        MPI_COMBINER_HINDEXED_BLOCK = 109, MPI_COMBINER_STRUCT = 110, MPI_COMBINER_SUBARRAY = 111,
        MPI_COMBINER_DARRAY = 112, MPI_COMBINER_F90_REAL = 113, MPI_COMBINER_F90_COMPLEX = 114,
        MPI_COMBINER_F90_INTEGER = 115, MPI_COMBINER_RESIZED = 116, MPI_COMBINER_VALUE_INDEX = 117,
        MPI_TYPECLASS_INTEGER = 192, MPI_TYPECLASS_REAL = 193, MPI_TYPECLASS_COMPLEX = 194,
    }
    "Communicators" {
        MPI_IDENT = 201, MPI_CONGRUENT = 202, MPI_SIMILAR = 203, MPI_UNEQUAL = 204, MPI_CART = 211,
        MPI_GRAPH = 212, MPI_DIST_GRAPH = 213, MPI_COMM_TYPE_SHARED = 221,
        MPI_COMM_TYPE_HW_UNGUIDED = 222, MPI_COMM_TYPE_HW_GUIDED = 223,
        MPI_COMM_TYPE_RESOURCE_GUIDED = 224,
    }
    "Attributes" {
        MPI_KEYVAL_INVALID = 0, MPI_TAG_UB = 501, MPI_IO = 502, MPI_HOST = 503,
        MPI_WTIME_IS_GLOBAL = 504, MPI_APPNUM = 505, MPI_LASTUSEDCODE = 506,
        MPI_UNIVERSE_SIZE = 507,
    }
    "Windows and files" {
        MPI_MODE_APPEND = 1, MPI_MODE_CREATE = 2, MPI_MODE_DELETE_ON_CLOSE = 4, MPI_MODE_EXCL = 8,
        MPI_MODE_RDONLY = 16, MPI_MODE_RDWR = 32, MPI_MODE_SEQUENTIAL = 64,
        MPI_MODE_UNIQUE_OPEN = 128, MPI_MODE_WRONLY = 256, MPI_MODE_NOCHECK = 1024,
        MPI_MODE_NOPRECEDE = 2048, MPI_MODE_NOPUT = 4096, MPI_MODE_NOSTORE = 8192,
        MPI_MODE_NOSUCCEED = 16384, MPI_LOCK_EXCLUSIVE = 301, MPI_LOCK_SHARED = 302,
        MPI_WIN_FLAVOR_CREATE = 311, MPI_WIN_FLAVOR_ALLOCATE = 312, MPI_WIN_FLAVOR_DYNAMIC = 313,
        MPI_WIN_FLAVOR_SHARED = 314, MPI_WIN_UNIFIED = 321, MPI_WIN_SEPARATE = 322,
        MPI_SEEK_CUR = 401, MPI_SEEK_END = 402, MPI_SEEK_SET = 403, MPI_WIN_BASE = 601,
        MPI_WIN_DISP_UNIT = 602, MPI_WIN_SIZE = 603, MPI_WIN_CREATE_FLAVOR = 604,
        MPI_WIN_MODEL = 605,
    }
    "The tool interface" {
        MPI_T_ERR_CANNOT_INIT = 1001, MPI_T_ERR_NOT_ACCESSIBLE = 1002,
        MPI_T_ERR_NOT_INITIALIZED = 1003, MPI_T_ERR_NOT_SUPPORTED = 1004, MPI_T_ERR_MEMORY = 1005,
        MPI_T_ERR_INVALID = 1006, MPI_T_ERR_INVALID_INDEX = 1007, MPI_T_ERR_INVALID_ITEM = 1008,
        MPI_T_ERR_INVALID_SESSION = 1009, MPI_T_ERR_INVALID_HANDLE = 1010,
        MPI_T_ERR_INVALID_NAME = 1011, MPI_T_ERR_OUT_OF_HANDLES = 1012,
        MPI_T_ERR_OUT_OF_SESSIONS = 1013, MPI_T_ERR_CVAR_SET_NOT_NOW = 1014,
        MPI_T_ERR_CVAR_SET_NEVER = 1015, MPI_T_ERR_PVAR_NO_WRITE = 1016,
        MPI_T_ERR_PVAR_NO_STARTSTOP = 1017, MPI_T_ERR_PVAR_NO_ATOMIC = 1018,
        MPI_T_VERBOSITY_USER_BASIC = 9, MPI_T_VERBOSITY_USER_DETAIL = 10,
        MPI_T_VERBOSITY_USER_ALL = 12, MPI_T_VERBOSITY_TUNER_BASIC = 17,
        MPI_T_VERBOSITY_TUNER_DETAIL = 18, MPI_T_VERBOSITY_TUNER_ALL = 20,
        MPI_T_VERBOSITY_MPIDEV_BASIC = 33, MPI_T_VERBOSITY_MPIDEV_DETAIL = 34,
        MPI_T_VERBOSITY_MPIDEV_ALL = 36, MPI_T_BIND_NO_OBJECT = 1, MPI_T_BIND_MPI_COMM = 2,
        MPI_T_BIND_MPI_DATATYPE = 3, MPI_T_BIND_MPI_ERRHANDLER = 4, MPI_T_BIND_MPI_FILE = 5,
        MPI_T_BIND_MPI_GROUP = 6, MPI_T_BIND_MPI_OP = 7, MPI_T_BIND_MPI_REQUEST = 8,
        MPI_T_BIND_MPI_WIN = 9, MPI_T_BIND_MPI_MESSAGE = 10, MPI_T_BIND_MPI_INFO = 11,
        MPI_T_BIND_MPI_SESSION = 12, MPI_T_SCOPE_CONSTANT = 1, MPI_T_SCOPE_READONLY = 2,
        MPI_T_SCOPE_LOCAL = 3, MPI_T_SCOPE_GROUP = 4, MPI_T_SCOPE_GROUP_EQ = 5, MPI_T_SCOPE_ALL = 6,
        MPI_T_SCOPE_ALL_EQ = 7, MPI_T_PVAR_CLASS_STATE = 1, MPI_T_PVAR_CLASS_LEVEL = 2,
        MPI_T_PVAR_CLASS_SIZE = 3, MPI_T_PVAR_CLASS_PERCENTAGE = 4,
        MPI_T_PVAR_CLASS_HIGHWATERMARK = 5, MPI_T_PVAR_CLASS_LOWWATERMARK = 6,
        MPI_T_PVAR_CLASS_COUNTER = 7, MPI_T_PVAR_CLASS_AGGREGATE = 8, MPI_T_PVAR_CLASS_TIMER = 9,
        MPI_T_PVAR_CLASS_GENERIC = 10,
    }
    "The layout of a status in Fortran" {
        MPI_F_STATUS_SIZE = 8, MPI_F_SOURCE = 0, MPI_F_TAG = 1, MPI_F_ERROR = 2,
    }
}

classes! {
    MPI_SUCCESS = 0, "no error";
    MPI_ERR_BUFFER = 1, "a buffer is null or has no room";
    MPI_ERR_COUNT = 2, "a count is negative or too large";
    MPI_ERR_TYPE = 3, "a datatype is not valid or not committed";
    MPI_ERR_TAG = 4, "a tag is out of range";
    MPI_ERR_COMM = 5, "a communicator is not valid";
    MPI_ERR_RANK = 6, "a rank is not in the communicator";
    MPI_ERR_REQUEST = 7, "a request or message is not valid";
    MPI_ERR_ROOT = 8, "a root is not in the communicator";
    MPI_ERR_GROUP = 9, "a group is not valid";
    MPI_ERR_OP = 10, "a reduction is not valid";
    MPI_ERR_TOPOLOGY = 11, "the topology does not suit the call";
    MPI_ERR_DIMS = 12, "the dimensions do not fit";
    MPI_ERR_ARG = 13, "an argument is not valid";
    MPI_ERR_UNKNOWN = 14, "the cause is not known";
    MPI_ERR_TRUNCATE = 15, "a message was longer than its receive buffer";
    MPI_ERR_OTHER = 16, "the set-up or the order of calls is at fault";
    MPI_ERR_INTERN = 17, "a fault in the library";
    MPI_ERR_PENDING = 18, "the operation has not completed";
    MPI_ERR_IN_STATUS = 19, "the statuses say which operations failed";
    MPI_ERR_ACCESS = 20, "access to a file was refused";
    MPI_ERR_AMODE = 21, "the file mode is not valid";
    MPI_ERR_ASSERT = 22, "an assertion is not valid";
    MPI_ERR_BAD_FILE = 23, "a file name is not valid";
    MPI_ERR_BASE = 24, "the memory did not come from MPI";
    MPI_ERR_CONVERSION = 25, "a conversion function failed";
    MPI_ERR_DISP = 26, "a displacement is not valid";
    MPI_ERR_DUP_DATAREP = 27, "the data representation exists already";
    MPI_ERR_FILE_EXISTS = 28, "the file exists already";
    MPI_ERR_FILE_IN_USE = 29, "another process has the file open";
    MPI_ERR_FILE = 30, "a file handle is not valid";
    MPI_ERR_INFO_KEY = 31, "an info key is too long";
    MPI_ERR_INFO_NOKEY = 32, "the info has no such key";
    MPI_ERR_INFO_VALUE = 33, "an info value is too long";
    MPI_ERR_INFO = 34, "an info is not valid";
    MPI_ERR_IO = 35, "reading or writing a file failed";
    MPI_ERR_KEYVAL = 36, "an attribute key is not valid";
    MPI_ERR_LOCKTYPE = 37, "a lock type is not valid";
    MPI_ERR_NAME = 38, "no service has that name";
    MPI_ERR_NO_MEM = 39, "memory has run out";
    MPI_ERR_NOT_SAME = 40, "the ranks gave different arguments";
    MPI_ERR_NO_SPACE = 41, "the disk is full";
    MPI_ERR_NO_SUCH_FILE = 42, "there is no such file";
    MPI_ERR_PORT = 43, "a port name is not valid";
    MPI_ERR_QUOTA = 44, "the disk quota is used up";
    MPI_ERR_READ_ONLY = 45, "the file is read-only";
    MPI_ERR_RMA_ATTACH = 46, "the memory cannot be attached to the window";
    MPI_ERR_RMA_CONFLICT = 47, "accesses to a window conflict";
    MPI_ERR_RMA_RANGE = 48, "the access lies outside the window";
    MPI_ERR_RMA_SHARED = 49, "the memory cannot be shared";
    MPI_ERR_RMA_SYNC = 50, "the call does not fit the epoch";
    MPI_ERR_SERVICE = 51, "the service was not published";
    MPI_ERR_SIZE = 52, "a size is not valid";
    MPI_ERR_SPAWN = 53, "processes could not be started";
    MPI_ERR_UNSUPPORTED_DATAREP = 54, "the data representation is not supported";
    MPI_ERR_UNSUPPORTED_OPERATION = 55, "the operation is not supported";
    MPI_ERR_WIN = 56, "a window is not valid";
    MPI_ERR_RMA_FLAVOR = 57, "the window is of the wrong kind";
    MPI_ERR_PROC_ABORTED = 58, "a peer has aborted";
    MPI_ERR_VALUE_TOO_LARGE = 59, "a value does not fit its argument";
    MPI_ERR_SESSION = 60, "a session is not valid";
    MPI_ERR_ERRHANDLER = 61, "an error handler is not valid";
    MPI_ERR_ABI = 62, "a fault concerning the ABI";
    MPIX_ERR_PROC_FAILED = 101, "a process has died, or is out of reach";
    MPIX_ERR_PROC_FAILED_PENDING = 102, "a process has died, and the receive still waits";
    MPIX_ERR_REVOKED = 103, "the communicator has been revoked";
}

// Ranks and tags are passed on as they are.
const _: () = assert!(
    MPI_ANY_SOURCE == ironrail_core::ANY_SOURCE
        && MPI_ANY_TAG == ironrail_core::ANY_TAG
        && MPI_PROC_NULL == ironrail_core::PROC_NULL
);
