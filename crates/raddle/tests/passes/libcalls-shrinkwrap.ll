target triple = "x86_64-unknown-linux-gnu"

declare double @sqrt(double)
declare float @expf(float)

define void @unused(double %x, float %y) {
  %root = call double @sqrt(double %x)
  %power = call float @expf(float %y)
  ret void
}

define double @keep_used(double %x) {
  %root = call double @sqrt(double %x)
  ret double %root
}
