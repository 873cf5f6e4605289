//! What a type consists of, as far as a reduction cares.

use crate::{Datatype, Primitive};

/// Both may be set: a pair of two `int`s is also made of `int`s alone.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Element {
    /// The one basic type that all its data has.
    pub(crate) basic: Option<Primitive>,
    /// The value and the index that its packed data repeats.
    pub(crate) pair: Option<(Primitive, Primitive)>,
}

impl Element {
    pub(crate) fn basic(primitive: Primitive) -> Self {
        Self { basic: Some(primitive), pair: None }
    }

    pub(crate) fn of_struct(lengths: &[usize], types: &[Datatype]) -> Self {
        let single = |member: &Datatype| {
            member.0.element.basic.filter(|basic| basic.size() == member.size())
        };
        let members = types.iter().zip(lengths);
        let filled = members.filter(|&(member, &length)| length > 0 && member.size() > 0);
        let shared = filled.map(|(member, _)| member.0.element).reduce(|all, next| Self {
            basic: all.basic.filter(|_| all.basic == next.basic),
            pair: all.pair.filter(|_| all.pair == next.pair),
        });
        let mut element = shared.unwrap_or_default();
        if let ([1, 1], [value, index]) = (lengths, types) {
            element.pair = element.pair.or(single(value).zip(single(index)));
        }
        element
    }
}
