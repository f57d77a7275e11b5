; passes: function-attrs,callsite-splitting
declare i32 @together(i32) convergent

define i32 @plain(i32 %x) {
  ret i32 %x
}

define i32 @constant(i1 %c, i32 %a, i32 %b) {
entry:
  br i1 %c, label %side, label %join
side:
  br label %join
join:
  %v = phi i32 [ 0, %side ], [ %a, %entry ]
  %x = call i32 @plain(i32 %v)
  ret i32 %x
}

; Rule: threads that make a convergent call together go on doing so.
define i32 @keep_convergent(i1 %c, i32 %a, i32 %b) {
entry:
  br i1 %c, label %side, label %join
side:
  br label %join
join:
  %v = phi i32 [ 0, %side ], [ %a, %entry ]
  %x = call i32 @together(i32 %v)
  ret i32 %x
}
