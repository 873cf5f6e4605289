//! The calls that link, but only raise `MPI_ERR_UNSUPPORTED_OPERATION`.

use std::ffi::{c_char, c_int};

use ironrail_core::Request;

use crate::arguments::{Destination, In, Out, Source};
use crate::call_error::CallError;
use crate::callbacks::{Conversion, FileExtent, LargeConversion};
use crate::constants::MPI_ERR_UNSUPPORTED_OPERATION;
use crate::handles::{Comm, Datatype, File, Group, Info, MPI_FILE_NULL};
use crate::status::Status;

/// `MPI_Offset`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Offset(i64);

macro_rules! unsupported {
    ($($area:literal { $(fn $name:ident $(, $large:ident)? ($($arguments:tt)*) $(on $on:ident)?;)* })*) => {
        functions! {$($(
            fn $name $(, $large)? ($($arguments)*) $(on $on)? {
                Err(CallError::new(MPI_ERR_UNSUPPORTED_OPERATION, concat!("Ironrail does not implement ", $area)))
            }
        )*)*}

        /// Each area, and its functions.
        #[cfg(test)]
        pub(crate) const AREAS: &[(&str, &[&str])] =
            &[$(($area, &[$(stringify!($name), $(stringify!($large),)?)*])),*];
    };
}

