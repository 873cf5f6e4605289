//! The error classes, codes and strings that a program adds.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Error, ErrorClass, Result};

struct Added {
    /// For a class, its own number.
    class: i32,
    /// For a class, how many codes it has.
    codes: usize,
    text: Option<Vec<u8>>,
}

/// A program's classes and codes. They belong to no runtime, since they may be added before there is one.
pub struct Codes {
    last_predefined: i32,
    added: BTreeMap<i32, Added>,
    classes: BTreeSet<i32>,
}

fn refusal(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorClass::Arg, cause)
}

impl Codes {
    /// None yet. Their numbers will follow `MPI_ERR_LASTCODE`.
    pub const fn after(last_predefined: i32) -> Self {
        Self { last_predefined, added: BTreeMap::new(), classes: BTreeSet::new() }
    }

    fn find(&mut self, code: i32) -> Result<&mut Added> {
        let unknown =
            || refusal(format_args!("{code} is no error class or code that the program added"));
        self.added.get_mut(&code).ok_or_else(unknown)
    }

    fn add(&mut self, class: Option<i32>) -> Result<i32> {
        let last = self.added.last_key_value().map_or(self.last_predefined, |(&code, _)| code);
        let code = last
            .checked_add(1)
            .ok_or_else(|| Error::other("no error code is left; remove some"))?;
        self.added.insert(code, Added { class: class.unwrap_or(code), codes: 0, text: None });
        Ok(code)
    }

    /// Adds a class.
    pub fn add_class(&mut self) -> Result<i32> {
        self.add(None).inspect(|&class| _ = self.classes.insert(class))
    }

    /// Adds a code to one of the program's classes, or to one that is known to be predefined.
    pub fn add_code(&mut self, class: i32, is_predefined: bool) -> Result<i32> {
        if !is_predefined && self.class_of(class) != Some(class) {
            return Err(refusal(format_args!("{class} is not an error class")));
        }
        let code = self.add(Some(class))?;
        self.added.entry(class).and_modify(|class| class.codes += 1);
        Ok(code)
    }

    /// Removes a class or a code, which must have no string or codes left.
    pub fn remove(&mut self, code: i32, is_class: bool) -> Result<()> {
        let &mut Added { class, codes, ref text } = self.find(code)?;
        if (class == code) != is_class {
            let (is, not) = if is_class { ("code", "class") } else { ("class", "code") };
            return Err(refusal(format_args!("{code} is an error {is}, not a {not}")));
        }
        if codes > 0 || text.is_some() {
            return Err(refusal(format_args!(
                "{code} still has a string or codes; remove them first"
            )));
        }
        self.added.remove(&code);
        self.classes.remove(&code);
        self.added.entry(class).and_modify(|class| class.codes -= 1);
        Ok(())
    }

    /// Sets or replaces the string of a class or code.
    pub fn set_text(&mut self, code: i32, text: &[u8]) -> Result<()> {
        self.find(code).map(|added| added.text = Some(text.into()))
    }

    /// Removes the string of a class or code.
    pub fn remove_text(&mut self, code: i32) -> Result<()> {
        let removed = self.find(code)?.text.take().map(drop);
        removed.ok_or_else(|| refusal(format_args!("{code} has no error string")))
    }

    /// The string of an added class or code, which is empty if none is set.
    pub fn text(&self, code: i32) -> Option<&[u8]> {
        self.added.get(&code).map(|added| added.text.as_deref().unwrap_or_default())
    }

    /// The class of an added class or code.
    pub fn class_of(&self, code: i32) -> Option<i32> {
        self.added.get(&code).map(|added| added.class)
    }

    /// The largest class.
    pub fn last_class(&self) -> i32 {
        self.classes.last().copied().unwrap_or(self.last_predefined)
    }
}
