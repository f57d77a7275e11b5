declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.clock()
declare i32 @llvm.nvvm.activemask()
declare void @llvm.nvvm.barrier0()
@tile = internal addrspace(3) global i32 undef

; The sum that stays keeps only the flag that both had.
define i32 @commuted(i32 %x, i32 %y) {
  %a = add nuw nsw i32 %x, %y
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %next
next:
  %b = add nsw i32 %y, %x
  %u = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %c = xor i32 %b, %u
  ret i32 %c
}

define i32 @forwards(ptr %p, i32 %x, i1 %c) {
  store i32 %x, ptr %p
  br i1 %c, label %yes, label %no
yes:
  %again = load i32, ptr %p
  %chosen = select i1 %c, i32 %again, i32 0
  ret i32 %chosen
no:
  ret i32 0
}

define i32 @keep_across_writes(ptr %p, ptr %q) {
  %a = load i32, ptr %p
  store i8 0, ptr %q
  %b = load i32, ptr %p
  ret i32 %b
}

; Other threads write at a barrier: also through restrict pointers, and to an array that never escapes.
define i32 @keep_across_barriers(ptr noalias %p) {
  %a = load i32, ptr %p
  %b = load i32, ptr addrspace(3) @tile
  call void @llvm.nvvm.barrier0()
  %c = load i32, ptr %p
  %d = load i32, ptr addrspace(3) @tile
  fence seq_cst
  %e = load i32, ptr %p
  ret i32 %e
}

define i32 @keep_around_a_loop(ptr %p, i1 %c) {
entry:
  %before = load i32, ptr %p
  br label %loop
loop:
  %within = load i32, ptr %p
  store i32 0, ptr %p
  br i1 %c, label %loop, label %done
done:
  ret i32 %within
}

define void @keep_twins(ptr %p) {
  %a = alloca i32
  %b = alloca i32
  %c = load volatile i32, ptr %p
  %d = load volatile i32, ptr %p
  %e = load atomic i32, ptr %p monotonic, align 4
  %f = load atomic i32, ptr %p monotonic, align 4
  %g = call i32 @llvm.nvvm.activemask()
  %h = call i32 @llvm.nvvm.activemask()
  %i = call i32 @llvm.nvvm.read.ptx.sreg.clock()
  %j = call i32 @llvm.nvvm.read.ptx.sreg.clock()
  ret void
}

define i32 @keep_siblings(i32 %x, i1 %c) {
  br i1 %c, label %yes, label %no
yes:
  %a = mul i32 %x, %x
  ret i32 %a
no:
  %b = mul i32 %x, %x
  ret i32 %b
}

; The loop goes on only when %more holds, so there the select is its first arm.
define i32 @select_under_its_test(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  %stepped = add i32 %i, 1
  %next = select i1 %more, i32 %stepped, i32 %i
  br i1 %more, label %body, label %done
body:
  br label %loop
done:
  ret i32 %next
}

; Assembly may ask which threads are with it, whatever its attributes say.
define i32 @keep_assembly(i1 %c) {
  %all = call i32 asm "activemask.b32 $0;", "=r"() nounwind readnone
  br i1 %c, label %some, label %none
some:
  %fewer = call i32 asm "activemask.b32 $0;", "=r"() nounwind readnone
  ret i32 %fewer
none:
  ret i32 %all
}
