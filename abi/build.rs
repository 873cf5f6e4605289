//! Gives the library the name that the standard ABI prescribes.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libmpi_abi.so.1");
    // A thread of ours may be running when a program unloads the library without finalizing.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
    // A session leaves an exit handler behind.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
