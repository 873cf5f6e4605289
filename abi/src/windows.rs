//! Making and freeing windows, and their properties.

use std::ffi::{c_char, c_int, c_void};

use ironrail_core::{
    Error, ErrorClass, ErrorHandler, Memory, Object, ObjectKind, Result, Window, WindowAttributes,
};

use crate::arguments::{Destination, In, Out, Source, non_negative, object_name};
use crate::attributes::{self, HasAttributes};
use crate::call_error::{CallError, CallResult};
use crate::callbacks::{WinCopy, WinDelete, WinHandler};
use crate::collectives::operands::CountType;
use crate::constants::*;
use crate::errors::{self, HasErrorHandler};
use crate::handles::{Comm, Errhandler, Group, Handle, Info, Language, Win};
use crate::ranks::rank_in;
use crate::runtime::runtime;
use crate::{groups, info};

/// An `int` or, in the large-count forms, an `MPI_Aint`.
type Unit<C> = <C as CountType>::Displacement;

impl Win {
    #[inline(always)]
    pub(crate) fn id(self) -> Window {
        Window::from_bits(self.number() as u32)
    }

    fn attributes<'window>(self) -> Result<&'window WindowAttributes> {
        // SAFETY: they stay where they are until the program frees the window.
        runtime()?.window_attributes(self.id()).map(|facts| unsafe { &*facts })
    }
}

impl HasErrorHandler for Win {
    fn handler(&self) -> Result<(usize, ErrorHandler), CallError> {
        Ok((self.number(), runtime()?.window_handler(self.id())?))
    }
}

impl HasAttributes for Win {
    const KIND: ObjectKind = ObjectKind::Window;

    fn object(self) -> Result<Object> {
        self.attributes().map(|_| Object::window(self.id()))
    }

    fn predefined(self, key: c_int) -> Result<Option<Option<usize>>> {
        let (facts, address) = (self.attributes()?, |value: &c_int| &raw const *value as usize);
        Ok(Some(Some(match (key, facts.memory) {
            (MPI_WIN_BASE, _) => facts.base,
            (MPI_WIN_SIZE, _) => &raw const facts.size as usize,
            (MPI_WIN_DISP_UNIT, _) => address(&facts.unit),
            (MPI_WIN_MODEL, _) => address(&MPI_WIN_UNIFIED),
            (MPI_WIN_CREATE_FLAVOR, Memory::Lent(..)) => address(&MPI_WIN_FLAVOR_CREATE),
            (MPI_WIN_CREATE_FLAVOR, Memory::Allocated(_)) => address(&MPI_WIN_FLAVOR_ALLOCATE),
            (MPI_WIN_CREATE_FLAVOR, Memory::Dynamic) => address(&MPI_WIN_FLAVOR_DYNAMIC),
            (MPI_WIN_CREATE_FLAVOR, _) => address(&MPI_WIN_FLAVOR_SHARED),
            _ => return Ok(None),
        })))
    }
}

fn bytes(size: isize) -> Result<usize> {
    non_negative(size as i64, ErrorClass::Size, "size")
}

/// The program's memory, by address and length.
fn user_memory(base: Destination, size: isize) -> Result<(usize, usize)> {
    match (base.address(), bytes(size)?) {
        (0, 1..) => Err(Error::new(ErrorClass::Arg, "the base is null, but the size is not 0")),
        run => Ok(run),
    }
}

fn create(
    memory: Memory,
    unit: impl TryInto<usize>,
    (info, comm): (Info, Comm),
    win: Out<Win>,
) -> CallResult {
    let unit = unit.try_into().ok().filter(|&unit| unit > 0);
    let unit =
        unit.ok_or_else(|| CallError::new(MPI_ERR_DISP, "the displacement unit must be positive"))?;
    let hints = info::hints(info)?;
    win.fill(|| {
        // SAFETY: the standard requires the program to keep its memory until it frees the window.
        unsafe { runtime()?.create_window(comm.id(), memory, unit, &hints) }
            .map(|window| Win::of(window.to_bits() as usize))
    })
}

fn allocate(
    memory: Memory,
    unit: impl TryInto<usize>,
    on: (Info, Comm),
    base: Out<c_void>,
    win: Out<Win>,
) -> CallResult {
    let base = base.as_pointer().place()?;
    create(memory, unit, on, win)?;
    *base = win.place()?.attributes()?.base;
    Ok(())
}

fn free(win: Out<Win>) -> CallResult {
    let (runtime, window) = (runtime()?, win.place()?.id());
    let had_it = runtime.has_window(window);
    let freed = runtime.free_window(window);
    if had_it && !runtime.has_window(window) {
        win.clear()?;
    }
    Ok(freed?)
}

