//! The SSH key that `user` can make for an account.

use futures_util::try_join;

use super::accounts::Account;
use super::steps::{Step, carry_out};
use super::tools::{query, tool};
use crate::error::{Error, Result};
use crate::modules::files::paths::parent;
use crate::modules::{Call, Outcome, arguments};
use crate::target::Links;

arguments! {
    pub struct UserKey {
        /// Makes an SSH key for the user, unless there is one already.
        pub generate_ssh_key: bool = default("false"),
        /// The kind of key, as `ssh-keygen -t` takes it.
        ssh_key_type: String = default("rsa"),
        /// The key's size.
        ssh_key_bits: Option<u32>,
        /// The private key's path, from the home folder. By default `.ssh/id_TYPE`.
        ssh_key_file: Option<String>,
        /// The public key's comment.
        ssh_key_comment: Option<String>,
        /// Encrypts the private key.
        ssh_key_passphrase: Option<String> = secret(),
    }
}

impl UserKey {
    /// Makes the key if it is missing or must be replaced, and describes it in `outcome`.
    pub async fn ensure(
        &self,
        account: &Account,
        replace: bool,
        call: &Call,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let host = &call.observer;
        let file = match &self.ssh_key_file {
            Some(file) => host.expand(file).await?,
            None => format!(".ssh/id_{}", self.ssh_key_type),
        };
        let private = if file.starts_with('/') {
            file
        } else {
            format!("{}/{file}", account.home.trim_end_matches('/'))
        };
        let public = format!("{private}.pub");
        let stat = |path| host.stat(path, Links::Keep);
        let (folder, old_private, old_public) =
            try_join!(stat(parent(&private)), stat(&private), stat(&public))?;
        if [&old_private, &old_public].into_iter().flatten().any(|old| old.is_dir()) {
            return Err(Error::failed(format!("{private} is a folder, not a key")));
        }
        if replace || (old_private.is_none() && old_public.is_none()) {
            outcome.changed = true;
            if !call.check_mode {
                let node = host.login().await?.uname.node.clone();
                carry_out(self.generation(account, &private, folder.is_some(), &node), call).await?;
            }
        }
        let (fingerprint, public_key) =
            try_join!(query(host, tool(["ssh-keygen", "-l", "-f", &private])), host.read_text(&public))?;
        outcome.set("ssh_fingerprint", fingerprint.stdout_text().trim());
        outcome.set("ssh_public_key", public_key.as_deref().map(str::trim));
        outcome.set("ssh_key_file", &private);
        Ok(())
    }

    fn generation(&self, account: &Account, private: &str, has_folder: bool, node: &str) -> Vec<Step> {
        let give = |path: &str| Step::SetOwner { path: path.to_owned(), uid: account.uid, gid: account.gid };
        let public = format!("{private}.pub");
        let mut steps = vec![Step::Remove(private.to_owned()), Step::Remove(public.clone())];
        if !has_folder {
            steps.extend([Step::run(["mkdir", "-m", "700", "--", parent(private)]), give(parent(private))]);
        }
        let comment = self.ssh_key_comment.clone().unwrap_or_else(|| format!("ansible-generated on {node}"));
        let bits = self.ssh_key_bits.filter(|bits| *bits > 0).map(|bits| format!("-b{bits}"));
        let keygen =
            tool(["ssh-keygen", "-q", "-t", &self.ssh_key_type, "-C", &comment, "-f", private]).args(bits);
        steps.push(Step::Run(match &self.ssh_key_passphrase {
            // With no terminal it reads the passphrase from its input, which keeps it out of the process list.
            Some(passphrase) => tool(["setsid", "-w"])
                .args(keygen.argv())
                .env("SSH_ASKPASS_REQUIRE", "never")
                .stdin(format!("{passphrase}\n{passphrase}\n")),
            None => keygen.args(["-N", ""]),
        }));
        steps.extend([give(private), give(&public)]);
        steps
    }
}
