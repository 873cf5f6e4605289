//! How the kinds of active message, and the tokens of transfers, are shared out among the users.

use ironrail_btl::{Kind, Token};

/// Names a user, alike on all ranks. It owns 32 kinds of active message, and the tokens that it makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UserId(u8);

const KIND_BITS: u32 = 5;
const TOKEN_BITS: u32 = u64::BITS - (u8::BITS - KIND_BITS);

impl UserId {
    /// The point-to-point layer.
    pub const PML: Self = Self(0);
    pub(crate) const BML: Self = Self(1);
    /// The one-sided layer.
    pub const OSC: Self = Self(2);
    pub(crate) const COUNT: usize = 1 << (u8::BITS - KIND_BITS);

    /// One of the four ids, from 0 on, that Ironrail leaves to other code.
    pub const fn outside(number: u8) -> Self {
        assert!(number < 4, "there are four ids for outside users");
        Self(4 + number)
    }

    /// One of this user's 32 kinds.
    #[inline(always)]
    pub const fn kind(self, number: u8) -> Kind {
        assert!(number < 1 << KIND_BITS, "a user has 32 kinds");
        Kind(self.0 << KIND_BITS | number)
    }

    /// The token for a put, get or atomic whose completion this user is to get, with `key`.
    #[inline(always)]
    pub const fn token(self, key: u32) -> Token {
        Token((self.0 as u64) << TOKEN_BITS | key as u64)
    }

    pub(crate) fn of_kind(kind: Kind) -> Self {
        Self(kind.0 >> KIND_BITS)
    }

    pub(crate) fn of_token(token: Token) -> Self {
        Self((token.0 >> TOKEN_BITS) as u8)
    }

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.0.into()
    }
}
