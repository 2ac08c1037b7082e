//! Reading and writing times.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::error::{Error, Result};
use crate::template::call::{Call, Function};
use crate::template::python::{parse_float, strftime, strptime};
use crate::template::term::Term;

pub const FILTERS: &[(&str, Function)] = &[("to_datetime", to_datetime), ("strftime", format_time)];

fn format_time(format: &Term, call: &Call<'_>) -> Result<Term> {
    let [second, utc] = call.bind(["second", "utc"])?;
    let timestamp = match second.given() {
        None => Timestamp::now(),
        Some(second) => {
            let second = second.as_str().and_then(parse_float).map_or_else(|| second.float(), Ok)?;
            Timestamp::from_second(second.floor() as i64)
                .ok()
                .filter(|_| second.is_finite())
                .ok_or_else(|| Error::failed("the time is out of range"))?
        }
    };
    let utc = utc.flag(false)?;
    let zone = if utc { TimeZone::UTC } else { TimeZone::system() };
    let own = |letter| (utc && letter == 'Z').then(|| "GMT".to_owned());
    Ok(strftime(format.string()?, &timestamp.to_zoned(zone), &own).into())
}

fn to_datetime(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [format] = call.bind(["format"])?;
    strptime(input.string()?, format.string_or("%Y-%m-%d %H:%M:%S")?).map(Term::Moment)
}
