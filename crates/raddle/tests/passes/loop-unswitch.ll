; Threads that leave do so before the first barrier, just as they did.
define void @a_trivial_exit(ptr %p, i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %done, label %latch
latch:
  call void @llvm.nvvm.barrier0()
  %more = load volatile i1, ptr %p
  br i1 %more, label %loop, label %done
done:
  ret void
}

define ptx_kernel void @a_uniform_condition(ptr %p, i32 %n) {
entry:
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %c = icmp ult i32 %block, %n
  br label %start
start:
  br label %loop
loop:
  %k = phi i32 [ 0, %start ], [ %next_k, %latch ]
  call void @llvm.nvvm.barrier0()
  br i1 %c, label %then, label %latch
then:
  store volatile i32 1, ptr %p
  br label %latch
latch:
  %next_k = add i32 %k, 1
  %more = icmp ne i32 %next_k, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Rule: a loop with a barrier is never unswitched on a condition that may diverge, however it came to.
define ptx_kernel void @keep_a_condition_on_the_thread(ptr %p, i32 %n) {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %c = icmp ult i32 %tid, %n
  br label %start
start:
  br label %loop
loop:
  %k = phi i32 [ 0, %start ], [ %next_k, %latch ]
  call void @llvm.nvvm.barrier0()
  br i1 %c, label %then, label %latch
then:
  store volatile i32 1, ptr %p
  br label %latch
latch:
  %next_k = add i32 %k, 1
  %more = icmp ne i32 %next_k, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define ptx_kernel void @keep_a_phi_after_a_divergent_branch(ptr %p, i32 %n) {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %low = icmp ult i32 %tid, %n
  br i1 %low, label %side, label %join
side:
  br label %join
join:
  %c = phi i1 [ true, %side ], [ false, %entry ]
  br label %start
start:
  br label %loop
loop:
  %k = phi i32 [ 0, %start ], [ %next_k, %latch ]
  call void @llvm.nvvm.barrier0()
  br i1 %c, label %then, label %latch
then:
  store volatile i32 1, ptr %p
  br label %latch
latch:
  %next_k = add i32 %k, 1
  %more = icmp ne i32 %next_k, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define ptx_kernel void @keep_a_value_from_a_loop_that_threads_leave_apart(ptr %p, i32 %n) {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %count
count:
  %i = phi i32 [ 0, %entry ], [ %next, %count ]
  %c = icmp ult i32 %i, %n
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %tid
  br i1 %again, label %count, label %counted
counted:
  br label %start
start:
  br label %loop
loop:
  %k = phi i32 [ 0, %start ], [ %next_k, %latch ]
  call void @llvm.nvvm.barrier0()
  br i1 %c, label %then, label %latch
then:
  store volatile i32 1, ptr %p
  br label %latch
latch:
  %next_k = add i32 %k, 1
  %more = icmp ne i32 %next_k, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

declare void @llvm.nvvm.barrier0()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
