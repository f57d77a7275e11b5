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

declare i1 @llvm.nvvm.isspacep.shared(ptr)
declare i1 @llvm.nvvm.isspacep.global(ptr)
declare i1 @llvm.nvvm.isspacep.shared.cluster(ptr)

; Rule: a block's shared memory is part of its cluster's.
define i1 @answers_questions(i64 %i) {
  %p = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %i
  %global = call i1 @llvm.nvvm.isspacep.global(ptr %p)
  %cluster = call i1 @llvm.nvvm.isspacep.shared.cluster(ptr %p)
  %differ = xor i1 %global, %cluster
  ret i1 %differ
}

define i1 @keep_question_about_null(i1 %c) {
  %p = select i1 %c, ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr null
  %shared = call i1 @llvm.nvvm.isspacep.shared(ptr %p)
  ret i1 %shared
}

declare double @llvm.nvvm.wmma.m8n8k4.load.a.row.f64.p0(ptr)
define double @loads_a_matrix() {
  %x = call double @llvm.nvvm.wmma.m8n8k4.load.a.row.f64.p0(ptr addrspacecast (ptr addrspace(3) @tile to ptr))
  ret double %x
}

define ptx_kernel void @address_in_an_argument(ptr byval(i64) align 8 %argument) {
  %field = addrspacecast ptr %argument to ptr addrspace(101)
  %address = load i64, ptr addrspace(101) %field
  %p = inttoptr i64 %address to ptr
  store i32 1, ptr %p
  ret void
}

define ptx_kernel void @a_frozen_pointer(ptr %p) {
  %frozen = freeze ptr %p
  store i32 1, ptr %frozen
  ret void
}
