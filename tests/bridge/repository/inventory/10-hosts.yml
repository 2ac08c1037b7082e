all:
  vars: {domain: lab.test}
  children:
    web:
      vars: {tier: front}
      hosts:
        web1: {rack: 1, label: "{{ inventory_hostname }}-{{ rack }}"}
        web2: {rack: 2}
  hosts:
    db1: {rack: 2, tier: back}
