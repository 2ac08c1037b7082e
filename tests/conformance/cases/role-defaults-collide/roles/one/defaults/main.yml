weak: one
