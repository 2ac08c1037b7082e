//! Long lists, dicts and outputs take short cuts, and give the results that short ones do.

use std::fs;

use crate::support::Project;

const HEAD: &str = "- hosts: localhost\n  gather_facts: false\n";

const COLLECTING: &str = r#"
  tasks:
    - set_fact:
        list: "{{ list | default([first]) + [{'n': item}] }}"
        table: "{{ table | default({}) | combine({'key' ~ item: item}) }}"
        text: "{{ text | default('') }}é{{ item }}"
      loop: "{{ range(count | int) | list }}"
      when: item != 40
      vars: {first: "{{ settings.first }}"}
    - command: test -e go
    - copy: {content: "{{ [list, table, text] | to_json }}", dest: ./collected}
"#;

fn journal_size(project: &Project) -> u64 {
    let runs = fs::read_dir(project.home().join(".local/state/rplay/runs")).unwrap();
    runs.map(|run| run.unwrap().metadata().unwrap().len()).sum()
}

#[test]
fn a_collecting_loop_fills_the_journal_in_step_and_is_resumed_whole() {
    let (project, playbook) = (Project::new(), format!("{HEAD}{COLLECTING}"));
    let play = |count: usize, other: usize, flags: &[&str]| {
        let variables = format!("{{count: {count}, settings: {{first: 1, other: {other}}}}}");
        project.play(&playbook, &[&["-e", &variables], flags].concat())
    };
    let [small, large] = [100, 400].map(|count| {
        play(count, 0, &[]).exits(2);
        journal_size(&project)
    });
    assert!(large < small * 5, "{small} and {large}");
    project.write("go", "");
    // A change that makes no difference has each item templated again, to tell.
    play(400, 1, &["--resume"]).succeeds().never_prints("item=");
    let resumed = project.read("collected");
    play(400, 0, &[]).succeeds();
    assert_eq!(resumed, project.read("collected"));
    let (list, dict, text): (Vec<serde_json::Value>, serde_json::Map<_, _>, String) =
        serde_json::from_str(&resumed).unwrap();
    assert_eq!((list.len(), dict.len(), text.matches('é').count()), (400, 399, 399));
}

const SHORT_CUTS: &str = r#"
  vars:
    users: "{{ range(50) | map('string') | map('regex_replace', '^', 'u') | list }}"
    tagged: "{{ rows | map(attribute='n') | map('string') | map('regex_replace', '$', suffix) | list }}"
    shuffled: "{{ users | shuffle }}"
    lines: "{{ lookup('file', 'lines').splitlines() }}"
  tasks:
    - block:
        - set_fact: {rows: "{{ rows | default([]) + [{'n': item}] }}"}
          loop: "{{ range(50) | list }}"
          failed_when: item == 49
      rescue:
        - assert:
            that: ansible_failed_result.results | map(attribute='ansible_facts.rows') | map('length') | list == range(1, 51) | list
    - set_fact: {rows: "{{ rows | default([]) + [{'n': item}] }}", table: "{{ table | default({}) | combine({item: [item]}) }}"}
      loop: "{{ range(50) | list }}"

    - name: A merge, or a sum with a filter's list, shares its members with its first term, and nothing else
      set_fact:
        summed: "{% set sum = rows + [1] %}{% set _ = rows.append(2) %}{% set _ = rows[0].update(n='new') %}{{ [sum[0].n, sum[-1], sum | length] }}"
        shared: "{% set sum = rows + [1] | list %}{% set _ = rows.append(2) %}{% set _ = rows[0].update(n='new') %}{{ [sum[0].n, sum[-1], sum | length] }}"
        merged: "{% set all = table | combine({0: 1}) %}{% set _ = table[1].append(2) %}{{ [all[0], all[1], table[0]] }}"
        omitted: "{{ table | combine({0: omit, 50: omit, 1: 'one'}) }}"
        moved: "{{ {'k': rows} | combine({'k': rows[:40]}, list_merge='append_rp') }}"
    - assert:
        that:
          - summed == [0, 1, 51] and shared == ['new', 1, 51] and merged == [1, [1, 2], [0]]
          - omitted | list == range(1, 50) | list and omitted[1] == 'one'
          - moved.k == rows[40:] + rows[:40]
          - (rows + rows | reverse | list) | unique == rows

    - name: A remembered list follows its variables, and is not changed by its readers
      assert: {that: ["tagged.pop() == '49' ~ suffix", "users.pop() == 'u49'"], quiet: true}
      vars: {suffix: "{{ item }}"}
      loop: [a, a, a, a, b, b, b, a]
    - set_fact: {orders: "{{ orders | default([]) + [shuffled] }}"}
      loop: [1, 2, 3, 4]
    - assert: {that: orders | unique | length == 4}
    - shell: seq 50 >lines
    - shell: echo {{ lines | length + 1 }} >>lines
      loop: [1, 2, 3, 4]
    - assert: {that: "lines[-1] == '54'"}
"#;

#[test]
fn long_lists_and_dicts_behave_as_short_ones() {
    Project::new().play(&format!("{HEAD}{SHORT_CUTS}"), &[]).succeeds().recap("localhost", "rescued=1");
}

const LONG_OUTPUT: &str = r#"
  tasks:
    - shell: seq 60000; echo '{{ "{{" }} 1 }}'
      register: out
      changed_when: out.stdout_lines | length != 60001
    - command: test -e go
    - set_fact: {copy: "{{ out }}"}
    - assert:
        that:
          - out.stdout_lines[59999] == '60000' and out.stdout_lines[-1] | length == 7
          - copy.stdout_lines == hostvars.localhost.out.stdout_lines == out.stdout.splitlines()
          - (out | to_json | from_json).stdout_lines[0] == '1'
    - {shell: seq 60000; false, ignore_errors: true}
"#;

#[test]
fn a_long_outputs_lines_are_there_for_whoever_asks() {
    let (project, playbook) = (Project::new(), format!("{HEAD}{LONG_OUTPUT}"));
    project.play(&playbook, &[]).exits(2).recap("localhost", "changed=0");
    project
        .write("go", "")
        .play(&playbook, &["--resume"])
        .succeeds()
        .prints(r#""stdout_lines": ["1", "2", "#);
}
