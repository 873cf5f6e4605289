//! Starting and ending MPI in every order, and who is blamed for a crash.

use libtest_mimic::Trial;

pub(crate) fn trials() -> Vec<Trial> {
    Vec::new()
}
