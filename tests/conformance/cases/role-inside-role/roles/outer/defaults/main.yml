weak: outer
outer_only: visible
