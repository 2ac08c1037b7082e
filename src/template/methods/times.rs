//! Methods and attributes of dates, times and their differences.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, ISOWeekDate, Weekday};
use jiff::tz::{Offset, TimeZone};

use super::Methods;
use crate::error::{Context, Error, Result};
use crate::files::encoding::require_utf8;
use crate::template::call::{Argument, Call};
use crate::template::python::{from_iso_format, strftime, strptime};
use crate::template::term::{List, ListKind, Moment, MomentKind, Span, Term};

const FIELDS: [&str; 7] = ["year", "month", "day", "hour", "minute", "second", "microsecond"];
const TIME_TUPLE: &[&str] =
    &["tm_year", "tm_mon", "tm_mday", "tm_hour", "tm_min", "tm_sec", "tm_wday", "tm_yday", "tm_isdst"];
const FIRST_DAY: Date = Date::constant(1, 1, 1);
const OUT_OF_RANGE: &str = "the time is out of range";

const OF_ALL: Methods = &[
    ("strftime", |time, call| format_moment(&moment(time)?, call.only("format")?.string()?).map(Term::from)),
    ("isoformat", isoformat),
    ("replace", replace),
    ("fromisoformat", |like, call| {
        let (text, kind) = (call.only("date_string")?, moment(like)?.kind);
        let day = if kind == MomentKind::Time { "1900-01-01T" } else { "" };
        alike(like, from_iso_format(&[day, text.string()?].concat(), kind != MomentKind::Date)?)
    }),
];

const OF_DAYS: Methods = &[
    ("ctime", |time, call| {
        let moment = moment(time)?;
        call.bare(format!("{} {:04}", format_moment(&moment, "%a %b %e %T")?, moment.civil.year()))
    }),
    ("weekday", |time, call| call.bare(moment(time)?.civil.weekday().to_monday_zero_offset())),
    ("isoweekday", |time, call| call.bare(moment(time)?.civil.weekday().to_monday_one_offset())),
    ("isocalendar", |time, call| {
        let week = moment(time)?.civil.iso_week_date();
        let items =
            vec![week.year().into(), week.week().into(), week.weekday().to_monday_one_offset().into()];
        call.bare(Term::List(List::new(
            ListKind::Named("IsoCalendarDate", &["year", "week", "weekday"]),
            items,
        )))
    }),
    ("timetuple", |time, call| call.bare(time_tuple(&moment(time)?, -1))),
    ("toordinal", |time, call| {
        call.bare(moment(time)?.civil.date().duration_since(FIRST_DAY).as_hours() / 24 + 1)
    }),
    ("today", |like, call| call.bare(alike(like, Moment::local(Timestamp::now()))?)),
    ("fromtimestamp", |like, call| {
        let [seconds, zone] = call.bind(["timestamp", "tz"])?;
        alike(like, seen_from(timestamp(seconds.required()?)?, &zone)?)
    }),
    ("fromordinal", |like, call| {
        let days = i64::try_from(call.only("ordinal")?.int()?.saturating_sub(1)).context(OUT_OF_RANGE)?;
        let date = jiff::Span::new().try_days(days).and_then(|days| FIRST_DAY.checked_add(days));
        alike(like, Moment::naive(date.context(OUT_OF_RANGE)?.into()))
    }),
    ("fromisocalendar", |like, call| {
        let [year, week, day] = call.bind(["year", "week", "day"])?;
        let day = Weekday::from_monday_one_offset(narrow(day.int()?)?).context(OUT_OF_RANGE)?;
        let week = ISOWeekDate::new(narrow(year.int()?)?, narrow(week.int()?)?, day).context(OUT_OF_RANGE)?;
        alike(like, Moment::naive(week.date().into()))
    }),
];

const OF_CLOCKS: Methods = &[
    ("utcoffset", |time, call| call.bare(moment(time)?.utc_offset().map(Term::Span))),
    ("tzname", |time, call| call.bare(moment(time)?.zone_name())),
    ("dst", |_, call| call.bare(Term::None)),
];

