//! A rank's published address: one entry for each of its modules.
//!
//! An entry is the exclusivity, then the component's name and the module's address, each after
//! its length. All three numbers are 32 bits, little-endian.

/// What a peer knows of one module.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Entry<'a> {
    pub(crate) exclusivity: u32,
    pub(crate) component: &'a str,
    pub(crate) address: &'a [u8],
}

impl Entry<'_> {
    pub(crate) fn append_to(&self, card: &mut Vec<u8>) {
        card.extend(self.exclusivity.to_le_bytes());
        for field in [self.component.as_bytes(), self.address] {
            card.extend((field.len() as u32).to_le_bytes());
            card.extend(field);
        }
    }
}

/// The entries of a card, or `None` if it is garbled.
pub(crate) fn parse(mut card: &[u8]) -> Option<Vec<Entry<'_>>> {
    fn number(card: &mut &[u8]) -> Option<u32> {
        Some(u32::from_le_bytes(card.split_off(..4)?.try_into().ok()?))
    }
    fn field<'a>(card: &mut &'a [u8]) -> Option<&'a [u8]> {
        let len = number(card)? as usize;
        card.split_off(..len)
    }
    let mut entries = Vec::new();
    while !card.is_empty() {
        entries.push(Entry {
            exclusivity: number(&mut card)?,
            component: str::from_utf8(field(&mut card)?).ok()?,
            address: field(&mut card)?,
        });
    }
    Some(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_reads_back_and_a_cut_one_is_refused() {
        let entry = Entry { exclusivity: 1024, component: "verbs", address: &[1, 2, 3] };
        let mut card = Vec::new();
        entry.append_to(&mut card);
        for cut in 1..card.len() {
            assert_eq!(parse(&card[..cut]), None);
        }
        assert_eq!(parse(&card), Some(vec![entry]));
    }
}
