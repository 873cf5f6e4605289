//! Jobs on systems that refuse things: containers, seccomp filters, Yama and Valgrind.

use libtest_mimic::Trial;

pub(crate) fn trials() -> Vec<Trial> {
    Vec::new()
}
