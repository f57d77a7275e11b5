define float @two_products(float %a, float %b, float %c, float %d) {
  %ab = fmul float %a, %b
  %cd = fmul float %c, %d
  %difference = fsub float %ab, %cd
  ret float %difference
}
define double @subtracted_product(double %a, double %b, double %c) {
  %ab = fmul double %a, %b
  %difference = fsub double %c, %ab
  ret double %difference
}
define float @keep_shared_product(float %a, float %b, ptr %p) {
  %ab = fmul float %a, %b
  store float %ab, ptr %p
  %sum = fadd float %ab, %b
  ret float %sum
}
