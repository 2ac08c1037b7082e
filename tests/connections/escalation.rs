//! Becoming another user.

use rplay::error::ErrorKind;
use rplay::target::BecomeMethod::{Doas, Su, Sudo};
use rplay::target::{Address, Become, BecomeMethod, Command, Password, Target, WriteOptions};

use super::{address, assert_says, refusal, sh, ssh, target_as};
use crate::lab::hosts::{Host, HostBuilder};

const PASSWORD: &str = "s3cret $HOME 'x'";

/// `free` needs no password, `asked` needs one, `strict` needs a terminal too, and `app` has no rights.
fn with_users(host: HostBuilder) -> Host {
    let rules = "free ALL=(ALL) NOPASSWD: ALL\nasked,strict ALL=(ALL) ALL\nDefaults:strict requiretty\nDefaults timestamp_timeout=0\n";
    host.file("/etc/sudoers.d/lab", rules, 0o440)
        .file("/etc/doas.conf", "permit nopass free\npermit asked\n", 0o400)
        .file(
            "/etc/lab/passwords",
            ["root", "asked", "strict", "app"].map(|user| format!("{user}:{PASSWORD}\n")).concat(),
            0o600,
        )
        .setup("for user in free asked strict app; do useradd -m $user; chmod 700 /home/$user; done")
        .setup("/usr/sbin/chpasswd -c SHA256 </etc/lab/passwords; rm /etc/lab/passwords")
        .start()
}

fn to(method: BecomeMethod, user: &str, password: Option<&str>) -> Become {
    Become { password: password.map(|text| Password(text.into())), ..Become::new(method, user) }
}

fn login(host: &Host, user: &str, to: Become) -> Target {
    target_as(address(ssh(host, &[&format!("User={user}")])), Some(to))
}

/// Every byte must get through, on a terminal too, where some have a meaning.
async fn assert_works_as(target: &Target, user: &str) {
    assert_eq!(sh(target, "id -un").await, user);
    assert_eq!(target.raw("id -un").await.unwrap().stdout_text().trim(), user);
    let bytes: Vec<u8> = (0..=255).cycle().take(200_000).collect();
    let path = format!("/tmp/bytes-{user}");
    target.write(&path, bytes.clone(), &WriteOptions::default()).await.unwrap();
    assert!(target.run(Command::from_argv(["cat", &path])).await.unwrap().stdout == bytes);
}

async fn every_method_works(host: Host) {
    for (user, to) in [
        ("free", to(Sudo, "root", None)),
        ("free", to(Sudo, "app", Some("not needed"))),
        ("free", Become { flags: Some(vec!["-i".into()]), ..to(Sudo, "root", None) }),
        ("root", to(Sudo, "nobody", None)),
        ("asked", to(Sudo, "root", Some(PASSWORD))),
        ("asked", Become { flags: Some(vec!["-HSn".into()]), ..to(Sudo, "root", Some(PASSWORD)) }),
        ("strict", to(Sudo, "app", Some(PASSWORD))),
        ("root", to(Su, "app", None)),
        ("free", to(Su, "root", Some(PASSWORD))),
        ("free", Become { flags: Some(vec!["-l".into()]), ..to(Su, "app", Some(PASSWORD)) }),
        ("free", to(Doas, "root", None)),
        ("asked", to(Doas, "app", Some(PASSWORD))),
    ] {
        let target = login(&host, user, to.clone());
        assert_works_as(&target, &to.user).await;
        host.run("cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ").never_prints("s3cret");
    }
}

#[tokio::test]
async fn every_method_works_with_python() {
    every_method_works(with_users(Host::builder("python"))).await;
}

#[tokio::test]
async fn every_method_works_without_python() {
    every_method_works(with_users(Host::builder("plain").without_python())).await;
}

#[tokio::test]
async fn a_refusal_fails_the_task_and_says_why() {
    let host = with_users(Host::builder("refusing"));
    let cases = [
        ("asked", to(Sudo, "root", Some("wrong")), "Incorrect sudo password"),
        ("free", to(Su, "root", Some("wrong")), "Incorrect su password"),
        ("asked", to(Doas, "root", Some("wrong")), "Incorrect doas password"),
        ("asked", to(Sudo, "root", None), "Missing sudo password"),
        ("free", to(Su, "root", None), "Missing su password"),
        ("asked", to(Doas, "root", None), "Missing doas password"),
        ("app", to(Sudo, "root", Some(PASSWORD)), "not in the sudoers"),
        ("free", to(Sudo, "stranger", None), "unknown user"),
        ("free", Become { exe: Some("no-such-sudo".into()), ..to(Sudo, "root", None) }, "no-such-sudo"),
    ];
    let checks = cases.map(async |(user, to, reason)| {
        let error = refusal(&login(&host, user, to)).await;
        assert_says(&error, reason);
        assert_eq!(error.kind(), ErrorKind::Failed);
    });
    futures_util::future::join_all(checks).await;
}

#[tokio::test]
async fn nobody_escalates_to_themselves() {
    let host = Host::builder("bare").setup("rm /usr/bin/sudo").start();
    assert_eq!(sh(&login(&host, "root", to(Sudo, "root", None)), "id -un").await, "root");
}

#[tokio::test]
async fn a_local_connection_becomes_another_user() {
    let flags = Some(vec!["-s".into(), "/bin/sh".into()]);
    let target = target_as(Address::local(), Some(Become { flags, ..to(Su, "nobody", None) }));
    assert_eq!(sh(&target, "id -un").await, "nobody");
    assert_eq!(
        target.read("/etc/shadow").await.unwrap_err().os_kind(),
        Some(std::io::ErrorKind::PermissionDenied)
    );
}
