word: file
second: test
