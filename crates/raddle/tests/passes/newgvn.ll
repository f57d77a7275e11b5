declare void @use(i32) memory(none)
declare void @use.i1(i1) memory(none)
declare void @use.ptr(ptr) memory(none)
declare i32 @pure(i32) memory(none) willreturn nounwind
declare i32 @reads(ptr) memory(read) willreturn nounwind
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.clock()
declare i32 @llvm.nvvm.activemask()
declare void @llvm.nvvm.barrier0()
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
@tile = internal addrspace(3) global i32 undef
@table = internal constant [4 x i32] [i32 10, i32 20, i32 30, i32 40]

; 1. Identical operations.
define i32 @identical(i32 %x, i32 %y, ptr %p) {
  %a = mul i32 %x, %y
  %b = call i32 @pure(i32 %a)
  %c = call i32 @reads(ptr %p)
  br label %next
next:
  %d = mul i32 %x, %y
  %e = call i32 @pure(i32 %d)
  %f = call i32 @reads(ptr %p)
  %sum = add i32 %e, %f
  ret i32 %sum
}

; 2. Commuted operations.
define i1 @commuted(i32 %x, i32 %y) {
  %a = mul i32 %x, %y
  %b = mul i32 %y, %x
  %c = icmp slt i32 %a, %x
  %d = icmp sgt i32 %x, %b
  %both = and i1 %c, %d
  ret i1 %both
}

; 3. Constants: the flag stays set only because the branch that would clear it is never taken.
define i32 @constants(i1 %again) {
entry:
  br label %loop
loop:
  %flag = phi i32 [ 1, %entry ], [ %next, %latch ]
  %is.set = icmp eq i32 %flag, 1
  br i1 %is.set, label %latch, label %clear
clear:
  br label %latch
latch:
  %next = phi i32 [ %flag, %loop ], [ 0, %clear ]
  br i1 %again, label %loop, label %done
done:
  %result = add i32 %next, 41
  ret i32 %result
}

; 4. Algebraic identities, which show only in classes.
define i32 @identities(i32 %x, i32 %y, i32 %z) {
  %a = mul i32 %y, %z
  %sum = add i32 %x, %a
  %b = mul i32 %z, %y
  %difference = sub i32 %sum, %b
  ret i32 %difference
}

; 5. Equivalent phis, cyclic ones too.
define i32 @cyclic_phis(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %j = phi i32 [ 0, %entry ], [ %j.next, %loop ]
  %k = phi i32 [ 1, %entry ], [ %k.next, %loop ]
  %i.next = add nsw i32 %i, 1
  %j.next = add i32 %j, 1
  %k.next = add i32 %k, 1
  %again = icmp slt i32 %k.next, %n
  br i1 %again, label %loop, label %done
done:
  %zero = sub i32 %i.next, %j.next
  ret i32 %zero
}

; 5. Phi-of-ops.
define i32 @phi_of_ops(i1 %c, i32 %x, i32 %y) {
  br i1 %c, label %yes, label %no
yes:
  %a = mul i32 %x, 3
  br label %join
no:
  %b = mul i32 %y, 3
  br label %join
join:
  %operand = phi i32 [ %x, %yes ], [ %y, %no ]
  %product = phi i32 [ %a, %yes ], [ %b, %no ]
  %again = mul i32 %operand, 3
  ret i32 %again
}

; 6. Loads of one memory state, past a branch and a loop that write elsewhere, and loads of a stored value.
define i32 @loads(ptr %p, i32 %x, i1 %c) {
entry:
  %second = getelementptr i32, ptr %p, i64 1
  %third = getelementptr i32, ptr %p, i64 2
  store i32 %x, ptr %second
  %a = load i32, ptr %p
  br i1 %c, label %loop, label %done
loop:
  store i32 %a, ptr %third
  br i1 %c, label %loop, label %done
done:
  %b = load i32, ptr %p
  %stored = load i32, ptr %second
  %sum = add i32 %b, %stored
  ret i32 %sum
}

define float @other_types(ptr %p, ptr %q, i64 %wide, <4 x float> %lanes) {
  store i64 %wide, ptr %p
  %high = getelementptr i8, ptr %p, i64 4
  %a = load float, ptr %high
  store <4 x float> %lanes, ptr %q
  %third = getelementptr float, ptr %q, i64 2
  %b = load float, ptr %third
  %sum = fadd float %a, %b
  ret float %sum
}

define i8 @part_of_a_load(ptr %p) {
  %whole = load i32, ptr %p
  call void @use(i32 %whole)
  %second = getelementptr i8, ptr %p, i64 1
  %byte = load i8, ptr %second
  ret i8 %byte
}

