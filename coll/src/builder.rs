//! Schedules that an embedding program writes.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::key::Operands;
use crate::schedule::{Area, Draft, REMOTE, Span, Step};
use crate::team_info::TeamInfo;
use crate::{Blocks, Error, Reduction};

/// Packed bytes of a schedule's input, output or scratch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region(Option<Span>);

impl Region {
    /// Some of these bytes. If the range is not inside them, a schedule that uses it is refused.
    pub fn slice(self, range: Range<usize>) -> Self {
        let holds = |span: &Span| range.start <= range.end && range.end <= span.len;
        Self(self.0.filter(holds).map(|span| span.slice(range)))
    }
}

/// One rank's part in a collective of the program's own, for a [`Component`](crate::Component) or
/// [`Executor::prepare_schedule`](crate::Executor::prepare_schedule).
#[derive(Clone, Debug)]
pub struct Schedule {
    draft: Draft,
    lens: [usize; 2],
}

/// Writes a [`Schedule`], in rounds.
///
/// Steps are taken in order. A copy or reduction is finished at once; sends and receives are
/// finished when their round ends. Messages between two ranks match in order, and must have the
/// length that the receiver expects. A peer is a rank of the team, or of its remote side if it has
/// one. Mistakes are reported by [`build`](Self::build).
///
/// ```
/// # use std::sync::Arc;
/// # use ironrail_coll::{Config, Error, Executor, Reduction, Schedule, ScheduleBuilder, Team};
/// # use ironrail_datatype::{Kernel, Op, Primitive};
/// # use ironrail_pml::{Buffer, Context, Pml};
/// /// Each rank gets its own input combined with that of the rank before it, around a ring.
/// fn with_previous(rank: u32, size: u32, len: usize) -> Result<Schedule, Error> {
///     let mut builder = ScheduleBuilder::new(len, len);
///     let (input, output, theirs) = (builder.input(), builder.output(), builder.scratch(len));
///     builder.send((rank + 1) % size, input).receive((rank + size - 1) % size, theirs);
///     builder.end_round().reduce(theirs, input, output);
///     builder.build()
/// }
///
/// # let mut settings = ironrail_mca::Settings::new();
/// # settings.set("btl", "self");
/// # let mut registry = ironrail_mca::Registry::new(settings);
/// # let btl = ironrail_btl::Config::resolve(&mut registry);
/// # let transports = ironrail_btl::Transports::open(&btl, ironrail_rte::Rank(0))?;
/// # let address = transports.address();
/// # let pml_config = ironrail_pml::Config::resolve(&mut registry);
/// # let mut pml = Pml::new(&pml_config, transports, 1, move |_| Ok(address.clone()))?;
/// # let mut team = Team::new(&Config::resolve(&mut registry), Context(1), 0, Arc::new(0..1))?;
/// # let mut executor = Executor::new();
/// let (mine, mut result) = ([3u8, 4], [0u8; 2]);
/// let (input, output) = (Buffer::bytes(mine.as_ptr(), 2), Buffer::bytes(result.as_mut_ptr(), 2));
/// let sum = Kernel::new(Op::Sum, &Primitive::U8.into()).map(Reduction::Builtin);
/// let schedule = with_previous(0, 1, 2)?;
/// // SAFETY: both arrays are left alone until the run has completed.
/// let run = unsafe {
///     let prepared = executor.prepare_schedule(&mut team, &schedule, input, output, sum)?;
///     executor.restart(&prepared, &mut pml)?
/// };
/// while executor.take(&run).transpose()?.is_none() {
///     pml.progress();
///     executor.progress(&mut pml);
/// }
/// assert_eq!(result, [6, 8]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct ScheduleBuilder {
    schedule: Schedule,
    /// What this round's messages use.
    sending: Bytes,
    receiving: Bytes,
    written: Bytes,
    mistake: Option<&'static str>,
}

impl ScheduleBuilder {
    /// For an input and an output of these packed lengths.
    pub fn new(input_len: usize, output_len: usize) -> Self {
        let schedule = Schedule { draft: Draft::default(), lens: [input_len, output_len] };
        let (sending, receiving, written) = Default::default();
        Self { schedule, sending, receiving, written, mistake: None }
    }

    /// The whole input, which may only be read.
    pub fn input(&self) -> Region {
        Region(Some(Span { area: Area::Input(0), start: 0, len: self.schedule.lens[0] }))
    }

    /// The whole output, which may be read too.
    pub fn output(&self) -> Region {
        Region(Some(Span { area: Area::Output(0), start: 0, len: self.schedule.lens[1] }))
    }

    /// More bytes of the run's own, which must be written before they are read.
    pub fn scratch(&mut self, len: usize) -> Region {
        Region(Some(self.schedule.draft.scratch(len)))
    }

    /// Starts a send. Nothing may write `data` until the round ends.
    pub fn send(&mut self, peer: u32, data: Region) -> &mut Self {
        self.step(|this| {
            let data = this.read(data)?;
            this.sending.insert(data);
            this.schedule.draft.send(peer, data);
            Ok(())
        })
    }

    /// Starts a receive. Nothing else may use `data` until the round ends.
    pub fn receive(&mut self, peer: u32, data: Region) -> &mut Self {
        self.step(|this| {
            let data = this.write(data)?;
            this.receiving.insert(data);
            this.schedule.draft.receive(peer, data);
            Ok(())
        })
    }

    /// Copies between regions of one length.
    pub fn copy(&mut self, from: Region, to: Region) -> &mut Self {
        self.step(|this| {
            let (from, to) = (this.read(from)?, this.write(to)?);
            check_operand(from, to)?;
            this.schedule.draft.copy(from, to);
            Ok(())
        })
    }

