; Reverses an array of up to 256 floats through shared memory. It has a bug, which `raddle launch` finds.
target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [256 x float] undef

define ptx_kernel void @reverse(ptr %data) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %count = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %last = sub i32 %count, 1
  %mirror = sub i32 %last, %thread
  %element = getelementptr float, ptr %data, i32 %thread
  %mine = getelementptr float, ptr addrspace(3) @tile, i32 %thread
  %theirs = getelementptr float, ptr addrspace(3) @tile, i32 %mirror

  %old = load float, ptr %element
  store float %old, ptr addrspace(3) %mine
  ; The cure: call void @llvm.nvvm.barrier0()
  %new = load float, ptr addrspace(3) %theirs
  store float %new, ptr %element
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
declare void @llvm.nvvm.barrier0()
