//! The C interface, loaded as a client loads it. Where NVIDIA's library is the judge, both get the same calls.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::{null, null_mut};

use nvrtc::Status;

const KERNEL: &str = r#"__device__ __noinline__ float twice(float x) { return x + x; }
__device__ float unused(float x) { return -x; }
extern "C" __global__ void k(float *out, const float *in) { out[0] = in[0] / in[1]; out[1] = in[2] * in[3] + twice(in[4]); }
"#;

const TEMPLATES: &str = "namespace blas {
template <typename T, int N> __global__ void fill(T *out) { out[threadIdx.x] = N; }
__device__ int counter;
}
__constant__ float table[4];
__global__ void plain(const int *in, unsigned long count) {}
";

const RESULTS: [&str; 6] = ["PTX", "CUBIN", "LTOIR", "OptiXIR", "TileIR", "ProgramLog"];

/// Calls a function of the library. Every argument is a pointer, a size or an `int`.
macro_rules! call {
    ($library:expr, $name:expr $(, $argument:expr => $ty:ty)*) => { call!(c_int: $library, $name $(, $argument => $ty)*) };
    ($result:ty: $library:expr, $name:expr $(, $argument:expr => $ty:ty)*) => {{
        #[allow(unsafe_code)]
        // SAFETY: the types are those of nvrtc.h, and the pointers are null or valid.
        let result = unsafe { $library.0.get::<unsafe extern "C" fn($($ty),*) -> $result>($name.as_bytes()).unwrap()($($argument),*) };
        result
    }};
}

type Handle = *mut c_void;
type Text = *const c_char;

struct Nvrtc(std::mem::ManuallyDrop<libloading::Library>);

impl Nvrtc {
    #[allow(unsafe_code)]
    fn load(path: &Path) -> Self {
        // SAFETY: both libraries may be loaded at any time.
        Self(std::mem::ManuallyDrop::new(unsafe { libloading::Library::new(path) }.unwrap()))
    }

    fn ours() -> Self {
        Self::load(&our_path())
    }

    fn program(&self, source: &str) -> Program<'_> {
        self.with_headers(source, &[])
    }

    fn with_headers(&self, source: &str, headers: &[(&str, &str)]) -> Program<'_> {
        let (names, contents): (Vec<_>, Vec<_>) = headers.iter().copied().unzip();
        let [source, names, contents] = [&[source][..], &names, &contents].map(Strings::new);
        let mut handle = null_mut();
        let status = call!(self, "nvrtcCreateProgram", &mut handle => *mut Handle, source.pointers[0] => Text, null() => Text,
            headers.len() as c_int => c_int, contents.pointers.as_ptr() => *const Text, names.pointers.as_ptr() => *const Text);
        assert_eq!(status, 0);
        Program { library: self, handle }
    }
}

fn our_path() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name(libloading::library_filename("nvrtc"))
}

/// Asserts that both libraries answer alike.
fn agreed<T: PartialEq + std::fmt::Debug>(what: &str, ask: impl Fn(&Nvrtc) -> T) {
    let [ours, nvidias] = [our_path(), raddle_judges::nvidia_libnvrtc()].map(|path| ask(&Nvrtc::load(&path)));
    assert_eq!(ours, nvidias, "{what}: ours is on the left");
}

struct Strings {
    pointers: Vec<Text>,
    _owners: Vec<CString>,
}

impl Strings {
    fn new(texts: &[&str]) -> Self {
        let owners = Vec::from_iter(texts.iter().map(|text| CString::new(*text).unwrap()));
        Self { pointers: owners.iter().map(|text| text.as_ptr()).collect(), _owners: owners }
    }
}

struct Program<'a> {
    library: &'a Nvrtc,
    handle: Handle,
}

