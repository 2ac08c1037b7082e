class TestModule:
    def tests(self):
        return {"longer_than": lambda text, size: len(text) > size}
