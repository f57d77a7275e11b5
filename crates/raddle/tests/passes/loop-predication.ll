declare void @llvm.trap()
declare void @llvm.nvvm.barrier0()

define void @checked(ptr %a, i64 %n, i64 %length) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %within = icmp ult i64 %i, %length
  br i1 %within, label %body, label %fail
body:
  %p = getelementptr i32, ptr %a, i64 %i
  store i32 0, ptr %p
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
fail:
  call void @llvm.trap()
  unreachable
done:
  ret void
}

; Rule: threads meet at a barrier in one version of a loop.
define void @keep_barrier(ptr %a, i64 %n, i64 %length) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %within = icmp ult i64 %i, %length
  br i1 %within, label %body, label %fail
body:
  %p = getelementptr i32, ptr %a, i64 %i
  store i32 0, ptr %p
  call void @llvm.nvvm.barrier0()
  %next = add nuw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
fail:
  call void @llvm.trap()
  unreachable
done:
  ret void
}
