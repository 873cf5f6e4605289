//! Makes `include/mpi.h` and `mpi-ext.h` from the tables, and checks that the committed ones are current.

use std::ffi::{c_char, c_int, c_void};
use std::fmt::Write;
use std::{env, fs};

use crate::arguments::{Destination, In, Out, Source};
use crate::constants::{CLASSES, INTEGERS};
use crate::handles::HANDLES;
use crate::predefined::PREDEFINED;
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
    ironrail_core::MessageHandle: "MPI_Message ",
    ironrail_core::Request: "MPI_Request ",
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

typedef intptr_t MPI_Aint;
typedef int64_t MPI_Offset;
typedef int64_t MPI_Count;
typedef int MPI_ABI_Range[3];

typedef struct {
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
    int MPI_internal[5];
} MPI_Status;

typedef enum MPI_T_cb_safety {
    MPI_T_CB_REQUIRE_NONE = 0,
    MPI_T_CB_REQUIRE_MPI_RESTRICTED = 3,
    MPI_T_CB_REQUIRE_THREAD_SAFE = 15,
    MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE = 63
} MPI_T_cb_safety;

typedef enum MPI_T_source_order { MPI_T_SOURCE_ORDERED = 1, MPI_T_SOURCE_UNORDERED = 2 } MPI_T_source_order;

#define MPI_DISPLACEMENT_CURRENT ((MPI_Offset)-1)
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

/// The standard ABI leaves these out. None becomes a symbol that another library would lack.
const FORTRAN: &str = r#"
/* Fortran's handles and statuses */
typedef int MPI_Fint;
typedef MPI_Status MPI_F08_status;

/* They are null unless the program has Fortran in it. */
extern MPI_Fint ironrail_status_ignore_[], ironrail_statuses_ignore_[];
#pragma weak ironrail_status_ignore_
#pragma weak ironrail_statuses_ignore_
#define MPI_F_STATUS_IGNORE ((MPI_Fint *)ironrail_status_ignore_)
#define MPI_F_STATUSES_IGNORE ((MPI_Fint *)ironrail_statuses_ignore_)
#define MPI_F08_STATUS_IGNORE ((MPI_F08_status *)ironrail_status_ignore_)
#define MPI_F08_STATUSES_IGNORE ((MPI_F08_status *)ironrail_statuses_ignore_)

static __inline__ int ironrail_copy_status(const void *from, void *to) {
    int at;
    for (at = 0; at < MPI_F_STATUS_SIZE; at++) ((int *)to)[at] = ((const int *)from)[at];
    return MPI_SUCCESS;
}
"#;

const CLOSING: &str = "\n#ifdef __cplusplus\n}\n#endif\n#endif\n";

const POINTERS: &[(&str, &str, usize)] = &[
    ("MPI_BOTTOM", "void *", 0),
    ("MPI_IN_PLACE", "void *", 1),
    ("MPI_BUFFER_AUTOMATIC", "void *", crate::buffers::AUTOMATIC),
    ("MPI_ARGV_NULL", "char **", 0),
    ("MPI_ARGVS_NULL", "char ***", 0),
    ("MPI_ERRCODES_IGNORE", "int *", 0),
    ("MPI_UNWEIGHTED", "int *", crate::topologies::UNWEIGHTED),
    ("MPI_WEIGHTS_EMPTY", "int *", crate::topologies::WEIGHTS_EMPTY),
    ("MPI_STATUS_IGNORE", "MPI_Status *", 0),
    ("MPI_STATUSES_IGNORE", "MPI_Status *", 0),
];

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

fn classes(prefix: &str) -> impl Iterator<Item = (&'static str, c_int)> {
    CLASSES.iter().filter(move |class| class.0.starts_with(prefix)).map(|class| (class.0, class.1))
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

fn extensions() -> Result<String, std::fmt::Error> {
    let mut text = String::from(EXTENSIONS_OPENING);
    classes("MPIX_").try_for_each(|(name, value)| writeln!(text, "#define {name} {value}"))?;
    writeln!(text, "\n/* What programs written for Open MPI look for, and mpi4py */")?;
    writeln!(text, "#define OMPI_HAVE_MPI_EXT_FTMPI 1")?;
    let functions = crate::faults::prototypes().into_iter().map(|function| function.name);
    for name in functions.chain(classes("MPIX_").map(|class| &class.0["MPIX_".len()..])) {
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
    writeln!(text, "\n#define IRONRAIL_VERSION \"{}\"", env!("CARGO_PKG_VERSION"))?;
    for (part, number) in
        ["MAJOR", "MINOR", "PATCH"].iter().zip(env!("CARGO_PKG_VERSION").split('.'))
    {
        writeln!(text, "#define IRONRAIL_{part}_VERSION {number}")?;
    }
    for &(kind, values) in HANDLES {
        writeln!(text, "\ntypedef struct MPI_ABI_{kind} *MPI_{kind};")?;
        let datatypes = PREDEFINED.iter().filter(|_| kind == "Datatype").map(|row| (row.0, row.1));
        for (name, value) in values.iter().copied().chain(datatypes) {
            writeln!(text, "#define {name} ((MPI_{kind}){value:#x})")?;
        }
    }
    writeln!(text, "\n/* Special addresses */")?;
    for (name, kind, value) in POINTERS {
        writeln!(text, "#define {name} (({kind}){value})")?;
    }
    text += &crate::callbacks::declarations();
    let classes: Vec<_> = classes("MPI_").collect();
    for (title, values) in INTEGERS.iter().copied().chain([("Error classes", &classes[..])]) {
        writeln!(text, "\n/* {title} */")?;
        for (name, value) in values {
            let value = if *value < 0 { format!("({value})") } else { value.to_string() };
            writeln!(text, "#define {name} {value}")?;
        }
    }
    declare(&mut text, "MPI_", prototypes)?;
    text += FORTRAN;
    for way in ["c2f", "f2c", "c2f08", "f082c", "f2f08", "f082f"] {
        writeln!(text, "#define MPI_Status_{way} ironrail_copy_status")?;
        writeln!(text, "#define PMPI_Status_{way} ironrail_copy_status")?;
    }
    for kind in "Comm Errhandler File Group Info Message Op Request Session Type Win".split(' ') {
        for mpi in ["MPI", "PMPI"] {
            writeln!(text, "#define {mpi}_{kind}_c2f {mpi}_{kind}_toint")?;
            writeln!(text, "#define {mpi}_{kind}_f2c {mpi}_{kind}_fromint")?;
        }
    }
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
}
