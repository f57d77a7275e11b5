@shared = internal addrspace(3) global [64 x i32] undef, align 16

declare void @llvm.nvvm.barrier0()
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @sees(ptr)

define void @mixed_types_in_any_order(ptr %p, ptr %q) {
  %p1 = getelementptr i8, ptr %p, i64 4
  %p2 = getelementptr i8, ptr %p, i64 8
  %b = load i32, ptr %p1, align 4
  %a = load float, ptr %p, align 16
  %c = load <2 x float>, ptr %p2, align 8
  %q1 = getelementptr i8, ptr %q, i64 8
  %q2 = getelementptr i8, ptr %q, i64 12
  store <2 x float> %c, ptr %q, align 16
  store i32 %b, ptr %q2, align 4
  store float %a, ptr %q1, align 8
  ret void
}
define void @halves_and_bytes(ptr %p, ptr %q, i8 %x) {
  %p1 = getelementptr half, ptr %p, i64 1
  %p2 = getelementptr half, ptr %p, i64 2
  %a = load half, ptr %p, align 8
  %b = load half, ptr %p1, align 2
  %c = load half, ptr %p2, align 2
  %q1 = getelementptr i8, ptr %q, i64 1
  store i8 %x, ptr %q, align 2
  store i8 7, ptr %q1, align 1
  %ab = fadd half %a, %b
  %sum = fadd half %ab, %c
  store volatile half %sum, ptr %p
  ret void
}
define i32 @aligned_by_its_induction_variable(i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = add nsw i32 %i, 1
  %p = getelementptr i32, ptr addrspace(3) @shared, i32 %i
  %q = getelementptr i32, ptr addrspace(3) @shared, i32 %j
  %a = load i32, ptr addrspace(3) %p
  %b = load i32, ptr addrspace(3) %q
  %next = add nsw i32 %i, 2
  br i1 %c, label %loop, label %done
done:
  %sum = add i32 %a, %b
  ret i32 %sum
}
define void @slots_are_given_alignment(i32 %x) {
  %pair = alloca [2 x i32], align 4
  %bytes = alloca [48 x i8], align 1
  %second = getelementptr i32, ptr %pair, i64 1
  store i32 %x, ptr %pair
  store i32 %x, ptr %second
  call void @llvm.memset.p0.i64(ptr %bytes, i8 0, i64 48, i1 false)
  call void @sees(ptr %pair)
  call void @sees(ptr %bytes)
  ret void
}
; The first store may not sink past the place that the second load rises to.
define i32 @loads_and_stores_do_not_cross(ptr %p, i32 %x) {
  %p1 = getelementptr i32, ptr %p, i64 1
  store i32 %x, ptr %p1, align 4
  %a = load i32, ptr %p, align 8
  store i32 %a, ptr %p, align 8
  %b = load i32, ptr %p1, align 4
  ret i32 %b
}

; Rule: accesses become one wide access only where its address is proven to be aligned to its size.
define i32 @keep_without_proof_of_alignment(ptr %p, ptr %q) {
  %p1 = getelementptr i32, ptr %p, i64 1
  %a = load i32, ptr %p, align 4
  %b = load i32, ptr %p1, align 4
  %q1 = getelementptr i32, ptr %q, i64 1
  store i32 %a, ptr %q, align 4
  store i32 %b, ptr %q1, align 16
  ret i32 %a
}
define i32 @keep_an_index_that_may_wrap(ptr %p, i32 %i) {
  %j = add i32 %i, 1
  %p0 = getelementptr i32, ptr %p, i32 %i
  %p1 = getelementptr i32, ptr %p, i32 %j
  %a = load i32, ptr %p0, align 8
  %b = load i32, ptr %p1, align 4
  %sum = add i32 %a, %b
  ret i32 %sum
}
define void @keep_around_what_may_alias(ptr %p, ptr %q) {
  %p1 = getelementptr i32, ptr %p, i64 1
  %q1 = getelementptr i32, ptr %q, i64 1
  %a = load i32, ptr %p, align 8
  store i32 %a, ptr %q, align 8
  %b = load i32, ptr %p1, align 4
  store i32 %b, ptr %q1, align 4
  ret void
}
define void @keep_around_a_barrier_and_when_volatile(ptr addrspace(3) %p) {
  %p1 = getelementptr i32, ptr addrspace(3) %p, i64 1
  store i32 1, ptr addrspace(3) %p, align 8
  call void @llvm.nvvm.barrier0()
  store i32 2, ptr addrspace(3) %p1, align 4
  store volatile i32 3, ptr addrspace(3) %p, align 8
  store volatile i32 4, ptr addrspace(3) %p1, align 4
  ret void
}