unsupported! {
    "file I/O" {
        fn File_close(fh: Out<File>) on MPI_FILE_NULL;
        fn File_delete(filename: In<c_char>, info: Info) on MPI_FILE_NULL;
        fn File_get_amode(fh: File, amode: Out<c_int>) on MPI_FILE_NULL;
        fn File_get_atomicity(fh: File, flag: Out<c_int>) on MPI_FILE_NULL;
        fn File_get_byte_offset(fh: File, offset: Offset, disp: Out<Offset>) on MPI_FILE_NULL;
        fn File_get_group(fh: File, group: Out<Group>) on MPI_FILE_NULL;
        fn File_get_info(fh: File, info_used: Out<Info>) on MPI_FILE_NULL;
        fn File_get_position(fh: File, offset: Out<Offset>) on MPI_FILE_NULL;
        fn File_get_position_shared(fh: File, offset: Out<Offset>) on MPI_FILE_NULL;
        fn File_get_size(fh: File, size: Out<Offset>) on MPI_FILE_NULL;
        fn File_get_type_extent, File_get_type_extent_c(fh: File, datatype: Datatype, extent: Out<Extent>) on MPI_FILE_NULL;
        fn File_get_view(fh: File, disp: Out<Offset>, etype: Out<Datatype>, filetype: Out<Datatype>, datarep: Out<c_char>) on MPI_FILE_NULL;
        fn File_iread, File_iread_c(fh: File, buf: Destination, count: Count, datatype: Datatype, request: Out<Request>) on MPI_FILE_NULL;
        fn File_iread_all, File_iread_all_c(fh: File, buf: Destination, count: Count, datatype: Datatype, request: Out<Request>) on MPI_FILE_NULL;
        fn File_iread_at, File_iread_at_c(fh: File, offset: Offset, buf: Destination, count: Count, datatype: Datatype, request: Out<Request>) on MPI_FILE_NULL;
        fn File_iread_at_all, File_iread_at_all_c(fh: File, offset: Offset, buf: Destination, count: Count, datatype: Datatype, request: Out<Request>) on MPI_FILE_NULL;
        fn File_iread_shared, File_iread_shared_c(fh: File, buf: Destination, count: Count, datatype: Datatype, request: Out<Request>) on MPI_FILE_NULL;
        fn File_iwrite, File_iwrite_c(fh: File, buf: Source, count: Count, datatype: Datatype, request: Out<Request>) on MPI_FILE_NULL;
        fn File_iwrite_all, File_iwrite_all_c(fh: File, buf: Source, count: Count, datatype: Datatype, request: Out<Request>) on MPI_FILE_NULL;
        fn File_iwrite_at, File_iwrite_at_c(fh: File, offset: Offset, buf: Source, count: Count, datatype: Datatype, request: Out<Request>) on MPI_FILE_NULL;
        fn File_iwrite_at_all, File_iwrite_at_all_c(fh: File, offset: Offset, buf: Source, count: Count, datatype: Datatype, request: Out<Request>) on MPI_FILE_NULL;
        fn File_iwrite_shared, File_iwrite_shared_c(fh: File, buf: Source, count: Count, datatype: Datatype, request: Out<Request>) on MPI_FILE_NULL;
        fn File_open(comm: Comm, filename: In<c_char>, amode: c_int, info: Info, fh: Out<File>) on MPI_FILE_NULL;
        fn File_preallocate(fh: File, size: Offset) on MPI_FILE_NULL;
        fn File_read, File_read_c(fh: File, buf: Destination, count: Count, datatype: Datatype, status: Out<Status>) on MPI_FILE_NULL;
        fn File_read_all, File_read_all_c(fh: File, buf: Destination, count: Count, datatype: Datatype, status: Out<Status>) on MPI_FILE_NULL;
        fn File_read_all_begin, File_read_all_begin_c(fh: File, buf: Destination, count: Count, datatype: Datatype) on MPI_FILE_NULL;
        fn File_read_all_end(fh: File, buf: Destination, status: Out<Status>) on MPI_FILE_NULL;
        fn File_read_at, File_read_at_c(fh: File, offset: Offset, buf: Destination, count: Count, datatype: Datatype, status: Out<Status>) on MPI_FILE_NULL;
        fn File_read_at_all, File_read_at_all_c(fh: File, offset: Offset, buf: Destination, count: Count, datatype: Datatype, status: Out<Status>) on MPI_FILE_NULL;
        fn File_read_at_all_begin, File_read_at_all_begin_c(fh: File, offset: Offset, buf: Destination, count: Count, datatype: Datatype) on MPI_FILE_NULL;
        fn File_read_at_all_end(fh: File, buf: Destination, status: Out<Status>) on MPI_FILE_NULL;
        fn File_read_ordered, File_read_ordered_c(fh: File, buf: Destination, count: Count, datatype: Datatype, status: Out<Status>) on MPI_FILE_NULL;
        fn File_read_ordered_begin, File_read_ordered_begin_c(fh: File, buf: Destination, count: Count, datatype: Datatype) on MPI_FILE_NULL;
        fn File_read_ordered_end(fh: File, buf: Destination, status: Out<Status>) on MPI_FILE_NULL;
        fn File_read_shared, File_read_shared_c(fh: File, buf: Destination, count: Count, datatype: Datatype, status: Out<Status>) on MPI_FILE_NULL;
        fn File_seek(fh: File, offset: Offset, whence: c_int) on MPI_FILE_NULL;
        fn File_seek_shared(fh: File, offset: Offset, whence: c_int) on MPI_FILE_NULL;
        fn File_set_atomicity(fh: File, flag: c_int) on MPI_FILE_NULL;
        fn File_set_info(fh: File, info: Info) on MPI_FILE_NULL;
        fn File_set_size(fh: File, size: Offset) on MPI_FILE_NULL;
        fn File_set_view(fh: File, disp: Offset, etype: Datatype, filetype: Datatype, datarep: In<c_char>, info: Info) on MPI_FILE_NULL;
        fn File_sync(fh: File) on MPI_FILE_NULL;
        fn File_write, File_write_c(fh: File, buf: Source, count: Count, datatype: Datatype, status: Out<Status>) on MPI_FILE_NULL;
        fn File_write_all, File_write_all_c(fh: File, buf: Source, count: Count, datatype: Datatype, status: Out<Status>) on MPI_FILE_NULL;
        fn File_write_all_begin, File_write_all_begin_c(fh: File, buf: Source, count: Count, datatype: Datatype) on MPI_FILE_NULL;
        fn File_write_all_end(fh: File, buf: Source, status: Out<Status>) on MPI_FILE_NULL;
        fn File_write_at, File_write_at_c(fh: File, offset: Offset, buf: Source, count: Count, datatype: Datatype, status: Out<Status>) on MPI_FILE_NULL;
        fn File_write_at_all, File_write_at_all_c(fh: File, offset: Offset, buf: Source, count: Count, datatype: Datatype, status: Out<Status>) on MPI_FILE_NULL;
        fn File_write_at_all_begin, File_write_at_all_begin_c(fh: File, offset: Offset, buf: Source, count: Count, datatype: Datatype) on MPI_FILE_NULL;
        fn File_write_at_all_end(fh: File, buf: Source, status: Out<Status>) on MPI_FILE_NULL;
        fn File_write_ordered, File_write_ordered_c(fh: File, buf: Source, count: Count, datatype: Datatype, status: Out<Status>) on MPI_FILE_NULL;
        fn File_write_ordered_begin, File_write_ordered_begin_c(fh: File, buf: Source, count: Count, datatype: Datatype) on MPI_FILE_NULL;
        fn File_write_ordered_end(fh: File, buf: Source, status: Out<Status>) on MPI_FILE_NULL;
        fn File_write_shared, File_write_shared_c(fh: File, buf: Source, count: Count, datatype: Datatype, status: Out<Status>) on MPI_FILE_NULL;
        fn Register_datarep(datarep: In<c_char>, read_conversion_fn: Conversion, write_conversion_fn: Conversion, dtype_file_extent_fn: FileExtent, extra_state: Destination) on MPI_FILE_NULL;
        fn Register_datarep_c(datarep: In<c_char>, read_conversion_fn: LargeConversion, write_conversion_fn: LargeConversion, dtype_file_extent_fn: FileExtent, extra_state: Destination) on MPI_FILE_NULL;
    }
    "dynamic processes" {
        fn Close_port(port_name: In<c_char>);
        fn Comm_accept(port_name: In<c_char>, info: Info, root: c_int, comm: Comm, newcomm: Out<Comm>) on comm;
        fn Comm_connect(port_name: In<c_char>, info: Info, root: c_int, comm: Comm, newcomm: Out<Comm>) on comm;
        fn Comm_join(fd: c_int, intercomm: Out<Comm>);
        fn Comm_spawn(command: In<c_char>, argv: Out<Out<c_char>>, maxprocs: c_int, info: Info, root: c_int, comm: Comm, intercomm: Out<Comm>, errcodes: Out<c_int>) on comm;
        fn Comm_spawn_multiple(count: c_int, commands: Out<Out<c_char>>, argv: Out<Out<Out<c_char>>>, maxprocs: In<c_int>, info: In<Info>, root: c_int, comm: Comm, intercomm: Out<Comm>, errcodes: Out<c_int>) on comm;
        fn Lookup_name(service_name: In<c_char>, info: Info, port_name: Out<c_char>);
        fn Open_port(info: Info, port_name: Out<c_char>);
        fn Publish_name(service_name: In<c_char>, info: Info, port_name: In<c_char>);
        fn Unpublish_name(service_name: In<c_char>, info: Info, port_name: In<c_char>);
    }
    "Fortran" {
        fn Abi_set_fortran_booleans(logical_size: c_int, logical_true: Destination, logical_false: Destination);
        fn Abi_set_fortran_info(info: Info);
    }
}
