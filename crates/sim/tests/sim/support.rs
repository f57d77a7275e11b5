//! Compiles and launches the tests' kernels.

use std::process::Command;

use raddle_sim::{Device, Launch, Module, Outcome, Program};

/// The words in each buffer.
pub const WORDS: usize = 4096;

/// nvcc's PTX, with line information, for a file in `cuda/`.
pub fn nvcc(file: &str, flags: &[&str]) -> String {
    let (mut command, output) =
        (Command::new(raddle_judges::in_toolkit("bin/nvcc")), tempfile::NamedTempFile::new().unwrap());
    command.args(["-ptx", "-lineinfo", "-arch=sm_90", "-o"]).arg(output.path()).args(flags);
    command.arg(format!("{}/tests/sim/cuda/{file}", env!("CARGO_MANIFEST_DIR")));
    raddle_judges::judge(&mut command, &[]).unwrap();
    std::fs::read_to_string(output.path()).unwrap()
}

/// A module around some declarations and the body of `kernel`, in which `%out` is the first parameter.
pub fn module(declarations: &str, body: &str) -> String {
    format!(
        ".version 8.3\n.target sm_90\n.address_size 64\n{declarations}\n.visible .entry kernel(.param .u64 out) {{
         .reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<16>; .reg .b64 %d<8>, %out; ld.param.u64 %out, [out];\n{body}\n}}"
    )
}

/// A program whose kernels take up to three buffers of words: zeros, the numbers from 0 up, and one never written.
pub struct Bench {
    pub device: Device,
    pub program: Program,
    pub buffers: [u64; 3],
}

impl Bench {
    pub fn new(texts: &[&str]) -> Self {
        let device = Device::new();
        let modules = Vec::from_iter(texts.iter().map(|text| Module { name: "test.ptx", text }));
        let program = device.load(&modules).unwrap_or_else(|error| panic!("{error}"));
        let buffers = ["zeros", "numbers", "unwritten"].map(|name| device.allocate(WORDS * 4, name).unwrap());
        device.fill(buffers[0], &[0], WORDS * 4).unwrap();
        device.write(buffers[1], &Vec::from_iter((0..WORDS as u32).flat_map(u32::to_le_bytes))).unwrap();
        Self { device, program, buffers }
    }

    pub fn launch(&self, name: &str, [grid, block]: [u32; 2], adjust: impl FnOnce(&mut Launch)) -> Outcome {
        let kernel = self.program.kernel(name).unwrap_or_else(|error| panic!("{error}"));
        let parameters = self.buffers.map(u64::to_le_bytes).concat();
        let mut launch = Launch::new([grid, 1, 1], [block, 1, 1], &parameters);
        adjust(&mut launch);
        kernel.launch(&launch)
    }

    /// The first buffer after a launch that must not fault.
    pub fn run(&self, name: &str, shape: [u32; 2], adjust: impl FnOnce(&mut Launch)) -> Vec<u32> {
        if let Some(fault) = self.launch(name, shape, adjust).fault {
            panic!("{fault}");
        }
        let mut bytes = vec![0; WORDS * 4];
        self.device.read(self.buffers[0], &mut bytes).unwrap();
        bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }
}

/// The number of the line of a source that ends in this comment.
pub fn line_of(source: &str, comment: &str) -> u32 {
    let index = source.lines().position(|line| line.ends_with(&format!("// {comment}")));
    index.unwrap_or_else(|| panic!("no line is marked `{comment}`")) as u32 + 1
}
