//! The rules of linkage, and libraries.

use raddle_ir::{Linkage, Module, print};
use raddle_judges::{to_bitcode, verify_llvm};
use raddle_llvm::{Library, Linker};

use crate::{assert_same, body, read};

/// Links by value and by copy, which must agree.
fn link(texts: &[&str]) -> Result<Module, String> {
    let (mut moved, mut copied) = (Linker::default(), Linker::new(read(texts[0])));
    texts.iter().try_for_each(|text| moved.link(read(text))).map_err(|error| error.to_string())?;
    texts[1..].iter().for_each(|text| copied.link_copy(&read(text)).unwrap());
    assert_same(moved.module(), copied.module());
    verify_llvm(&print::module(moved.module())).unwrap();
    Ok(moved.finish())
}

/// The constant that a function returns, or that the function it calls does.
fn answer(module: &Module, name: &str) -> u128 {
    let function = body(module, name);
    let result = function.operand(function.terminator(raddle_ir::Block::ENTRY), 0);
    let callee = || answer(module, &module.symbols[function.direct_callee(result).unwrap()].name);
    function.as_constant(result).unwrap_or_else(callee)
}

fn defining(linkage: &str, number: u32) -> String {
    format!(
        "define {linkage} i32 @f() {{ ret i32 {number} }}
         define i32 @caller{number}() {{ %answer = call i32 @f() ret i32 %answer }}"
    )
}

#[test]
fn the_stronger_definition_wins() {
    for (first, second, answers) in [
        ("linkonce_odr", "linkonce_odr", [1, 1]),
        ("linkonce_odr", "weak", [2, 2]),
        ("weak", "external", [2, 2]),
        ("external", "weak_odr", [1, 1]),
        ("available_externally", "linkonce", [2, 2]),
        ("internal", "internal", [1, 2]),
        ("internal", "external", [1, 2]),
        ("external", "private", [1, 2]),
    ] {
        let module = link(&[&defining(first, 1), &defining(second, 2)]).unwrap();
        assert_eq!(["caller1", "caller2"].map(|name| answer(&module, name)), answers, "{first} and {second}");
    }
    assert_eq!(answer(&link(&[&defining("internal", 1), &defining("external", 2)]).unwrap(), "f"), 2);
}

#[test]
fn declarations_resolve_whatever_their_signature() {
    let user = "declare i32 @f(i8) define i32 @user() { %answer = call i32 @f(i8 0) ret i32 %answer }";
    for order in [[user, &defining("", 7)], [&defining("", 7), user]] {
        assert_eq!(answer(&link(&order).unwrap(), "user"), 7);
    }
}

#[test]
fn variables_merge_and_their_addresses_follow() {
    let first = "@other = global i8 0 @room = common global i32 0, align 16";
    let module = link(&[first, "@pointer = global ptr @room @room = common global i64 0, align 8"]).unwrap();
    let room = module.find("room").unwrap();
    assert_eq!(module.symbols[room].variable().unwrap().layout, raddle_ir::Layout { size: 8, align: 16 });
    assert_eq!(module.symbols[module.find("pointer").unwrap()].relocations()[0].symbol, room);
}

#[test]
fn clashes_are_errors() {
    let error = |texts| link(texts).unwrap_err();
    assert_eq!(error(&["@a = global i8 0", "@a = global i8 0"]), "`a` is defined in more than one module");
    assert_eq!(
        error(&["@a = global i8 0", "declare void @a()"]),
        "`a` is a function in one module and a variable in another"
    );
    let targets = ["target triple = \"nvptx64-nvidia-cuda\"", "target triple = \"x86_64-linux\""];
    assert_eq!(error(&targets), "a module for `nvptx64-nvidia-cuda` cannot be linked with one for `x86_64-linux`");
}

