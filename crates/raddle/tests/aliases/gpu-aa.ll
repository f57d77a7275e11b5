target triple = "nvptx64-nvidia-cuda"
@tile = internal addrspace(3) global [64 x i32] undef
@floats = external addrspace(3) global [0 x float]
@ints = external addrspace(3) global [0 x i32]
@settings = addrspace(4) externally_initialized global i32 0
declare void @llvm.nvvm.barrier0()
declare void @llvm.nvvm.membar.gl()
declare i32 @llvm.nvvm.ldg.global.i.i32.p1(ptr addrspace(1), i32)
declare void @llvm.nvvm.sust.b.1d.i32.trap(i64, i32, i32)
declare void @keeps(ptr)

; Rule: only two different, known spaces are disjoint. A generic pointer, and one of a space that we do not know, may
; be anywhere, and the shared memory of a cluster includes the block's own.
; alias: no by gpu-aa, may, may, may, may
define void @spaces(ptr addrspace(3) %p, ptr addrspace(1) %global, ptr %generic, ptr addrspace(7) %cluster,
                    ptr addrspace(9) %odd, ptr addrspace(3) %same) {
  store i32 0, ptr addrspace(3) %p
  %a = load i32, ptr addrspace(1) %global
  %b = load i32, ptr %generic
  %c = load i32, ptr addrspace(7) %cluster
  %d = load i32, ptr addrspace(9) %odd
  %e = load i32, ptr addrspace(3) %same
  ret void
}

; Rule: a surface may be a view of global memory, so a store to one may write it. It cannot reach shared memory.
; mod-ref: writes, none
define void @surfaces(ptr addrspace(1) %global, ptr addrspace(3) %shared, i64 %surface) {
  store i32 0, ptr addrspace(1) %global
  store i32 0, ptr addrspace(3) %shared
  call void @llvm.nvvm.sust.b.1d.i32.trap(i64 %surface, i32 0, i32 0)
  ret void
}

; alias: no by gpu-aa, may
define ptx_kernel void @arguments_are_global(ptr %p, ptr %q, ptr addrspace(3) %shared) {
  store i32 0, ptr %p
  %generic = addrspacecast ptr addrspace(3) %shared to ptr
  %a = load i32, ptr %generic
  %b = load i32, ptr %q
  ret void
}

; alias: may, no
define void @dynamic_arrays_are_one() {
  store float 0.0, ptr addrspace(3) @floats
  %a = load i32, ptr addrspace(3) @ints
  %b = load i32, ptr addrspace(3) @tile
  ret void
}

; Rule: a barrier or a fence reads and writes all that another thread can see. That includes what a `restrict` pointer
; points to, and a shared array whose address goes nowhere. It leaves out the stack, and cannot write constant memory.
; mod-ref: both, both, none, reads, both, both, none, reads, both, both, none, reads
define ptx_kernel void @barriers(ptr noalias %p) {
  %slot = alloca i32
  store i32 0, ptr %p
  store i32 0, ptr addrspace(3) @tile
  store i32 0, ptr %slot
  %x = load i32, ptr addrspace(4) @settings
  call void @llvm.nvvm.barrier0()
  call void @llvm.nvvm.membar.gl()
  fence syncscope("block") acq_rel
  ret void
}

define internal void @waits() noinline {
  call void @llvm.nvvm.barrier0()
  ret void
}

; The same holds for a barrier within a callee, and for assembly that may hide one.
; mod-ref: both, both, both, both
define ptx_kernel void @hidden_barriers(ptr noalias %p) {
  store i32 0, ptr %p
  store i32 0, ptr addrspace(3) @tile
  call void @waits()
  call void asm sideeffect "bar.sync 0;", "~{memory}"()
  ret void
}

; mod-ref: both, none
define void @escaped_stack_is_still_the_threads_own() {
  %slot = alloca i32
  store i32 0, ptr %slot
  call void @keeps(ptr %slot)
  call void @llvm.nvvm.barrier0()
  ret void
}

; A relaxed operation touches only its own location. A stronger one orders the others.
; mod-ref: both, none, both, both
define ptx_kernel void @atomics(ptr noalias %counter, ptr noalias %data) {
  %x = load i32, ptr %counter
  store i32 0, ptr %data
  %a = atomicrmw add ptr %counter, i32 1 monotonic
  %b = atomicrmw add ptr %counter, i32 1 acquire
  ret void
}

; mod-ref: reads, none
define ptx_kernel void @loads_by_intrinsic(ptr addrspace(1) noalias %a, ptr addrspace(1) %b) {
  store i32 0, ptr addrspace(1) %a
  store i32 0, ptr addrspace(1) %b
  %x = call i32 @llvm.nvvm.ldg.global.i.i32.p1(ptr addrspace(1) %a, i32 4)
  ret void
}
