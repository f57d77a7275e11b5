declare void @llvm.nvvm.barrier0()

; The second load may not run, but every caller passes a slot that is large enough.
define internal i32 @reads(ptr %p, i1 %c) {
entry:
  %a = load i32, ptr %p
  br i1 %c, label %more, label %done
more:
  %q = getelementptr i8, ptr %p, i64 4
  %b = load i32, ptr %q
  ret i32 %b
done:
  ret i32 %a
}

define internal void @by_value(ptr byval({ i32, i32 }) align 4 %p, ptr %out) {
  store i32 0, ptr %out
  %q = getelementptr i8, ptr %p, i64 4
  %b = load i32, ptr %q
  store i32 %b, ptr %out
  ret void
}

define i32 @caller(i64 %x, i1 %c, ptr %out) {
  %slot = alloca i64
  store i64 %x, ptr %slot
  call void @by_value(ptr byval({ i32, i32 }) align 4 %slot, ptr %out)
  %r = call i32 @reads(ptr %slot, i1 %c)
  ret i32 %r
}

define internal i32 @keep_what_may_fault(ptr %p, i1 %c) {
entry:
  br i1 %c, label %read, label %done
read:
  %x = load i32, ptr %p
  ret i32 %x
done:
  ret i32 0
}

define internal i32 @keep_overwritten(ptr dereferenceable(4) %p, ptr %q) {
  store i32 1, ptr %q
  %x = load i32, ptr %p
  ret i32 %x
}

; Rule: at a barrier other threads' writes arrive, also behind a `restrict` pointer.
define internal i32 @keep_after_barrier(ptr noalias dereferenceable(4) %p) {
  call void @llvm.nvvm.barrier0()
  %x = load i32, ptr %p
  ret i32 %x
}

define internal i32 @keep_volatile(ptr %p) {
  %x = load volatile i32, ptr %p
  ret i32 %x
}

define void @keep_caller(ptr %p, i1 %c) {
  %a = call i32 @keep_what_may_fault(ptr %p, i1 %c)
  %b = call i32 @keep_overwritten(ptr %p, ptr %p)
  %d = call i32 @keep_after_barrier(ptr %p)
  %e = call i32 @keep_volatile(ptr %p)
  ret void
}
