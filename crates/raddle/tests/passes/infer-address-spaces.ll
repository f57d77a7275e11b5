@tile = internal addrspace(3) global [32 x i32] undef
@table = addrspace(4) global i32 0

define ptx_kernel void @around_a_loop(ptr %out, i1 %c) {
entry:
  %slot = alloca i32
  br label %loop
loop:
  %p = phi ptr [ addrspacecast (ptr addrspace(3) @tile to ptr), %entry ], [ %next, %loop ]
  %x = load i32, ptr %p
  %next = getelementptr i32, ptr %p, i64 1
  br i1 %c, label %loop, label %done
done:
  %old = atomicrmw add ptr %slot, i32 %x monotonic
  %maybe = select i1 %c, ptr %out, ptr null
  store ptr %next, ptr %maybe
  ret void
}

define ptx_kernel void @keep_mixed_spaces(ptr %global, i1 %c) {
  %either = select i1 %c, ptr %global, ptr addrspacecast (ptr addrspace(3) @tile to ptr)
  store i32 0, ptr %either
  ret void
}

; Only a kernel's own arguments are known to be global.
define void @keep_unknown(ptr %anywhere) {
  %loaded = load ptr, ptr %anywhere
  store i32 0, ptr %loaded
  store i32 0, ptr addrspacecast (ptr addrspace(4) @table to ptr)
  ret void
}
