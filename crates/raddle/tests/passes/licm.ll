define void @out_of_both_loops(ptr %p, i32 %x, i1 %c) {
entry:
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %sum, %latch ]
  br label %inner
inner:
  %square = mul i32 %x, %x
  %sum = add i32 %square, %i
  store volatile i32 %sum, ptr %p
  br i1 %c, label %inner, label %latch
latch:
  br i1 %c, label %outer, label %done
done:
  ret void
}

define void @keep_traps_and_loads(ptr %p, i32 %x, i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %body, label %done
body:
  %quotient = udiv i32 1, %x
  %loaded = load i32, ptr %p
  store i32 %quotient, ptr %p
  br label %loop
done:
  ret void
}
