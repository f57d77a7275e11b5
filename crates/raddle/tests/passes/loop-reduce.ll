define void @column(ptr %p, i32 %n, i32 %j) {
entry:
  br label %loop
loop:
  %k = phi i32 [ 0, %entry ], [ %next, %loop ]
  %row = mul nsw i32 %k, %n
  %index = add nsw i32 %row, %j
  %here = getelementptr float, ptr %p, i32 %index
  %right = getelementptr float, ptr %here, i32 1
  %x = load float, ptr %right
  store float %x, ptr %here
  %next = add nsw i32 %k, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret void
}

define void @keep_an_index_that_may_wrap(ptr %p, i32 %n, i32 %j) {
entry:
  br label %loop
loop:
  %k = phi i32 [ 0, %entry ], [ %next, %loop ]
  %row = mul i32 %k, %n
  %index = add i32 %row, %j
  %here = getelementptr float, ptr %p, i32 %index
  store float 0.0, ptr %here
  %next = add nsw i32 %k, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret void
}

define void @keep_a_cheap_address(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %k = phi i32 [ 0, %entry ], [ %next, %loop ]
  %here = getelementptr float, ptr %p, i32 %k
  store float 0.0, ptr %here
  %next = add nsw i32 %k, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret void
}
