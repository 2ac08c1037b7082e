//! Variables and their precedence.
