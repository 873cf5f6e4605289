//! File views and file pointers.

use std::ffi::{c_char, c_int};
use std::sync::Arc;

use ironrail_core::{Hooks, OpenFile, Part};
use ironrail_io::{Seek, View};

use super::Offset;
use super::file_types::in_file;
use super::representation::Representation;
use crate::abis;
use crate::arguments::{In, Out};
use crate::call_error::CallError;
use crate::constants::*;
use crate::datatype_handles::named;
use crate::decoding::{handle_of, part};
use crate::handles::{Datatype, File, Info};
use crate::info;
use crate::runtime::runtime;

const DISPLACEMENT_CURRENT: i64 = abis::ABI.pick(abis::DISPLACEMENT_CURRENT);

/// The arguments of `MPI_File_set_view`.
struct Record {
    types: [Part; 2],
    representation: Representation,
}

fn record(file: &OpenFile) -> Option<Arc<Record>> {
    file.view_record()?.downcast().ok()
}

pub(super) fn representation(file: &OpenFile) -> Representation {
    record(file).map_or(Representation::Native, |record| record.representation.clone())
}

fn view(types: [Datatype; 2], representation: Representation) -> Result<(View, Hooks), CallError> {
    let [etype, filetype] = types.map(|handle| handle.committed().and(part(handle)));
    let types = [etype?, filetype?];
    let view = View::new(
        in_file(&types[0], &representation)?.size(),
        in_file(&types[1], &representation)?,
    )?;
    Ok((view, Arc::new(Record { types, representation })))
}

fn seek(offset: Offset, whence: c_int) -> Result<Seek, CallError> {
    match whence {
        MPI_SEEK_SET => Ok(Seek::Start(offset.0)),
        MPI_SEEK_CUR => Ok(Seek::Current(offset.0)),
        MPI_SEEK_END => Ok(Seek::End(offset.0)),
        _ => Err(CallError::new(
            MPI_ERR_ARG,
            format_args!("{whence} is not one of the MPI_SEEK_ constants"),
        )),
    }
}

functions! {
    fn File_set_view(fh: File, disp: Offset, etype: Datatype, filetype: Datatype, datarep: In<c_char>, info: Info) on fh {
        let (file, representation) = (fh.open()?, Representation::named(datarep));
        let number = representation.as_ref().map_or(0, Representation::number);
        let given = representation.and_then(|representation| {
            let (view, record) = view([etype, filetype], representation)?;
            Ok((Some(disp.0).filter(|&disp| disp != DISPLACEMENT_CURRENT), view, info::hints(info)?, Some(record)))
        });
        Ok(file.set_view(given.map_err(Into::into), number)?)
    }
    fn File_get_view(fh: File, disp: Out<Offset>, etype: Out<Datatype>, filetype: Out<Datatype>, datarep: Out<c_char>) on fh {
        let (file, runtime) = (fh.open()?, runtime()?);
        etype.place().and(filetype.place())?;
        *disp.place()? = Offset(file.local().view().displacement() as i64);
        datarep.text(representation(&file).name(), MPI_MAX_DATAREP_STRING)?;
        let bytes = || [named("MPI_BYTE").expect("it is predefined"); 2];
        let types = record(&file).map_or_else(bytes, |record| record.types.each_ref().map(|part| handle_of(part, runtime)));
        etype.set(types[0]).and(filetype.set(types[1]))
    }
    fn File_get_type_extent, File_get_type_extent_c(fh: File, datatype: Datatype, extent: Out<Extent>) on fh {
        let representation = representation(&*fh.open()?);
        extent.set(in_file(&part(datatype)?, &representation)?.extent() as Extent)
    }
    fn File_get_byte_offset(fh: File, offset: Offset, disp: Out<Offset>) on fh {
        let view = fh.open()?.local().view();
        let etype = u64::try_from(offset.0).map_err(|_| CallError::new(MPI_ERR_ARG, "the offset is negative"))?;
        disp.set(Offset(view.byte_offset(etype)? as i64))
    }
    fn File_seek(fh: File, offset: Offset, whence: c_int) on fh {
        Ok(fh.open()?.local().seek(seek(offset, whence)?)?)
    }
    fn File_seek_shared(fh: File, offset: Offset, whence: c_int) on fh {
        Ok(fh.open()?.seek_shared(seek(offset, whence).map_err(Into::into))?)
    }
    fn File_get_position(fh: File, offset: Out<Offset>) on fh {
        offset.set(Offset(fh.open()?.local().position()? as i64))
    }
    fn File_get_position_shared(fh: File, offset: Out<Offset>) on fh {
        offset.set(Offset(fh.open()?.local().shared_position()? as i64))
    }
}
