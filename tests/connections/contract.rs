//! What every kind of target must do alike.

use std::io::ErrorKind::{AlreadyExists, ConnectionRefused, IsADirectory, NotFound, TimedOut};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{join, try_join};
use rand::{Rng, SeedableRng};
use rplay::error::Result;
use rplay::target::Links::{Follow, Keep};
use rplay::target::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket};

use super::{address, assert_says, eventually, sh, ssh};
use crate::lab::containers::{Chroot, Podman};
use crate::lab::hosts::{Host, HostBuilder};

const ACL: &str = "system.posix_acl_access";
const MINUTE: Duration = Duration::from_secs(60);
const AWKWARD: [&str; 12] = [
    "two  words ",
    "it's \"quoted\"",
    "line\nbreak\n",
    "$(touch pwned)",
    "`touch pwned`",
    "-rf",
    "-",
    "*",
    "a\\b%s",
    "; touch pwned",
    "~",
    "файл 名前\u{1e}",
];

#[tokio::test]
async fn the_local_target_keeps_the_contract() {
    let folder = tempfile::tempdir().unwrap();
    let transport = Transport::Local { folder: Some(folder.path().canonicalize().unwrap()) };
    let target = contract(Address { transport, ..Address::local() }).await;
    rewriting(&target, Path::new(""), true).await.unwrap();
}

#[tokio::test]
async fn the_python_target_keeps_the_contract() {
    over_ssh(Host::builder("python"), "python3").await;
}

#[tokio::test]
async fn the_sh_target_keeps_the_contract() {
    over_ssh(Host::builder("dash").without_python().sshd_config("DisableForwarding yes"), "/bin/sh -s").await;
}

#[tokio::test]
async fn the_sh_target_keeps_the_contract_with_bash_as_sh() {
    over_ssh(Host::builder("bash").without_python().setup("ln -sf bash /bin/sh"), "/bin/sh -s").await;
}

#[tokio::test]
async fn the_sh_target_keeps_the_contract_on_busybox() {
    let host = Host::builder("busybox")
        .busybox()
        .sshd_config("AllowTcpForwarding no")
        .setup("mv /bin/bash /bin/bash.off");
    over_ssh(host, "/bin/sh -s").await;
}

#[tokio::test]
async fn a_podman_container_keeps_the_contract() {
    let podman = Podman::new();
    // The contract's servers listen on this machine's loopback.
    let root = podman.start("box", "host");
    let entry =
        [vec!["podman".to_owned()], podman.flags(), ["exec", "-i", "box"].map(str::to_owned).to_vec()];
    in_container("podman", entry.concat(), &root).await;
}

#[tokio::test]
async fn a_chroot_keeps_the_contract() {
    let chroot = Chroot::new(true);
    let entry = ["chroot", &chroot.root().display().to_string(), "env", "--chdir=/root"].map(str::to_owned);
    in_container("chroot", entry.to_vec(), &chroot.root()).await;
}

async fn in_container(kind: &'static str, entry: Vec<String>, root: &Path) {
    let container =
        Container { kind, name: "box".into(), entry, environment: Vec::new(), user: None, host: None };
    let target =
        contract(Address { transport: Transport::Container(Box::new(container)), ..Address::local() }).await;
    rewriting(&target, root, true).await.unwrap();
    target.reset().await;
}

