use super::*;
use crate::value::Value;

fn read(file: &str, variables: &[(&str, &str)]) -> Result<Config> {
    let path = PathBuf::from("/site/ansible.cfg");
    Config::checked(Sources {
        entries: ini::parse(file, &path)?,
        path: Some(path),
        variables: variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
        warnings: Vec::new(),
    })
}

#[test]
fn variables_beat_the_file_and_the_file_beats_defaults() {
    let file = "[defaults]\nFORKS: 20 ; many\ntimeout = 5\nremote_user = 'me'\nhost_key_checking = no # lab\n\
                [ssh_connection]\ntimeout = 6\nssh_args = -o A=b;c\n  -o D=e\n";
    let config = read(file, &[("ANSIBLE_FORKS", "7")]).unwrap();
    assert_eq!((config.forks, config.timeout, config.host_key_checking), (7, 6, false));
    assert_eq!((config.remote_user.as_deref(), &*config.ssh_args), (Some("me"), "-o A=b;c\n-o D=e"));
    assert_eq!(config.lookup("DEFAULT_BECOME_USER"), Some(Value::from("root")));
    assert_eq!(config.lookup("NO_SUCH_SETTING"), None);
    assert!(config.warnings.is_empty());
}

#[test]
fn paths_are_relative_to_the_file() {
    let file =
        "[defaults]\ninventory = hosts, ../more hosts\nroles_path = ./roles:${TOP}/a:$TOP/b:$UNSET\nhome=/h";
    let config = read(file, &[("TOP", "/top")]).unwrap();
    assert_eq!(config.inventory, ["/site/hosts", "/more hosts"]);
    assert_eq!(config.roles_path, ["/site/roles", "/top/a", "/top/b", "/site/$UNSET"].map(PathBuf::from));
    assert_eq!(config.collections_path[0], Path::new("/h/collections"));
}

#[test]
fn refuses_what_it_would_misread() {
    for (file, message) in [
        ("forks = 1", "forks is not in any section"),
        ("[defaults]\nforks = 1\nforks = 2", "forks is set twice"),
        ("[defaults]\nforks", "expected `key = value`"),
        ("[defaults]\nforks = many", "forks must be a whole number"),
        ("[defaults]\nhost_key_checking = yes # safe", "must be true or false"),
        ("[defaults]\ngathering = sometimes", "one of implicit, explicit, smart"),
        (
            "[defaults]\nyaml_valid_extensions = .yml,.mine",
            "does not support the setting yaml_valid_extensions",
        ),
    ] {
        let error = read(file, &[]).unwrap_err();
        assert!(error.message().contains(message) && error.position().is_some(), "{file}: {error}");
    }
}

#[test]
fn warns_of_settings_without_effect() {
    let file = "[defaults]\nbecome = true\nkeep_remote_files = yes\nretry_files_enabled = False\npipelining = true\nremote_user = me # mine\n";
    let config = read(file, &[]).unwrap();
    assert!(!config.r#become);
    assert_eq!(
        config.warnings.iter().map(Error::message).collect::<Vec<_>>(),
        [
            "rplay does not support the setting keep_remote_files: scratch files are always removed",
            "become has no effect under [defaults]; it belongs under [privilege_escalation]",
            "this value includes the # and what follows it",
        ]
    );
}
