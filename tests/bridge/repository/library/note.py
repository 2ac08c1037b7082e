#!/usr/bin/python
"""Keeps a line of text in a file, and says how it was run."""

import os
import pwd
import time

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.notes import framed

module = AnsibleModule(
    argument_spec={
        "path": {"type": "path", "required": True},
        "text": {"default": ""},
        "token": {"no_log": True, "aliases": ["pin"]},
        "sleep": {"type": "float", "default": 0},
        "facts": {"type": "dict"},
        "warning": {},
    },
    supports_check_mode=True,
)
path, after = module.params["path"], framed(module.params["text"])
time.sleep(module.params["sleep"])
before = ""
if os.path.exists(path):
    with open(path) as file:
        before = file.read()
if module.params["text"] == "refuse":
    module.fail_json(msg="refused", reason=7)
if before != after and not module.check_mode:
    with open(path, "w") as file:
        file.write(after)
if module.params["warning"]:
    module.warn(module.params["warning"])
module.exit_json(
    changed=before != after,
    diff={"before": before, "after": after, "before_header": "note", "after_header": "note"},
    text=after,
    user=pwd.getpwuid(os.getuid()).pw_name,
    colour=os.environ.get("COLOUR"),
    node=os.uname().nodename,
    **({"ansible_facts": module.params["facts"]} if module.params["facts"] else {}),
)
