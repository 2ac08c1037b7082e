//! Large files and many files, beside the programs that are made for them.

use std::fs::File;
use std::time::Duration;

use crate::contest::{Contest, Work};
use crate::delay::Relay;
use crate::lab::hosts::Host;
use crate::lab::web::WebServer;
use crate::scale::play;
use crate::support::{Project, tools};
use crate::timing;

pub fn measure(contest: &Contest) {
    let (project, programs) = (Project::new(), tools().join("time").canonicalize().unwrap());
    let host = Host::builder("node").share(&programs, "/opt/programs").start();
    project.write("hosts", format!("[lab]\n{}", host.inventory_line()));
    let (config, port) = (host.ssh_config().display().to_string(), host.port().to_string());
    let work = |task: &str| {
        project.write("play.yml", play(task));
        Work::new(&project, "-i hosts play.yml", &[])
    };

    File::create(project.path("large")).unwrap().set_len(2_000_000_000).unwrap();
    let remove = || drop(host.run("rm -f /srv/large").succeeds());
    let scp = || {
        remove();
        let mut command = project.command("scp");
        command.args(["-F", &config, "-P", &port, "large", "127.0.0.1:/srv/large"]);
        command
    };
    contest
        .run(&Work { prepare: &remove, ..work("copy: {src: large, dest: /srv/large}") })
        .beside("`scp`", (!contest.is_alone).then(|| timing::median(scp).time))
        .print("`copy` of 2 GB");

    for number in 0..5000 {
        project.write(&format!("tree/{}/{number}", number % 50), format!("{number}\n").repeat(200));
    }
    let rsync = || {
        let mut command = project.command(programs.join("bin/rsync"));
        command.args(["--recursive", "--checksum", "--rsync-path=/opt/programs/bin/rsync"]);
        command.args([&format!("--rsh=ssh -F {config} -p {port}"), "tree", "127.0.0.1:/srv/"]);
        command
    };
    contest
        .run(&work("copy: {src: tree, dest: /srv/}"))
        .beside("`rsync --checksum`", (!contest.is_alone).then(|| timing::median(rsync).time))
        .print("`copy` of 5,000 small files, unchanged");

    host.run("mkdir /srv/many && cd /srv/many && seq 50000 | xargs touch").succeeds();
    let open_up = || drop(host.run("chmod -R o+r /srv/many").succeeds());
    contest
        .run(&Work { prepare: &open_up, ..work("file: {path: /srv/many, recurse: true, mode: o-r}") })
        .print("`file` with `recurse`, changing 50,000 files");

    let (server, relay) = (WebServer::start(), Relay::to(host.port(), Duration::ZERO));
    let line =
        format!("{} ansible_port={} ansible_host_key_checking=false", host.inventory_line(), relay.port);
    project.write("hosts", format!("[lab]\n{line}"));
    let task = format!(
        "get_url: {{url: 'http://127.0.0.1:{}/zeros/500000000', dest: /srv/large}}",
        server.http_port
    );
    let download = Work { prepare: &remove, ..work(&task) };
    timing::once(contest.rplay(&download));
    let kilobytes = relay.take_bytes() / 1000;
    contest.run(&download).print(&format!("`get_url` of 500 MB: {kilobytes} kB cross SSH"));
}
