declare void @llvm.nvvm.barrier0()

define i32 @gcd(i32 %a, i32 %b) {
entry:
  %done = icmp eq i32 %b, 0
  br i1 %done, label %exit, label %again
again:
  %rest = urem i32 %a, %b
  %r = call i32 @gcd(i32 %b, i32 %rest)
  br label %exit
exit:
  %result = phi i32 [ %a, %entry ], [ %r, %again ]
  ret i32 %result
}

; The products are gathered in another order, so `nsw` goes.
define i32 @factorial(i32 %n) {
entry:
  %done = icmp slt i32 %n, 2
  br i1 %done, label %base, label %again
base:
  ret i32 1
again:
  %less = add i32 %n, -1
  %r = call i32 @factorial(i32 %less)
  %product = mul nsw i32 %n, %r
  ret i32 %product
}

define { i32, i32 } @swaps(i32 %n, i32 %a, i32 %b) {
entry:
  %done = icmp eq i32 %n, 0
  br i1 %done, label %base, label %again
base:
  %half = insertvalue { i32, i32 } poison, i32 %a, 0
  %pair = insertvalue { i32, i32 } %half, i32 %b, 1
  ret { i32, i32 } %pair
again:
  %less = add i32 %n, -1
  %r = call { i32, i32 } @swaps(i32 %less, i32 %b, i32 %a)
  ret { i32, i32 } %r
}

define i32 @keep_difference(i32 %n) {
entry:
  %done = icmp eq i32 %n, 0
  br i1 %done, label %base, label %again
base:
  ret i32 1
again:
  %less = add i32 %n, -1
  %r = call i32 @keep_difference(i32 %less)
  %difference = sub i32 %n, %r
  ret i32 %difference
}

; The callee reads its caller's slot after it has written its own.
define i32 @keep_frame(ptr %outer, i32 %n) {
entry:
  %slot = alloca i32
  store i32 %n, ptr %slot
  %x = load i32, ptr %outer
  %done = icmp eq i32 %n, 0
  br i1 %done, label %base, label %again
base:
  ret i32 %x
again:
  %r = call i32 @keep_frame(ptr %slot, i32 0)
  ret i32 %r
}

; Rule: threads that reach a barrier at different depths must not come to meet at it.
define void @keep_barrier(i32 %n) {
entry:
  %done = icmp eq i32 %n, 0
  br i1 %done, label %base, label %again
base:
  call void @llvm.nvvm.barrier0()
  ret void
again:
  %less = add i32 %n, -1
  call void @keep_barrier(i32 %less)
  ret void
}
