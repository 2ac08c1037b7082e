only_two: later