define i32 @fills_and_copies(ptr %p, i8 %byte, i32 %x) {
  %from = alloca [4 x i32]
  %to = alloca [4 x i32]
  %from.1 = getelementptr i32, ptr %from, i64 1
  %to.1 = getelementptr i32, ptr %to, i64 1
  %to.2 = getelementptr i32, ptr %to, i64 2
  call void @llvm.memset.p0.i64(ptr %from, i8 %byte, i64 16, i1 false)
  store i32 %x, ptr %from.1
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 16, i1 false)
  store i32 0, ptr %from.1
  %stored = load i32, ptr %to.1
  %filled = load i32, ptr %to.2
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr @table, i64 16, i1 false)
  %thirty = load i32, ptr %to.2
  %sum = add i32 %stored, %filled
  %all = add i32 %sum, %thirty
  ret i32 %all
}

define void @idle_stores(ptr %p, ptr %q, i32 %x) {
  %old = load i32, ptr %p
  store i32 %old, ptr %p
  store i32 %x, ptr %q
  store i32 %x, ptr %q
  ret void
}

; 7. Equal addresses by different arithmetic. The steps of the one that stays may now leave the object.
define void @addresses(ptr %p, i64 %i, i64 %j) {
  %row = getelementptr inbounds i32, ptr %p, i64 %i
  %a = getelementptr inbounds i32, ptr %row, i64 %j
  call void @use.ptr(ptr %a)
  %index = add i64 %j, %i
  %b = getelementptr inbounds i32, ptr %p, i64 %index
  call void @use.ptr(ptr %b)
  ret void
}

define i32 @addresses_that_do_not_wrap(ptr %p, i32 %i) {
  %next = add nsw i32 %i, 1
  %a = getelementptr i32, ptr %p, i32 %next
  %x = load i32, ptr %a
  %element = getelementptr i32, ptr %p, i32 %i
  %b = getelementptr i32, ptr %element, i64 1
  %y = load i32, ptr %b
  %sum = add i32 %x, %y
  ret i32 %sum
}

; 8. Cast chains, here through memory.
define i64 @cast_chains(ptr %p, i8 %x) {
  %direct = zext i8 %x to i64
  %half = zext i8 %x to i32
  store i32 %half, ptr %p
  %loaded = load i32, ptr %p
  %chained = sext i32 %loaded to i64
  %zero = xor i64 %direct, %chained
  ret i64 %zero
}

define i32 @branch_equalities(i32 %x, i32 %y, i32 %z) {
  %equal = icmp eq i32 %x, %y
  %less = icmp slt i32 %z, %x
  %both = select i1 %equal, i1 %less, i1 false
  br i1 %both, label %yes, label %no
yes:
  %at.most = icmp sge i32 %y, %z
  call void @use.i1(i1 %at.most)
  %zero = sub i32 %x, %y
  ret i32 %zero
no:
  switch i32 %z, label %other [ i32 6, label %six ]
six:
  %product = mul i32 %z, 7
  ret i32 %product
other:
  ret i32 %z
}

define float @float_equality(float %x) {
  %is.two = fcmp oeq float %x, 2.0
  br i1 %is.two, label %yes, label %no
yes:
  ret float %x
no:
  ret float 0.0
}

; Rule: a merged instruction keeps only the flags and the details of access that both had.
define i32 @common_promises(i32 %x, i32 %y, ptr %p) {
  %a = add nuw nsw i32 %x, %y
  %b = add nsw i32 %y, %x
  %c = load i32, ptr %p, !invariant.load !{}
  %d = load i32, ptr %p
  %product = mul i32 %b, %d
  ret i32 %product
}

; Rule: an identity that looks through a leader does not use the leader's flags. With `nsw`, the result would be %x.
define i32 @flags_of_a_leader(i32 %x) {
  %exact = shl nsw i32 %x, 8
  call void @use(i32 %exact)
  br label %next
next:
  %wraps = shl i32 %x, 8
  %low = ashr i32 %wraps, 8
  ret i32 %low
}

; Rule: phi-of-ops takes each edge's own memory: the load is 7 after the store, not what %first was.
define i32 @translates_memory(ptr %p, i1 %c) {
entry:
  %first = load i32, ptr %p
  br i1 %c, label %writes, label %join
writes:
  store i32 7, ptr %p
  br label %join
join:
  %pointer = phi ptr [ %p, %entry ], [ %p, %writes ]
  %second = load i32, ptr %pointer
  ret i32 %second
}

; Rule: the earliest member in reverse post-order leads, wherever its block stands in the text.
define i32 @earliest_leads(i32 %x) {
entry:
  br label %early
late:
  %b = mul i32 %x, %x
  ret i32 %b
early:
  %a = mul i32 %x, %x
  call void @use(i32 %a)
  br label %late
}

; Rule: a replacement must dominate its use.
define i32 @keep_siblings(i32 %x, i1 %c) {
  br i1 %c, label %yes, label %no
yes:
  %a = mul nsw i32 %x, %x
  ret i32 %a
no:
  %b = mul i32 %x, %x
  ret i32 %b
}

