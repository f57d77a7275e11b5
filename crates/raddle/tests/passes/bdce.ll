define i32 @unread_bits(i32 %x, i32 %y) {
  %high = shl i32 %y, 16
  %packed = xor i32 %x, %high
  %flagged = or i32 %packed, 256
  %sum = add nsw i32 %flagged, %y
  %low = and i32 %sum, 255
  ret i32 %low
}

define i32 @narrow_counter(i32 %step, i32 %n) {
entry:
  %wide = sext i32 %step to i64
  br label %loop
loop:
  %total = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i64 %total, %wide
  %word = trunc i64 %next to i32
  %more = icmp slt i32 %word, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %word
}

define i32 @keep_bits_that_move_down(i64 %x, i64 %y) {
  %sum = add nsw i64 %x, %y
  %signed = ashr i64 %sum, 40
  %word = trunc i64 %signed to i32
  ret i32 %word
}
