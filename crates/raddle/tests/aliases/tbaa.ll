; aa: basic-aa,tbaa
; alias: no by tbaa, may, may, may, may
define void @scalars(ptr %p, ptr %q) {
  store i32 0, ptr %p, !tbaa !10
  %float = load float, ptr %q, !tbaa !11
  %int = load i32, ptr %q, !tbaa !10
  %char = load i8, ptr %q, !tbaa !12
  %untagged = load float, ptr %q
  %foreign = load float, ptr %q, !tbaa !17
  ret void
}

; alias: no by tbaa, may, may, no by tbaa, no by tbaa
define void @fields(ptr %p, ptr %q) {
  store i32 0, ptr %p, !tbaa !13
  %other_field = load i32, ptr %q, !tbaa !14
  %any_int = load i32, ptr %q, !tbaa !10
  %same_field_further_in = load i32, ptr %q, !tbaa !15
  %other_field_further_in = load i32, ptr %q, !tbaa !16
  %other_struct = load i32, ptr %q, !tbaa !18
  ret void
}

; alias: must
define void @the_address_comes_first(ptr %p) {
  store i32 0, ptr %p, !tbaa !10
  %x = load float, ptr %p, !tbaa !11
  ret void
}

; mod-ref: both, both
define void @a_copy_has_no_type(ptr %p, ptr %q, ptr %r) {
  store i32 0, ptr %r, !tbaa !10
  store float 0.0, ptr %r, !tbaa !11
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 4, i1 false), !tbaa !11
  ret void
}

!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"pair", !2, i64 0, !2, i64 4}
!5 = !{!"outer", !3, i64 0, !4, i64 4}
!6 = !{!"another root"}
!7 = !{!"float", !6, i64 0}
!8 = !{!"another pair", !2, i64 0, !2, i64 4}
!10 = !{!2, !2, i64 0}
!11 = !{!3, !3, i64 0}
!12 = !{!1, !1, i64 0}
!13 = !{!4, !2, i64 0}
!14 = !{!4, !2, i64 4}
!15 = !{!5, !2, i64 4}
!16 = !{!5, !2, i64 8}
!17 = !{!7, !7, i64 0}
!18 = !{!8, !2, i64 0}
