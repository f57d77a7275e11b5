//! Runs the inputs that once showed a bug: `found/TARGET/*`.

use std::fs;
use std::path::Path;

#[test]
fn what_was_found_stays_mended() {
    let mut count = 0;
    for folder in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/found").read_dir().unwrap().flatten() {
        let target = raddle_fuzz::TARGETS.iter().find(|target| folder.file_name() == target.0).unwrap().1;
        for file in folder.path().read_dir().unwrap().flatten() {
            println!("{}", file.path().display());
            // The length picks the options, and a line feed means nothing in any text.
            let input = fs::read(file.path()).unwrap();
            (0..8).for_each(|more| target(&[input.clone(), vec![b'\n'; more]].concat()));
            count += 1;
        }
    }
    assert!(count > 0);
}
