define float @two_products(float %a, float %b, float %c, float %d) {
  %ab = fmul contract float %a, %b
  %cd = fmul contract float %c, %d
  %difference = fsub contract float %ab, %cd
  ret float %difference
}
define double @subtracted_product(double %a, double %b, double %c) {
  %ab = fmul contract double %a, %b
  %difference = fsub contract double %c, %ab
  ret double %difference
}
define float @keep_shared_product(float %a, float %b, ptr %p) {
  %ab = fmul contract float %a, %b
  store float %ab, ptr %p
  %sum = fadd contract float %ab, %b
  ret float %sum
}
define float @keep_what_may_not_fuse(float %a, float %b, float %c) {
  %ab = fmul float %a, %b
  %sum = fadd contract float %ab, %c
  %product = fmul contract float %sum, %b
  %difference = fsub float %product, %c
  ret float %difference
}
