//! The reference: runs a case's own IR on the host, under lli with no optimization. `native.c` supplies the threads.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};
use raddle_judges::{judge, llvm, pipe};

use super::case::{self, Buffers, Case};
use crate::driver::Argument;
use crate::memo::{Question, Verdict};
use crate::project::{output_path, read, write_output};

/// Some processors have bfloat instructions, which flush to zero. lli takes the host's features whatever its `-mcpu`.
const WITHOUT_BFLOAT: &str = "-mattr=-avx512bf16,-avxneconvert";
const RUNTIME: &str = include_str!("native.c");
const OBJECT: &str = "difftest/native.o";

/// The runtime's exit status when a thread takes too many branches. Unlike a time limit, that is repeatable.
const STATUS_TOO_LONG: i32 = 77;

/// The complaint of such a run.
pub const TOO_LONG: &str = "takes too many branches";

/// All that differs between device code and host code. The host ignores address spaces by itself.
const EDITS: [(&str, &str); 6] = [
    ("@llvm.nvvm.", "@native."),
    (" ptx_kernel ", " "),
    ("external addrspace(3) global [0 x i8]", "internal addrspace(3) global [16384 x i8] undef"),
    ("\n  br ", "\n  call void @native_branch()\n  br "),
    ("@llvm.minimum", "@opaque.minimum"),
    ("@llvm.maximum", "@opaque.maximum"),
];

const DECLARATIONS: &str = "declare void @native_launch(ptr, i32, i32, i32, i32, i32, i32)\n\
                            declare void @native_print(ptr, i64)\n\
                            declare void @native_branch()\n";

/// The compiled runtime.
pub struct Host {
    pub object: PathBuf,
}

impl Host {
    pub fn new() -> Result<Self> {
        let object = Question::new("native runtime", &llvm("clang"))?.with(RUNTIME).ask_bytes(|| {
            let mut command = Command::new(llvm("clang"));
            command.args(["-O2", "-fPIC", "-U_FORTIFY_SOURCE", "-c", "-o-", "-xc", "-"]);
            Ok(judge(&mut command, RUNTIME.as_bytes()).map(|output| output.stdout))
        })?;
        let object = object.map_err(|complaint| anyhow!("clang refuses the native runtime: {complaint}"))?;
        // Another run may be reading the file.
        let path = output_path(OBJECT)?;
        let is_current = read(&path).is_ok_and(|written| written == object);
        Ok(Self { object: if is_current { path } else { write_output(OBJECT, object)? } })
    }

    /// What each case leaves in its buffers.
    pub fn run(&self, cases: &[&Case]) -> Result<Verdict<Vec<Buffers>>> {
        let program = program(cases);
        let printed =
            Question::new("native", &llvm("lli"))?.with(RUNTIME).with(WITHOUT_BFLOAT).with(&program).ask_bytes(
                || {
                    let [mut scalarize, mut run] = self.commands(Path::new("-"));
                    let bitcode = match judge(&mut scalarize, program.as_bytes()) {
                        Ok(output) => output.stdout,
                        Err(complaint) => return Ok(Err(complaint)),
                    };
                    let output = pipe(&mut run, &bitcode)?;
                    Ok(match output.status.code() {
                        Some(0) => Ok(output.stdout),
                        // This answer is worth remembering too.
                        Some(STATUS_TOO_LONG) => Ok(Vec::new()),
                        _ => Err(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr))),
                    })
                },
            )?;
        Ok(printed.and_then(|printed| {
            let mut rest = &printed[..];
            let mut take = |buffer: &Vec<u8>| rest.split_off(..buffer.len()).map(<[u8]>::to_vec);
            let buffers = cases.iter().map(|case| case.launch.buffers.iter().map(&mut take).collect());
            buffers.collect::<Option<_>>().ok_or_else(|| TOO_LONG.to_owned())
        }))
    }

    /// The shell pipeline that runs a [`program`].
    pub fn commands(&self, program: &Path) -> [Command; 2] {
        // LLVM's x86 code for vectors of odd widths is not always right.
        let mut scalarize = Command::new(llvm("opt"));
        scalarize.arg("-passes=scalarizer").arg(program);
        let mut run = Command::new(llvm("lli"));
        run.args(["-O0", "-mcpu=generic", WITHOUT_BFLOAT, "--extra-object"]).arg(&self.object).arg("-");
        [scalarize, run]
    }
}

/// A host module that launches each case, and writes its buffers to standard output.
pub fn program(cases: &[&Case]) -> String {
    let edited = EDITS.iter().fold(case::body(cases), |text, (from, to)| text.replace(from, to));
    let mut text = DECLARATIONS.to_owned();
    for line in edited.lines() {
        text.extend([rewrite(line).as_deref().unwrap_or(line), "\n"]);
    }
    let mut main = String::new();
    for case in cases {
        let launch = &case.launch;
        text += &entry(case);
        let sizes: String = launch.grid.iter().chain(&launch.block).map(|size| format!(", i32 {size}")).collect();
        main += &format!("  call void @native_launch(ptr @{}.entry{sizes})\n", launch.kernel);
        for (index, buffer) in launch.buffers.iter().enumerate() {
            let name = format!("@{}.buffer{index}", launch.kernel);
            text += &variable(&name, buffer);
            main += &format!("  call void @native_print(ptr {name}, i64 {})\n", buffer.len());
        }
    }
    format!("{text}define i32 @main() {{\n{main}  ret i32 0\n}}\n")
}

/// What stands for a line that the host cannot take as it is.
fn rewrite(line: &str) -> Option<String> {
    if let Some(rest) = line.strip_prefix("attributes ") {
        // clang's name the GPU's features.
        return Some(format!("attributes {} = {{ nounwind }}", rest.split_once(' ')?.0));
    }
    // LLVM's x86 code for these mishandles a NaN when it knows that the other operand is none. Here it knows nothing.
    let (ty, rest) = line.strip_prefix("declare ")?.split_once(" @opaque.")?;
    let signature = format!("{}({ty} %a, {ty} %b)", rest.split_once('(')?.0);
    Some(format!("define {ty} @opaque.{signature} {{\n  %c = call {ty} @llvm.{signature}\n  ret {ty} %c\n}}"))
}

/// A function that calls the kernel with its arguments.
fn entry(case: &Case) -> String {
    let kernel = &case.launch.kernel;
    let (mut variables, mut loads, mut operands) = (String::new(), String::new(), Vec::new());
    for (index, (ty, argument)) in case.parameters.iter().zip(&case.launch.arguments).enumerate() {
        let name = format!("@{kernel}.argument{index}");
        operands.push(match argument {
            Argument::Buffer(buffer) if ty == "ptr" => format!("ptr @{kernel}.buffer{buffer}"),
            Argument::Buffer(buffer) => format!("{ty} addrspacecast (ptr @{kernel}.buffer{buffer} to {ty})"),
            Argument::Bytes(bytes) => {
                variables += &variable(&name, bytes);
                if ty.contains("byval") {
                    format!("{ty} {name}")
                } else {
                    loads += &format!("  %a{index} = load {ty}, ptr {name}\n");
                    format!("{ty} %a{index}")
                }
            }
        });
    }
    let operands = operands.join(", ");
    format!("{variables}define void @{kernel}.entry() {{\n{loads}  call void @{kernel}({operands})\n  ret void\n}}\n")
}

fn variable(name: &str, bytes: &[u8]) -> String {
    let mut text = format!("{name} = internal global [{} x i8] c\"", bytes.len());
    bytes.iter().for_each(|byte| write!(text, "\\{byte:02X}").expect("a string takes any text"));
    text + "\", align 256\n"
}
