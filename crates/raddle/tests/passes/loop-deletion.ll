define i32 @a_nest_that_counts_for_nothing(i32 %n) {
entry:
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %next_i, %latch ]
  br label %inner
inner:
  %j = phi i32 [ %i, %outer ], [ %next_j, %inner ]
  %next_j = add i32 %j, 1
  %again = icmp slt i32 %next_j, %n
  br i1 %again, label %inner, label %latch
latch:
  %next_i = add i32 %i, 1
  %more = icmp ne i32 %next_i, %n
  br i1 %more, label %outer, label %done
done:
  %result = phi i32 [ %n, %latch ]
  ret i32 %result
}

define void @a_search_that_must_progress(ptr %list) {
entry:
  br label %loop
loop:
  %node = phi ptr [ %list, %entry ], [ %next, %loop ]
  %next = load ptr, ptr %node
  %more = icmp ne ptr %next, null
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

define void @keep_a_search_that_may_never_end(ptr %list) {
entry:
  br label %loop
loop:
  %node = phi ptr [ %list, %entry ], [ %next, %loop ]
  %next = load ptr, ptr %node
  %more = icmp ne ptr %next, null
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @keep_a_barrier() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @llvm.nvvm.barrier0()
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, 9
  br i1 %more, label %loop, label %done
done:
  ret void
}

declare void @llvm.nvvm.barrier0()

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
