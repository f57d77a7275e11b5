//! Copies and fills, in one to three dimensions.

use raddle_sim::Device;

use crate::boundary::{items, items_mut, require};
use crate::driver::{Driver, Handle};
use crate::status::{Result, Status};
use crate::stream;

entry_points!(
    fn cuMemcpy(to: u64, from: u64, size: usize) -> Result {
        copy(End::either(to), End::either(from), size, Handle::NULL)
    }

    fn cuMemcpyAsync(to: u64, from: u64, size: usize, stream: Handle) -> Result {
        copy(End::either(to), End::either(from), size, stream)
    }

    fn cuMemcpyHtoD_v2(to: u64, from: u64, size: usize) -> Result {
        copy(End::Device(to), End::either(from), size, Handle::NULL)
    }

    fn cuMemcpyHtoDAsync_v2(to: u64, from: u64, size: usize, stream: Handle) -> Result {
        copy(End::Device(to), End::either(from), size, stream)
    }

    fn cuMemcpyDtoH_v2(to: u64, from: u64, size: usize) -> Result {
        copy(End::either(to), End::Device(from), size, Handle::NULL)
    }

    fn cuMemcpyDtoHAsync_v2(to: u64, from: u64, size: usize, stream: Handle) -> Result {
        copy(End::either(to), End::Device(from), size, stream)
    }

    fn cuMemcpyDtoD_v2(to: u64, from: u64, size: usize) -> Result {
        copy(End::Device(to), End::Device(from), size, Handle::NULL)
    }

    fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, size: usize, stream: Handle) -> Result {
        copy(End::Device(to), End::Device(from), size, stream)
    }

    fn cuMemcpyPeer(to: u64, _: Handle, from: u64, _: Handle, size: usize) -> Result {
        copy(End::Device(to), End::Device(from), size, Handle::NULL)
    }

    fn cuMemcpyPeerAsync(to: u64, _: Handle, from: u64, _: Handle, size: usize, stream: Handle) -> Result {
        copy(End::Device(to), End::Device(from), size, stream)
    }

    fn cuMemcpy2D_v2(request: Option<&Copy2d>) -> Result {
        copy_box(request.map(Copy3d::from), Handle::NULL)
    }

    fn cuMemcpy2DUnaligned_v2(request: Option<&Copy2d>) -> Result {
        copy_box(request.map(Copy3d::from), Handle::NULL)
    }

    fn cuMemcpy2DAsync_v2(request: Option<&Copy2d>, stream: Handle) -> Result {
        copy_box(request.map(Copy3d::from), stream)
    }

    fn cuMemcpy3D_v2(request: Option<&Copy3d>) -> Result {
        copy_box(request.copied(), Handle::NULL)
    }

    fn cuMemcpy3DAsync_v2(request: Option<&Copy3d>, stream: Handle) -> Result {
        copy_box(request.copied(), stream)
    }

    fn cuMemsetD8_v2(to: u64, value: u8, count: usize) -> Result {
        fill(to, &[value], Rows::one(count), Handle::NULL)
    }

    fn cuMemsetD16_v2(to: u64, value: u16, count: usize) -> Result {
        fill(to, &value.to_le_bytes(), Rows::one(count), Handle::NULL)
    }

    fn cuMemsetD32_v2(to: u64, value: u32, count: usize) -> Result {
        fill(to, &value.to_le_bytes(), Rows::one(count), Handle::NULL)
    }

    fn cuMemsetD8Async(to: u64, value: u8, count: usize, stream: Handle) -> Result {
        fill(to, &[value], Rows::one(count), stream)
    }

    fn cuMemsetD16Async(to: u64, value: u16, count: usize, stream: Handle) -> Result {
        fill(to, &value.to_le_bytes(), Rows::one(count), stream)
    }

    fn cuMemsetD32Async(to: u64, value: u32, count: usize, stream: Handle) -> Result {
        fill(to, &value.to_le_bytes(), Rows::one(count), stream)
    }

    fn cuMemsetD2D8_v2(to: u64, pitch: usize, value: u8, width: usize, height: usize) -> Result {
        fill(to, &[value], Rows { pitch, width, height }, Handle::NULL)
    }

    fn cuMemsetD2D16_v2(to: u64, pitch: usize, value: u16, width: usize, height: usize) -> Result {
        fill(to, &value.to_le_bytes(), Rows { pitch, width, height }, Handle::NULL)
    }

    fn cuMemsetD2D32_v2(to: u64, pitch: usize, value: u32, width: usize, height: usize) -> Result {
        fill(to, &value.to_le_bytes(), Rows { pitch, width, height }, Handle::NULL)
    }

    fn cuMemsetD2D8Async(to: u64, pitch: usize, value: u8, width: usize, height: usize, stream: Handle) -> Result {
        fill(to, &[value], Rows { pitch, width, height }, stream)
    }

    fn cuMemsetD2D16Async(to: u64, pitch: usize, value: u16, width: usize, height: usize, stream: Handle) -> Result {
        fill(to, &value.to_le_bytes(), Rows { pitch, width, height }, stream)
    }

    fn cuMemsetD2D32Async(to: u64, pitch: usize, value: u32, width: usize, height: usize, stream: Handle) -> Result {
        fill(to, &value.to_le_bytes(), Rows { pitch, width, height }, stream)
    }

    fn cuStreamWriteValue32_v2(stream: Handle, to: u64, value: u32, _flags: u32) -> Result {
        fill(to, &value.to_le_bytes(), Rows::one(1), stream)
    }

    fn cuStreamWriteValue64_v2(stream: Handle, to: u64, value: u64, _flags: u32) -> Result {
        fill(to, &value.to_le_bytes(), Rows::one(1), stream)
    }
);

