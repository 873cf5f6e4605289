//! A broadcast down a chain of ranks, in which each passes one segment on while it receives the next.

use ironrail::coll::{Component, Error, Operation, Outline, Schedule, ScheduleBuilder};
use ironrail::mca::Scope;

/// The collective component `chain`.
#[derive(Default)]
pub struct Chain {
    segment: usize,
}

impl Component for Chain {
    fn name(&self) -> &'static str {
        "chain"
    }

    fn description(&self) -> &'static str {
        "Long broadcasts, in segments down a chain"
    }

    fn priority(&self) -> i64 {
        60
    }

    fn resolve(&mut self, scope: &mut Scope<'_>) {
        self.segment =
            scope.size("segment", 32 << 10).range(1..=1 << 30).help("Bytes in a segment").get();
    }

    fn plan(&self, call: &Outline) -> Result<Option<Schedule>, Error> {
        let len = call.output_len.unwrap_or(0);
        if call.operation != Operation::Broadcast || len <= self.segment {
            return Ok(None);
        }
        let (previous, next) =
            ((call.rank + call.size - 1) % call.size, (call.rank + 1) % call.size);
        let mut builder = ScheduleBuilder::new(0, len);
        for start in (0..len).step_by(self.segment) {
            let segment = builder.output().slice(start..len.min(start + self.segment));
            if call.rank != call.root {
                builder.receive(previous, segment).end_round();
            }
            if next != call.root {
                builder.send(next, segment);
            }
        }
        builder.build().map(Some)
    }
}
