//! C's `long double` on x86-64, for which Rust has no type.

use std::arch::asm;

use super::operators::{Ordered, Real};

/// Eighty bits of number, then padding, which is zero in a computed result.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Extended(u128);

/// Runs instructions that find `$a` on top of the x87 stack and `$b` under it, and that empty it.
macro_rules! x87 {
    ($a:expr, $b:expr, [$($line:expr),+], $($operands:tt)*) => {
        // SAFETY: the loads read ten of each operand's sixteen bytes, a store goes to a local of
        // that size, and the whole x87 stack is declared as clobbered and is left empty.
        unsafe {
            asm!(
                "fld tbyte ptr [{b}]", "fld tbyte ptr [{a}]", $($line,)+
                a = in(reg) &raw const $a, b = in(reg) &raw const $b, $($operands)*,
                out("st(0)") _, out("st(1)") _, out("st(2)") _, out("st(3)") _,
                out("st(4)") _, out("st(5)") _, out("st(6)") _, out("st(7)") _,
                options(nostack),
            )
        }
    };
}

macro_rules! arithmetic {
    ($name:ident, $instruction:literal) => {
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            let mut out = Self(0);
            x87!(self, other, [$instruction, "fstp tbyte ptr [{out}]", "fstp st(0)"], out = in(reg) &raw mut out);
            out
        }
    };
}

impl Ordered for Extended {
    #[inline(always)]
    fn is_below(self, other: Self) -> bool {
        if self.is_nan() || other.is_nan() {
            return false;
        }
        let above: u8;
        x87!(other, self, ["fucomip st, st(1)", "seta {flag}", "fstp st(0)"], flag = out(reg_byte) above);
        above != 0
    }

    #[inline(always)]
    fn is_nan(self) -> bool {
        (self.0 >> 64) & 0x7fff == 0x7fff && (self.0 as u64) << 1 != 0
    }
}

impl Real for Extended {
    const NAN: Self = Self(0x7fffc << 60);

    #[inline(always)]
    fn has_no_value(self) -> bool {
        self.is_nan()
    }

    arithmetic!(plus, "fadd st, st(1)");
    arithmetic!(minus, "fsub st, st(1)");
    arithmetic!(times, "fmul st, st(1)");
}
