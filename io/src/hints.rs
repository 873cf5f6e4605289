//! The hints of files: one table for their keys in an info, and their parameters.

use std::ops::{Index, IndexMut};

use ironrail_mca::Scope;

/// The value of a hint that nobody has set.
const UNSET: u64 = u64::MAX;
pub(crate) const ENABLE: u64 = 1;
pub(crate) const DISABLE: u64 = 0;
/// The words of `access_style`, each of which has the bit of its place.
const STYLES: [&str; 7] = [
    "sequential",
    "random",
    "read_once",
    "write_once",
    "read_mostly",
    "write_mostly",
    "reverse_sequential",
];

#[derive(Clone, Copy)]
enum Syntax {
    /// From the first to the second.
    Number(u64, u64),
    Switch,
    Flag,
    PerHost,
    Permissions,
    Styles,
}

/// Where a hint's value comes from, and when.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Own,
    /// All ranks take rank 0's.
    Rank0,
    /// The same, and only when the file is opened.
    Opening,
}

macro_rules! hints {
    ($($name:ident $key:literal $syntax:expr, $source:ident, $help:literal;)*) => {
        /// A hint that has an effect.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Hint { $(#[doc = concat!("`", $key, "`. ", $help, ".")] $name),* }

        const TABLE: &[(Hint, &str, Syntax, Source, &str)] = {
            use Syntax::*;
            &[$((Hint::$name, $key, $syntax, Source::$source, $help)),*]
        };
    };
}

hints! {
    CollectiveBuffering "collective_buffering" Flag, Rank0, "With false, each rank accesses the file itself in a collective call";
    CbRead "romio_cb_read" Switch, Rank0, "Whether collective reads go through aggregators; automatic: if the ranks' pieces are short";
    CbWrite "romio_cb_write" Switch, Rank0, "Whether collective writes go through aggregators; automatic: if the ranks' pieces are short";
    CbBufferSize "cb_buffer_size" Number(1, 1 << 32), Rank0, "Bytes of buffers at each aggregator; automatic: 4 MiB for a local file, else 16 MiB";
    CbBlockSize "cb_block_size" Number(1, 1 << 30), Rank0, "Bytes of the file that the aggregators take in turn; at most a quarter of cb_buffer_size";
    CbNodes "cb_nodes" Number(1, u32::MAX as u64), Rank0, "The number of aggregators, which are spread over the hosts";
    CbConfigList "cb_config_list" PerHost, Rank0, "The most aggregators on a host, as *:N or *:*; automatic: 8 for a local file, else 2";
    DsRead "romio_ds_read" Switch, Own, "Whether an independent read of short pieces reads the gaps too; automatic: if they are short";
    DsWrite "romio_ds_write" Switch, Rank0, "Whether short pieces are written many at a time, where that is safe; enable, at opening, also tries file locks for it";
    IndReadBuffer "ind_rd_buffer_size" Number(1, 1 << 30), Own, "Bytes of the buffer of an independent, scattered read; automatic: 512 KiB for a local file, else 4 MiB";
    IndWriteBuffer "ind_wr_buffer_size" Number(1, 1 << 30), Own, "Bytes of the buffer of an independent, scattered write; automatic: 512 KiB for a local file, else 4 MiB";
    StripingFactor "striping_factor" Number(1, 2000), Opening, "On Lustre, over how many targets a new file is striped";
    StripingUnit "striping_unit" Number(1, u32::MAX as u64), Opening, "On Lustre, the bytes in a new file's stripe; anywhere, the block to which aggregators align";
    StartDevice "start_iodevice" Number(0, 65534), Opening, "On Lustre, the target of a new file's first stripe";
    FilePermissions "file_perm" Permissions, Opening, "The permissions of a new file, in octal, before the umask; automatic: 666";
    AccessStyle "access_style" Styles, Own, "With sequential or random, the system reads further ahead or not at all";
}

impl Syntax {
    fn parse(self, text: &str) -> Option<u64> {
        let positive = |text: &str| text.parse().ok().filter(|&count: &u32| count > 0);
        let text = text.trim().to_ascii_lowercase();
        match (self, &*text) {
            (_, "automatic") => Some(UNSET),
            (Self::Number(least, most), _) => ironrail_mca::parse_size(&text)
                .map(|number| number as u64)
                .filter(|number| (least..=most).contains(number)),
            (Self::Switch | Self::Flag, "enable" | "true" | "1") => Some(ENABLE),
            (Self::Switch | Self::Flag, "disable" | "false" | "0") => Some(DISABLE),
            (Self::Switch | Self::Flag, _) => None,
            (Self::PerHost, "*:*") => Some(u32::MAX.into()),
            (Self::PerHost, "*") => Some(1),
            (Self::PerHost, _) => positive(text.strip_prefix("*:")?).map(u64::from),
            (Self::Permissions, _) => {
                u64::from_str_radix(&text, 8).ok().filter(|&bits| bits <= 0o7777)
            }
            (Self::Styles, _) => text.split(',').try_fold(0, |bits, word| {
                Some(bits | 1 << STYLES.iter().position(|&style| style == word.trim())?)
            }),
        }
    }

