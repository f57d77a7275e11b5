define i32 @exact(i32 %a, i16 %b) {
  %x = sitofp i32 %a to double
  %y = uitofp i16 %b to double
  %s = fmul double %x, %y
  %t = fsub double %s, 3.0
  %r = fptosi double %t to i32
  ret i32 %r
}

define i32 @keep_rounded(i32 %a, i16 %b) {
  %x = sitofp i32 %a to float
  %y = uitofp i16 %b to float
  %s = fadd float %x, %y
  %t = fsub float %s, 3.0
  %r = fptosi float %t to i32
  ret i32 %r
}

define i32 @keep_fraction(i32 %a, i16 %b) {
  %x = sitofp i32 %a to double
  %y = uitofp i16 %b to double
  %s = fadd double %x, %y
  %t = fsub double %s, 0.5
  %r = fptosi double %t to i32
  ret i32 %r
}

define i1 @compared(i16 %a, i8 %b) {
  %x = sitofp i16 %a to float
  %y = uitofp i8 %b to float
  %less = fcmp ult float %x, %y
  ret i1 %less
}
