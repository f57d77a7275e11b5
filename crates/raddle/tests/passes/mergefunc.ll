define i32 @keep_first(i32 %a, i32 %b) {
  %s = add i32 %a, %b
  %t = mul i32 %s, 7
  %u = xor i32 %t, 85
  %v = udiv i32 %u, %b
  %w = sub i32 %v, %a
  %x = shl i32 %w, 3
  %y = or i32 %x, %s
  ret i32 %y
}

define internal i32 @private(i32 %a, i32 %b) {
  %s = add i32 %a, %b
  %t = mul i32 %s, 7
  %u = xor i32 %t, 85
  %v = udiv i32 %u, %b
  %w = sub i32 %v, %a
  %x = shl i32 %w, 3
  %y = or i32 %x, %s
  ret i32 %y
}

; Rule: a function whose address can be seen keeps one of its own.
define i32 @exported(i32 %a, i32 %b) {
  %s = add i32 %a, %b
  %t = mul i32 %s, 7
  %u = xor i32 %t, 85
  %v = udiv i32 %u, %b
  %w = sub i32 %v, %a
  %x = shl i32 %w, 3
  %y = or i32 %x, %s
  ret i32 %y
}

define i32 @keep_other_flags(i32 %a, i32 %b) {
  %s = add nsw i32 %a, %b
  %t = mul i32 %s, 7
  %u = xor i32 %t, 85
  %v = udiv i32 %u, %b
  %w = sub i32 %v, %a
  %x = shl i32 %w, 3
  %y = or i32 %x, %s
  ret i32 %y
}

define weak i32 @keep_weak(i32 %a, i32 %b) {
  %s = add i32 %a, %b
  %t = mul i32 %s, 7
  %u = xor i32 %t, 85
  %v = udiv i32 %u, %b
  %w = sub i32 %v, %a
  %x = shl i32 %w, 3
  %y = or i32 %x, %s
  ret i32 %y
}

define i32 @caller(i32 %a) {
  %x = call i32 @private(i32 %a, i32 3)
  ret i32 %x
}
