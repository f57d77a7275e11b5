; passes: indvars,adce

; As Numba writes `for i in range(n): a[i] = 0`.
define void @a_count_beside_the_index(ptr %a, i64 %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %loop ]
  %negative = icmp slt i64 %i, 0
  %wrapped = add i64 %i, %n
  %index = select i1 %negative, i64 %wrapped, i64 %i
  %at = getelementptr i8, ptr %a, i64 %index
  store i8 0, ptr %at
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @narrowed_and_merged(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = phi i32 [ 0, %entry ], [ %next_j, %loop ]
  %at = getelementptr i32, ptr %a, i64 %i
  store i32 %j, ptr %at
  %next = add i64 %i, 1
  %next_j = add i32 %j, 1
  %more = icmp ne i64 %next, 1000
  br i1 %more, label %loop, label %done
done:
  ret void
}

define i64 @a_last_value(i32 %n, i64 %step) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i64 [ 5, %entry ], [ %total, %loop ]
  %total = add i64 %sum, %step
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 %total
}

; The last step takes the counter past the end of its type, in both senses.
define void @keep_a_counter_that_wraps(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 100, %entry ], [ %next, %loop ]
  %negative = icmp slt i8 %i, 0
  store volatile i1 %negative, ptr %p
  %next = add i8 %i, 1
  %more = icmp ne i8 %i, -1
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Rule: a counter that wraps does not get the range of an equal one that must not.
define void @equal_counters_with_other_flags(ptr %p) {
entry:
  br label %outer
outer:
  %strict = phi i8 [ 100, %entry ], [ %strict.next, %latch ]
  %wrapping = phi i8 [ 100, %entry ], [ %wrapping.next, %latch ]
  br label %inner
inner:
  %j = phi i32 [ 0, %outer ], [ %j.next, %inner ]
  %is_negative = icmp slt i8 %wrapping, 0
  store volatile i1 %is_negative, ptr %p
  %j.next = add nsw i32 %j, 1
  %more = icmp slt i32 %j.next, 9
  br i1 %more, label %inner, label %latch
latch:
  %strict.next = add nsw i8 %strict, 10
  %wrapping.next = add i8 %wrapping, 10
  %again = load volatile i1, ptr %p
  br i1 %again, label %outer, label %done
done:
  store i8 %strict, ptr %p
  ret void
}
