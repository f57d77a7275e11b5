//! What a module says beside its code: symbols, annotations, effects and debug locations.

use raddle_ir::*;
use raddle_judges::verify_llvm;

use crate::{KERNEL, PROGRAM, TYPED, TYPED_BITCODE, assert_same, body, detached, read, read_both_forms};

fn symbol<'a>(module: &'a Module, name: &str) -> &'a Symbol {
    &module.symbols[module.find(name).unwrap()]
}

fn all(function: &Function, opcode: Opcode) -> Vec<Value> {
    function.view(&OpcodeSet::of(&[opcode])).iter().collect()
}

#[test]
fn kernels_and_variables_of_newer_llvm() {
    let module = read_both_forms(KERNEL);
    verify_llvm(&print::module(&module)).unwrap();
    assert_eq!(module.nvvm_version, [2, 0, 3, 2]);
    assert_eq!(module.reflect, [("__CUDA_FTZ".into(), 1)]);
    assert_eq!(module.assembly, ".global .b8 from_assembly;\n");
    assert!(module.find("never_called").is_none() && module.find("llvm.compiler.used").is_none());

    let kernel = symbol(&module, "kernel").function().unwrap();
    let (max_threads, cluster_dimensions) = ([128, 2, 0], [2, 1, 1]);
    let bounds =
        LaunchBounds { max_threads, cluster_dimensions, explicit_cluster: true, min_blocks: 3, ..Default::default() };
    assert_eq!((kernel.is_kernel, kernel.bounds), (true, bounds));
    let [input, params] = &kernel.signature.params[..] else { panic!() };
    assert_eq!((input.flags, input.pointee_align), (ParamFlags::NO_ALIAS | ParamFlags::READ_ONLY, 16));
    assert_eq!(
        params.passing,
        Passing::ByValue { pointer: Type::PTR, layout: Layout { size: 16, align: 8 }, type_align: 1 }
    );
    assert_eq!(params.flags, ParamFlags::GRID_CONSTANT);

    let variable = |name| symbol(&module, name).variable().unwrap();
    assert!(symbol(&module, "counter").used && variable("counter").externally_initialized);
    assert_eq!((variable("counter").kind, variable("image").kind), (VariableKind::Managed, VariableKind::Texture));
    assert!(
        variable("tile").initializer.as_ref().unwrap().is_undefined && variable("extern_tile").initializer.is_none()
    );
    let counter = module.find("counter").unwrap();
    let relocation = Relocation { offset: 0, symbol: counter, addend: 2, space: AddressSpace::GENERIC };
    assert_eq!(symbol(&module, "to_counter").relocations(), [relocation]);
}

#[test]
fn calls_and_accesses_keep_what_is_known_of_them() {
    for module in [read(KERNEL), read(raddle_judges::to_bitcode(KERNEL))] {
        let kernel = body(&module, "kernel");
        let effects = |opcode| Vec::from_iter(all(kernel, opcode).into_iter().map(|call| kernel.effects(call)));
        assert_eq!(
            effects(Opcode::Call),
            [Effects::TRAPS, Effects::TRAPS | Effects::READS | Effects::CONVERGENT, Effects::ALL]
        );
        assert_eq!(effects(Opcode::Asm), [Effects::TRAPS | Effects::CONVERGENT, Effects::ALL]);
        let [_, reader, unknown] = all(kernel, Opcode::Call)[..] else { panic!() };
        assert_eq!(kernel.callee(reader).inlining, Inlining::Never);
        assert_eq!(kernel.callee(unknown).signature.params[0].flags, ParamFlags::SIGN_EXTEND);
        let handle = all(kernel, Opcode::Intrinsic)[1];
        assert_eq!(kernel.intrinsic_name(handle), Some("llvm.nvvm.texsurf.handle.internal.p1"));

        let only = |opcode| kernel.inst(all(kernel, opcode)[0]);
        assert!(only(Opcode::Load).access().is_invariant());
        assert_eq!((only(Opcode::FMul).flags, only(Opcode::FAdd).flags), (Flags::CONTRACT, Flags::CONTRACT));
        assert_eq!(kernel.as_address(only(Opcode::Store).args[0]), Some((module.find("tile").unwrap(), 8)));
        assert_eq!(
            (only(Opcode::AtomicRmw).access().scope(), only(Opcode::Fence).access().scope()),
            (Scope::Block, Scope::Cluster)
        );
    }
}