    /// `out = left op right`, on regions of the same whole number of elements. `out` may be
    /// either operand.
    pub fn reduce(&mut self, left: Region, right: Region, out: Region) -> &mut Self {
        self.step(|this| {
            let (left, right, out) = (this.read(left)?, this.read(right)?, this.write(out)?);
            check_operand(left, out).and(check_operand(right, out))?;
            this.schedule.draft.reduce(left, right, out);
            Ok(())
        })
    }

    /// Waits for the sends and receives so far. The last round ends by itself.
    pub fn end_round(&mut self) -> &mut Self {
        (self.sending, self.receiving) = Default::default();
        self.schedule.draft.wait();
        self
    }

    /// The schedule, or its first mistake.
    pub fn build(self) -> Result<Schedule, Error> {
        self.mistake.map_or(Ok(self.schedule), |mistake| Err(Error::Invalid(mistake)))
    }

    fn step(&mut self, add: impl FnOnce(&mut Self) -> Result<(), &'static str>) -> &mut Self {
        if self.mistake.is_none() {
            self.mistake = add(self).err();
        }
        self
    }

    fn touch(&self, region: Region) -> Result<Span, &'static str> {
        let room = |area| match area {
            Area::Input(_) => self.schedule.lens[0],
            Area::Output(_) => self.schedule.lens[1],
            Area::Scratch => self.schedule.draft.scratch,
            Area::Slot(_) => 0,
        };
        let fits = |span: &Span| {
            span.start.checked_add(span.len).is_some_and(|end| end <= room(span.area))
        };
        let span = region.0.filter(fits).ok_or("a schedule's region lies outside its buffer")?;
        if self.receiving.overlaps(span) {
            return Err("a schedule uses bytes that it is still receiving; end the round first");
        }
        Ok(span)
    }

    fn read(&self, region: Region) -> Result<Span, &'static str> {
        let span = self.touch(region)?;
        if span.area == Area::Scratch && !self.written.covers(span) {
            return Err("a schedule reads scratch that it has not written");
        }
        Ok(span)
    }

    fn write(&mut self, region: Region) -> Result<Span, &'static str> {
        let span = self.touch(region)?;
        if matches!(span.area, Area::Input(_)) {
            return Err("a schedule writes its input; use the output or scratch");
        }
        if self.sending.overlaps(span) {
            return Err("a schedule writes bytes that it is still sending; end the round first");
        }
        self.written.insert(span);
        Ok(span)
    }
}

fn check_operand(operand: Span, out: Span) -> Result<(), &'static str> {
    if operand.len != out.len {
        Err("a schedule copies or reduces regions of different lengths")
    } else if operand.area == out.area && (1..out.len).contains(&operand.start.abs_diff(out.start))
    {
        Err("a schedule copies or reduces into a region that partly overlaps an operand")
    } else {
        Ok(())
    }
}

impl Schedule {
    /// The steps for a team, if the operands suit them.
    pub(crate) fn draft(&self, team: &TeamInfo, operands: &Operands) -> Result<Draft, Error> {
        let lens = [&operands.input, &operands.output].map(|blocks| match blocks {
            Blocks::Even(buffer) => buffer.len(),
            Blocks::Each(_) => unreachable!("a schedule is prepared on whole buffers"),
        });
        self.draft_for(team, lens, operands.reduction.as_ref().map(Reduction::element_size))
    }

    /// Like [`draft`](Self::draft), from the operands' lengths and the size of the reduction's
    /// elements.
    pub(crate) fn draft_for(
        &self,
        team: &TeamInfo,
        lens: [usize; 2],
        element: Option<usize>,
    ) -> Result<Draft, Error> {
        if lens != self.lens {
            return Err(Error::Invalid(
                "the buffers must have the lengths that the schedule was built for",
            ));
        }
        let mut draft = self.draft.clone();
        for step in &mut draft.steps {
            if let Step::Send { peer, .. } | Step::Receive { peer, .. } = step {
                Error::check_rank(*peer, team.peers())?;
                *peer |= team.remote_size().map_or(0, |_| REMOTE);
            } else if let Step::Reduce { left, right, out } = *step {
                let lacking = Error::Invalid("the schedule reduces, so it needs a reduction");
                let element = element.ok_or(lacking)?;
                // Scratch regions start on cache lines, which elements need not divide.
                let lent = [left, right, out].into_iter().filter(|span| span.area != Area::Scratch);
                if lent.map(|span| span.start).chain([out.len]).any(|bytes| bytes % element != 0) {
                    return Err(Error::Invalid("a schedule must reduce whole elements"));
                }
            }
        }
        Ok(draft)
    }
}

/// A set of bytes: the end of each run, by its area and start. No two runs touch.
#[derive(Debug, Default)]
struct Bytes(BTreeMap<(Area, usize), usize>);

impl Bytes {
    /// The last run that starts at `at` or before.
    fn last(&self, area: Area, at: usize) -> Option<Range<usize>> {
        self.0.range((area, 0)..=(area, at)).next_back().map(|(&(_, start), &end)| start..end)
    }

    fn overlaps(&self, Span { area, start, len }: Span) -> bool {
        len > 0 && self.last(area, start + len - 1).is_some_and(|run| run.end > start)
    }

    fn covers(&self, Span { area, start, len }: Span) -> bool {
        len == 0 || self.last(area, start).is_some_and(|run| run.end >= start + len)
    }

    fn insert(&mut self, Span { area, mut start, len }: Span) {
        let mut end = start + len;
        while let Some(run) = self.last(area, end).filter(|run| run.end >= start) {
            self.0.remove(&(area, run.start));
            (start, end) = (start.min(run.start), end.max(run.end));
        }
        if end > start {
            self.0.insert((area, start), end);
        }
    }
}
