//! The C interface, loaded as a client loads it. Where NVIDIA's library is the judge, both get the same calls.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};

use nvvm::Status;

const KERNEL: &str = r#"target triple = "nvptx64-nvidia-cuda"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
declare float @__nv_expf(float)
define void @k(float* %p, float %x, float %y) {
  %quotient = fdiv float %x, %y
  %power = call float @__nv_expf(float %quotient)
  %product = fmul float %power, %y
  %sum = fadd float %product, %x
  store float %sum, float* %p
  ret void
}
!nvvm.annotations = !{!0}
!0 = !{void (float*, float, float)* @k, !"kernel", i32 1}
!nvvmir.version = !{!1}
!1 = !{i32 2, i32 0}
"#;

/// Calls a function of the library that gives a status. Every argument is a pointer, a size or an `int`.
macro_rules! call {
    ($library:expr, $name:expr $(, $argument:expr => $ty:ty)*) => {{
        #[allow(unsafe_code)]
        // SAFETY: the types are those of nvvm.h, and the pointers are null or valid.
        let status = unsafe { $library.0.get::<unsafe extern "C" fn($($ty),*) -> c_int>($name.as_bytes()).unwrap()($($argument),*) };
        status
    }};
}

type Handle = *mut c_void;

struct Nvvm(libloading::Library);

/// The statuses of verifying and compiling, the log, and the PTX.
type Outcome = ([c_int; 2], String, String);

impl Nvvm {
    #[allow(unsafe_code)]
    fn load(path: &Path) -> Self {
        // SAFETY: both libraries may be loaded at any time.
        Self(unsafe { libloading::Library::new(path) }.unwrap())
    }

    fn ours() -> Self {
        Self::load(&our_path())
    }

    /// Makes the calls that Numba makes.
    fn compile(&self, modules: &[&str], options: &[&str]) -> Outcome {
        let mut program = null_mut();
        assert_eq!(call!(self, "nvvmCreateProgram", &mut program => *mut Handle), 0);
        let add = |name: &str, bytes: &[u8]| call!(self, name, program => Handle, bytes.as_ptr() => *const u8, bytes.len() => usize, null() => *const c_char);
        modules.iter().for_each(|module| _ = add("nvvmAddModuleToProgram", module.as_bytes()));
        let options = Vec::from_iter(options.iter().map(|option| CString::new(*option).unwrap()));
        let pointers = Vec::from_iter(options.iter().map(|option| option.as_ptr()));
        let run = |name: &str| call!(self, name, program => Handle, pointers.len() as c_int => c_int, pointers.as_ptr() => *const *const c_char);
        let verified = run("nvvmVerifyProgram");
        assert_eq!(add("nvvmLazyAddModuleToProgram", &std::fs::read(raddle_judges::libdevice()).unwrap()), 0);
        let statuses = [verified, run("nvvmCompileProgram")];
        let outcome = (statuses, self.text(program, "nvvmGetProgramLog"), self.text(program, "nvvmGetCompiledResult"));
        assert_eq!(call!(self, "nvvmDestroyProgram", &mut program => *mut Handle), 0);
        assert!(program.is_null());
        outcome
    }

    fn text(&self, program: Handle, getter: &str) -> String {
        let mut size = 0;
        assert_eq!(call!(self, format!("{getter}Size"), program => Handle, &mut size => *mut usize), 0);
        let mut buffer = vec![0xff; size + 1];
        assert_eq!(call!(self, getter, program => Handle, buffer.as_mut_ptr() => *mut u8), 0);
        assert_eq!(buffer.pop(), Some(0xff), "it wrote past the size that it gave");
        CStr::from_bytes_with_nul(&buffer).unwrap().to_string_lossy().into_owned()
    }
}

fn our_path() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name(libloading::library_filename("nvvm"))
}

#[test]
fn statuses_are_nvidias() {
    let (ours, nvidias) = (Nvvm::ours(), Nvvm::load(&raddle_judges::nvidia_libnvvm()));
    let newer = KERNEL.replace("i32 2, i32 0", "i32 3, i32 0");
    let modules: [&[&str]; 6] = [&[KERNEL], &[], &[""], &["junk"], &[KERNEL, KERNEL], &[&newer]];
    for modules in modules {
        assert_eq!(ours.compile(modules, &[]).0, nvidias.compile(modules, &[]).0, "{modules:?}");
    }
    let options = "-g -opt=0 -opt=4 -arch=compute_90a -arch=sm_90 -arch=compute_99 -ftz=1 -ftz=2 -ftz -prec-div=0 -prec-sqrt=0 \
                   -fma=0 -jump-table-density=50 -ptx-version-target=88 -generate-line-info -maxreg=32 -unknown";
    for option in options.split(' ') {
        assert_eq!(ours.compile(&[KERNEL], &[option]).0, nvidias.compile(&[KERNEL], &[option]).0, "{option}");
    }
}

#[test]
fn options_reach_the_ptx() {
    let cases: [(&[&str], &[&str]); 6] = [
        (&[], &[".target sm_75", "div.rn.f32", "fma.rn.f32"]),
        (&["-arch=compute_100f", "-ptx-version-target=90"], &[".target sm_100f", ".version 9.0"]),
        (&["-ftz=1"], &["div.rn.ftz.f32"]),
        (&["-prec-div=0"], &["div.full.f32"]),
        (&["-fma=0"], &["mul.rn.f32", "add.rn.f32"]),
        (&["-maxreg=40"], &[".maxnreg 40"]),
    ];
    for (options, expected) in cases {
        let (statuses, log, ptx) = Nvvm::ours().compile(&[KERNEL], options);
        assert_eq!((statuses, &*log), ([0, 0], ""));
        assert!(expected.iter().all(|text| ptx.contains(text)), "{options:?}: {ptx}");
        raddle_judges::assemble(&ptx).unwrap();
    }
}

