//! The backslash escapes of Python's strings.

/// What a backslash followed by `text` stands for, and the text after that. An unknown escape keeps its
/// backslash. `None` if the escape is cut short, or is no character's code.
pub fn read(text: &str) -> Option<(char, &str)> {
    let (start, end, radix) = match text.chars().next()? {
        'x' => (1, 3, 16),
        'u' => (1, 5, 16),
        'U' => (1, 9, 16),
        '0'..='7' => (0, text.chars().take(3).take_while(|digit| digit.is_digit(8)).count(), 8),
        letter => {
            let named = |place: usize| (char::from(b"\\'\"\x07\x08\x0c\n\r\t\x0b"[place]), &text[1..]);
            return Some("\\'\"abfnrtv".find(letter).map_or(('\\', text), named));
        }
    };
    let digits = text.get(start..end).filter(|digits| !digits.starts_with('+'))?;
    Some((char::from_u32(u32::from_str_radix(digits, radix).ok()?)?, &text[end..]))
}