#[tokio::test]
async fn busybox_alone_keeps_attributes_or_refuses_to_write() {
    let hide =
        "for tool in getfacl setfacl getfattr setfattr getcap; do rm -f /usr/bin/$tool /usr/sbin/$tool; done";
    let host = Host::builder("bare").busybox().setup(hide).start();
    let target = Arc::new(Connections::default()).target(address(ssh(&host, &[])), None, Vec::new());
    let plain = WriteOptions::default();
    sh(
        &target,
        r"for name in f linked held; do echo old >$name; done; ln linked other; printf '\177ELF' >program",
    )
    .await;
    let file = host.path("/root/f");
    let attributes = [(ACL, acl(6)), ("user.note", b"kept".to_vec())];
    for (name, value) in &attributes {
        rustix::fs::setxattr(&file, *name, value, rustix::fs::XattrFlags::empty()).unwrap();
    }
    target.write("f", "new", &WriteOptions { owner: Some("daemon".into()), ..plain.clone() }).await.unwrap();
    for (name, value) in attributes {
        assert_eq!(attribute(&file, name), Some(value), "{name}");
    }
    assert_eq!(sh(&target, "echo $(cat f) $(stat -c '%U %a' f)").await, "new daemon 660");

    sh(&target, "exec 7<held; sleep 60 >/dev/null 2>&1 &").await;
    for (name, reason) in [("linked", "hard links"), ("program", "is a program"), ("held", "has it open")] {
        let old = target.read(name).await.unwrap();
        let refusal = target.write(name, "new", &plain).await.unwrap_err().to_string();
        assert!(refusal.contains(reason) && refusal.contains("unsafe_writes"), "{refusal}");
        assert_eq!(target.read(name).await.unwrap(), old);
        target.write(name, "new", &WriteOptions { unsafe_writes: true, ..plain.clone() }).await.unwrap();
    }
    assert_eq!(
        sh(&target, "echo $(cat linked program held other) $(find . -name '.rplay*')").await,
        "newnewnewold"
    );
}

async fn over_ssh(host: HostBuilder, agent: &str) {
    let host = host.start();
    let target = contract(address(ssh(&host, &[]))).await;
    // Nothing in busybox can read an extended attribute, so it cannot copy one.
    rewriting(&target, &host.path(""), host.name() != "busybox").await.unwrap();
    let processes = || host.run("cat /proc/[0-9]*/cmdline | tr '\\0' ' '").stdout;
    assert!(processes().contains(agent), "{}", processes());
    target.reset().await;
    eventually("the agent has gone", async || !processes().contains(agent)).await;
    assert_eq!(host.run("ls -A /tmp; find /root -name '.rplay*'").stdout, "");
}

/// Works in the login's folder, through relative paths.
async fn contract(address: Address) -> Target {
    let environment = vec![("FROM_TASK".to_owned(), "task value".to_owned())];
    let target = Arc::new(Connections::default()).target(address, None, environment);
    inspecting(&target).await.unwrap();
    writing(&target).await.unwrap();
    arranging(&target).await.unwrap();
    large_content(&target).await.unwrap();
    awkward_names(&target).await.unwrap();
    commands(&target).await.unwrap();
    stopping(&target).await.unwrap();
    jobs(&target).await.unwrap();
    sockets(&target).await.unwrap();
    target
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, kind: std::io::ErrorKind) {
    let error = result.unwrap_err();
    assert_eq!(error.os_kind(), Some(kind), "{error}");
}

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    rand::rngs::StdRng::seed_from_u64(7).fill_bytes(&mut bytes);
    bytes
}

async fn stat(target: &Target, path: &str) -> Stat {
    target.stat(path, Keep).await.unwrap().unwrap()
}

