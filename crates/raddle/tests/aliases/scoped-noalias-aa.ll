; passes: always-inline,tailcallelim
; alias: no by scoped-noalias-aa, may, no by scoped-noalias-aa
define void @domains(ptr %p, ptr %q) {
  store i32 0, ptr %p, !alias.scope !{!2, !3, !4}
  %all_of_one_domain = load i32, ptr %q, !noalias !{!2, !3}
  %part_of_one = load i32, ptr %q, !noalias !{!2}
  %all_of_the_other = load i32, ptr %q, !noalias !{!4}
  ret void
}

; across: may
define void @declared_in_a_loop(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  call void @llvm.experimental.noalias.scope.decl(metadata !{!2})
  store i32 0, ptr %p, !alias.scope !{!2}
  %x = load i32, ptr %q, !noalias !{!2}
  br label %loop
}

define void @copy(ptr noalias %to, ptr %from) alwaysinline {
  %x = load i32, ptr %from
  store i32 %x, ptr %to
  ret void
}

; `restrict` holds within each call, and not between the two.
; alias: no by scoped-noalias-aa, may, may, may, no by scoped-noalias-aa
define void @two_calls(ptr %p, ptr %q, ptr %r, ptr %s) {
  call void @copy(ptr %p, ptr %q)
  call void @copy(ptr %r, ptr %s)
  ret void
}

define void @forwards(ptr %p, ptr %q) alwaysinline {
  call void @copy(ptr %p, ptr %q)
  ret void
}

; alias: no by scoped-noalias-aa
define void @two_levels(ptr %p, ptr %q) {
  call void @forwards(ptr %p, ptr %q)
  ret void
}

; One iteration may write what the next reads.
; across: may, may, may, may, may
define void @calls_in_a_loop(ptr %p, ptr %q, ptr %r, ptr %s) {
entry:
  br label %loop
loop:
  call void @copy(ptr %p, ptr %q)
  call void @forwards(ptr %r, ptr %s)
  br label %loop
}

; across: may
define void @recursion_made_a_loop(ptr %p, ptr %q) {
  call void @copy(ptr %p, ptr %q)
  call void @recursion_made_a_loop(ptr %q, ptr %p)
  ret void
}

@holder = global ptr null

define void @through_memory(ptr noalias %p) alwaysinline {
  store ptr %p, ptr @holder
  %same = load volatile ptr, ptr @holder
  store i32 0, ptr %p
  %x = load i32, ptr %same
  ret void
}

; The last pair is the one that matters: the loaded pointer is the `restrict` one.
; alias: must, no by scoped-noalias-aa, no by scoped-noalias-aa, may, may
define void @escaped(ptr %p) {
  call void @through_memory(ptr %p)
  ret void
}

!0 = distinct !{!0}
!1 = distinct !{!1, !"named"}
!2 = distinct !{!2, !0}
!3 = distinct !{!3, !0, !"named"}
!4 = !{!"by its name", !1}
