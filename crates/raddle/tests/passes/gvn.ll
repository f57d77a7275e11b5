declare void @use(i32) memory(none)
declare void @llvm.nvvm.barrier0()

; The load moves to the edge that lacks it, and takes its address along.
define i32 @load_on_one_path(ptr %p, i64 %i, i1 %c) {
entry:
  br i1 %c, label %yes, label %join
yes:
  %a = getelementptr i32, ptr %p, i64 %i
  store i32 1, ptr %a
  br label %join
join:
  %b = getelementptr i32, ptr %p, i64 %i
  %x = load i32, ptr %b
  ret i32 %x
}

define i32 @division_on_one_path(i32 %x, i32 %y, i1 %c) {
  br i1 %c, label %yes, label %no
yes:
  %a = sdiv i32 %x, %y
  call void @use(i32 %a)
  br label %join
no:
  br label %join
join:
  %b = sdiv i32 %x, %y
  ret i32 %b
}

; Each iteration loads what the one before has stored.
define void @around_a_loop(ptr %p, ptr %end) {
entry:
  br label %loop
loop:
  %here = phi ptr [ %p, %entry ], [ %next, %loop ]
  %x = load i32, ptr %here
  %y = mul i32 %x, 3
  %next = getelementptr i32, ptr %here, i64 1
  store i32 %y, ptr %next
  %again = icmp ne ptr %next, %end
  br i1 %again, label %loop, label %done
done:
  ret void
}

; A cheap operation is not worth a register across the branch.
define i32 @keep_cheap(i32 %x, i32 %y, i1 %c) {
entry:
  br i1 %c, label %yes, label %join
yes:
  %a = add i32 %x, %y
  call void @use(i32 %a)
  br label %join
join:
  %b = add i32 %x, %y
  ret i32 %b
}

; The call may never return, so the division might not have run.
define i32 @keep_after_a_side_effect(i32 %x, i32 %y, i1 %c) {
entry:
  br i1 %c, label %yes, label %join
yes:
  %a = sdiv i32 %x, %y
  br label %join
join:
  call void @use(i32 %y)
  %b = sdiv i32 %x, %y
  ret i32 %b
}

; Not every path from the join loads.
define i32 @keep_under_a_condition(ptr %p, i1 %c, i1 %d) {
entry:
  br i1 %c, label %yes, label %join
yes:
  store i32 1, ptr %p
  br label %join
join:
  br i1 %d, label %loads, label %done
loads:
  %x = load i32, ptr %p
  ret i32 %x
done:
  ret i32 0
}

define i32 @keep_after_a_write(ptr %p, ptr %q, i1 %c) {
entry:
  br i1 %c, label %yes, label %join
yes:
  store i32 1, ptr %p
  br label %join
join:
  store i32 2, ptr %q
  %x = load i32, ptr %p
  ret i32 %x
}
