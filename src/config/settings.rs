//! Every setting that rplay honours, declared once.

use std::path::{Path, PathBuf};

use super::Sources;
use super::become_methods::BecomeMethods;
use super::types::{
    self, Base, Gathering, GroupNames, HashBehaviour, ResultFormat, Setting, SortOrder, Strictness,
};
use crate::error::{Error, Result};
use crate::value::Value;

/// A line is `field: type = default, Ansible's name for it, [variables and keys, strongest first]`.
macro_rules! settings {
    ($($(#[$doc:meta])* $field:ident: $kind:ty = $default:literal, $name:literal, [$($place:literal),+];)+) => {
        #[derive(Clone, Debug)]
        pub struct Config {
            /// The ansible.cfg in use.
            pub path: Option<PathBuf>,
            /// What the user should hear about their settings.
            pub warnings: Vec<Error>,
            pub inventory: Vec<String>,
            /// For a command that must reach nothing: such plugins ask a cloud or a hypervisor.
            pub skips_inventory_plugins: bool,
            pub become_methods: BecomeMethods,
            $($(#[$doc])* pub $field: $kind,)+
        }

        pub(super) const PLACES: &[&str] = &[INVENTORY[1], $($($place),+),+];

        impl Config {
            pub(super) fn read(sources: Sources) -> Result<Self> {
                Ok(Self {
                    inventory: inventory(&sources),
                    skips_inventory_plugins: false,
                    become_methods: BecomeMethods::read(&sources),
                    $($field: setting(&sources, &[$($place),+], $default)?,)+
                    path: sources.path,
                    warnings: sources.warnings,
                })
            }

            /// A setting by Ansible's name for it, as `lookup('config')` takes it.
            pub fn lookup(&self, name: &str) -> Option<Value> {
                match name {
                    "CONFIG_FILE" => Some(self.path.to_value()),
                    "DEFAULT_HOST_LIST" => Some(self.inventory.to_value()),
                    $($name => Some(self.$field.to_value()),)+
                    _ => None,
                }
            }
        }
    };
}

const INVENTORY: [&str; 2] = ["ANSIBLE_INVENTORY", "defaults.inventory"];

settings! {
    home: PathBuf = "~/.ansible", "ANSIBLE_HOME", ["ANSIBLE_HOME", "defaults.home"];
    local_tmp: PathBuf = "{home}/tmp", "DEFAULT_LOCAL_TMP", ["ANSIBLE_LOCAL_TEMP", "defaults.local_tmp"];
    roles_path: Vec<PathBuf> = "{home}/roles:/usr/share/ansible/roles:/etc/ansible/roles", "DEFAULT_ROLES_PATH",
        ["ANSIBLE_ROLES_PATH", "defaults.roles_path"];
    collections_path: Vec<PathBuf> = "{home}/collections:/usr/share/ansible/collections", "COLLECTIONS_PATHS",
        ["ANSIBLE_COLLECTIONS_PATH", "defaults.collections_path"];
    library: Vec<PathBuf> = "{home}/plugins/modules:/usr/share/ansible/plugins/modules", "DEFAULT_MODULE_PATH",
        ["ANSIBLE_LIBRARY", "defaults.library"];
    collections_scan_sys_path: bool = "yes", "COLLECTIONS_SCAN_SYS_PATH",
        ["ANSIBLE_COLLECTIONS_SCAN_SYS_PATH", "defaults.collections_scan_sys_path"];
    action_plugins: Vec<PathBuf> = "{home}/plugins/action:/usr/share/ansible/plugins/action", "DEFAULT_ACTION_PLUGIN_PATH",
        ["ANSIBLE_ACTION_PLUGINS", "defaults.action_plugins"];
    filter_plugins: Vec<PathBuf> = "{home}/plugins/filter:/usr/share/ansible/plugins/filter", "DEFAULT_FILTER_PLUGIN_PATH",
        ["ANSIBLE_FILTER_PLUGINS", "defaults.filter_plugins"];
    test_plugins: Vec<PathBuf> = "{home}/plugins/test:/usr/share/ansible/plugins/test", "DEFAULT_TEST_PLUGIN_PATH",
        ["ANSIBLE_TEST_PLUGINS", "defaults.test_plugins"];
    lookup_plugins: Vec<PathBuf> = "{home}/plugins/lookup:/usr/share/ansible/plugins/lookup", "DEFAULT_LOOKUP_PLUGIN_PATH",
        ["ANSIBLE_LOOKUP_PLUGINS", "defaults.lookup_plugins"];
    inventory_plugins: Vec<PathBuf> = "{home}/plugins/inventory:/usr/share/ansible/plugins/inventory",
        "DEFAULT_INVENTORY_PLUGIN_PATH", ["ANSIBLE_INVENTORY_PLUGINS", "defaults.inventory_plugins"];
    vars_plugins: Vec<PathBuf> = "{home}/plugins/vars:/usr/share/ansible/plugins/vars", "DEFAULT_VARS_PLUGIN_PATH",
        ["ANSIBLE_VARS_PLUGINS", "defaults.vars_plugins"];
    vars_plugins_enabled: Vec<String> = "host_group_vars", "VARIABLE_PLUGINS_ENABLED",
        ["ANSIBLE_VARS_ENABLED", "defaults.vars_plugins_enabled"];
    callback_plugins: Vec<PathBuf> = "{home}/plugins/callback:/usr/share/ansible/plugins/callback",
        "DEFAULT_CALLBACK_PLUGIN_PATH", ["ANSIBLE_CALLBACK_PLUGINS", "defaults.callback_plugins"];
    no_bridge: bool = "no", "RPLAY_NO_BRIDGE", ["RPLAY_NO_BRIDGE", "rplay.no_bridge"];
    /// The Python that has Ansible, if it is not to be searched for.
    ansible_python: Option<PathBuf> = "", "RPLAY_ANSIBLE_PYTHON", ["RPLAY_ANSIBLE_PYTHON", "rplay.ansible_python"];
    playbook_dir: Option<PathBuf> = "", "PLAYBOOK_DIR", ["ANSIBLE_PLAYBOOK_DIR", "defaults.playbook_dir"];

    read_ahead: bool = "yes", "RPLAY_READ_AHEAD", ["RPLAY_READ_AHEAD", "rplay.read_ahead"];
    forks: usize = "5", "DEFAULT_FORKS", ["ANSIBLE_FORKS", "defaults.forks"];
    strategy: String = "linear", "DEFAULT_STRATEGY", ["ANSIBLE_STRATEGY", "defaults.strategy"];
    gathering: Gathering = "implicit", "DEFAULT_GATHERING", ["ANSIBLE_GATHERING", "defaults.gathering"];
    /// In seconds; 0 is no limit.
    task_timeout: u64 = "0", "TASK_TIMEOUT", ["ANSIBLE_TASK_TIMEOUT", "defaults.task_timeout"];
    poll_interval: u64 = "15", "DEFAULT_POLL_INTERVAL", ["ANSIBLE_POLL_INTERVAL", "defaults.poll_interval"];
    /// On the host, so it is not expanded here.
    async_dir: String = "~/.ansible_async", "async_dir", ["ANSIBLE_ASYNC_DIR", "defaults.async_dir"];
    force_handlers: bool = "no", "DEFAULT_FORCE_HANDLERS", ["ANSIBLE_FORCE_HANDLERS", "defaults.force_handlers"];
    any_errors_fatal: bool = "no", "ANY_ERRORS_FATAL", ["ANSIBLE_ANY_ERRORS_FATAL", "defaults.any_errors_fatal"];
    error_on_missing_handler: bool = "yes", "ERROR_ON_MISSING_HANDLER",
        ["ANSIBLE_ERROR_ON_MISSING_HANDLER", "defaults.error_on_missing_handler"];
    enable_task_debugger: bool = "no", "ENABLE_TASK_DEBUGGER", ["ANSIBLE_ENABLE_TASK_DEBUGGER", "defaults.enable_task_debugger"];
    task_debugger_ignore_errors: bool = "yes", "TASK_DEBUGGER_IGNORE_ERRORS",
        ["ANSIBLE_TASK_DEBUGGER_IGNORE_ERRORS", "defaults.task_debugger_ignore_errors"];
    module_name: String = "command", "DEFAULT_MODULE_NAME", ["defaults.module_name"];
    module_args: Option<String> = "", "DEFAULT_MODULE_ARGS", ["ANSIBLE_MODULE_ARGS", "defaults.module_args"];
    fact_caching: String = "memory", "CACHE_PLUGIN", ["ANSIBLE_CACHE_PLUGIN", "defaults.fact_caching"];
    /// Other plugins read this key themselves, as an address.
    fact_cache_folder: Option<PathBuf> = "", "_uri", ["ANSIBLE_CACHE_PLUGIN_CONNECTION", "defaults.fact_caching_connection"];
    fact_cache_prefix: String = "", "_prefix", ["ANSIBLE_CACHE_PLUGIN_PREFIX", "defaults.fact_caching_prefix"];
    /// In seconds; 0 is no limit.
    fact_cache_timeout: u64 = "86400", "CACHE_PLUGIN_TIMEOUT", ["ANSIBLE_CACHE_PLUGIN_TIMEOUT", "defaults.fact_caching_timeout"];
    tags: Vec<String> = "", "TAGS_RUN", ["ANSIBLE_RUN_TAGS", "tags.run"];
    skip_tags: Vec<String> = "", "TAGS_SKIP", ["ANSIBLE_SKIP_TAGS", "tags.skip"];

    hash_behaviour: HashBehaviour = "replace", "DEFAULT_HASH_BEHAVIOUR",
        ["ANSIBLE_HASH_BEHAVIOUR", "defaults.hash_behaviour"];
    inject_facts_as_vars: bool = "yes", "INJECT_FACTS_AS_VARS",
        ["ANSIBLE_INJECT_FACT_VARS", "defaults.inject_facts_as_vars"];
    /// Unset, only included roles are private.
    private_role_vars: Option<bool> = "", "DEFAULT_PRIVATE_ROLE_VARS",
        ["ANSIBLE_PRIVATE_ROLE_VARS", "defaults.private_role_vars"];
    allow_broken_conditionals: bool = "no", "ALLOW_BROKEN_CONDITIONALS",
        ["ANSIBLE_ALLOW_BROKEN_CONDITIONALS", "defaults.allow_broken_conditionals"];
    ansible_managed: String = "Ansible managed", "DEFAULT_MANAGED_STR", ["defaults.ansible_managed"];
    duplicate_keys: Strictness = "warn", "DUPLICATE_YAML_DICT_KEY",
        ["ANSIBLE_DUPLICATE_YAML_DICT_KEY", "defaults.duplicate_dict_key"];

    transport: String = "ssh", "DEFAULT_TRANSPORT", ["ANSIBLE_TRANSPORT", "defaults.transport"];
    /// For connecting, in seconds.
    timeout: u64 = "10", "DEFAULT_TIMEOUT",
        ["ANSIBLE_SSH_TIMEOUT", "ANSIBLE_TIMEOUT", "ssh_connection.timeout", "defaults.timeout"];
    remote_user: Option<String> = "", "DEFAULT_REMOTE_USER", ["ANSIBLE_REMOTE_USER", "defaults.remote_user"];
    remote_port: Option<u16> = "", "DEFAULT_REMOTE_PORT", ["ANSIBLE_REMOTE_PORT", "defaults.remote_port"];
    private_key_file: Option<PathBuf> = "", "DEFAULT_PRIVATE_KEY_FILE",
        ["ANSIBLE_PRIVATE_KEY_FILE", "defaults.private_key_file"];
    host_key_checking: bool = "yes", "HOST_KEY_CHECKING", ["ANSIBLE_SSH_HOST_KEY_CHECKING",
        "ANSIBLE_HOST_KEY_CHECKING", "ssh_connection.host_key_checking", "defaults.host_key_checking"];
    ssh_args: String = "", "ssh_args", ["ANSIBLE_SSH_ARGS", "ssh_connection.ssh_args"];
    ssh_common_args: String = "", "ssh_common_args", ["ANSIBLE_SSH_COMMON_ARGS", "ssh_connection.ssh_common_args"];
    ssh_extra_args: String = "", "ssh_extra_args", ["ANSIBLE_SSH_EXTRA_ARGS", "ssh_connection.ssh_extra_args"];
    ssh_executable: Option<String> = "", "ssh_executable", ["ANSIBLE_SSH_EXECUTABLE", "ssh_connection.ssh_executable"];
    pkcs11_provider: Option<String> = "", "pkcs11_provider", ["ANSIBLE_PKCS11_PROVIDER", "ssh_connection.pkcs11_provider"];
    use_tty: bool = "yes", "use_tty", ["ANSIBLE_SSH_USETTY", "ssh_connection.usetty"];
    docker_extra_args: String = "", "docker_extra_args", ["docker_connection.extra_cli_args"];
    docker_working_dir: Option<String> = "", "working_dir", ["ANSIBLE_DOCKER_WORKING_DIR", "docker_connection.working_dir"];
    docker_privileged: bool = "no", "privileged", ["ANSIBLE_DOCKER_PRIVILEGED", "docker_connection.privileged"];
    podman_executable: String = "podman", "podman_executable", ["ANSIBLE_PODMAN_EXECUTABLE"];
    podman_extra_args: String = "", "podman_extra_args", ["ANSIBLE_PODMAN_EXTRA_ARGS", "defaults.podman_extra_args"];
    chroot_executable: String = "chroot", "chroot_exe", ["ANSIBLE_CHROOT_EXE", "chroot_connection.exe"];
    executable: String = "/bin/sh", "DEFAULT_EXECUTABLE", ["ANSIBLE_EXECUTABLE", "defaults.executable"];
    /// On the host, so it is not expanded here.
    remote_tmp: String = "~/.ansible/tmp", "remote_tmp", ["ANSIBLE_REMOTE_TMP", "ANSIBLE_REMOTE_TEMP", "defaults.remote_tmp"];
    system_tmpdirs: Vec<String> = "/var/tmp,/tmp", "system_tmpdirs", ["ANSIBLE_SYSTEM_TMPDIRS", "defaults.system_tmpdirs"];
    module_strict_utf8_response: bool = "yes", "MODULE_STRICT_UTF8_RESPONSE",
        ["ANSIBLE_MODULE_STRICT_UTF8_RESPONSE", "defaults.module_strict_utf8_response"];
    facts_modules: Vec<String> = "smart", "FACTS_MODULES", ["ANSIBLE_FACTS_MODULES", "defaults.facts_modules"];
    ask_pass: bool = "no", "DEFAULT_ASK_PASS", ["ANSIBLE_ASK_PASS", "defaults.ask_pass"];
    connection_password_file: Option<PathBuf> = "", "CONNECTION_PASSWORD_FILE",
        ["ANSIBLE_CONNECTION_PASSWORD_FILE", "defaults.connection_password_file"];
    /// A path, or one of the `auto` modes.
    interpreter_python: String = "auto", "INTERPRETER_PYTHON",
        ["ANSIBLE_PYTHON_INTERPRETER", "defaults.interpreter_python"];

    r#become: bool = "no", "DEFAULT_BECOME", ["ANSIBLE_BECOME", "privilege_escalation.become"];
    become_method: String = "sudo", "DEFAULT_BECOME_METHOD",
        ["ANSIBLE_BECOME_METHOD", "privilege_escalation.become_method"];
    become_user: String = "root", "DEFAULT_BECOME_USER", ["ANSIBLE_BECOME_USER", "privilege_escalation.become_user"];
    become_exe: Option<String> = "", "DEFAULT_BECOME_EXE", ["ANSIBLE_BECOME_EXE", "privilege_escalation.become_exe"];
    become_flags: Option<String> = "", "DEFAULT_BECOME_FLAGS",
        ["ANSIBLE_BECOME_FLAGS", "privilege_escalation.become_flags"];
    become_ask_pass: bool = "no", "DEFAULT_BECOME_ASK_PASS",
        ["ANSIBLE_BECOME_ASK_PASS", "privilege_escalation.become_ask_pass"];
    become_allow_same_user: bool = "no", "BECOME_ALLOW_SAME_USER",
        ["ANSIBLE_BECOME_ALLOW_SAME_USER", "privilege_escalation.become_allow_same_user"];
    become_password_file: Option<PathBuf> = "", "BECOME_PASSWORD_FILE",
        ["ANSIBLE_BECOME_PASSWORD_FILE", "defaults.become_password_file"];

    ask_vault_pass: bool = "no", "DEFAULT_ASK_VAULT_PASS", ["ANSIBLE_ASK_VAULT_PASS", "defaults.ask_vault_pass"];
    vault_password_file: Option<PathBuf> = "", "DEFAULT_VAULT_PASSWORD_FILE",
        ["ANSIBLE_VAULT_PASSWORD_FILE", "defaults.vault_password_file"];
    vault_identity: String = "default", "DEFAULT_VAULT_IDENTITY", ["ANSIBLE_VAULT_IDENTITY", "defaults.vault_identity"];
    vault_identity_list: Vec<String> = "", "DEFAULT_VAULT_IDENTITY_LIST",
        ["ANSIBLE_VAULT_IDENTITY_LIST", "defaults.vault_identity_list"];
    vault_id_match: bool = "no", "DEFAULT_VAULT_ID_MATCH", ["ANSIBLE_VAULT_ID_MATCH", "defaults.vault_id_match"];
    vault_encrypt_identity: Option<String> = "", "DEFAULT_VAULT_ENCRYPT_IDENTITY",
        ["ANSIBLE_VAULT_ENCRYPT_IDENTITY", "defaults.vault_encrypt_identity"];
    vault_encrypt_salt: Option<String> = "", "VAULT_ENCRYPT_SALT",
        ["ANSIBLE_VAULT_ENCRYPT_SALT", "defaults.vault_encrypt_salt"];
    sops_age_key: Option<String> = "", "age_key", ["ANSIBLE_SOPS_AGE_KEY", "community.sops.age_key"];
    sops_age_key_file: Option<PathBuf> = "", "age_keyfile", ["ANSIBLE_SOPS_AGE_KEYFILE", "community.sops.age_keyfile"];
    editor: String = "vi", "EDITOR", ["EDITOR", "ANSIBLE_EDITOR", "defaults.editor"];
    pager: String = "less", "PAGER", ["PAGER", "ANSIBLE_PAGER", "defaults.pager"];

    host_pattern_mismatch: Strictness = "warning", "HOST_PATTERN_MISMATCH",
        ["ANSIBLE_HOST_PATTERN_MISMATCH", "inventory.host_pattern_mismatch"];
    group_names: GroupNames = "never", "TRANSFORM_INVALID_GROUP_CHARS",
        ["ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS", "defaults.force_valid_group_names"];
    inventory_ignore_extensions: Vec<String> = ".pyc,.pyo,.swp,.bak,~,.rpm,.md,.txt,.rst,.orig,.cfg,.retry",
        "INVENTORY_IGNORE_EXTS",
        ["ANSIBLE_INVENTORY_IGNORE", "inventory.ignore_extensions", "defaults.inventory_ignore_extensions"];
    inventory_ignore_patterns: Vec<String> = "", "INVENTORY_IGNORE_PATTERNS",
        ["ANSIBLE_INVENTORY_IGNORE_REGEX", "inventory.ignore_patterns", "defaults.inventory_ignore_patterns"];
    inventory_any_unparsed_is_failed: bool = "no", "INVENTORY_ANY_UNPARSED_IS_FAILED",
        ["ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "inventory.any_unparsed_is_failed"];
    inventory_unparsed_is_failed: bool = "no", "INVENTORY_UNPARSED_IS_FAILED",
        ["ANSIBLE_INVENTORY_UNPARSED_FAILED", "inventory.unparsed_is_failed"];
    inventory_unparsed_warning: bool = "yes", "INVENTORY_UNPARSED_WARNING",
        ["ANSIBLE_INVENTORY_UNPARSED_WARNING", "inventory.inventory_unparsed_warning"];
    inventory_enabled: Vec<String> = "host_list,script,auto,yaml,ini,toml", "INVENTORY_ENABLED",
        ["ANSIBLE_INVENTORY_ENABLED", "inventory.enable_plugins"];
    inventory_export: bool = "no", "INVENTORY_EXPORT", ["ANSIBLE_INVENTORY_EXPORT", "inventory.export"];
    localhost_warning: bool = "yes", "LOCALHOST_WARNING", ["ANSIBLE_LOCALHOST_WARNING", "defaults.localhost_warning"];

    verbosity: u8 = "0", "DEFAULT_VERBOSITY", ["ANSIBLE_VERBOSITY", "defaults.verbosity"];
    no_log: bool = "no", "DEFAULT_NO_LOG", ["ANSIBLE_NO_LOG", "defaults.no_log"];
    diff_always: bool = "no", "DIFF_ALWAYS", ["ANSIBLE_DIFF_ALWAYS", "diff.always"];
    diff_context: usize = "3", "DIFF_CONTEXT", ["ANSIBLE_DIFF_CONTEXT", "diff.context"];
    display_skipped_hosts: bool = "yes", "DISPLAY_SKIPPED_HOSTS",
        ["ANSIBLE_DISPLAY_SKIPPED_HOSTS", "defaults.display_skipped_hosts"];
    display_included_hosts: bool = "yes", "display_included_hosts", ["ANSIBLE_DISPLAY_INCLUDED_HOSTS", "defaults.display_included_hosts"];
    display_ok_hosts: bool = "yes", "display_ok_hosts", ["ANSIBLE_DISPLAY_OK_HOSTS", "defaults.display_ok_hosts"];
    deprecation_warnings: bool = "yes", "DEPRECATION_WARNINGS",
        ["ANSIBLE_DEPRECATION_WARNINGS", "defaults.deprecation_warnings"];
    /// The reporter also honours `NO_COLOR`.
    nocolor: bool = "no", "ANSIBLE_NOCOLOR", ["ANSIBLE_NOCOLOR", "defaults.nocolor"];
    force_color: bool = "no", "ANSIBLE_FORCE_COLOR", ["ANSIBLE_FORCE_COLOR", "defaults.force_color"];
    log_path: Option<PathBuf> = "", "DEFAULT_LOG_PATH", ["ANSIBLE_LOG_PATH", "defaults.log_path"];

    stdout_callback: String = "default", "DEFAULT_STDOUT_CALLBACK", ["ANSIBLE_STDOUT_CALLBACK", "defaults.stdout_callback"];
    callbacks_enabled: Vec<String> = "", "CALLBACKS_ENABLED", ["ANSIBLE_CALLBACKS_ENABLED", "defaults.callbacks_enabled"];
    /// Whether ad-hoc commands have callbacks too.
    bin_ansible_callbacks: bool = "no", "DEFAULT_LOAD_CALLBACK_PLUGINS",
        ["ANSIBLE_LOAD_CALLBACK_PLUGINS", "defaults.bin_ansible_callbacks"];
    result_format: ResultFormat = "json", "result_format", ["ANSIBLE_CALLBACK_RESULT_FORMAT", "defaults.callback_result_format"];
    pretty_results: Option<bool> = "", "pretty_results", ["ANSIBLE_CALLBACK_FORMAT_PRETTY", "defaults.callback_format_pretty"];
    show_custom_stats: bool = "no", "SHOW_CUSTOM_STATS", ["ANSIBLE_SHOW_CUSTOM_STATS", "defaults.show_custom_stats"];
    json_indent: usize = "4", "json_indent", ["ANSIBLE_JSON_INDENT", "defaults.json_indent"];
    /// A number, or `all`.
    profile_limit: String = "20", "output_limit", ["PROFILE_TASKS_TASK_OUTPUT_LIMIT", "callback_profile_tasks.task_output_limit"];
    profile_order: SortOrder = "descending", "sort_order", ["PROFILE_TASKS_SORT_ORDER", "callback_profile_tasks.sort_order"];
    profile_summary_only: bool = "no", "summary_only", ["PROFILE_TASKS_SUMMARY_ONLY", "callback_profile_tasks.summary_only"];
    junit_folder: PathBuf = "~/.ansible.log", "output_dir", ["JUNIT_OUTPUT_DIR"];
    junit_class_by_file: bool = "no", "task_class", ["JUNIT_TASK_CLASS"];
    junit_relative_to: Option<PathBuf> = "", "task_relative_path", ["JUNIT_TASK_RELATIVE_PATH"];
    junit_out_of_tree: Option<String> = "", "replace_out_of_tree_path", ["JUNIT_REPLACE_OUT_OF_TREE_PATH"];
    junit_fail_on_change: bool = "no", "fail_on_change", ["JUNIT_FAIL_ON_CHANGE"];
    junit_fail_on_ignore: bool = "no", "fail_on_ignore", ["JUNIT_FAIL_ON_IGNORE"];
    junit_includes_setup: bool = "yes", "include_setup_tasks_in_report", ["JUNIT_INCLUDE_SETUP_TASKS_IN_REPORT"];
    junit_hides_arguments: bool = "no", "hide_task_arguments", ["JUNIT_HIDE_TASK_ARGUMENTS"];
    junit_prefix: String = "", "test_case_prefix", ["JUNIT_TEST_CASE_PREFIX"];
}

fn setting<T: Setting>(sources: &Sources, places: &[&str], default: &str) -> Result<T> {
    let Some(written) = sources.find(places) else {
        let default = match default.contains("{home}") {
            true => {
                let home: PathBuf = setting(sources, &["ANSIBLE_HOME", "defaults.home"], "~/.ansible")?;
                default.replace("{home}", &home.to_string_lossy())
            }
            false => default.to_owned(),
        };
        return T::parse(&default, &base(sources, false)).map_err(Error::usage);
    };
    T::parse(written.text, &base(sources, written.position.is_some())).map_err(|expected| {
        let hint = match written.text {
            text if text.contains('\n') => {
                Some("a line that is indented further continues the value above it")
            }
            text if text.contains('#') => Some("a comment after a value must start with ; and not with #"),
            _ => None,
        };
        Error::usage(format!("{} must be {expected}, not '{}'", written.name, written.text))
            .at(written.position)
            .with_hint(hint)
    })
}

fn inventory(sources: &Sources) -> Vec<String> {
    let Some(written) = sources.find(&INVENTORY) else { return vec!["/etc/ansible/hosts".to_owned()] };
    let base = base(sources, written.position.is_some());
    types::split_list(written.text).map(|path| base.resolve(path).to_string_lossy().into_owned()).collect()
}

/// Paths in the file are relative to the file, and those in variables to the working folder.
fn base(sources: &Sources, in_file: bool) -> Base<'_> {
    let folder = sources.path.as_deref().filter(|_| in_file).and_then(Path::parent);
    Base { folder: folder.unwrap_or(Path::new(".")), variables: &sources.variables }
}
