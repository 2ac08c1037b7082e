//! Turns a case's tasks into a playbook that stores every result. It works on the text, so that
//! both programs read the tasks exactly as they were written.

use super::rules::Rules;

pub struct Task {
    pub name: String,
    pub rules: Rules,
    register: String,
    text: String,
}

pub fn parse(text: &str) -> Vec<Task> {
    let text = format!("\n{text}");
    let mut parts = text.split("\n- name: ");
    let preamble = parts.next().unwrap();
    let task = |(number, body): (usize, &str)| {
        let setting = |key: &str| body.lines().find_map(|line| line.strip_prefix(&format!("  {key}: ")));
        let mut text = format!("- name: {}\n  ignore_errors: true\n", body.trim_end());
        let register = setting("register").map(str::to_owned).unwrap_or_else(|| {
            text += &format!("  register: result_{number}\n");
            format!("result_{number}")
        });
        let name = body.lines().next().unwrap().to_owned();
        Task { name, rules: Rules::parse(&format!("{preamble}\n{body}")), register, text }
    };
    let tasks: Vec<_> = parts.enumerate().map(task).collect();
    for (number, task) in tasks.iter().enumerate() {
        let is_twin = |other: &Task| other.name == task.name || other.register == task.register;
        assert!(!tasks[..number].iter().any(is_twin), "'{}' repeats a name or a register", task.name);
    }
    tasks
}

pub fn playbook(tasks: &[Task]) -> String {
    let lines = tasks.iter().flat_map(|task| task.text.lines());
    let body: String = lines.flat_map(|line| ["  ", line, "\n"]).collect();
    let registers = tasks.iter().map(|task| task.register.as_str()).collect::<Vec<_>>().join(", ");
    format!(
        r#"- hosts: twin
  gather_facts: false
  tasks:
{body}
  - copy:
      content: "{{{{ [{registers}] | to_json }}}}"
      dest: "{{{{ playbook_dir }}}}/results.json"
    delegate_to: localhost
    check_mode: false
"#
    )
}
