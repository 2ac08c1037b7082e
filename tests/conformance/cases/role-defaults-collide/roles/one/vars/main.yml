strong: one
