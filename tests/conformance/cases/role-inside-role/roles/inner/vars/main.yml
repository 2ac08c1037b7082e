strong: inner
