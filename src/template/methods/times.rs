//! Methods and attributes of dates, times and their differences.

use jiff::civil::{DateTime, Time};
use jiff::tz::{Offset, TimeZone};

use crate::error::{Context, Result};
use crate::template::call::{Call, Function};
use crate::template::python::strftime;
use crate::template::term::{Moment, Span, Term};

const FIELDS: [&str; 7] = ["year", "month", "day", "hour", "minute", "second", "microsecond"];

pub const MOMENT_METHODS: &[(&str, Function)] = &[
    ("strftime", |time, call| format_moment(&moment(time)?, call.only("format")?.string()?).map(Term::from)),
    ("isoformat", isoformat),
    ("ctime", |time, call| call.bare(format_moment(&moment(time)?, "%c")?)),
    ("timestamp", |time, call| call.bare(moment(time)?.zoned()?.timestamp().as_microsecond() as f64 / 1e6)),
    ("weekday", |time, call| call.bare(moment(time)?.civil.weekday().to_monday_zero_offset())),
    ("isoweekday", |time, call| call.bare(moment(time)?.civil.weekday().to_monday_one_offset())),
    ("isocalendar", |time, call| {
        let week = moment(time)?.civil.iso_week_date();
        call.bare(Term::tuple(vec![
            week.year().into(),
            week.week().into(),
            week.weekday().to_monday_one_offset().into(),
        ]))
    }),
    ("date", |time, call| {
        let civil = moment(time)?.civil.date().to_datetime(Time::midnight());
        call.bare(Term::Moment(Moment { civil, offset: None, is_date: true }))
    }),
    ("astimezone", |time, call| {
        let local = moment(time)?.zoned()?.with_time_zone(TimeZone::system());
        call.bare(Term::Moment(Moment { offset: Some(local.offset()), ..Moment::naive(local.datetime()) }))
    }),
    ("replace", replace),
];

pub const SPAN_METHODS: &[(&str, Function)] = &[("total_seconds", |span, call| match span {
    Term::Span(span) => call.bare(span.microseconds as f64 / 1e6),
    other => Err(other.mismatch("a timedelta")),
})];

fn moment(term: &Term) -> Result<Moment> {
    match term {
        Term::Moment(moment) => Ok(*moment),
        other => Err(other.mismatch("a date or time")),
    }
}

fn fields(moment: &Moment) -> [i32; 7] {
    let civil = moment.civil;
    let [month, day, hour, minute, second] =
        [civil.month(), civil.day(), civil.hour(), civil.minute(), civil.second()].map(i32::from);
    [civil.year().into(), month, day, hour, minute, second, moment.microsecond()]
}

pub fn moment_field(moment: &Moment, name: &str) -> Option<Term> {
    let count = if moment.is_date { 3 } else { FIELDS.len() };
    FIELDS
        .iter()
        .zip(fields(moment))
        .take(count)
        .find(|(known, _)| **known == name)
        .map(|(_, value)| value.into())
}

pub fn span_field(span: Span, name: &str) -> Option<Term> {
    let (days, seconds, microseconds) = span.parts();
    match name {
        "days" => Some(days.into()),
        "seconds" => Some(seconds.into()),
        "microseconds" => Some(microseconds.into()),
        _ => None,
    }
}

pub fn format_moment(moment: &Moment, format: &str) -> Result<String> {
    // Finding the local zone is slow, and only `%s` depends on it.
    let offset = moment.offset.or((!format.contains("%s")).then_some(Offset::UTC));
    Ok(strftime(format, &Moment { offset, ..*moment }.zoned()?, moment.offset.is_some()))
}

fn isoformat(time: &Term, call: &Call<'_>) -> Result<Term> {
    let [separator, precision] = call.bind(["sep", "timespec"])?;
    let moment = moment(time)?;
    let separator = separator.string_or("T")?.chars().next().unwrap_or('T');
    let choices = ["auto", "hours", "minutes", "seconds", "milliseconds", "microseconds"];
    let length = match precision.choice(&choices)? {
        "auto" => return Ok(moment.iso(separator).into()),
        "hours" => 2,
        "minutes" => 5,
        "seconds" => 8,
        "milliseconds" => 12,
        _ => 15,
    };
    let clock = format_moment(&moment, "%H:%M:%S.%f")?;
    let zone = moment.iso('T').split_off(Moment { offset: None, ..moment }.iso('T').len());
    Ok(format!("{}{separator}{}{zone}", moment.civil.date(), &clock[..length]).into())
}

fn replace(time: &Term, call: &Call<'_>) -> Result<Term> {
    let mut call = call.clone();
    let (mut moment, zone) = (moment(time)?, call.take("tzinfo"));
    zone.unsupported()?;
    moment.offset = moment.offset.filter(|_| zone.term.is_none());
    let mut values = fields(&moment);
    for (value, argument) in values.iter_mut().zip(call.bind(FIELDS)?) {
        *value = argument.optional_int()?.map_or(*value, |given| i32::try_from(given).unwrap_or(i32::MAX));
    }
    let [year, .., microsecond] = values;
    let [_, month, day, hour, minute, second, _] = values.map(|value| i8::try_from(value).unwrap_or(i8::MAX));
    let year = i16::try_from(year).unwrap_or(i16::MAX);
    let civil = DateTime::new(year, month, day, hour, minute, second, microsecond.saturating_mul(1000));
    Ok(Term::Moment(Moment { civil: civil.context("the time is not valid")?, ..moment }))
}
