//! The engines' numbers: binary floating point with 512 bits, printed with the fewest digits that tell them apart.
//!
//! Infinity and negative zero, which the engines also have, are left unknown.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

const PRECISION: u64 = 512;
/// A number with more digits than this, or a larger power of ten, is unknown.
const MAX_DIGITS: usize = 4_000;

/// `mantissa` times two to the power of `exponent`. The mantissa is odd, or both are zero.
#[derive(Clone, Debug)]
pub struct Number {
    mantissa: BigInt,
    exponent: i64,
    /// It came from a function such as `length`, which gives fewer bits than a literal has.
    is_narrow: bool,
}

impl Number {
    /// Reads a literal, or a string that is converted to a number.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (decimal, power) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
        let digits = format!("{whole}{fraction}");
        if digits.len() > MAX_DIGITS || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let power = i64::from(power.parse::<i32>().ok()?) - fraction.len() as i64;
        if power.unsigned_abs() > MAX_DIGITS as u64 {
            return None;
        }
        let digits: BigInt = digits.parse().ok()?;
        let scale = BigInt::from(10).pow(power.unsigned_abs() as u32);
        let number = if power < 0 { Self::quotient(&digits, &scale, 0) } else { Self::rounded(digits * scale, 0) };
        if text.starts_with('-') { number.negated() } else { Some(number) }
    }

    /// A length, an index, or another integer that a function gives.
    pub fn counted(integer: i64) -> Self {
        Self { is_narrow: true, ..Self::rounded(integer.into(), 0) }
    }

    /// The nearest number, and of two that are as near the even one.
    fn rounded(mut mantissa: BigInt, mut exponent: i64) -> Self {
        let excess = mantissa.bits().saturating_sub(PRECISION);
        if excess > 0 {
            let magnitude = mantissa.abs();
            let is_tie = magnitude.trailing_zeros() == Some(excess - 1);
            let rounds_up = magnitude.bit(excess - 1) && (!is_tie || magnitude.bit(excess));
            mantissa = mantissa.signum() * ((magnitude >> excess) + u8::from(rounds_up));
            exponent += excess as i64;
        }
        match mantissa.trailing_zeros() {
            Some(zeros) => Self { mantissa: mantissa >> zeros, exponent: exponent + zeros as i64, is_narrow: false },
            None => Self { mantissa, exponent: 0, is_narrow: false },
        }
    }

    fn quotient(dividend: &BigInt, divisor: &BigInt, exponent: i64) -> Self {
        let shift = PRECISION + 2 + divisor.bits();
        let scaled = dividend.abs() << shift;
        // One more bit says whether anything remained, so that only a true tie is rounded as one.
        let remains = !(&scaled % divisor).is_zero();
        let magnitude = ((scaled / divisor.abs()) << 1_u8) + u8::from(remains);
        Self::rounded(magnitude * dividend.signum() * divisor.signum(), exponent - shift as i64 - 1)
    }

    /// `result` of an operation on both. Between narrow numbers it is known only if so few bits hold it exactly.
    fn result(&self, other: &Self, result: Self) -> Option<Self> {
        let is_narrow = self.is_narrow && other.is_narrow;
        let bits = result.mantissa.bits() as i64;
        let is_small =
            if result.is_integer() { bits + result.exponent <= 50 } else { bits <= 24 && result.exponent >= -10 };
        let is_in_range = result.exponent.unsigned_abs() <= 3 * MAX_DIGITS as u64;
        if !is_in_range || (is_narrow && !is_small) {
            return None;
        }
        Some(Self { is_narrow, ..result })
    }

    /// Both mantissas, scaled to one exponent.
    fn aligned(&self, other: &Self) -> (BigInt, BigInt, i64) {
        let exponent = self.exponent.min(other.exponent);
        (&self.mantissa << (self.exponent - exponent), &other.mantissa << (other.exponent - exponent), exponent)
    }

    pub fn negated(&self) -> Option<Self> {
        if self.is_zero() { None } else { Some(Self { mantissa: -&self.mantissa, ..*self }) }
    }

    pub(super) fn plus(&self, other: &Self) -> Option<Self> {
        let (left, right, exponent) = self.aligned(other);
        self.result(other, Self::rounded(left + right, exponent))
    }

    pub(super) fn minus(&self, other: &Self) -> Option<Self> {
        let (left, right, exponent) = self.aligned(other);
        self.result(other, Self::rounded(left - right, exponent))
    }

    pub(super) fn times(&self, other: &Self) -> Option<Self> {
        let product = Self::rounded(&self.mantissa * &other.mantissa, self.exponent + other.exponent);
        if product.is_zero() && (self.is_negative() || other.is_negative()) {
            return None;
        }
        self.result(other, product)
    }

    pub(super) fn divided_by(&self, other: &Self) -> Option<Self> {
        if other.is_zero() || (self.is_zero() && other.is_negative()) {
            return None;
        }
        self.result(other, Self::quotient(&self.mantissa, &other.mantissa, self.exponent - other.exponent))
    }

    /// With the sign of `self`. The engines round on the way, so only integers of moderate size are known.
    pub(super) fn remainder(&self, other: &Self) -> Option<Self> {
        let remainder = self.to_i128()?.checked_rem(other.to_i128()?)?;
        self.result(self, Self::rounded(remainder.into(), 0))
    }

    pub(super) fn floor(&self) -> Self {
        if self.is_integer() {
            return self.clone();
        }
        Self { is_narrow: self.is_narrow, ..Self::rounded(&self.mantissa >> -self.exponent, 0) }
    }

    pub(super) fn ceiling(&self) -> Self {
        if self.is_integer() {
            return self.clone();
        }
        Self { is_narrow: self.is_narrow, ..Self::rounded((&self.mantissa >> -self.exponent) + 1, 0) }
    }

    pub fn is_zero(&self) -> bool {
        self.mantissa.is_zero()
    }

    pub fn is_negative(&self) -> bool {
        self.mantissa.is_negative()
    }

    pub fn is_integer(&self) -> bool {
        self.exponent >= 0
    }

    fn to_i128(&self) -> Option<i128> {
        if self.is_integer() { (&self.mantissa << self.exponent).to_i128() } else { None }
    }

    pub fn to_i64(&self) -> Option<i64> {
        self.to_i128()?.try_into().ok()
    }

    /// The fewest digits that lie within half a unit of the last bit, and the power of ten that scales them.
    fn shortest(&self) -> (BigInt, i64) {
        let shift = PRECISION + 1 - self.mantissa.bits();
        let exponent = self.exponent - shift as i64;
        // Scaled so that the number and the half unit are both integers.
        let (half_unit, power) = match u32::try_from(-exponent) {
            Ok(places) => (BigInt::from(5).pow(places), exponent),
            Err(_) => (BigInt::from(1) << exponent, 0),
        };
        let exact = (self.mantissa.abs() << shift) * &half_unit;
        let includes_bounds = shift > 1;
        let is_near = |distance: &BigInt| *distance < half_unit || (includes_bounds && *distance == half_unit);
        let length = exact.to_string().len() as u32;
        let mut unit = BigInt::from(10).pow(length);
        for dropped in (1..length).rev() {
            unit /= 10;
            let kept = &exact / &unit;
            let below = &exact % &unit;
            let above = &unit - &below;
            let rounds_up = match (is_near(&below), is_near(&above)) {
                (false, false) => continue,
                (true, true) => above < below || (above == below && kept.bit(0)),
                (_, is_near_above) => is_near_above,
            };
            return (kept + u8::from(rounds_up), power + i64::from(dropped));
        }
        (exact, power)
    }
}

/// As the engines convert it to a string: never with an exponent.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(integer) = self.to_i128() {
            return integer.fmt(f);
        }
        let (digits, power) = self.shortest();
        let sign = if self.is_negative() { "-" } else { "" };
        let places = power.unsigned_abs() as usize;
        if power >= 0 {
            return write!(f, "{sign}{digits}{}", "0".repeat(places));
        }
        let digits = digits.to_string();
        let padded = "0".repeat((places + 1).saturating_sub(digits.len())) + &digits;
        let (whole, fraction) = padded.split_at(padded.len() - places);
        match fraction.trim_end_matches('0') {
            "" => write!(f, "{sign}{whole}"),
            fraction => write!(f, "{sign}{whole}.{fraction}"),
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        let (left, right, _) = self.aligned(other);
        left.cmp(&right)
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.mantissa == other.mantissa && self.exponent == other.exponent
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.mantissa, self.exponent).hash(state);
    }
}
