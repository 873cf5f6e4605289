//! Reads and writes.

use ironrail_core::{FileAccess, OpenFile};
use ironrail_io::Direction::{Read, Write};
use ironrail_io::Position::{At, Individual, Ordered, Shared};
use ironrail_io::{Data, Direction, Position};

use super::views::representation;
use super::{Offset, conversion};
use crate::arguments::{Destination, Memory, Out, Source};
use crate::call_error::{CallError, CallResult};
use crate::handles::{Datatype, File, Request};
use crate::runtime::runtime;
use crate::status::Status;

/// The arguments of a call.
struct Call<const WRITTEN: bool>(File, FileAccess, Memory<WRITTEN>, i64, Datatype);

fn alone(direction: Direction, position: Position) -> FileAccess {
    FileAccess { direction, position, is_collective: false }
}

fn together(direction: Direction, position: Position) -> FileAccess {
    FileAccess { direction, position, is_collective: true }
}

/// A call that fails has moved nothing that can be relied on.
fn report(status: Out<Status>, outcome: ironrail_core::Result<usize>) -> CallResult {
    status.report(ironrail_core::Status::of_bytes(*outcome.as_ref().unwrap_or(&0)))?;
    Ok(outcome.map(drop)?)
}

impl<const WRITTEN: bool> Call<WRITTEN> {
    fn new(
        fh: File,
        kind: FileAccess,
        buf: Memory<WRITTEN>,
        count: impl Into<i64>,
        datatype: Datatype,
    ) -> Self {
        Self(fh, kind, buf, count.into(), datatype)
    }

    fn data(&self, file: &OpenFile) -> ironrail_io::Result<Data> {
        let &Self(_, kind, buf, count, datatype) = self;
        let memory = buf.buffer(count, datatype).map_err(CallError::from)?;
        Ok(conversion::data(
            representation(file),
            kind.direction,
            memory,
            (buf.address(), datatype),
        )?)
    }

    fn make(self, status: Out<Status>) -> CallResult {
        let file = self.0.open()?;
        // SAFETY: the standard requires the caller to leave the buffer alone until completion.
        report(status, unsafe { file.access(self.1, self.data(&file)) })
    }

    fn start(self, request: Out<Request>) -> CallResult {
        let file = self.0.open()?;
        let data = request.clear().map_err(Into::into).and(self.data(&file));
        // SAFETY: likewise.
        request.set(unsafe { file.start(self.1, data) }?.into())
    }

    fn begin(self) -> CallResult {
        let file = self.0.open()?;
        // SAFETY: likewise.
        Ok(unsafe { file.begin_split(self.1, self.data(&file)) }?)
    }
}

fn end(fh: File, kind: FileAccess, status: Out<Status>) -> CallResult {
    report(status, fh.open()?.end_split(runtime()?, kind))
}

