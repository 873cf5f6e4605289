//! Keeps a layout shallow, however deeply the program nests its types.
//!
//! A loop that adds one member at a time makes a chain as long as the loop. Packing recurses along it,
//! and every fragment would descend it. So a layout that is deep for its size is regrouped, as a rope is:
//! no sequence then holds more than two thirds of the one that it lies in. A repetition needs no such
//! care, since its item is at most half of it.

use crate::layout::{Concatenation, Layout, Shape};

/// The most parts that are left side by side, so that later regroupings copy few.
const WIDTH: usize = 16;

impl Layout {
    /// An equivalent layout that is at most about 300 levels deep.
    pub(crate) fn balanced(self) -> Self {
        // Regrouping gives well under this, so a chain is regrouped only once in many links.
        let deepest = 32 + 4 * self.shape.size().max(1).ilog2() as usize;
        if self.shape.depth() > deepest { regroup(spread(vec![self])) } else { self }
    }
}

fn size(parts: &[Layout]) -> usize {
    parts.iter().map(|part| part.shape.size()).sum()
}

/// Replaces a sequence that outweighs the other parts by its own parts, until there is none.
fn spread(mut parts: Vec<Layout>) -> Vec<Layout> {
    let heavy = size(&parts) / 3 * 2;
    while let Some(at) = parts.iter().position(|part| part.shape.size() > heavy)
        && let Layout { first, shape: Shape::Sequence(sequence) } = parts[at].clone()
    {
        let inner = sequence.parts.iter();
        parts.splice(
            at..=at,
            inner.map(|part| Layout {
                first: first.wrapping_add(part.offset),
                shape: part.shape.clone(),
            }),
        );
    }
    parts
}

/// One layout of some parts: the part at their middle, between what comes before it and what comes after.
fn regroup(mut parts: Vec<Layout>) -> Layout {
    if parts.len() > WIDTH {
        let (half, mut end) = (size(&parts) / 2, 0);
        let middle =
            parts.iter().take_while(|part| (end += part.shape.size(), end <= half).1).count();
        let mut after = parts.split_off(middle);
        let middle = after.remove(0);
        let side = |parts: Vec<_>| regroup(if parts.len() > 1 { spread(parts) } else { parts });
        parts = vec![side(parts), middle, side(after)];
    }
    let mut all = Concatenation::default();
    for Layout { first, shape } in parts.into_iter().filter(|part| part.shape.size() > 0) {
        all.append(first, shape);
    }
    all.finish()
}

#[cfg(test)]
mod tests {
    use crate::{Cursor, Datatype, Primitive};

    /// Builds a chain whose links add a member at the end that `is_first` picks, beside a list of its bytes.
    fn check_chain(links: usize, is_first: fn(usize) -> bool) {
        let members = [Primitive::U8, Primitive::U16].map(Datatype::primitive);
        let (mut chain, mut places) = (members[0].clone(), std::collections::VecDeque::from([0]));
        for link in 1..links {
            let (member, place) = (members[link % 2].clone(), 4 * link + link % 3 % 2);
            let bytes = place..place + member.size();
            chain = if is_first(link) {
                bytes.rev().for_each(|byte| places.push_front(byte));
                Datatype::structure(&[1, 1], &[place as isize, 0], &[member, chain])
            } else {
                places.extend(bytes);
                Datatype::structure(&[1, 1], &[0, place as isize], &[chain, member])
            }
            .unwrap();
            assert!(chain.0.layout.shape.depth() <= 120);
        }
        let memory: Vec<u8> = (0..4 * links).map(|at| (at % 251) as u8).collect();
        let (mut packed, mut cursor) = (vec![0; chain.size()], Cursor::new(&chain, 0));
        // SAFETY: the memory covers one element.
        packed.chunks_mut(1000).for_each(|piece| unsafe { cursor.pack(memory.as_ptr(), piece) });
        assert!(places.iter().map(|&place| memory[place]).eq(packed));
        assert!(places.iter().enumerate().all(|(at, &place)| chain.locate(at).0 == place as isize));
        assert_eq!(chain.elements(chain.size()), Some(links));
    }

    #[test]
    fn a_long_chain_is_shallow_and_keeps_its_order() {
        let all = || {
            [(|_| false) as fn(_) -> _, |_| true, |link| link % 7 < 3]
                .map(|side| check_chain(100_000, side))
        };
        std::thread::Builder::new().stack_size(256 << 10).spawn(all).unwrap().join().unwrap();
    }
}
