@primes = internal constant [4 x i32] [i32 2, i32 3, i32 5, i32 7], align 4

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @takes(ptr byval([16 x i32]) align 4)

define i32 @reads_a_constant_in_place(i64 %i) {
  %copy = alloca [4 x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %copy, ptr align 4 @primes, i64 16, i1 false)
  %at = getelementptr i32, ptr %copy, i64 %i
  %x = load i32, ptr %at
  ret i32 %x
}
define ptx_kernel void @reads_an_argument_in_place(ptr byval([8 x i32]) align 4 %table, i64 %i, ptr %out) {
  %whole = alloca [8 x i32]
  %half = alloca [4 x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %whole, ptr align 4 %table, i64 32, i1 false)
  %middle = getelementptr i8, ptr %whole, i64 16
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %half, ptr align 4 %middle, i64 16, i1 false)
  %at = getelementptr i32, ptr %half, i64 %i
  %x = load i32, ptr %at
  store i32 %x, ptr %out
  ret void
}
define i32 @moves_a_slot(i64 %i, i64 %j) {
  %new = alloca [4 x i32]
  %old = alloca [4 x i32]
  %first = getelementptr i32, ptr %old, i64 %i
  store i32 1, ptr %first
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %new, ptr align 4 %old, i64 16, i1 false)
  %second = getelementptr i32, ptr %new, i64 %j
  store i32 2, ptr %second
  %x = load i32, ptr %new
  ret i32 %x
}
define void @copy_of_a_copy(ptr %from, ptr %to) {
  %between = alloca [16 x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %between, ptr align 16 %from, i64 64, i1 false)
  %part = getelementptr i8, ptr %between, i64 16
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %to, ptr align 4 %part, i64 20, i1 false)
  ret void
}
define void @copy_of_a_fill(ptr %p, ptr %q, i8 %byte) {
  call void @llvm.memset.p0.i64(ptr %p, i8 %byte, i64 400, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %q, ptr %p, i64 300, i1 false)
  ret void
}
define void @by_value_argument(ptr %from) {
  %copy = alloca [16 x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %copy, ptr align 4 %from, i64 64, i1 false)
  call void @takes(ptr byval([16 x i32]) align 4 %copy)
  ret void
}
define void @short_fill_and_move_apart(ptr %p, i8 %byte) {
  %far = getelementptr i8, ptr %p, i64 100
  call void @llvm.memmove.p0.p0.i64(ptr %far, ptr %p, i64 100, i1 false)
  call void @llvm.memset.p0.i64(ptr align 8 %p, i8 %byte, i64 10, i1 false)
  ret void
}

define void @keep_if_the_source_changes(ptr %from, ptr %to, ptr %other) {
  %between = alloca [16 x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr %between, ptr %from, i64 64, i1 false)
  store i32 0, ptr %other
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %between, i64 64, i1 false)
  ret void
}
define i32 @keep_a_copy_of_a_constant_that_is_written(i64 %i) {
  %copy = alloca [4 x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %copy, ptr align 4 @primes, i64 16, i1 false)
  %at = getelementptr i32, ptr %copy, i64 %i
  store i32 0, ptr %at
  %x = load i32, ptr %copy
  ret i32 %x
}
; Rule: an access is wide only where its alignment is proven. The constant is less aligned than this load needs.
define <4 x i32> @keep_a_copy_that_is_better_aligned() {
  %copy = alloca [4 x i32], align 16
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %copy, ptr align 4 @primes, i64 16, i1 false)
  %x = load <4 x i32>, ptr %copy, align 16
  ret <4 x i32> %x
}
define i32 @keep_a_slot_that_each_iteration_copies_afresh(i64 %i, i1 %c) {
entry:
  %new = alloca [4 x i32]
  %old = alloca [4 x i32]
  store i32 1, ptr %old
  br label %loop
loop:
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %new, ptr align 4 %old, i64 16, i1 false)
  %x = load i32, ptr %new
  %at = getelementptr i32, ptr %new, i64 %i
  store i32 2, ptr %at
  br i1 %c, label %loop, label %done
done:
  ret i32 %x
}
define i1 @keep_slots_whose_addresses_are_compared() {
  %new = alloca i32
  %old = alloca i32
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %new, ptr align 4 %old, i64 4, i1 false)
  %same = icmp eq ptr %new, %old
  ret i1 %same
}
