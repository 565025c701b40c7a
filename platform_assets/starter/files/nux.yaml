seen: 1
