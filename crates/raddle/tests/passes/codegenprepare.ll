define i32 @by_constants(i32 %x) {
  %a = udiv i32 %x, 7
  %b = sdiv i32 %x, 8
  %c = srem i32 %x, 10
  %d = sdiv exact i32 %x, 12
  %ab = xor i32 %a, %b
  %cd = xor i32 %c, %d
  %r = xor i32 %ab, %cd
  ret i32 %r
}

define i64 @narrow_first(i64 %x, i64 %y) {
  %q = sdiv i64 %x, %y
  ret i64 %q
}

define i64 @only_the_divisor_is_in_doubt(i32 %x, i64 %y) {
  %wide = zext i32 %x to i64
  %r = urem i64 %wide, %y
  ret i64 %r
}

define i64 @keep_a_wide_dividend(i64 %y) {
  %q = udiv i64 1099511627776, %y
  ret i64 %q
}

define i32 @keep_a_narrow_division(i32 %x, i32 %y) {
  %q = sdiv i32 %x, %y
  ret i32 %q
}

define i32 @join_halves(i16 %a, i16 %b) {
  %low = zext i16 %a to i32
  %wide = zext i16 %b to i32
  %high = shl i32 %wide, 16
  %word = or i32 %high, %low
  ret i32 %word
}

define i32 @keep_halves_that_overlap(i16 %a, i16 %b) {
  %low = zext i16 %a to i32
  %wide = zext i16 %b to i32
  %high = shl i32 %wide, 15
  %word = or i32 %high, %low
  ret i32 %word
}
