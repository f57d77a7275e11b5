//! Runs a launch in the simulator that is linked in here, which gives counters and faults as data.

use anyhow::Result;
use raddle_sim::{Device, Kernel, Outcome};

use crate::driver::{Argument, Launch};

/// Returns what the buffers hold afterwards. `is_initialized` is asked about each argument that is a buffer.
pub fn simulate(
    device: &Device,
    kernel: &Kernel,
    launch: &Launch,
    is_initialized: impl Fn(usize) -> bool,
    configure: impl FnOnce(&mut raddle_sim::Launch),
) -> Result<(Outcome, Vec<Vec<u8>>)> {
    let mut addresses = Vec::new();
    for (index, buffer) in launch.buffers.iter().enumerate() {
        let number =
            launch.arguments.iter().position(|argument| matches!(argument, Argument::Buffer(at) if *at == index));
        let name = number.map_or(format!("buffer {index}"), |number| format!("argument {number}"));
        addresses.push(device.allocate(buffer.len(), &name)?);
        if number.is_none_or(&is_initialized) {
            device.write(addresses[index], buffer)?;
        }
    }
    let mut parameters = vec![0; kernel.signature().parameter_bytes];
    for (argument, parameter) in launch.arguments.iter().zip(&kernel.signature().parameters) {
        let place = &mut parameters[parameter.offset..][..parameter.size];
        let bytes = match argument {
            Argument::Bytes(bytes) => bytes,
            &Argument::Buffer(index) => &addresses[index].to_le_bytes()[..],
        };
        place.iter_mut().zip(bytes).for_each(|(place, byte)| *place = *byte);
    }
    let mut settings = raddle_sim::Launch::new(launch.grid, launch.block, &parameters);
    settings.shared_bytes = launch.shared_bytes as usize;
    configure(&mut settings);
    let (outcome, mut buffers) = (kernel.launch(&settings), launch.buffers.clone());
    for (address, buffer) in addresses.into_iter().zip(&mut buffers) {
        device.read(address, buffer)?;
        device.free(address)?;
    }
    Ok((outcome, buffers))
}
