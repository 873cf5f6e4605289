! The modules. What they include is made from mpi.h.

! What the other two share: the types, and the procedures that are the same in both.
module ironrail_mpi_types
use, intrinsic :: iso_c_binding, only: c_int
implicit none
private :: c_int

include 'handles.inc'

type, bind(C) :: MPI_Status
  integer(c_int) :: MPI_SOURCE, MPI_TAG, MPI_ERROR
  integer(c_int), private :: internal(5)
end type

interface
  double precision function MPI_Wtime()
  end function
  double precision function MPI_Wtick()
  end function
  integer(8) function MPI_Aint_add(base, disp)
    integer(8), intent(in) :: base, disp
  end function
  integer(8) function MPI_Aint_diff(addr1, addr2)
    integer(8), intent(in) :: addr1, addr2
  end function
  subroutine MPI_Pcontrol(level)
    integer, intent(in) :: level
  end subroutine
  subroutine MPI_F_sync_reg(buf)
    !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
    type(*), asynchronous :: buf(*)
  end subroutine
  subroutine MPI_Sizeof(x, size, ierror)
    type(*), intent(in) :: x(..)
    integer :: size
    integer, optional :: ierror
  end subroutine
  subroutine MPI_Status_f2f08(f_status, f08_status, ierror)
    import
    integer, intent(in) :: f_status(8)
    type(MPI_Status) :: f08_status
    integer, optional :: ierror
  end subroutine
  subroutine MPI_Status_f082f(f08_status, f_status, ierror)
    import
    type(MPI_Status), intent(in) :: f08_status
    integer :: f_status(8)
    integer, optional :: ierror
  end subroutine
  double precision function PMPI_Wtime()
  end function
  double precision function PMPI_Wtick()
  end function
  integer(8) function PMPI_Aint_add(base, disp)
    integer(8), intent(in) :: base, disp
  end function
  integer(8) function PMPI_Aint_diff(addr1, addr2)
    integer(8), intent(in) :: addr1, addr2
  end function
  subroutine PMPI_Pcontrol(level)
    integer, intent(in) :: level
  end subroutine
  subroutine PMPI_F_sync_reg(buf)
    !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
    type(*), asynchronous :: buf(*)
  end subroutine
  subroutine PMPI_Sizeof(x, size, ierror)
    type(*), intent(in) :: x(..)
    integer :: size
    integer, optional :: ierror
  end subroutine
  subroutine PMPI_Status_f2f08(f_status, f08_status, ierror)
    import
    integer, intent(in) :: f_status(8)
    type(MPI_Status) :: f08_status
    integer, optional :: ierror
  end subroutine
  subroutine PMPI_Status_f082f(f08_status, f_status, ierror)
    import
    type(MPI_Status), intent(in) :: f08_status
    integer :: f_status(8)
    integer, optional :: ierror
  end subroutine
end interface

contains
include 'comparisons.inc'
end module

module mpi
use ironrail_mpi_types
implicit none
include 'mpi_constants.inc'
include 'mpi_calls.inc'
end module

module mpi_f08
use, intrinsic :: iso_c_binding, only: c_ptr
use ironrail_mpi_types
implicit none
private :: c_ptr
include 'mpi_f08_constants.inc'

