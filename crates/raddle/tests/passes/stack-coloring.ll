declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare i32 @vprintf(ptr, ptr)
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

define void @buffers_of_printf(ptr %format) {
  %a = alloca i32
  %b = alloca i64
  store i32 1, ptr %a
  call i32 @vprintf(ptr %format, ptr %a)
  store i64 2, ptr %b
  call i32 @vprintf(ptr %format, ptr %b)
  ret void
}
define i32 @born_in_each_iteration(i64 %i, i1 %c) {
entry:
  %a = alloca [2 x i32]
  %b = alloca [2 x i32]
  br label %loop
loop:
  store i32 1, ptr %a
  %second = getelementptr i32, ptr %a, i64 1
  store i32 2, ptr %second
  %p = getelementptr i32, ptr %a, i64 %i
  %x = load i8, ptr %p
  call void @llvm.memset.p0.i64(ptr %b, i8 %x, i64 8, i1 false)
  %q = getelementptr i32, ptr %b, i64 %i
  %y = load i32, ptr %q
  br i1 %c, label %loop, label %done
done:
  ret i32 %y
}

define i32 @keep_what_an_iteration_leaves_for_the_next(i64 %i, i1 %c) {
entry:
  %a = alloca [2 x i32]
  %b = alloca i32
  br label %loop
loop:
  %p = getelementptr i32, ptr %a, i64 %i
  store i32 1, ptr %p
  %x = load i32, ptr %a
  store i32 %x, ptr %b
  %y = load i32, ptr %b
  br i1 %c, label %loop, label %done
done:
  ret i32 %y
}
define i32 @keep_what_a_later_loop_reads(i1 %c) {
entry:
  %a = alloca i32
  %b = alloca i32
  store i32 1, ptr %a
  br label %loop
loop:
  %x = load i32, ptr %a
  store i32 0, ptr %b
  %y = load i32, ptr %b
  br i1 %c, label %loop, label %done
done:
  ret i32 %x
}
