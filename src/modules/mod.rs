//! What tasks do.
