//! Edits one section of an INI text, and leaves every other line as it is.

use std::ops::Range;

const BLANKS: [char; 2] = [' ', '\t'];

/// Which section to edit.
#[derive(Default)]
pub struct Section<'a> {
    /// Empty for the lines before the first header.
    pub name: &'a str,
    /// Picks among sections of one name: each option must be there, with one of its values if it has any.
    pub having: Vec<(&'a str, Vec<&'a str>)>,
}

#[derive(Clone, Copy, Default)]
pub struct Style {
    /// Other values of the option go.
    pub exclusive: bool,
    pub spaced: bool,
    /// A line that differs only in its spaces stays.
    pub ignore_spaces: bool,
    pub allow_no_value: bool,
    /// A commented-out option is taken over.
    pub uncomment: bool,
}

/// What an edit did, in the words of `ini_file`'s `msg`.
pub type Report = Option<&'static str>;

pub struct Ini {
    lines: Vec<String>,
}

struct Setting<'a> {
    commented: bool,
    value: &'a str,
}

fn setting<'a>(line: &'a str, option: &str) -> Option<Setting<'a>> {
    let line = line.trim_start_matches(BLANKS);
    let read = |text: &'a str, commented| {
        let rest = text.strip_prefix(option)?.trim_start_matches(BLANKS);
        let value = if rest.is_empty() { rest } else { rest.strip_prefix('=')? };
        Some(Setting { commented, value: value.trim_start_matches(BLANKS) })
    };
    let uncommented = line.strip_prefix(['#', ';']).map(|rest| rest.trim_start_matches(BLANKS));
    uncommented.and_then(|text| read(text, true)).or_else(|| read(line, false))
}

fn is_header_of(line: &str, name: &str) -> bool {
    let after_name = line.strip_prefix('[').and_then(|rest| rest.trim_start().strip_prefix(name.trim()));
    after_name.is_some_and(|rest| rest.trim_start().starts_with(']'))
}

fn says_something(line: &str) -> bool {
    line.trim_start_matches(BLANKS).starts_with(|first| first != '#' && first != ';')
}

impl Style {
    fn line(self, option: &str, value: Option<&str>) -> String {
        match value {
            Some(value) if self.spaced => format!("{option} = {value}"),
            Some(value) => format!("{option}={value}"),
            None => option.to_owned(),
        }
    }

    /// Makes `line` set `option` to `value`, and tells whether that changed it.
    fn rewrite(self, line: &mut String, option: &str, value: Option<&str>) -> bool {
        let wanted = self.line(option, value);
        let equivalent = |old: Setting| !old.commented && old.value == value.unwrap_or("");
        let stays = *line == wanted || (self.ignore_spaces && setting(line, option).is_some_and(equivalent));
        if !stays {
            *line = wanted;
        }
        !stays
    }
}

impl Ini {
    pub fn parse(text: &str) -> Self {
        // As in Ansible, a new file starts with an empty line.
        let text = if text.is_empty() { "\n" } else { text };
        Self { lines: text.lines().map(str::to_owned).collect() }
    }

    pub fn text(&self) -> String {
        self.lines.iter().flat_map(|line| [line, "\n"]).collect()
    }

    pub fn has(&self, section: &Section) -> bool {
        self.find(section).is_some()
    }

    /// The lines of a section, without its header.
    fn find(&self, section: &Section) -> Option<Range<usize>> {
        let body_from = |start: usize| {
            start..start + self.lines.iter().skip(start).take_while(|line| !line.starts_with('[')).count()
        };
        let headers = (1..).zip(&self.lines).filter(|(_, line)| is_header_of(line, section.name));
        let starts = if section.name.is_empty() { vec![0] } else { headers.map(|(next, _)| next).collect() };
        starts.into_iter().map(body_from).find(|body| {
            section.having.iter().all(|(option, values)| {
                let mut settings = self.lines[body.clone()].iter().filter_map(|line| setting(line, option));
                settings.any(|found| values.is_empty() || values.contains(&found.value))
            })
        })
    }

