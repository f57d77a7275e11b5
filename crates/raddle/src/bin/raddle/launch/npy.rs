//! Arrays in NumPy's file format.

use npyz::{DType, Endianness, Field, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

use super::array::Array;
use super::element::{Element, Kind};

/// The array in a file, whatever the order of its axes and bytes.
pub fn read(mut data: &[u8]) -> Result<Array, String> {
    let header = NpyHeader::from_reader(&mut data).map_err(|error| format!("it is not a .npy file: {error}"))?;
    let mut dtype = header.dtype();
    let size = dtype.num_bytes().filter(|&size| size > 0 && !header.uses_pickled_array());
    let size = size.ok_or("its elements are Python objects, or have no size")?;
    let shape = Vec::from_iter(header.shape().iter().map(|&extent| extent as usize));
    let array = Array::new(Element::of(kind(&dtype), size), shape.clone())?;
    if data.len() < array.size() {
        return Err(format!("it is cut short: its shape needs {} bytes, and it has {}", array.size(), data.len()));
    }
    let in_file = |index: usize| match header.order() {
        Order::C => index,
        Order::Fortran => {
            shape.iter().rev().fold((0, index), |(at, rest), extent| (at * extent + rest % extent, rest / extent)).0
        }
    };
    let mut array = array.generate(|index| Ok(&data[in_file(index) * size..][..size]))?;
    let mut elements = Vec::from_iter(array.bytes.iter_mut().map(Vec::as_mut_slice));
    to_little_endian(&mut dtype, &mut elements);
    Ok(Array { dtype: Some(dtype), ..array })
}

fn kind(dtype: &DType) -> Kind {
    let DType::Plain(ty) = dtype else { return Kind::Opaque };
    match ty.type_char() {
        TypeChar::Bool => Kind::Bool,
        TypeChar::Int | TypeChar::TimeDelta | TypeChar::DateTime => Kind::Signed,
        TypeChar::Uint => Kind::Unsigned,
        TypeChar::Float => Kind::Float,
        TypeChar::Complex => Kind::Complex,
        _ => Kind::Opaque,
    }
}

/// Converts a type, and with it `runs` of values that have it.
fn to_little_endian(dtype: &mut DType, runs: &mut [&mut [u8]]) {
    let size = dtype.num_bytes().unwrap_or(0).max(1);
    match dtype {
        DType::Plain(ty) if ty.endianness() == Endianness::Big => {
            let word = match ty.type_char() {
                TypeChar::Complex => size / 2,
                TypeChar::UnicodeStr => 4,
                TypeChar::ByteStr | TypeChar::RawData => 1,
                _ => size,
            };
            runs.iter_mut().flat_map(|run| run.chunks_mut(word)).for_each(<[u8]>::reverse);
            *ty = ty.to_string().replacen('>', "<", 1).parse().expect("a type has both byte orders");
        }
        DType::Plain(_) => {}
        DType::Array(_, element) => to_little_endian(element, runs),
        DType::Record(fields) => {
            let mut offset = 0;
            for Field { dtype, .. } in fields {
                let range = offset..offset + dtype.num_bytes().unwrap_or(0);
                let records = runs.iter_mut().flat_map(|run| run.chunks_mut(size));
                to_little_endian(dtype, &mut Vec::from_iter(records.map(|record| &mut record[range.clone()])));
                offset = range.end;
            }
        }
    }
}

/// The file for an array.
pub fn write(array: &Array) -> Vec<u8> {
    let dtype = array.dtype.clone().unwrap_or_else(|| {
        let letter = match array.element.kind {
            Kind::Bool => 'b',
            Kind::Signed => 'i',
            Kind::Unsigned => 'u',
            Kind::Float => 'f',
            Kind::Complex => 'c',
            // NumPy has no bfloat. Its extensions save theirs as raw bytes too.
            Kind::BrainFloat | Kind::Opaque => 'V',
        };
        DType::Plain(format!("<{letter}{}", array.element.size).parse().expect("NumPy has every such type"))
    });
    let shape = Vec::from_iter(array.shape.iter().map(|&extent| extent as u64));
    let header = WriteOptions::new_header_only().dtype(dtype).shape(&shape).writer(Vec::new()).write_header_only();
    let mut file = header.expect("writing to memory does not fail");
    file.extend(array.bytes.iter().flatten());
    file
}
