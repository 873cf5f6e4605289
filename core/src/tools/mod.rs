//! Tool support: control and performance variables, the report on rails, and the report on a hang.

pub(crate) mod hang_report;
pub(crate) mod report;
pub(crate) mod variables;

pub use variables::{COUNTERS, ControlVariables, VariableType, describe_counter, number_of};
