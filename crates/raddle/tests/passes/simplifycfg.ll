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