#[test]
fn debug_locations() {
    let module = read(KERNEL);
    let kernel = body(&module, "kernel");
    let describe = |id: LocationId| {
        let Location { scope, line, column, .. } = &kernel.locations[id];
        format!("{}/{}:{line}:{column} in {}", scope.directory, scope.file, scope.function)
    };
    let load = kernel.origin(all(kernel, Opcode::Load)[0]).location;
    assert_eq!(describe(load), "/a \"header\".h:20:7 in helper");
    assert_eq!(describe(kernel.locations[load].inlined_at), "/source/kernel.cu:6:9 in _Z6kernel");
    assert_eq!(describe(kernel.origin.location), "/source/kernel.cu:4:0 in _Z6kernel");
    assert_eq!(kernel.origin(all(kernel, Opcode::Store)[0]).location, LocationId::NONE);
    assert!(body(&read_both_forms(&KERNEL.replace("LineTablesOnly", "NoDebug")), "kernel").locations.is_empty());
}

#[test]
fn typed_pointers_and_annotations_of_llvm_7() {
    let module = read(TYPED);
    assert_same(&module, &read(TYPED_BITCODE));
    verify_llvm(&print::module(&module)).unwrap();
    let kernel = symbol(&module, "kernel").function().unwrap();
    assert!(kernel.is_kernel && symbol(&module, "kernel").used);
    assert_eq!(kernel.bounds, LaunchBounds { required_threads: [0, 4, 0], max_registers: 40, ..Default::default() });
    let [holder, array, _] = &kernel.signature.params[..] else { panic!() };
    assert_eq!(
        holder.passing,
        Passing::ByValue { pointer: Type::PTR, layout: Layout { size: 56, align: 8 }, type_align: 1 }
    );
    assert_eq!(holder.flags, ParamFlags::GRID_CONSTANT);
    assert!(
        matches!(&array.passing, Passing::Aggregate(aggregate) if aggregate.layout == Layout { size: 16, align: 16 })
    );
    let size = body(&module, "size");
    assert_eq!(size.base_and_offset(size.operand(all(size, Opcode::Load)[0], 0)), (Value(0), 40));
    // Nothing says that it returns, or that it has no warp operation in it.
    assert!(
        symbol(&module, "old_pure").function().unwrap().effects.contains(Effects::SIDE_EFFECT | Effects::CONVERGENT)
    );
}

#[test]
fn older_forms_of_intrinsics() {
    let module = read(
        "declare void @llvm.memset.p0i8.i32(i8*, i8, i32, i32, i1)
         define float @f(i8* %p, float addrspace(1)* %q) {
           call void @llvm.memset.p0i8.i32(i8* %p, i8 0, i32 64, i32 16, i1 true)
           %r = call float* @llvm.nvvm.ptr.global.to.gen.p0f32.p1f32(float addrspace(1)* %q)
           %old = call float @llvm.nvvm.atomic.load.add.f32.p0f32(float* %r, float 1.0)
           %bits = call i16 @llvm.convert.to.fp16.f32(float %old)
           %back = call float @llvm.convert.from.fp16.f32(i16 %bits)
           ret float %back
         }",
    );
    let function = body(&module, "f");
    let opcodes = Vec::from_iter(function.insts(Block::ENTRY).map(|value| function.opcode(value)));
    assert_eq!(opcodes[..4], [Opcode::MemSet, Opcode::AddrSpaceCast, Opcode::AtomicRmw, Opcode::FpTrunc]);
    let access = function.inst(all(function, Opcode::MemSet)[0]).access();
    assert_eq!((access.align(), access.is_volatile()), (16, true));
}