    fn show(self, value: u64) -> Option<String> {
        Some(match (self, value) {
            (Self::Switch, UNSET) => "automatic".into(),
            (_, UNSET) => return None,
            (Self::Number(..), _) => value.to_string(),
            (Self::Switch, _) => if value == ENABLE { "enable" } else { "disable" }.into(),
            (Self::Flag, _) => (value == ENABLE).to_string(),
            (Self::PerHost, 0xffff_ffff) => "*:*".into(),
            (Self::PerHost, _) => format!("*:{value}"),
            (Self::Permissions, _) => format!("{value:04o}"),
            (Self::Styles, _) => {
                let set = STYLES.iter().enumerate().filter(|(bit, _)| value >> bit & 1 != 0);
                set.map(|(_, &word)| word).collect::<Vec<_>>().join(",")
            }
        })
    }

    fn expectation(self) -> String {
        match self {
            Self::Number(least, most) => format!("expected a number from {least} to {most}"),
            Self::Switch => "expected enable, disable or automatic".into(),
            Self::Flag => "expected true or false".into(),
            Self::PerHost => "expected *:N or *:*".into(),
            Self::Permissions => "expected an octal number, such as 644".into(),
            Self::Styles => format!("expected some of {}", STYLES.join(", ")),
        }
    }
}

/// A value for each hint, or none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hints(pub(crate) [u64; TABLE.len()]);

impl Hints {
    /// Declares a parameter for each hint.
    pub(crate) fn resolve(scope: &mut Scope<'_>) -> Self {
        Self(std::array::from_fn(|row| {
            let (_, key, syntax, _, help) = TABLE[row];
            let parse = |text: &str| syntax.parse(text).ok_or_else(|| syntax.expectation());
            scope.parsed(key, "automatic", parse).level(5).help(help).get()
        }))
    }

    /// A hint's value, if it is set. A switch is 1 or 0.
    pub fn get(&self, hint: Hint) -> Option<u64> {
        Some(self[hint]).filter(|&value| value != UNSET)
    }

    pub(crate) fn unset(&mut self, hint: Hint) {
        self[hint] = UNSET;
    }

    /// Takes over a key and value of an info. An unknown key is ignored, and the error says what is wrong with a value.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        if let Some(&(hint, _, syntax, ..)) = TABLE.iter().find(|row| row.1 == key) {
            self[hint] = syntax.parse(value).ok_or_else(|| syntax.expectation())?;
        }
        Ok(())
    }

    /// The keys and values of those that have one.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = (&'static str, String)> {
        TABLE.iter().filter_map(|&(hint, key, syntax, ..)| Some((key, syntax.show(self[hint])?)))
    }

    /// Takes over the values in which the ranks may not differ.
    pub(crate) fn follow(&mut self, rank_0: &Self) {
        self.copy(rank_0, |source| source != Source::Own);
    }

    /// Undoes changes to what was settled when the file was opened.
    pub(crate) fn keep_settled(&mut self, before: &Self) {
        self.copy(before, |source| source == Source::Opening);
    }

    fn copy(&mut self, from: &Self, is_copied: impl Fn(Source) -> bool) {
        for &(hint, ..) in TABLE.iter().filter(|row| is_copied(row.3)) {
            self[hint] = from[hint];
        }
    }

    /// Whether `access_style` has a word.
    pub fn has_style(&self, word: &str) -> bool {
        let bit = STYLES.iter().position(|&style| style == word);
        self.get(Hint::AccessStyle).zip(bit).is_some_and(|(bits, bit)| bits >> bit & 1 != 0)
    }
}

impl Index<Hint> for Hints {
    type Output = u64;

    fn index(&self, hint: Hint) -> &u64 {
        &self.0[hint as usize]
    }
}

impl IndexMut<Hint> for Hints {
    fn index_mut(&mut self, hint: Hint) -> &mut u64 {
        &mut self.0[hint as usize]
    }
}
