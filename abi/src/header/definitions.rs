//! The part of `mpi.h` that depends on the ABI: its types and constants.

use std::ffi::c_int;
use std::fmt::{Error, Write};

use crate::abis::{self, Abi};
use crate::callbacks::{self, DUP_FN};
use crate::constants::{CLASSES, INTEGERS};
use crate::handles::*;
use crate::mpi_t::handles::TOOL_HANDLES;
use crate::predefined;

const NUMBERS: &str = "
typedef intptr_t MPI_Aint;
typedef int64_t MPI_Offset;
typedef int64_t MPI_Count;
typedef int MPI_Fint;
typedef int MPI_ABI_Range[3];
";

const STATUS_FIELDS: [&str; 3] = [
    "int MPI_SOURCE, MPI_TAG, MPI_ERROR, MPI_internal[5];",
    "int count_lo, count_hi_and_cancelled, MPI_SOURCE, MPI_TAG, MPI_ERROR;",
    "int MPI_SOURCE, MPI_TAG, MPI_ERROR, _cancelled;\n    size_t _ucount;",
];

const HANDLES: [(&str, &[Predefined]); 11] = [
    ("Comm", Comm::PREDEFINED),
    ("Datatype", Datatype::PREDEFINED),
    ("Errhandler", Errhandler::PREDEFINED),
    ("File", File::PREDEFINED),
    ("Group", Group::PREDEFINED),
    ("Info", Info::PREDEFINED),
    ("Message", Message::PREDEFINED),
    ("Op", Op::PREDEFINED),
    ("Request", Request::PREDEFINED),
    ("Session", Session::PREDEFINED),
    ("Win", Win::PREDEFINED),
];

const SYNONYMS: [(&str, &str); 2] =
    [("MPI_LONG_LONG_INT", "MPI_LONG_LONG"), ("MPI_C_COMPLEX", "MPI_C_FLOAT_COMPLEX")];

const POINTERS: &[(&str, &str, [isize; 3])] = &[
    ("MPI_BOTTOM", "void *", [0; 3]),
    ("MPI_IN_PLACE", "void *", abis::IN_PLACE),
    ("MPI_BUFFER_AUTOMATIC", "void *", abis::BUFFER_AUTOMATIC),
    ("MPI_ARGV_NULL", "char **", [0; 3]),
    ("MPI_ARGVS_NULL", "char ***", [0; 3]),
    ("MPI_ERRCODES_IGNORE", "int *", [0; 3]),
    ("MPI_UNWEIGHTED", "int *", abis::UNWEIGHTED),
    ("MPI_WEIGHTS_EMPTY", "int *", abis::WEIGHTS_EMPTY),
    ("MPI_STATUS_IGNORE", "MPI_Status *", abis::STATUS_IGNORE),
    ("MPI_STATUSES_IGNORE", "MPI_Status *", abis::STATUS_IGNORE),
    ("MPI_T_PVAR_ALL_HANDLES", "MPI_T_pvar_handle", abis::PVAR_ALL_HANDLES),
];

/// The standard ABI leaves these out. None becomes a symbol that another library would lack.
const STANDARD_STATUSES: &str = r#"/* They are null unless the program has Fortran in it. */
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

const FOREIGN_STATUSES: &str = "extern MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
extern MPI_F08_status *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;
";

pub(super) fn classes(prefix: &str, abi: Abi) -> impl Iterator<Item = (&'static str, c_int)> {
    let named = CLASSES.iter().filter(move |class| class.0.starts_with(prefix));
    named.map(move |class| (class.0, abi.pick(class.1)))
}

fn handles(text: &mut String, abi: Abi) -> Result<(), Error> {
    for (kind, rows) in HANDLES {
        match abi {
            Abi::Mpich if kind != "File" => writeln!(text, "\ntypedef int MPI_{kind};")?,
            _ => writeln!(text, "\ntypedef struct MPI_ABI_{kind} *MPI_{kind};")?,
        }
        for row in rows.iter().filter(|row| predefined::exists(row.number, abi)) {
            let value = match abi {
                Abi::Standard => format!("{:#x}", row.number),
                Abi::Mpich => format!("{:#x}", row.in_mpich),
                Abi::OpenMpi => {
                    writeln!(text, "extern char {}[];", row.symbol)?;
                    row.symbol.into()
                }
            };
            let synonyms = SYNONYMS.iter().filter(|pair| pair.0 == row.name).map(|pair| pair.1);
            for name in synonyms.chain([row.name]) {
                writeln!(text, "#define {name} ((MPI_{kind}){value})")?;
            }
        }
    }
    for (kind, nulls) in TOOL_HANDLES {
        writeln!(text, "\ntypedef struct MPI_ABI_{kind} *MPI_{kind};")?;
        nulls.iter().try_for_each(|name| writeln!(text, "#define {name} ((MPI_{kind})0)"))?;
    }
    Ok(())
}

