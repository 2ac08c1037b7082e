//! The login for a request: from the task, the URL, or the host's `.netrc`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderValue;
use url::Url;

use super::{Client, header_value};
use crate::error::Result;
use crate::target::Observer;

#[derive(Debug, PartialEq)]
pub struct Credentials {
    user: String,
    password: String,
    /// Whether to send them before the server asks.
    pub at_once: bool,
}

impl Credentials {
    pub async fn find(client: &Client, host: &Observer, url: &Url) -> Result<Option<Self>> {
        let at_once = client.force_basic_auth;
        let from_task = client.url_username.clone().filter(|user| !user.is_empty());
        let given = from_task.map(|user| Self { user, password: client.url_password.clone(), at_once });
        let given = given.or_else(|| Self::in_url(url, at_once));
        if given.is_some() || !client.use_netrc {
            return Ok(given);
        }
        let path = match host.variable("NETRC").await? {
            Some(path) => path,
            None => host.expand("~/.netrc").await?,
        };
        // Under `become`, the home folder may be closed to the user.
        let netrc = host.read_text(&path).await.unwrap_or_default();
        Ok(netrc.and_then(|netrc| Self::in_netrc(&netrc, url.host_str()?)))
    }

    pub fn in_url(url: &Url, at_once: bool) -> Option<Self> {
        let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (user, password) = (decode(url.username()), decode(url.password().unwrap_or_default()));
        (!user.is_empty()).then_some(Self { user, password, at_once })
    }

    fn in_netrc(netrc: &str, machine: &str) -> Option<Self> {
        let lines = netrc.lines().filter(|line| !line.trim_start().starts_with('#'));
        let mut words = lines.flat_map(str::split_whitespace).map(|word| word.trim_matches('"'));
        let (mut user, mut password, mut applies) = (None, None, false);
        while let Some(keyword) = words.next() {
            match keyword {
                "machine" | "default" if applies => break,
                "machine" => applies = words.next()? == machine,
                "default" => applies = true,
                "login" | "user" => user = words.next().filter(|_| applies),
                "password" => password = words.next().filter(|_| applies),
                _ => {}
            }
        }
        Some(Self { user: user?.to_owned(), password: password?.to_owned(), at_once: true })
    }

    pub fn header(&self) -> Result<HeaderValue> {
        let encoded = BASE64_STANDARD.encode(format!("{}:{}", self.user, self.password));
        header_value("Authorization", &format!("Basic {encoded}"))
    }
}

pub fn stripped(url: &Url) -> Url {
    let mut url = url.clone();
    // These fail only for a URL that cannot hold a login.
    let _ = (url.set_username(""), url.set_password(None));
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn netrc_gives_only_the_machines_own_login() {
        let netrc = "# note\nmachine a login ann password one\nmachine b\n login bob\n password \"two\"\n";
        let login = |machine| Credentials::in_netrc(netrc, machine).map(|found| (found.user, found.password));
        assert_eq!(login("a"), Some(("ann".into(), "one".into())));
        assert_eq!(login("b"), Some(("bob".into(), "two".into())));
        assert_eq!(login("c"), None);
    }
}
