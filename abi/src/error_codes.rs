//! The calls that describe error codes, and add and remove the program's own.

use std::ffi::{c_char, c_int};

use ironrail_core::Codes;

use crate::arguments::{In, Out, bounded_string};
use crate::constants::*;
use crate::error_classes::{change_classes, class_of, codes, latest_cause, predefined, unknown};

functions! {
    fn Error_class(errorcode: c_int, errorclass: Out<c_int>) {
        errorclass.fill(|| class_of(errorcode))
    }
    fn Error_string(errorcode: c_int, string: Out<c_char>, resultlen: Out<c_int>) {
        let text = match predefined(errorcode) {
            Some((name, meaning)) => format!("{name}: {}", latest_cause(errorcode).as_deref().unwrap_or(meaning)).into_bytes(),
            None => codes().text(errorcode).ok_or_else(|| unknown(errorcode))?.into(),
        };
        resultlen.fill(|| string.text(text, MPI_MAX_ERROR_STRING))
    }
    fn Add_error_class(errorclass: Out<c_int>) {
        errorclass.fill(|| change_classes(Codes::add_class))
    }
    fn Add_error_code(errorclass: c_int, errorcode: Out<c_int>) {
        errorcode.fill(|| codes().add_code(errorclass, predefined(errorclass).is_some()))
    }
    fn Add_error_string(errorcode: c_int, string: In<c_char>) {
        let text = bounded_string(string, 0, MPI_MAX_ERROR_STRING, MPI_ERR_ARG, "error string")?;
        Ok(codes().set_text(errorcode, text.to_bytes())?)
    }
    fn Remove_error_class(errorclass: c_int) {
        Ok(change_classes(|codes| codes.remove(errorclass, true))?)
    }
    fn Remove_error_code(errorcode: c_int) {
        Ok(codes().remove(errorcode, false)?)
    }
    fn Remove_error_string(errorcode: c_int) {
        Ok(codes().remove_text(errorcode)?)
    }
}