const LIBRARY: &str = "
    module asm \".global .b8 once;\"
    @table = internal constant [1 x ptr] [ptr @by_table]
    declare void @elsewhere()
    define internal void @by_table() { call void @elsewhere() ret void }
    define internal i32 @f() { %unused = load volatile ptr, ptr @table ret i32 5 }
    define i32 @first() { %answer = call i32 @f() ret i32 %answer }
    define i32 @second() { %answer = call i32 @f() ret i32 %answer }
    define void @unreadable(ptr %p) { %wide = load fp128, ptr %p ret void }";

#[test]
fn extracts_share_their_helpers_and_leave_the_users_names_alone() {
    for bytes in [LIBRARY.into(), to_bitcode(LIBRARY)] {
        let library = Library::new("tools", bytes).unwrap();
        assert!(library.defines("second") && library.defines("unreadable"));
        assert!(library.defines("first") && !library.defines("f") && !library.defines("elsewhere"));
        let first = library.extract("first").unwrap();
        assert!(first.symbols.iter().all(|(id, symbol)| first.defines(id) == (symbol.linkage == Linkage::LinkOnce)));

        let mut linker = Linker::new(read(defining("", 1)));
        linker.link(first).unwrap();
        linker.link(library.extract("second").unwrap()).unwrap();
        let module = linker.finish();
        assert_eq!(["caller1", "first", "second"].map(|name| answer(&module, name)), [1, 5, 5]);
        assert_eq!((module.symbols.len(), module.assembly.as_str()), (8, ".global .b8 once;\n"));
        let error = library.extract("unreadable").unwrap_err();
        assert_eq!(error.message(), "tools: the type `fp128` is not supported (in function `unreadable`)");
    }
}

#[test]
fn all_of_libdevice_can_be_extracted() {
    fn shared<T: Send + Sync>(library: T) -> T {
        library
    }
    let bytes = std::fs::read(raddle_judges::libdevice()).unwrap();
    let library = shared(Library::new("libdevice", &bytes[..]).unwrap());
    let (whole, mut linker) = (read(bytes), Linker::default());
    let exports = whole.symbols.items().iter().map(|symbol| &symbol.name).filter(|name| library.defines(name));
    exports.for_each(|name| linker.link(library.extract(name).unwrap()).unwrap());
    let module = linker.finish();
    assert!(library.defines("__nv_sinf") && module.functions().count() == whole.functions().count());
    verify_llvm(&print::module(&module)).unwrap();
}

#[test]
fn annotations_on_a_declaration_reach_the_definition() {
    let declaring = r#"@m = external addrspace(1) global i32
        declare void @k()
        !nvvm.annotations = !{!0, !1}
        !0 = !{ptr addrspace(1) @m, !"managed", i32 1}
        !1 = !{ptr @k, !"maxntidx", i32 64}"#;
    let defining = r#"@m = addrspace(1) global i32 1
        define ptx_kernel void @k() "nvvm.maxnreg"="40" { ret void }"#;
    for order in [[declaring, defining], [defining, declaring]] {
        let module = link(&order).unwrap();
        let symbol = |name| &module.symbols[module.find(name).unwrap()];
        assert_eq!(symbol("m").variable().unwrap().kind, raddle_ir::VariableKind::Managed);
        let bounds = symbol("k").function().unwrap().bounds;
        assert_eq!((symbol("k").is_kernel(), bounds.max_threads[0], bounds.max_registers), (true, 64, 40));
    }
}

#[test]
fn an_exported_alias_is_a_function_for_other_modules() {
    let exporting = "@other_name = alias i32 (), ptr @f
        @pair = weak alias { i8, i64 } ({ i8, i64 }), ptr @same
        define internal i32 @f() { ret i32 7 }
        define { i8, i64 } @same({ i8, i64 } %x) { ret { i8, i64 } %x }";
    crate::read_both_forms(exporting);
    let calling = "declare i32 @other_name()  define i32 @main() { %x = call i32 @other_name()  ret i32 %x }";
    assert_eq!(answer(&link(&[calling, exporting]).unwrap(), "main"), 7);
    assert_eq!(
        answer(&Library::new("tools", exporting.as_bytes()).unwrap().extract("other_name").unwrap(), "other_name"),
        7
    );
}