abstract interface
  subroutine MPI_User_function(invec, inoutvec, len, datatype)
    import
    type(c_ptr), value :: invec, inoutvec
    integer :: len
    type(MPI_Datatype) :: datatype
  end subroutine
  subroutine MPI_Datarep_conversion_function(userbuf, datatype, count, filebuf, position, extra_state, ierror)
    import
    type(c_ptr), value :: userbuf, filebuf
    type(MPI_Datatype) :: datatype
    integer :: count
    integer(MPI_OFFSET_KIND) :: position
    integer(MPI_ADDRESS_KIND) :: extra_state
    integer :: ierror
  end subroutine
  subroutine MPI_User_function_c(invec, inoutvec, len, datatype)
    import
    type(c_ptr), value :: invec, inoutvec
    integer(MPI_COUNT_KIND) :: len
    type(MPI_Datatype) :: datatype
  end subroutine
  subroutine MPI_Datarep_conversion_function_c(userbuf, datatype, count, filebuf, position, extra_state, ierror)
    import
    type(c_ptr), value :: userbuf, filebuf
    type(MPI_Datatype) :: datatype
    integer(MPI_COUNT_KIND) :: count
    integer(MPI_OFFSET_KIND) :: position
    integer(MPI_ADDRESS_KIND) :: extra_state
    integer :: ierror
  end subroutine
  subroutine MPI_Datarep_extent_function(datatype, extent, extra_state, ierror)
    import
    type(MPI_Datatype) :: datatype
    integer(MPI_ADDRESS_KIND) :: extent, extra_state
    integer :: ierror
  end subroutine
  subroutine MPI_Comm_copy_attr_function(oldcomm, comm_keyval, extra_state, attribute_val_in, attribute_val_out, flag, ierror)
    import
    type(MPI_Comm) :: oldcomm
    integer :: comm_keyval, ierror
    integer(MPI_ADDRESS_KIND) :: extra_state, attribute_val_in, attribute_val_out
    logical :: flag
  end subroutine
  subroutine MPI_Comm_delete_attr_function(comm, comm_keyval, attribute_val, extra_state, ierror)
    import
    type(MPI_Comm) :: comm
    integer :: comm_keyval, ierror
    integer(MPI_ADDRESS_KIND) :: attribute_val, extra_state
  end subroutine
  subroutine MPI_Type_copy_attr_function(oldtype, type_keyval, extra_state, attribute_val_in, attribute_val_out, flag, ierror)
    import
    type(MPI_Datatype) :: oldtype
    integer :: type_keyval, ierror
    integer(MPI_ADDRESS_KIND) :: extra_state, attribute_val_in, attribute_val_out
    logical :: flag
  end subroutine
  subroutine MPI_Type_delete_attr_function(datatype, type_keyval, attribute_val, extra_state, ierror)
    import
    type(MPI_Datatype) :: datatype
    integer :: type_keyval, ierror
    integer(MPI_ADDRESS_KIND) :: attribute_val, extra_state
  end subroutine
  subroutine MPI_Win_copy_attr_function(oldwin, win_keyval, extra_state, attribute_val_in, attribute_val_out, flag, ierror)
    import
    type(MPI_Win) :: oldwin
    integer :: win_keyval, ierror
    integer(MPI_ADDRESS_KIND) :: extra_state, attribute_val_in, attribute_val_out
    logical :: flag
  end subroutine
  subroutine MPI_Win_delete_attr_function(win, win_keyval, attribute_val, extra_state, ierror)
    import
    type(MPI_Win) :: win
    integer :: win_keyval, ierror
    integer(MPI_ADDRESS_KIND) :: attribute_val, extra_state
  end subroutine
  subroutine MPI_Comm_errhandler_function(comm, error_code)
    import
    type(MPI_Comm) :: comm
    integer :: error_code
  end subroutine
  subroutine MPI_File_errhandler_function(file, error_code)
    import
    type(MPI_File) :: file
    integer :: error_code
  end subroutine
  subroutine MPI_Session_errhandler_function(session, error_code)
    import
    type(MPI_Session) :: session
    integer :: error_code
  end subroutine
  subroutine MPI_Win_errhandler_function(win, error_code)
    import
    type(MPI_Win) :: win
    integer :: error_code
  end subroutine
  subroutine MPI_Grequest_query_function(extra_state, status, ierror)
    import
    integer(MPI_ADDRESS_KIND) :: extra_state
    type(MPI_Status) :: status
    integer :: ierror
  end subroutine
  subroutine MPI_Grequest_free_function(extra_state, ierror)
    import
    integer(MPI_ADDRESS_KIND) :: extra_state
    integer :: ierror
  end subroutine
  subroutine MPI_Grequest_cancel_function(extra_state, complete, ierror)
    import
    integer(MPI_ADDRESS_KIND) :: extra_state
    logical :: complete
    integer :: ierror
  end subroutine
end interface

procedure(MPI_Comm_copy_attr_function) :: MPI_COMM_NULL_COPY_FN, MPI_COMM_DUP_FN
procedure(MPI_Comm_delete_attr_function) :: MPI_COMM_NULL_DELETE_FN
procedure(MPI_Type_copy_attr_function) :: MPI_TYPE_NULL_COPY_FN, MPI_TYPE_DUP_FN
procedure(MPI_Type_delete_attr_function) :: MPI_TYPE_NULL_DELETE_FN
procedure(MPI_Win_copy_attr_function) :: MPI_WIN_NULL_COPY_FN, MPI_WIN_DUP_FN
procedure(MPI_Win_delete_attr_function) :: MPI_WIN_NULL_DELETE_FN
procedure(MPI_Datarep_conversion_function) :: MPI_CONVERSION_FN_NULL
procedure(MPI_Datarep_conversion_function_c) :: MPI_CONVERSION_FN_NULL_C

include 'mpi_f08_calls.inc'
end module
