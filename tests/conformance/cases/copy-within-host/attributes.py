"""set: give two files a capability, and a folder a default ACL. get: list what the copies have."""

import os
import struct
import sys

if sys.argv[1] == "set":
    for path in ("from/program", "to/program"):
        os.setxattr(path, "security.capability", struct.pack("<5I", 0x02000001, 1 << 10, 0, 0, 0))
    entries = [(1, 7, -1), (2, 7, 12345), (4, 0, -1), (16, 7, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    os.setxattr("shared", "system.posix_acl_default", acl)
else:
    for path in ("program", "to/program", "shared/alike", "shared/fresh/.git/HEAD", "shared/was-link"):
        print(path, oct(os.stat(path).st_mode), *sorted(os.listxattr(path)))
