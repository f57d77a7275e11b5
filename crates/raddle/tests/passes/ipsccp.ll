declare void @effect(i32)
@pointer = global ptr @keep_address_taken
@data = global i32 0

; The call that @middle rules out does not count.
define internal i32 @leaf(i32 %mode, ptr %p, i32 %n) {
entry:
  store i32 %mode, ptr %p
  %done = icmp eq i32 %n, 0
  br i1 %done, label %exit, label %again
again:
  %less = add i32 %n, -1
  %r = call i32 @leaf(i32 %mode, ptr %p, i32 %less)
  br label %exit
exit:
  %status = phi i32 [ 0, %entry ], [ %r, %again ]
  ret i32 %status
}

define linkonce_odr { i32, i32 } @middle(i32 %mode, i32 %n) {
entry:
  %is_odd = trunc i32 %mode to i1
  br i1 %is_odd, label %odd, label %even
odd:
  %never = call i32 @leaf(i32 99, ptr null, i32 %n)
  br label %even
even:
  %twice = shl i32 %mode, 1
  %status = call i32 @leaf(i32 %twice, ptr @data, i32 %n)
  %half = insertvalue { i32, i32 } poison, i32 %status, 0
  %pair = insertvalue { i32, i32 } %half, i32 %n, 1
  ret { i32, i32 } %pair
}

define i32 @top(i32 %n) {
  %pair = call { i32, i32 } @middle(i32 4, i32 %n)
  %status = extractvalue { i32, i32 } %pair, 0
  %count = extractvalue { i32, i32 } %pair, 1
  call void @effect(i32 %count)
  ret i32 %status
}

define internal i32 @keep_address_taken(i32 %x) { ret i32 %x }
define i32 @keep_exported(i32 %x) { ret i32 %x }
define weak i32 @keep_replaceable() { ret i32 1 }
define internal i32 @keep_differing(i32 %x) { ret i32 %x }
define internal i32 @keep_own_copy(ptr byval(i32) align 4 %p) {
  %x = atomicrmw add ptr %p, i32 1 monotonic
  ret i32 %x
}

define i32 @keep_caller() {
  %a = call i32 @keep_address_taken(i32 1)
  %b = call i32 @keep_exported(i32 1)
  %c = call i32 @keep_differing(i32 1)
  %d = call i32 @keep_differing(i32 2)
  %e = call i32 @keep_own_copy(ptr byval(i32) align 4 @data)
  %f = call i32 @keep_replaceable()
  ret i32 %f
}