impl Program<'_> {
    fn compile(&self, options: &[&str]) -> c_int {
        let options = Strings::new(options);
        let (count, array) = (options.pointers.len() as c_int, options.pointers.as_ptr());
        call!(self.library, "nvrtcCompileProgram", self.handle => Handle, count => c_int, array => *const Text)
    }

    fn bytes(&self, result: &str) -> Result<Vec<u8>, c_int> {
        let mut size = usize::MAX;
        match call!(self.library, format!("nvrtcGet{result}Size"), self.handle => Handle, &mut size => *mut usize) {
            0 => {}
            status => return Err(status),
        }
        let mut buffer = vec![0xff; size + 1];
        assert_eq!(
            call!(self.library, format!("nvrtcGet{result}"), self.handle => Handle, buffer.as_mut_ptr() => *mut u8),
            0
        );
        assert_eq!(buffer.pop(), Some(0xff), "it wrote past the size that it gave");
        Ok(buffer)
    }

    fn text(&self, result: &str) -> String {
        CString::from_vec_with_nul(self.bytes(result).unwrap()).unwrap().into_string().unwrap()
    }

    fn ptx(&self, options: &[&str]) -> String {
        assert_eq!(self.compile(options), 0, "{options:?}: {}", self.text("ProgramLog"));
        self.text("PTX")
    }

    fn add_name(&self, expression: &str) -> c_int {
        let expression = CString::new(expression).unwrap();
        call!(self.library, "nvrtcAddNameExpression", self.handle => Handle, expression.as_ptr() => Text)
    }

    fn lowered(&self, expression: &str) -> Result<String, c_int> {
        let (expression, mut name) = (CString::new(expression).unwrap(), null());
        match call!(self.library, "nvrtcGetLoweredName", self.handle => Handle, expression.as_ptr() => Text, &mut name => *mut Text)
        {
            0 => Ok(string(name)),
            status => Err(status),
        }
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        assert_eq!(call!(self.library, "nvrtcDestroyProgram", &mut self.handle => *mut Handle), 0);
        assert!(self.handle.is_null());
    }
}

#[allow(unsafe_code)]
fn string(pointer: Text) -> String {
    // SAFETY: a library gave it as a C string.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
}

/// Runs a test of this file again, in a process with one more variable. Returns whether this is that process.
fn again_with(test: &str, variable: &str, value: &Path) -> bool {
    if std::env::var_os(variable).is_some_and(|set| set == value) {
        return true;
    }
    let output = Command::new(std::env::current_exe().unwrap()).args(["--exact", test]).env(variable, value).output();
    let report = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(report.contains("1 passed"), "{report}");
    false
}

#[test]
fn options_get_nvidias_statuses() {
    // Semicolons part the cases, and spaces the words of one.
    let cases = "-arch=sm_90;--gpu-architecture compute_90a;-arch=90;-arch=compute_99;--arch=sm_90;-gpu-architecture=sm_90;\
        -DX -D=Y=2 -D Z --define-macro=W(a)=a -UX --undefine-macro Y;-I. -I . --include-path=.;-include=absent.h;-includex.h;\
        --std=c++11;-std=c++98;--ftz;--ftz true;--ftz=1;--fmad=False;-use_fast_math -prec-div=true --prec-sqrt=false;\
        -G;-G -dopt=on;--dopt=off;-lineinfo;-g;-O3;-rdc;-rdc=true;-dc;-dw;-ewp;--maxrregcount=32;-maxrregcount=x;\
        -jtd=50;-jtd=102;--minimal;-minimal=true;-default-device;-restrict;-w;-Werror=zz;-Werror=reorder,conversion;\
        --extra-device-vectorization;--device-int128;-Xptxas=-v;-Ofc=min;--fmax-errors=0;--diag-suppress=177;-unknown;junk";
    for case in cases.split(';') {
        agreed(case, |library| library.program(KERNEL).compile(&Vec::from_iter(case.split(' '))));
    }
    for word in ["-D X", " -w ", "-w -G", "-arch sm_90"] {
        agreed(word, |library| library.program(KERNEL).compile(&[word]));
    }
}

#[test]
fn every_option_of_the_header_is_known() {
    let header = std::fs::read_to_string(raddle_judges::in_toolkit("include/nvrtc.h")).unwrap();
    let entries = header.lines().filter_map(|line| line.split_once("- \\c --"));
    let names = Vec::from_iter(entries.filter_map(|(_, rest)| rest.split([' ', '=']).next()));
    assert!(names.len() > 60, "{names:?}");
    let library = Nvrtc::ours();
    for name in names {
        let program = library.program("");
        program.compile(&[&format!("--{name}")]);
        assert!(!program.text("ProgramLog").contains("lists the options"), "--{name}");
    }
}

