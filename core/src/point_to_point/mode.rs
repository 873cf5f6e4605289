//! The send modes.

/// The standard's send modes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Complete when the buffer may be reused, which for a long message is after its match.
    #[default]
    Standard,
    /// Complete when a receive has matched the message.
    Synchronous,
    /// Complete at once, by keeping a copy in the space attached for that.
    Buffered,
    /// Like a standard send, for a message whose receive is known to be posted.
    Ready,
}