fn predefined_callbacks(text: &mut String, abi: Abi) -> Result<(), Error> {
    writeln!(text, "\n/* Predefined callbacks */")?;
    for &(name, kind, value) in callbacks::PREDEFINED {
        let function = match abi {
            Abi::Mpich if value == DUP_FN => "MPIR_Dup_fn".into(),
            Abi::OpenMpi if !name.contains("CONVERSION") => format!("OMPI_C_{name}"),
            _ => {
                writeln!(text, "#define {name} (({kind} *){value})")?;
                continue;
            }
        };
        writeln!(text, "void {function}(void);\n#define {name} (({kind} *){function})")?;
    }
    Ok(())
}

fn conversions(text: &mut String, abi: Abi) -> Result<(), Error> {
    let is_standard = abi == Abi::Standard;
    writeln!(text, "\n/* Fortran's handles and statuses */\ntypedef MPI_Status MPI_F08_status;")?;
    *text += if is_standard { STANDARD_STATUSES } else { FOREIGN_STATUSES };
    for mpi in ["MPI", "PMPI"] {
        for way in ["c2f", "f2c", "c2f08", "f082c", "f2f08", "f082f"] {
            match is_standard {
                true => writeln!(text, "#define {mpi}_Status_{way} ironrail_copy_status")?,
                false => writeln!(text, "int {mpi}_Status_{way}(const void *from, void *to);")?,
            }
        }
        for (kind, _) in HANDLES {
            let name = format!("{mpi}_{}", if kind == "Datatype" { "Type" } else { kind });
            if is_standard {
                writeln!(
                    text,
                    "#define {name}_c2f {name}_toint\n#define {name}_f2c {name}_fromint"
                )?;
            } else {
                writeln!(
                    text,
                    "int {name}_c2f(MPI_{kind} handle);\nMPI_{kind} {name}_f2c(int handle);"
                )?;
            }
        }
    }
    Ok(())
}

fn enumerations(text: &mut String, abi: Abi) -> Result<(), Error> {
    let levels = ["NONE", "MPI_RESTRICTED", "THREAD_SAFE", "ASYNC_SIGNAL_SAFE"];
    let values = abi.pick([[0, 3, 15, 63], [0, 1, 2, 3], [0, 1, 2, 3]]);
    let levels = levels
        .iter()
        .zip(values)
        .map(|(name, value)| format!("    MPI_T_CB_REQUIRE_{name} = {value}"));
    let levels = levels.collect::<Vec<_>>().join(",\n");
    writeln!(text, "\ntypedef enum MPI_T_cb_safety {{\n{levels}\n}} MPI_T_cb_safety;")?;
    let first = abi.pick([1, 0, 0]);
    let orders = format!("MPI_T_SOURCE_ORDERED = {first}, MPI_T_SOURCE_UNORDERED = {}", first + 1);
    writeln!(text, "\ntypedef enum MPI_T_source_order {{ {orders} }} MPI_T_source_order;")
}

pub(super) fn definitions(abi: Abi) -> Result<String, Error> {
    let mut text = String::from(NUMBERS);
    writeln!(text, "\ntypedef struct {{\n    {}\n}} MPI_Status;", abi.pick(STATUS_FIELDS))?;
    enumerations(&mut text, abi)?;
    let current = abi.pick(abis::DISPLACEMENT_CURRENT);
    writeln!(text, "\n#define MPI_DISPLACEMENT_CURRENT ((MPI_Offset){current})")?;
    handles(&mut text, abi)?;
    writeln!(text, "\n/* Special addresses */")?;
    for (name, kind, values) in POINTERS {
        writeln!(text, "#define {name} (({kind}){})", abi.pick(*values))?;
    }
    predefined_callbacks(&mut text, abi)?;
    let integers = INTEGERS.iter().map(|&(title, rows)| {
        (title, rows.iter().map(|row| (row.0, abi.pick(row.1))).collect::<Vec<_>>())
    });
    for (title, values) in integers.chain([("Error classes", classes("MPI_", abi).collect())]) {
        writeln!(text, "\n/* {title} */")?;
        for (name, value) in values {
            let value = if value < 0 { format!("({value})") } else { value.to_string() };
            writeln!(text, "#define {name} {value}")?;
        }
    }
    conversions(&mut text, abi)?;
    Ok(text)
}
