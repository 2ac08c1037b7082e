//! `stat`

use futures_util::future::OptionFuture;
use futures_util::join;

use super::metadata::{self, Checksum};
use super::paths::{self, HostPath};
use crate::error::Result;
use crate::modules::{Action, Call, Conduct, Module, Outcome, Place, arguments};
use crate::target::{Command, Links};
use crate::value::{Map, Value, map};

pub const MODULE: Module = Module::action::<Stat>(
    "ansible.builtin.stat",
    "Describe a file, folder or link.",
    Place::Host,
    Conduct::Reads,
)
.rehearsable();

arguments! {
    struct Stat {
        /// The path to describe.
        path: HostPath = aliases(&["dest", "name"]),
        /// Describe what a symbolic link points to.
        follow: bool = default("false"),
        /// Report a regular file's `checksum`.
        get_checksum: bool = default("true"),
        /// How the checksum is computed.
        checksum_algorithm: Checksum = default("sha1").aliases(&["checksum", "checksum_algo"]),
        /// Report `mimetype` and `charset`, if the host has the `file` program.
        get_mime: bool = default("true").aliases(&["mime", "mime_type", "mime-type"]),
        /// Report the flags that `lsattr` shows, if the host has it.
        get_attributes: bool = default("true").aliases(&["attr", "attributes"]),
        /// Report `selinux_context`: the user, role, type and level, or three nulls without SELinux.
        get_selinux_context: bool = default("false"),
    }
}

#[rustfmt::skip]
const FLAG_NAMES: [(char, &str); 19] = [
    ('A', "noatime"), ('a', "append"), ('c', "compressed"), ('C', "nocow"), ('d', "nodump"), ('D', "dirsync"),
    ('e', "extents"), ('E', "encrypted"), ('h', "blocksize"), ('i', "immutable"), ('I', "indexed"),
    ('j', "journalled"), ('N', "inline"), ('s', "zero"), ('S', "synchronous"), ('t', "notail"),
    ('T', "blockroot"), ('u', "undelete"), ('X', "compressedraw"),
];

impl Action for Stat {
    const RUNS_IN_CHECK_MODE: bool = true;

    async fn run(self, call: &Call) -> Result<Outcome> {
        let (host, path) = (&call.observer, &self.path.expand(call).await?);
        // These programs are optional, so a failure to run one is an empty answer.
        let ask = |wanted: bool, program: &'static [&'static str]| {
            OptionFuture::from(wanted.then_some(async move {
                let output = host
                    .query(Command::from_argv(program.iter().copied()).arg(paths::operand(path)).beside())
                    .await;
                output
                    .ok()
                    .filter(|output| output.succeeded())
                    .map(|output| output.stdout_text())
                    .unwrap_or_default()
            }))
        };
        let (stat, real_path, checksum, mime, flags, context) = join!(
            host.stat(path, Links::follow_if(self.follow)),
            OptionFuture::from((!self.follow).then(|| host.realpath(path))),
            OptionFuture::from(
                self.get_checksum.then(|| host.hash(path, self.checksum_algorithm.algorithm()))
            ),
            ask(self.get_mime, &["file", "--brief", "--mime-type", "--mime-encoding"]),
            ask(self.get_attributes, &["lsattr", "-vd"]),
            ask(self.get_selinux_context, &["stat", "-c", "%C"]),
        );
        let Some(stat) = stat? else { return Ok(Outcome::ok().with("stat", map! { "exists" => false })) };

        let mut fields = map! { "exists" => true };
        fields.extend(metadata::fields(path, &stat));
        fields.extend(map! {
            "block_size" => stat.block_size,
            "device_type" => stat.rdev,
            "readable" => stat.readable,
            "writeable" => stat.writable,
            "executable" => stat.executable,
        });
        let optional = [
            ("checksum", checksum.filter(|_| stat.is_file()).transpose()?.flatten()),
            ("lnk_source", real_path.filter(|_| stat.is_link()).transpose()?),
            ("lnk_target", stat.link_target),
            ("pw_name", stat.owner),
            ("gr_name", stat.group),
        ];
        fields.extend(optional.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))));
        fields.extend(mime.as_deref().map(mime_fields).unwrap_or_default());
        fields.extend(flags.as_deref().map(flag_fields).unwrap_or_default());
        fields.extend(context.map(|printed| ("selinux_context".into(), context_parts(&printed))));
        Ok(Outcome::ok().with("stat", fields))
    }
}

fn mime_fields(printed: &str) -> Map {
    let (mime_type, charset) = printed.trim().split_once("; charset=").unwrap_or(("unknown", "unknown"));
    map! { "mimetype" => mime_type, "charset" => charset }
}

fn context_parts(printed: &str) -> Value {
    match printed.contains(':') {
        true => printed.trim().splitn(4, ':').collect(),
        false => vec![Value::Null; 3].into(),
    }
}

fn flag_fields(printed: &str) -> Map {
    let mut words = printed.split_whitespace();
    let (version, flags) = (words.next(), words.next().unwrap_or_default().replace('-', ""));
    let names =
        flags.chars().filter_map(|flag| Some(FLAG_NAMES.iter().find(|(letter, _)| *letter == flag)?.1));
    map! { "version" => version, "attributes" => names.collect::<Value>(), "attr_flags" => &flags }
}
