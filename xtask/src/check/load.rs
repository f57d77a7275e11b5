//! Loads PTX in the simulator, which decodes every instruction that a kernel can reach.

use raddle_sim::{Device, Module};

use crate::corpus::Set;
use crate::memo::Verdict;

/// A verdict on each kernel, or one on a module that does not parse.
pub fn kernels(set: Set, ptx: &str) -> Vec<Verdict> {
    // Numba links its helpers in later. A file of C++ must stand alone.
    let stubs = stubs(if set == Set::Numba { ptx } else { "" });
    let modules = [Module { name: "case.ptx", text: ptx }, Module { name: "stubs.ptx", text: &stubs }];
    match Device::new().load(&modules) {
        Ok(program) => {
            let decode = |name| program.kernel(name).map(drop).map_err(|error| format!("error: {error}"));
            program.kernel_names().map(decode).collect()
        }
        Err(error) => vec![Err(format!("error: {error}"))],
    }
}

/// A module that defines what `ptx` leaves to others.
fn stubs(ptx: &str) -> String {
    let mut module = String::from(".version 8.0\n.target sm_75\n.address_size 64\n");
    for rest in ptx.split("\n.extern ").skip(1) {
        let declaration = rest.split(';').next().unwrap_or_default();
        if declaration.starts_with(".func") {
            module += &format!(".visible {declaration}\n{{ trap; }}\n");
        } else if !declaration.starts_with(".shared") {
            module += &format!(".visible {};\n", declaration.replace("[]", "[1]"));
        }
    }
    module
}

#[test]
fn only_the_kernel_with_an_unknown_instruction_fails() {
    let ptx = ".version 8.0\n.target sm_75\n.address_size 64\n.extern .func helper();\n\
        .entry good() { call helper, (); ret; }\n.entry bad() { frobnicate; ret; }\n";
    let mut verdicts = kernels(Set::Numba, ptx);
    verdicts.sort();
    assert!(matches!(&verdicts[..], [Ok(()), Err(message)] if message.contains("frobnicate")), "{verdicts:?}");
    assert!(kernels(Set::Clang, ptx).iter().all(Result::is_err));
}