#[test]
fn an_indirect_call_aligns_its_aggregates_as_it_is_told() {
    let text = "define void @f(ptr %p) { call {i8} %p(i32 0, {i8, i8} undef), !callalign !0 ret void }
                !0 = !{i32 4, i32 131088}";
    for module in [read(text), read(raddle_judges::to_bitcode(text))] {
        let function = body(&module, "f");
        let signature = &function.callee(all(function, Opcode::Call)[0]).signature;
        let passings = [&signature.result.as_ref().unwrap().passing, &signature.params[1].passing];
        let [Passing::Aggregate(result), Passing::Aggregate(param)] = passings else { panic!() };
        assert_eq!((result.layout.align, param.layout.align), (4, 16));
    }
}

#[test]
fn an_older_data_layout_aligns_i128_to_eight_bytes() {
    for (layout, size) in [("e-i64:64-v16:16", 24), ("e-i64:64-i128:128", 32)] {
        let module = read(format!("target datalayout = \"{layout}\"\n@pair = global {{i8, i128}} zeroinitializer"));
        assert_eq!(symbol(&module, "pair").variable().unwrap().layout.size, size);
    }
}

#[test]
fn an_address_stays_in_bounds_only_if_its_steps_keep_their_order() {
    for (indices, inbounds) in [("i64 %i, i32 1, i64 2", true), ("i64 0, i32 1, i64 %i", false)] {
        let index = format!("%q = getelementptr inbounds {{i32, [4 x i32]}}, ptr %p, {indices}");
        let module = read(format!("define ptr @f(ptr %p, i64 %i) {{ {index} ret ptr %q }}"));
        let function = body(&module, "f");
        let flags = Vec::from_iter(all(function, Opcode::PtrAdd).into_iter().map(|step| function.inst(step).flags));
        assert_eq!(flags, [Flags::INBOUNDS.when(inbounds); 2]);
    }
}

#[test]
fn an_alloca_gets_a_fixed_slot_unless_it_may_outlive_an_iteration() {
    let module = read_both_forms(
        "define void @f(i1 %again, ptr %out) {
           br label %before
         before:  %a = alloca i8  br i1 %again, label %left, label %right
         left:    %b = alloca i16 store ptr %b, ptr %out br label %right
         right:   %c = alloca i32 store i32 0, ptr %c br i1 %again, label %left, label %after
         after:   %two = add i8 1, 1 %d = alloca i32, i8 %two br label %alone
         alone:   %e = alloca i64, i32 2 store ptr %e, ptr %out br label %alone
         }",
    );
    let function = body(&module, "f");
    let mut sizes =
        Vec::from_iter(all(function, Opcode::Alloca).into_iter().map(|slot| function.slot_layout(slot).size));
    sizes.sort_unstable();
    assert_eq!((sizes, all(function, Opcode::DynamicAlloca).len()), (vec![1, 4, 8], 2));
}

#[test]
fn the_wrapping_and_the_spacing_of_a_module_do_not_matter() {
    let (module, bitcode) = (read(PROGRAM), raddle_judges::to_bitcode(PROGRAM));
    let header = [0x0b17_c0de, 0, 20, bitcode.len() as u32, 0].map(u32::to_le_bytes).concat();
    assert_same(&module, &read([&header, &bitcode[..], b"trailer"].concat()));
    assert_same(&module, &read([&bitcode[..], b"\0"].concat()));
    assert_same(&module, &read(format!("\u{feff}{}\0", PROGRAM.replace('\n', "\r\n"))));
    // Then no body ends where the first pass guesses.
    assert_same(&module, &read(PROGRAM.replacen("\n}", " /* } */ }", 2)));
    assert_same(&module, &read(PROGRAM.replace("} zeroinitializer", "\n} zeroinitializer")));
}

#[test]
fn threads_change_nothing() {
    let libdevice = std::fs::read(raddle_judges::libdevice()).unwrap();
    let module = read(&libdevice);
    assert_same(&module, &raddle_llvm::read(detached(&libdevice), 4).unwrap());
    let text = print::module(&module);
    verify_llvm(&text).unwrap();
    assert_same(&read(&text), &raddle_llvm::read(detached(text.as_bytes()), 4).unwrap());
}

#[test]
fn a_carriage_return_alone_ends_a_comment() {
    let module = crate::read("; a comment\rdefine void @f() {\r  ret void ; another\r}\r");
    assert_eq!(module.functions().count(), 1);
}
