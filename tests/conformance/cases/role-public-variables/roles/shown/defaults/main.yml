shown_default: d
