# Each value passes or fails its specification.
- hosts: localhost
  gather_facts: false
  vars:
    options: &options {a: {type: int}, b: {type: int, aliases: [bee]}, d: {default: kept}}
  tasks:
    - validate_argument_spec:
        argument_spec: "{{ {'value': item.spec} }}"
        provided_arguments: {value: "{{ item.value }}"}
      register: checked
      failed_when: checked is failed == item.passes
      loop:
        - {spec: {type: dict, options: *options, required_together: [[a, b]]}, value: {a: 1}, passes: false}
        - {spec: {type: dict, options: *options, required_together: [[a, b]]}, value: {a: 1, b: 2}, passes: true}
        - {spec: {type: dict, options: *options, required_together: [[a, d]]}, value: {}, passes: false}
        - {spec: {type: dict, options: *options, required_one_of: [[a, b]]}, value: {}, passes: false}
        - {spec: {type: dict, options: *options, required_one_of: [[a, b]]}, value: {bee: 1}, passes: true}
        - {spec: {type: dict, options: *options, required_one_of: [[a, d]]}, value: {}, passes: true}
        - {spec: {type: dict, options: *options, mutually_exclusive: [[a, d]]}, value: {a: 1}, passes: true}
        - {spec: {type: dict, options: *options, mutually_exclusive: [[a, b]]}, value: {a: 1, bee: null}, passes: false}
        - {spec: {type: dict, options: *options, required_if: [[a, 1, [b]]]}, value: {a: '1'}, passes: false}
        - {spec: {type: dict, options: *options, required_if: [[a, 1, [b]]]}, value: {a: 2}, passes: true}
        - {spec: {type: dict, options: *options, required_if: [[d, kept, [a, b], true]]}, value: {b: 1}, passes: true}
        - {spec: {type: dict, options: *options, required_if: [[d, kept, [a, b]]]}, value: {b: 1}, passes: false}
        - {spec: {type: dict, options: *options, required_by: {a: b}}, value: {a: 1, b: null}, passes: false}
        - {spec: {type: dict, options: *options, required_by: {a: [b]}}, value: {a: null}, passes: true}
        - {spec: {type: dict, options: *options, required_one_of: [[a]], apply_defaults: true}, value: null, passes: false}
        - {spec: {type: dict, options: *options, required_one_of: [[a]]}, value: null, passes: true}
        - {spec: {type: list, elements: dict, options: *options, mutually_exclusive: [[a, b]]}, value: [{a: 1}, {a: 1, b: 2}], passes: false}
        - {spec: {type: raw, options: *options}, value: {other: 1}, passes: true}
        - {spec: {required: true, default: x}, value: y, passes: false}
        - {spec: {choices: [x]}, value: null, passes: false}
        - {spec: {choices: ['yes', 'no']}, value: true, passes: true}
        - {spec: {choices: [1, 2]}, value: 1, passes: false}
        - {spec: {type: int, choices: [1, 2]}, value: '1', passes: true}
        - {spec: {type: dict, apply_defaults: true, options: {n: {type: int, default: word}}}, value: null, passes: false}
        - {spec: {type: str, elements: str}, value: x, passes: false}
        - {spec: {type: bytes}, value: 10 MB, passes: true}
        - {spec: {type: bytes}, value: large, passes: false}
        - {spec: {type: bits}, value: 1Mb, passes: true}
        - {spec: {type: json}, value: 5, passes: false}
