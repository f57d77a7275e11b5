declare i32 @unknown()
declare i32 @llvm.nvvm.shfl.sync.idx.i32(i32, i32, i32, i32)

define void @dead_cycle(ptr %p, i1 %c) {
entry:
  %unused = load i32, ptr %p
  br label %loop
loop:
  %i = phi i32 [ %unused, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  br i1 %c, label %loop, label %done
done:
  ret void
}

define void @keep_effects(ptr %p) {
  %a = load volatile i32, ptr %p
  %b = atomicrmw add ptr %p, i32 1 monotonic
  %c = call i32 @unknown()
  %d = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 0, i32 0, i32 31)
  %e = call i32 asm sideeffect "mov.u32 $0, %clock;", "=r"()
  ret void
}