#[test]
fn options_reach_the_ptx() {
    let cases: [(&[&str], &[&str], &[&str]); 10] = [
        (&[], &[".target sm_75", "div.rn.f32", "fma.rn.f32"], &["unused", ".visible .func", ".loc\t", ".nc"]),
        (&["-arch", "sm_100f"], &[".target sm_100f"], &[]),
        (&["--ftz=true"], &["div.rn.ftz.f32"], &[]),
        (&["--ftz=false", "--use_fast_math"], &["fma.rn.f32"], &["div.rn", "ftz"]),
        (&["--fmad=false"], &["mul.rn.f32"], &["fma"]),
        (&["--maxrregcount=40"], &[".maxnreg 40"], &[]),
        (&["-rdc=true"], &["_Z6unusedf"], &[]),
        (&["-lineinfo"], &["\"default_program\""], &[]),
        (&["-G"], &["\"default_program\""], &[]),
        (&["-restrict"], &["ld.global.nc"], &[]),
    ];
    for (options, present, absent) in cases {
        let ptx = Nvrtc::ours().program(KERNEL).ptx(options);
        assert!(present.iter().all(|text| ptx.contains(text)), "{options:?}: {ptx}");
        assert!(!absent.iter().any(|text| ptx.contains(text)), "{options:?}: {ptx}");
        raddle_judges::assemble(&ptx).unwrap();
    }
}

#[test]
fn headers_and_macros_act_as_nvidias_do() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("both.h", "#error the one in memory comes first"), ("disk.h", "#define DISK 20000")] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let headers = [("both.h", "#define MEMORY 3000"), ("sub/first.h", "#define FIRST 400")];
    let source = "#include <both.h>\n#include \"disk.h\"\n#if defined GONE || !defined __CUDACC_RTC__\n#error\n#endif\n\
        __global__ void k(int *p) { *p = DISK + MEMORY + FIRST + TWICE(25) + ONE + __CUDA_ARCH__ * 1000; }";
    let path = format!("-I{}", folder.path().display());
    let options =
        [&path, "--pre-include=sub/first.h", "-DTWICE(x)=2*x", "-DONE", "-DGONE", "-UGONE", "-arch=compute_86"];
    agreed("the sum", |library| assert!(library.with_headers(source, &headers).ptx(&options).contains("883451")));
}

#[test]
fn targets_and_bounds_act_as_nvidias_do() {
    let source = "#if defined __NVCC__ || defined __CUDA_ARCH_SPECIFIC__ || __CUDA_ARCH_FAMILY_SPECIFIC__ != 1000\n#error\n#endif\n\
        __global__ void __launch_bounds__(128) k() {}";
    let options = ["-arch=compute_100f", "--maxrregcount=32"];
    agreed("the bounds", |library| library.with_headers(source, &[]).ptx(&options).contains(".maxnreg"));
}

#[test]
fn names_are_lowered_as_nvidias_are() {
    let expressions =
        ["blas::fill<float, 4>", "&blas::fill<long long, -1>", "&blas::counter", "&table", "plain", "plain"];
    agreed("the names", |library| {
        let program = library.program(TEMPLATES);
        expressions.iter().for_each(|expression| assert_eq!(program.add_name(expression), 0));
        let early = program.lowered("plain");
        let (ptx, names) = (program.ptx(&[]), expressions.map(|expression| program.lowered(expression).unwrap()));
        assert!(names.iter().all(|name| ptx.contains(name)), "{names:?}: {ptx}");
        (
            early,
            names,
            program.lowered("&plain"),
            program.add_name("late"),
            program.compile(&[]),
            program.lowered("plain"),
        )
    });
    for wrong in ["absent", "", "1 + 1", "blas::fill"] {
        agreed(wrong, |library| {
            let program = library.program(TEMPLATES);
            (program.add_name(wrong), program.compile(&[]), program.lowered(wrong))
        });
    }
}

