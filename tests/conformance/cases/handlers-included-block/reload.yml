- block:
    - {name: Inside, debug: {}}
  always:
    - {name: Dropped, fail: {}}
