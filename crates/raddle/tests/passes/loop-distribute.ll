define void @mixed(ptr noalias %a, ptr noalias %b, ptr noalias %c, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %y = mul i32 %x, 3
  %ahead = add nsw i64 %i, 1
  %y.to = getelementptr i32, ptr %a, i64 %ahead
  store i32 %y, ptr %y.to
  %z.at = getelementptr i32, ptr %c, i64 %i
  %z = load i32, ptr %z.at
  %z.to = getelementptr i32, ptr %b, i64 %i
  store i32 %z, ptr %z.to
  %next = add nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Rule: no access passes one that it depends on.
define void @keep_feeds_back(ptr noalias %a, ptr noalias %c, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %x.at
  %y = mul i32 %x, 3
  %ahead = add nsw i64 %i, 1
  %y.to = getelementptr i32, ptr %a, i64 %ahead
  store i32 %y, ptr %y.to
  %z.at = getelementptr i32, ptr %c, i64 %i
  %z = load i32, ptr %z.at
  %far = add nsw i64 %i, 3
  %z.to = getelementptr i32, ptr %a, i64 %far
  store i32 %z, ptr %z.to
  %next = add nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
