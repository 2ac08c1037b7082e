weak: other
