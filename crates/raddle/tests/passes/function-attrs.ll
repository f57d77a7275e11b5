@total = global i32 0
declare void @llvm.nvvm.barrier0()
declare i32 @llvm.nvvm.activemask()

define i32 @own_stack(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %y = load i32, ptr %slot
  ret i32 %y
}

define void @copies(ptr %to, ptr %from, ptr %compared) {
  %x = load i32, ptr %from
  %same = icmp eq ptr %from, %compared
  %y = select i1 %same, i32 0, i32 %x
  store i32 %y, ptr %to
  ret void
}

define i32 @copies_to_its_stack(ptr %p) {
  %slot = alloca i32
  call void @copies(ptr %slot, ptr %p, ptr %p)
  %x = load i32, ptr %slot
  ret i32 %x
}

define ptr @gives_away(ptr %returned, ptr %stored) {
  store ptr %stored, ptr @total
  ret ptr %returned
}

define i32 @by_value(ptr byval(i32) %copy) {
  %x = load i32, ptr %copy
  ret i32 %x
}

; It may never return, so its calls must stay.
define void @spins(ptr %p) {
entry:
  br label %loop
loop:
  %x = load i1, ptr %p
  br i1 %x, label %loop, label %exit
exit:
  ret void
}

define i32 @recurses(i32 %n) {
  %x = call i32 @recurses(i32 %n)
  ret i32 %x
}

; Rule: a function that holds a barrier or a warp operation is convergent itself, and so is one that calls it.
define void @keep_barrier() {
  call void @llvm.nvvm.barrier0()
  ret void
}

define void @keep_its_caller() {
  call void @keep_barrier()
  ret void
}

define weak i32 @keep_replaceable(ptr %p) {
  ret i32 0
}

define void @volatile_access() {
  %x = load volatile i32, ptr @total
  ret void
}

define ptx_kernel void @calls(ptr %p, ptr %q) {
  %a = call i32 @own_stack(i32 1)
  call void @copies(ptr %p, ptr %q, ptr %q)
  call void @spins(ptr %p)
  %b = call i32 @recurses(i32 1)
  %c = call i32 @keep_replaceable(ptr %p)
  ret void
}

; Rule: an offset from null may be any address.
define void @a_store_from_null(i64 %address) {
  %p = getelementptr i8, ptr null, i64 %address
  store i32 1, ptr %p
  ret void
}
