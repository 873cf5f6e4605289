//! Lists of hosts with ranges, such as `rack[1-2]n[01-03,7],login`.

use super::values::quote;

/// The most hosts in one list or file.
pub(super) const MOST_HOSTS: usize = 1 << 20;

/// Splits at the commas that are outside brackets.
pub(super) fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    list.split(move |c| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        c == ',' && depth == 0
    })
}

/// The words that one item stands for, if they are at most `room`. Brackets with a colon hold an IPv6 address.
pub(super) fn expand(item: &str, room: usize) -> Result<Vec<String>, String> {
    let too_many = || format!("{} makes over {MOST_HOSTS} hosts", quote(item));
    let (mut words, mut rest) = (vec![String::new()], item);
    while let Some((stem, (ranges, after))) =
        rest.split_once('[').and_then(|(stem, more)| Some((stem, more.split_once(']')?)))
        && !ranges.contains(':')
        && item.len() <= 1 << 16
    {
        let mut numbers = Vec::new();
        for range in ranges.split(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let bounds = first.parse::<usize>().ok().zip(last.parse::<usize>().ok());
            let Some((low, high)) = bounds.filter(|(low, high)| low <= high && first.len() <= 20)
            else {
                return Err(format!("{} is not a range such as [01-16,20]", quote(ranges)));
            };
            if (high - low).saturating_add(numbers.len() + 1).saturating_mul(words.len()) > room {
                return Err(too_many());
            }
            numbers.extend(
                (low..=high).map(|number| format!("{number:0width$}", width = first.len())),
            );
        }
        if words[0].len() + stem.len() > 255 {
            return Err(format!("{} is too long for a host", quote(item)));
        }
        words = words
            .iter()
            .flat_map(|word| numbers.iter().map(move |number| format!("{word}{stem}{number}")))
            .collect();
        rest = after;
    }
    match words.len() > 1 && rest.len() > 255 {
        true => Err(format!("{} is too long for a host", quote(item))),
        false => Ok(words.into_iter().map(|word| word + rest).collect()),
    }
}
