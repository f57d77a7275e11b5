; passes: mergeicmps,dce
define i1 @fields(ptr %a, ptr %b) {
  %a0 = load i32, ptr %a
  %b0 = load i32, ptr %b
  %a.next = getelementptr i8, ptr %a, i64 4
  %b.next = getelementptr i8, ptr %b, i64 4
  %a1 = load i32, ptr %a.next
  %b1 = load i32, ptr %b.next
  %first = icmp eq i32 %a0, %b0
  %second = icmp eq i32 %a1, %b1
  %both = and i1 %first, %second
  ret i1 %both
}

define i1 @keep_gap(ptr %a, ptr %b) {
  %a0 = load i32, ptr %a
  %b0 = load i32, ptr %b
  %a.next = getelementptr i8, ptr %a, i64 4
  %b.next = getelementptr i8, ptr %b, i64 8
  %a1 = load i32, ptr %a.next
  %b1 = load i32, ptr %b.next
  %first = icmp eq i32 %a0, %b0
  %second = icmp eq i32 %a1, %b1
  %both = and i1 %first, %second
  ret i1 %both
}

; Rule: no access passes one that it depends on.
define i1 @keep_written(ptr %a, ptr %b) {
  %a0 = load i32, ptr %a
  %b0 = load i32, ptr %b
  store i32 0, ptr %a
  %a.next = getelementptr i8, ptr %a, i64 4
  %b.next = getelementptr i8, ptr %b, i64 4
  %a1 = load i32, ptr %a.next
  %b1 = load i32, ptr %b.next
  %first = icmp eq i32 %a0, %b0
  %second = icmp eq i32 %a1, %b1
  %both = and i1 %first, %second
  ret i1 %both
}

define i1 @letters(ptr %s) {
  %x = load i8, ptr %s
  %next = getelementptr i8, ptr %s, i64 1
  %y = load i8, ptr %next
  %first = icmp ne i8 %x, 111
  %second = icmp ne i8 %y, 107
  %either = or i1 %first, %second
  ret i1 %either
}

; Rule: a select hides poison, which a wider load would not.
define i1 @keep_select(ptr %s) {
  %x = load i8, ptr %s
  %next = getelementptr i8, ptr %s, i64 1
  %y = load i8, ptr %next
  %first = icmp eq i8 %x, 111
  %second = icmp eq i8 %y, 107
  %both = select i1 %first, i1 %second, i1 false
  ret i1 %both
}
