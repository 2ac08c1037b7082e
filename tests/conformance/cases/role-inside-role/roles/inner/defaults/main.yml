weak: inner
