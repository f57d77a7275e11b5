; %x is 1 only because the branch that would change it is never taken, which holds only because %x is 1.
define i32 @optimistic(i1 %c) {
entry:
  br label %loop
loop:
  %x = phi i32 [ 1, %entry ], [ %next, %latch ]
  %differs = icmp ne i32 %x, 1
  br i1 %differs, label %change, label %latch
change:
  br label %latch
latch:
  %next = phi i32 [ 2, %change ], [ %x, %loop ]
  br i1 %c, label %loop, label %done
done:
  ret i32 %next
}

define i32 @keep_counter(i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  br i1 %c, label %loop, label %done
done:
  ret i32 %next
}
