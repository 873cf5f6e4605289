//! `ironrail env`: the variables for a job that another launcher starts, and for a module file.

use std::error::Error;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;

use clap::{Args, ValueEnum};

use super::{Abi, Libraries};
use crate::quoting::shell_word;

#[derive(Args)]
#[command(
    after_help = "Example:\n  eval \"$(ironrail env --abi mpich)\"; srun --mpi=pmi2 ./solver"
)]
pub(crate) struct Options {
    /// Also preload this ABI's libraries, for programs whose own run path names another MPI
    #[arg(long)]
    abi: Option<Abi>,

    /// The language to print in
    #[arg(long, default_value = "sh")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// A POSIX shell's
    Sh,
    /// That of Environment Modules
    Tcl,
    /// That of Lmod
    Lua,
}

/// In double quotes, with a backslash before each of the `special` bytes.
fn quoted(text: &[u8], special: &[u8]) -> Vec<u8> {
    let escaped = text
        .iter()
        .flat_map(|&byte| special.contains(&byte).then_some(b'\\').into_iter().chain([byte]));
    [b'"'].into_iter().chain(escaped).chain([b'"']).collect()
}

pub(crate) fn main(options: &Options) -> Result<u8, Box<dyn Error>> {
    let libraries = Libraries::installed()
        .ok_or("this works only from PREFIX/bin; run `make install PREFIX=DIR`")?;
    let mut additions = match options.abi {
        Some(abi) => libraries.for_one(abi, true)?,
        None => libraries.for_any(),
    };
    additions.insert(0, ("PATH", vec![libraries.home.with_file_name("bin")]));
    let mut out = io::stdout().lock();
    for addition @ (name, _) in additions.iter().filter(|addition| !addition.1.is_empty()) {
        let new = libraries.merge(addition, "".as_ref());
        let verb = if *name == "LD_PRELOAD" { "append" } else { "prepend" };
        let (start, value, end) = match options.format {
            Format::Sh => {
                let all = libraries.merge(addition, &std::env::var_os(name).unwrap_or_default());
                (format!("export {name}="), shell_word(all).as_bytes().into(), "\n")
            }
            Format::Tcl => {
                (format!("{verb}-path {name} "), quoted(new.as_bytes(), b"\"\\$[]"), "\n")
            }
            Format::Lua => {
                (format!("{verb}_path(\"{name}\", "), quoted(new.as_bytes(), b"\"\\"), ")\n")
            }
        };
        out.write_all(&[start.as_bytes(), &value, end.as_bytes()].concat())?;
    }
    Ok(0)
}
