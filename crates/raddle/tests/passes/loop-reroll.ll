define void @pairs(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr i32, ptr %b, i64 %i
  %x = load i32, ptr %x.at
  %y = mul i32 %x, 5
  %y.to = getelementptr i32, ptr %a, i64 %i
  store i32 %y, ptr %y.to
  %odd = add nsw i64 %i, 1
  %z.at = getelementptr i32, ptr %b, i64 %odd
  %z = load i32, ptr %z.at
  %w = mul i32 %z, 5
  %w.to = getelementptr i32, ptr %a, i64 %odd
  store i32 %w, ptr %w.to
  %next = add nsw i64 %i, 2
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @keep_unlike(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr i32, ptr %b, i64 %i
  %x = load i32, ptr %x.at
  %y = mul i32 %x, 5
  %y.to = getelementptr i32, ptr %a, i64 %i
  store i32 %y, ptr %y.to
  %odd = add nsw i64 %i, 1
  %z.at = getelementptr i32, ptr %b, i64 %odd
  %z = load i32, ptr %z.at
  %w = mul i32 %z, 6
  %w.to = getelementptr i32, ptr %a, i64 %odd
  store i32 %w, ptr %w.to
  %next = add nsw i64 %i, 2
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @keep_gaps(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x.at = getelementptr i32, ptr %b, i64 %i
  %x = load i32, ptr %x.at
  %y = mul i32 %x, 5
  %y.to = getelementptr i32, ptr %a, i64 %i
  store i32 %y, ptr %y.to
  %odd = add nsw i64 %i, 1
  %z.at = getelementptr i32, ptr %b, i64 %odd
  %z = load i32, ptr %z.at
  %w = mul i32 %z, 5
  %w.to = getelementptr i32, ptr %a, i64 %odd
  store i32 %w, ptr %w.to
  %next = add nsw i64 %i, 4
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
