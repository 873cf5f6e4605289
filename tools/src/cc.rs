//! `ironrail cc`: the system's compiler, with the options that find this installation.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::{ffi::OsStrExt, process::CommandExt};
use std::{env, path::Path, process::Command};

use clap::{Arg, ArgAction};

use crate::diagnostics::{print_message, status_of_failed_start};

/// Options with which a compiler stops before linking.
const NO_LINK: [&str; 6] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Language {
    C,
    Cxx,
    Fortran,
}

/// What to print instead of compiling.
#[derive(Clone, Copy)]
enum Show {
    Command,
    CompileCommand,
    Compiler,
    CompileOptions,
    LinkOptions,
    IncludeFolders,
    LibraryFolders,
    Libraries,
    /// Meson rejects a wrapper that cannot print its version.
    Version,
}

/// The wrappers' own options, each of which works with one dash or two.
const SHOWS: [(&[&str], Show, &str); 9] = [
    (
        &["show", "showme", "link-info", "link_info"],
        Show::Command,
        "Print the command instead of running it",
    ),
    (
        &["compile-info", "compile_info"],
        Show::CompileCommand,
        "The same, without the options for linking",
    ),
    (&["showme:command"], Show::Compiler, "Print the compiler"),
    (&["showme:compile"], Show::CompileOptions, "Print the options for compiling"),
    (&["showme:link"], Show::LinkOptions, "Print the options for linking"),
    (&["showme:incdirs"], Show::IncludeFolders, "Print the directory of the headers"),
    (&["showme:libdirs"], Show::LibraryFolders, "Print the directory of the libraries"),
    (&["showme:libs"], Show::Libraries, "Print the libraries"),
    (&["showme:version"], Show::Version, "Print Ironrail's version"),
];

impl Show {
    fn parse(argument: &OsStr) -> Option<Self> {
        let option = argument.to_str()?.strip_prefix('-')?;
        SHOWS
            .iter()
            .find(|row| row.0.contains(&option.strip_prefix('-').unwrap_or(option)))
            .map(|row| row.1)
    }
}

