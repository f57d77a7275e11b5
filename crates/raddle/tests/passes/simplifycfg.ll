declare void @effect()
declare i32 @llvm.nvvm.vote.ballot.sync(i32, i1)

define i32 @folds_and_merges() {
entry:
  switch i32 2, label %other [ i32 1, label %other  i32 2, label %two ]
other:
  call void @effect()
  br label %done
two:
  br label %done
done:
  %x = phi i32 [ 1, %other ], [ 2, %two ]
  ret i32 %x
}

define i32 @flattens(i1 %c, i32 %x) {
entry:
  %not = xor i1 %c, true
  br i1 %not, label %then, label %done
then:
  %y = add i32 %x, 1
  br label %done
done:
  %z = phi i32 [ %y, %then ], [ %x, %entry ]
  ret i32 %z
}

define void @skips_empty_blocks(i32 %x) {
entry:
  switch i32 %x, label %done [ i32 1, label %empty  i32 2, label %work ]
empty:
  br label %work
work:
  call void @effect()
  br label %done
done:
  ret void
}

define i32 @keep_what_may_trap(i1 %c, ptr %p) {
entry:
  br i1 %c, label %then, label %done
then:
  %y = load i32, ptr %p
  br label %done
done:
  %z = phi i32 [ %y, %then ], [ 0, %entry ]
  ret i32 %z
}

; Running the vote regardless would change which threads take part in it.
define i32 @keep_convergent(i1 %c, i32 %mask) {
entry:
  br i1 %c, label %then, label %done
then:
  %y = call i32 @llvm.nvvm.vote.ballot.sync(i32 %mask, i1 true)
  br label %done
done:
  %z = phi i32 [ %y, %then ], [ 0, %entry ]
  ret i32 %z
}

define void @keep_endless_loop() {
entry:
  br label %forever
forever:
  br label %forever
}

; Once the loop is dead and its phis are gone, the two negations refer to each other.
declare void @use(i1)
define void @negations_in_a_dying_loop(i1 %a, i1 %z, i1 %w) {
E:
  br i1 true, label %A, label %Z0
Z0:
  call void @use(i1 %a)
  br label %A
A:
  %c = phi i1 [false, %E], [%w, %Z0]
  br i1 %c, label %H, label %X
H:
  %p = phi i1 [%a, %A], [%y, %B]
  %x = xor i1 %p, true
  br i1 true, label %H2, label %Z
Z:
  call void @use(i1 %a)
  br label %H2
H2:
  %q = phi i1 [%x, %H], [%z, %Z]
  %y = xor i1 %q, true
  br i1 %y, label %B, label %X
B:
  call void @use(i1 %y)
  br label %H
X:
  ret void
}

; The second condition may be poison where the first fails, so they are joined by a select.
define void @joins_conditions(i32 %x, i32 %y, ptr %p) {
entry:
  %a = icmp slt i32 %x, 10
  br i1 %a, label %second, label %out
second:
  %next = add nsw i32 %y, 1
  %b = icmp sge i32 %next, 20
  br i1 %b, label %also_out, label %then
then:
  store i32 1, ptr %p
  ret void
out:
  ret void
also_out:
  ret void
}

define i32 @joins_phis(i1 %a, i1 %b) {
entry:
  br i1 %a, label %inner, label %other
inner:
  call void @effect()
  br i1 %b, label %work, label %gather
work:
  call void @effect()
  br label %gather
gather:
  %x = phi i32 [ 1, %inner ], [ 2, %work ]
  br label %done
other:
  br label %done
done:
  %y = phi i32 [ %x, %gather ], [ 3, %other ]
  ret i32 %y
}

; Rule: the instruction that stands for two keeps only the flags and the alignment that both had.
define void @shares_code_of_both_arms(i1 %c, ptr %p, i32 %x) {
entry:
  br i1 %c, label %then, label %else
then:
  %a = load i32, ptr %p, align 8
  %b = add nsw nuw i32 %a, %x
  store i32 %b, ptr %p, align 8
  ret void
else:
  %d = load i32, ptr %p, align 4
  %e = add nsw i32 %d, %x
  %f = xor i32 %e, 5
  store i32 %f, ptr %p, align 4
  ret void
}

