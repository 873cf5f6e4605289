//! Fits an envelope's 96 bits into the provider's tag.
//!
//! ```text
//! a message:      0 | context | source | tag
//! a reply:        1 | 0
//! a piece:        1 | 1 + the key of its receive
//! ```
//!
//! A value that is too wide for its field travels as all ones. No receive is given to the provider
//! with that in a field, so only wildcards meet it there, and the header has the true value.

use crate::{Envelope, Pattern};

/// With fewer, too little would fit.
pub(super) const FEWEST_BITS: u32 = 40;

#[derive(Clone, Copy)]
struct Field {
    shift: u32,
    width: u32,
}

impl Field {
    fn mask(self) -> u64 {
        ((1 << self.width) - 1) << self.shift
    }

    /// Sources and tags use their top bit as a flag, so it moves to the bottom.
    fn place(self, value: u32) -> Option<u64> {
        let value = u64::from(value.rotate_left(1));
        (value < (1 << self.width) - 1).then_some(value << self.shift)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Tags {
    /// The bit that marks what is not a message.
    aside: u64,
    context: Field,
    source: Field,
    tag: Field,
}

impl Tags {
    /// The layout for a provider's `bits` and a job of `size`.
    pub(super) fn new(bits: u32, size: u32) -> Self {
        // Room for the flag, and for a few partitioned transfers for each peer and tag.
        let roomy = (size.ilog2() + 5).min(bits / 3);
        // Every rank must fit, with its flag, and below the value that stands for one that does not.
        let source = roomy.max((size.ilog2() + 2).min(bits / 2));
        let context = (bits - 1 - source) / 2;
        let tag = bits - 1 - source - context;
        Self {
            aside: 1 << (bits - 1),
            context: Field { shift: tag + source, width: context },
            source: Field { shift: tag, width: source },
            tag: Field { shift: 0, width: tag },
        }
    }

    /// A layout in which nothing fits, so that all messages have one tag and no receive a mask.
    pub(super) fn blind(self) -> Self {
        let none = Field { shift: 0, width: 0 };
        Self { context: none, source: none, tag: none, ..self }
    }

    /// Each field with its value. A context has no flag.
    fn fields(&self, envelope: Envelope) -> [(Field, u32); 3] {
        let Envelope { context, source, tag } = envelope;
        [(self.context, context.0.rotate_right(1)), (self.source, source), (self.tag, tag.0)]
    }

    /// The contexts and the tags below these fit, if any do.
    pub(super) fn room(&self) -> Option<(u32, u32)> {
        Some(((1 << self.context.width) - 1, 1 << self.tag.width.checked_sub(1)?))
    }

    pub(super) fn message(&self, envelope: Envelope) -> u64 {
        let place = |(field, value): (Field, _)| field.place(value).unwrap_or(field.mask());
        self.fields(envelope).into_iter().map(place).sum()
    }

    /// The tag and the bits to ignore, unless the provider could not tell this pattern's messages.
    pub(super) fn pattern(&self, pattern: Pattern) -> Option<(u64, u64)> {
        let wild = [false, pattern.shape() & 1 != 0, pattern.shape() & 2 != 0];
        let mut fields = self.fields(pattern.0).into_iter().zip(wild);
        fields.try_fold((0, 0), |(tag, ignore), ((field, value), is_wild)| match is_wild {
            true => Some((tag, ignore | field.mask())),
            false => Some((tag | field.place(value)?, ignore)),
        })
    }

    /// Matches every message.
    pub(super) fn wildcard(&self) -> (u64, u64) {
        (0, self.context.mask() | self.source.mask() | self.tag.mask())
    }

    /// Stays in order with the messages, and only the wildcard matches it.
    pub(super) fn cancellation(&self) -> u64 {
        self.context.mask()
    }

    pub(super) fn reply(&self) -> u64 {
        self.aside
    }

    pub(super) fn piece(&self, receive: u32) -> u64 {
        self.aside | (1 + u64::from(receive))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Context, Tag};

    #[test]
    fn every_rank_of_a_large_job_fits_in_48_bits() {
        for size in [2, 32_767, 32_768, 100_000, 1 << 20] {
            let tags = Tags::new(48, size);
            let last = Envelope::new(Context(100), size - 1, Tag(1000));
            assert!(tags.pattern(last.pattern(0)).is_some(), "{size}");
        }
        assert_eq!(Tags::new(48, 100_000).room(), Some((16_383, 16_384)));
    }

    #[test]
    fn the_provider_matches_exactly_what_a_pattern_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut fitting, mut too_wide) = (0, 0);
        for _ in 0..200_000 {
            let bits = random.u32(FEWEST_BITS..=64);
            let tags = Tags::new(bits, 1 << random.u32(..31));
            let mut value = || ((1 << random.u32(..31)) - random.u32(..2)) | random.u32(..2) << 31;
            let (sent, mut wanted) = ([value(), value(), value()], [value(), value(), value()]);
            (0..3).filter(|_| random.u8(..4) > 0).for_each(|at| wanted[at] = sent[at]);
            let envelope = |of: [u32; 3]| Envelope::new(Context(of[0]), of[1], Tag(of[2]));
            let shape = random.usize(..4);
            let (pattern, sent) = (envelope(wanted).pattern(shape), envelope(sent));
            let matches = |(tag, ignore): (u64, u64), other: u64| (tag ^ other) & !ignore == 0;
            assert!(matches(tags.wildcard(), tags.message(sent)));
            assert!(matches(tags.wildcard(), tags.cancellation()));
            assert!(!matches(tags.wildcard(), tags.piece(u32::MAX)));
            let Some(posted) = tags.pattern(pattern) else {
                too_wide += 1;
                continue;
            };
            fitting += 1;
            assert_eq!(matches(posted, tags.message(sent)), sent.pattern(shape) == pattern);
            assert!(!matches(posted, tags.cancellation()) && !matches(posted, tags.reply()));
        }
        assert!(fitting > 10_000 && too_wide > 10_000, "{fitting} {too_wide}");
    }
}
