greeting: from-file
nested: {a: 1, b: 2}
list: [{x: 1}, {x: 2}]
