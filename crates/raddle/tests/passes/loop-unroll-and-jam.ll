define void @product(ptr %a, ptr %v, ptr noalias %out, i64 %n) {
entry:
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner
inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %sum = phi i32 [ 0, %outer ], [ %more, %inner ]
  %p = getelementptr [64 x i32], ptr %a, i64 %i, i64 %j
  %x = load i32, ptr %p
  %y.at = getelementptr i32, ptr %v, i64 %j
  %y = load i32, ptr %y.at
  %product = mul i32 %x, %y
  %more = add i32 %sum, %product
  %j.next = add nsw i64 %j, 1
  %j.more = icmp ne i64 %j.next, 64
  br i1 %j.more, label %inner, label %latch
latch:
  %more.to = getelementptr i32, ptr %out, i64 %i
  store i32 %more, ptr %more.to
  %i.next = add nsw i64 %i, 1
  %i.more = icmp ne i64 %i.next, %n
  br i1 %i.more, label %outer, label %done
done:
  ret void
}

; Rule: no access passes one that it depends on.
define void @keep_in_place(ptr noalias %a, ptr %v, i64 %n) {
entry:
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner
inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %sum = phi i32 [ 0, %outer ], [ %more, %inner ]
  %p = getelementptr [64 x i32], ptr %a, i64 %i, i64 %j
  %x = load i32, ptr %p
  %y.at = getelementptr i32, ptr %v, i64 %j
  %y = load i32, ptr %y.at
  %product = mul i32 %x, %y
  %more = add i32 %sum, %product
  %j.next = add nsw i64 %j, 1
  %j.more = icmp ne i64 %j.next, 64
  br i1 %j.more, label %inner, label %latch
latch:
  %more.to = getelementptr i32, ptr %v, i64 %i
  store i32 %more, ptr %more.to
  %i.next = add nsw i64 %i, 1
  %i.more = icmp ne i64 %i.next, %n
  br i1 %i.more, label %outer, label %done
done:
  ret void
}
