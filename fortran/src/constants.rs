//! The constants of each binding.

use crate::{Module, header};

const FORTRANS_OWN: [(&str, i32); 8] = [
    ("MPI_STATUS_SIZE", 8),
    ("MPI_SOURCE", 1),
    ("MPI_TAG", 2),
    ("MPI_ERROR", 3),
    ("MPI_INTEGER_KIND", 4),
    ("MPI_ADDRESS_KIND", 8),
    ("MPI_OFFSET_KIND", 8),
    ("MPI_COUNT_KIND", 8),
];

/// The variables that the library knows by their addresses: name, type and shape.
const MARKERS: [(&str, &str, &str); 10] = [
    ("BOTTOM", "INTEGER", ""),
    ("IN_PLACE", "INTEGER", ""),
    ("BUFFER_AUTOMATIC", "INTEGER", ""),
    ("UNWEIGHTED", "INTEGER", "(1)"),
    ("WEIGHTS_EMPTY", "INTEGER", "(1)"),
    ("ERRCODES_IGNORE", "INTEGER", "(1)"),
    ("STATUS_IGNORE", "INTEGER", "(8)"),
    ("STATUSES_IGNORE", "INTEGER", "(8,1)"),
    ("ARGV_NULL", "CHARACTER", "(1)"),
    ("ARGVS_NULL", "CHARACTER", "(1,1)"),
];

/// Lines that are valid in both source forms.
fn lines(module: Module) -> Vec<String> {
    let is_f08 = module == Module::F08;
    let from_c =
        header::constants().filter(|it| !it.0.starts_with("MPI_T_") && !it.0.starts_with("MPI_F_"));
    let mut lines = Vec::new();
    let mut define = |kind: &str, name: &str, value: String| {
        lines.extend([format!("{kind} {name}"), format!("PARAMETER ({name}={value})")]);
    };
    for (name, handle, value) in
        FORTRANS_OWN.map(|(name, value)| (name, None, value)).into_iter().chain(from_c)
    {
        match handle.filter(|_| is_f08) {
            Some(handle) => {
                define(&format!("TYPE(MPI_{handle})"), name, format!("MPI_{handle}({value})"))
            }
            // A string needs no room for a NUL.
            None => define(
                "INTEGER",
                name,
                (value - i32::from(name.starts_with("MPI_MAX_"))).to_string(),
            ),
        }
    }
    define("INTEGER(KIND=MPI_OFFSET_KIND)", "MPI_DISPLACEMENT_CURRENT", "-1".into());
    for name in ["MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"] {
        define("LOGICAL", name, if is_f08 { ".TRUE." } else { ".FALSE." }.into());
    }
    for (name, kind, shape) in MARKERS {
        let block = format!("ironrail_{}", name.to_lowercase());
        let (kind, shape) = match name {
            "STATUS_IGNORE" if is_f08 => ("TYPE(MPI_Status)", ""),
            "STATUSES_IGNORE" if is_f08 => ("TYPE(MPI_Status)", "(1)"),
            _ => (kind, shape),
        };
        lines.extend([format!("{kind} MPI_{name}{shape}"), format!("COMMON /{block}/ MPI_{name}")]);
    }
    if is_f08 {
        lines.push("TARGET MPI_BUFFER_AUTOMATIC".into());
    } else {
        let objects = ["", "COMM_", "TYPE_", "WIN_"].into_iter();
        let callbacks = objects
            .flat_map(|it| ["NULL_COPY", "NULL_DELETE", "DUP"].map(|to| format!("{it}{to}_FN")));
        lines.extend(
            callbacks.chain(["CONVERSION_FN_NULL".into()]).map(|it| format!("EXTERNAL MPI_{it}")),
        );
    }
    lines
}

fn indented(lines: &[String]) -> String {
    lines.iter().flat_map(|line| ["      ", line, "\n"]).collect()
}

pub(crate) fn declarations(module: Module) -> String {
    indented(&lines(module))
}

pub(crate) fn mpif_h() -> String {
    let mut lines = lines(Module::Mpi);
    for (kind, names) in [
        ("DOUBLE PRECISION", ["WTIME", "WTICK"]),
        ("INTEGER(KIND=MPI_ADDRESS_KIND)", ["AINT_ADD", "AINT_DIFF"]),
    ] {
        for name in names.iter().flat_map(|name| [format!("MPI_{name}"), format!("PMPI_{name}")]) {
            lines.extend([format!("{kind} {name}"), format!("EXTERNAL {name}")]);
        }
    }
    "! Ironrail's mpif.h. Made from mpi.h; do not edit.\n".to_owned() + &indented(&lines)
}

#[test]
fn every_line_of_mpif_h_fits_the_fixed_form() {
    let text = mpif_h();
    assert!(
        text.contains("      PARAMETER (MPI_COMM_WORLD=257)\n")
            && text.contains("(MPI_ANY_TAG=-2)")
    );
    assert_eq!(text.lines().find(|line| line.len() > 72), None);
}
