//! Reading times as `datetime.strptime` and `fromisoformat` do, in the C locale.

use jiff::Span;
use jiff::civil::{Date, ISOWeekDate, Time, Weekday};
use jiff::tz::Offset;

use crate::error::{Error, Result};
use crate::python::regex::{self, Flags, Match, Regex};
use crate::template::term::Moment;

const DAYS: &str = "monday|tuesday|wednesday|thursday|friday|saturday|sunday";
const MONTHS: &str = "january|february|march|april|may|june|july|august|september|october|november|december";
const OFFSET: &str = r"[+-]\d\d(?::[0-5]\d(?::[0-5]\d)?|[0-5]\d(?:[0-5]\d)?)|(?-i:Z)";
const ISO_DATE: &str =
    r"(?P<Y>\d{4})(?P<dash>-?)(?:(?P<m>\d\d)(?P=dash)(?P<d>\d\d)|W(?P<V>\d\d)(?:(?P=dash)(?P<u>\d))?)";
const ISO_TIME: &str = r"(?P<H>\d\d)(?:(?P<colon>:?)(?P<M>\d\d)(?:(?P=colon)(?P<S>\d\d)(?:[.,](?P<f>\d+))?)?)?(?P<z>Z|[+-]\d\d(?::?\d\d){0,2})?";

pub fn strptime(text: &str, format: &str) -> Result<Moment> {
    let regex = regex::compile(&pattern(format)?, Flags { ignore_case: true, ..Flags::default() })
        .map_err(|_| Error::failed(format!("the format '{format}' has a field twice")))?;
    let found = regex.match_start(text)?.filter(|found| found.range().end == text.len());
    found
        .map(|found| Fields { regex: &regex, found })
        .and_then(|fields| fields.moment(fields.date()?))
        .ok_or_else(|| Error::failed(format!("the text does not fit the format '{format}'")))
}

pub fn from_iso_format(text: &str, with_time: bool) -> Result<Moment> {
    let time = if with_time { format!("(?:.{ISO_TIME})?") } else { String::new() };
    let regex = regex::compile(&format!(r"(?as)\A{ISO_DATE}{time}\Z"), Flags::default())?;
    let read = |fields: Fields<'_>| {
        let date = match fields.number("V") {
            Some(week) => iso_week(fields.number("Y")?, week, fields.number("u").unwrap_or(1))?,
            None => fields.date()?,
        };
        if with_time { fields.moment(date) } else { Some(Moment::date(date)) }
    };
    let moment = regex.search(text)?.and_then(|found| read(Fields { regex: &regex, found }));
    moment.ok_or_else(|| Error::failed("the text is not in the ISO format"))
}

fn pattern(format: &str) -> Result<String> {
    let short = |names: &str| names.split('|').map(|name| &name[..3]).collect::<Vec<_>>().join("|");
    let (mut out, mut characters) = (String::new(), format.chars().peekable());
    while let Some(character) = characters.next() {
        if character.is_whitespace() {
            while characters.next_if(|next| next.is_whitespace()).is_some() {}
            out += r"\s+";
            continue;
        }
        if character != '%' {
            out += &regex::escape(&character.to_string());
            continue;
        }
        let letter = characters.next().unwrap_or(' ');
        let choices = match letter {
            'c' | 'x' | 'X' | '%' => {
                out += &match letter {
                    'c' => pattern("%a %b %d %H:%M:%S %Y")?,
                    'x' => pattern("%m/%d/%y")?,
                    'X' => pattern("%H:%M:%S")?,
                    _ => "%".to_owned(),
                };
                continue;
            }
            'Y' | 'G' => r"\d{4}",
            'y' => r"\d\d",
            'm' | 'I' => "1[0-2]|0?[1-9]",
            'd' => r"3[01]|[12]\d|[0 ]?[1-9]",
            'j' => r"36[0-6]|3[0-5]\d|[12]\d\d|0?[1-9]\d|0{0,2}[1-9]",
            'H' => r"2[0-3]|[01]?\d",
            'M' => r"[0-5]?\d",
            'S' => r"6[01]|[0-5]?\d",
            'f' => "[0-9]{1,6}",
            'U' | 'W' | 'V' => r"5[0-3]|[0-4]?\d",
            'w' => "[0-6]",
            'u' => "[1-7]",
            'p' => "am|pm",
            'z' => OFFSET,
            'Z' => &zone_names(),
            'A' => DAYS,
            'a' => &short(DAYS),
            'B' => MONTHS,
            'b' => &short(MONTHS),
            _ => {
                return Err(Error::failed(format!("'%{letter}' cannot be read from text")).with_hint(
                    (letter == 's').then_some("write '%F %T' | strftime(seconds) | to_datetime"),
                ));
            }
        };
        out += &format!("(?P<{letter}>{choices})");
    }
    Ok(out)
}

