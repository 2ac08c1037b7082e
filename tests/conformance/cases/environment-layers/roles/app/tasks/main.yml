- environment: {C: block}
  block:
    - name: Print
      shell: echo $A $B $C $D $E
      environment: "{{ more }}"
      register: seen
