weak: two
