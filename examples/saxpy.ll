; y[i] = a * x[i] + y[i], written as a front end would write it: with stack slots, a helper and generic pointers.
target triple = "nvptx64-nvidia-cuda"

define internal i32 @global_index() {
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %width = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = mul i32 %block, %width
  %index = add i32 %first, %thread
  ret i32 %index
}

define ptx_kernel void @saxpy(i32 %n, float %a, ptr %x, ptr %y) {
entry:
  %i = alloca i32
  %index = call i32 @global_index()
  store i32 %index, ptr %i
  %inside = icmp slt i32 %index, %n
  br i1 %inside, label %body, label %done

body:
  %at = load i32, ptr %i
  %x.at = getelementptr inbounds float, ptr %x, i32 %at
  %y.at = getelementptr inbounds float, ptr %y, i32 %at
  %x.value = load float, ptr %x.at
  %y.value = load float, ptr %y.at
  %product = fmul contract float %a, %x.value
  %sum = fadd contract float %product, %y.value
  store float %sum, ptr %y.at
  br label %done

done:
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
