"""Sends a file to the host, fetches it back, and reads variables."""

import tempfile

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    TRANSFERS_FILES = True

    def run(self, tmp=None, task_vars=None):
        super().run(tmp, task_vars)
        if "src" not in self._task.args:
            raise AnsibleActionFail("src is required")
        source = self._loader.get_real_file(self._find_needle("files", self._task.args["src"]))
        there = self._connection._shell.tmpdir + "relayed"
        self._transfer_file(source, there)
        with tempfile.NamedTemporaryFile("r") as back:
            self._connection.fetch_file(there, back.name)
            with open(back.name) as file:
                content = file.read()
        return {
            "content": content,
            "greeting": self._templar.template(task_vars["greeting"]),
            "neighbour": task_vars["hostvars"]["other"]["motto"],
            "size": self._execute_module("ansible.builtin.stat", {"path": there}, task_vars=task_vars)[
                "stat"
            ]["size"],
        }
