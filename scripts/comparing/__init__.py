"""The generators behind scripts/compare."""
