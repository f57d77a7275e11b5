//! Kernels of one block that work on one buffer, with every check on.

use raddle_judges::{judge, ptxas_command};
use raddle_sim::{Device, Fault, Launch, Module};

#[derive(Debug)]
pub struct Buffer(pub Vec<u8>);

impl Buffer {
    pub fn of_words(words: impl IntoIterator<Item = u32>) -> Self {
        Self(words.into_iter().flat_map(u32::to_le_bytes).collect())
    }

    pub fn words(&self) -> Vec<u32> {
        self.0.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect()
    }

    /// Runs a kernel's body, which ptxas must accept. It has `%buffer`, `%thread` and a spare predicate `%p`.
    pub fn run(self, body: &str, threads: u32) -> Result<Self, Box<Fault>> {
        let ptx = format!(
            ".version 8.8\n.target sm_90\n.address_size 64\n.visible .entry body(.param .u64 buffer) {{
            .reg .b64 %buffer; .reg .b32 %thread; .reg .pred %p;
            ld.param.u64 %buffer, [buffer]; mov.u32 %thread, %tid.x;\n{body}\n}}\n"
        );
        judge(ptxas_command(&ptx).arg("-O0"), ptx.as_bytes()).unwrap_or_else(|message| panic!("{message}\n{ptx}"));
        self.launch(&ptx, "body", threads)
    }

    pub fn launch(mut self, ptx: &str, kernel: &str, threads: u32) -> Result<Self, Box<Fault>> {
        let device = Device::new();
        let program = device.load(&[Module { name: "test.ptx", text: ptx }]).unwrap();
        let kernel = program.kernel(kernel).unwrap_or_else(|error| panic!("{error}"));
        let address = device.allocate(self.0.len(), "buffer").unwrap();
        device.write(address, &self.0).unwrap();
        if let Some(fault) = kernel.launch(&Launch::new([1; 3], [threads, 1, 1], &address.to_le_bytes())).fault {
            return Err(Box::new(fault));
        }
        device.read(address, &mut self.0).unwrap();
        Ok(self)
    }
}
