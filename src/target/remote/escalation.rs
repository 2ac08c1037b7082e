//! The command line that starts a shell as another user, and the dialogue with sudo, su or doas.

use super::reader::find;
use crate::error::{Error, Result};
use crate::target::session::printable;
use crate::target::{Become, BecomeMethod, quote, quote_all};

/// Whatever comes before this is the login's noise, and cannot be a prompt.
const BEGIN: &str = "rplay become";
const SUDO_PROMPT: &str = "[rplay] password:";

/// Whether the method may ask for a password, so that nothing else may be sent until it is done.
pub fn may_prompt(to: &Become) -> bool {
    to.password.is_some() || to.method == BecomeMethod::Su
}

/// doas reads a password from a terminal only. The others say so when they need one.
pub fn needs_terminal(to: &Become) -> bool {
    to.password.is_some() && to.method == BecomeMethod::Doas
}

/// A script that runs `argv` as the other user.
pub fn script(to: &Become, argv: &[&str]) -> String {
    let mut words: Vec<&str> = to.exe.as_deref().unwrap_or(to.method.name()).split_whitespace().collect();
    let usual: &[&str] = if to.method == BecomeMethod::Sudo { &["-H"] } else { &[] };
    // As in `-Hn`. sudo's own `-n` is put back below, unless there is a password to give.
    let is_cluster = |flag: &str| {
        to.method == BecomeMethod::Sudo
            && flag.len() > 2
            && flag
                .strip_prefix('-')
                .is_some_and(|letters| letters.chars().all(|letter| "EHPSikns".contains(letter)))
    };
    let flags = to
        .flags
        .iter()
        .flatten()
        .map(|flag| if is_cluster(flag) { flag.replace('n', "") } else { flag.clone() });
    let flags: Vec<String> = flags.collect();
    words.extend(flags.iter().map(String::as_str));
    words.extend(usual.iter().filter(|_| to.flags.is_none()));
    let line = quote_all(argv);
    if to.method == BecomeMethod::Su {
        words.extend([&to.user, "-c", &line]);
    } else {
        words.retain(|word| !["-n", "--non-interactive"].contains(word));
        match (&to.password, to.method) {
            (None, _) => words.push("-n"),
            (Some(_), BecomeMethod::Sudo) => words.extend(["-S", "-p", SUDO_PROMPT]),
            (Some(_), _) => {}
        }
        words.extend(["-u", &to.user].into_iter().chain(argv.iter().copied()));
    }
    let enter = to.folder.as_deref().map(|folder| format!("cd {} && ", quote(folder))).unwrap_or_default();
    format!("echo {BEGIN} >&2; {enter}exec {}", quote_all(words))
}

/// What the method has said so far.
pub struct Dialogue<'a> {
    to: &'a Become,
    said: Vec<u8>,
    begun: bool,
    answered: bool,
}

impl<'a> Dialogue<'a> {
    pub fn new(to: &'a Become) -> Self {
        Self { to, said: Vec::new(), begun: false, answered: false }
    }

    /// Returns the line to send, if the method now waits for a password.
    pub fn hear(&mut self, bytes: &[u8]) -> Result<Option<String>> {
        self.said.extend_from_slice(bytes);
        if !self.begun {
            let Some(start) = find(&self.said, BEGIN) else { return Ok(None) };
            self.said.drain(..start + BEGIN.len());
            self.begun = true;
        }
        if !may_prompt(self.to) || !self.is_prompting() {
            return Ok(None);
        }
        match &self.to.password {
            None => Err(self.missing_password()),
            Some(_) if self.answered => Err(self.wrong_password()),
            Some(password) if password.0.contains(['\n', '\r']) => {
                Err(Error::failed("the become password holds a line break"))
            }
            Some(password) => {
                self.answered = true;
                self.said.clear();
                Ok(Some(format!("{}\n", password.0)))
            }
        }
    }

    pub fn has_begun(&self) -> bool {
        self.begun
    }

    pub fn wants_terminal(&self) -> bool {
        let said = printable(&self.said);
        !self.answered && (said.contains("tty") || said.contains("terminal"))
    }

    /// Why the method ended without starting the shell.
    pub fn failure(&self, code: i32) -> Error {
        let mut said = printable(&self.said);
        if let Some(password) = self.to.password.as_ref().filter(|password| !password.0.is_empty()) {
            // A terminal may echo it.
            said = said.replace(&password.0, "********");
        }
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
        if self.answered
            && says(&["Authentication fail", "incorrect password", "Sorry"])
            && !says(&["not allowed"])
        {
            return self.wrong_password();
        }
        if says(&["password is required", "Authentication required", "Authorization required"]) {
            return self.missing_password();
        }
        let (user, method) = (&self.to.user, self.to.method.name());
        Error::failed(format!("cannot become {user}: {method} exited with code {code}: {said}"))
    }

    /// Prompts come in any language, but end in a colon with no line break after it.
    fn is_prompting(&self) -> bool {
        let last_line = self.said.rsplit(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii_end();
        let text = String::from_utf8_lossy(last_line);
        // Programs print their name and a colon first, and the complaint a moment later.
        let is_name = ["sudo:", "su:", "doas:", "sh:"].iter().any(|name| text.starts_with(name));
        match self.to.method {
            BecomeMethod::Sudo => {
                text.contains(SUDO_PROMPT) || (text.contains("assword") && text.ends_with(':'))
            }
            _ => text.ends_with([':', '：']) && !is_name,
        }
    }

    fn missing_password(&self) -> Error {
        Error::failed(format!("Missing {} password", self.to.method.name()))
            .with_hint("use --ask-become-pass or set ansible_become_password")
    }

    fn wrong_password(&self) -> Error {
        Error::failed(format!("Incorrect {} password", self.to.method.name()))
    }
}
