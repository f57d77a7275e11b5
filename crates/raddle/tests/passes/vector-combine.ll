define float @one_lane(ptr %p, <4 x float> %v) {
  %x = load <4 x float>, ptr %p, align 16
  store i32 0, ptr %p
  %sum = fadd <4 x float> %x, %v
  %lane = extractelement <4 x float> %sum, i32 2
  ret float %lane
}

define float @keep_a_vector_that_is_needed_whole(ptr %p, <4 x float> %v) {
  %sum = fadd <4 x float> %v, %v
  store <4 x float> %sum, ptr %p
  %lane = extractelement <4 x float> %sum, i32 2
  ret float %lane
}

define float @keep_a_volatile_load(ptr %p) {
  %x = load volatile <4 x float>, ptr %p
  %lane = extractelement <4 x float> %x, i32 2
  ret float %lane
}
