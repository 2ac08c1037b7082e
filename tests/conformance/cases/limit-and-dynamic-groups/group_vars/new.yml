word: from the new group
