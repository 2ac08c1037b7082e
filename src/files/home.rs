//! The controller's accounts, and paths that start at their home folders.

use std::path::PathBuf;

pub struct Account {
    pub name: String,
    pub uid: u32,
    pub home: String,
}

/// The controller's local accounts.
pub fn accounts() -> Vec<Account> {
    let account = |line: &str| match line.split(':').collect::<Vec<_>>()[..] {
        [name, _, uid, _, _, home, ..] => {
            Some(Account { name: name.into(), uid: uid.parse().ok()?, home: home.into() })
        }
        _ => None,
    };
    std::fs::read_to_string("/etc/passwd").unwrap_or_default().lines().filter_map(account).collect()
}

/// Python's `os.path.expanduser`.
pub fn expand_user(path: &str) -> String {
    let (first, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    let home = match first.strip_prefix('~') {
        None => None,
        Some("") => std::env::home_dir().map(|home| home.to_string_lossy().into_owned()),
        Some(user) => accounts().into_iter().find(|account| account.name == user).map(|account| account.home),
    };
    match home {
        Some(home) if rest.is_empty() => home,
        Some(home) => format!("{}{rest}", home.trim_end_matches('/')),
        None => path.to_owned(),
    }
}

/// Expands a leading `~` or `~user` to that home folder on the controller.
pub fn expand_home(path: &str) -> PathBuf {
    expand_user(path).into()
}

/// Where one run leaves what a later one needs.
pub fn state_folder() -> PathBuf {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    state.unwrap_or_else(|| expand_home("~/.local/state")).join("rplay")
}
