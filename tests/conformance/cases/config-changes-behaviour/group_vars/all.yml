merged: {group: 1}
