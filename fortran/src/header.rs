//! Reads `mpi.h`, whose lines are regular because a program writes them.

const HEADER: &str = include_str!("../../abi/include/mpi.h");

pub(crate) const HANDLES: [&str; 11] = [
    "Comm",
    "Datatype",
    "Errhandler",
    "File",
    "Group",
    "Info",
    "Message",
    "Op",
    "Request",
    "Session",
    "Win",
];

#[derive(Clone, Copy)]
pub(crate) struct Parameter {
    pub(crate) name: &'static str,
    /// Without `MPI_`, `const` and stars.
    pub(crate) base: &'static str,
    pub(crate) stars: usize,
    pub(crate) is_const: bool,
}

pub(crate) struct Prototype {
    /// Without `MPI_`.
    pub(crate) name: &'static str,
    pub(crate) parameters: Vec<Parameter>,
}

fn parameter(text: &'static str) -> Option<Parameter> {
    let (kind, name) = text.split_at(text.rfind([' ', '*'])? + 1);
    let base =
        kind.trim_start_matches("const ").trim_end_matches([' ', '*']).trim_start_matches("MPI_");
    Some(Parameter {
        name,
        base,
        stars: kind.matches('*').count(),
        is_const: kind.starts_with("const "),
    })
}

/// For a line such as `int MPI_Barrier(MPI_Comm comm);`.
pub(crate) fn prototype(line: &'static str) -> Option<Prototype> {
    let (name, list) = line.strip_prefix("int MPI_")?.strip_suffix(");")?.split_once('(')?;
    Some(Prototype { name, parameters: list.split(", ").filter_map(parameter).collect() })
}

/// The functions that return an `int`.
pub(crate) fn prototypes() -> impl Iterator<Item = Prototype> {
    HEADER.lines().filter_map(prototype)
}

/// The integers and the predefined handles, each with its type if it is a handle.
pub(crate) fn constants() -> impl Iterator<Item = (&'static str, Option<&'static str>, i32)> {
    HEADER.lines().filter_map(|line| {
        let (name, value) =
            line.strip_prefix("#define ")?.split_once(' ').filter(|it| it.0.starts_with("MPI_"))?;
        let value = value.trim_matches(['(', ')']);
        match value.strip_prefix("MPI_").and_then(|cast| cast.split_once(")0x")) {
            Some((kind, digits)) if HANDLES.contains(&kind) => {
                Some((name, Some(kind), i32::from_str_radix(digits, 16).ok()?))
            }
            _ => Some((name, None, value.parse().ok()?)),
        }
    })
}
