weak: main
