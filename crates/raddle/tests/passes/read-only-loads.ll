@table = internal addrspace(1) constant [4 x i32] [i32 1, i32 2, i32 3, i32 5]

declare void @llvm.nvvm.barrier0()
declare void @llvm.nvvm.griddepcontrol.wait()
declare void @unknown()

define ptx_kernel void @restricted_input(ptr addrspace(1) noalias %in, ptr addrspace(1) %out, i1 %c) {
entry:
  %address = ptrtoint ptr addrspace(1) %in to i64
  %low = and i64 %address, 15
  store i64 %low, ptr addrspace(1) %out
  br label %loop
loop:
  %at = phi ptr addrspace(1) [ %in, %entry ], [ %next, %loop ]
  %x = load i32, ptr addrspace(1) %at
  call void @llvm.nvvm.barrier0()
  store i32 %x, ptr addrspace(1) %out
  %next = getelementptr i32, ptr addrspace(1) %at, i64 1
  br i1 %c, label %loop, label %done
done:
  ret void
}
define ptx_kernel void @restricted_output(ptr addrspace(1) %in, ptr addrspace(1) noalias %out) {
  %x = load i32, ptr addrspace(1) %in
  store i32 %x, ptr addrspace(1) %out
  ret void
}
define i32 @constant_in_any_function(i64 %i) {
  %at = getelementptr i32, ptr addrspace(1) @table, i64 %i
  %x = load i32, ptr addrspace(1) %at
  ret i32 %x
}

; Rule: a load is read-only only if nothing writes its memory at any time while the kernel runs. A store that comes
; later, or to another element, is some other thread's earlier store to this one.
define ptx_kernel void @keep_what_is_written_later(ptr addrspace(1) noalias %p, ptr addrspace(1) noalias %q, i1 %c) {
  %x = load i32, ptr addrspace(1) %p
  %next = getelementptr i32, ptr addrspace(1) %p, i64 1
  %either = select i1 %c, ptr addrspace(1) %next, ptr addrspace(1) %q
  store i32 %x, ptr addrspace(1) %either
  ret void
}
define ptx_kernel void @keep_what_may_be_the_output(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %x = load i32, ptr addrspace(1) %in
  store i32 %x, ptr addrspace(1) %out
  ret void
}
define ptx_kernel void @keep_what_is_written_through_an_integer(ptr addrspace(1) noalias %p) {
  %x = load i32, ptr addrspace(1) %p
  %address = ptrtoint ptr addrspace(1) %p to i64
  %flipped = xor i64 %address, 4
  %q = inttoptr i64 %flipped to ptr addrspace(1)
  store i32 %x, ptr addrspace(1) %q
  ret void
}
define ptx_kernel void @keep_what_a_flag_hands_over(ptr addrspace(1) %flag, ptr addrspace(1) %in, ptr addrspace(1) noalias %out) {
  %ready = load atomic i32, ptr addrspace(1) %flag acquire, align 4
  %x = load i32, ptr addrspace(1) %in
  store i32 %x, ptr addrspace(1) %out
  ret void
}
define i32 @keep_in_a_device_function(ptr addrspace(1) noalias %p) {
  %x = load i32, ptr addrspace(1) %p
  ret i32 %x
}

; Rule: a kernel that waits on another grid has no read-only loads, since that grid may still be writing as it starts.
define ptx_kernel void @keep_in_a_kernel_that_waits(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out) {
  call void @llvm.nvvm.griddepcontrol.wait()
  %x = load i32, ptr addrspace(1) %in
  store i32 %x, ptr addrspace(1) %out
  ret void
}
define ptx_kernel void @keep_in_a_kernel_that_waits_in_assembly(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out) {
  call void asm sideeffect "griddepcontrol.wait;", "~{memory}"()
  %x = load i32, ptr addrspace(1) %in
  store i32 %x, ptr addrspace(1) %out
  ret void
}
define ptx_kernel void @keep_in_a_kernel_whose_callee_may_wait(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out) {
  call void @unknown()
  %x = load i32, ptr addrspace(1) %in
  store i32 %x, ptr addrspace(1) %out
  ret void
}

; Rule: a load that acquires from the whole system may wait for another grid.
define ptx_kernel void @keep_what_is_acquired(ptr addrspace(1) %flag, ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out) {
  %ready = load atomic i32, ptr addrspace(1) %flag acquire, align 4
  %x = load i32, ptr addrspace(1) %in
  store i32 %x, ptr addrspace(1) %out
  ret void
}
