//! `raddle launch`: runs one kernel in the simulator, on arguments from the command line.

mod array;
mod element;
mod npy;
mod operand;

use std::path::Path;

use array::Array;
use operand::Operand;
use raddle::Program;
use raddle::internal::{Counters, Instrument};
use raddle::simulator::{Buffer, Kernel, Outcome, Simulator};

use crate::Failure;
use crate::arguments::{Launch, Save};
use crate::files::{self, Pending};

pub fn run(command: &Launch) -> Result<(), Failure> {
    let operands = command
        .arguments
        .iter()
        .enumerate()
        .map(|(index, text)| Operand::parse(text).map_err(|problem| format!("error: argument {index}: {problem}")));
    let operands = operands.collect::<Result<Vec<_>, _>>()?;
    let (simulator, counters, trace) = load(command)?;
    let kernel = command.kernel.as_ref().map_or_else(|| simulator.only_kernel(), |name| simulator.kernel(name));
    let kernel = kernel.map_err(|error| match command.kernel {
        None if simulator.kernel_names().count() > 1 => format!("{error}\nName it with --kernel."),
        _ => error.to_string(),
    })?;
    check_saves(command, &operands)?;

    let (outcome, buffers) = launch(&simulator, &kernel, command, &operands).map_err(|error| error.to_string())?;
    files::write(None, outcome.output())?;
    if let Some(fault) = outcome.fault() {
        files::write(None, profile(command, &outcome))?;
        return Err(format!("error: {fault}"));
    }
    let results = Vec::from_iter(
        operands.iter().zip(buffers).map(|(operand, buffer)| Some(operand.array()?.holding(buffer?.to_vec()))),
    );
    let saved = command.saves.iter().filter_map(|save| Some((&save.path, results[save.index].as_ref()?)));
    let saved = saved.map(|(path, array)| Pending::new(path, npy::write(array))).collect::<Result<Vec<_>, _>>()?;
    files::write(None, summary(command, &outcome, &operands, &results))?;
    saved.into_iter().try_for_each(Pending::commit)?;
    if let Some(path) = &command.save_profile {
        let arrays =
            Vec::from_iter(counters.arrays.iter().map(|array| simulator.variable(&array.0).unwrap_or_default()));
        let read = |array: usize, at: u32| {
            arrays[array].as_chunks().0.get(at as usize).map_or(0, |&word| u64::from_le_bytes(word))
        };
        files::write(Some(path), counters.profile(read))?;
    }
    trace.map_or(Ok(()), Pending::commit)
}

/// The program in a simulator, its counters, and the trace of its compilation if one is wanted.
fn load(command: &Launch) -> Result<(Simulator, Counters, Option<Pending<String>>), Failure> {
    let compiler = &command.compiler;
    let mut tuning = compiler.switches.tuning(None)?;
    if command.save_profile.is_some() {
        tuning.instrument = Instrument::Counts("__raddle_counts".into());
    }
    let mut program = Program::new();
    let inputs = [std::slice::from_ref(&command.file), &command.link].concat();
    let outputs = Vec::from_iter(command.saves.iter().map(|save| &*save.path).chain(command.save_profile.as_deref()));
    crate::add_inputs(&mut program, &inputs, compiler, &outputs)?;
    if compiler.libdevice.is_none() {
        program.add_installed_libdevice();
    }
    let simulator = program.simulate_with(&command.code.apply(compiler.options()), &mut tuning);
    crate::report_compilation(&tuning, &program, compiler);
    let simulator = simulator.map_err(|error| error.to_string())?;
    let trace = crate::report_passes(&tuning, compiler)?;
    Ok((simulator, tuning.counters, trace))
}

fn check_saves(command: &Launch, operands: &[Operand]) -> Result<(), Failure> {
    for (at, Save { index, path }) in command.saves.iter().enumerate() {
        let refuse = |problem: &str| Err(format!("error: --save {index}={}: {problem}", path.display()));
        if operands.get(*index).and_then(Operand::array).is_none() {
            return refuse(&format!("argument {index} is not an array; arguments count from 0"));
        }
        if path == Path::new("-") {
            return refuse("name a file; standard output shows the results");
        }
        if command.saves[..at].iter().any(|earlier| earlier.path == *path) {
            return refuse("another argument is saved there too");
        }
    }
    Ok(())
}

/// Runs the kernel, and gives the buffer of each operand that is an array.
fn launch(
    simulator: &Simulator,
    kernel: &Kernel,
    command: &Launch,
    operands: &[Operand],
) -> Result<(Outcome, Vec<Option<Buffer>>), raddle::Error> {
    let upload = |index: usize, array: &Array| {
        let mut buffer = simulator.allocate(&format!("argument {index}"), array.size())?;
        array.bytes.as_ref().map_or(Ok(()), |bytes| buffer.write(0, bytes)).map(|()| buffer)
    };
    let buffers = operands.iter().enumerate().map(|(index, operand)| operand.array().map(|array| upload(index, array)));
    let buffers = buffers.map(Option::transpose).collect::<Result<Vec<_>, _>>()?;
    let arguments = operands.iter().zip(&buffers).enumerate().filter_map(|(index, (operand, buffer))| {
        buffer.as_ref().map(|buffer| buffer.at(0)).or_else(|| operand.value(kernel.parameters().get(index)))
    });
    let outcome = kernel.launch(&command.settings(), &Vec::from_iter(arguments))?;
    Ok((outcome, buffers))
}

/// The arrays that changed, then the profile.
fn summary(command: &Launch, outcome: &Outcome, operands: &[Operand], results: &[Option<Array>]) -> String {
    let mut text = String::new();
    for (index, (operand, result)) in operands.iter().zip(results).enumerate() {
        if let Some((before, after)) = operand.array().zip(result.as_ref())
            && before.bytes != after.bytes
        {
            text += &format!("argument {index}: {after}\n");
        }
    }
    if text.is_empty() && outcome.output().is_empty() {
        text += "no array changed\n";
    }
    text += &profile(command, outcome);
    if !text.is_empty() && outcome.output().last().is_some_and(|&last| last != b'\n') {
        text.insert(0, '\n');
    }
    text
}

fn profile(command: &Launch, outcome: &Outcome) -> String {
    if command.profile { format!("\n{}\n", outcome.profile()) } else { String::new() }
}
