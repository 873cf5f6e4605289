//! Installs Ironrail under `target`, with its debug assertions on, and builds the C programs with it.
//!
//! With `IRONRAIL_TEST_RELEASE` set, it also builds the release library, which jobs can load instead.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock};
use std::time::SystemTime;
use std::{env, thread};

pub(crate) const WARNINGS: [&str; 3] = ["-Wall", "-Wextra", "-Werror"];

pub(crate) struct Installation {
    pub(crate) prefix: PathBuf,
    /// The built programs.
    pub(crate) programs: PathBuf,
    /// The folder to put on `LD_LIBRARY_PATH` for the release library, if that is to be tested.
    pub(crate) release_library: Option<PathBuf>,
}

pub(crate) fn source_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub(crate) fn folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("suite")
}

/// A link to the folder of the cargo that runs these tests. The blank in its name is a test too.
pub(crate) fn target_folder() -> PathBuf {
    folder().join("linked target")
}

fn cargo_build(options: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(source_root()).args(["build", "--locked"]).args(options.split(' '));
    cargo.arg("--target-dir").arg(target_folder().canonicalize().unwrap());
    cargo
}

/// Builds the programs and libraries with the features of the workspace's tests, so that the crates
/// under them are compiled only once.
fn build_workspace() {
    succeed(&mut cargo_build("--workspace --lib --bins --test suite"));
}

pub(crate) fn in_guest() -> bool {
    ironrail_rte::host_name() == "softroce"
}

pub(crate) fn get() -> &'static Installation {
    static INSTALLATION: OnceLock<Option<Installation>> = OnceLock::new();
    let prepare = || {
        let installation = Installation {
            prefix: folder().join("prefix"),
            programs: folder().join("programs"),
            release_library: env::var_os("IRONRAIL_TEST_RELEASE").map(|_| folder().join("release")),
        };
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

/// `make` on what [`build_workspace`] has built, without the options of any `make` above it.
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

/// The files in a folder and below it.
fn files_under(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files_under(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

impl Installation {
    /// Changes nothing that is up to date, since other test processes may be using it.
    fn refresh(&self) {
        fs::create_dir_all(&self.programs).unwrap();
        let lock = File::create(folder().join("lock")).unwrap();
        lock.lock().unwrap();
        if !target_folder().exists() {
            symlink(folder().ancestors().nth(2).unwrap(), target_folder()).unwrap();
        }
        build_workspace();
        self.install();
        self.compile_programs();
        self.compile_pass_through();
        if let Some(folder) = &self.release_library {
            succeed(&mut cargo_build("--release -p ironrail-abi"));
            let link = folder.join("libmpi_abi.so.1");
            if !link.exists() {
                fs::create_dir_all(folder).unwrap();
                symlink(target_folder().join("release/libmpi_abi.so"), link).unwrap();
            }
        }
    }

    fn install(&self) {
        let built = [
            "ironrail",
            "ironrail-fortran",
            "libmpi_abi.so",
            "libmpi_mpich.so",
            "libmpi_openmpi.so",
        ]
        .map(|name| target_folder().join("debug").join(name));
        let copied = [
            "Makefile",
            "scripts/build-foreign",
            "scripts/build-fortran",
            "scripts/install",
            "abi/include/mpi.h",
            "abi/include/mpi-ext.h",
            "tools/ironrail.module",
            "tools/ironrail.pc.in",
        ]
        .map(|name| source_root().join(name));
        let stamp = folder().join("stamp");
        if modified(&stamp) <= built.iter().chain(&copied).filter_map(modified).max() {
            succeed(make("install").arg(assignment("PREFIX", &self.prefix)));
            fs::write(stamp, "Its time is that of the last installation.\n").unwrap();
        }
    }

    fn compile_pass_through(&self) {
        let (source, library) = (
            source_root().join("tests/adapter/pass_through.c"),
            self.programs.join("pass_through.so"),
        );
        if modified(&library) <= modified(&source) {
            succeed(
                Command::new("cc")
                    .args(WARNINGS)
                    .args(["-shared", "-fPIC", "-O1"])
                    .arg(source)
                    .arg("-o")
                    .arg(library),
            );
        }
    }

    /// A program loads the library at run time, so only its source and the headers can outdate it.
    fn compile_programs(&self) {
        let (mut sources, mut headers): (Vec<_>, Vec<_>) =
            files_under(source_root().join("tests/programs"))
                .into_iter()
                .partition(|path| path.extension() == Some("c".as_ref()));
        headers.extend(files_under(source_root().join("abi/include")));
        let newest_header = headers.iter().filter_map(modified).max();
        let program = |source: &Path| self.programs.join(source.file_stem().unwrap());
        sources.retain(|source| modified(program(source)) <= modified(source).max(newest_header));

        let queue = Mutex::new(sources);
        let next = || queue.lock().unwrap().pop();
        let compile = || {
            while let Some(source) = next() {
                let mut mpicc = Command::new(self.prefix.join("bin/mpicc"));
                mpicc.args(WARNINGS).args(["-O1", "-g", "-pthread"]).arg(&source).arg("-lm");
                succeed(mpicc.arg("-o").arg(program(&source)));
            }
        };
        thread::scope(|threads| {
            for _ in 0..ironrail_rte::usable_cpus() {
                threads.spawn(compile);
            }
        });
    }
}
