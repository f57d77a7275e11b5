declare void @take(ptr)

define i32 @one_after_the_other(i64 %i) {
  %a = alloca [4 x i32], align 16
  %b = alloca [8 x i32], align 4
  %p = getelementptr i32, ptr %a, i64 %i
  store i32 1, ptr %p
  %x = load i32, ptr %a
  %q = getelementptr i32, ptr %b, i64 %i
  store i32 %x, ptr %q
  %y = load i32, ptr %b
  ret i32 %y
}

define i32 @keep_overlapping() {
  %a = alloca i32
  %b = alloca i32
  store i32 1, ptr %a
  store i32 2, ptr %b
  %x = load i32, ptr %a
  ret i32 %x
}

; What one iteration stores in %a, the next may load.
define void @keep_around_a_loop(i1 %again) {
entry:
  %a = alloca i32
  %b = alloca i32
  br label %loop
loop:
  %x = load i32, ptr %a
  store i32 1, ptr %a
  br label %latch
latch:
  store i32 %x, ptr %b
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @keep_escaped() {
  %a = alloca i32
  %b = alloca i32
  call void @take(ptr %a)
  store i32 2, ptr %b
  call void @take(ptr null)
  ret void
}

; The reader gives a fixed slot to what an iteration is done with, and to nothing else.
define void @keep_slots_of_a_loop(i1 %again) {
entry:
  br label %loop
loop:
  %previous = phi ptr [ null, %entry ], [ %carried, %loop ]
  %passing = alloca i32
  %carried = alloca i64
  %handed_on = alloca i16
  store ptr %previous, ptr %carried
  store volatile i32 1, ptr %passing
  call void @take(ptr %handed_on)
  br i1 %again, label %loop, label %done
done:
  ret void
}
