//! Shows reports to people and to scripts.
