//! Questions from Ironrail's own launcher, which travel beside the PMI requests.
//!
//! ```text
//! rank                                     launcher, if its maxes offered extensions
//!  | cmd=ironrail_listening -->                |
//!  |                      <-- cmd=ironrail_ask |   again, until it has an answer
//!  | cmd=ironrail_tell TEXT -->                |   any number of lines
//!  | cmd=ironrail_told waits=1,2 -->           |
//! ```

use std::os::fd::{AsFd, BorrowedFd};

use super::{Link, socket};
use crate::wire::{LISTENING, TELL, TOLD};
use crate::{Inquirer, Rank};

/// These keep a line within the protocol's limit.
const LONGEST_TEXT: usize = 220;
const MOST_AWAITED: usize = 100;

impl Link {
    /// If the launcher has gone there is nobody to tell.
    pub(super) fn say(&self, line: &str) {
        let _ = socket::send_line(&self.requests, &format!("cmd={line}"));
    }
}

impl Inquirer for Link {
    fn announce(&self) {
        self.say(LISTENING);
    }

    fn descriptor(&self) -> BorrowedFd<'_> {
        self.requests.as_fd()
    }

    fn has_asked(&self) -> Option<bool> {
        self.take_question().ok()
    }

    fn answer(&self, lines: &[String], awaited: &[Rank]) {
        for line in lines {
            let text: String =
                line.chars().filter(|c| !c.is_control()).take(LONGEST_TEXT).collect();
            self.say(&format!("{TELL} {text}"));
        }
        let awaited: Vec<_> = awaited.iter().take(MOST_AWAITED).map(Rank::to_string).collect();
        self.say(&format!("{TOLD} waits={}", awaited.join(",")));
    }
}
