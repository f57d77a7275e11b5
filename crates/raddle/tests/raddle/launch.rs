//! `raddle launch`: its arguments, its output, its messages, and the files that it leaves. NumPy judges the files.

use std::fs;
use std::process::Command;

use expect_test::expect;
use tempfile::TempDir;

use crate::{example, outcome, raddle};

const COPY: &str = "define ptx_kernel void @copy(ptr %from, ptr %to) {
  %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %source = getelementptr i8, ptr %from, i32 %i
  %target = getelementptr i8, ptr %to, i32 %i
  %byte = load i8, ptr %source
  store i8 %byte, ptr %target
  ret void
}
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()";

/// A folder to run commands in.
struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::copy(example("saxpy.ll"), folder.path().join("saxpy.ll")).unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    fn run(&self, line: &str) -> (i32, String, String) {
        outcome(raddle().current_dir(&self.0).arg("launch").args(line.split(' ')))
    }

    fn output(&self, line: &str) -> String {
        let (status, output, messages) = self.run(line);
        assert_eq!((status, &*messages), (0, ""), "{line}");
        output
    }

    fn failure(&self, line: &str) -> String {
        let (status, output, messages) = self.run(line);
        assert_eq!((status, &*output), (1, ""), "{line}");
        messages
    }

    fn numpy(&self, script: &str) {
        let mut python = Command::new(raddle_judges::venv().join("bin/python"));
        let (status, _, messages) =
            outcome(python.current_dir(&self.0).arg("-c").arg(format!("from numpy import *\n{script}")));
        assert_eq!(status, 0, "{messages}");
    }
}

#[test]
fn the_cure_that_the_example_names_works() {
    let cured = fs::read_to_string(example("reverse.ll")).unwrap().replace("; The cure: ", "");
    let output = Folder::with(&[("k.ll", &cured)]).output("k.ll --grid 1 --block 4 range:f32:4");
    assert_eq!(output, "argument 0: f32[4] = [3.0 2.0 1.0 0.0]\n");
}

/// A kernel that copies its first parameter to where its second points.
fn echo(declaration: &str, size: usize) -> String {
    let copy = |at| format!("ld.param.b8 %byte, [value+{at}];\nst.b8 [%out+{at}], %byte;\n");
    let copies = String::from_iter((0..size).map(copy));
    format!(
        ".version 8.0\n.target sm_80\n.address_size 64\n.entry echo(.param {declaration}, .param .u64 out) {{
        .reg .b16 %byte; .reg .b64 %out; ld.param.u64 %out, [out];\n{copies}ret; }}"
    )
}

#[test]
fn numbers_take_the_types_of_their_parameters_or_are_refused() {
    let cases = [
        (".u32 value", "4294967295", "u32", Ok("4294967295")),
        (".u32 value", "-2147483648", "i32", Ok("-2147483648")),
        (".u32 value", "-0x10", "i32", Ok("-16")),
        (".u32 value", "4294967296", "u32", Err("4294967296 does not fit .u32")),
        (".u32 value", "-2147483649", "u32", Err("-2147483649 does not fit .u32")),
        (".u32 value", "2.0", "u32", Err(".u32 takes an integer, not 2.0")),
        (".u32 value", "zeros:u8:1", "u32", Err(".u32 cannot hold the address of an array")),
        (".s8 value", "128", "i8", Err("128 does not fit .s8")),
        (".u8 value", "true", "bool", Ok("true")),
        (".u64 value", "18446744073709551615", "u64", Ok("18446744073709551615")),
        (".f32 value", "3", "f32", Ok("3.0")),
        (".f32 value", "i32:3", "f32", Ok("3.0")),
        (".f32 value", "-1e-3", "f32", Ok("-0.001")),
        (".f32 value", "-.5", "f32", Ok("-0.5")),
        (".f32 value", "-inf", "f32", Ok("-inf")),
        (".f32 value", "nan", "f32", Ok("nan")),
        (".f32 value", "1e39", "f32", Err("1e39 does not fit .f32")),
        (".f64 value", "0.30000000000000004", "f64", Ok("0.30000000000000004")),
        (".f64 value", "1e999", "f64", Err("1e999 is too large")),
        (".b32 value", "2", "i32", Ok("2")),
        (".b32 value", "2.0", "f32", Ok("2.0")),
        (".b32 value", "f32:2", "f32", Ok("2.0")),
        (".b64 value", "-2.5", "f64", Ok("-2.5")),
        (".b64 value", "f32:2", "f64", Err(".b64 takes 8 bytes, not 4")),
        (".align 2 .b8 value[2]", "f16:0.1", "f16", Ok("0.1")),
        (".align 2 .b8 value[2]", "bf16:-1.5", "u16", Ok("49088")),
        (".align 2 .b8 value[2]", "f16:65520", "f16", Err("65520 does not fit f16")),
        (".align 2 .b8 value[2]", "1.5", "f16", Err(".b8[2] does not say what it holds")),
        (".align 4 .b8 value[8]", "i32:-1,u8:2", "u64", Ok("12884901887")),
        (".align 4 .b8 value[8]", "u8:1,u32:1", "u64", Ok("4294967297")),
    ];
    for (declaration, argument, ty, expected) in cases {
        let size = ty[1..].parse().map_or(1, |bits: usize| bits / 8);
        let folder = Folder::with(&[("k.ptx", &echo(declaration, size))]);
        let line = format!("k.ptx --grid 1 {argument} --block 1 empty:{ty}:1");
        match expected {
            Ok(value) => assert_eq!(folder.output(&line), format!("argument 1: {ty}[1] = [{value}]\n"), "{line}"),
            Err(problem) => {
                let message = folder.failure(&line);
                assert!(message.starts_with(&format!("error: argument 0: {problem}")), "{line}: {message}");
            }
        }
    }
}

