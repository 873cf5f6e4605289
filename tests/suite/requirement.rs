//! What some tests need of the machine. A test whose requirement is not met is reported as ignored,
//! with the reason. Under `CI=true` it fails instead, unless the requirement is optional.

use std::fs;
use std::sync::OnceLock;

use crate::command::{Finished, limited};
use crate::installation::in_guest;

pub(crate) const TWO_HOSTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/two-hosts");
pub(crate) const PTRACE_SCOPE: &str = "/proc/sys/kernel/yama/ptrace_scope";

#[derive(Clone, Copy)]
pub(crate) enum Requirement {
    /// User, mount and network namespaces, as [`TWO_HOSTS`] makes them.
    TwoHosts,
    /// File systems can be mounted in a user namespace.
    OwnMounts,
    /// Namespaces can be made without a user namespace, as `scripts/three-hosts` does.
    Root,
    /// The Soft-RoCE guest, whose network a test may change.
    Guest,
    /// The kernel has `memfd_secret`.
    SecretMemory,
    /// Yama restricts attaching to descendants, or this is the guest, where a test may turn that on.
    Yama,
}

impl Requirement {
    /// Whether a sound CI machine may lack it: by its kernel, or by having a real RDMA device.
    pub(crate) fn is_optional(self) -> bool {
        matches!(self, Self::Guest | Self::SecretMemory | Self::Yama)
    }

    /// The error says what is missing. Each requirement is probed once.
    pub(crate) fn check(self) -> &'static Result<(), String> {
        const COUNT: usize = Requirement::Yama as usize + 1;
        static PROBED: [OnceLock<Result<(), String>>; COUNT] = [const { OnceLock::new() }; COUNT];
        PROBED[self as usize].get_or_init(|| self.probe())
    }

    fn probe(self) -> Result<(), String> {
        let holds = |is_met: bool, lack: &str| if is_met { Ok(()) } else { Err(lack.into()) };
        let succeeds = |program: &str, arguments: &str, lack: &str| {
            let probe = Finished::of(limited(program).args(arguments.split(' ')));
            holds(probe.status == Some(0), &format!("{lack}: {}", probe.err.trim()))
        };
        match self {
            Self::TwoHosts => succeeds(TWO_HOSTS, "true", "network namespaces are refused"),
            Self::OwnMounts => {
                let arguments = "--map-root-user --mount mount -n -t tmpfs none /dev/shm";
                succeeds("unshare", arguments, "mount namespaces are refused")
            }
            Self::Root => {
                succeeds("unshare", "--net --mount --pid --fork --mount-proc true", "it needs root")
            }
            Self::Guest => holds(in_guest(), "it needs the Soft-RoCE guest"),
            Self::SecretMemory => holds(has_secret_memory(), "the kernel lacks memfd_secret"),
            Self::Yama => {
                let scope = fs::read_to_string(PTRACE_SCOPE).unwrap_or_default();
                holds(in_guest() || scope.trim() == "1", "kernel.yama.ptrace_scope is not 1")
            }
        }
    }
}

fn has_secret_memory() -> bool {
    // SAFETY: the first call takes only flags, and the second closes the descriptor that it returned.
    unsafe {
        let file = libc::syscall(libc::SYS_memfd_secret, libc::O_CLOEXEC);
        file >= 0 && libc::close(file as i32) == 0
    }
}
