//! The types and interfaces of the modules.

use crate::Module;
use crate::calls::{Argument, Call, Kind, has_any};
use crate::header::HANDLES;

const OPERATORS: [(&str, &str); 2] = [("==", "equal"), ("/=", "unequal")];

pub(crate) fn handles() -> String {
    let mut text = String::new();
    for handle in HANDLES {
        text += &format!("type, bind(C) :: MPI_{handle}\n  integer(c_int) :: MPI_VAL\nend type\n");
        for (operator, name) in OPERATORS {
            text += &format!(
                "interface operator({operator})\n  module procedure {name}_{handle}\nend interface\n\
                 private :: {name}_{handle}\n"
            );
        }
    }
    text
}

pub(crate) fn comparisons() -> String {
    let compare = |handle| {
        OPERATORS.map(|(operator, name)| {
            format!(
                "elemental logical function {name}_{handle}(one, other)\n  \
                 type(MPI_{handle}), intent(in) :: one, other\n  \
                 {name}_{handle} = one%MPI_VAL {operator} other%MPI_VAL\nend function\n"
            )
        })
    };
    HANDLES.into_iter().flat_map(compare).collect()
}

fn declaration(module: Module, call: &Call, argument: &Argument) -> String {
    let Argument { name, kind, is_array, is_input, .. } = argument;
    let (is_f08, shape) = (module == Module::F08, if *is_array { "(*)" } else { "" });
    let (kind, shape) = match *kind {
        Kind::Procedure => return format!("external :: {name}"),
        Kind::Buffer | Kind::Place | Kind::Pointer if !is_f08 => {
            return format!("!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}\n    type(*) :: {name}(*)");
        }
        Kind::Buffer | Kind::Place if call.is_asynchronous() => {
            ("type(*), asynchronous".into(), "(..)")
        }
        Kind::Buffer | Kind::Place => ("type(*)".into(), "(..)"),
        Kind::Pointer => ("type(c_ptr)".into(), ""),
        Kind::Handle(handle) if is_f08 => (format!("type(MPI_{handle})"), shape),
        Kind::Status if is_f08 => ("type(MPI_Status)".into(), shape),
        Kind::Status => {
            ("integer".into(), if *is_array { "(MPI_STATUS_SIZE, *)" } else { "(MPI_STATUS_SIZE)" })
        }
        Kind::Number("int") | Kind::Handle(_) => ("integer".into(), shape),
        Kind::Number(_) => ("integer(MPI_ADDRESS_KIND)".into(), shape),
        Kind::Logical => ("logical".into(), shape),
        Kind::Ranges => ("integer".into(), "(3, *)"),
        Kind::String => ("character(*)".into(), ""),
        Kind::Strings(1) => ("character(*)".into(), "(*)"),
        Kind::Strings(_) => (String::from("character(*)"), "(count, *)"),
    };
    format!("{kind}{} :: {name}{shape}", if *is_input { ", intent(in)" } else { "" })
}

fn interface(module: Module, call: &Call, prefix: &str) -> String {
    let (generic, suffix, optional) = match module {
        Module::Mpi if has_any(call.name, "Psend Precv") => {
            (format!(" {prefix}{}", call.generic_name()), "", "")
        }
        Module::Mpi => (String::new(), "", ""),
        Module::F08 => (format!(" {prefix}{}", call.generic_name()), call.suffix(), ", optional"),
    };
    let names: String = call.arguments.iter().flat_map(|it| [&it.name, ", &\n      "]).collect();
    let declared: String = call
        .arguments
        .iter()
        .map(|it| format!("    {}\n", declaration(module, call, it)))
        .collect();
    let name = format!("{prefix}{}{suffix}", call.name);
    let is_bound = module == Module::F08 && call.is_asynchronous();
    let binding = if is_bound { format!(" bind(C, name=\"{name}\")") } else { String::new() };
    format!(
        "interface{generic}\n  subroutine {name}({names}ierror){binding}\n    import\n{declared}    \
         integer{optional} :: ierror\n  end subroutine\nend interface\n"
    )
}

pub(crate) fn of(module: Module, calls: &[Call]) -> String {
    let present = calls.iter().filter(|call| module == Module::F08 || call.is_in_every_binding());
    present
        .flat_map(|call| ["MPI_", "PMPI_"].map(|prefix| interface(module, call, prefix)))
        .collect()
}