    /// Gives `option` each of `values`, which hold no duplicates. Without an option, only adds the section.
    pub fn set(&mut self, section: &Section, option: Option<&str>, values: &[&str], style: Style) -> Report {
        let Some(range) = self.find(section) else {
            return Some(self.add_section(section, option, values, style));
        };
        let option = option?;
        let mut missing: Vec<_> = values.iter().copied().map(Some).collect();
        if values.is_empty() && style.allow_no_value {
            missing.push(None);
        }
        let mut body = self.lines[range.clone()].to_vec();
        let mut edited = false;

        // Lines that have a wanted value keep it. The option's other lines are spare.
        let mut spare = Vec::new();
        for (index, line) in body.iter_mut().enumerate() {
            let Some(found) = setting(line, option).filter(|found| style.uncomment || !found.commented)
            else {
                continue;
            };
            match missing.iter().position(|wanted| wanted.is_none_or(|value| value == found.value)) {
                Some(place) => {
                    let value =
                        missing.remove(place).filter(|value| !(style.allow_no_value && value.is_empty()));
                    edited |= style.rewrite(line, option, value);
                }
                None => spare.push(index),
            }
        }
        if style.exclusive && !style.allow_no_value {
            let (reused, surplus) = spare.split_at(spare.len().min(missing.len()));
            for (&index, value) in reused.iter().zip(missing.drain(..reused.len())) {
                edited |= style.rewrite(&mut body[index], option, value);
            }
            for &index in surplus.iter().rev() {
                body.remove(index);
                edited = true;
            }
        }

        let end = body.iter().rposition(|line| says_something(line)).map_or(0, |last| last + 1);
        body.splice(end..end, missing.iter().map(|value| style.line(option, *value)));
        self.lines.splice(range, body);
        if missing.is_empty() { edited.then_some("option changed") } else { Some("option added") }
    }

    fn add_section(
        &mut self,
        section: &Section,
        option: Option<&str>,
        values: &[&str],
        style: Style,
    ) -> &'static str {
        self.lines.push(format!("[{}]", section.name));
        let mut add = |option: &str, values: &[&str]| {
            self.lines.extend(values.iter().map(|value| style.line(option, Some(value))));
            if values.is_empty() && style.allow_no_value {
                self.lines.push(option.to_owned());
            }
        };
        let mut values = values.to_vec();
        for (required, its_values) in &section.having {
            if Some(*required) != option {
                add(required, its_values);
            } else if !style.exclusive {
                let further: Vec<_> = its_values.iter().filter(|value| !values.contains(value)).collect();
                values.extend(further);
            }
        }
        let Some(option) = option else { return "only section added" };
        add(option, &values);
        "section and option added"
    }

    /// Removes the settings of `option` that have one of `values`, or all of them for `None`.
    pub fn remove_option(&mut self, section: &Section, option: &str, values: Option<&[&str]>) -> Report {
        let range = self.find(section)?;
        let goes =
            |found: Setting| !found.commented && values.is_none_or(|values| values.contains(&found.value));
        let removed = self.lines.extract_if(range, |line| setting(line, option).is_some_and(goes)).count();
        (removed > 0).then_some("option changed")
    }

    pub fn remove_section(&mut self, section: &Section) -> Report {
        let body = self.find(section)?;
        let removed = self.lines.drain(body.start.saturating_sub(1)..body.end).count();
        (removed > 0).then_some("section removed")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const USUAL: Style =
        Style { exclusive: true, spaced: true, ignore_spaces: false, allow_no_value: false, uncomment: true };

    #[test]
    fn sets_values_once() {
        let shared = Style { exclusive: false, ..USUAL };
        for (before, name, values, style, after) in [
            ("", "s", &["1"][..], USUAL, "\n[s]\nk = 1\n"),
            ("[s]\n;k=0\nkey=5\n", "s", &["1"], USUAL, "[s]\nk = 1\nkey=5\n"),
            ("[s]\nk=1\nk=2\nk=3\n", "s", &["3", "4"], USUAL, "[s]\nk = 4\nk = 3\n"),
            ("[ s ]\nk = 1\n\n# t\n[t]\n", "s", &["2"], shared, "[ s ]\nk = 1\nk = 2\n\n# t\n[t]\n"),
            ("# top\n[s]\nk = 1\n", "", &["2"], USUAL, "k = 2\n# top\n[s]\nk = 1\n"),
            ("[s]\nk=1\n", "s", &[], Style { allow_no_value: true, ..USUAL }, "[s]\nk\n"),
        ] {
            let section = Section { name, ..Section::default() };
            let mut ini = Ini::parse(before);
            assert!(ini.set(&section, Some("k"), values, style).is_some());
            assert_eq!(ini.text(), after);
            assert_eq!(ini.set(&section, Some("k"), values, style), None, "{after}");
        }
    }

    #[test]
    fn picks_among_sections_of_one_name() {
        let mut ini = Ini::parse("[peer]\nid = a\n[peer]\nid = b\n[end]\n");
        ini.remove_section(&Section { name: "peer", having: vec![("id", vec!["b"])] });
        assert_eq!(ini.text(), "[peer]\nid = a\n[end]\n");
    }
}
