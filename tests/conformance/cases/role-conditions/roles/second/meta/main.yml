dependencies:
  - common
  - {role: repeated, word: a}
  - {role: repeated, word: a}
