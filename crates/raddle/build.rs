//! Names the builds that can run what they compile.

fn main() {
    let is = |name: &str, value: &str| std::env::var(name).is_ok_and(|found| found == value);
    println!("cargo::rerun-if-changed=build.rs\ncargo::rustc-check-cfg=cfg(jit)");
    if is("CARGO_FEATURE_NATIVE", "1") && is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ARCH", "x86_64") {
        println!("cargo::rustc-cfg=jit");
    }
}