functions! {
    fn File_read_at, File_read_at_c(fh: File, offset: Offset, buf: Destination, count: Count, datatype: Datatype, status: Out<Status>) on fh {
        Call::new(fh, alone(Read, At(offset.0)), buf, count, datatype).make(status)
    }
    fn File_iread_at, File_iread_at_c(fh: File, offset: Offset, buf: Destination, count: Count, datatype: Datatype, request: Out<Request>) on fh {
        Call::new(fh, alone(Read, At(offset.0)), buf, count, datatype).start(request)
    }
    fn File_read_at_all, File_read_at_all_c(fh: File, offset: Offset, buf: Destination, count: Count, datatype: Datatype, status: Out<Status>) on fh {
        Call::new(fh, together(Read, At(offset.0)), buf, count, datatype).make(status)
    }
    fn File_iread_at_all, File_iread_at_all_c(fh: File, offset: Offset, buf: Destination, count: Count, datatype: Datatype, request: Out<Request>) on fh {
        Call::new(fh, together(Read, At(offset.0)), buf, count, datatype).start(request)
    }
    fn File_read_at_all_begin, File_read_at_all_begin_c(fh: File, offset: Offset, buf: Destination, count: Count, datatype: Datatype) on fh {
        Call::new(fh, together(Read, At(offset.0)), buf, count, datatype).begin()
    }
    fn File_read_at_all_end(fh: File, buf: Destination, status: Out<Status>) on fh {
        end(fh, together(Read, At(0)), status)
    }
    fn File_read, File_read_c(fh: File, buf: Destination, count: Count, datatype: Datatype, status: Out<Status>) on fh {
        Call::new(fh, alone(Read, Individual), buf, count, datatype).make(status)
    }
    fn File_iread, File_iread_c(fh: File, buf: Destination, count: Count, datatype: Datatype, request: Out<Request>) on fh {
        Call::new(fh, alone(Read, Individual), buf, count, datatype).start(request)
    }
    fn File_read_all, File_read_all_c(fh: File, buf: Destination, count: Count, datatype: Datatype, status: Out<Status>) on fh {
        Call::new(fh, together(Read, Individual), buf, count, datatype).make(status)
    }
    fn File_iread_all, File_iread_all_c(fh: File, buf: Destination, count: Count, datatype: Datatype, request: Out<Request>) on fh {
        Call::new(fh, together(Read, Individual), buf, count, datatype).start(request)
    }
    fn File_read_all_begin, File_read_all_begin_c(fh: File, buf: Destination, count: Count, datatype: Datatype) on fh {
        Call::new(fh, together(Read, Individual), buf, count, datatype).begin()
    }
    fn File_read_all_end(fh: File, buf: Destination, status: Out<Status>) on fh {
        end(fh, together(Read, Individual), status)
    }
    fn File_read_shared, File_read_shared_c(fh: File, buf: Destination, count: Count, datatype: Datatype, status: Out<Status>) on fh {
        Call::new(fh, alone(Read, Shared), buf, count, datatype).make(status)
    }
    fn File_iread_shared, File_iread_shared_c(fh: File, buf: Destination, count: Count, datatype: Datatype, request: Out<Request>) on fh {
        Call::new(fh, alone(Read, Shared), buf, count, datatype).start(request)
    }
    fn File_read_ordered, File_read_ordered_c(fh: File, buf: Destination, count: Count, datatype: Datatype, status: Out<Status>) on fh {
        Call::new(fh, together(Read, Ordered), buf, count, datatype).make(status)
    }
    fn File_read_ordered_begin, File_read_ordered_begin_c(fh: File, buf: Destination, count: Count, datatype: Datatype) on fh {
        Call::new(fh, together(Read, Ordered), buf, count, datatype).begin()
    }
    fn File_read_ordered_end(fh: File, buf: Destination, status: Out<Status>) on fh {
        end(fh, together(Read, Ordered), status)
    }

    fn File_write_at, File_write_at_c(fh: File, offset: Offset, buf: Source, count: Count, datatype: Datatype, status: Out<Status>) on fh {
        Call::new(fh, alone(Write, At(offset.0)), buf, count, datatype).make(status)
    }
    fn File_iwrite_at, File_iwrite_at_c(fh: File, offset: Offset, buf: Source, count: Count, datatype: Datatype, request: Out<Request>) on fh {
        Call::new(fh, alone(Write, At(offset.0)), buf, count, datatype).start(request)
    }
    fn File_write_at_all, File_write_at_all_c(fh: File, offset: Offset, buf: Source, count: Count, datatype: Datatype, status: Out<Status>) on fh {
        Call::new(fh, together(Write, At(offset.0)), buf, count, datatype).make(status)
    }
    fn File_iwrite_at_all, File_iwrite_at_all_c(fh: File, offset: Offset, buf: Source, count: Count, datatype: Datatype, request: Out<Request>) on fh {
        Call::new(fh, together(Write, At(offset.0)), buf, count, datatype).start(request)
    }
    fn File_write_at_all_begin, File_write_at_all_begin_c(fh: File, offset: Offset, buf: Source, count: Count, datatype: Datatype) on fh {
        Call::new(fh, together(Write, At(offset.0)), buf, count, datatype).begin()
    }
    fn File_write_at_all_end(fh: File, buf: Source, status: Out<Status>) on fh {
        end(fh, together(Write, At(0)), status)
    }
    fn File_write, File_write_c(fh: File, buf: Source, count: Count, datatype: Datatype, status: Out<Status>) on fh {
        Call::new(fh, alone(Write, Individual), buf, count, datatype).make(status)
    }
    fn File_iwrite, File_iwrite_c(fh: File, buf: Source, count: Count, datatype: Datatype, request: Out<Request>) on fh {
        Call::new(fh, alone(Write, Individual), buf, count, datatype).start(request)
    }
    fn File_write_all, File_write_all_c(fh: File, buf: Source, count: Count, datatype: Datatype, status: Out<Status>) on fh {
        Call::new(fh, together(Write, Individual), buf, count, datatype).make(status)
    }
    fn File_iwrite_all, File_iwrite_all_c(fh: File, buf: Source, count: Count, datatype: Datatype, request: Out<Request>) on fh {
        Call::new(fh, together(Write, Individual), buf, count, datatype).start(request)
    }
    fn File_write_all_begin, File_write_all_begin_c(fh: File, buf: Source, count: Count, datatype: Datatype) on fh {
        Call::new(fh, together(Write, Individual), buf, count, datatype).begin()
    }
    fn File_write_all_end(fh: File, buf: Source, status: Out<Status>) on fh {
        end(fh, together(Write, Individual), status)
    }
    fn File_write_shared, File_write_shared_c(fh: File, buf: Source, count: Count, datatype: Datatype, status: Out<Status>) on fh {
        Call::new(fh, alone(Write, Shared), buf, count, datatype).make(status)
    }
    fn File_iwrite_shared, File_iwrite_shared_c(fh: File, buf: Source, count: Count, datatype: Datatype, request: Out<Request>) on fh {
        Call::new(fh, alone(Write, Shared), buf, count, datatype).start(request)
    }
    fn File_write_ordered, File_write_ordered_c(fh: File, buf: Source, count: Count, datatype: Datatype, status: Out<Status>) on fh {
        Call::new(fh, together(Write, Ordered), buf, count, datatype).make(status)
    }
    fn File_write_ordered_begin, File_write_ordered_begin_c(fh: File, buf: Source, count: Count, datatype: Datatype) on fh {
        Call::new(fh, together(Write, Ordered), buf, count, datatype).begin()
    }
    fn File_write_ordered_end(fh: File, buf: Source, status: Out<Status>) on fh {
        end(fh, together(Write, Ordered), status)
    }
}
