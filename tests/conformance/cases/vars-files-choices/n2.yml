own: n2 file
