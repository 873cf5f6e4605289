//! Errors, each with the standard's class.

use std::path::Path;
use std::{fmt, io};

/// The result of a call on a file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error class, by its number in the standard ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class(pub u8);

#[allow(missing_docs, reason = "they are the standard's names")]
impl Class {
    pub const TYPE: Self = Self(3);
    pub const ARG: Self = Self(13);
    pub const OTHER: Self = Self(16);
    pub const ACCESS: Self = Self(20);
    pub const AMODE: Self = Self(21);
    pub const BAD_FILE: Self = Self(23);
    pub const CONVERSION: Self = Self(25);
    pub const FILE_EXISTS: Self = Self(28);
    pub const FILE_IN_USE: Self = Self(29);
    pub const IO: Self = Self(35);
    pub const NO_MEM: Self = Self(39);
    pub const NOT_SAME: Self = Self(40);
    pub const NO_SPACE: Self = Self(41);
    pub const NO_SUCH_FILE: Self = Self(42);
    pub const QUOTA: Self = Self(44);
    pub const READ_ONLY: Self = Self(45);
    pub const UNSUPPORTED_OPERATION: Self = Self(55);
}

/// A call on a file failed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Error {
    /// Its kind.
    pub class: Class,
    /// One line that names the cause.
    pub cause: String,
    /// Whether it happened at another rank of a collective call.
    pub is_relayed: bool,
    /// Whether a rank of the group is out of reach.
    pub is_lost_link: bool,
}

impl Error {
    /// An error that has happened at this rank.
    #[cold]
    pub fn new(class: Class, cause: impl fmt::Display) -> Self {
        Self { class, cause: cause.to_string(), is_relayed: false, is_lost_link: false }
    }

    /// Says what could not be done, and to which file.
    #[cold]
    pub fn during(self, action: &str, path: &Path) -> Self {
        Self { cause: format!("cannot {action} {}: {}", path.display(), self.cause), ..self }
    }
}

impl From<io::Error> for Error {
    #[cold]
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        let class = match error.kind() {
            PermissionDenied => Class::ACCESS,
            NotFound => Class::NO_SUCH_FILE,
            AlreadyExists => Class::FILE_EXISTS,
            InvalidFilename | NotADirectory | IsADirectory => Class::BAD_FILE,
            _ if error.raw_os_error() == Some(libc::ELOOP) => Class::BAD_FILE,
            StorageFull => Class::NO_SPACE,
            QuotaExceeded => Class::QUOTA,
            ReadOnlyFilesystem => Class::READ_ONLY,
            ResourceBusy | ExecutableFileBusy => Class::FILE_IN_USE,
            OutOfMemory => Class::NO_MEM,
            _ => Class::IO,
        };
        Self::new(class, error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}
