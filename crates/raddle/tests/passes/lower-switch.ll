define i32 @ranges(i8 %x) {
entry:
  switch i8 %x, label %done [
    i8 -128, label %a  i8 1, label %b  i8 2, label %b  i8 3, label %b  i8 9, label %a  i8 127, label %b
  ]
a:
  br label %done
b:
  br label %done
done:
  %r = phi i32 [ 0, %entry ], [ 1, %a ], [ 2, %b ]
  ret i32 %r
}

define i32 @one_case(i32 %x) {
entry:
  switch i32 %x, label %other [ i32 7, label %seven ]
seven:
  ret i32 1
other:
  ret i32 0
}

define i32 @covers_every_value(i1 %x) {
entry:
  switch i1 %x, label %never [ i1 true, label %yes  i1 false, label %no ]
yes:
  ret i32 1
no:
  ret i32 2
never:
  ret i32 0
}

define i32 @keep_branch(i1 %x) {
entry:
  br i1 %x, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 2
}
