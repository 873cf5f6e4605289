//! Info objects, and the hints of a communicator.

use std::ffi::{CStr, CString};

use indexmap::IndexMap;
use ironrail_handles::Table;

/// Keys and values, in the order in which the keys were first set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Info(IndexMap<CString, CString>);

impl Info {
    /// The keys.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &CStr> {
        self.0.keys().map(CString::as_c_str)
    }

    /// The key at a place in the order.
    pub fn key(&self, index: usize) -> Option<&CStr> {
        self.0.get_index(index).map(|(key, _)| key.as_c_str())
    }

    /// A key's value.
    pub fn get(&self, key: &CStr) -> Option<&CStr> {
        self.0.get(key).map(CString::as_c_str)
    }

    /// Adds a key, or replaces its value.
    pub fn set(&mut self, key: &CStr, value: &CStr) {
        self.0.insert(key.into(), value.into());
    }

    /// Removes a key, and returns whether it was there.
    pub fn delete(&mut self, key: &CStr) -> bool {
        self.0.shift_remove(key).is_some()
    }

    /// The promises that a program can make about a communicator, none of them made. Matching
    /// costs the same with or without them, so they are only remembered.
    pub(crate) fn communicator_defaults() -> Self {
        let promises = [
            c"mpi_assert_no_any_tag",
            c"mpi_assert_no_any_source",
            c"mpi_assert_exact_length",
            c"mpi_assert_allow_overtaking",
        ];
        Self(promises.map(|key| (key.into(), c"false".into())).into())
    }

    /// Takes over the promises that are among `hints`, and ignores the rest as the standard says.
    pub(crate) fn adopt(&mut self, hints: &Self) {
        let is_flag = |value: &&CStr| [c"true", c"false"].contains(value);
        for (key, value) in self.0.iter_mut().filter(|pair| is_flag(&pair.1.as_c_str())) {
            if let Some(given) = hints.get(key).filter(is_flag) {
                *value = given.into();
            }
        }
    }
}

/// Info objects by handle. They belong to no runtime, since they may be used before there is one.
pub type Infos = Table<Info>;
