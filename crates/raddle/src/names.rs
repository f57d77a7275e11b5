//! Symbols' names as their authors wrote them.

/// A mangled name as it is written in C++, without its parameters.
pub(crate) fn plain_name(symbol: &str) -> Option<String> {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    cpp_demangle::Symbol::new(symbol).ok()?.demangle(&options).ok()
}

/// The name to show for any symbol.
pub(crate) fn source_name(symbol: &str) -> String {
    let Some(name) = symbol.starts_with("_Z").then(|| plain_name(symbol)).flatten() else { return symbol.to_owned() };
    // Numba mangles a Python name as C++ would, and tags it with a serial number and its options.
    match name.split_once("[abi:v") {
        Some((path, _)) => path.rsplit("::").next().unwrap_or(path).replace("_3c", "<").replace("_3e", ">"),
        None => name,
    }
}

/// A message, with each mangled symbol that it quotes as the source has it. A function's own variable stands alone.
#[cfg(feature = "simulator")]
pub(crate) fn with_source_names(message: &str) -> String {
    let show = |piece: &str| match source_name(piece) {
        name if piece.starts_with("_ZZ") => name.rsplit("::").next().unwrap_or(&name).to_owned(),
        name => name,
    };
    Vec::from_iter(message.split('`').map(show)).join("`")
}

#[test]
fn names_are_those_of_the_source() {
    assert_eq!(source_name("_ZN2ns4normILi32EfEEvPT0_"), "ns::norm<32, float>");
    assert_eq!(source_name("_ZN8__main__5scaleB2v1B8cw51cXTLE5ArrayIfLi1E1C7mutable7alignedE"), "scale");
    assert_eq!(source_name("_ZN8__main__12_3clambda_3eB3v12B8cw51cXTLEd"), "<lambda>");
    for name in ["f", "saxpy", "_Z"] {
        assert_eq!(source_name(name), name);
    }
}
