@shared = internal addrspace(3) global i32 undef

declare void @llvm.nvvm.barrier0()
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @sees(ptr)

define void @overwritten_on_both_paths(ptr %p, i1 %c) {
entry:
  store i32 0, ptr %p
  br i1 %c, label %left, label %right
left:
  store i32 1, ptr %p
  ret void
right:
  store i64 2, ptr %p
  ret void
}
define void @overwritten_in_parts(ptr %p, i16 %x) {
  store i32 0, ptr %p
  %high = getelementptr i8, ptr %p, i64 2
  store i16 %x, ptr %high
  store i16 %x, ptr %p
  ret void
}
define void @already_there(ptr %p, ptr %q, i1 %c) {
entry:
  call void @llvm.memset.p0.i64(ptr %q, i8 0, i64 64, i1 false)
  %old = load i32, ptr %p
  %field = getelementptr i8, ptr %q, i64 8
  br i1 %c, label %then, label %done
then:
  store i32 %old, ptr %p
  store float 0.0, ptr %field
  br label %done
done:
  ret void
}
define void @one_of_two_equal_stores_stays(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  store i32 %x, ptr %p
  ret void
}
define void @the_slot_ends(i64 %i, i1 %c) {
entry:
  %escaped = alloca i32
  %unread = alloca [8 x i32]
  call void @sees(ptr %escaped)
  br label %loop
loop:
  %at = phi ptr [ %unread, %entry ], [ %next, %loop ]
  %next = getelementptr i32, ptr %at, i64 %i
  store i32 1, ptr %at
  store i32 2, ptr %escaped
  br i1 %c, label %loop, label %done
done:
  ret void
}
define void @trims_a_fill_and_a_copy(ptr %p, ptr %q, i128 %x, i1 %c) {
entry:
  br i1 %c, label %fill, label %copy
fill:
  call void @llvm.memset.p0.i64(ptr align 8 %p, i8 0, i64 64, i1 false)
  %end = getelementptr i8, ptr %p, i64 44
  store i128 %x, ptr %end, align 4
  %last = getelementptr i8, ptr %p, i64 60
  store i32 1, ptr %last
  ret void
copy:
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %p, ptr align 4 %q, i64 64, i1 false)
  store i128 %x, ptr %p, align 8
  ret void
}

; Rule: a store is dead only if every path overwrites all of it or ends its life, and nothing on the way reads it or
; synchronizes with another thread. The next five lack one of those each.
define void @keep_if_one_path_lacks_a_store(ptr %p, i1 %c) {
entry:
  store i32 0, ptr %p
  br i1 %c, label %then, label %done
then:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}
define void @keep_if_only_a_part_is_overwritten(ptr %p) {
  store i32 0, ptr %p
  store i16 1, ptr %p
  ret void
}
define i32 @keep_if_it_may_be_read(ptr %p, ptr %q) {
  store i32 0, ptr %p
  %x = load i32, ptr %q
  store i32 1, ptr %p
  ret i32 %x
}
define void @keep_before_a_barrier() {
  store i32 0, ptr addrspace(3) @shared
  call void @llvm.nvvm.barrier0()
  store i32 1, ptr addrspace(3) @shared
  call void @llvm.nvvm.barrier0()
  store i32 1, ptr addrspace(3) @shared
  ret void
}
define void @keep_a_slot_that_a_callee_reads() {
  %slot = alloca i32
  store i32 0, ptr %slot
  call void @sees(ptr %slot)
  ret void
}

; Rule: one name on both sides of a back edge is not one value. The header stores to the next element.
define void @keep_across_a_back_edge(ptr %p, i1 %c) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %p, %entry ], [ %next, %latch ]
  store i32 0, ptr %at
  br i1 %c, label %latch, label %done
latch:
  store i32 1, ptr %at
  %next = getelementptr i32, ptr %at, i64 1
  br label %loop
done:
  ret void
}
define void @keep_what_puts_back_an_old_value(ptr %p, ptr %q) {
  %old = load i32, ptr %p
  store i32 1, ptr %q
  store i32 %old, ptr %p
  store volatile i32 2, ptr %q
  store volatile i32 2, ptr %q
  ret void
}

; Rule: a store that gives memory another type stays, though it changes no bit.
define void @a_store_of_another_type(ptr %p, ptr %q) {
  store i32 0, ptr %p, !tbaa !803
  store float 0.0, ptr %p, !tbaa !804
  %old = load i32, ptr %q, !tbaa !803
  store i32 %old, ptr %q, !tbaa !804
  ret void
}

; Rule: a call reads its by-value arguments, whatever its function does to memory.
define i32 @keep_an_argument_for_a_pure_function(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %y = call i32 @pure_by_value(ptr byval(i32) %slot)
  ret i32 %y
}

declare i32 @pure_by_value(ptr byval(i32)) nounwind willreturn memory(none)

!800 = !{!"root"}
!801 = !{!"int", !800, i64 0}
!802 = !{!"float", !800, i64 0}
!803 = !{!801, !801, i64 0}
!804 = !{!802, !802, i64 0}
