@numbers = constant [2 x i32] [i32 7, i32 9]
@pointers = constant ptr @numbers
@variable = global i32 1
@from_host = externally_initialized constant i32 1
@replaceable = weak constant i32 1

define i32 @loads_constants(i32 %x) {
  %table = load ptr, ptr @pointers
  %second = getelementptr i32, ptr %table, i64 1
  %nine = load i32, ptr %second
  %eight = sub i32 %nine, 1
  %product = mul i32 %x, %eight
  ret i32 %product
}

; The phis refer to each other, and only %x ever enters them.
define i32 @web_of_phis(i32 %x, i1 %c) {
entry:
  br label %outer
outer:
  %a = phi i32 [ %x, %entry ], [ %b, %latch ]
  br label %inner
inner:
  %b = phi i32 [ %a, %outer ], [ %b, %inner ]
  br i1 %c, label %inner, label %latch
latch:
  br i1 %c, label %outer, label %done
done:
  %zero = sub i32 %b, %x
  ret i32 %zero
}

define i32 @keep_loads() {
  %a = load i32, ptr @variable
  %b = load i32, ptr @from_host
  %c = load i32, ptr @replaceable
  %d = load volatile i32, ptr @numbers
  %half_a_pointer = load i32, ptr @pointers
  ret i32 %a
}

; What these give depends on flush to zero, or on the target.
define float @keep_floats(float %x) {
  %subnormal = fmul float 0x3810000000000000, 0.5
  %nan = fdiv float 0.0, 0.0
  %out_of_range = fptosi float 1.0e10 to i32
  %same = fmul float %x, 1.0
  %signed_zero = fadd float %x, 0.0
  ret float %same
}

; A block has at most 1,024 threads, but a grid may be longer than 65,535 blocks.
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
define { i1, i1 } @knows_the_hardware() {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %always = icmp slt i32 %thread, 1024
  %sometimes = icmp slt i32 %block, 65536
  %first = insertvalue { i1, i1 } poison, i1 %always, 0
  %both = insertvalue { i1, i1 } %first, i1 %sometimes, 1
  ret { i1, i1 } %both
}
