define i32 @two_entries_two_latches_and_a_shared_exit(ptr %p, i1 %c, i1 %d) {
entry:
  br i1 %c, label %loop, label %other
other:
  br i1 %d, label %loop, label %done
loop:
  %i = phi i32 [ 0, %entry ], [ 1, %other ], [ %a, %loop ], [ %b, %second ]
  %a = add i32 %i, 1
  %again = load volatile i1, ptr %p
  br i1 %again, label %loop, label %second, !llvm.loop !0
second:
  %b = add i32 %i, 2
  %more = load volatile i1, ptr %p
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  %result = phi i32 [ 7, %other ], [ %b, %second ]
  ret i32 %result
}

define void @keep_a_simple_loop(ptr %p) {
entry:
  br label %loop
loop:
  %more = load volatile i1, ptr %p
  br i1 %more, label %loop, label %done
done:
  ret void
}

!0 = distinct !{!0, !1, !2}
!1 = !{!"llvm.loop.mustprogress"}
!2 = !{!"llvm.loop.unroll.count", i32 6}