#[test]
fn results_are_empty_when_nvidias_are() {
    let empty = |program: &Program| RESULTS.map(|result| program.bytes(result).map(|bytes| bytes.len().min(2)));
    agreed("at first", |library| empty(&library.program(KERNEL)));
    for (source, options) in [(KERNEL, &["-w"]), ("junk", &["-w"]), (KERNEL, &["-junk"])] {
        agreed(source, |library| {
            let program = library.program(source);
            (program.compile(options), empty(&program), program.add_name("k"))
        });
    }
}

#[test]
fn the_log_has_errors_and_warnings_with_their_places() {
    let library = Nvrtc::ours();
    let program = library.program("__global__ void k(int *p) {\n  *p = absent;\n}");
    assert_eq!(program.compile(&[]), Status::Compilation as c_int);
    assert!(program.text("ProgramLog").starts_with("default_program:2:8: error: "), "{}", program.text("ProgramLog"));

    let program = library.program("#warning mind the gap\n");
    let outcome = |options| (program.compile(options), program.text("ProgramLog").contains("mind the gap"));
    assert_eq!([outcome(&[]), outcome(&["-w"])], [(0, true), (0, false)]);
    assert_eq!(outcome(&["-Werror=all-warnings"]), (Status::Compilation as c_int, true));
}

#[test]
fn closed_formats_are_refused_with_advice() {
    for (option, advice) in [("-dlto", "take PTX"), ("--optix-ir", "OptiX takes PTX")] {
        let library = Nvrtc::ours();
        let program = library.program(KERNEL);
        assert_eq!(program.compile(&[option]), Status::InvalidOption as c_int);
        assert!(program.text("ProgramLog").contains(advice));
    }
}

#[test]
fn ptxas_makes_the_cubin() {
    if again_with("ptxas_makes_the_cubin", "RADDLE_PTXAS", &raddle_judges::ptxas()) {
        let library = Nvrtc::ours();
        let program = library.program(KERNEL);
        let ptx = program.ptx(&["-arch=sm_90", "-Xptxas", "-v"]);
        assert_eq!(program.text("ProgramLog"), "", "ptxas ran before it was needed");
        assert!(program.bytes("CUBIN").unwrap().starts_with(b"\x7fELF"));
        assert_eq!(program.text("ProgramLog").matches("entry function 'k' for 'sm_90'").count(), 1);

        program.ptx(&["-arch=sm_90", "-Xptxas=--junk"]);
        assert_eq!(program.bytes("CUBIN"), Err(Status::Compilation as c_int));
        program.ptx(&["-arch=sm_90", "-ptx-as-cubin"]);
        assert_eq!(program.text("CUBIN"), ptx);
    }
}

#[test]
fn without_ptxas_there_is_still_ptx() {
    if again_with("without_ptxas_there_is_still_ptx", "RADDLE_PTXAS", Path::new("/absent/ptxas")) {
        let library = Nvrtc::ours();
        let program = library.program(KERNEL);
        assert!(program.ptx(&["-arch=sm_90"]).contains(".entry k"));
        assert_eq!(program.bytes("CUBIN"), Err(Status::Compilation as c_int));
        assert!(program.text("ProgramLog").contains("a cubin needs /absent/ptxas"));
    }
}

#[test]
fn a_callback_can_cancel() {
    extern "C" fn answer(payload: *mut c_void, _: *mut c_void) -> c_int {
        payload.addr() as c_int
    }
    for payload in [0, 1] {
        agreed("the status", |library| {
            let program = library.program(KERNEL);
            let callback = answer as *const c_void;
            let set = call!(library, "nvrtcSetFlowCallback", program.handle => Handle, callback => *const c_void, payload => usize);
            (set, program.compile(&[]))
        });
    }
}

