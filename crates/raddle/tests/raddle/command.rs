//! The command's contract: its output, its messages, and the files that it leaves.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{example, outcome, raddle};

const CALLS_LIBDEVICE: &str = "declare float @__nv_sinf(float)
define ptx_kernel void @wave(ptr %p, float %x) {
  %y = call float @__nv_sinf(float %x)
  store float %y, ptr %p
  ret void
}";

#[test]
fn every_example_assembles_at_every_level() {
    let mut count = 0;
    for entry in fs::read_dir(example("")).unwrap().map(Result::unwrap) {
        let is_kernel = entry.path().extension().is_some_and(|it| it == "cu" || it == "ll" || it == "lisp");
        for level in ["-O0", "-O1", "-O2", "-O3"].into_iter().filter(|_| is_kernel) {
            let (status, ptx, messages) =
                outcome(raddle().args(["compile", level, "--arch", "sm_90"]).arg(entry.path()));
            assert_eq!((status, &*messages), (0, ""));
            assert!(ptx.contains(".target sm_90") && ptx.contains(".entry"), "{ptx}");
            raddle_judges::assemble(&ptx).unwrap();
            count += 1;
        }
    }
    assert!(count >= 4 * 6);
}

#[test]
fn bad_input_is_placed_and_leaves_the_output_alone() {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["bad.ll", "out.ptx"].map(|name| folder.path().join(name));
    fs::write(&input, "define void @f() {\n  frobnicate\n}\n").unwrap();
    fs::write(&output, "precious").unwrap();
    let (status, printed, messages) =
        outcome(raddle().current_dir(&folder).args(["compile", "bad.ll", "-o", "out.ptx"]));
    assert_eq!((status, &*printed), (1, ""));
    assert!(messages.starts_with("bad.ll:2:3: error: ") && messages.contains("frobnicate"), "{messages}");
    assert_eq!(fs::read_to_string(&output).unwrap(), "precious");

    assert_eq!(outcome(raddle().arg("compile").arg(example("saxpy.ll")).arg("-o").arg(&output)).0, 0);
    assert!(fs::read_to_string(&output).unwrap().contains(".entry saxpy"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2, "a draft was left behind");
}

#[test]
fn an_input_is_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(example("saxpy.ll"), folder.path().join("a.ll")).unwrap();
    let (status, _, messages) = outcome(raddle().current_dir(&folder).args(["compile", "a.ll", "-o", "./a.ll"]));
    assert!(status == 1 && messages.contains("is an input too"), "{messages}");
    assert_eq!(fs::read(folder.path().join("a.ll")).unwrap(), fs::read(example("saxpy.ll")).unwrap());
}

/// The command, with only this text as its input and nothing in its environment.
fn compile_in(folder: &Path, text: &str) -> Command {
    fs::write(folder.join("k.ll"), text).unwrap();
    let mut command = raddle();
    command.current_dir(folder).env_clear().args(["compile", "k.ll"]);
    command
}

#[test]
fn libdevice_is_found_in_toolkits_wheels_and_conda() {
    let places = [
        ("CUDA_HOME", "nvvm/libdevice"),
        ("CONDA_PREFIX", "nvvm/libdevice"),
        ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cu13/nvvm/libdevice"),
        ("VIRTUAL_ENV", "lib/python3.9/site-packages/nvidia/cuda_nvcc/nvvm/libdevice"),
    ];
    for (variable, place) in places {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join(place)).unwrap();
        let stand_in = "define float @__nv_sinf(float %x) { ret float 42.0 }";
        fs::write(folder.path().join(place).join("libdevice.10.bc"), stand_in).unwrap();
        let (_, ptx, messages) = outcome(compile_in(folder.path(), CALLS_LIBDEVICE).env(variable, folder.path()));
        assert!(ptx.contains(&42_f32.to_bits().to_string()), "{variable} and {place}: {messages}{ptx}");
    }
}

#[test]
fn libdevice_must_be_called_at_its_own_types() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = compile_in(folder.path(), &CALLS_LIBDEVICE.replace("float", "double"));
    let (status, _, messages) =
        outcome(command.arg("-arch=sm_90").arg("--libdevice").arg(raddle_judges::libdevice().parent().unwrap()));
    let expected = "`__nv_sinf` is called as (double) -> (double), but libdevice has (float) -> (float)";
    assert!(status == 1 && messages.starts_with("k.ll:3:") && messages.contains(expected), "{messages}");
}

#[test]
fn only_a_module_that_calls_libdevice_needs_it() {
    let folder = tempfile::tempdir().unwrap();
    let without = |text| outcome(compile_in(folder.path(), text).env("RADDLE_LIBDEVICE", "missing.bc"));
    assert_eq!(without("declare float @__nv_sinf(float)\ndefine ptx_kernel void @k() { ret void }").0, 0);
    let (status, _, messages) = without(CALLS_LIBDEVICE);
    assert!(
        status == 1 && messages.starts_with("k.ll:1:") && messages.contains("`__nv_sinf` needs NVIDIA's libdevice"),
        "{messages}"
    );

    let (_, ptx, messages) =
        outcome(compile_in(folder.path(), CALLS_LIBDEVICE).arg("--libdevice").arg(raddle_judges::libdevice()));
    assert!(ptx.contains(".entry wave") && !ptx.contains("__nv_sinf"), "{messages}{ptx}");
    raddle_judges::assemble(&ptx).unwrap();
}
