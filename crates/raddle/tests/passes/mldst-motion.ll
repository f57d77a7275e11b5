define void @diamond(i1 %c, ptr %p, i32 %a, i32 %b) {
entry:
  br i1 %c, label %left, label %right
left:
  store i32 %a, ptr %p
  br label %join
right:
  store i32 %b, ptr %p
  br label %join
join:
  ret void
}

define void @keep_volatile(i1 %c, ptr %p, i32 %a, i32 %b) {
entry:
  br i1 %c, label %left, label %right
left:
  store i32 %a, ptr %p
  br label %join
right:
  store volatile i32 %b, ptr %p
  br label %join
join:
  ret void
}
