dependencies: [first, {src: 'https://example.org/roles/second.git'}]
