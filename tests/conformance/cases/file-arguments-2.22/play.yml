# What the file modules gained after 2.19.
- hosts: localhost
  gather_facts: false
  tasks:
    - shell: printf 'n\351 x\r\nend\n' >old
    - lineinfile: {path: old, regexp: '^n\w x', line: né y, encoding: latin-1}
    - blockinfile: {path: old, block: à, insertafter: 'é', marker: '{mark}', encoding: cp1252}
    - slurp: {src: old}
      register: edited
    - copy: {content: "né\n", dest: ./text}
    - slurp: {src: text, armor: false}
      register: plain
    - stat: {path: text, get_selinux_context: true}
      register: seen
    - find: {paths: ., patterns: text}
      register: found
    - fetch: {src: '{{ playbook_dir }}/text', dest: ./back, flat: true}
      register: fetched
    - assert:
        that:
          - edited.content == "né y\nBEGIN\nà\nEND\nend\n" | b64encode(encoding='latin-1')
          - plain.content == "né\n" and plain.encoding == 'utf-8'
          - seen.stat.selinux_context | length >= 3
          - seen.stat.disk_usage_bytes == seen.stat.blocks * 512
          - found.files[0].disk_usage_bytes == seen.stat.disk_usage_bytes
          - fetched is changed and fetched.file == playbook_dir ~ '/text'
