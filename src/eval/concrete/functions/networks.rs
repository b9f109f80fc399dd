//! Functions of IPv4 prefixes. IPv6, and the spellings that only some engines take, are left unknown.

use core::net::Ipv4Addr;

use crate::eval::concrete::{NoValue, Outcome, Value};

pub(super) fn call(name: &str, arguments: &[Value]) -> Outcome {
    let text = match (name, arguments) {
        ("cidrnetmask", [prefix]) => address((1 << 32) - Prefix::of(prefix)?.size())?.to_string(),
        ("cidrhost", [prefix, host]) => {
            let (prefix, host) = (Prefix::of(prefix)?, host.integer()?);
            if !(-prefix.size()..prefix.size()).contains(&host) {
                return Err(NoValue::Unknown);
            }
            address(prefix.start + host.rem_euclid(prefix.size()))?.to_string()
        }
        ("cidrsubnet", [prefix, bits, number]) => {
            let (prefix, bits, number) = (Prefix::of(prefix)?, bits.integer()?, number.integer()?);
            if !(0..=32 - prefix.length).contains(&bits) || !(0..1 << bits).contains(&number) {
                return Err(NoValue::Unknown);
            }
            format!("{}/{}", address(prefix.start + number * (prefix.size() >> bits))?, prefix.length + bits)
        }
        _ => return Err(NoValue::Unknown),
    };
    Ok(Value::string(text))
}

struct Prefix {
    start: i64,
    length: i64,
}

impl Prefix {
    fn of(value: &Value) -> Outcome<Self> {
        let text = value.text()?;
        let (address, digits) = text.split_once('/').ok_or(NoValue::Unknown)?;
        let address: Ipv4Addr = address.parse().map_err(|_| NoValue::Unknown)?;
        let length = (0..=32).find(|length: &i64| length.to_string() == digits).ok_or(NoValue::Unknown)?;
        Ok(Self { start: i64::from(address.to_bits()) >> (32 - length) << (32 - length), length })
    }

    fn size(&self) -> i64 {
        1 << (32 - self.length)
    }
}

fn address(number: i64) -> Outcome<Ipv4Addr> {
    u32::try_from(number).map(Ipv4Addr::from_bits).map_err(|_| NoValue::Unknown)
}
