; A module for a GPU, as LLVM 7 spells it. `typed.bc` is what llvm-as 7 makes of this file.
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%"list" = type { %"holder"*, void (%"list")*, i32 }
%"holder" = type { [2 x %"list"], i8 }
%"handle" = type opaque

@"message" = internal addrspace(4) constant [4 x i8] c"%d\0A\00"
@"environment" = common global i8* null
@"foreign" = external addrspace(1) global %"handle"
@"llvm.used" = appending global [1 x i8*] [i8* bitcast (void (%"holder"*, {i8*, [1 x i64]}, i32*)* @"kernel" to i8*)], section "llvm.metadata"

declare i32 @"vprintf"(i8*, i8*)
declare float @"old_pure"(float) readnone
declare void @"llvm.memcpy.p0i8.p4i8.i32"(i8*, i8 addrspace(4)*, i32, i1)
declare void @"llvm.dbg.declare"(metadata, metadata, metadata)

define linkonce_odr i32 @"size"(%"holder"* byval align 16 %".1") alwaysinline
{
entry:
  %".3" = getelementptr inbounds %"holder", %"holder"* %".1", i32 0, i32 0, i32 1, i32 2
  %".4" = load i32, i32* %".3", !range !4
  ret i32 %".4"
}

define void @"kernel"(%"holder"* byval %"holder", {i8*, [1 x i64]} %"array", i32* noalias nocapture %"out") !dbg !7
{
entry:
  %"buffer" = alloca {float, float}
  call void @"llvm.dbg.declare"(metadata {float, float}* %"buffer", metadata !10, metadata !DIExpression()), !dbg !8
  %"bytes" = bitcast {float, float}* %"buffer" to i8*
  call void @"llvm.memcpy.p0i8.p4i8.i32"(i8* align 8 %"bytes", i8 addrspace(4)* getelementptr ([4 x i8], [4 x i8] addrspace(4)* @"message", i32 0, i32 0), i32 4, i1 0)
  %"data" = extractvalue {i8*, [1 x i64]} %"array", 0
  %"printed" = call i32 @"vprintf"(i8* %"bytes", i8* %"data"), !dbg !9
  %"size" = call i32 @"size"(%"holder"* byval align 16 %"holder"), !dbg !9
  %"cast" = call i32 bitcast (i32 (i8*, i8*)* @"vprintf" to i32 (i32*, i8*)*)(i32* %"out", i8* null)
  %"pure" = call float @"old_pure"(float 0x3ff0000000000000)
  %"negative" = fsub fast float -0.0, %"pure"
  %"small" = fcmp olt float %"negative",              0x0
  %"chosen" = select  i1 %"small", i32 %"size", i32 select (i1 icmp ult (i8** @"environment", i8** inttoptr (i64 4096 to i8**)), i32 1, i32 2)
  %"old" = atomicrmw add i32* %"out", i32 %"chosen" monotonic
  %"pair" = cmpxchg i32* %"out", i32 %"old", i32 %"printed" monotonic monotonic
  %"lane" = call {i32, i32} asm sideeffect "mov.u32 $0, %laneid; mov.u32 $1, $2;", "=r,=r,r"(i32 %"cast")
  ret void
}

!nvvm.annotations = !{ !0, !1 }
!llvm.module.flags = !{ !3 }
!llvm.dbg.cu = !{ !6 }
!0 = !{ void (%"holder"*, {i8*, [1 x i64]}, i32*)* @"kernel", !"kernel", i32 1, !"reqntidy", i32 4, !"maxnreg", i32 40 }
!1 = !{ void (%"holder"*, {i8*, [1 x i64]}, i32*)* @"kernel", !"grid_constant", !2, !"align", i32 131088 }
!2 = !{ i32 1 }
!3 = !{ i32 2, !"Debug Info Version", i32 3 }
!4 = !{ i32 0, i32 100 }
!5 = !DIFile(directory: "/source", filename: "kernel.py")
!6 = distinct !DICompileUnit(emissionKind: FullDebug, file: !5, isOptimized: true, language: DW_LANG_C_plus_plus, runtimeVersion: 0)
!7 = distinct !DISubprogram(file: !5, isDefinition: true, isLocal: false, line: 10, name: "kernel", scope: !5, scopeLine: 10, type: !DISubroutineType(types: !{ null }), unit: !6)
!8 = !DILocation(column: 1, line: 11, scope: !7)
!9 = !DILocation(column: 1, line: 12, scope: !7)
!10 = !DILocalVariable(name: "buffer", scope: !7)
