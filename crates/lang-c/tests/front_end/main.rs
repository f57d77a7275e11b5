//! What the front end says of a source: its views and its errors. The `raddle` crate tests what programs do.

mod errors;
mod views;

use raddle_lang_c::{Dialect, Options};

fn options(dialect: Dialect) -> Options {
    Options { dialect, arch: 900, ..Options::default() }
}
