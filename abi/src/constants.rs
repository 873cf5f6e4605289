//! The integer constants. A row has a constant's value in the standard ABI, in MPICH's and in Open MPI's.

use std::ffi::c_int;

use crate::abis::ABI;
pub(crate) use crate::standard_classes::*;

macro_rules! integers {
    ($($title:literal { $($name:ident = $($value:literal),*;)* })*) => {
        $($(#[allow(dead_code, reason = "some are for the header alone")]
        pub(crate) const $name: c_int = ABI.pick([$($value),*]);)*)*

        #[cfg(test)]
        pub(crate) const INTEGERS: &[(&str, &[(&str, [c_int; 3])])] =
            &[$(($title, &[$((stringify!($name), [$($value),*])),*])),*];
    };
}

integers! {
    "Versions" {
        MPI_VERSION = 5, 5, 3;
        MPI_SUBVERSION = 0, 0, 1;
        MPI_ABI_VERSION = 1, -1, -1;
        MPI_ABI_SUBVERSION = 0, -1, -1;
    }
    "Special ranks, tags and results" {
        MPI_ANY_SOURCE = -1, -2, -1;
        MPI_ANY_TAG = -2, -1, -1;
        MPI_PROC_NULL = -3, -1, -2;
        MPI_ROOT = -4, -3, -4;
        MPI_UNDEFINED = -32766, -32766, -32766;
    }
    "Limits" {
        MPI_ERR_LASTCODE = 16383, 0x3fffffff, 92;
        MPI_MAX_DATAREP_STRING = 128, 128, 128;
        MPI_MAX_ERROR_STRING = 512, 512, 256;
        MPI_MAX_INFO_KEY = 256, 255, 36;
        MPI_MAX_INFO_VAL = 1024, 1024, 256;
        MPI_MAX_LIBRARY_VERSION_STRING = 8192, 8192, 256;
        MPI_MAX_OBJECT_NAME = 128, 128, 64;
        MPI_MAX_PORT_NAME = 1024, 256, 1024;
        MPI_MAX_PROCESSOR_NAME = 256, 128, 256;
        MPI_MAX_STRINGTAG_LEN = 1024, 256, 1024;
        MPI_MAX_PSET_NAME_LEN = 1024, 256, 512;
        MPI_BSEND_OVERHEAD = 512, 96, 128;
    }
    "Thread support" {
        MPI_THREAD_SINGLE = 0, 0, 0;
        MPI_THREAD_FUNNELED = 1024, 1, 1;
        MPI_THREAD_SERIALIZED = 2048, 2, 2;
        MPI_THREAD_MULTIPLE = 4096, 3, 3;
    }
    "Datatypes" {
        MPI_ORDER_C = 12, 56, 0;
        MPI_ORDER_FORTRAN = 15, 57, 1;
        MPI_DISTRIBUTE_NONE = 16, 123, 2;
        MPI_DISTRIBUTE_BLOCK = 17, 121, 0;
        MPI_DISTRIBUTE_CYCLIC = 18, 122, 1;
        MPI_DISTRIBUTE_DFLT_DARG = 19, -49767, -1;
        MPI_COMBINER_NAMED = 101, 1, 0;
        MPI_COMBINER_DUP = 102, 2, 1;
        MPI_COMBINER_CONTIGUOUS = 103, 3, 2;
        MPI_COMBINER_VECTOR = 104, 4, 3;
        MPI_COMBINER_HVECTOR = 105, 6, 5;
        MPI_COMBINER_INDEXED = 106, 7, 6;
        MPI_COMBINER_HINDEXED = 107, 9, 8;
        MPI_COMBINER_INDEXED_BLOCK = 108, 10, 9;
        MPI_COMBINER_HINDEXED_BLOCK = 109, 19, 18;
        MPI_COMBINER_STRUCT = 110, 12, 11;
        MPI_COMBINER_SUBARRAY = 111, 13, 12;
        MPI_COMBINER_DARRAY = 112, 14, 13;
        MPI_COMBINER_F90_REAL = 113, 15, 14;
        MPI_COMBINER_F90_COMPLEX = 114, 16, 15;
        MPI_COMBINER_F90_INTEGER = 115, 17, 16;
        MPI_COMBINER_RESIZED = 116, 18, 17;
        MPI_COMBINER_VALUE_INDEX = 117, 20, 19;
        MPI_TYPECLASS_INTEGER = 192, 2, 1;
        MPI_TYPECLASS_REAL = 193, 1, 2;
        MPI_TYPECLASS_COMPLEX = 194, 3, 3;
    }
    "Communicators" {
        MPI_IDENT = 201, 0, 0;
        MPI_CONGRUENT = 202, 1, 1;
        MPI_SIMILAR = 203, 2, 2;
        MPI_UNEQUAL = 204, 3, 3;
        MPI_CART = 211, 2, 1;
        MPI_GRAPH = 212, 1, 2;
        MPI_DIST_GRAPH = 213, 3, 3;
        MPI_COMM_TYPE_SHARED = 221, 1, 0;
        MPI_COMM_TYPE_HW_UNGUIDED = 222, 3, 12;
        MPI_COMM_TYPE_HW_GUIDED = 223, 2, 13;
        MPI_COMM_TYPE_RESOURCE_GUIDED = 224, 4, 14;
    }
    "Attributes" {
        MPI_KEYVAL_INVALID = 0, 0x24000000, -1;
        MPI_TAG_UB = 501, 0x64400001, 0;
        MPI_IO = 502, 0x64400005, 2;
        MPI_HOST = 503, 0x64400003, 1;
        MPI_WTIME_IS_GLOBAL = 504, 0x64400007, 3;
        MPI_APPNUM = 505, 0x6440000d, 4;
        MPI_LASTUSEDCODE = 506, 0x6440000b, 5;
        MPI_UNIVERSE_SIZE = 507, 0x64400009, 6;
    }
    "Windows and files" {
        MPI_MODE_APPEND = 1, 128, 128;
        MPI_MODE_CREATE = 2, 1, 1;
        MPI_MODE_DELETE_ON_CLOSE = 4, 16, 16;
        MPI_MODE_EXCL = 8, 64, 64;
        MPI_MODE_RDONLY = 16, 2, 2;
        MPI_MODE_RDWR = 32, 8, 8;
        MPI_MODE_SEQUENTIAL = 64, 256, 256;
        MPI_MODE_UNIQUE_OPEN = 128, 32, 32;
        MPI_MODE_WRONLY = 256, 4, 4;
        MPI_MODE_NOCHECK = 1024, 1024, 1;
        MPI_MODE_NOPRECEDE = 2048, 8192, 2;
        MPI_MODE_NOPUT = 4096, 4096, 4;
        MPI_MODE_NOSTORE = 8192, 2048, 8;
        MPI_MODE_NOSUCCEED = 16384, 16384, 16;
        MPI_LOCK_EXCLUSIVE = 301, 234, 1;
        MPI_LOCK_SHARED = 302, 235, 2;
        MPI_WIN_FLAVOR_CREATE = 311, 1, 1;
        MPI_WIN_FLAVOR_ALLOCATE = 312, 2, 2;
        MPI_WIN_FLAVOR_DYNAMIC = 313, 3, 3;
        MPI_WIN_FLAVOR_SHARED = 314, 4, 4;
        MPI_WIN_UNIFIED = 321, 2, 0;
        MPI_WIN_SEPARATE = 322, 1, 1;
        MPI_SEEK_CUR = 401, 602, 602;
        MPI_SEEK_END = 402, 604, 604;
        MPI_SEEK_SET = 403, 600, 600;
        MPI_WIN_BASE = 601, 0x66000001, 7;
        MPI_WIN_DISP_UNIT = 602, 0x66000005, 9;
        MPI_WIN_SIZE = 603, 0x66000003, 8;
        MPI_WIN_CREATE_FLAVOR = 604, 0x66000007, 10;
        MPI_WIN_MODEL = 605, 0x66000009, 11;
    }
    "The tool interface" {
        MPI_T_ERR_CANNOT_INIT = 1001, 61, 56;
        MPI_T_ERR_NOT_ACCESSIBLE = 1002, 79, 81;
        MPI_T_ERR_NOT_INITIALIZED = 1003, 60, 55;
        MPI_T_ERR_NOT_SUPPORTED = 1004, 78, 82;
        MPI_T_ERR_MEMORY = 1005, 59, 54;
        MPI_T_ERR_INVALID = 1006, 74, 72;
        MPI_T_ERR_INVALID_INDEX = 1007, 62, 57;
        MPI_T_ERR_INVALID_ITEM = 1008, 63, 58;
        MPI_T_ERR_INVALID_SESSION = 1009, 67, 62;
        MPI_T_ERR_INVALID_HANDLE = 1010, 64, 59;
        MPI_T_ERR_INVALID_NAME = 1011, 73, 73;
        MPI_T_ERR_OUT_OF_HANDLES = 1012, 65, 60;
        MPI_T_ERR_OUT_OF_SESSIONS = 1013, 66, 61;
        MPI_T_ERR_CVAR_SET_NOT_NOW = 1014, 68, 63;
        MPI_T_ERR_CVAR_SET_NEVER = 1015, 69, 64;
        MPI_T_ERR_PVAR_NO_WRITE = 1016, 71, 66;
        MPI_T_ERR_PVAR_NO_STARTSTOP = 1017, 70, 65;
        MPI_T_ERR_PVAR_NO_ATOMIC = 1018, 72, 67;
        MPI_T_VERBOSITY_USER_BASIC = 9, 221, 0;
        MPI_T_VERBOSITY_USER_DETAIL = 10, 222, 1;
        MPI_T_VERBOSITY_USER_ALL = 12, 223, 2;
        MPI_T_VERBOSITY_TUNER_BASIC = 17, 224, 3;
        MPI_T_VERBOSITY_TUNER_DETAIL = 18, 225, 4;
        MPI_T_VERBOSITY_TUNER_ALL = 20, 226, 5;
        MPI_T_VERBOSITY_MPIDEV_BASIC = 33, 227, 6;
        MPI_T_VERBOSITY_MPIDEV_DETAIL = 34, 228, 7;
        MPI_T_VERBOSITY_MPIDEV_ALL = 36, 229, 8;
        MPI_T_BIND_NO_OBJECT = 1, 9700, 0;
        MPI_T_BIND_MPI_COMM = 2, 9701, 1;
        MPI_T_BIND_MPI_DATATYPE = 3, 9702, 2;
        MPI_T_BIND_MPI_ERRHANDLER = 4, 9703, 3;
        MPI_T_BIND_MPI_FILE = 5, 9704, 4;
        MPI_T_BIND_MPI_GROUP = 6, 9705, 5;
        MPI_T_BIND_MPI_OP = 7, 9706, 6;
        MPI_T_BIND_MPI_REQUEST = 8, 9707, 7;
        MPI_T_BIND_MPI_WIN = 9, 9708, 8;
        MPI_T_BIND_MPI_MESSAGE = 10, 9709, 9;
        MPI_T_BIND_MPI_INFO = 11, 9710, 10;
        MPI_T_BIND_MPI_SESSION = 12, 9711, 11;
        MPI_T_SCOPE_CONSTANT = 1, 60438, 0;
        MPI_T_SCOPE_READONLY = 2, 60439, 1;
        MPI_T_SCOPE_LOCAL = 3, 60440, 2;
        MPI_T_SCOPE_GROUP = 4, 60441, 3;
        MPI_T_SCOPE_GROUP_EQ = 5, 60442, 4;
        MPI_T_SCOPE_ALL = 6, 60443, 5;
        MPI_T_SCOPE_ALL_EQ = 7, 60444, 6;
        MPI_T_PVAR_CLASS_STATE = 1, 240, 0;
        MPI_T_PVAR_CLASS_LEVEL = 2, 241, 1;
        MPI_T_PVAR_CLASS_SIZE = 3, 242, 2;
        MPI_T_PVAR_CLASS_PERCENTAGE = 4, 243, 3;
        MPI_T_PVAR_CLASS_HIGHWATERMARK = 5, 244, 4;
        MPI_T_PVAR_CLASS_LOWWATERMARK = 6, 245, 5;
        MPI_T_PVAR_CLASS_COUNTER = 7, 246, 6;
        MPI_T_PVAR_CLASS_AGGREGATE = 8, 247, 7;
        MPI_T_PVAR_CLASS_TIMER = 9, 248, 8;
        MPI_T_PVAR_CLASS_GENERIC = 10, 249, 9;
    }
    "The layout of a status in Fortran" {
        MPI_F_STATUS_SIZE = 8, 5, 6;
        MPI_F_SOURCE = 0, 2, 0;
        MPI_F_TAG = 1, 3, 1;
        MPI_F_ERROR = 2, 4, 2;
    }
}
