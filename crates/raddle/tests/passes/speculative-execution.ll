declare i32 @llvm.nvvm.activemask()

define void @hoists(i1 %c, ptr %p, i64 %i) {
entry:
  br i1 %c, label %then, label %done
then:
  %q = getelementptr i32, ptr %p, i64 %i
  %x = load i32, ptr %q
  %y = add i32 %x, 1
  store i32 %y, ptr %q
  br label %done
done:
  ret void
}

; Rule: a warp operation is never run by threads that would have skipped it. Nor is what may trap.
define i32 @keep_effects(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %done
then:
  %mask = call i32 @llvm.nvvm.activemask()
  %y = udiv i32 100, %x
  %z = add i32 %mask, %y
  br label %done
done:
  %r = phi i32 [ %z, %then ], [ 0, %entry ]
  ret i32 %r
}

define float @keep_costly(i1 %c, float %x) {
entry:
  br i1 %c, label %then, label %done
then:
  %y = fdiv float 1.0, %x
  br label %done
done:
  %r = phi float [ %y, %then ], [ 0.0, %entry ]
  ret float %r
}
