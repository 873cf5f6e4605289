//! Events and their sources. There are none, so no index, name or handle is valid.

use std::ffi::{c_char, c_int};

use super::handles::*;
use super::results::ToolError;
use crate::arguments::{Destination, In, Out};
use crate::callbacks::{EventCallback, EventDroppedCallback, EventFreeCallback};
use crate::constants::*;
use crate::handles::*;

/// `MPI_T_cb_safety`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Safety(c_int);

/// `MPI_T_source_order`.
#[repr(transparent)]
pub(crate) struct SourceOrder(c_int);

tool_functions! { tools;
    fn T_event_callback_get_info(_event_registration: T_event_registration, _cb_safety: Safety, _info_used: Out<Info>) {
        Err(ToolError(MPI_T_ERR_INVALID_HANDLE))
    }
    fn T_event_callback_set_info(_event_registration: T_event_registration, _cb_safety: Safety, _info: Info) {
        Err(ToolError(MPI_T_ERR_INVALID_HANDLE))
    }
    fn T_event_copy(_event_instance: T_event_instance, _buffer: Destination) {
        Err(ToolError(MPI_T_ERR_INVALID_HANDLE))
    }
    fn T_event_get_index(_name: In<c_char>, _event_index: Out<c_int>) {
        Err(ToolError(MPI_T_ERR_INVALID_NAME))
    }
    fn T_event_get_info(_event_index: c_int, _name: Out<c_char>, _name_len: Out<c_int>, _verbosity: Out<c_int>, _datatypes: Out<Datatype>, _displacements: Out<isize>, _num_elements: Out<c_int>, _enumtype: Out<T_enum>, _info: Out<Info>, _desc: Out<c_char>, _desc_len: Out<c_int>, _bind: Out<c_int>) {
        Err(ToolError(MPI_T_ERR_INVALID_INDEX))
    }
    fn T_event_get_num(num_events: Out<c_int>) {
        num_events.set(0)
    }
    fn T_event_get_source(_event_instance: T_event_instance, _source_index: Out<c_int>) {
        Err(ToolError(MPI_T_ERR_INVALID_HANDLE))
    }
    fn T_event_get_timestamp(_event_instance: T_event_instance, _event_timestamp: Out<i64>) {
        Err(ToolError(MPI_T_ERR_INVALID_HANDLE))
    }
    fn T_event_handle_alloc(_event_index: c_int, _obj_handle: Destination, _info: Info, _event_registration: Out<T_event_registration>) {
        Err(ToolError(MPI_T_ERR_INVALID_INDEX))
    }
    fn T_event_handle_free(_event_registration: T_event_registration, _user_data: Destination, _free_cb_function: EventFreeCallback) {
        Err(ToolError(MPI_T_ERR_INVALID_HANDLE))
    }
    fn T_event_handle_get_info(_event_registration: T_event_registration, _info_used: Out<Info>) {
        Err(ToolError(MPI_T_ERR_INVALID_HANDLE))
    }
    fn T_event_handle_set_info(_event_registration: T_event_registration, _info: Info) {
        Err(ToolError(MPI_T_ERR_INVALID_HANDLE))
    }
    fn T_event_read(_event_instance: T_event_instance, _element_index: c_int, _buffer: Destination) {
        Err(ToolError(MPI_T_ERR_INVALID_HANDLE))
    }
    fn T_event_register_callback(_event_registration: T_event_registration, _cb_safety: Safety, _info: Info, _user_data: Destination, _event_cb_function: EventCallback) {
        Err(ToolError(MPI_T_ERR_INVALID_HANDLE))
    }
    fn T_event_set_dropped_handler(_event_registration: T_event_registration, _dropped_cb_function: EventDroppedCallback) {
        Err(ToolError(MPI_T_ERR_INVALID_HANDLE))
    }
    fn T_source_get_info(_source_index: c_int, _name: Out<c_char>, _name_len: Out<c_int>, _desc: Out<c_char>, _desc_len: Out<c_int>, _ordering: Out<SourceOrder>, _ticks_per_second: Out<i64>, _max_ticks: Out<i64>, _info: Out<Info>) {
        Err(ToolError(MPI_T_ERR_INVALID_INDEX))
    }
    fn T_source_get_num(num_sources: Out<c_int>) {
        num_sources.set(0)
    }
    fn T_source_get_timestamp(_source_index: c_int, _timestamp: Out<i64>) {
        Err(ToolError(MPI_T_ERR_INVALID_INDEX))
    }
}