; Rule: what was concluded from an assumption goes with it. While %i is taken for 0, %n seems to be 0 in %equal.
define i32 @keep_once_an_assumption_fails(i32 %n, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %at.least = icmp ule i32 %n, %i
  br i1 %at.least, label %equal, label %latch
equal:
  %is.zero = icmp eq i32 %n, 0
  call void @use.i1(i1 %is.zero)
  ret i32 %n
latch:
  %next = add i32 %i, 1
  br label %loop
}

; Rule: one name on both sides of a back edge is not one value. %previous is the %here of another iteration.
define i32 @keep_across_a_back_edge(ptr %p, i1 %c) {
entry:
  br label %loop
loop:
  %previous = phi ptr [ %p, %entry ], [ %here, %loop ]
  %here = load volatile ptr, ptr %p
  store i32 5, ptr %here
  %value = load i32, ptr %previous
  br i1 %c, label %loop, label %done
done:
  ret i32 %value
}

; A phi has the value of the iteration before, not that of the operation which feeds it.
define i32 @keep_last_iteration(ptr %p, i1 %c) {
entry:
  br label %loop
loop:
  %last = phi i32 [ poison, %entry ], [ %now, %loop ]
  %now = load volatile i32, ptr %p
  %step = sub i32 %now, %last
  br i1 %c, label %loop, label %done
done:
  ret i32 %step
}

; Rule: equal results do not make their operands equal.
define i32 @keep_operands_of_equal_results(i32 %x, i32 %y) {
  %a = and i32 %x, 255
  %b = and i32 %y, 255
  %equal = icmp eq i32 %a, %b
  br i1 %equal, label %yes, label %no
yes:
  %difference = sub i32 %x, %y
  ret i32 %difference
no:
  ret i32 0
}

; Rule: stack slots and volatile, atomic or convergent operations are never merged.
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

; Rule: at a barrier other threads write, also through restrict pointers and to an array that never escapes.
define i32 @keep_across_barriers(ptr noalias %p) {
  %a = load i32, ptr %p
  %b = load i32, ptr addrspace(3) @tile
  call void @llvm.nvvm.barrier0()
  %c = load i32, ptr %p
  %d = load i32, ptr addrspace(3) @tile
  ret i32 %d
}

define i32 @keep_across_writes(ptr %p, ptr %q) {
  %a = load i32, ptr %p
  %b = call i32 @reads(ptr %p)
  store i8 0, ptr %q
  %c = load i32, ptr %p
  %d = call i32 @reads(ptr %p)
  store i8 0, ptr %p
  %wider = load i32, ptr %p
  ret i32 %wider
}

; Equal pointers may belong to different objects, and a float that equals zero may have either sign.
define void @keep_equal_but_distinct(ptr %p, ptr %q, float %x) {
  %same = icmp eq ptr %q, %p
  %zero = fcmp oeq float %x, 0.0
  %both = and i1 %same, %zero
  br i1 %both, label %yes, label %no
yes:
  store float %x, ptr %q
  ret void
no:
  ret void
}

; Without `nsw`, the next index may wrap.
define i32 @keep_addresses_that_wrap(ptr %p, i32 %i) {
  %next = add i32 %i, 1
  %a = getelementptr i32, ptr %p, i32 %next
  %x = load i32, ptr %a
  %element = getelementptr i32, ptr %p, i32 %i
  %b = getelementptr i32, ptr %element, i64 1
  %y = load i32, ptr %b
  ret i32 %y
}

; `undef` may not turn into a value that could be poison.
define i32 @keep_undef(i1 %c, i32 %x) {
entry:
  br i1 %c, label %yes, label %join
yes:
  br label %join
join:
  %either = phi i32 [ undef, %entry ], [ %x, %yes ]
  ret i32 %either
}

; Rule: when an inner loop's back edge goes, its hints do not pass to the loop around it.
define void @hints_go_with_their_loop(ptr %p) {
entry:
  br label %outer
outer:
  %stop = load volatile i1, ptr %p
  br i1 %stop, label %done, label %inner
inner:
  store volatile i32 0, ptr %p
  br i1 false, label %inner, label %outer, !llvm.loop !900
done:
  ret void
}

!900 = distinct !{!900, !901}
!901 = !{!"llvm.loop.mustprogress"}

; Rule: a store that gives memory another type stays, though it changes no bit.
define void @a_store_of_another_type(ptr %p, ptr %q, i32 %bits) {
  store i32 %bits, ptr %p, !tbaa !803
  store i32 %bits, ptr %p, !tbaa !804
  %old = load i32, ptr %q, !tbaa !803
  store i32 %old, ptr %q, !tbaa !804
  ret void
}

!800 = !{!"root"}
!801 = !{!"int", !800, i64 0}
!802 = !{!"float", !800, i64 0}
!803 = !{!801, !801, i64 0}
!804 = !{!802, !802, i64 0}
