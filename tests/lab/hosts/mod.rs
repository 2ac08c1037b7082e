//! Throw-away Debian hosts with real OpenSSH, on loopback. They need root.

use std::fs;
use std::io::Read;
use std::net::{Ipv4Addr, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tokio::net::TcpSocket;

use crate::support::{Run, repository, run, tools};

const START_LIMIT: Duration = Duration::from_secs(180);

const WITHOUT_PYTHON: &str = "rm -f /usr/bin/python3*";
/// Leaves a userland like Alpine's. The lab itself needs the real `umount` and `setpriv`.
const ONLY_BUSYBOX: &str = r#"
rm -f /usr/bin/python3* /usr/bin/perl* /usr/bin/curl /usr/bin/getent
sed -i 's|/bin/bash$|/bin/sh|' /etc/passwd
cd /usr/bin
busybox rm -f $(busybox --list | grep -vxE 'busybox|umount|setpriv|su|login')
busybox --install -s /usr/bin
"#;

/// Describes a host before it starts.
pub struct HostBuilder {
    name: String,
    systemd: bool,
    python: bool,
    disk_size: &'static str,
    sshd_config: String,
    files: Vec<(String, Vec<u8>, u32)>,
    shares: String,
    setup: String,
    last_setup: &'static str,
}

impl HostBuilder {
    /// Boots systemd. The host then comes back from a reboot with its disk intact.
    pub fn systemd(mut self) -> Self {
        self.systemd = true;
        self
    }

    pub fn without_python(self) -> Self {
        Self { python: false, last_setup: WITHOUT_PYTHON, ..self }
    }

    /// No Python, and busybox for the shell and its tools.
    pub fn busybox(self) -> Self {
        Self { python: false, last_setup: ONLY_BUSYBOX, ..self }
    }

    /// A disk that a test can afford to fill.
    pub fn small_disk(self) -> Self {
        Self { disk_size: "48m", ..self }
    }

    /// Lines that go before the lab's own, and so win.
    pub fn sshd_config(mut self, lines: &str) -> Self {
        self.sshd_config += &format!("{lines}\n");
        self
    }

    pub fn file(mut self, path: &str, content: impl AsRef<[u8]>, mode: u32) -> Self {
        self.files.push((path.to_owned(), content.as_ref().to_vec(), mode));
        self
    }

    /// Shows a folder of this machine at `place` on the host. Several hosts may share one.
    pub fn share(mut self, folder: &Path, place: &str) -> Self {
        self.shares += &format!("{}\n{place}\n", folder.display());
        self
    }

    /// Runs a `sh -e` script on the host before it first starts.
    pub fn setup(mut self, script: &str) -> Self {
        self.setup += &format!("(\n{script}\n) </dev/null\n");
        self
    }

    pub fn start(self) -> Host {
        let host = self.spawn();
        host.wait_until_up();
        host
    }

    /// Returns at once, so that several hosts can boot together; follow with `wait_until_up`.
    pub fn spawn(self) -> Host {
        assert!(rustix::process::geteuid().is_root(), "lab hosts need root");
        let base = tools().join("debian").canonicalize().expect("there is no Debian root; run scripts/setup");
        // Bound but not listening, this keeps the port from others, across reboots too, yet lets sshd have it.
        let reservation = TcpSocket::new_v4().unwrap();
        reservation.set_reuseaddr(true).unwrap();
        reservation.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let port = reservation.local_addr().unwrap().port();

        let folder = tempfile::Builder::new().prefix("rplay-host-").tempdir().unwrap().keep();
        self.prepare(&folder, port);
        let log = fs::File::create(folder.join("log")).unwrap();
        // The script stops the host when this pipe closes, however this process ends. Its own
        // process group keeps Ctrl-C from interrupting that.
        let supervisor = Command::new("bash")
            .arg(repository().join("tests/lab/hosts/host.sh"))
            .args([&folder, &base])
            .args([if self.systemd { "systemd" } else { "plain" }, &self.name])
            .stdin(Stdio::piped())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .process_group(0)
            .spawn()
            .unwrap();
        let Self { name, systemd, python, .. } = self;
        Host { name, port, systemd, python, folder, supervisor, _reservation: reservation }
    }

    fn prepare(&self, folder: &Path, port: u16) {
        let write = |path: &str, content: &[u8], mode: u32| {
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, content).unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        };
        let text = |path: &str, content: &str| write(path, content.as_bytes(), 0o644);
        let (name, shown) = (&self.name, folder.display());

        fs::create_dir(folder.join("disk")).unwrap();
        text("files/etc/lab/folder", &shown.to_string());
        text("files/etc/lab/authorized_keys", &generate_key(&folder.join("key"), "ed25519", ""));
        let host_key = generate_key(&folder.join("files/etc/lab/host_key"), "ed25519", "");
        text("known_hosts", &format!("[127.0.0.1]:{port} {host_key}"));
        text("files/etc/hostname", &format!("{name}\n"));
        text("files/etc/hosts", &format!("127.0.0.1 localhost\n127.0.1.1 {name}.lab.test {name}\n"));
        // With no mirror and no name service, nothing on the host finds its way off this machine.
        text("files/etc/apt/sources.list", "");
        text("files/etc/resolv.conf", "");
        text("files/etc/nsswitch.conf", "passwd: files\ngroup: files\nshadow: files\nhosts: files\n");
        text(
            "files/etc/ssh/sshd_config",
            &format!(
                "{}ListenAddress 127.0.0.1:{port}\nHostKey /etc/lab/host_key\n\
                 AuthorizedKeysFile /etc/lab/authorized_keys .ssh/authorized_keys\n\
                 PermitRootLogin prohibit-password\nPasswordAuthentication no\n\
                 KbdInteractiveAuthentication no\nUsePAM yes\nPrintMotd no\nMaxStartups 200\n\
                 PermitOpen 127.0.0.1:* localhost:*\nSubsystem sftp /usr/lib/openssh/sftp-server\n",
                self.sshd_config
            ),
        );
        text(
            "ssh_config",
            &format!(
                "Host *\n  User root\n  IdentityFile {shown}/key\n  IdentitiesOnly yes\n  IdentityAgent none\n  \
                 UserKnownHostsFile {shown}/known_hosts\n  GlobalKnownHostsFile /dev/null\n  \
                 StrictHostKeyChecking yes\n"
            ),
        );
        for (path, content, mode) in &self.files {
            write(&format!("files{path}"), content, *mode);
        }
        text("disk_size", self.disk_size);
        text("shares", &self.shares);
        text("setup", &format!("{}{}", self.setup, self.last_setup));
    }
}

