# The variables that generated templates read.
empty: ""
nothing: null
no_items: []
no_entries: {}
word: hello
sentence: The quick brown-eyed fox, well-known to all -- jumps over the  lazy dog's back.
accents: "Ça été Straße İǅ ΣΑΣ 日本 😀"
spaces: " \t a b\u00a0\u2003c \u200b\x1f\n"
lines: "one\ntwo\r\n\n  three\rfour\x0cfive\u2028six\n"
quotes: "it's \"so\" \\ <b>&amp;</b>"
raw: !unsafe "{{ word }}"
lazy: "{{ word | upper }}"
lazy_list: "{{ numbers }}"
omitted: "{{ omit }}"
needy: "{{ missing }}"
broken: "{{ 1 / 0 }}"
numbers: [3, 1, 2, 1]
ports: [8080, 22, 443, 80, -1, 65535]
words: [b, A, a, c, B]
mixed: [1, a, null, true, 1.0, "", [2], {k: v}]
nested: [1, [2, [3, [null, "None"]]], [], [[4]]]
pairs: [[a, 1], [b, 2]]
with_omit: [1, "{{ omit }}", 2]
with_missing: [1, "{{ missing }}"]
with_templates: ["{{ word }}", "{{ 1 + 1 }}", ["{{ numbers }}"]]
users:
  - {name: bob, uid: 2, team: x, keys: [k1, k2], home: {path: /b}}
  - {name: Al, uid: 1, team: X, keys: [], home: {path: /a}}
  - {name: cy, uid: 3, team: y, keys: [k3], home: {path: null}}
patchy: [{name: a, uid: 1}, {name: b}, {name: null, uid: "{{ omit }}"}]
entries: [{key: a, value: 1}, {key: b, value: [2]}, {key: a, value: null}]
simple: {b: 1, A: 2, c: 0}
deep: {a: {x: 1, l: [1, 2]}, b: [1, {c: null}], é: "ü\n", items: 4}
other: {a: {y: 2, l: [2, 3]}, b: [1], z: ""}
odd_keys: {2: a, 10: b, null: c, false: d, 1.5: e, "": f}
entry_omitted: {a: 1, b: "{{ omit }}"}
entry_missing: {a: 1, b: "{{ missing }}"}
tree: [{name: a, sub: [{name: b, sub: []}, {name: c, sub: [{name: d, sub: []}]}]}]
day: 2024-02-29
instant: 2023-12-31 23:59:58.25
zoned: 2024-07-01T01:02:03+05:30