/// For the manual pages.
pub(crate) fn syntax() -> clap::Command {
    let show = |&(names, _, help): &(&[&'static str], Show, &str)| {
        let others = names[1..]
            .iter()
            .filter(|name| !name.contains('_'))
            .map(|name| format!("; also --{name}"));
        Arg::new(names[0])
            .long(names[0])
            .action(ArgAction::SetTrue)
            .help(others.fold(help.to_owned(), |help, more| help + &more))
    };
    clap::Command::new("cc")
        .about("Compile and link a C, C++ or Fortran program against Ironrail")
        .disable_help_flag(true)
        .args(SHOWS.iter().map(show))
        .arg(Arg::new("ARGUMENT").num_args(0..).help("The compiler's own options and files"))
        .after_help("The compiler is cc, c++ or gfortran. -cc=NAME names another, and so do IRONRAIL_CC, IRONRAIL_CXX and IRONRAIL_FC.")
}

/// Becomes the compiler, or returns an exit status.
pub(crate) fn main(language: Language, mut arguments: Vec<OsString>) -> u8 {
    let Some(prefix) = ironrail_mca::install_prefix() else {
        print_message(
            "the compiler wrapper works only from PREFIX/bin; run `make install PREFIX=DIR` and use DIR/bin/mpicc",
        );
        return 1;
    };
    let show = arguments.iter().find_map(|argument| Show::parse(argument));
    arguments.retain(|argument| Show::parse(argument).is_none());

    let (variable, usual) = match language {
        Language::C => ("IRONRAIL_CC", "cc"),
        Language::Cxx => ("IRONRAIL_CXX", "c++"),
        Language::Fortran => ("IRONRAIL_FC", "gfortran"),
    };
    // Like `CC`, the variable may hold several words, as in `ccache gcc`.
    let named = arguments.extract_if(.., |word| named_compiler(word).is_some()).last();
    let named = named.as_deref().and_then(named_compiler).map(OsString::from);
    let chosen = named.or(env::var_os(variable)).unwrap_or_default();
    let words = chosen.as_bytes().split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let mut command: Vec<OsString> = words.map(|word| OsStr::from_bytes(word).into()).collect();
    if command.is_empty() {
        command.push(usual.into());
    }
    let compiler = command.clone();

    let (include, lib) = (prefix.join("include"), prefix.join("lib"));
    let mut compile = vec![joined("-I", &include)];
    let mut libraries = vec!["mpi_abi"];
    if language == Language::Fortran {
        libraries.insert(0, "mpifort_abi");
        // Under `mpif.h`, two sends of different types in one file would be an error.
        compile.push("-fallow-argument-mismatch".into());
    }
    let link = link_options(&lib, &libraries);
    // Without an input (`mpicc -v`), naming our library would make the compiler try to link.
    let has_input = arguments.iter().any(|word| word == "-" || !word.as_bytes().starts_with(b"-"));
    let links = (has_input || show.is_some())
        && !matches!(show, Some(Show::CompileCommand))
        && !arguments.iter().any(|word| NO_LINK.iter().any(|option| word == option));
    command.extend_from_slice(&compile);
    command.extend(arguments);
    if links {
        command.extend_from_slice(&link);
    }

    match show {
        Some(Show::Command | Show::CompileCommand) => print(&command),
        Some(Show::Compiler) => print(&compiler),
        Some(Show::CompileOptions) => print(&compile),
        Some(Show::IncludeFolders) => print(&[include.into()]),
        Some(Show::LibraryFolders) => print(&[lib.into()]),
        Some(Show::Libraries) => print(&libraries.iter().map(OsString::from).collect::<Vec<_>>()),
        Some(Show::LinkOptions) => print(&link),
        Some(Show::Version) => print(&["Ironrail".into(), env!("CARGO_PKG_VERSION").into()]),
        None => {
            let error = Command::new(&command[0]).args(&command[1..]).exec();
            let compiler = command[0].display();
            print_message(format!(
                "cannot run the compiler {compiler}: {error}; install it, or name another in {variable}"
            ));
            status_of_failed_start(&error)
        }
    }
}

/// From MPICH's `-cc=NAME` and its kin.
fn named_compiler(argument: &OsStr) -> Option<&OsStr> {
    let options = ["-cc=", "-cxx=", "-fc=", "-f90=", "-f77="];
    let name =
        options.iter().find_map(|option| argument.as_bytes().strip_prefix(option.as_bytes()));
    name.map(OsStr::from_bytes)
}

fn link_options(lib: &Path, libraries: &[&str]) -> Vec<OsString> {
    let mut options = vec![joined("-L", lib)];
    // `-Wl,` would split the path at a comma.
    if lib.as_os_str().as_bytes().contains(&b',') {
        options.extend(["-Xlinker".into(), joined("-rpath=", lib)]);
    } else {
        options.push(joined("-Wl,-rpath,", lib));
    }
    options.extend(libraries.iter().map(|name| format!("-l{name}").into()));
    options
}

fn joined(option: &str, path: &Path) -> OsString {
    [option.as_ref(), path.as_os_str()].into_iter().collect()
}

/// Prints words so that a shell reads them back unchanged.
fn print(words: &[OsString]) -> u8 {
    let quoted: Vec<Vec<u8>> = words.iter().map(|word| quote(word.as_bytes())).collect();
    let mut line = quoted.join(&b' ');
    line.push(b'\n');
    io::stdout().write_all(&line).is_err().into()
}

fn quote(word: &[u8]) -> Vec<u8> {
    let plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_./,:=+@%".contains(byte);
    if !word.is_empty() && word.iter().all(plain) {
        return word.into();
    }
    // Build systems look for a bare `-I` or `-L`, followed by a path in double quotes.
    let bare = if word.starts_with(b"-I") || word.starts_with(b"-L") { 2 } else { 0 };
    let mut quoted = [&word[..bare], b"\""].concat();
    for &byte in &word[bare..] {
        if b"\"\\$`".contains(&byte) {
            quoted.push(b'\\');
        }
        quoted.push(byte);
    }
    quoted.push(b'"');
    quoted
}