/// Writes a key pair with `ssh-keygen`, and returns the public key's line.
pub fn generate_key(path: &Path, kind: &str, passphrase: &str) -> String {
    let mut command = Command::new("ssh-keygen");
    run(command.args(["-q", "-C", "lab", "-t", kind, "-N", passphrase, "-f"]).arg(path)).succeeds();
    fs::read_to_string(format!("{}.pub", path.display())).unwrap()
}

/// A running host. Dropping it stops the host and discards its disk.
pub struct Host {
    name: String,
    port: u16,
    systemd: bool,
    python: bool,
    folder: PathBuf,
    supervisor: Child,
    _reservation: TcpSocket,
}

impl Host {
    /// A host with Python, on which sshd is the only service.
    pub fn start(name: &str) -> Self {
        Self::builder(name).start()
    }

    pub fn builder(name: &str) -> HostBuilder {
        HostBuilder {
            name: name.to_owned(),
            systemd: false,
            python: true,
            disk_size: "50%",
            sshd_config: String::new(),
            files: Vec::new(),
            shares: String::new(),
            setup: String::new(),
            last_setup: "",
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where sshd listens on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// A private key that logs in as any of the host's users.
    pub fn key(&self) -> PathBuf {
        self.folder.join("key")
    }

    pub fn known_hosts(&self) -> PathBuf {
        self.folder.join("known_hosts")
    }

    /// For `ssh -F`: root, the key and the known host key, but not the port.
    pub fn ssh_config(&self) -> PathBuf {
        self.folder.join("ssh_config")
    }

    /// The host variables with which rplay or Ansible logs in as root.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let mut variables = vec![
            ("ansible_host", "127.0.0.1".to_owned()),
            ("ansible_port", self.port.to_string()),
            ("ansible_user", "root".to_owned()),
            ("ansible_ssh_common_args", format!("-F {}", self.ssh_config().display())),
        ];
        variables.extend(self.python.then(|| ("ansible_python_interpreter", "/usr/bin/python3".to_owned())));
        variables
    }