; Rule: a warp operation in each arm is two operations, of different threads.
define i32 @keep_convergent_in_both_arms(i1 %c, i32 %mask) {
entry:
  br i1 %c, label %then, label %else
then:
  %a = call i32 @llvm.nvvm.vote.ballot.sync(i32 %mask, i1 true)
  br label %done
else:
  %b = call i32 @llvm.nvvm.vote.ballot.sync(i32 %mask, i1 true)
  br label %done
done:
  %z = phi i32 [ %a, %then ], [ %b, %else ]
  ret i32 %z
}

define void @switch_to_range(i8 %x) {
entry:
  switch i8 %x, label %done [ i8 -1, label %work  i8 1, label %work  i8 0, label %work  i8 9, label %done ]
work:
  call void @effect()
  br label %done
done:
  ret void
}

define void @switch_to_bit_test(i32 %x) {
entry:
  switch i32 %x, label %done [ i32 3, label %w  i32 5, label %w  i32 8, label %w  i32 13, label %w  i32 21, label %w ]
w:
  call void @effect()
  br label %done
done:
  ret void
}

define i32 @switch_to_arithmetic(i32 %x) {
entry:
  switch i32 %x, label %other [ i32 2, label %a  i32 3, label %b  i32 4, label %c ]
a:
  ret i32 10
b:
  ret i32 7
c:
  ret i32 4
other:
  ret i32 -1
}

define i32 @switch_to_table(i32 %x) {
entry:
  switch i32 %x, label %other [ i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 3, label %a  i32 4, label %c ]
a:
  ret i32 10
b:
  ret i32 7
c:
  ret i32 1
other:
  ret i32 -1
}

define float @switch_to_selects(i32 %x, float %y) {
entry:
  switch i32 %x, label %never [ i32 2, label %a  i32 30, label %b  i32 400, label %c ]
a:
  ret float %y
b:
  ret float 1.0
c:
  ret float 2.0
never:
  unreachable
}

define void @drops_the_way_to_unreachable(i1 %a, i1 %b, ptr %p) {
entry:
  br i1 %a, label %doomed, label %done
doomed:
  %x = load i1, ptr %p
  br i1 %x, label %never, label %nor
nor:
  br label %never
never:
  unreachable
done:
  ret void
}

declare void @llvm.trap()
define void @keep_trap(i1 %c) {
entry:
  br i1 %c, label %fail, label %done
fail:
  call void @llvm.trap()
  unreachable
done:
  ret void
}

; Each exit keeps its own test, from which the loop passes find how often the loop runs.
define void @keep_loop_exits(i32 %n, i32 %m) {
entry:
  br label %header
header:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  call void @effect()
  %found = icmp eq i32 %i, %m
  br i1 %found, label %done, label %latch
latch:
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %header, label %done
done:
  ret void
}

declare void @handle(i32)
define void @chain_to_switch(i32 %x) {
test0:
  %is0 = icmp eq i32 %x, 0
  br i1 %is0, label %case0, label %test1
case0:
  call void @handle(i32 0)
  br label %done
test1:
  %is1 = icmp eq i32 %x, 3
  br i1 %is1, label %case1, label %test2
case1:
  call void @handle(i32 1)
  br label %done
test2:
  %is2 = icmp eq i32 %x, 6
  br i1 %is2, label %case2, label %test3
case2:
  call void @handle(i32 2)
  br label %done
test3:
  %is3 = icmp eq i32 %x, 9
  br i1 %is3, label %case3, label %test4
case3:
  call void @handle(i32 3)
  br label %done
test4:
  %is4 = icmp eq i32 %x, 12
  br i1 %is4, label %case4, label %test5
case4:
  call void @handle(i32 4)
  br label %done
test5:
  %is5 = icmp eq i32 %x, 15
  br i1 %is5, label %case5, label %test6
case5:
  call void @handle(i32 5)
  br label %done
test6:
  %is6 = icmp eq i32 %x, 18
  br i1 %is6, label %case6, label %test7
case6:
  call void @handle(i32 6)
  br label %done
test7:
  %is7 = icmp eq i32 %x, 21
  br i1 %is7, label %case7, label %done
case7:
  call void @handle(i32 7)
  br label %done
done:
  ret void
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
