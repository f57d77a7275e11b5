define void @prefix(ptr noalias %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %y.at = getelementptr i32, ptr %b, i64 %i
  %y = load i32, ptr %y.at
  %sum = add i32 %x, %y
  %ahead = add nsw i64 %i, 1
  %sum.to = getelementptr i32, ptr %a, i64 %ahead
  store i32 %sum, ptr %sum.to
  %next = add nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @keep_further(ptr noalias %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %y.at = getelementptr i32, ptr %b, i64 %i
  %y = load i32, ptr %y.at
  %sum = add i32 %x, %y
  %ahead = add nsw i64 %i, 2
  %sum.to = getelementptr i32, ptr %a, i64 %ahead
  store i32 %sum, ptr %sum.to
  %next = add nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Rule: no access passes one that it depends on.
define void @keep_other_store(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %y.at = getelementptr i32, ptr %b, i64 %i
  %y = load i32, ptr %y.at
  %sum = add i32 %x, %y
  %ahead = add nsw i64 %i, 1
  %sum.to = getelementptr i32, ptr %a, i64 %ahead
  store i32 %sum, ptr %sum.to
  %y.to = getelementptr i32, ptr %b, i64 %i
  store i32 %y, ptr %y.to
  %next = add nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
