//! The address that a rank publishes (Open MPI's modex): one entry for each of its modules.
//!
//! An entry is the exclusivity, then the component's name and the module's address, each after
//! its length. All three numbers are 32 bits, little-endian.

/// What a peer knows of one module.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct ModuleAddress<'a> {
    pub(crate) exclusivity: u32,
    pub(crate) component: &'a str,
    pub(crate) address: &'a [u8],
}

impl ModuleAddress<'_> {
    pub(crate) fn append_to(&self, published: &mut Vec<u8>) {
        published.extend(self.exclusivity.to_le_bytes());
        for field in [self.component.as_bytes(), self.address] {
            published.extend((field.len() as u32).to_le_bytes());
            published.extend(field);
        }
    }
}

/// The entries of a published address, or `None` if it is garbled.
pub(crate) fn parse(mut published: &[u8]) -> Option<Vec<ModuleAddress<'_>>> {
    fn number(published: &mut &[u8]) -> Option<u32> {
        Some(u32::from_le_bytes(published.split_off(..4)?.try_into().ok()?))
    }
    fn field<'a>(published: &mut &'a [u8]) -> Option<&'a [u8]> {
        let len = number(published)? as usize;
        published.split_off(..len)
    }
    let mut entries = Vec::new();
    while !published.is_empty() {
        entries.push(ModuleAddress {
            exclusivity: number(&mut published)?,
            component: str::from_utf8(field(&mut published)?).ok()?,
            address: field(&mut published)?,
        });
    }
    Some(entries)
}

/// Hides the entries of all other components, and leaves each entry at its index.
pub(crate) fn keep_only(entries: &mut [ModuleAddress<'_>], component: &str) {
    entries
        .iter_mut()
        .filter(|entry| entry.component != component)
        .for_each(|entry| entry.component = "");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_reads_back_and_a_cut_one_is_refused() {
        let entry = ModuleAddress { exclusivity: 1024, component: "verbs", address: &[1, 2, 3] };
        let mut published = Vec::new();
        entry.append_to(&mut published);
        for cut in 1..published.len() {
            assert_eq!(parse(&published[..cut]), None);
        }
        assert_eq!(parse(&published), Some(vec![entry]));
    }
}
