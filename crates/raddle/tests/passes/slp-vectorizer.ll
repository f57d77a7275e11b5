target triple = "nvptx64-nvidia-cuda"

define void @a_pair_of_halves(ptr noalias %a, ptr %b) {
  %x0 = load half, ptr %a, align 4
  %y0 = fadd half %x0, 1.0
  store half %y0, ptr %b, align 4
  %a1 = getelementptr inbounds half, ptr %a, i64 1
  %b1 = getelementptr inbounds half, ptr %b, i64 1
  %x1 = load half, ptr %a1
  %y1 = fadd half %x1, 2.0
  store half %y1, ptr %b1
  ret void
}

; Rule: an access moves only past code that cannot touch its memory.
define void @keep_a_store_that_the_next_load_may_see(ptr %a, ptr %b) {
  %x0 = load half, ptr %a, align 4
  %y0 = fadd half %x0, 1.0
  store half %y0, ptr %b, align 4
  %a1 = getelementptr inbounds half, ptr %a, i64 1
  %b1 = getelementptr inbounds half, ptr %b, i64 1
  %x1 = load half, ptr %a1
  %y1 = fadd half %x1, 2.0
  store half %y1, ptr %b1
  ret void
}

define void @keep_what_a_barrier_parts(ptr noalias %a, ptr %b) {
  %x0 = load half, ptr %a, align 4
  %y0 = fadd half %x0, 1.0
  store half %y0, ptr %b, align 4
  call void @llvm.nvvm.barrier0()
  %a1 = getelementptr inbounds half, ptr %a, i64 1
  %b1 = getelementptr inbounds half, ptr %b, i64 1
  %x1 = load half, ptr %a1
  %y1 = fadd half %x1, 2.0
  store half %y1, ptr %b1
  ret void
}

define void @keep_floats_which_have_no_pairs(ptr noalias %a, ptr %b) {
  %x0 = load float, ptr %a, align 4
  %y0 = fadd float %x0, 1.0
  store float %y0, ptr %b, align 4
  %a1 = getelementptr inbounds float, ptr %a, i64 1
  %b1 = getelementptr inbounds float, ptr %b, i64 1
  %x1 = load float, ptr %a1
  %y1 = fadd float %x1, 2.0
  store float %y1, ptr %b1
  ret void
}

declare void @llvm.nvvm.barrier0()
