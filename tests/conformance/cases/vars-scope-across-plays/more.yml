from_file: "{{ base | default('first') }}"