const OF_DATETIMES: Methods = &[
    ("timestamp", |time, call| call.bare(moment(time)?.zoned()?.timestamp().as_microsecond() as f64 / 1e6)),
    ("date", |time, call| call.bare(Term::Moment(Moment::date(moment(time)?.civil.date())))),
    ("time", |time, call| call.bare(Term::Moment(Moment::naive(moment(time)?.civil).time()))),
    ("timetz", |time, call| call.bare(Term::Moment(moment(time)?.time()))),
    ("utctimetuple", |time, call| {
        let moment = moment(time)?;
        let instant =
            moment.offset.unwrap_or(Offset::UTC).to_timestamp(moment.civil).context(OUT_OF_RANGE)?;
        call.bare(time_tuple(&Moment::naive(Offset::UTC.to_datetime(instant)), 0))
    }),
    ("astimezone", |time, call| {
        let ([zone], instant) = (call.bind(["tz"])?, moment(time)?.zoned()?.timestamp());
        let local = || Moment {
            offset: Some(TimeZone::system().to_offset(instant)),
            is_local: true,
            ..Moment::local(instant)
        };
        alike(time, if zone.given().is_some() { seen_from(instant, &zone)? } else { local() })
    }),
    ("now", |like, call| {
        let [zone] = call.bind(["tz"])?;
        alike(like, seen_from(Timestamp::now(), &zone)?)
    }),
    ("utcnow", |_, call| call.bare(Term::Moment(Moment::naive(Offset::UTC.to_datetime(Timestamp::now()))))),
    ("utcfromtimestamp", |like, call| {
        alike(like, Moment::naive(Offset::UTC.to_datetime(timestamp(&call.only("timestamp")?)?)))
    }),
    ("strptime", |_, call| {
        let [text, format] = call.bind(["date_string", "format"])?;
        strptime(text.string()?, format.string()?).map(Term::Moment)
    }),
    ("combine", |like, call| {
        let [day, clock, zone] = call.bind(["date", "time", "tzinfo"])?;
        let (day, clock) = (moment(day.required()?)?, moment(clock.required()?)?);
        if day.kind == MomentKind::Time || clock.kind != MomentKind::Time {
            return Err(Error::failed("it takes a date and a time"));
        }
        let civil = day.civil.date().to_datetime(clock.civil.time());
        alike(like, with_zone(Moment { civil, kind: MomentKind::DateTime, ..clock }, &zone)?)
    }),
];

pub const SPAN_METHODS: Methods = &[("total_seconds", |span, call| match span {
    Term::Span(span) => call.bare(span.microseconds as f64 / 1e6),
    other => Err(other.mismatch("a timedelta")),
})];

pub const ZONE_METHODS: Methods = &[
    ("utcoffset", |zone, call| {
        call.only("dt").and(zone_of(zone)).map(|zone| zone.utc_offset().map(Term::Span).into())
    }),
    ("tzname", |zone, call| call.only("dt").and(zone_of(zone)).map(|zone| zone.zone_name().into())),
    ("dst", |_, call| call.only("dt").map(|_| Term::None)),
];

pub fn moment_methods(kind: MomentKind) -> &'static [Methods] {
    match kind {
        MomentKind::Date => &[OF_ALL, OF_DAYS],
        MomentKind::Time => &[OF_ALL, OF_CLOCKS],
        MomentKind::DateTime => &[OF_ALL, OF_DAYS, OF_CLOCKS, OF_DATETIMES],
    }
}

pub fn moment_field(moment: &Moment, name: &str) -> Option<Term> {
    let (is_date, like) = (moment.kind == MomentKind::Date, Term::Moment(*moment));
    match name {
        "tzinfo" if !is_date => Some(moment.offset.map(|_| Term::Zone(*moment)).into()),
        "fold" if !is_date => Some(Term::Int(0)),
        "resolution" => Some(Term::Span(if is_date { Span::DAY } else { Span { microseconds: 1 } })),
        "min" => alike(&like, Moment::naive(FIRST_DAY.into())).ok(),
        "max" => alike(&like, Moment::naive(DateTime::MAX)).ok(),
        _ => {
            let place = FIELDS.iter().position(|known| *known == name)?;
            has_field(moment.kind, place).then(|| fields(moment)[place].into())
        }
    }
}

pub fn span_field(span: Span, name: &str) -> Option<Term> {
    let (days, seconds, microseconds) = span.parts();
    match name {
        "days" => Some(days.into()),
        "seconds" => Some(seconds.into()),
        "microseconds" => Some(microseconds.into()),
        "resolution" => Some(Term::Span(Span { microseconds: 1 })),
        _ => None,
    }
}

pub fn zone_field(zone: &Moment, name: &str) -> Option<Term> {
    (name == "utc").then_some(Term::Zone(Moment { offset: Some(Offset::UTC), is_local: false, ..*zone }))
}

pub fn format_moment(moment: &Moment, format: &str) -> Result<String> {
    // The C library takes every time as local. Finding that zone is slow, and only `%s` depends on it.
    let offset = (!format.contains("%s")).then_some(Offset::UTC);
    let own = |letter| match letter {
        'f' => Some(format!("{:06}", moment.microsecond())),
        'z' => Some(moment.offset_text().replace(':', "")),
        'Z' => Some(moment.zone_name().unwrap_or_default()),
        _ => None,
    };
    let civil = moment.civil.with().subsec_nanosecond(0).build().context(OUT_OF_RANGE)?;
    Ok(strftime(require_utf8(format)?, &Moment { civil, offset, ..*moment }.zoned()?, &own))
}

fn moment(term: &Term) -> Result<Moment> {
    match term {
        Term::Moment(moment) => Ok(*moment),
        other => Err(other.mismatch("a date or time")),
    }
}

fn zone_of(term: &Term) -> Result<Moment> {
    match term {
        Term::Zone(moment) => Ok(*moment),
        other => Err(other.mismatch("a timezone")),
    }
}

