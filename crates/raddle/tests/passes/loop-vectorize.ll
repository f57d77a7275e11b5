target triple = "x86_64-unknown-linux-gnu"

define void @arrays_that_may_overlap_are_tested(ptr %a, ptr %b, float %k, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds float, ptr %a, i64 %i
  %to = getelementptr inbounds float, ptr %b, i64 %i
  %x = load float, ptr %from
  %y = fmul float %x, %k
  store float %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define i32 @a_conditional_sum(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 7, %entry ], [ %new, %loop ]
  %from = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %from
  %wanted = icmp sgt i32 %x, 0
  %more_sum = add nsw i32 %sum, %x
  %new = select i1 %wanted, i32 %more_sum, i32 %sum
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %new
}

define void @bytes_get_narrow_lanes(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i8, ptr %a, i64 %i
  %x = load i8, ptr %at
  %wide = zext i8 %x to i32
  %product = mul nuw nsw i32 %wide, 77
  %high = lshr i32 %product, 8
  %y = trunc i32 %high to i8
  store i8 %y, ptr %at
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Rule: lanes pass each other in memory only where no iteration needs what another has done.
define void @keep_a_store_that_a_later_iteration_reads(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i32, ptr %a, i64 %i
  %to = getelementptr inbounds i32, ptr %from, i64 2
  %x = load i32, ptr %from
  %y = add i32 %x, 1
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define float @keep_the_order_of_a_sum_of_floats(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi float [ 0.0, %entry ], [ %new, %loop ]
  %from = getelementptr inbounds float, ptr %a, i64 %i
  %x = load float, ptr %from
  %new = fadd float %sum, %x
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret float %new
}

define void @keep_a_running_sum_that_is_stored(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %new, %loop ]
  %at = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %at
  %new = add i32 %sum, %x
  store i32 %new, ptr %at
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @keep_a_load_that_may_fault(ptr %a, ptr %b, i64 %n, i64 %length) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %within = icmp ult i64 %i, %length
  br i1 %within, label %read, label %latch
read:
  %from = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %from
  br label %latch
latch:
  %y = phi i32 [ %x, %read ], [ 0, %loop ]
  %to = getelementptr inbounds i32, ptr %b, i64 %i
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