async fn inspecting(target: &Target) -> Result<()> {
    sh(target, "mkdir -p i/d/e; cd i; printf abc >d/f; chmod 4640 d/f; : >.h; ln -s d/f l; ln -s no broken; ln -s .. d/up; mkfifo p").await;
    let login = target.login().await?;
    assert_eq!(
        format!("{} {} {}", login.uid, login.cwd, login.uname.release),
        sh(target, "echo $(id -u) $(pwd -P) $(uname -r)").await
    );

    let file = target.stat("i/l", Follow).await?.unwrap();
    assert_eq!((file.kind(), file.mode(), file.size, file.nlink), (FileKind::File, 0o4640, 3, 1));
    assert_eq!(
        (file.readable, file.writable, file.executable, &file.link_target),
        (true, true, false, &None)
    );
    let described = format!("{} {} {} {}", file.inode, file.device, file.owner.unwrap(), file.mtime as u64);
    assert_eq!(described, sh(target, "stat -c '%i %d %U %Y' i/d/f").await);
    assert_eq!(stat(target, "i/l").await.link_target.as_deref(), Some("d/f"));
    assert_eq!(stat(target, "i/p").await.kind(), FileKind::Fifo);
    assert_eq!(stat(target, "/dev/null").await.rdev, 0x103);
    for missing in ["i/broken", "i/d/f/below", "i/no/such", ""] {
        assert_eq!(target.stat(missing, Follow).await?, None);
        assert_eq!(target.read(missing).await?, None);
        assert_eq!(target.list(missing).await?, None);
    }
    assert_eq!(target.realpath("i/d/up/./l").await?, format!("{}/i/d/f", login.cwd));
    assert_eq!(target.realpath("i/broken/x/../y").await?, format!("{}/i/no/y", login.cwd));

    assert_eq!(target.read("i/l").await?.unwrap(), b"abc");
    assert_eq!(target.read("i/p").await?.unwrap(), b"");
    assert!(target.read_text("/proc/meminfo").await?.unwrap().starts_with("MemTotal"));
    assert_refused(target.read("i/d").await, IsADirectory);
    assert_eq!(
        target.hash("i/l", Algorithm::Sha1).await?.unwrap(),
        "a9993e364706816aba3e25717850c26c9cd0d89d"
    );
    for algorithm in [Algorithm::Md5, Algorithm::Sha256, Algorithm::Sha512] {
        assert_eq!(target.hash("i/l", algorithm).await?.unwrap(), algorithm.digest(b"abc"));
    }
    assert_eq!(
        try_join!(target.hash("i/d", Algorithm::Sha1), target.hash("i/p", Algorithm::Sha1))?,
        (None, None)
    );

    let paths = |entries: Option<Vec<Entry>>| {
        entries.unwrap().iter().map(|entry| &*entry.path).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(paths(target.list("i/").await?), ".h broken d l p");
    assert_eq!(paths(target.walk("i", None, Keep).await?), ".h broken d d/e d/f d/up l p");
    assert_eq!(paths(target.walk("i/d", None, Follow).await?), "e f up up/.h up/broken up/d up/l up/p");
    assert_eq!(target.list("i/d/f").await?, None);
    assert_eq!(target.glob("i/[!lp]*").await?, ["i/broken", "i/d"]);
    assert_eq!(target.glob("i/.*").await?, ["i/.h"]);
    assert_eq!(target.glob("i/*/?").await?, ["i/d/e", "i/d/f"]);
    assert!(target.glob("i/none*").await?.is_empty());
    assert_eq!(target.read_glob("i/*").await?, [("i/l".to_owned(), "abc".to_owned())]);
    assert_eq!(target.filesystem("i").await?.blocks.to_string(), sh(target, "stat -f -c %b i").await);

    assert!(target.find_program("sh").await?.unwrap().ends_with("/sh"));
    assert_eq!(target.find_program("no-such-program").await?, None);
    assert_eq!(
        target.user("0").await?.unwrap(),
        User { name: "root".into(), uid: 0, gid: 0, home: "/root".into() }
    );
    assert_eq!(
        try_join!(target.user("nobody-here"), target.group_id("daemon"), target.group_id("-x"))?,
        (None, Some(1), None)
    );
    assert_eq!(target.expand("~root/${FROM_TASK}/$UNSET").await?, "/root/task value/$UNSET");
    assert_eq!(target.expand("~").await?, sh(target, "echo ~").await);
    Ok(())
}

async fn writing(target: &Target) -> Result<()> {
    let plain = WriteOptions::default();
    // One batch, carried out in order.
    let (.., first) =
        try_join!(target.mkdir("w"), target.write("w/f.conf", "-one%\\\0", &plain), target.read("w/f.conf"))?;
    assert_eq!(first.unwrap(), b"-one%\\\0");
    let created = stat(target, "w/f.conf").await;
    assert_eq!(created.mode(), 0o666 & !target.login().await?.umask);

    let given = WriteOptions {
        mode: Some(0o2750),
        owner: Some("daemon".into()),
        group: Some("4242".into()),
        ..plain.clone()
    };
    target.write("w/f.conf", "two", &given).await?;
    target.write("w/f.conf", "", &plain).await?;
    let kept = stat(target, "w/f.conf").await;
    assert_eq!((kept.mode(), kept.uid, kept.gid, kept.group, kept.size), (0o2750, 1, 4242, None, 0));

    target.symlink("w/link", "f.conf").await?;
    target.write("w/link", "through", &WriteOptions { links: Follow, ..plain.clone() }).await?;
    assert!(stat(target, "w/link").await.is_link());
    target.write("w/link", Content::HostFile("w/f.conf".into()), &plain).await?;
    assert!(stat(target, "w/link").await.is_file());
    assert_eq!(target.read("w/link").await?.unwrap(), b"through");

    let check = || {
        Command::script(r#"echo "${1##*.} $FROM_TASK"; grep -q good "${1#file=}" || exit 3"#).arg("file=%s")
    };
    let rejected = target.write_validated("w/f.conf", "bad", &plain, check()).await?;
    assert_eq!((rejected.rc, rejected.stdout_text().as_str()), (3, "conf task value\n"));
    assert_refused(
        target.write_validated("w/f.conf", "bad", &plain, Command::new("no-such-program")).await,
        NotFound,
    );
    let stranger = WriteOptions { owner: Some("nobody-here".into()), ..plain.clone() };
    assert_says(
        &target.write("w/f.conf", "bad", &stranger).await.unwrap_err(),
        "failed to look up user nobody-here",
    );
    assert_refused(target.write("w/f.conf", Content::HostFile("w/none".into()), &plain).await, NotFound);
    assert_eq!(target.read("w/f.conf").await?.unwrap(), b"through");
    assert!(target.write_validated("w/f.conf", "good", &plain, check()).await?.succeeded());
    assert_eq!(target.read("w/f.conf").await?.unwrap(), b"good");

    let program = WriteOptions { mode: Some(0o755), ..plain.clone() };
    let checked =
        target.write_validated("own-judge", "#!/bin/sh\nexit 5\n", &program, Command::new("%s")).await?;
    assert_eq!(checked.rc, 5);

    assert_refused(target.write("w/no/file", "x", &plain).await, NotFound);
    target.mkdir("w/d").await?;
    assert_refused(target.write("w/d", "x", &plain).await, IsADirectory);
    assert_eq!(sh(target, "echo $(ls -A w) $(ls -A w/d)").await, "d f.conf link");
    Ok(())
}

/// The owner and the user 12345 may write, and the owning group has no rights.
fn acl(mask: u32) -> Vec<u8> {
    let entries = [(1, 6, !0), (2, 6, 12345), (4, 0, !0), (16, mask, !0), (32, 0, !0)];
    let words = entries.into_iter().flat_map(|(tag, rights, id): (u32, u32, u32)| [tag | rights << 16, id]);
    [2].into_iter().chain(words).flat_map(u32::to_le_bytes).collect()
}

fn attribute(file: &Path, name: &str) -> Option<Vec<u8>> {
    let mut value = [0; 256];
    let length = rustix::fs::getxattr(file, name, &mut value[..]).ok()?;
    Some(value[..length].to_vec())
}

/// `root` is where this machine sees the host's files.
async fn rewriting(target: &Target, root: &Path, sees_attributes: bool) -> Result<()> {
    const CAPABILITY: &str = "security.capability";
    let folder = format!("{}{}/x", root.display(), target.login().await?.cwd);
    let set = |file: &str, name: &str, value: &[u8]| {
        rustix::fs::setxattr(format!("{folder}/{file}"), name, value, rustix::fs::XattrFlags::empty())
            .unwrap()
    };
    let get = |file: &str, name: &str| attribute(&Path::new(&folder).join(file), name);
    let bind_low_ports = [0x0200_0001u32, 1 << 10, 0, 0, 0].map(u32::to_le_bytes).concat();
    let others = [
        ("user.note", &b"a\0\"b"[..]),
        ("security.selinux", b"u:r:lab_t:s0\0"),
        (CAPABILITY, &bind_low_ports),
    ];
    let others = if sees_attributes { &others[..] } else { &[] };
    let plain = WriteOptions::default();

    sh(target, "mkdir x; cd x; echo old >f; echo old >bare; echo old >setuid; chmod 640 bare").await;
    set("f", ACL, &acl(6));
    others.iter().for_each(|(name, value)| set("f", name, value));
    set("", "system.posix_acl_default", &acl(7));
    target.write("x/f", "new", &plain).await?;
    target.set_times("x/f", 1e9, 1e9).await?;
    let like_f = WriteOptions { inherit: Inherit::Source, ..plain.clone() };
    target.write("x/backup", Content::HostFile("x/f".into()), &like_f).await?;
    for file in ["f", "backup"] {
        assert_eq!(get(file, ACL), Some(acl(6)), "{file}");
        others
            .iter()
            .for_each(|(name, value)| assert_eq!(get(file, name).as_deref(), Some(*value), "{name}"));
    }
    assert_eq!(stat(target, "x/backup").await.mtime, 1e9);
    target.write("x/backup", "", &WriteOptions { inherit: Inherit::Nothing, ..plain.clone() }).await?;
    assert_eq!((get("backup", "user.note"), stat(target, "x/backup").await.mode()), (None, 0o644));
    target.write("x/f", "newer", &WriteOptions { mode: Some(0o640), ..plain.clone() }).await?;
    assert_eq!(get("f", ACL), Some(acl(4)));

    // The folder's default ACL must not let anybody in.
    target.write("x/bare", "new", &plain).await?;
    assert_eq!((get("bare", ACL), stat(target, "x/bare").await.mode()), (None, 0o640));
    target.write("x/fresh", "new", &plain).await?;
    let is_beside_home =
        stat(target, &target.expand("~").await?).await.device == stat(target, "x").await.device;
    assert_eq!(get("fresh", ACL).is_none(), is_beside_home);

    // Unless it is asked for.
    let like_bare = WriteOptions { takes_default_acl: true, ..like_f.clone() };
    target.write("x/heir", Content::HostFile("x/bare".into()), &like_bare).await?;
    assert_eq!(get("heir", ACL), Some(acl(4)));
    let harmless = WriteOptions { drops_capabilities: true, ..like_f };
    target.write("x/harmless", Content::HostFile("x/f".into()), &harmless).await?;
    assert_eq!((get("harmless", CAPABILITY), get("harmless", ACL)), (None, Some(acl(4))));
    target.hard_link("x/second", "x/bare").await?;
    target.write("x/bare", "shared", &WriteOptions { in_place: true, ..plain.clone() }).await?;
    assert_eq!(sh(target, "cat x/second").await, "shared");

    // What was granted to one owner does not pass to another.
    std::fs::set_permissions(format!("{folder}/setuid"), PermissionsExt::from_mode(0o6755)).unwrap();
    let owned_by = |owner: &str| WriteOptions { owner: Some(owner.into()), ..plain.clone() };
    target.write("x/setuid", "new", &owned_by("root")).await?;
    assert_eq!(stat(target, "x/setuid").await.mode(), 0o6755);
    try_join!(async { target.write("x/setuid", "newer", &owned_by("daemon")).await }, async {
        target.write("x/f", "last", &owned_by("daemon")).await
    })?;
    assert_eq!(stat(target, "x/setuid").await.mode(), 0o755);
    assert_eq!((get("f", CAPABILITY), get("f", ACL)), (None, Some(acl(4))));
    Ok(())
}

async fn arranging(target: &Target) -> Result<()> {
    let plain = WriteOptions::default();
    try_join!(target.mkdir_all("a/b/c"), target.mkdir_all("a/b"), target.write("a/f", "x", &plain))?;
    assert_refused(target.mkdir("a/b").await, AlreadyExists);
    assert_refused(target.mkdir("a/x/y").await, NotFound);
    try_join!(
        target.symlink("a/l", "b"),
        target.symlink("a/l", "b/c"),
        target.hard_link("a/h", "a/f"),
        target.hard_link("a/h", "a/f")
    )?;
    assert_eq!(stat(target, "a/l").await.link_target.as_deref(), Some("b/c"));
    assert_eq!(stat(target, "a/f").await.nlink, 2);
    assert_refused(target.symlink("a/b", "f").await, IsADirectory);

    try_join!(
        target.chmod("a/l", 0o2770),
        target.chmod("a/l", 0o700),
        target.chown("a/l", Some("77"), None, Keep)
    )?;
    target.chown("a/l", None, Some("daemon"), Follow).await?;
    let (link, folder) = join!(stat(target, "a/l"), stat(target, "a/b/c"));
    assert_eq!((link.uid, link.gid, folder.uid, folder.gid, folder.mode()), (77, 0, 0, 1, 0o700));
    target.set_times("a/f", 1e9, 1.5e9).await?;
    let dated = stat(target, "a/f").await;
    assert_eq!((dated.atime, dated.mtime), (1e9, 1.5e9));
    target.touch("a/f").await?;
    assert!(stat(target, "a/f").await.mtime > 1.6e9);
    assert_refused(target.chmod("a/none", 0o600).await, NotFound);
    assert_refused(target.set_times("a/none", 1.0, 1.0).await, NotFound);

    try_join!(
        target.rename("a/h", "a/moved"),
        target.remove("a/l/"),
        target.remove("a/none"),
        target.remove("a/f/none")
    )?;
    assert_eq!(sh(target, "echo $(ls -A a) $(ls -A a/b)").await, "b f moved c");
    for (kind, mode) in [(TempKind::File, 0o600), (TempKind::Directory, 0o700)] {
        let path = target.temp(kind, Some("a"), "pre.", ".post").await?;
        assert!(path.starts_with('/') && path.contains("/a/pre.") && path.ends_with(".post"), "{path}");
        assert_eq!(stat(target, &path).await.mode(), mode);
    }
    target.remove("a").await?;
    assert!(!target.exists("a").await?);
    Ok(())
}

async fn large_content(target: &Target) -> Result<()> {
    let (folder, content, plain) = (tempfile::tempdir().unwrap(), noise(3_000_001), WriteOptions::default());
    let (source, copy) = (folder.path().join("source"), folder.path().join("copy"));
    std::fs::write(&source, &content).unwrap();
    // A refused upload must not leave its bytes in the way of the next request.
    let (refused, written, digest) = join!(
        target.write("no/large", Content::LocalFile(source.clone()), &plain),
        target.write("large", Content::LocalFile(source.clone()), &plain),
        target.hash("large", Algorithm::Sha256)
    );
    assert_refused(refused, NotFound);
    assert_eq!(written.and(digest)?.unwrap(), Algorithm::Sha256.digest(&content));
    assert!(target.download("large", &copy).await? && std::fs::read(&copy).unwrap() == content);
    assert!(!target.download("none", &copy).await?);

    let output = target.run(Command::script("cat large; head -c 100000 large >&2")).await?;
    assert!(output.stdout == content && output.stderr == content[..100_000]);
    assert!(target.run(Command::new("cat").stdin(&content[..200_000])).await?.stdout == content[..200_000]);
    assert_eq!(target.run(Command::new("true").stdin(&content[..200_000])).await?, Output::default());
    Ok(())
}

async fn awkward_names(target: &Target) -> Result<()> {
    let plain = WriteOptions::default();
    for name in AWKWARD {
        let (link, inner) = (format!("{name}.link"), format!("{name}.d/{name}"));
        let folder = format!("{name}.d");
        try_join!(
            target.write(name, name, &plain),
            target.chmod(name, 0o600),
            target.symlink(&link, name),
            target.mkdir(&folder)
        )?;
        assert_eq!(target.read_text(&link).await?.unwrap(), name);
        assert_eq!(stat(target, &link).await.link_target.unwrap(), name);
        assert_eq!(target.hash(name, Algorithm::Md5).await?.unwrap(), Algorithm::Md5.digest(name.as_bytes()));
        assert!(target.realpath(&link).await?.ends_with(&format!("/{name}")));
        target.rename(name, &inner).await?;
        assert_eq!(target.list(&folder).await?.unwrap()[0].path, name);
        let echo =
            Command::script(r#"printf '%s|%s|' "$1" "$VALUE"; cat "./$1" -"#).arg(name).env("VALUE", name);
        let output = target.run(echo.cwd(&folder).stdin(name)).await?;
        assert_eq!(output.stdout_text(), format!("{name}|{name}|{name}{name}"));
        try_join!(target.remove(&folder), target.remove(&link))?;
    }
    assert!(target.exists("large").await? && !target.exists("pwned").await?);
    assert!(target.stat("nul\0byte", Keep).await.is_err());
    assert!(target.run(Command::new("echo").arg("nul\0byte")).await.is_err());
    Ok(())
}

async fn commands(target: &Target) -> Result<()> {
    let seen = Arc::new(Mutex::new(Vec::<u8>::new()));
    let sink = seen.clone();
    let command = Command::script("echo $FROM_TASK; echo a >/dev/stderr; echo b >/dev/stderr; cat; exit 7")
        .sink(move |stream, bytes| {
            sink.lock().unwrap().extend(bytes.iter().filter(|_| stream == OutputStream::Stdout))
        });
    assert_eq!(
        target.run(command).await?,
        Output { rc: 7, stdout: "task value\n".into(), stderr: "a\nb\n".into() }
    );
    assert_eq!(*seen.lock().unwrap(), b"task value\n");
    assert_eq!(
        target.run(Command::script("echo $FROM_TASK").env("FROM_TASK", "own")).await?.stdout,
        b"own\n"
    );
    assert_refused(target.run(Command::new("no-such-program")).await, NotFound);
    assert_refused(target.run(Command::new("true").cwd("no/folder")).await, NotFound);
    // A shell cannot tell a signal from an exit code.
    assert!([-15, 143].contains(&target.run(Command::script("kill $$")).await?.rc));
    assert_eq!(
        target.raw("echo $((6 * 7)); exit 2").await?,
        Output { rc: 2, stdout: "42\n".into(), stderr: vec![] }
    );

    let guarded = async |creates: Option<&str>, removes: Option<&str>| {
        let guard = Guard { creates: creates.map(Into::into), removes: removes.map(Into::into) };
        target.run_guarded(Command::new("true").cwd("w"), guard).await.unwrap()
    };
    assert_eq!(guarded(Some("*.conf"), None).await, Guarded::AlreadyCreated);
    assert_eq!(guarded(None, Some("large")).await, Guarded::AlreadyRemoved);
    assert_eq!(guarded(Some("large"), Some("/bin/s[h]")).await, Guarded::Ran(Output::default()));

    let counting = |last: usize| target.query(Command::new("seq").arg(last.to_string()).beside());
    let (long, missing, there, late, short) = join!(
        counting(30_000),
        target.query(Command::new("no-such-program").beside()),
        target.exists("/"),
        target.query(Command::script("sleep 600").deadline(Duration::from_secs(1)).beside()),
        futures_util::future::try_join_all((1..=12).map(counting)),
    );
    assert_refused(missing, NotFound);
    assert_refused(late, TimedOut);
    assert!(there? && long?.stdout_text().lines().count() == 30_000);
    assert!(short?.iter().map(|output| output.stdout_text().lines().count()).eq(1..=12));

    // A daemon that keeps the output open neither holds up the command nor dies with it.
    let daemon = sh(target, "sleep 600 & echo $!").await;
    sh(target, &format!("kill {daemon}")).await;
    Ok(())
}

async fn is_alive(target: &Target, pid_file: &str) -> bool {
    let pid = target.read_text(pid_file).await.unwrap().unwrap();
    let status = target.read_text(&format!("/proc/{}/stat", pid.trim())).await;
    status.is_ok_and(|status| status.is_some_and(|status| !status.contains(") Z")))
}

async fn stopping(target: &Target) -> Result<()> {
    let family =
        |pid_file: &str| Command::script(r#"sleep 600 & echo $! >"$1"; echo started; wait"#).arg(pid_file);
    let (late, after) = join!(target.run(family("late.pid").deadline(Duration::from_secs(2))), target.ping());
    assert_refused(late, TimedOut);
    after?;
    eventually("the late command has died", async || !is_alive(target, "late.pid").await).await;

    let started = Arc::new(tokio::sync::Notify::new());
    let signal = started.clone();
    tokio::select! {
        ended = target.run(family("dropped.pid").sink(move |_, _| signal.notify_one())) => panic!("{ended:?}"),
        () = started.notified() => {}
    }
    eventually("the dropped command has died", async || !is_alive(target, "dropped.pid").await).await;
    Ok(())
}

async fn jobs(target: &Target) -> Result<()> {
    let waiting = Command::script("until [ -e go ]; do sleep 0.1; done; cat; echo $FROM_TASK >&2; exit 3");
    let job = target.start_job(waiting.stdin("input").cwd("w").deadline(MINUTE * 10)).await?;
    target.reset().await;
    assert_eq!(target.job_status(&job, Duration::ZERO).await?, JobStatus::Running);
    sh(target, ": >w/go").await;
    let output = Output { rc: 3, stdout: "input".into(), stderr: "task value\n".into() };
    assert_eq!(
        target.job_status(&target.find_job(job.id()).await?, MINUTE).await?,
        JobStatus::Finished(output)
    );
    target.remove_job(&job).await?;
    assert_eq!(target.job_status(&job, Duration::ZERO).await?, JobStatus::Unknown);

    assert_eq!(target.run_detached(Command::from_argv(["echo", "a  b"])).await?.stdout, b"a  b\n");
    let endless = Command::script("echo $$ >job.pid; exec sleep 600").deadline(Duration::from_secs(2));
    assert_refused(target.run_detached(endless).await, TimedOut);
    eventually("the late job has died", async || !is_alive(target, "job.pid").await).await;
    Ok(())
}

async fn sockets(target: &Target) -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut stream = target.connect("127.0.0.1", listener.local_addr().unwrap().port(), MINUTE).await?;
    let (content, mut received) = (noise(300_000), Vec::new());
    let server = async {
        let (mut peer, mut request) = (listener.accept().await?.0, [0; 4]);
        peer.read_exact(&mut request).await?;
        assert_eq!(&request, b"ping");
        peer.write_all(&content).await
    };
    let client = async {
        stream.write_all(b"ping").await?;
        stream.read_to_end(&mut received).await
    };
    try_join!(server, client).unwrap();
    assert!(received == content);

    let closed = TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    assert_refused(
        target.connect("127.0.0.1", closed.local_addr().unwrap().port(), MINUTE).await.map(drop),
        ConnectionRefused,
    );
    Ok(())
}
