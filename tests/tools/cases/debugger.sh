#!/bin/sh
cat >debug.yml <<'END'
- hosts: a
  gather_facts: false
  strategy: debug
  vars: {size: 1}
  tasks:
    - {name: Excused, fail: , ignore_errors: true}
    - {name: Spared, block: [{fail: , debugger: never}], rescue: [{meta: noop}]}
    - {name: Argument, debug: {msg: "{{ wrong }}"}}
    - {name: Variable, assert: {that: size == 2, quiet: true}}
    - {name: Skipped, debug: , when: false, debugger: on_skipped}
    - {name: Always, debug: {msg: seen}, debugger: always}
    - {name: Last, fail: }
END
ANSIBLE_NOCOLOR=1 RPLAY_OUTPUT=plain "$RPLAY_ANSIBLE_PYTHON" - <<'END'
import pexpect

run = pexpect.spawn("ansible-playbook debug.yml", encoding="utf-8", timeout=300)
typed = ["p host", "p task", "task.args['msg'] = 'mended'", "p task.args", "r", "p task_vars['size']"]
typed += ["task_vars['size'] = 2", "u", "r", "c", "p result._return_data['msg']", "c", "q"]
for line in typed:
    run.expect(r"\[a\] TASK: \w+ \(debug\)> ")
    shown = run.before.splitlines()[1:]
    shown = shown if len(shown) == 1 else [it[:8] for it in shown if it.startswith(("ok:", "fatal:", "skipping:"))]
    print(shown, run.after + line)
    run.sendline(line)
run.expect(pexpect.EOF)
print("exit", run.wait())
END
