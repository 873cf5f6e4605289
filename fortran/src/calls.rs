//! What each argument of a call is in Fortran, and what the standard names it there.

use crate::header::{self, HANDLES, Parameter, Prototype};

/// The calls of `runtime/irregular.h` and `callbacks.h` whose arguments differ from C's.
const REDECLARED: &str = "\
int MPI_Init(void);
int MPI_Init_thread(int required, int *provided);
int MPI_Info_create_env(MPI_Info *info);
int MPI_Keyval_create(MPI_function *copy_fn, MPI_function *delete_fn, int *keyval, int extra_state);
int MPI_Attr_put(MPI_Comm comm, int keyval, int attribute_val);
int MPI_Attr_get(MPI_Comm comm, int keyval, int *attribute_val, int *flag);";

/// The other calls that are written there, as parts of their names.
const BY_HAND: &str = "_create_keyval _set_attr _get_attr _create_errhandler Op_create Comm_spawn \
                       Grequest_start Register_datarep Info_get_string Session_get_nth_pset";

/// What Fortran lacks, and `MPI_Pcontrol`, which has no error code.
const LEFT_OUT: &str = "_toint _fromint Pcontrol";

const LOGICALS: &str =
    "flag reorder periods remain_dims commute high weighted is_set logical_true logical_false";

/// The arrays that a call writes to, or may. Any pointer to constant numbers or handles is an array too.
const WRITTEN_ARRAYS: &str = "requests statuses indices errcodes integers addresses large_counts datatypes ranks2 \
                              dims periods coords indx edges neighbors sources sourceweights destinations destweights";

/// The arrays whose names begin with `array_of_`.
const PREFIXED: &str = "requests statuses indices errcodes integers addresses large_counts datatypes blocklengths \
                        displacements types sizes subsizes starts gsizes distribs dargs psizes partitions commands \
                        argv maxprocs info";

/// The calls that take only the address of a buffer, as parts of their names.
const BY_ADDRESS: &str = "Get_address Free_mem Win_create Win_attach Win_detach attach_buffer Buffer_attach _end \
                          Fetch_and_op Compare_and_swap";

pub(crate) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

