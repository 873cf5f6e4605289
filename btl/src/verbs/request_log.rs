//! What the outstanding requests of a lane carry, so that its frames can be sent again on another path.
//!
//! An inline frame has to be put together somewhere before it is posted. Doing that in the request's own slot keeps it
//! at no cost. A longer frame stays in its send buffer until its request completes.

use super::buffer_pool::BufferPool;
use super::peer::Lane;
use super::queues::MAX_SEND_DEPTH;
use super::ring::TRAILER;
use super::wire::{Immediate, SendKind};
use super::work_request::OnCompletion;
use crate::recovery::KeptFrames;
use crate::{KeptFrame, MAX_SHORT};

/// A slot begins with a label of two halves: a frame's [`Immediate`] without credits, or this; and an inline frame's length.
const NO_FRAME: u16 = u16::MAX;
const LABEL: usize = size_of::<[u16; 2]>();

/// A slot for each request that can be outstanding. The default has none, and suits a lane that is closed.
#[derive(Default)]
pub(super) struct RequestLog {
    slots: Box<[u8]>,
    stride: usize,
    /// The requests so far that were no frames. It wraps.
    others: u32,
}

impl RequestLog {
    /// For frames of up to `inline` bytes.
    pub(super) fn new(inline: usize) -> Self {
        let stride = (LABEL + inline.max(MAX_SHORT + TRAILER)).next_multiple_of(64);
        Self { slots: vec![0; MAX_SEND_DEPTH as usize * stride].into(), stride, others: 0 }
    }

    #[inline(always)]
    fn start(&self, number: u32) -> usize {
        (number % MAX_SEND_DEPTH) as usize * self.stride
    }

    /// The slot of a request that has yet to be posted.
    fn slot(&mut self, number: u32, label: [u16; 2]) -> &mut [u8] {
        let start = self.start(number);
        let (head, rest) = self.slots[start..start + self.stride].split_at_mut(LABEL);
        head.copy_from_slice(bytemuck::bytes_of(&label));
        rest
    }

    /// Room for an inline frame of `len` bytes, whose immediate value has no credits yet.
    #[inline(always)]
    pub(super) fn inline(&mut self, number: u32, frame: Immediate, len: usize) -> &mut [u8] {
        self.slot(number, [frame.0 as u16, len as u16])
    }

    /// The same for a short frame and a ring's trailer.
    ///
    /// # Safety
    /// It is not the default value.
    #[inline(always)]
    pub(super) unsafe fn short(
        &mut self,
        number: u32,
        frame: Immediate,
        len: usize,
    ) -> &mut [u8; MAX_SHORT + TRAILER] {
        // SAFETY: there is a slot for every remainder, and each has room for the label and that many bytes.
        unsafe {
            let slot = self.slots.as_mut_ptr().add(self.start(number));
            slot.cast::<u16>().write_unaligned(frame.0 as u16);
            slot.add(LABEL / 2).cast::<u16>().write_unaligned(len as u16);
            &mut *slot.add(LABEL).cast()
        }
    }

    pub(super) fn note_buffered(&mut self, number: u32, frame: Immediate, len: usize) {
        self.slot(number, [frame.0 as u16, 0])[..LABEL]
            .copy_from_slice(&(len as u32).to_ne_bytes());
    }

    pub(super) fn note_other(&mut self, number: u32) {
        self.slot(number, [NO_FRAME, 0]);
        self.others = self.others.wrapping_add(1);
    }
}

impl Lane {
    /// Copies the frames whose requests have not completed.
    pub(super) fn unconfirmed_frames(&self, pool: &BufferPool) -> KeptFrames {
        let frame = |number: u32| {
            let (label, slot) = self.log.slots[self.log.start(number)..].split_at(LABEL);
            let [frame, len]: [u16; 2] = bytemuck::pod_read_unaligned(label);
            let Some(SendKind::Frame { kind, header }) =
                (frame != NO_FRAME).then(|| Immediate(frame.into()).content())
            else {
                return None;
            };
            let bytes = match self
                .pending
                .iter()
                .find(|request| request.number == number)
                .map(|it| it.on_completion)
            {
                Some(OnCompletion::FreeBuffer(buffer)) => {
                    // SAFETY: the buffer is taken, and the adapter only reads it.
                    unsafe { pool.bytes(buffer, u32::from_ne_bytes(*slot.first_chunk()?) as usize) }
                }
                _ => &slot[..len.into()],
            };
            Some(KeptFrame { kind, header_len: header, bytes: bytes.to_vec() })
        };
        let outstanding =
            (0..self.usage.outstanding()).map(|index| self.oldest().wrapping_add(index));
        KeptFrames {
            sent: self.next.wrapping_sub(self.log.others),
            last: outstanding.filter_map(frame).collect(),
        }
    }
}
