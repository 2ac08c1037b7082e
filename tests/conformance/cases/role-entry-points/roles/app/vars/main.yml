strong: main
