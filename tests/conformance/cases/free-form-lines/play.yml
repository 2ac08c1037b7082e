- hosts: localhost
  gather_facts: false
  tasks:
    - {shell: "printf '[%s]' a \\ b\nc", register: one}
    - {shell: "printf '[%s]' a\\=b 'c \\ d'", register: two}
    - {shell: "printf '[%s]' a chdir=/\nb", register: three}
    - {shell: "cat <<END\n one\n  two\nEND", register: four}
    - {debug: "msg=a \\ verbosity=0", register: five}
    - name: "Seen {{ [one.stdout, two.stdout, three.stdout, four.stdout_lines, five.msg] }}"
      debug:
