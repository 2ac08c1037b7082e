collections: [lab.tools]
