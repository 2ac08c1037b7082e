"""A repository's own callback, which prints what it is told."""

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "notification"
    CALLBACK_NAME = "diary"

    def say(self, *words):
        self._display.display(" ".join(map(str, ["diary:", *words])))

    def v2_playbook_on_start(self, playbook):
        self.say(playbook._file_name)

    def v2_playbook_on_play_start(self, play):
        self.say(play.get_name(), play.hosts)

    def v2_playbook_on_task_start(self, task, is_conditional):
        self.current = task._uuid
        self.say(task.get_name(), task.action, task.get_path().rsplit("/", 1)[-1])

    def v2_playbook_on_handler_task_start(self, task):
        self.current = task._uuid
        self.say("handler", task.get_name())

    def v2_playbook_on_include(self, included):
        self.say(included._filename.rsplit("/", 1)[-1], included._hosts)

    def v2_runner_on_ok(self, result):
        self.say(
            "ok",
            result._host,
            result.is_changed(),
            result._result.get("msg"),
            result._task._uuid == self.current,
        )

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self.say("failed", result._host.get_name(), result._result["msg"], bool(ignore_errors))

    def v2_runner_item_on_skipped(self, result):
        self.say("item skipped", result._result["item"])

    def v2_playbook_on_stats(self, stats):
        self.say(stats.summarize("b"), stats.custom["_run"])
