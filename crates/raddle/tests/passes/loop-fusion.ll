define void @behind(ptr noalias %a, ptr noalias %b, i64 %n, i64 %m) {
entry:
  br label %first
first:
  %i = phi i64 [ 0, %entry ], [ %i.next, %first ]
  %to = getelementptr i64, ptr %a, i64 %i
  store i64 %i, ptr %to
  %i.next = add nsw i64 %i, 1
  %i.more = icmp ne i64 %i.next, %n
  br i1 %i.more, label %first, label %second
second:
  %j = phi i64 [ 0, %first ], [ %j.next, %second ]
  %k = add nsw i64 %j, -1
  %from = getelementptr i64, ptr %a, i64 %k
  %x = load i64, ptr %from
  %copy = getelementptr i64, ptr %b, i64 %j
  store i64 %x, ptr %copy
  %j.next = add nsw i64 %j, 1
  %j.more = icmp ne i64 %j.next, %n
  br i1 %j.more, label %second, label %done
done:
  ret void
}

; Rule: no access passes one that it depends on.
define void @keep_ahead(ptr noalias %a, ptr noalias %b, i64 %n, i64 %m) {
entry:
  br label %first
first:
  %i = phi i64 [ 0, %entry ], [ %i.next, %first ]
  %to = getelementptr i64, ptr %a, i64 %i
  store i64 %i, ptr %to
  %i.next = add nsw i64 %i, 1
  %i.more = icmp ne i64 %i.next, %n
  br i1 %i.more, label %first, label %second
second:
  %j = phi i64 [ 0, %first ], [ %j.next, %second ]
  %k = add nsw i64 %j, 1
  %from = getelementptr i64, ptr %a, i64 %k
  %x = load i64, ptr %from
  %copy = getelementptr i64, ptr %b, i64 %j
  store i64 %x, ptr %copy
  %j.next = add nsw i64 %j, 1
  %j.more = icmp ne i64 %j.next, %n
  br i1 %j.more, label %second, label %done
done:
  ret void
}

define void @keep_other_count(ptr noalias %a, ptr noalias %b, i64 %n, i64 %m) {
entry:
  br label %first
first:
  %i = phi i64 [ 0, %entry ], [ %i.next, %first ]
  %to = getelementptr i64, ptr %a, i64 %i
  store i64 %i, ptr %to
  %i.next = add nsw i64 %i, 1
  %i.more = icmp ne i64 %i.next, %n
  br i1 %i.more, label %first, label %second
second:
  %j = phi i64 [ 0, %first ], [ %j.next, %second ]
  %k = add nsw i64 %j, 0
  %from = getelementptr i64, ptr %a, i64 %k
  %x = load i64, ptr %from
  %copy = getelementptr i64, ptr %b, i64 %j
  store i64 %x, ptr %copy
  %j.next = add nsw i64 %j, 1
  %j.more = icmp ne i64 %j.next, %m
  br i1 %j.more, label %second, label %done
done:
  ret void
}
