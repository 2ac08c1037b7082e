owner: late
