; A host program that prints what the less common constructs compute.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%outer = type { i8, %inner, [2 x %packed], ptr }
%inner = type { i16, {}, double }
%packed = type <{ i8, i32 }>
%0 = type { i64, i64, i64 }

$shared = comdat any

@format = private unnamed_addr constant [6 x i8] c"%llx\0A\00"
@table = global %outer { i8 -1, %inner { i16 258, {} zeroinitializer, double 1.5e+00 }, [2 x %packed] [%packed <{ i8 1, i32 2 }>, %packed <{ i8 3, i32 -4 }>], ptr getelementptr inbounds (i8, ptr @numbers, i64 8) }, align 16
@numbers = internal global [5 x i32] [i32 10, i32 20, i32 30, i32 0, i32 0], section ".data.numbers"
@0 = internal constant { i128, x86_fp80, half, bfloat, float } { i128 -18446744073709551617, x86_fp80 0xK4000C90FDAA22168C235, half 0xH3C01, bfloat 0xR3F81, float 0x7FF4000000000000 }
@lanes = constant { <4 x i16>, <8 x i1>, <3 x float> } { <4 x i16> <i16 1, i16 2, i16 3, i16 -4>, <8 x i1> <i1 true, i1 false, i1 true, i1 true, i1 false, i1 false, i1 false, i1 true>, <3 x float> splat (float 2.0) }
@integers = global [3 x i64] [i64 add (i64 ptrtoint (ptr @numbers to i64), i64 4), i64 ptrtoint (ptr getelementptr (%outer, ptr null, i32 1) to i64), i64 u0xFFF0]
@"odd\22 name" = private alias i32, getelementptr ([5 x i32], ptr @numbers, i64 0, i64 1)
@local = global i32 7

declare i32 @printf(ptr noundef readonly captures(none), ...) #0

define linkonce_odr void @shared(i64 %number) comdat { call i32 (ptr, ...) @printf(ptr @format, i64 %number)  ret void }

