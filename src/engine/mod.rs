//! The coordinator that runs plays.