/// UTC, and the controller's own zone in winter and in summer.
fn zone_names() -> String {
    let now = jiff::Zoned::now();
    let own = [1, 7].into_iter().filter_map(|month| now.with().month(month).day(1).build().ok());
    own.fold("utc|gmt".to_owned(), |names, time| {
        format!("{names}|{}", regex::escape(&time.strftime("%Z").to_string()))
    })
}

fn iso_week(year: i16, week: i16, day: i16) -> Option<Date> {
    let day = Weekday::from_monday_one_offset(day.try_into().ok()?).ok()?;
    Some(ISOWeekDate::new(year, week.try_into().ok()?, day).ok()?.date())
}

struct Fields<'a> {
    regex: &'a Regex,
    found: Match<'a>,
}

impl Fields<'_> {
    fn text(&self, name: &str) -> Option<&str> {
        self.found.group(self.regex.group_number(name)?)
    }

    fn number(&self, name: &str) -> Option<i16> {
        super::parse_int(self.text(name)?, 10)?.try_into().ok()
    }

    /// Counts from 1.
    fn place(&self, fields: [&str; 2], names: &str) -> Option<i16> {
        let given = fields.into_iter().find_map(|field| self.text(field))?.to_lowercase();
        (1..).zip(names.split('|')).find(|(_, name)| name.starts_with(&given)).map(|(place, _)| place)
    }

    /// What is missing comes from 1 January 1900. A weekday counts only with a week.
    fn date(&self) -> Option<Date> {
        let year =
            self.number("Y").or(self.number("y").map(|year| year + if year < 69 { 2000 } else { 1900 }));
        let sunday_last = self.number("w").map(|day| if day == 0 { 7 } else { day });
        let weekday = self.number("u").or(sunday_last).or_else(|| self.place(["a", "A"], DAYS));
        if let Some(iso_year) = self.number("G").filter(|_| year.is_none()) {
            return iso_week(iso_year, self.number("V")?, weekday?).filter(|_| self.text("j").is_none());
        }
        let new_year = Date::new(year.unwrap_or(1900), 1, 1).ok().filter(|date| date.year() > 0)?;
        let (week, starts_on_sunday) = (self.number("U").or(self.number("W")), self.text("U").is_some());
        if week.is_none() && self.text("V").is_some() {
            return None;
        }
        let by_week = week.zip(weekday).map(|(week, weekday)| {
            let in_week = |day: i16| if starts_on_sunday { day % 7 } else { day - 1 };
            let first = in_week(new_year.weekday().to_monday_one_offset().into());
            in_week(weekday) + if week == 0 { -first } else { (7 - first) % 7 + 7 * (week - 1) }
        });
        if let Some(days) = self.number("j").map(|day| day - 1).or(by_week) {
            return new_year.checked_add(Span::new().days(days)).ok();
        }
        let month = self.number("m").or_else(|| self.place(["b", "B"], MONTHS)).unwrap_or(1);
        Date::new(new_year.year(), month as i8, self.number("d").unwrap_or(1) as i8).ok()
    }

    fn moment(&self, date: Date) -> Option<Moment> {
        let afternoon =
            if self.text("p").is_some_and(|half| half.eq_ignore_ascii_case("pm")) { 12 } else { 0 };
        let hour = self.number("H").or(self.number("I").map(|hour| hour % 12 + afternoon));
        let [hour, minute, second] =
            [hour, self.number("M"), self.number("S")].map(|part| part.unwrap_or(0) as i8);
        let nanosecond = format!("{:0<9.6}", self.text("f").unwrap_or_default()).parse().ok()?;
        let offset = match self.text("z") {
            Some(text) => Some(offset(text)?),
            None => None,
        };
        Some(Moment {
            offset,
            ..Moment::naive(date.to_datetime(Time::new(hour, minute, second, nanosecond).ok()?))
        })
    }
}

fn offset(text: &str) -> Option<Offset> {
    let digits: Vec<i32> =
        text.bytes().filter(u8::is_ascii_digit).map(|digit| i32::from(digit - b'0')).collect();
    let seconds: i32 = digits
        .as_chunks()
        .0
        .iter()
        .zip([3600, 60, 1])
        .map(|([tens, ones], unit)| (tens * 10 + ones) * unit)
        .sum();
    Offset::from_seconds(if text.starts_with('-') { -seconds } else { seconds })
        .ok()
        .filter(|_| seconds < 86_400)
}