pub(crate) fn has_any(name: &str, parts: &str) -> bool {
    parts.split(' ').any(|part| name.contains(part))
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// With its type in C.
    Number(&'static str),
    Logical,
    Handle(&'static str),
    Status,
    Ranges,
    String,
    /// An array of strings, of one dimension or two.
    Strings(usize),
    Buffer,
    /// A buffer of which only the address counts.
    Place,
    /// An address that the call stores.
    Pointer,
    Procedure,
}

pub(crate) struct Argument {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    pub(crate) is_array: bool,
    /// Whether C takes it by value.
    pub(crate) is_value: bool,
    pub(crate) is_input: bool,
}

pub(crate) struct Call {
    pub(crate) name: &'static str,
    pub(crate) arguments: Vec<Argument>,
    pub(crate) is_by_hand: bool,
}

fn kind_of(call: &str, Parameter { name, base, stars, .. }: Parameter) -> Kind {
    match base {
        _ if is_among(name, LOGICALS) => Kind::Logical,
        "void" if is_among(name, "extra_state attribute_val") => Kind::Number("MPI_Aint"),
        "void" if is_among(name, "baseptr buffer_addr") => Kind::Pointer,
        "void" if has_any(call, BY_ADDRESS) => Kind::Place,
        "void" => Kind::Buffer,
        "char" if stars == 1 => Kind::String,
        "char" => Kind::Strings(stars - 1),
        "int" => Kind::Number("int"),
        "Aint" => Kind::Number("MPI_Aint"),
        "Count" => Kind::Number("MPI_Count"),
        "Offset" => Kind::Number("MPI_Offset"),
        "Status" => Kind::Status,
        "ABI_Range" => Kind::Ranges,
        _ if HANDLES.contains(&base) => Kind::Handle(base),
        _ if base.contains("function") => Kind::Procedure,
        _ => panic!("MPI_{call} has an argument of the unknown type {base}"),
    }
}

fn argument(
    call: &str,
    parameter @ Parameter { name, stars, is_const, .. }: Parameter,
) -> Argument {
    let kind = kind_of(call, parameter);
    let is_array = match kind {
        Kind::Number(_) | Kind::Logical | Kind::Handle(_) => {
            is_const || stars > 0 && is_among(name, WRITTEN_ARRAYS)
        }
        Kind::Status => name == "statuses",
        _ => call == "Comm_spawn_multiple" && matches!(kind, Kind::Strings(_)),
    };
    let object =
        call.split('_').next().filter(|it| is_among(it, "Comm Type Win")).map(str::to_lowercase);
    let name = match (name, object) {
        _ if is_array && is_among(name, PREFIXED) => format!("array_of_{name}"),
        ("keyval", Some(object)) => format!("{object}_keyval"),
        ("copy_fn", Some(object)) => format!("{object}_copy_attr_fn"),
        ("delete_fn", Some(object)) => format!("{object}_delete_attr_fn"),
        ("assertions", _) => "assert".into(),
        ("error", _) => "err".into(),
        ("indx", _) => "index".into(),
        _ => name.into(),
    };
    let is_stored = name == "extra_state" || name == "attribute_val" && call.contains("_set_");
    Argument {
        name,
        kind,
        is_array,
        is_value: stars == 0,
        is_input: is_const || stars == 0 || is_stored,
    }
}

impl Call {
    fn new(Prototype { name, parameters }: Prototype, is_redeclared: bool) -> Self {
        let arguments = parameters.into_iter().map(|it| argument(name, it)).collect();
        Self { name, arguments, is_by_hand: is_redeclared || has_any(name, BY_HAND) }
    }

    /// Whether it is a form for large counts, which only `mpi_f08` has.
    pub(crate) fn is_large(&self) -> bool {
        self.name.ends_with("_c")
    }

    /// The name by which `mpi_f08` calls it. Forms that differ only in their callbacks need two.
    pub(crate) fn generic_name(&self) -> &'static str {
        let has_callback = self.arguments.iter().any(|it| it.kind == Kind::Procedure);
        self.name.strip_suffix("_c").filter(|_| !has_callback).unwrap_or(self.name)
    }

    pub(crate) fn has_buffers(&self) -> bool {
        self.arguments.iter().any(|it| matches!(it.kind, Kind::Buffer | Kind::Place))
    }

    /// What the name of its procedure in `mpi_f08` ends with.
    pub(crate) fn suffix(&self) -> &'static str {
        if self.has_buffers() { "_f08ts" } else { "_f08" }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.arguments.iter().any(|it| it.name == name)
    }

    /// Whether it goes on using its buffers after it has returned, and has no request that says for how long.
    pub(crate) fn lingers(&self) -> bool {
        self.has("win") || has_any(self.name, "_begin Psend Precv")
    }

    /// Whether it needs the true place of its buffers. Only under `BIND(C)` does gfortran pass a section such as
    /// `a%x` without making a copy for the length of the call.
    pub(crate) fn is_asynchronous(&self) -> bool {
        let has_place = self.arguments.iter().any(|it| it.kind == Kind::Place);
        self.has_buffers() && (self.has("request") || self.lingers() || has_place)
    }

    /// Programs give a partitioned call either kind of count.
    pub(crate) fn is_in_every_binding(&self) -> bool {
        !self.is_large() || has_any(self.name, "Psend Precv")
    }

    /// Addresses and counts are one kind of integer, so some large forms are the usual ones again.
    fn is_like(&self, other: &Self) -> bool {
        let width = |it: &Argument| it.kind == Kind::Number("int");
        self.generic_name() == other.name
            && self.arguments.iter().map(width).eq(other.arguments.iter().map(width))
    }
}

pub(crate) fn all() -> Vec<Call> {
    let mut calls: Vec<_> =
        REDECLARED.lines().filter_map(header::prototype).map(|it| Call::new(it, true)).collect();
    let wanted =
        header::prototypes().filter(|it| !it.name.starts_with("T_") && !has_any(it.name, LEFT_OUT));
    for call in wanted.map(|it| Call::new(it, false)) {
        if !calls.iter().any(|known| known.name == call.name || call.is_like(known)) {
            calls.push(call);
        }
    }
    calls
}
