define void @seldom(ptr %a, float %k, i64 %n) {
entry:
  %spare = fdiv float 1.0, %k
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %p = getelementptr float, ptr %a, i64 %i
  %x = load float, ptr %p
  %odd = fcmp uno float %x, %k
  br i1 %odd, label %mend, label %latch
mend:
  store float %spare, ptr %p
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @keep_often(ptr %a, float %k, i64 %n) {
entry:
  %spare = fdiv float 1.0, %k
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %p = getelementptr float, ptr %a, i64 %i
  %x = load float, ptr %p
  %odd = fcmp olt float %x, %k
  br i1 %odd, label %mend, label %latch
mend:
  store float %spare, ptr %p
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