define void @bytes(ptr %start, i64 %count) {
  br label %loop
loop:
  %index = phi i64 [ 0, %0 ], [ %next, %loop ]
  %at = getelementptr i8, ptr %start, i64 %index
  %byte = load i8, ptr %at
  %wide = zext i8 %byte to i64
  call void @shared(i64 %wide)
  %next = add nuw nsw i64 %index, 1
  %more = icmp samesign ult i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @initializers() {
  call void @bytes(ptr @table, i64 1)
  call void @bytes(ptr getelementptr (%outer, ptr @table, i64 0, i32 1, i32 2), i64 18)
  call void @bytes(ptr @0, i64 26)
  call void @bytes(ptr getelementptr (i8, ptr @0, i64 32), i64 8)
  call void @bytes(ptr @lanes, i64 9)
  call void @bytes(ptr getelementptr (i8, ptr @lanes, i64 16), i64 12)
  call void @bytes(ptr getelementptr (i64, ptr @integers, i64 1), i64 16)
  call void @bytes(ptr @"odd\22 name", i64 16)
  %pointer = load ptr, ptr getelementptr (%outer, ptr @table, i64 0, i32 3)
  call void @bytes(ptr %pointer, i64 4)
  %integer = load ptr, ptr @integers
  call void @bytes(ptr %integer, i64 4)
  ret void
}

define { i32, [2 x i64] } @swap({ i32, [2 x i64] } %pair, i1 %really) {
  %first = extractvalue { i32, [2 x i64] } %pair, 1, 0
  %both = extractvalue { i32, [2 x i64] } %pair, 1
  %second = extractvalue [2 x i64] %both, 1
  %half = insertvalue [2 x i64] poison, i64 %second, 0
  %whole = insertvalue [2 x i64] %half, i64 %first, 1
  %swapped = insertvalue { i32, [2 x i64] } %pair, [2 x i64] %whole, 1
  %chosen = select i1 %really, { i32, [2 x i64] } %swapped, { i32, [2 x i64] } zeroinitializer
  %frozen = freeze { i32, [2 x i64] } %chosen
  ret { i32, [2 x i64] } %frozen
}

; Its blocks stand in no helpful order, so values are used before they are defined.
define void @aggregates(i32 %choice) {
entry:
  br label %choose
show:
  %slot = alloca { i32, [2 x i64] }
  store { i32, [2 x i64] } %result, ptr %slot
  %array = getelementptr inbounds { i32, [2 x i64] }, ptr %slot, i32 0, i32 1
  call void @bytes(ptr %array, i64 16)
  call void @shared(i64 %distance)
  ret void
join:
  %pair = phi { i32, [2 x i64] } [ { i32 1, [2 x i64] [i64 2, i64 3] }, %choose ], [ { i32 1, [2 x i64] [i64 2, i64 3] }, %choose ], [ %other, %"other way" ]
  %address = phi i64 [ add (i64 ptrtoint (ptr @numbers to i64), i64 12), %choose ], [ add (i64 ptrtoint (ptr @numbers to i64), i64 12), %choose ], [ ptrtoint (ptr @numbers to i64), %"other way" ]
  %distance = sub i64 %address, ptrtoint (ptr @numbers to i64)
  %result = tail call { i32, [2 x i64] } @swap({ i32, [2 x i64] } %pair, i1 true)
  br label %show
choose:
  switch i32 %choice, label %"other way" [ i32 1, label %join
                                            i32 -2, label %join ]
"other way":
  %other = insertvalue { i32, [2 x i64] } zeroinitializer, i64 9, 1, 1
  br label %join
}

define void @copied(ptr sret(%0) align 8 %result, ptr byval(%0) align 8 %copy) {
  store i64 99, ptr %copy
  call void @llvm.memcpy.p0.p0.i32(ptr align 8 %result, ptr align 8 %copy, i32 24, i1 false)
  ret void
}

define void @memory(i8 %row, i32 %count) {
  %grid = alloca { i32, [3 x [4 x i16]] }
  %big = alloca [100 x i32]
  %result = alloca %0
  %dynamic = alloca i64, i32 %count, align 32
  call void @llvm.lifetime.start.p0(ptr %big)
  call void @llvm.memset.p0.i64(ptr %big, i8 1, i64 400, i1 true)
  store [100 x i32] zeroinitializer, ptr %big
  %last = getelementptr [100 x i32], ptr %big, i64 1, i64 -1
  call void @bytes(ptr %last, i64 4)
  store { i32, [3 x [4 x i16]] } zeroinitializer, ptr %grid
  %cell = getelementptr { i32, [3 x [4 x i16]] }, ptr %grid, i64 0, i32 1, i64 2, i8 %row
  store volatile i16 4660, ptr %cell, align 2
  call void @llvm.memmove.p0.p0.i64(ptr %grid, ptr %cell, i64 2, i1 false)
  call void @bytes(ptr %grid, i64 28)
  store %0 { i64 1, i64 2, i64 3 }, ptr %dynamic
  call void @copied(ptr sret(%0) align 8 %result, ptr byval(%0) align 8 %dynamic)
  call void @bytes(ptr %result, i64 9)
  call void @bytes(ptr %dynamic, i64 1)
  %inside = getelementptr i8, ptr %dynamic, i64 13
  %masked = call ptr @llvm.ptrmask.p0.i64(ptr %inside, i64 -8)
  call void @bytes(ptr %masked, i64 1)
  ret void
}

define void @atomics() {
  %local = call ptr @llvm.launder.invariant.group.p0(ptr @local)
  %old = atomicrmw volatile umax ptr %local, i32 9 syncscope("singlethread") acq_rel, align 4
  %missed = cmpxchg ptr %local, i32 %old, i32 11 release acquire
  %seen = extractvalue { i32, i1 } %missed, 0
  fence seq_cst
  %hit = cmpxchg weak ptr %local, i32 %seen, i32 12 monotonic monotonic, align 4
  %now = load atomic i32, ptr %local unordered, align 4
  %failed = extractvalue { i32, i1 } %missed, 1
  %worked = extractvalue { i32, i1 } %hit, 1
  %a = select i1 %failed, i32 256, i32 %now
  %b = select i1 %worked, i32 %a, i32 512
  store atomic i32 %b, ptr %local release, align 4
  call void @bytes(ptr %local, i64 4)
  ret void
}

define void @vectors(<4 x i32> %a, i64 %lane) {
  %slot = alloca <6 x i32>
  %b = insertelement <4 x i32> splat (i32 5), i32 6, i64 %lane
  %c = shufflevector <4 x i32> %a, <4 x i32> %b, <6 x i32> <i32 7, i32 0, i32 5, i32 3, i32 3, i32 4>
  store <6 x i32> %c, ptr %slot
  call void @bytes(ptr %slot, i64 24)
  %pointers = getelementptr [5 x i32], ptr @numbers, i64 0, <4 x i32> %a
  %pointer = extractelement <4 x ptr> %pointers, i8 1
  call void @bytes(ptr %pointer, i64 4)
  %sum = call i32 @llvm.vector.reduce.add.v6i32(<6 x i32> %c)
  %floats = uitofp nneg <6 x i32> %c to <6 x float>
  %product = call nnan float @llvm.vector.reduce.fmul.v6f32(float 5.000000e-01, <6 x float> %floats)
  store i32 %sum, ptr %slot
  call void @bytes(ptr %slot, i64 4)
  store float %product, ptr %slot
  call void @bytes(ptr %slot, i64 4)
  ret void
}

; rustc leaves such blocks in modules that never unwind.
define void @cleanup() personality ptr @printf {
  ret void
dead:
  resume { ptr, i32 } poison
}

define i32 @main() {
  call void @initializers()
  call void @aggregates(i32 -2)
  call void @aggregates(i32 0)
  call void @memory(i8 -1, i32 3)
  call void @atomics()
  call void @vectors(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, i64 1)
  ret i32 0
}

attributes #0 = { nofree nounwind "frame-pointer"="all" }
