//! `.env` files as people write them for a shell or for Docker Compose.

use std::iter::Peekable;
use std::path::Path;
use std::str::Chars;

use crate::error::{Error, Position, Result, Source};

/// The assignments in `text`, in order. Errors name the line and never quote it.
///
/// Only `${NAME}` and `${NAME:-default}` are expanded: a bare `$` is usually part of a password.
pub fn parse(text: &str, path: &Path) -> Result<Vec<(String, String)>> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let mut reader = Reader { rest: text.chars().peekable(), line: 1, assignments: Vec::new() };
    loop {
        reader.take_while(char::is_whitespace);
        let line = reader.line;
        match reader.rest.peek() {
            None => return Ok(reader.assignments),
            Some('#') => drop(reader.take_while(|character| character != '\n')),
            Some(_) => reader.assignment().map_err(|problem| {
                Error::parse(format!("{}, line {line}: {problem}", path.display())).at(&Position::new(
                    &Source::secret(path),
                    line,
                    1,
                ))
            })?,
        }
    }
}

struct Reader<'a> {
    rest: Peekable<Chars<'a>>,
    line: u32,
    assignments: Vec<(String, String)>,
}

impl Reader<'_> {
    fn next_if(&mut self, wanted: impl Fn(char) -> bool) -> Option<char> {
        let character = self.rest.next_if(|character| wanted(*character))?;
        self.line += u32::from(character == '\n');
        Some(character)
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> String {
        std::iter::from_fn(|| self.next_if(&wanted)).collect()
    }

    fn blanks(&mut self) -> String {
        self.take_while(|character| character.is_whitespace() && character != '\n')
    }

    fn name(&mut self) -> String {
        self.take_while(|character| character.is_ascii_alphanumeric() || "_.-".contains(character))
    }

    fn assignment(&mut self) -> Result<(), &'static str> {
        let mut name = self.name();
        self.blanks();
        if name == "export" && self.rest.peek() != Some(&'=') {
            name = self.name();
            self.blanks();
            let is_known = self.assignments.iter().any(|(known, _)| *known == name);
            if is_known && matches!(self.rest.peek(), None | Some('\n')) {
                return Ok(());
            }
        }
        if name.is_empty() || self.next_if(|character| character == '=').is_none() {
            return Err("expected NAME=value");
        }
        let spaced = !self.blanks().is_empty();
        let value = match self.rest.peek() {
            Some('#') if spaced => String::new(),
            Some('\'' | '"') => self.quoted()?,
            Some('‘' | '“') => return Err("the value is in typographic quotes; retype them as ' or \""),
            _ => self.bare()?,
        };
        self.blanks();
        if !matches!(self.rest.peek(), None | Some('\n' | '#')) {
            return Err("there is more text after the closing quote");
        }
        self.assignments.push((name, value));
        Ok(())
    }

    fn bare(&mut self) -> Result<String, &'static str> {
        let mut value = String::new();
        loop {
            let blanks = self.blanks();
            let comment_may_start = !blanks.is_empty();
            match self.next_if(|next| next != '\n' && !(comment_may_start && next == '#')) {
                None => return Ok(value),
                Some('$') => value += &(blanks + &self.expansion()?),
                Some(character) => value.extend(blanks.chars().chain([character])),
            }
        }
    }

    /// Quoted pieces that touch are joined, as in the shell's `'it'\''s'`.
    fn quoted(&mut self) -> Result<String, &'static str> {
        let mut value = String::new();
        while let Some(quote) = self.next_if(|next| "'\"\\".contains(next)) {
            if quote == '\\' {
                value.extend(self.next_if(|next| next != '\n'));
                continue;
            }
            loop {
                match self.next_if(|_| true).ok_or("the quote is never closed")? {
                    character if character == quote => break,
                    '\\' if quote == '"' => value.push(match self.next_if(|next| "n\"\\$`".contains(next)) {
                        Some('n') => '\n',
                        other => other.unwrap_or('\\'),
                    }),
                    '$' if quote == '"' => value += &self.expansion()?,
                    character => value.push(character),
                }
            }
        }
        Ok(value)
    }

    /// What a `$` that was just read stands for.
    fn expansion(&mut self) -> Result<String, &'static str> {
        if self.rest.peek() == Some(&'(') {
            return Err("$(...) is not run; put the value in single quotes if it is meant as text");
        }
        if self.next_if(|next| next == '{').is_none() {
            return Ok("$".to_owned());
        }
        let inside = self.take_while(|next| next != '}' && next != '\n');
        self.next_if(|next| next == '}').ok_or("${ is never closed; put the value in single quotes")?;
        let (name, default) =
            inside.split_once(":-").map_or((&*inside, None), |(name, text)| (name, Some(text)));
        let earlier =
            self.assignments.iter().rfind(|(known, _)| known == name).map(|(_, value)| value.clone());
        earlier
            .or_else(|| std::env::var(name).ok())
            .filter(|value| !value.is_empty() || default.is_none())
            .or(default.map(str::to_owned))
            .ok_or("${...} names a variable that is not set; put the value in single quotes if it is meant as text")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_people_write() {
        for (text, expected) in [
            ("\u{feff}# note\r\n\r\nexport A=b \r\n", "b"),
            ("A = two words  # note", "two words"),
            ("A=p#ss$word=", "p#ss$word="),
            ("A= # empty", ""),
            ("A='${B} \\n' # note", "${B} \\n"),
            ("A='it'\\''s'", "it's"),
            ("A=\"say \\\"hi\\\"\\n\\d\nmore\"", "say \"hi\"\n\\d\nmore"),
            ("B=x\nA=\"${B}/${RPLAY_NOT_SET:-y}\"\nexport A", "x/y"),
        ] {
            let assignments = parse(text, Path::new(".env")).unwrap();
            assert_eq!(assignments.last().unwrap(), &("A".to_owned(), expected.to_owned()), "{text}");
        }
    }

    #[test]
    fn names_the_line_without_quoting_it() {
        for line in ["hunter2", "A: hunter2", "A='hunter2", "A=\"a\" hunter2", "A=${hunter2}", "A=$(hunter2)"]
        {
            let error = parse(&format!("B='1\n2'\n{line}\n"), Path::new(".env")).unwrap_err();
            assert!(error.message().starts_with(".env, line 3: "), "{error}");
            assert!(!error.message().contains("hunter2"));
            assert_eq!(error.position().unwrap().source_line(), None);
        }
    }
}
