define i32 @two_exits_that_meet(ptr %p) {
entry:
  br label %loop
loop:
  %x = load volatile i32, ptr %p
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %early, label %latch
latch:
  %more = load volatile i1, ptr %p
  br i1 %more, label %loop, label %done
early:
  store volatile i32 1, ptr %p
  br label %done
done:
  ret i32 %x
}

define i32 @out_of_two_loops(ptr %p) {
entry:
  br label %outer
outer:
  br label %inner
inner:
  %x = load volatile i32, ptr %p
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %inner, label %latch
latch:
  %more = load volatile i1, ptr %p
  br i1 %more, label %outer, label %done
done:
  ret i32 %x
}

define void @keep_a_loop_that_gives_nothing(ptr %p) {
entry:
  br label %loop
loop:
  %more = load volatile i1, ptr %p
  br i1 %more, label %loop, label %done
done:
  ret void
}
