//! What every other crate stands on. Internal to raddle: its interface may change in any release.
