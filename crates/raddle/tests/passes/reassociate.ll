define i32 @constants_and_twins(i32 %x, i32 %y, i32 %z) {
  %a = add nsw i32 %x, 1
  %b = add nsw i32 %a, %y
  %c = add nsw i32 %b, %z
  %d = sub nsw i32 %c, %x
  %e = add nsw i32 %d, 2
  ret i32 %e
}

define void @invariants(ptr %p, i32 %a, i32 %b, float %f, float %g) {
entry:
  br label %loop
loop:
  %i = load i32, ptr %p
  %first = add i32 %i, %a
  %second = sub i32 %first, %b
  %x = sitofp i32 %second to float
  %scaled = fmul reassoc nsz float %x, %f
  %again = fmul reassoc nsz float %scaled, %g
  store float %again, ptr %p
  br label %loop
}

define float @keep_exact_floats(float %x) {
  %a = fadd float %x, 1.0
  %b = fadd reassoc nsz float %a, 2.0
  ret float %b
}

define i32 @keep_what_gains_nothing(i32 %x, i32 %y, i32 %z) {
  %a = add nsw i32 %z, %y
  %b = add nsw i32 %a, %x
  ret i32 %b
}