    /// A line for an INI inventory, without a line end. Variables added after it win.
    pub fn inventory_line(&self) -> String {
        self.variables()
            .iter()
            .fold(self.name.clone(), |line, (name, value)| format!("{line} {name}='{value}'"))
    }

    /// Runs a shell script on the host as root, without going through SSH.
    pub fn run(&self, script: &str) -> Run {
        let init = self.init().expect("the host is not running");
        run(Command::new("setpriv")
            .arg("--bounding-set=-sys_module,-sys_time,-sys_boot,-sys_rawio,-net_admin")
            .args(["nsenter", "--mount", "--uts", "--ipc", "--pid", "--root", "--wd", "--target"])
            .arg(init.to_string())
            .args(["/bin/sh", "-c", script])
            .env_clear()
            .envs([("PATH", "/usr/sbin:/usr/bin:/sbin:/bin"), ("HOME", "/root"), ("LC_ALL", "C.UTF-8")])
            .stdin(Stdio::null()))
    }

    /// A path of the host as this machine sees it, until the next reboot. Absolute links lead astray.
    pub fn path(&self, path: &str) -> PathBuf {
        PathBuf::from(format!("/proc/{}/root{path}", self.init().expect("the host is not running")))
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path} on {}: {error}", self.name))
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Kills every process at once, and waits for the host to start again from its disk.
    pub fn power_cycle(&self) {
        let init = self.init().expect("the host is not running");
        fs::write(self.folder.join("cut"), "").unwrap();
        kill_process(Pid::from_raw(init).unwrap(), Signal::KILL).unwrap();
        self.wait_for(|| !self.folder.join("cut").exists());
        self.wait_until_up();
    }

    /// Lets a host with systemd switch itself off, and stay so until `switch_on`.
    pub fn expect_power_off(&self) {
        for file in ["cut", "stays-off"] {
            fs::write(self.folder.join(file), "").unwrap();
        }
    }

    /// Returns while the host boots.
    pub fn switch_on(&self) {
        fs::remove_file(self.folder.join("stays-off")).unwrap();
    }

    pub fn wait_until_up(&self) {
        self.wait_for(|| self.answers() && self.init().is_some());
        if self.systemd {
            // "degraded" will do: some units cannot work in a container.
            let settled = ["running", "degraded"];
            self.wait_for(|| settled.contains(&self.run("systemctl is-system-running --wait").stdout.trim()));
        }
    }

    fn wait_for(&self, condition: impl Fn() -> bool) {
        let started = Instant::now();
        while !condition() {
            if self.folder.join("off").exists() || started.elapsed() > START_LIMIT {
                let log = fs::read(self.folder.join("log")).unwrap_or_default();
                panic!("{} did not start:\n{}", self.name, String::from_utf8_lossy(&log));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn answers(&self) -> bool {
        TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_ok_and(|mut stream| {
            stream
                .set_read_timeout(Some(Duration::from_secs(5)))
                .and_then(|()| stream.read_exact(&mut [0; 4]))
                .is_ok()
        })
    }

    /// The id on this machine of the host's first process.
    pub fn init(&self) -> Option<i32> {
        let is_init = |pid: &i32| {
            let read = |path: &str| fs::read_to_string(format!("/proc/{pid}/{path}"));
            read("root/etc/lab/folder").is_ok_and(|folder| Path::new(&folder) == self.folder)
                && read("root/run/lab-up").is_ok()
                && read("status").is_ok_and(|status| {
                    status.lines().any(|line| line.starts_with("NSpid:") && line.ends_with("\t1"))
                })
        };
        let entries = fs::read_dir("/proc").unwrap().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).find(is_init)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // Waiting closes the supervisor's input, which is its signal to stop.
        let _ = self.supervisor.wait();
    }
}
