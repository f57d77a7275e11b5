define i32 @a_for_loop(ptr %p, i32 %n) {
entry:
  br label %header
header:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  br label %header, !llvm.loop !0
done:
  ret i32 %i
}

; The inner loop starts from the outer one's counter, and its header is the outer one's latch.
define void @a_nest(ptr %p, i32 %n) {
entry:
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %j, %inner ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %inner, label %done
inner:
  %j = phi i32 [ %i, %outer ], [ %next, %body ]
  %again = load volatile i1, ptr %p
  br i1 %again, label %body, label %outer, !llvm.loop !3
body:
  %next = add i32 %j, 1
  br label %inner, !llvm.loop !0
done:
  ret void
}

; Rule: a convergent operation is never copied to a place that other threads do not reach with it.
define void @keep_a_barrier_in_the_header(ptr %p) {
entry:
  br label %header
header:
  call void @llvm.nvvm.barrier0()
  %more = load volatile i1, ptr %p
  br i1 %more, label %body, label %done
body:
  store volatile i32 1, ptr %p
  br label %header
done:
  ret void
}

declare void @llvm.nvvm.barrier0()

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
!2 = !{!"llvm.loop.unroll.full"}
!3 = distinct !{!3, !2}
