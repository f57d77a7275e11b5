; passes: loop-vectorize

define void @pairs(ptr %to, ptr %from, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr half, ptr %from, i64 %i
  %x = load half, ptr %p
  %y = fadd half %x, %x
  %q = getelementptr half, ptr %to, i64 %i
  store half %y, ptr %q
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Rule: addresses in different spaces are never compared.
define void @keep_two_spaces(ptr addrspace(3) %to, ptr %from, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr half, ptr %from, i64 %i
  %x = load half, ptr %p
  %y = fadd half %x, %x
  %q = getelementptr half, ptr addrspace(3) %to, i64 %i
  store half %y, ptr addrspace(3) %q
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
