declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.smin.i32(i32, i32)

define void @index_never_wraps_around(ptr %p, i64 %n) {
entry:
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i64 %i, %n
  br i1 %more, label %body, label %done
body:
  %negative = icmp slt i64 %i, 0
  %length = select i1 %negative, i64 %n, i64 0
  %index = add i64 %i, %length
  %third = sdiv i64 %i, 3
  %at = getelementptr i64, ptr %p, i64 %index
  store i64 %third, ptr %at
  %next = add i64 %i, 1
  br label %test
done:
  ret void
}

define i64 @divides_words(i32 %x, i16 %y) {
  %a = sext i32 %x to i64
  %b = zext i16 %y to i64
  %quotient = sdiv i64 %a, %b
  ret i64 %quotient
}

define i1 @same_values_again(i32 %x, i32 %y) {
entry:
  %less = icmp slt i32 %x, %y
  br i1 %less, label %then, label %else
then:
  %again = icmp sge i32 %y, %x
  ret i1 %again
else:
  ret i1 false
}

define ptx_kernel void @launch_bounds(ptr %p) "nvvm.maxntid"="128" {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %bounded = call i32 @llvm.smin.i32(i32 %thread, i32 127)
  %rest = srem i32 %bounded, 96
  store i32 %rest, ptr %p
  ret void
}

; The least word divided by -1 does not fit a word.
define i64 @keep_wide_division(i32 %x, i32 %y) {
  %a = sext i32 %x to i64
  %b = sext i32 %y to i64
  %quotient = sdiv i64 %a, %b
  ret i64 %quotient
}

; What is known of a value unless it is poison says nothing of its frozen copy.
define i1 @keep_frozen(i32 %x) {
  %wide = zext nneg i32 %x to i64
  %frozen = freeze i64 %wide
  %negative = icmp slt i64 %frozen, 0
  ret i1 %negative
}

; Rule: an optimistic analysis that runs out of sweeps keeps none of its guesses. The step takes eight rounds to reach
; the first phi.
define i1 @keep_a_long_relay(i32 %x, i1 %again) {
entry:
  br label %loop
loop:
  %a = phi i32 [ 0, %entry ], [ %b, %loop ]
  %b = phi i32 [ 0, %entry ], [ %c, %loop ]
  %c = phi i32 [ 0, %entry ], [ %d, %loop ]
  %d = phi i32 [ 0, %entry ], [ %e, %loop ]
  %e = phi i32 [ 0, %entry ], [ %f, %loop ]
  %f = phi i32 [ 0, %entry ], [ %g, %loop ]
  %g = phi i32 [ 0, %entry ], [ %h, %loop ]
  %h = phi i32 [ 0, %entry ], [ %x, %loop ]
  br i1 %again, label %loop, label %done
done:
  %zero = icmp eq i32 %a, 0
  ret i1 %zero
}

define i32 @impossible_cases(i16 %x) {
entry:
  %wide = zext i16 %x to i64
  %even = shl i64 %wide, 1
  switch i64 %even, label %join [ i64 -2, label %two  i64 1, label %odd  i64 2, label %two ]
odd:
  br label %join
two:
  br label %join
join:
  %which = phi i32 [ 0, %entry ], [ 1, %odd ], [ 2, %two ]
  ret i32 %which
}

declare i64 @llvm.smax.i64(i64, i64)

define i64 @bound_behind_its_test(i64 %n) {
entry:
  %count = call i64 @llvm.smax.i64(i64 %n, i64 0)
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %some, label %none
some:
  ret i64 %count
none:
  ret i64 %count
}
