//! Installs Ironrail under `target`, with its assertions on, and builds the C programs with it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::SystemTime;

pub(crate) const WARNINGS: [&str; 3] = ["-Wall", "-Wextra", "-Werror"];

pub(crate) struct Installation {
    pub(crate) prefix: PathBuf,
    /// The built programs.
    pub(crate) programs: PathBuf,
}

pub(crate) fn source_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub(crate) fn folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("suite")
}

/// A link to the folder of the cargo that runs these tests. The blank in its name is a test too.
fn target_folder() -> PathBuf {
    folder().join("linked target")
}

/// Builds the program and the library with the features of the workspace's tests, so that the crates
/// under them are compiled only once.
fn build() {
    if !target_folder().exists() {
        symlink(Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap(), target_folder()).unwrap();
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(source_root()).args(["build", "--locked", "--workspace", "--lib", "--bins"]);
    succeed(
        cargo
            .args(["--test", "suite", "--target-dir"])
            .arg(target_folder().canonicalize().unwrap()),
    );
}

pub(crate) fn in_guest() -> bool {
    ironrail_rte::host_name() == "softroce"
}

pub(crate) fn get() -> &'static Installation {
    static INSTALLATION: OnceLock<Option<Installation>> = OnceLock::new();
    let prepare = || {
        let installation =
            Installation { prefix: folder().join("prefix"), programs: folder().join("programs") };
        // The Soft-RoCE guest sees what was built before it booted.
        if !in_guest() {
            installation.refresh();
        }
        installation
    };
    let prepared = INSTALLATION.get_or_init(|| std::panic::catch_unwind(prepare).ok());
    prepared.as_ref().expect("the installation failed; see the first error")
}

pub(crate) fn assignment(name: &str, path: &Path) -> OsString {
    [name.as_ref(), "=".as_ref(), path.as_os_str()].into_iter().collect()
}

/// `make`, deaf to the options of any `make` above it, with what [`build`] has built.
pub(crate) fn make(goal: &str) -> Command {
    let mut make = Command::new("make");
    make.current_dir(source_root()).env_remove("MAKEFLAGS").env_remove("DESTDIR");
    make.args(["--assume-old=all", goal, "PROFILE=dev"])
        .arg(assignment("CARGO_TARGET_DIR", &target_folder()));
    make
}

#[track_caller]
pub(crate) fn succeed(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}:\n{}", String::from_utf8_lossy(&output.stderr));
}

fn modified(path: impl AsRef<Path>) -> Option<SystemTime> {
    fs::metadata(path).and_then(|file| file.modified()).ok()
}

impl Installation {
    /// Changes nothing that is up to date, since other test processes may be using it.
    fn refresh(&self) {
        fs::create_dir_all(&self.programs).unwrap();
        let lock = File::create(folder().join("lock")).unwrap();
        lock.lock().unwrap();
        build();

        let listing = fs::read_dir(source_root().join("tests/programs")).unwrap();
        let sources: Vec<PathBuf> = listing.map(|entry| entry.unwrap().path()).collect();
        let built =
            ["debug/ironrail", "debug/libmpi_abi.so"].map(|name| target_folder().join(name));
        let copied = ["Makefile", "scripts/install", "abi/include/mpi.h", "tools/ironrail.pc.in"]
            .map(|name| source_root().join(name));
        let stamp = folder().join("stamp");
        if modified(&stamp) > sources.iter().chain(&built).chain(&copied).filter_map(modified).max()
        {
            return;
        }

        succeed(make("install").arg(assignment("PREFIX", &self.prefix)));
        for source in sources.iter().filter(|path| path.extension() == Some("c".as_ref())) {
            let mut mpicc = Command::new(self.prefix.join("bin/mpicc"));
            mpicc.args(WARNINGS).args(["-O1", "-g", "-pthread"]).arg(source).arg("-lm");
            succeed(mpicc.arg("-o").arg(self.programs.join(source.file_stem().unwrap())));
        }
        fs::write(stamp, "Its time is that of the last installation.\n").unwrap();
    }
}
