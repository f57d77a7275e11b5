declare void @effect()

define i32 @dead_diamonds(i32 %x, ptr %p) {
entry:
  %loaded = load i32, ptr %p
  %c = icmp sgt i32 %loaded, 0
  br i1 %c, label %left, label %join
left:
  switch i32 %x, label %join [ i32 1, label %inner ]
inner:
  br label %join
join:
  %unused = phi i32 [ 1, %entry ], [ 2, %left ], [ 3, %inner ]
  ret i32 %x
}

define i32 @keep_branches_that_choose(i1 %c, i1 %d) {
entry:
  br i1 %c, label %call, label %next
call:
  call void @effect()
  br label %next
next:
  br i1 %d, label %side, label %join
side:
  br label %join
join:
  %chosen = phi i32 [ 1, %next ], [ 2, %side ]
  ret i32 %chosen
}

define void @keep_a_loop_that_may_not_end(i1 %enter, i1 %again) {
entry:
  br i1 %enter, label %loop, label %done
loop:
  br i1 %again, label %loop, label %done
done:
  ret void
}
