//! How the tables describe their functions to the generator of `mpi.h`.

/// A Rust type that stands for a C type.
pub(crate) trait CType {
    /// The C type, ready to have a name put after it.
    fn spelling() -> String;
}

pub(crate) struct Prototype {
    pub(crate) name: &'static str,
    pub(crate) result: String,
    /// Each argument's type and name.
    pub(crate) arguments: Vec<(String, &'static str)>,
}
