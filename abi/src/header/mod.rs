//! Makes the headers from the tables, and checks that the committed ones are current.
//!
//! The header of a foreign ABI has its own definitions, and takes the functions from `include/mpi.h`. It is not
//! installed: that ABI's Fortran library and the tests are built with it.

mod definitions;

use std::ffi::{c_char, c_int, c_void};
use std::fmt::Write;
use std::{env, fs};

use self::definitions::{classes, definitions};
use crate::abis::Abi;
use crate::arguments::{Destination, In, Out, Source};
use crate::prototype::{CType, Prototype};
use crate::status::Status;
use crate::{
    collectives, completion, datatypes, environment, errors, info, named_types, receives, sends,
    status,
};

macro_rules! spellings {
    ($($type:ty: $spelling:literal,)*) => {$(
        impl CType for $type {
            fn spelling() -> String {
                $spelling.into()
            }
        }
    )*};
}

spellings! {
    c_char: "char ",
    c_int: "int ",
    [c_int; 3]: "MPI_ABI_Range ",
    c_void: "void ",
    f64: "double ",
    i64: "MPI_Count ",
    isize: "MPI_Aint ",
    Destination: "void *",
    Source: "const void *",
    Status: "MPI_Status ",
    crate::partitions::EitherCount: "int ",
    crate::sessions::NewSessionHandler: "MPI_Errhandler ",
    crate::mpi_t::events::Safety: "MPI_T_cb_safety ",
    crate::mpi_t::events::SourceOrder: "MPI_T_source_order ",
    crate::files::Offset: "MPI_Offset ",
}

impl<T: CType> CType for In<T> {
    fn spelling() -> String {
        format!("const {}*", T::spelling())
    }
}

impl<T: CType> CType for Out<T> {
    fn spelling() -> String {
        format!("{}*", T::spelling())
    }
}

const OPENING: &str = r#"/* Ironrail's mpi.h: the MPI 5.0 standard ABI.
 * Made from the tables in abi/src; do not edit. SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef IRONRAIL_MPI_H
#define IRONRAIL_MPI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

"#;

const EXTENSIONS_OPENING: &str = r#"/* Ironrail's mpi-ext.h: user-level failure mitigation (ULFM).
 * Made from the tables in abi/src; do not edit. SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef IRONRAIL_MPI_EXT_H
#define IRONRAIL_MPI_EXT_H

#include "mpi.h"

