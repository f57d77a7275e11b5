; A module for a GPU, as newer LLVM spells it.
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

module asm ".global .b8 from_assembly;"

%params = type { i32, double }

@tile = internal addrspace(3) global [64 x float] undef, align 16
@extern_tile = external addrspace(3) global [0 x i8], align 8
@counter = addrspace(1) externally_initialized global i32 0
@to_counter = addrspace(4) constant ptr getelementptr (i8, ptr addrspacecast (ptr addrspace(1) @counter to ptr), i64 2)
@image = addrspace(1) global i64 0
@llvm.compiler.used = appending global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @counter to ptr)], section "llvm.metadata"

declare float @pure(float) #1
declare float @reader(ptr) #2
declare void @unknown(i16 signext)
declare fp128 @never_called(i256)

define ptx_kernel void @kernel(ptr noalias readonly align 16 %input, ptr byval(%params) align 8 "nvvm.grid_constant" %params) #0 !dbg !8 {
  %thread = call range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !dbg !10
    #dbg_value(i32 %thread, !15, !DIExpression(), !10)
  %at = getelementptr inbounds nuw float, ptr %input, i32 %thread, !dbg !10
  %a = load float, ptr %at, align 4, !dbg !11, !invariant.load !{}
  %b = call fast float @pure(float %a), !dbg !12
  %c = call float @reader(ptr %at) #3
  %d = call contract float @llvm.fmuladd.f32(float %a, float %b, float %c)
  %e = call float asm "ex2.approx.f32 $0, $1;", "=f,f"(float %d) #4
  call void asm sideeffect "{ bar.sync 0; }", "~{memory}"()
  store float %e, ptr getelementptr inbounds (i8, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 8), align 8
  %old = atomicrmw fadd ptr addrspace(3) @extern_tile, float %e syncscope("block") monotonic
  fence syncscope("cluster") acquire
  %handle = call i64 @llvm.nvvm.texsurf.handle.p1(metadata ptr addrspace(1) @image, ptr addrspace(1) @image)
  %short = trunc nuw i64 %handle to i16
  call void @unknown(i16 %short)
  ret void, !dbg !10
}

declare i64 @llvm.nvvm.texsurf.handle.p1(metadata, ptr addrspace(1))

attributes #0 = { convergent "nvvm.maxntid"="128,2" "nvvm.minctasm"="3" "nvvm.cluster_dim"="2,1,1" }
attributes #1 = { nounwind willreturn memory(none) }
attributes #2 = { convergent nounwind willreturn memory(argmem: read) }
attributes #3 = { noinline }
attributes #4 = { nounwind memory(none) }

!llvm.module.flags = !{!0, !1}
!nvvm.annotations = !{!2, !3}
!nvvmir.version = !{!4}
!llvm.dbg.cu = !{!5}

!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = !{i32 4, !"nvvm-reflect-ftz", i32 1}
!2 = !{ptr addrspace(1) @counter, !"managed", i32 1}
!3 = !{ptr addrspace(1) @image, !"texture", i32 1}
!4 = !{i32 2, i32 0, i32 3, i32 2}
!5 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !6, emissionKind: LineTablesOnly)
!6 = !DIFile(filename: "kernel.cu", directory: "/source")
!7 = !DIFile(filename: "a \22header\22.h", directory: "")
!8 = distinct !DISubprogram(name: "kernel", linkageName: "_Z6kernel", file: !6, line: 4, type: !DISubroutineType(types: !{}), flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition, unit: !5)
!9 = distinct !DISubprogram(name: "helper", file: !6, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !5)
!10 = !DILocation(line: 5, column: 3, scope: !8)
!11 = !DILocation(line: 20, column: 7, scope: !13, inlinedAt: !14)
!12 = !DILocation(line: 2, scope: !9, inlinedAt: !14)
!13 = !DILexicalBlockFile(scope: !9, file: !7, discriminator: 0)
!14 = distinct !DILocation(line: 6, column: 9, scope: !8)
!15 = !DILocalVariable(name: "thread", scope: !8)
