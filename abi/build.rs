//! Chooses the ABI by the package that is being built, and gives the library that ABI's name.

fn main() {
    let (abi, soname) = match env!("CARGO_PKG_NAME") {
        "ironrail-abi-mpich" => ("mpich", "libmpi.so.12"),
        "ironrail-abi-openmpi" => ("openmpi", "libmpi.so.40"),
        _ => ("standard", "libmpi_abi.so.1"),
    };
    println!(r#"cargo::rustc-check-cfg=cfg(abi, values("standard", "mpich", "openmpi"))"#);
    println!(r#"cargo::rustc-cfg=abi="{abi}""#);
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,{soname}");
    // A thread of ours may be running when a program unloads the library without finalizing,
    // and its handlers of signals and of the exit stay.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed={}", concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml"));
}