#ifdef __cplusplus
extern "C" {
#endif

"#;

const FOREIGN_OPENING: &str = r#"/* The mpi.h of a foreign ABI, for Ironrail's own use.
 * Made from the tables in abi/src; do not edit. SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef IRONRAIL_FOREIGN_ABI
#define IRONRAIL_FOREIGN_ABI

#include <stddef.h>
#include <stdint.h>
"#;

const CLOSING: &str = "\n#ifdef __cplusplus\n}\n#endif\n#endif\n";

fn prototypes() -> Vec<Prototype> {
    let tables = [
        environment::prototypes(),
        environment::value_prototypes(),
        errors::prototypes(),
        crate::fortran::prototypes(),
        crate::dynamic::prototypes(),
        crate::buffers::prototypes(),
        crate::decoding::prototypes(),
        crate::generalized::prototypes(),
        crate::packing::prototypes(),
        crate::partitions::prototypes(),
        crate::sessions::prototypes(),
        crate::handle_conversion::value_prototypes(),
        crate::mpi_t::state::value_prototypes(),
        crate::mpi_t::categories::value_prototypes(),
        crate::mpi_t::controls::value_prototypes(),
        crate::mpi_t::counters::value_prototypes(),
        crate::mpi_t::events::value_prototypes(),
        sends::prototypes(),
        receives::prototypes(),
        completion::prototypes(),
        status::prototypes(),
        datatypes::prototypes(),
        datatypes::value_prototypes(),
        named_types::prototypes(),
        collectives::prototypes(),
        crate::ops::prototypes(),
        crate::windows::prototypes(),
        crate::windows::value_prototypes(),
        crate::rma_synchronization::prototypes(),
        crate::rma::prototypes(),
        crate::files::prototypes(),
        crate::files::value_prototypes(),
        crate::files::views::prototypes(),
        crate::files::access::prototypes(),
        crate::files::representation::prototypes(),
        info::prototypes(),
        crate::groups::prototypes(),
        crate::communicators::prototypes(),
        crate::topologies::prototypes(),
        crate::attributes::prototypes(),
        crate::error_codes::prototypes(),
    ];
    tables.into_iter().flatten().collect()
}

fn declare(
    text: &mut String,
    prefix: &str,
    prototypes: fn() -> Vec<Prototype>,
) -> std::fmt::Result {
    for (title, mark) in [("Functions", ""), ("The same, for profilers", "P")] {
        writeln!(text, "\n/* {title} */")?;
        for Prototype { name, result, arguments } in prototypes() {
            let arguments: Vec<_> = arguments
                .iter()
                .map(|(kind, name)| format!("{kind}{}", name.trim_start_matches('_')))
                .collect();
            let arguments = if arguments.is_empty() { "void".into() } else { arguments.join(", ") };
            // `MPI_Pcontrol` ignores all but its first argument, which is passed as in any other call.
            let more = if name == "Pcontrol" { ", ..." } else { "" };
            writeln!(text, "{result}{mark}{prefix}{name}({arguments}{more});")?;
        }
    }
    Ok(())
}

fn extra_classes(abi: Abi) -> String {
    classes("MPIX_", abi).map(|(name, value)| format!("#define {name} {value}\n")).collect()
}

fn foreign_header(abi: Abi) -> Result<String, std::fmt::Error> {
    let name = abi.pick(["", "MPICH", "OPENMPI"]);
    let own = format!("\n#define IRONRAIL_{name}_ABI\n{}{}", definitions(abi)?, extra_classes(abi));
    Ok(format!("{FOREIGN_OPENING}{own}\n#include \"../include/mpi.h\"\n#endif\n"))
}

fn extensions() -> Result<String, std::fmt::Error> {
    let mut text = String::from(EXTENSIONS_OPENING);
    writeln!(text, "#ifndef IRONRAIL_FOREIGN_ABI\n{}#endif", extra_classes(Abi::Standard))?;
    writeln!(text, "\n/* What programs written for Open MPI look for, and mpi4py */")?;
    writeln!(text, "#define OMPI_HAVE_MPI_EXT_FTMPI 1")?;
    let functions = crate::faults::prototypes().into_iter().map(|function| function.name);
    for name in
        functions.chain(classes("MPIX_", Abi::Standard).map(|class| &class.0["MPIX_".len()..]))
    {
        writeln!(text, "#define PyMPI_HAVE_MPIX_{name} 1")?;
    }
    declare(&mut text, "MPIX_", crate::faults::prototypes)?;
    writeln!(text, "\n/* A program that names them still loads on a library that lacks them. */")?;
    for Prototype { name, .. } in crate::faults::prototypes() {
        writeln!(text, "#pragma weak MPIX_{name}")?;
    }
    Ok(text + CLOSING)
}

fn header() -> Result<String, std::fmt::Error> {
    let mut text = String::from(OPENING);
    writeln!(text, "#define IRONRAIL_VERSION \"{}\"", env!("CARGO_PKG_VERSION"))?;
    for (part, number) in
        ["MAJOR", "MINOR", "PATCH"].iter().zip(env!("CARGO_PKG_VERSION").split('.'))
    {
        writeln!(text, "#define IRONRAIL_{part}_VERSION {number}")?;
    }
    writeln!(text, "\n#ifndef IRONRAIL_FOREIGN_ABI{}#endif", definitions(Abi::Standard)?)?;
    writeln!(text, "\n/* Callbacks */\n{}", crate::callbacks::DECLARATIONS.trim_end())?;
    for kind in ["File", "Session", "Comm"] {
        writeln!(text, "typedef MPI_{kind}_errhandler_function MPI_{kind}_errhandler_fn;")?;
    }
    declare(&mut text, "MPI_", prototypes)?;
    writeln!(text, "\n/* Programs written for MPICH expect the extensions here. */")?;
    writeln!(text, "#include \"mpi-ext.h\"")?;
    Ok(text + CLOSING)
}

/// Checks a file that is made from the tables, or writes it if asked to.
fn keep_current(path: &str, made: &str) {
    let path = format!("{}/{path}", env!("CARGO_MANIFEST_DIR"));
    if env::var_os("IRONRAIL_UPDATE").is_some() {
        fs::write(&path, made).unwrap();
    }
    let advice = "run IRONRAIL_UPDATE=1 cargo test -p ironrail-abi";
    assert!(fs::read_to_string(path).unwrap() == made, "{advice}");
}

#[test]
fn the_committed_header_is_current() {
    assert_eq!(prototypes().len(), 664, "the standard ABI has so many functions");
    keep_current("include/mpi.h", &header().unwrap());
    keep_current("include/mpi-ext.h", &extensions().unwrap());
    keep_current("mpich/mpi.h", &foreign_header(Abi::Mpich).unwrap());
    keep_current("openmpi/mpi.h", &foreign_header(Abi::OpenMpi).unwrap());
}
