//! Gives the library the name under which programs look for NVIDIA's.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        // `rustc-cdylib-link-arg` would also rename the libraries that link this crate in.
        println!("cargo::rustc-link-arg=-Wl,-soname,libnvrtc.so.13");
    }
}
