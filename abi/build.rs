//! Gives the library the name that the standard ABI prescribes.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libmpi_abi.so.1");
    // A thread of ours may be running when a program unloads the library without finalizing,
    // and its handlers of signals and of the exit stay.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
