owner: inner
