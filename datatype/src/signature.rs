//! The sizes of a type's basic elements, in order: what counting elements in a message needs.

use std::sync::Arc;

/// A sequence of element sizes that repeats without end, so that any number of copies of a type
/// have the signature of one.
#[derive(Clone, Debug)]
pub(crate) enum Signature {
    /// Elements that all have this size.
    Uniform(usize),
    Mixed(Arc<Period>),
}

#[derive(Debug)]
pub(crate) struct Period {
    /// Two or more, none empty.
    terms: Box<[Term]>,
}

// A chain of types can be longer than the stack is deep.
impl Drop for Period {
    fn drop(&mut self) {
        let mut terms = std::mem::take(&mut self.terms).into_vec();
        while let Some(term) = terms.pop() {
            if let Signature::Mixed(period) = term.signature
                && let Some(mut last) = Arc::into_inner(period)
            {
                terms.extend(std::mem::take(&mut last.terms));
            }
        }
    }
}

/// A whole number of periods of another signature.
#[derive(Debug)]
struct Term {
    signature: Signature,
    /// The position after this term.
    end: Position,
}

/// A place between two elements, in both units.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Position {
    pub(crate) bytes: usize,
    pub(crate) elements: usize,
}

impl Signature {
    /// The signature of a struct, from each member's signature and total size.
    pub(crate) fn concatenate<'a>(members: impl Iterator<Item = (&'a Self, usize)>) -> Self {
        let mut terms: Vec<Term> = Vec::new();
        let mut end = Position::default();
        for (signature, bytes) in members.filter(|&(_, bytes)| bytes > 0) {
            let period = signature.period();
            end.bytes += bytes;
            end.elements += bytes / period.bytes * period.elements;
            match terms.last_mut() {
                Some(last) if last.signature.is(signature) => last.end = end,
                _ => terms.push(Term { signature: signature.clone(), end }),
            }
        }
        match &terms[..] {
            [] => Self::Uniform(1),
            [only] => only.signature.clone(),
            _ => Self::Mixed(Arc::new(Period { terms: terms.into() })),
        }
    }

    /// The position that lies `amount` from the start, in the `unit` given. `None` if that is
    /// inside an element, or too far to count.
    pub(crate) fn seek(&self, mut amount: usize, unit: fn(Position) -> usize) -> Option<Position> {
        let mut at = Position::default();
        let mut signature = self;
        loop {
            let period = signature.period();
            at = at.advanced(period, amount / unit(period))?;
            amount %= unit(period);
            if amount == 0 {
                return Some(at);
            }
            let Self::Mixed(mixed) = signature else {
                return None;
            };
            let index = mixed.terms.partition_point(|term| unit(term.end) <= amount);
            if let Some(before) = mixed.terms[..index].last() {
                at = at.advanced(before.end, 1)?;
                amount -= unit(before.end);
            }
            signature = &mixed.terms[index].signature;
        }
    }

    fn period(&self) -> Position {
        match self {
            Self::Uniform(size) => Position { bytes: *size, elements: 1 },
            Self::Mixed(period) => period.terms[period.terms.len() - 1].end,
        }
    }

    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Uniform(a), Self::Uniform(b)) => a == b,
            (Self::Mixed(a), Self::Mixed(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl Position {
    fn advanced(self, step: Self, times: usize) -> Option<Self> {
        // There are never more elements than bytes, so only the bytes can overflow.
        let bytes = self.bytes.checked_add(step.bytes.checked_mul(times)?)?;
        Some(Self { bytes, elements: self.elements + step.elements * times })
    }
}