#[test]
fn nulls_get_nvidias_statuses() {
    agreed("results", |library| {
        let program = library.program(KERNEL);
        let getters = RESULTS.iter().flat_map(|result| [format!("nvrtcGet{result}"), format!("nvrtcGet{result}Size")]);
        let others =
            ["AddNameExpression", "GetLoweredName", "SetFlowCallback", "GetPCHCreateStatus", "GetPCHHeapSizeRequired"];
        let ask = |name: &str, handle| call!(library, name, handle => Handle, null() => Text, null() => Text);
        let names = getters.chain(others.map(|name| format!("nvrtc{name}")));
        Vec::from_iter(names.map(|name| (ask(&name, null_mut()), ask(&name, program.handle), name)))
    });
    for name in [
        "Version",
        "GetNumSupportedArchs",
        "GetSupportedArchs",
        "DestroyProgram",
        "GetPCHHeapSize",
        "GetBundledHeadersInfo",
    ] {
        agreed(name, |library| call!(library, format!("nvrtc{name}"), null() => Text, null() => Text));
    }
    let (some, none) = ([c"x".as_ptr()], [null()]);
    let [some, none] = [some.as_ptr(), none.as_ptr()];
    let empty = c"".as_ptr();
    for (source, count, headers, names) in [
        (null(), 0, some, some),
        (empty, -1, some, some),
        (empty, 1, null(), some),
        (empty, 1, some, null()),
        (empty, 1, none, some),
    ] {
        agreed("creation", |library| {
            [&mut null_mut(), null_mut()].map(|place| {
                call!(library, "nvrtcCreateProgram", place => *mut Handle, source => Text, null() => Text, count => c_int,
                    headers => *const Text, names => *const Text)
            })
        });
    }
    for (count, options) in [(-1, null()), (1, null()), (1, none)] {
        agreed("options", |library| {
            let program = library.program(KERNEL);
            call!(library, "nvrtcCompileProgram", program.handle => Handle, count => c_int, options => *const Text)
        });
    }
}

#[test]
fn the_version_and_the_names_of_statuses_are_nvidias() {
    agreed("the version", |library| {
        let (mut major, mut minor) = (0, 0);
        (call!(library, "nvrtcVersion", &mut major => *mut c_int, &mut minor => *mut c_int), major, minor)
    });
    for status in -1..21 {
        agreed("a name", |library| string(call!(Text: library, "nvrtcGetErrorString", status => c_int)));
    }
}

#[test]
fn the_architectures_include_nvidias_and_all_compile() {
    let list = |library: &Nvrtc| {
        let mut count = 0;
        assert_eq!(call!(library, "nvrtcGetNumSupportedArchs", &mut count => *mut c_int), 0);
        let mut numbers = vec![0; count as usize];
        assert_eq!(call!(library, "nvrtcGetSupportedArchs", numbers.as_mut_ptr() => *mut c_int), 0);
        numbers
    };
    let (library, nvidias) = (Nvrtc::ours(), list(&Nvrtc::load(&raddle_judges::nvidia_libnvrtc())));
    let ours = list(&library);
    assert!(ours.is_sorted() && nvidias.iter().all(|number| ours.contains(number)), "{ours:?}");
    for number in ours {
        assert!(library.program(KERNEL).ptx(&[&format!("-arch=compute_{number}")]).contains(&format!("sm_{number}")));
    }
}

#[test]
fn it_has_every_function_of_the_header_and_nvidias_soname() {
    let header = std::fs::read_to_string(raddle_judges::in_toolkit("include/nvrtc.h")).unwrap();
    let declarations =
        header.lines().filter(|line| line.starts_with("nvrtcResult ") || line.starts_with("const char *"));
    let mut names = Vec::from_iter(declarations.filter_map(|line| line.split('(').next()?.rsplit([' ', '*']).next()));
    // The header defines this one itself.
    names.retain(|name| *name != "nvrtcGetTypeName");
    assert_eq!(names.len(), 29);
    let mut readelf = Command::new(raddle_judges::llvm("llvm-readelf"));
    let listing = readelf.args(["--dynamic", "--dyn-syms"]).arg(our_path()).output().unwrap().stdout;
    let listing = String::from_utf8(listing).unwrap();
    assert!(listing.contains("[libnvrtc.so.13]") && !listing.contains("nvvm"), "{listing}");
    names.iter().for_each(|name| assert!(listing.contains(&format!(" {name}\n")), "{name} is missing"));
}

// Rule: any number of threads may compile at once, and none affects another.
#[test]
fn eight_threads_at_once_get_the_same_bytes_as_one() {
    let library = &Nvrtc::ours();
    let compile = move || library.program(KERNEL).ptx(&["-arch=compute_86"]);
    let all = std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(compile)).map(|thread| thread.join().unwrap()));
    let alone = compile();
    assert!(alone.contains(".entry k") && all.iter().all(|ptx| *ptx == alone));
}
