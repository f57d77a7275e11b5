define void @columns(ptr %a) {
entry:
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner
inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %p = getelementptr [64 x i32], ptr %a, i64 %j, i64 %i
  %x = load i32, ptr %p
  %y = add i32 %x, 1
  store i32 %y, ptr %p
  %j.next = add nsw i64 %j, 1
  %j.more = icmp ne i64 %j.next, 64
  br i1 %j.more, label %inner, label %latch
latch:
  %i.next = add nsw i64 %i, 1
  %i.more = icmp ne i64 %i.next, 64
  br i1 %i.more, label %outer, label %done
done:
  ret void
}

define void @rows_may_overlap(ptr %a, i64 %n) {
entry:
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner
inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %p = getelementptr [64 x i32], ptr %a, i64 %j, i64 %i
  %x = load i32, ptr %p
  %y = add i32 %x, 1
  store i32 %y, ptr %p
  %j.next = add nsw i64 %j, 1
  %j.more = icmp ne i64 %j.next, 64
  br i1 %j.more, label %inner, label %latch
latch:
  %i.next = add nsw i64 %i, 1
  %i.more = icmp ne i64 %i.next, %n
  br i1 %i.more, label %outer, label %done
done:
  ret void
}

define void @keep_rows(ptr %a) {
entry:
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner
inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %p = getelementptr [64 x i32], ptr %a, i64 %i, i64 %j
  %x = load i32, ptr %p
  %y = add i32 %x, 1
  store i32 %y, ptr %p
  %j.next = add nsw i64 %j, 1
  %j.more = icmp ne i64 %j.next, 64
  br i1 %j.more, label %inner, label %latch
latch:
  %i.next = add nsw i64 %i, 1
  %i.more = icmp ne i64 %i.next, 64
  br i1 %i.more, label %outer, label %done
done:
  ret void
}

; Rule: no access passes one that it depends on.
define void @keep_diagonal(ptr %a) {
entry:
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner
inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %p = getelementptr [64 x i32], ptr %a, i64 %j, i64 %i
  %x = load i32, ptr %p
  %y = add i32 %x, 1
  %q = getelementptr i32, ptr %p, i64 -63
  store i32 %y, ptr %q
  %j.next = add nsw i64 %j, 1
  %j.more = icmp ne i64 %j.next, 64
  br i1 %j.more, label %inner, label %latch
latch:
  %i.next = add nsw i64 %i, 1
  %i.more = icmp ne i64 %i.next, 64
  br i1 %i.more, label %outer, label %done
done:
  ret void
}

define void @keep_overlapping_rows(ptr %a) {
entry:
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner
inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %p = getelementptr [64 x i32], ptr %a, i64 %j, i64 %i
  %x = load i32, ptr %p
  %y = add i32 %x, 1
  store i32 %y, ptr %p
  %j.next = add nsw i64 %j, 1
  %j.more = icmp ne i64 %j.next, 64
  br i1 %j.more, label %inner, label %latch
latch:
  %i.next = add nsw i64 %i, 1
  %i.more = icmp ne i64 %i.next, 65
  br i1 %i.more, label %outer, label %done
done:
  ret void
}
