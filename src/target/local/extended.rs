//! Extended attributes, which also hold a file's ACL, capabilities and SELinux label.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::fs::{XattrFlags, fgetxattr, fremovexattr, fsetxattr, getxattr, listxattr};
use rustix::io::Errno;

const ACL: &[u8] = b"system.posix_acl_access";
/// Linux's limit, for one value and for the list of names.
const MAX_BYTES: usize = 64 << 10;
/// Ansible does without an attribute that is refused in one of these ways.
const REFUSALS: [Errno; 5] = [Errno::PERM, Errno::ACCESS, Errno::NOTSUP, Errno::NODATA, Errno::INVAL];

/// Gives `file` the attributes of `model`. Without its ACL the group would gain the mask's rights, so that must succeed.
pub fn copy(model: &Path, file: &File) -> io::Result<()> {
    let (mut listing, mut value) = (vec![0; MAX_BYTES], vec![0; MAX_BYTES]);
    let length = match listxattr(model, &mut listing[..]) {
        Err(errno) if REFUSALS.contains(&errno) || errno == Errno::NOSYS => 0,
        listed => listed?,
    };
    let mut names: Vec<_> =
        listing[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()).collect();
    // The ACL may take away the right to set the others.
    names.sort_by_key(|name| *name == ACL);
    for name in names {
        let copied = getxattr(model, name, &mut value[..])
            .and_then(|length| fsetxattr(file, name, &value[..length], XattrFlags::empty()));
        match copied {
            Err(errno) if name == ACL || !REFUSALS.contains(&errno) => {
                let name = String::from_utf8_lossy(name);
                return Err(io::Error::other(format!("its attribute {name} would be lost: {errno}")));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Ansible makes a new file in the home and moves it, so a folder's default ACL applies only across filesystems.
pub fn start_afresh(file: &File, path: &Path) -> io::Result<()> {
    let device = |folder: Option<&Path>| Some(fs::metadata(folder?).ok()?.dev());
    if device(std::env::home_dir().as_deref()) == device(path.parent()) { drop_acl(file) } else { Ok(()) }
}

pub fn drop_acl(file: &File) -> io::Result<()> {
    if fgetxattr(file, ACL, &mut [0u8; 0][..]).is_ok() { Ok(fremovexattr(file, ACL)?) } else { Ok(()) }
}

/// Gives a file the label that the policy has for its name.
pub fn relabel(path: &Path) {
    if Path::new("/sys/fs/selinux/enforce").exists() {
        let mut restorecon = Command::new("restorecon");
        restorecon.env("PATH", "/usr/sbin:/sbin:/usr/bin").arg("-F").arg(path).stdin(Stdio::null());
        // Some filesystems have one label for all files.
        let _ = restorecon.output();
    }
}
