own: n1 file