values! {
    // After the death of a rank, the handler applies although the handle has ended.
    fn Win_free(win: Out<Win>) -> c_int {
        let handler = win.handler();
        match (free(win), handler) {
            (Ok(()), _) => MPI_SUCCESS,
            (Err(failure), Ok(handler)) => errors::raise_with("MPI_Win_free", handler, failure),
            (Err(failure), Err(_)) => errors::raise("MPI_Win_free", None, failure),
        }
    }
}

functions! {
    fn Win_create, Win_create_c(base: Destination, size: isize, disp_unit: Unit<Count>, info: Info, comm: Comm, win: Out<Win>) on comm {
        let (address, len) = user_memory(base, size)?;
        create(Memory::Lent(address, len), disp_unit, (info, comm), win)
    }
    fn Win_allocate, Win_allocate_c(size: isize, disp_unit: Unit<Count>, info: Info, comm: Comm, baseptr: Out<c_void>, win: Out<Win>) on comm {
        allocate(Memory::Allocated(bytes(size)?), disp_unit, (info, comm), baseptr, win)
    }
    fn Win_allocate_shared, Win_allocate_shared_c(size: isize, disp_unit: Unit<Count>, info: Info, comm: Comm, baseptr: Out<c_void>, win: Out<Win>) on comm {
        allocate(Memory::Shared(bytes(size)?), disp_unit, (info, comm), baseptr, win)
    }
    fn Win_create_dynamic(info: Info, comm: Comm, win: Out<Win>) on comm {
        create(Memory::Dynamic, 1, (info, comm), win)
    }
    fn Win_attach(win: Win, base: Destination, size: isize) on win {
        let (address, len) = user_memory(base, size)?;
        // SAFETY: the standard requires the program to keep the memory until it detaches it.
        Ok(unsafe { runtime()?.attach(win.id(), address, len) }?)
    }
    fn Win_detach(win: Win, base: Source) on win {
        Ok(runtime()?.detach(win.id(), base.address())?)
    }
    fn Win_shared_query, Win_shared_query_c(win: Win, rank: c_int, size: Out<isize>, disp_unit: Out<Unit<Count>>, baseptr: Out<c_void>) on win {
        let (address, len, unit) = runtime()?.window_segment(win.id(), rank_in(rank))?;
        *disp_unit.place()? = unit.try_into().map_err(|_| CallError::new(MPI_ERR_VALUE_TOO_LARGE, "the displacement unit does not fit an int"))?;
        *size.place()? = len as isize;
        baseptr.as_pointer().set(address)
    }

    fn Win_get_group(win: Win, group: Out<Group>) on win {
        groups::add(group, runtime()?.window_group(win.id())?, runtime()?.window_session(win.id())?)
    }
    fn Win_set_name(win: Win, win_name: In<c_char>) on win {
        Ok(runtime()?.set_window_name(win.id(), object_name(win_name)?)?)
    }
    fn Win_get_name(win: Win, win_name: Out<c_char>, resultlen: Out<c_int>) on win {
        let name = if win.is_null() { b"MPI_WIN_NULL".into() } else { runtime()?.window_name(win.id())? };
        resultlen.fill(|| win_name.text(name, MPI_MAX_OBJECT_NAME))
    }
    fn Win_set_info(win: Win, info: Info) on win {
        Ok(runtime()?.set_window_hints(win.id(), info::hints(info)?)?)
    }
    fn Win_get_info(win: Win, info_used: Out<Info>) on win {
        info::add(info::with_memory_kinds(runtime()?.window_hints(win.id())?), info_used)
    }

    fn Win_create_keyval(copy_fn: WinCopy, delete_fn: WinDelete, keyval: Out<c_int>, extra_state: Destination) {
        attributes::create_key::<Win>(copy_fn.0, delete_fn.0, keyval, extra_state)
    }
    fn Win_free_keyval(keyval: Out<c_int>) {
        attributes::free_key::<Win>(keyval)
    }
    fn Win_set_attr(win: Win, keyval: c_int, attribute_val: Destination) on win {
        attributes::set(win, keyval, attribute_val)
    }
    fn Win_get_attr(win: Win, keyval: c_int, attribute_val: Out<c_void>, flag: Out<c_int>) on win {
        attributes::get(win, keyval, attribute_val, flag)
    }
    fn Win_delete_attr(win: Win, keyval: c_int) on win {
        attributes::delete(win, keyval)
    }

    fn Win_create_errhandler(win_errhandler_fn: WinHandler, errhandler: Out<Errhandler>) {
        errors::create::<Win>(ObjectKind::Window, (win_errhandler_fn.0, Language::C), errhandler)
    }
    fn Win_set_errhandler(win: Win, errhandler: Errhandler) on win {
        Ok(runtime()?.set_window_handler(win.id(), errhandler.resolve(ObjectKind::Window)?)?)
    }
    fn Win_get_errhandler(win: Win, errhandler: Out<Errhandler>) on win {
        errors::get(win, errhandler)
    }
    fn Win_call_errhandler(win: Win, errorcode: c_int) on win {
        errors::call("MPI_Win_call_errhandler", win, errorcode)
    }
}
