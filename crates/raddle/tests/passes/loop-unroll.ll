; passes: loop-unroll,adce

; Rule: a remainder would send threads with different trip counts to different copies of a convergent operation.
define ptx_kernel void @keep_a_barrier_from_a_remainder() {
entry:
  %n = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @llvm.nvvm.barrier0()
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !4
done:
  ret void
}

define void @in_full_with_an_early_exit(ptr %p) {
entry:
  br label %header
header:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %more = icmp slt i32 %i, 2
  br i1 %more, label %body, label %done
body:
  %found = load volatile i1, ptr %p
  br i1 %found, label %done, label %latch
latch:
  %next = add i32 %i, 1
  br label %header
done:
  store i32 %i, ptr %p
  ret void
}

define float @a_halving_counter(float %x) {
entry:
  br label %loop
loop:
  %offset = phi i32 [ 4, %entry ], [ %half, %loop ]
  %sum = phi float [ %x, %entry ], [ %total, %loop ]
  %other = call float @llvm.nvvm.shfl.sync.bfly.f32(i32 -1, float %sum, i32 %offset, i32 31)
  %total = fadd float %sum, %other
  %half = ashr i32 %offset, 1
  %more = icmp sgt i32 %half, 0
  br i1 %more, label %loop, label %done
done:
  ret float %total
}

define void @a_triangle(ptr %p) {
entry:
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %next_i, %latch ]
  br label %inner
inner:
  %j = phi i32 [ 0, %outer ], [ %next_j, %inner ]
  store volatile i32 %j, ptr %p
  %next_j = add i32 %j, 1
  %again = icmp ne i32 %j, %i
  br i1 %again, label %inner, label %latch
latch:
  %next_i = add i32 %i, 1
  %more = icmp ult i32 %next_i, 3
  br i1 %more, label %outer, label %done
done:
  ret void
}

define float @with_a_remainder(ptr %p, i32 %n) {
entry:
  %any = icmp sgt i32 %n, 0
  br i1 %any, label %loop, label %done
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi float [ 0.0, %entry ], [ %total, %loop ]
  %at = getelementptr float, ptr %p, i32 %i
  %x = load float, ptr %at
  %total = fadd float %sum, %x
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  %result = phi float [ 0.0, %entry ], [ %total, %loop ]
  ret float %result
}

; The switch leaves one arm in each copy.
define void @one_arm_in_each_copy(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %join ]
  switch i32 %i, label %join [ i32 0, label %first  i32 1, label %second ]
first:
  br label %join
second:
  br label %join
join:
  %x = phi i32 [ 7, %first ], [ 8, %second ], [ 9, %loop ]
  store volatile i32 %x, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 3
  br i1 %more, label %loop, label %done
done:
  ret void
}

; 103 is one more than a multiple of 3, so only the first copy tests.
define void @by_the_factor_of_a_pragma(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, 103
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

; Rule: threads that reach a barrier in the same iteration reach the same copy of it. So each copy keeps its test.
define void @a_barrier_under_a_pragma(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @llvm.nvvm.barrier0()
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

define ptx_kernel void @a_barrier_with_a_uniform_count(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @llvm.nvvm.barrier0()
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !2
done:
  ret void
}

; The counter steps over the end of its type, so it never fails the test.
define void @keep_a_counter_that_wraps(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  store volatile i8 %i, ptr %p
  %next = add i8 %i, 64
  %more = icmp ult i8 %next, 200
  br i1 %more, label %loop, label %done
done:
  ret void
}

declare float @llvm.nvvm.shfl.sync.bfly.f32(i32, float, i32, i32)
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier0()

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 3}
!2 = distinct !{!2, !3}
!3 = !{!"llvm.loop.unroll.count", i32 2}
!4 = distinct !{!4, !5}
!5 = !{!"llvm.loop.unroll.enable"}

; No registers would hold the array, so it earns the loop no more than any other store does.
define i32 @an_array_too_large_for_registers(i32 %n) {
entry:
  %array = alloca [1000 x i32]
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i32, ptr %array, i32 %i
  store i32 %i, ptr %at
  %next = add nuw nsw i32 %i, 1
  %more = icmp ult i32 %next, 1000
  br i1 %more, label %loop, label %done
done:
  %chosen = getelementptr i32, ptr %array, i32 %n
  %result = load i32, ptr %chosen
  ret i32 %result
}

define void @a_pointer_that_walks_to_its_end(ptr %begin) {
entry:
  %end = getelementptr inbounds i8, ptr %begin, i64 10
  br label %loop
loop:
  %p = phi ptr [ %begin, %entry ], [ %next, %loop ]
  store volatile i32 0, ptr %p
  %next = getelementptr inbounds i32, ptr %p, i64 1
  %more = icmp ult ptr %next, %end
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @a_pointer_that_walks_to_a_varying_end(ptr %begin, i64 %n) {
entry:
  %end = getelementptr inbounds i32, ptr %begin, i64 %n
  br label %loop
loop:
  %p = phi ptr [ %begin, %entry ], [ %next, %loop ]
  store volatile i32 0, ptr %p
  %next = getelementptr inbounds i32, ptr %p, i64 1
  %more = icmp ugt ptr %end, %next
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The end may lie beyond the top of the address space, and so below the beginning.
define void @keep_a_pointer_whose_end_may_wrap(ptr %begin) {
entry:
  %end = getelementptr i8, ptr %begin, i64 10
  br label %loop
loop:
  %p = phi ptr [ %begin, %entry ], [ %next, %loop ]
  store volatile i32 0, ptr %p
  %next = getelementptr inbounds i32, ptr %p, i64 1
  %more = icmp ult ptr %next, %end
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Rule: a trip count whose terms cancel is that constant, and not the bound that their ranges give.
define i32 @a_start_and_a_limit_that_cancel(i32 %x) {
entry:
  %n = and i32 %x, 3
  br label %loop
loop:
  %i = phi i32 [ %n, %entry ], [ %next, %loop ]
  %trips = phi i32 [ 0, %entry ], [ %more, %loop ]
  %more = add i32 %trips, 1
  %next = add i32 %i, 1
  %limit = add i32 %n, 10
  %goes = icmp ult i32 %next, %limit
  br i1 %goes, label %loop, label %done
done:
  ret i32 %more
}
