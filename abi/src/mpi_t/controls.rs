//! MCA parameters as control variables. A choice's enumeration has its variable's index plus 1.

use std::ffi::{c_char, c_int};

use ironrail_core::{VariableType, number_of};
use ironrail_mca::Parameter;

use super::handles::*;
use super::results::{ToolError, checked_index, find_by_name, store, store_text};
use super::state::ToolState;
use crate::arguments::{Destination, In, Out, Source};
use crate::constants::*;
use crate::datatype_handles::named;
use crate::handles::*;

/// The least room for a string, with its final zero.
const TEXT: usize = 2048;

impl ToolState {
    pub(super) fn parameters(&self) -> &[(Parameter, VariableType)] {
        self.controls.as_ref().map_or(&[], |controls| &controls.parameters)
    }

    fn control(&self, index: c_int) -> Result<&(Parameter, VariableType), ToolError> {
        Ok(&self.parameters()[checked_index(index, self.parameters().len())?])
    }

    fn scope(&mut self, index: usize) -> c_int {
        let is_writable = !self.are_settings_final
            && self.controls.as_ref().is_some_and(|controls| controls.is_writable(index));
        *self.scopes.entry(index).or_insert(if is_writable {
            MPI_T_SCOPE_ALL_EQ
        } else {
            MPI_T_SCOPE_READONLY
        })
    }

    fn variable_of(&mut self, handle: T_cvar_handle) -> Result<usize, ToolError> {
        self.control_handles
            .get(handle.0 as u32)
            .copied()
            .ok_or(ToolError(MPI_T_ERR_INVALID_HANDLE))
    }

    fn choices(&self, handle: T_enum) -> Result<(&str, &[String]), ToolError> {
        match self.parameters().get(handle.0.wrapping_sub(1)) {
            Some((parameter, VariableType::Choice(words))) => Ok((&parameter.name, words)),
            _ => Err(ToolError(MPI_T_ERR_INVALID_HANDLE)),
        }
    }
}

/// MCA's nine levels are the standard's: three audiences, each with three degrees of detail.
fn verbosity_of(level: u8) -> c_int {
    8 << ((level - 1) / 3) | 1 << ((level - 1) % 3)
}

fn room_for(parameter: &Parameter) -> c_int {
    TEXT.max(parameter.value.len() + 1) as c_int
}

tool_functions! { tools;
    fn T_cvar_get_num(num_cvar: Out<c_int>) {
        num_cvar.set(tools.parameters().len() as c_int)
    }
    fn T_cvar_get_index(name: In<c_char>, cvar_index: Out<c_int>) {
        find_by_name(name, tools.parameters().iter().map(|(parameter, _)| &parameter.name), cvar_index)
    }
    fn T_cvar_get_info(
        cvar_index: c_int, name: Out<c_char>, name_len: Out<c_int>, verbosity: Out<c_int>, datatype: Out<Datatype>,
        enumtype: Out<T_enum>, desc: Out<c_char>, desc_len: Out<c_int>, bind: Out<c_int>, scope: Out<c_int>
    ) {
        let (parameter, form) = tools.control(cvar_index)?;
        let (kind, words) = match form {
            VariableType::Number => ("MPI_COUNT", MPI_T_ENUM_NULL),
            VariableType::Choice(_) => ("MPI_INT", T_enum(cvar_index as usize + 1)),
            VariableType::Text => ("MPI_CHAR", MPI_T_ENUM_NULL),
        };
        store_text(&parameter.name, name, name_len);
        store_text(&parameter.help, desc, desc_len);
        store(verbosity, verbosity_of(parameter.level));
        store(datatype, named(kind).unwrap_or(Datatype::null()));
        store(enumtype, words);
        store(bind, MPI_T_BIND_NO_OBJECT);
        if let Some(scope) = scope.optional(0) {
            *scope = tools.scope(cvar_index as usize);
        }
        Ok(())
    }
    fn T_cvar_handle_alloc(cvar_index: c_int, _obj_handle: Destination, handle: Out<T_cvar_handle>, count: Out<c_int>) {
        let (parameter, form) = tools.control(cvar_index)?;
        store(count, if matches!(form, VariableType::Text) { room_for(parameter) } else { 1 });
        handle.fill(|| Ok(T_cvar_handle(tools.control_handles.insert(cvar_index as usize) as usize)))
    }
    fn T_cvar_handle_free(handle: Out<T_cvar_handle>) {
        tools.control_handles.remove(handle.place()?.0 as u32).ok_or(ToolError(MPI_T_ERR_INVALID_HANDLE))?;
        handle.set(MPI_T_CVAR_HANDLE_NULL)
    }
    fn T_cvar_read(handle: T_cvar_handle, buf: Destination) {
        let index = tools.variable_of(handle)?;
        let (parameter, form) = &tools.parameters()[index];
        let unreadable = ToolError(MPI_T_ERR_NOT_ACCESSIBLE);
        match form {
            VariableType::Number => buf.cast().set(number_of(&parameter.value).ok_or(unreadable)?),
            VariableType::Choice(words) => buf.cast().set(words.iter().position(|word| *word == parameter.value).ok_or(unreadable)? as c_int),
            VariableType::Text => Ok(buf.cast::<c_char>().text(&parameter.value, room_for(parameter)).map(drop)?),
        }
    }
    fn T_cvar_write(handle: T_cvar_handle, buf: Source) {
        let index = tools.variable_of(handle)?;
        let value = match &tools.parameters()[index].1 {
            _ if tools.are_settings_final => return Err(ToolError(MPI_T_ERR_CVAR_SET_NEVER)),
            VariableType::Number => Some(buf.cast::<i64>().get()?.to_string()),
            VariableType::Choice(words) => words.get(buf.cast::<c_int>().get()? as usize).cloned(),
            VariableType::Text => buf.cast::<c_char>().string().and_then(|text| text.to_str().ok()).filter(|text| text.len() < TEXT).map(Into::into),
        };
        let (controls, value) = tools.controls.as_mut().zip(value).ok_or(ToolError(MPI_T_ERR_INVALID))?;
        controls.set(index, &value)?.then_some(()).ok_or(ToolError(MPI_T_ERR_CVAR_SET_NEVER))
    }

    fn T_enum_get_info(enumtype: T_enum, num: Out<c_int>, name: Out<c_char>, name_len: Out<c_int>) {
        let (title, words) = tools.choices(enumtype)?;
        store_text(title, name, name_len);
        store(num, words.len() as c_int);
        Ok(())
    }
    fn T_enum_get_item(enumtype: T_enum, index: c_int, value: Out<c_int>, name: Out<c_char>, name_len: Out<c_int>) {
        let (_, words) = tools.choices(enumtype)?;
        store_text(&words[checked_index(index, words.len())?], name, name_len);
        store(value, index);
        Ok(())
    }
}
