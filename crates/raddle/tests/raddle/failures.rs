//! What is left after a bug, a full disk, a closed pipe or a signal; and what `doctor` says of a bare machine.

use crate::{Shell, example};

const SOURCE: &str = "#include \"it's.h\"\n__global__ void f(float *x) { *x = sinf(*x) / FACTOR * OTHER + 1; }\n";

#[test]
fn a_bug_leaves_an_archive_that_reproduces_it() {
    let shell =
        Shell::with(&[("f.cu", SOURCE), ("it's.h", "#define FACTOR 3\n"), ("g.c", "int g(void) { return N; }")]);
    let compile = "raddle compile f.cu -DOTHER=5 -arch=sm_90 -O2 --use_fast_math --prec-div=true -maxrregcount=50";
    for (command, flag) in [
        (compile, "--feign-bug"),
        ("raddle opt g.c -DN=1 --passes=sroa,dce --disable-pass dce", "--feign-bug"),
        ("raddle cc -c -O2 -DN=1 g.c", "-ffeign-bug"),
    ] {
        let (status, _, messages) = shell.attempt(&format!("rm -rf raddle-bug*; TMPDIR=$PWD {command} {flag}"));
        assert!(status == 1 && messages.contains("raddle has a bug: this one is feigned"), "{messages}");
        assert!(messages.contains(shell.run("ls $PWD/raddle-bug-*.tar").trim()), "{messages}");
        let (status, _, messages) = shell.attempt("tar xf raddle-bug-*.tar && TMPDIR=$PWD raddle-bug/reproduce.sh");
        assert!(status == 1 && messages.contains("this one is feigned"), "{messages}");
        // Without the bug, the script does just what was asked.
        let mended = shell.run(&format!("sed -i 's/ {flag}//' raddle-bug/reproduce.sh && raddle-bug/reproduce.sh"));
        assert_eq!(mended, shell.run(command));
    }
}

#[test]
fn a_write_that_fails_leaves_the_old_file() {
    let (shell, input) = (Shell::with(&[("out", "old")]), example("stencil.cu"));
    for command in ["compile", "opt", "explore"] {
        let (status, _, messages) =
            shell.attempt(&format!("ulimit -f 1; raddle {command} '{}' -o out", input.display()));
        assert!(status == 1 && messages.contains("out: error: cannot write it"), "{messages}");
        assert_eq!(shell.run("cat out; find . -name '.raddle*'"), "old");
    }
    let (status, _, messages) = shell.attempt(&format!("raddle compile '{}' > /dev/full", input.display()));
    assert!(status == 1 && messages.contains("No space left"), "{messages}");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let shell = Shell::with(&[("big.c", &"int x;\n".repeat(100_000))]);
    assert_eq!(shell.run("(raddle cc -E -P big.c; echo $? > status) | head -n 1; cat status"), "int x;\n0\n");
}

#[test]
fn a_signal_leaves_no_draft() {
    let shell = Shell::with(&[("a.c", "int a;"), ("a.o", "old")]);
    // The first object is drafted while the second source, a pipe, keeps the command waiting.
    let script =
        "mkfifo b.c; env --default-signal raddle cc -c a.c b.c & until ls -a | grep -q '^.raddle'; do sleep 0.01; done";
    for (signal, status) in [("INT", 130), ("TERM", 143)] {
        let (_, output, _) = shell.attempt(&format!("{script}; kill -{signal} $!; wait $!; echo $?; rm b.c"));
        assert_eq!(output, format!("{status}\n"));
        assert_eq!(shell.run("cat a.o; find . -name '.raddle*'"), "old");
    }
}

#[test]
fn the_doctor_tells_found_from_missing_and_broken() {
    let shell = Shell::with(&[("empty", "")]);
    let report = shell.run("raddle doctor");
    for name in ["libdevice", "ptxas", "Numba", "nvcc", "clang", "linker"] {
        assert!(report.contains(&format!("found    {name} ")), "{report}");
    }
    let report = shell.run("RADDLE_LIBDEVICE=empty RADDLE_PTXAS=./none PATH=. raddle doctor");
    for part in ["broken   libdevice", "broken   ptxas", "missing  clang", "pip install nvidia-nvvm"] {
        assert!(report.contains(part), "{report}");
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let complete = "raddle completions bash > script && bash -c '. ./script; COMP_WORDS=(raddle compile --ptx-v); \
         COMP_CWORD=2; _raddle raddle --ptx-v compile; echo $COMPREPLY'";
    assert_eq!(Shell::with(&[]).run(complete), "--ptx-version\n");
}
