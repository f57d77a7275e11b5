//! NVIDIA's math library: when a program needs it, and whether it is called rightly.

use std::sync::OnceLock;

use raddle_base::{View, bail};
use raddle_ir::{Module, Opcode, OpcodeSet, Signature, Symbol, SymbolId, Type};

use crate::{Library, toolkit};

/// Every function of libdevice has a name that starts so.
const PREFIX: &str = "__nv_";

/// A function of libdevice that the module needs and does not define.
pub(crate) fn first_call(module: &Module) -> Option<&Symbol> {
    let is_missing = |id| !module.defines(id) && module.symbols[id].name.starts_with(PREFIX);
    let needed = module.symbols.ids().any(is_missing).then(|| module.needed())?;
    needed.iter().find(|&id| is_missing(id)).map(|id| &module.symbols[id])
}

/// Refuses calls of libdevice's functions at other types than theirs. They would link, and compute nonsense.
pub(crate) fn check_calls(module: &Module, own: &View<SymbolId>) -> raddle_base::Result<()> {
    let spell = |signature: &Signature| {
        let list = |types: &mut dyn Iterator<Item = Type>| Vec::from_iter(types.map(|ty| ty.to_string())).join(", ");
        format!("({}) -> ({})", list(&mut signature.param_types()), list(&mut signature.result_types()))
    };
    for (_, body) in module.functions().filter(|&(id, _)| own.contains(id)) {
        for call in &body.view(&const { OpcodeSet::of(&[Opcode::Call]) }) {
            let Some(id) = body.direct_callee(call).filter(|&id| !own.contains(id)) else { continue };
            let (name, called) = (&module.symbols[id].name, &body.callee(call).signature);
            if let Some(defined) = module.bodies[id].as_ref().map(|callee| &callee.signature)
                && name.starts_with(PREFIX)
                && !called.fits(defined)
            {
                bail!(
                    body.origin(call).position,
                    "`{name}` is called as {}, but libdevice has {}",
                    spell(called),
                    spell(defined)
                );
            }
        }
    }
    Ok(())
}

/// The installed libdevice, which is read once in a process. If there is none, a message for the caller of `function`.
pub(crate) fn installed(function: &str) -> Result<Library, String> {
    static INSTALLED: OnceLock<Library> = OnceLock::new();
    if let Some(library) = INSTALLED.get() {
        return Ok(library.clone());
    }
    let missing = |reason: &str| {
        format!(
            "`{}` needs NVIDIA's libdevice, {reason}: install it (`pip install nvidia-nvvm`, or the CUDA toolkit), \
             or name it with `--libdevice PATH` or `RADDLE_LIBDEVICE`",
            function.escape_debug()
        )
    };
    let path = toolkit::find_libdevice().ok_or_else(|| missing("which was not found"))?;
    let bytes =
        std::fs::read(&path).map_err(|error| missing(&format!("and {} cannot be read ({error})", path.display())))?;
    Ok(INSTALLED.get_or_init(|| Library::new(&path.to_string_lossy(), &bytes)).clone())
}
