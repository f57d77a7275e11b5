//! Runs the back end's PTX in the simulator.

use raddle_sim::{Device, Kernel, Launch, Module, Program};

/// A module on a device of its own.
pub struct Simulated {
    device: Device,
    program: Program,
}

impl Simulated {
    pub fn new(ptx: &str) -> Self {
        let device = Device::new();
        let program = device.load(&[Module { name: "test.ptx", text: ptx }]).unwrap_or_else(|error| panic!("{error}"));
        Self { device, program }
    }

    pub fn kernel(&self, name: &str) -> Kernel {
        self.program.kernel(name).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Launches `kernel(input, output)` on one block. Gives the `size` bytes of output, which start as zeros, and
    /// what the kernel printed.
    pub fn run(&self, kernel: &Kernel, threads: u32, input: &[u8], size: usize) -> (Vec<u8>, Vec<u8>) {
        let mut output = vec![0; size];
        let addresses = [(input, "input"), (&output, "output")].map(|(bytes, name)| {
            let address = self.device.allocate(bytes.len(), name).unwrap();
            self.device.write(address, bytes).unwrap();
            address
        });
        let outcome =
            kernel.launch(&Launch::new([1; 3], [threads, 1, 1], addresses.map(u64::to_le_bytes).as_flattened()));
        if let Some(fault) = outcome.fault {
            panic!("{fault}");
        }
        self.device.read(addresses[1], &mut output).unwrap();
        for address in addresses {
            self.device.free(address).unwrap();
        }
        (output, outcome.output)
    }
}

/// The kernel `call_NAME`, which passes its two pointers on to the function `NAME`. It is written by hand, so it holds
/// the back end to the calling convention.
pub fn caller(name: &str) -> String {
    format!(
        ".entry call_{name}(.param .b64 input, .param .b64 output) {{
            .reg .b64 %pointer; .param .b64 first, second;
            ld.param.b64 %pointer, [input]; st.param.b64 [first], %pointer;
            ld.param.b64 %pointer, [output]; st.param.b64 [second], %pointer;
            call {name}, (first, second);
        }}\n"
    )
}