/// One end of a copy. The client vouches for the host's, and the device checks its own.
#[derive(Clone, Copy)]
enum End {
    Host(u64),
    Device(u64),
}

impl End {
    /// Device memory lies above every address that a host process can have.
    fn either(address: u64) -> Self {
        if address >> 48 == 0 { Self::Host(address) } else { Self::Device(address) }
    }
}

fn copy(to: End, from: End, size: usize, stream: Handle) -> Result {
    transfer(&device(stream)?, to, from, size)
}

fn device(stream: Handle) -> Result<Device> {
    stream::find(stream)?;
    Ok(Driver::lock()?.device.clone())
}

fn transfer(device: &Device, to: End, from: End, size: usize) -> Result {
    let pointer = |address: u64| std::ptr::with_exposed_provenance_mut::<u8>(address as usize);
    // Pinned and managed memory is the device's too, so it can be checked.
    let [to, from] = [to, from].map(|end| match end {
        End::Host(address) if device.find(address).is_some() => End::Device(address),
        end => end,
    });
    // SAFETY: a host end comes from the client, with `size` bytes behind it.
    unsafe {
        match (to, from) {
            _ if size == 0 => {}
            (End::Device(to), End::Device(from)) => device.copy(to, from, size)?,
            (End::Device(to), End::Host(from)) => device.write(to, items(pointer(from), size)?)?,
            (End::Host(to), End::Device(from)) => device.read(from, items_mut(pointer(to), size)?)?,
            (End::Host(0), _) | (_, End::Host(0)) => return Err(Status::INVALID_VALUE),
            (End::Host(to), End::Host(from)) => pointer(to).copy_from(pointer(from), size),
        }
    }
    Ok(())
}

/// `CUDA_MEMCPY2D`.
#[repr(C)]
pub struct Copy2d {
    from: Plane,
    to: Plane,
    width: usize,
    height: usize,
}

#[repr(C)]
struct Plane {
    x: usize,
    y: usize,
    base: Base,
    pitch: usize,
}