/// `made` as the same type as `like`.
fn alike(like: &Term, made: Moment) -> Result<Term> {
    if made.civil.year() < 1 {
        return Err(Error::failed(OUT_OF_RANGE));
    }
    Ok(Term::Moment(match moment(like)?.kind {
        MomentKind::Date => Moment::date(made.civil.date()),
        MomentKind::Time => made.time(),
        MomentKind::DateTime => made,
    }))
}

fn narrow<T: TryFrom<i128>>(number: i128) -> Result<T> {
    number.try_into().map_err(|_| Error::failed(OUT_OF_RANGE))
}

fn timestamp(seconds: &Term) -> Result<Timestamp> {
    let seconds = seconds.float()?;
    let microseconds = (seconds.trunc() as i64)
        .saturating_mul(1_000_000)
        .saturating_add((seconds.fract() * 1e6).round_ties_even() as i64);
    Timestamp::from_microsecond(microseconds)
        .ok()
        .filter(|_| seconds.is_finite())
        .ok_or_else(|| Error::failed(OUT_OF_RANGE))
}

/// An instant in a zone or, without one, as plain local time.
fn seen_from(instant: Timestamp, zone: &Argument) -> Result<Moment> {
    match zone.given().map(zone_of).transpose()?.and_then(|zone| zone.offset) {
        Some(offset) => with_zone(Moment::naive(offset.to_datetime(instant)), zone),
        None => Ok(Moment::local(instant)),
    }
}

/// The same clock in another zone. `none` takes the zone away.
fn with_zone(moment: Moment, zone: &Argument) -> Result<Moment> {
    let Moment { offset, is_local, .. } = match &zone.term {
        None => moment,
        Some(Term::None) => Moment::naive(moment.civil),
        Some(zone) => zone_of(zone)?,
    };
    Ok(Moment { offset, is_local, ..moment })
}

fn has_field(kind: MomentKind, place: usize) -> bool {
    kind == MomentKind::DateTime || (kind == MomentKind::Date) == (place < 3)
}

fn fields(moment: &Moment) -> [i128; 7] {
    let civil = moment.civil;
    let [month, day, hour, minute, second] =
        [civil.month(), civil.day(), civil.hour(), civil.minute(), civil.second()].map(i128::from);
    [civil.year().into(), month, day, hour, minute, second, moment.microsecond().into()]
}

fn time_tuple(moment: &Moment, summer_time: i128) -> Term {
    let rest = [
        moment.civil.weekday().to_monday_zero_offset().into(),
        moment.civil.day_of_year().into(),
        summer_time,
    ];
    let items = fields(moment).into_iter().take(6).chain(rest).map(Term::Int);
    Term::List(List::new(ListKind::Named("struct_time", TIME_TUPLE), items.collect()))
}

fn isoformat(time: &Term, call: &Call<'_>) -> Result<Term> {
    let moment = moment(time)?;
    let (day, precision) = match moment.kind {
        MomentKind::Date => return call.bare(moment.iso('T')),
        MomentKind::Time => call.bind(["timespec"]).map(|[precision]| (String::new(), precision))?,
        MomentKind::DateTime => {
            let [separator, precision] = call.bind(["sep", "timespec"])?;
            let separator: char = separator.string_or("T")?.parse().context("'sep' must be one character")?;
            (format!("{}{separator}", moment.civil.date()), precision)
        }
    };
    let length =
        match precision.choice(&["auto", "hours", "minutes", "seconds", "milliseconds", "microseconds"])? {
            "hours" => 2,
            "minutes" => 5,
            "seconds" => 8,
            "auto" if moment.microsecond() == 0 => 8,
            "milliseconds" => 12,
            _ => 15,
        };
    let clock = moment.civil.strftime("%H:%M:%S.%6f").to_string();
    Ok(format!("{day}{}{}", &clock[..length], moment.offset_text()).into())
}

fn replace(time: &Term, call: &Call<'_>) -> Result<Term> {
    let (mut moment, mut call) = (moment(time)?, call.clone());
    if moment.kind != MomentKind::Date {
        moment = with_zone(moment, &call.take("tzinfo"))?;
    }
    let mut values = fields(&moment);
    for (place, argument) in
        call.bind(FIELDS)?.iter().enumerate().filter(|(_, argument)| argument.term.is_some())
    {
        if !has_field(moment.kind, place) {
            return Err(Error::failed(format!("a {} has no {}", time.type_name(), FIELDS[place])));
        }
        values[place] = argument.int()?;
    }
    let [year, month, day, hour, minute, second, microsecond] = values;
    let [month, day, hour, minute, second] = [month, day, hour, minute, second].map(narrow::<i8>);
    let civil = DateTime::new(
        narrow(year)?,
        month?,
        day?,
        hour?,
        minute?,
        second?,
        narrow(microsecond.saturating_mul(1000))?,
    );
    alike(time, Moment { civil: civil.context("the time is not valid")?, ..moment })
}
