//! Reading and writing times.

use jiff::Timestamp;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;

use crate::error::{Error, Result};
use crate::python::regex::{self, Flags};
use crate::template::call::{Call, Function};
use crate::template::python::{parse_float, strftime};
use crate::template::term::{Moment, Term};

pub const FILTERS: &[(&str, Function)] = &[("to_datetime", to_datetime), ("strftime", format_time)];

fn format_time(format: &Term, call: &Call<'_>) -> Result<Term> {
    let [second, utc] = call.bind(["second", "utc"])?;
    let timestamp = match second.given() {
        None => Timestamp::now(),
        Some(second) => {
            let second = second.as_str().and_then(parse_float).map_or_else(|| second.float(), Ok)?;
            Timestamp::from_second(second.floor() as i64)
                .map_err(|_| Error::failed("the time is out of range"))?
        }
    };
    let zone = if utc.flag(false)? { TimeZone::UTC } else { TimeZone::system() };
    // This is the C library's strftime, which has no `%f`.
    Ok(strftime(&format.string()?.replace("%f", "%%f"), &timestamp.to_zoned(zone), true).into())
}

fn to_datetime(input: &Term, call: &Call<'_>) -> Result<Term> {
    let [format] = call.bind(["format"])?;
    let format = format.string_or("%Y-%m-%d %H:%M:%S")?;
    parse(input.string()?, format)?
        .map(Term::Moment)
        .ok_or_else(|| Error::failed(format!("the text does not fit the format '{format}'")))
}

fn parse(text: &str, format: &str) -> Result<Option<Moment>> {
    let replace = |text: &str, pattern, new| {
        Ok::<_, Error>(regex::compile(pattern, Flags::default())?.substitute(text, new, 0)?.0)
    };
    let mut text = text.to_owned();
    // jiff reads neither zone names nor the offsets `Z` and `+01:00`.
    if format.contains("%Z") {
        text = replace(&text, "(?i)UTC|GMT", "UTC")?;
    }
    if format.contains("%z") {
        text = replace(&replace(&text, r"(?<=\d)Z", "+0000")?, r"([+-]\d\d):(\d\d)(?!:)", r"\1\2")?;
    }
    let format = [("%Z", "UTC"), ("%c", "%a %b %d %H:%M:%S %Y"), ("%x", "%m/%d/%y"), ("%X", "%H:%M:%S")]
        .iter()
        .fold(format.to_owned(), |format, (field, meaning)| format.replace(field, meaning));
    Ok(BrokenDownTime::parse(format, text).ok().and_then(complete))
}

/// Python fills missing fields from 1 January 1900, and does not check the weekday.
fn complete(mut time: BrokenDownTime) -> Option<Moment> {
    time.set_year(time.year().or(Some(1900))).ok()?;
    if time.day_of_year().is_none() {
        time.set_month(time.month().or(Some(1))).ok()?;
        time.set_day(time.day().or(Some(1))).ok()?;
    }
    time.set_weekday(None);
    time.set_hour(time.hour().or(Some(0))).ok()?;
    time.set_minute(time.minute().or(Some(0))).ok()?;
    Some(Moment { offset: time.offset(), ..Moment::naive(time.to_datetime().ok()?) })
}