/// `CUDA_MEMCPY3D`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Copy3d {
    from: Volume,
    to: Volume,
    width: usize,
    height: usize,
    depth: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Volume {
    origin: [usize; 3],
    _level: usize,
    base: Base,
    _reserved: usize,
    pitch: usize,
    height: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Base {
    memory_type: u32,
    host: u64,
    device: u64,
    _array: Handle,
}

impl From<&Copy2d> for Copy3d {
    fn from(flat: &Copy2d) -> Self {
        let volume = |&Plane { x, y, base, pitch }| Volume {
            origin: [x, y, 0],
            _level: 0,
            base,
            _reserved: 0,
            pitch,
            height: 0,
        };
        Self { from: volume(&flat.from), to: volume(&flat.to), width: flat.width, height: flat.height, depth: 1 }
    }
}

impl Volume {
    /// Where a row of the copied box starts.
    fn row(&self, y: usize, z: usize) -> Result<End> {
        let offset = |base: u64| {
            let [x, top, front] = self.origin;
            let row = front.checked_add(z)?.checked_mul(self.height)?.checked_add(top)?.checked_add(y)?;
            base.checked_add(row.checked_mul(self.pitch)?.checked_add(x)? as u64).filter(|_| base != 0)
        };
        let end = match self.base.memory_type {
            1 => offset(self.base.host).map(End::either),
            2 => offset(self.base.device).map(End::Device),
            3 => return Err(Status::NOT_SUPPORTED),
            4 => offset(self.base.device).map(End::either),
            _ => None,
        };
        end.ok_or(Status::INVALID_VALUE)
    }
}

fn copy_box(request: Option<Copy3d>, stream: Handle) -> Result {
    let Copy3d { from, to, width, height, depth } = request.ok_or(Status::INVALID_VALUE)?;
    let device = device(stream)?;
    for volume in [from, to] {
        require(
            (height <= 1 || width.saturating_add(volume.origin[0]) <= volume.pitch)
                && (depth <= 1 || height <= volume.height),
        )?;
    }
    // The last row goes first, so that a box that does not fit changes nothing.
    let mut rows = (0..depth).flat_map(|z| (0..height).map(move |y| (y, z))).rev();
    rows.try_for_each(|(y, z)| transfer(&device, to.row(y, z)?, from.row(y, z)?, width))
}

/// A copy as the runtime describes it, with a `cudaMemcpyKind`. An end that is the host's has so many rows.
pub unsafe fn copy_rows(
    ends: [u64; 2],
    pitches: [usize; 2],
    width: usize,
    height: usize,
    direction: u32,
    stream: Handle,
) -> Result {
    /// For each direction, the types of memory that it goes to and comes from.
    const TYPES: [[u32; 2]; 5] = [[1, 1], [2, 1], [1, 2], [2, 2], [4, 4]];
    let types = TYPES.get(direction as usize).ok_or(Status::INVALID_MEMCPY_DIRECTION)?;
    if pitches.iter().any(|&pitch| pitch < width) {
        return Err(Status::INVALID_PITCH_VALUE);
    }
    let [to, from] = [0, 1].map(|end| {
        let base = Base { memory_type: types[end], host: ends[end], device: ends[end], _array: Handle::NULL };
        Plane { x: 0, y: 0, base, pitch: pitches[end] }
    });
    copy_box(Some((&Copy2d { from, to, width, height: if width == 0 { 0 } else { height } }).into()), stream)
}

/// The shape of a fill. The width counts elements, and the pitch bytes.
struct Rows {
    pitch: usize,
    width: usize,
    height: usize,
}

impl Rows {
    fn one(width: usize) -> Self {
        Self { pitch: 0, width, height: 1 }
    }
}

fn fill(to: u64, element: &[u8], Rows { pitch, width, height }: Rows, stream: Handle) -> Result {
    let device = device(stream)?;
    if width == 0 {
        return Ok(());
    }
    require(to.is_multiple_of(element.len() as u64))?;
    require(height <= 1 || pitch.is_multiple_of(element.len()) && width <= pitch / element.len())?;
    (0..height).rev().try_for_each(|y| {
        let row = y.checked_mul(pitch).and_then(|offset| to.checked_add(offset as u64));
        Ok(device.fill(row.ok_or(Status::INVALID_VALUE)?, element, width)?)
    })
}
