@table = internal addrspace(4) constant [2 x i32] [i32 1, i32 2]

declare void @llvm.nvvm.barrier0()
declare void @may_exit() memory(none)
declare i32 @llvm.nvvm.shfl.sync.idx.i32(i32, i32, i32, i32)

define void @out_of_both_loops(ptr %p, i32 %x, i1 %c) {
entry:
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %sum, %latch ]
  br label %inner
inner:
  %square = mul i32 %x, %x
  %sum = add i32 %square, %i
  store volatile i32 %sum, ptr %p
  br i1 %c, label %inner, label %latch
latch:
  br i1 %c, label %outer, label %done
done:
  ret void
}

define void @keep_traps_and_loads(ptr %p, i32 %x, i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %body, label %done
body:
  %quotient = udiv i32 1, %x
  %loaded = load i32, ptr %p
  store i32 %quotient, ptr %p
  br label %loop
done:
  ret void
}

define void @loads_that_always_run(ptr %p, i32 %x, i1 %c) {
entry:
  br i1 %c, label %loop, label %done
loop:
  %next = getelementptr i32, ptr %p, i64 1
  %loaded = load i32, ptr %next
  %quotient = udiv i32 %loaded, %x
  %far = getelementptr i32, ptr %p, i64 2
  %i = load i32, ptr %far
  %sum = add i32 %quotient, %i
  %short = trunc i32 %sum to i16
  store i16 %short, ptr %far
  br i1 %c, label %loop, label %done
done:
  ret void
}
define void @what_cannot_fault(ptr %p, i32 %x, i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %body, label %done
body:
  %loaded = load i32, ptr addrspace(4) @table
  %third = sdiv i32 %loaded, 3
  store volatile i32 %third, ptr %p
  br label %loop
done:
  ret void
}
define i32 @sinks_what_only_the_exit_uses(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %square = mul i32 %i, %i
  %result = xor i32 %square, %n
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i32 %result
}
define void @promotes_a_sum(ptr %total, i32 %n, i1 %c) {
entry:
  br i1 %c, label %loop, label %done
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = load i32, ptr %total
  %new = add i32 %old, %i
  store i32 %new, ptr %total
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret void
}
define i32 @keep_a_rare_store_to_unwritten_memory(i64 %k, i1 %c, i1 %d) {
entry:
  %array = alloca [4 x i32]
  br label %loop
loop:
  br i1 %c, label %rare, label %latch
rare:
  store i32 1, ptr %array
  br label %latch
latch:
  br i1 %d, label %loop, label %done
done:
  %at = getelementptr i32, ptr %array, i64 %k
  %result = load i32, ptr %at
  ret i32 %result
}
; The simulator would report a read of unwritten memory that the program does not make.
define i32 @keep_a_rare_load_of_a_stack_slot(i1 %c, i1 %d) {
entry:
  %slot = alloca i32
  br label %loop
loop:
  br i1 %c, label %rare, label %latch
rare:
  %x = load i32, ptr %slot
  br label %latch
latch:
  %y = phi i32 [ 0, %loop ], [ %x, %rare ]
  br i1 %d, label %loop, label %done
done:
  ret i32 %y
}
; A store after the loop would race with other threads on paths that had none. Only the load goes.
define void @leaves_a_rare_store_in_place(ptr %most, i32 %x, i1 %c) {
entry:
  br label %loop
loop:
  %old = load i32, ptr %most
  %more = icmp ugt i32 %x, %old
  br i1 %more, label %rare, label %latch
rare:
  store i32 %x, ptr %most
  br label %latch
latch:
  br i1 %c, label %loop, label %done
done:
  ret void
}

; Rule: a barrier reads and writes all that other threads can see, also through a `restrict` pointer.
define void @keep_around_a_barrier(ptr noalias %p, ptr noalias %q, i1 %c) {
entry:
  br label %loop
loop:
  %loaded = load i32, ptr %p
  store i32 %loaded, ptr %q
  call void @llvm.nvvm.barrier0()
  br i1 %c, label %loop, label %done
done:
  ret void
}
; Rule: a convergent operation neither gains nor loses a control dependence, so it stays in its loop.
define i32 @keep_a_warp_operation(i32 %x, i1 %c) {
entry:
  br label %loop
loop:
  %other = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %x, i32 0, i32 31)
  br i1 %c, label %loop, label %done
done:
  ret i32 %other
}
define void @keep_what_follows_a_call_that_may_not_return(ptr %p, i32 %x, i1 %c) {
entry:
  br label %loop
loop:
  call void @may_exit()
  %quotient = udiv i32 1, %x
  store i32 %quotient, ptr %p
  br i1 %c, label %loop, label %done
done:
  ret void
}
define i32 @keep_what_follows_an_inner_exit(ptr %p, i1 %c, i1 %d) {
entry:
  br label %outer
outer:
  %last = phi i32 [ 0, %entry ], [ %loaded, %latch ]
  br label %inner
inner:
  br i1 %c, label %done, label %more
more:
  br i1 %d, label %inner, label %latch
latch:
  %loaded = load i32, ptr %p
  br label %outer
done:
  ret i32 %last
}