#[test]
fn the_pass_managers_switches_are_options() {
    let fuses = |options: &[&str]| {
        let (statuses, log, ptx) = Nvvm::ours().compile(&[KERNEL], options);
        assert_eq!((statuses, &*log), ([0, 0], ""), "{options:?}");
        !ptx.lines().rev().take_while(|line| !line.contains("ex2")).any(|line| line.contains("add."))
    };
    assert!(fuses(&["-verify-each"]) && fuses(&["-passes=fma-contract"]));
    assert!(!fuses(&["-passes=sroa"]) && !fuses(&["-passes=fma-contract", "-opt=0"]));
    assert!(!fuses(&["-disable-pass=sroa,fma-contract"]) && !fuses(&["-opt-bisect-limit=0"]));
    for (option, complaint) in [("-passes=sora", "no pass `sora`"), ("-disable-pass=globaldce", "is mandatory")] {
        let (statuses, log, _) = Nvvm::ours().compile(&[KERNEL], &[option]);
        assert!(statuses == [Status::InvalidOption as c_int; 2] && log.contains(complaint), "{log}");
    }
}

#[test]
fn lto_is_refused_with_advice() {
    let (statuses, log, ptx) = Nvvm::ours().compile(&[KERNEL], &["-gen-lto"]);
    assert_eq!((statuses, &*ptx), ([Status::InvalidOption as c_int; 2], ""));
    assert!(log.contains("lto=False"), "{log}");
}

#[test]
fn a_log_has_the_line_and_the_column() {
    let (_, log, _) = Nvvm::ours().compile(&[&KERNEL.replace("fdiv", "fdvi")], &[]);
    assert!(log.starts_with("<unnamed>:5:15: error: "), "{log}");
}

#[test]
fn null_handles_and_buffers_are_refused() {
    let (library, invalid) = (Nvvm::ours(), Status::InvalidProgram as c_int);
    for name in ["nvvmCreateProgram", "nvvmDestroyProgram"] {
        assert_eq!(call!(library, name, null_mut() => *mut Handle), invalid);
    }
    let mut program = null_mut();
    assert_eq!(call!(library, "nvvmDestroyProgram", &mut program => *mut Handle), invalid);
    for name in ["nvvmGetCompiledResult", "nvvmGetCompiledResultSize", "nvvmGetProgramLog", "nvvmGetProgramLogSize"] {
        assert_eq!(call!(library, name, null_mut() => Handle, null_mut() => *mut u8), invalid);
    }
    call!(library, "nvvmCreateProgram", &mut program => *mut Handle);
    let status = call!(library, "nvvmAddModuleToProgram", program => Handle, null() => *const u8, 5 => usize, null() => *const u8);
    assert_eq!(status, Status::InvalidInput as c_int);
    let status = call!(library, "nvvmCompileProgram", program => Handle, 2 => c_int, null() => *const u8);
    assert_eq!(status, Status::InvalidOption as c_int);
    call!(library, "nvvmDestroyProgram", &mut program => *mut Handle);
}

#[test]
fn versions_are_nvidias() {
    let versions = |library: Nvvm| {
        let mut all = [0; 6];
        let [a, b, c, d, e, f] = all.each_mut();
        call!(library, "nvvmVersion", a => *mut c_int, b => *mut c_int);
        call!(library, "nvvmIRVersion", c => *mut c_int, d => *mut c_int, e => *mut c_int, f => *mut c_int);
        all
    };
    assert_eq!(versions(Nvvm::ours()), versions(Nvvm::load(&raddle_judges::nvidia_libnvvm())));
}

#[test]
fn it_has_every_function_of_the_header_and_nvidias_soname() {
    let header = std::fs::read_to_string(raddle_judges::in_toolkit("include/nvvm.h")).unwrap();
    let declarations =
        header.lines().filter(|line| line.starts_with("nvvmResult ") || line.starts_with("const char *"));
    let names = Vec::from_iter(declarations.filter_map(|line| line.split('(').next()?.rsplit([' ', '*']).next()));
    assert_eq!(names.len(), 14);
    let mut readelf = std::process::Command::new(raddle_judges::llvm("llvm-readelf"));
    let listing =
        String::from_utf8(readelf.args(["--dynamic", "--dyn-syms"]).arg(our_path()).output().unwrap().stdout).unwrap();
    assert!(listing.contains("[libnvvm.so.4]"), "{listing}");
    names.iter().for_each(|name| assert!(listing.contains(&format!(" {name}\n")), "{name} is missing"));
}

// Rule: any number of threads may compile at once, and none affects another.
#[test]
fn eight_threads_at_once_get_the_same_bytes_as_one() {
    let library = &Nvvm::ours();
    let compile = move || library.compile(&[KERNEL], &["-arch=compute_86"]);
    let all = std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(compile)).map(|thread| thread.join().unwrap()));
    let alone = compile();
    assert!(alone.2.contains(".entry k") && all.iter().all(|outcome| *outcome == alone));
}
