//! `cuGetProcAddress`: finds the variant of a function that a version of `cuda.h` means by its name.

use std::sync::{LazyLock, Once};

use rustc_hash::FxHashMap;

use crate::boundary::{Entry, Out, Text};
use crate::status::Status;
use crate::{
    context, copy, device, driver, function, launch, link, memory, module, pool, report, status, stream, unsupported,
};

const NO_RUNTIME: &str = "NVIDIA's CUDA runtime cannot start on the simulator. Either the program has called a function that \
     the simulator lacks, such as those for graphs and textures, or it is not linked with `-cudart shared` (in CMake, \
     -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared) and run under `raddle simulate`";

const MODULES: [&[Entry]; 14] = [
    ENTRIES,
    context::ENTRIES,
    copy::ENTRIES,
    device::ENTRIES,
    driver::ENTRIES,
    function::ENTRIES,
    launch::ENTRIES,
    link::ENTRIES,
    memory::ENTRIES,
    module::ENTRIES,
    pool::ENTRIES,
    status::ENTRIES,
    stream::ENTRIES,
    unsupported::ENTRIES,
];

/// When a variant took the place of another that we also export.
const INTRODUCED: [(&str, i32); 12] = [
    ("cuCtxCreate_v3", 11040),
    ("cuCtxCreate_v4", 12050),
    ("cuCtxGetDevice_v2", 13000),
    ("cuCtxSynchronize_v2", 13000),
    ("cuDeviceGetUuid_v2", 11040),
    ("cuEventElapsedTime_v2", 12080),
    ("cuGetProcAddress_v2", 12000),
    ("cuLaunchHostFunc_v2", 13010),
    ("cuMemAdvise_v2", 12020),
    ("cuMemPrefetchAsync_v2", 12020),
    ("cuStreamGetCaptureInfo_v3", 12030),
    ("cuStreamGetCtx_v2", 12050),
];

entry_points!(
    /// The flags choose a default stream, which makes no difference here.
    fn cuGetProcAddress_v2(name: Text, function: Out<usize>, version: i32, _flags: u64, missing: Out<u32>) -> Result {
        let found = find(&name.get()?, version);
        missing.offer(found.is_none().into());
        function.set(found.unwrap_or(0))
    }

    /// NVIDIA's runtime asks for these private tables as it starts.
    fn cuGetExportTable() -> Result {
        static SAID: Once = Once::new();
        #[cfg(target_os = "linux")]
        if crate::runtime::may_do_without_tables() {
            return Err(Status::NOT_SUPPORTED);
        }
        SAID.call_once(|| _ = report::complain(Status::NOT_SUPPORTED, NO_RUNTIME));
        Err(Status::NOT_SUPPORTED)
    }

    fn cuGetProcAddress(name: Text, function: Out<usize>, version: i32, _flags: u64) -> Result {
        function.set(0)?;
        function.set(find(&name.get()?, version).ok_or(Status::NOT_FOUND)?)
    }
);

fn find(name: &str, version: i32) -> Option<usize> {
    /// Each name's variants, as their first version and their address.
    static VARIANTS: LazyLock<FxHashMap<&str, Vec<(i32, usize)>>> = LazyLock::new(|| {
        let mut variants = FxHashMap::<_, Vec<_>>::default();
        for &(symbol, address) in MODULES.into_iter().flatten() {
            let since = INTRODUCED.iter().find(|(variant, _)| *variant == symbol).map_or(0, |(_, since)| *since);
            let name = symbol.split_once("_v").map_or(symbol, |(name, _)| name);
            variants.entry(name).or_default().push((since, address.expose_provenance()));
        }
        variants
    });
    VARIANTS.get(name)?.iter().filter(|(since, _)| *since <= version).max().map(|(_, address)| *address)
}