#[test]
fn files_reach_the_kernel_row_major_and_little_endian_and_come_back() {
    let arrays = [
        ("asfortranarray(arange(24, dtype='i2').reshape(2, 3, 4))", 48),
        ("arange(6, dtype='>f8').reshape(2, 3).T", 48),
        ("linspace(-1, 1, 5, dtype='f2')", 10),
        ("array([True, False, True])", 3),
        ("array([1+2j, -3j], dtype='>c8')", 16),
        ("array([(1, (2, 3)), (4, (5, 6))], dtype=[('a', '>i2'), ('b', '>f4', 2)])", 20),
        ("array(7, dtype='u4')", 4),
    ];
    let folder = Folder::with(&[("copy.ll", COPY)]);
    let list = format!("arrays = [{}]", arrays.map(|(array, _)| array).join(", "));
    folder.numpy(&format!(
        "{list}\nfor n, a in enumerate(arrays): save(f'in{{n}}', a); save(f'out{{n}}', zeros_like(a))"
    ));
    let shown = arrays.iter().enumerate().map(|(n, (_, size))| {
        folder.output(&format!("copy.ll --grid 1 --block {size} in{n}.npy empty:u8:{size} --save 1=raw{n}.npy"));
        folder.output(&format!("copy.ll --grid 1 --block {size} in{n}.npy out{n}.npy --save 1=out{n}.npy"))
    });
    expect![[r#"
        argument 1: i16[2x3x4] =
        [[[ 0  1  2  3]
          [ 4  5  6  7]
          [ 8  9 10 11]]

         [[12 13 14 15]
          [16 17 18 19]
          [20 21 22 23]]]
        argument 1: f64[3x2] =
        [[0.0 3.0]
         [1.0 4.0]
         [2.0 5.0]]
        argument 1: f16[5] = [-1.0 -0.5  0.0  0.5  1.0]
        argument 1: bool[3] = [ true false  true]
        argument 1: complex64[2] = [ 1.0+2.0j -0.0-3.0j]
        argument 1: bytes[2] = [01000000004000004040 04000000a0400000c040]
        argument 1: u32[] = 7
    "#]]
    .assert_eq(&String::from_iter(shown));
    folder.numpy(&format!(
        "{list}
for n, a in enumerate(arrays):
    little, out = a.astype(a.dtype.newbyteorder('<')), load(f'out{{n}}.npy')
    assert load(f'raw{{n}}.npy').tobytes() == little.tobytes('C'), a
    assert out.dtype == little.dtype and array_equal(out, a), (out, a)"
    ));
}

#[test]
fn arrays_are_laid_out_and_abbreviated_as_numpy_does() {
    let folder = Folder::with(&[("k.ptx", &echo(".u8 value", 1))]);
    for shape in ["100", "1000", "1001", "3x40", "40x50", "7x2x100", "2x2x2x2"] {
        let output = folder.output(&format!("k.ptx --grid 1 --block 1 9 range:i32:{shape}"));
        fs::write(folder.0.path().join(format!("{shape}.txt")), output.split_once('=').unwrap().1.trim()).unwrap();
    }
    folder.numpy(
        "import pathlib
for path in pathlib.Path().glob('*.txt'):
    shape = [int(extent) for extent in path.stem.split('x')]
    a = arange(prod(shape)); a[0] = 9
    assert path.read_text() == str(a.reshape(shape)), path.read_text()",
    );
}

#[test]
fn a_failure_leaves_saved_files_as_they_were() {
    let folder = Folder::with(&[("y.npy", "precious")]);
    let saxpy = "saxpy.ll --grid 1 --block 8 --save 3=y.npy";
    let report = folder.failure(&format!("{saxpy} 8 2 range:f32:8 ones:f32:7"));
    assert!(
        report.contains("thread (7,0,0) of block (0,0,0) reads it at saxpy.ll:26\n      %y.value = load"),
        "{report}"
    );
    folder.failure(&format!("{saxpy} 8 2 range:f32:8 ones:f32:8 --save 2=missing/x.npy"));
    assert_eq!(fs::read_to_string(folder.0.path().join("y.npy")).unwrap(), "precious");
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 2, "a draft was left behind");

    folder.output(&format!("{saxpy} 8 2 range:f32:8 ones:f32:2x4"));
    folder.numpy("y = load('y.npy'); assert y.dtype == 'f4' and y.tolist() == [[1, 3, 5, 7], [9, 11, 13, 15]]");
}

#[test]
fn mistakes_show_the_signature_or_the_choices() {
    let folder = Folder::with(&[
        ("copy.ll", COPY),
        ("none.ll", ""),
        ("text.npy", "1 2 3 4 5 6 7 8"),
        ("bad.ptx", ".version 8.0\n.what"),
    ]);
    folder.numpy("save('objects', array([None])); save('cut', arange(4)); open('cut.npy', 'r+').truncate(140)");
    let lines = [
        "saxpy.ll 1 2",
        "saxpy.ll --kernel daxpy",
        "saxpy.ll --link copy.ll",
        "none.ll",
        "bad.ptx",
        "copy.ll 0 0 --shared 1000000",
        "copy.ll 0 zeros:u8:1 --save 0=x.npy",
        "copy.ll 0 zeros:u8:1 --save 1=copy.ll",
        "copy.ll 0 zeros:float:1",
        "copy.ll 0 zeros:f32",
        "copy.ll 0 zeros:f32:-1",
        "copy.ll 0 zeros:f32:4294967296x4294967296",
        "copy.ll 0 range:u8:257",
        "copy.ll 0 1,5",
        "copy.ll 0 missing.npy",
        "copy.ll 0 text.npy",
        "copy.ll 0 objects.npy",
        "copy.ll 0 cut.npy",
    ];
    let messages = lines.map(|line| format!("$ {line}\n{}", folder.failure(&format!("{line} --grid 1 --block 1"))));
    expect![[r#"
        $ saxpy.ll 1 2
        error: the kernel takes 4 arguments, not 2
            saxpy(.u32, .f32, .u64, .u64)
        $ saxpy.ll --kernel daxpy
        error: there is no kernel `daxpy`; choose one of:
            saxpy
        $ saxpy.ll --link copy.ll
        error: there are several kernels; choose one of:
            saxpy
            copy
        Name it with --kernel.
        $ none.ll
        error: the program has no kernel
        $ bad.ptx
        bad.ptx:2:1: error: the simulator does not support the directive `.what`
            .what
            ^
        $ copy.ll 0 0 --shared 1000000
        error: 1000000 bytes of shared memory are over the limit of 232448
        $ copy.ll 0 zeros:u8:1 --save 0=x.npy
        error: --save 0=x.npy: argument 0 is not an array; arguments count from 0
        $ copy.ll 0 zeros:u8:1 --save 1=copy.ll
        copy.ll: error: this is an input too; choose another output
        $ copy.ll 0 zeros:float:1
        error: argument 1: `float` is not a type: use bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64
        $ copy.ll 0 zeros:f32
        error: argument 1: `zeros:f32` should have the form `zeros:f32:1024`
        $ copy.ll 0 zeros:f32:-1
        error: argument 1: `-1` is not a shape, such as `1024` or `32x32`
        $ copy.ll 0 zeros:f32:4294967296x4294967296
        error: argument 1: the array is too large
        $ copy.ll 0 range:u8:257
        error: argument 1: 256 does not fit u8
        $ copy.ll 0 1,5
        error: argument 1: `1,5` is not a number: write a number, a .npy file, `zeros:f32:1024`, or `f16:1.5` for a value with a type
        $ copy.ll 0 missing.npy
        error: argument 1: cannot read missing.npy: No such file or directory (os error 2)
        $ copy.ll 0 text.npy
        error: argument 1: text.npy: it is not a .npy file: magic not found for NPY file
        $ copy.ll 0 objects.npy
        error: argument 1: objects.npy: its elements are Python objects, or have no size
        $ copy.ll 0 cut.npy
        error: argument 1: cut.npy: it is cut short: its shape needs 32 bytes, and it has 12
    "#]].assert_eq(&messages.concat());
}

#[test]
fn reports_give_the_best_line_that_is_known() {
    let plain = echo(".u8 value", 1);
    let located = plain.replace("st.b8", ".loc 1 2 0\nst.b8") + "\n.file 1 \"k.cu\"";
    let lost = located.replace("k.cu", "lost.cu");
    let files = [
        ("plain.ptx", &*plain),
        ("k.ptx", &located),
        ("lost.ptx", &lost),
        ("k.cu", "{\r\n\t*out = value;\r\n}"),
        ("é\"\\.ll", COPY),
    ];
    let folder = Folder::with(&files);
    fs::write(folder.0.path().join("copy.bc"), raddle_judges::to_bitcode(COPY)).unwrap();
    for (file, place) in [
        ("plain.ptx", "at plain.ptx:7\n      st.b8 [%out+0], %byte;"),
        ("k.ptx", "at k.cu:2\n      *out = value;"),
        ("lost.ptx", "at lost.cu:2\n      st.b8 [%out+0], %byte"),
        ("é\"\\.ll", "at é\"\\.ll:5\n      %byte = load i8, ptr %source"),
        ("copy.bc", "at <compiled PTX>:"),
    ] {
        let report = folder.failure(&format!("{file} --grid 1 --block 1 0 0"));
        assert!(report.starts_with("error: out of bounds") && report.contains(place), "{report}");
    }
}

#[test]
fn ptx_is_recognized_however_it_was_saved() {
    let ptx = echo(".u8 value", 1);
    let starts =
        ["\u{feff}", "/* a\ncomment */\n", "// A comment with a NUL: \0\n"].map(|start| start.to_owned() + &ptx);
    for text in starts.into_iter().chain([ptx.replace('\n', "\r\n"), ptx.clone() + "\n\0"]) {
        let output = Folder::with(&[("kernel", &text)]).output("kernel --grid 1 --block 1 7 zeros:u8:1");
        assert_eq!(output, "argument 1: u8[1] = [7]\n", "{text:?}");
    }
}

#[test]
fn ir_links_with_ptx_and_prints() {
    let kernel = r#"@format = internal addrspace(1) constant [8 x i8] c"got %d\0A\00"
define ptx_kernel void @show(i32 %x) {
  %list = alloca i32, align 8
  %twice = call i32 @twice(i32 %x)
  store i32 %twice, ptr %list
  call i32 @vprintf(ptr addrspacecast (ptr addrspace(1) @format to ptr), ptr %list)
  ret void
}
declare i32 @twice(i32)
declare i32 @vprintf(ptr, ptr)"#;
    let twice = "define i32 @twice(i32 %x) {\n %y = add i32 %x, %x\n ret i32 %y\n}";
    let folder = Folder::with(&[("show.ll", kernel), ("twice.ll", twice)]);
    for name in ["show", "twice"] {
        let arguments = ["compile", &format!("{name}.ll"), "-o", &format!("{name}.ptx")];
        assert_eq!(outcome(raddle().current_dir(&folder.0).args(arguments)).0, 0);
    }
    for files in [
        "show.ll --link twice.ll -O0",
        "show.ll --link twice.ptx",
        "show.ptx --link twice.ll",
        "twice.ptx --link show.ptx",
    ] {
        assert_eq!(folder.output(&format!("{files} --grid 2 --block 1 -21")), "got -42\ngot -42\n");
    }
    assert!(folder.failure("show.ll --grid 1 --block 1 0").contains("`twice`"));
}

#[test]
fn options_reach_the_simulator() {
    let folder = Folder::with(&[]);
    let racing = "saxpy.ll --grid 1 --block 1,2 1 2 ones:f32:1 ones:f32:1";
    assert!(folder.failure(racing).starts_with("error: race"));
    assert!(folder.output(&format!("{racing} --no-check")).starts_with("argument 3"));
    let idle = "saxpy.ll --grid 100000 --block 1 0 0 0 0";
    assert!(folder.failure(&format!("{idle} --cooperative")).contains("a cooperative grid may have at most"));
    assert_eq!(folder.output(&format!("{idle} --threads 2")), "no array changed\n");

    let endless = "define ptx_kernel void @spin() {\n br label %again\nagain:\n br label %again\n}";
    let report = Folder::with(&[("k.ll", endless)]).failure("k.ll --grid 1 --block 1 --step-limit 1000 -O0");
    assert!(report.starts_with("error: step limit") && report.contains("1000"), "{report}");
}

#[test]
fn a_kernel_answers_to_its_name_in_cpp() {
    let symbols = ["_Z4vaddPf", "_ZN4blas5scaleIfEEvPT_", "_Z4twinPf", "_Z4twinPd"];
    let mut program = raddle::Program::new();
    let text = symbols.map(|symbol| format!("define ptx_kernel void @{symbol}(ptr %p) {{ ret void }}\n")).concat();
    program.add_module("kernels.ll", text);
    let simulator = program.simulate(&raddle::Options::default()).unwrap();
    for (name, symbol) in [("vadd", 0), ("blas::scale<float>", 1), ("_Z4twinPd", 3)] {
        assert_eq!(simulator.kernel(name).unwrap().name(), symbols[symbol]);
    }
    assert!(simulator.kernel("twin").unwrap_err().message().starts_with("several kernels are called `twin`"));
}
