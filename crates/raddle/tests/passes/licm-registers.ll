; passes: licm<registers=1>
define void @only_what_is_dear_moves(ptr %p, i32 %a, i32 %b, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %cheap = add i32 %a, %b
  %needed = xor i32 %a, %b
  %dear = udiv i32 %needed, 7
  store volatile i32 %cheap, ptr %p
  store volatile i32 %dear, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret void
}

define void @keep_cheap_values_that_would_crowd_the_loop(ptr %p, i32 %a, i32 %b, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = add i32 %a, %b
  %difference = sub i32 %a, %b
  store volatile i32 %sum, ptr %p
  store volatile i32 %difference, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret void
}
