//! Calls the system's assembler.

use std::io::Write;
use std::process::{Command, Stdio};

/// The object file that a text makes. `complain` gets the assembler's first error: its place, and its message.
pub fn assemble(text: &str, complain: impl FnOnce(&str, &str) -> String) -> Result<Vec<u8>, String> {
    let run = || {
        let file = tempfile::NamedTempFile::new()?;
        let mut command = Command::new("as");
        let mut child =
            command.arg("--64").arg("-o").arg(file.path()).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let mut input = child.stdin.take().expect("it is piped");
        let output = std::thread::scope(|scope| {
            scope.spawn(move || writeln!(input, "{text}"));
            child.wait_with_output()
        })?;
        std::io::Result::Ok(
            output.status.success().then(|| std::fs::read(file.path())).transpose()?.ok_or(output.stderr),
        )
    };
    let object = run().map_err(|error| format!("this assembly needs the system's assembler, `as`: {error}"))?;
    object.map_err(|log| {
        let log = String::from_utf8_lossy(&log);
        let (place, message) = log.lines().find_map(|it| it.split_once("Error: ")).unwrap_or(("", log.trim_end()));
        complain(place, message)
    })
}
