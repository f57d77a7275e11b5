declare void @effect()

define { i32, float } @choose(i1 %c, i32 %x) {
  br i1 %c, label %yes, label %no
yes:
  call void @effect()
  ret { i32, float } { i32 1, float 2.0 }
no:
  %pair = insertvalue { i32, float } zeroinitializer, i32 %x, 0
  ret { i32, float } %pair
}

; A constant argument rules out the call of @effect.
define i32 @prunes(i32 %x) {
  %pair = call { i32, float } @choose(i1 false, i32 %x)
  %first = extractvalue { i32, float } %pair, 0
  ret i32 %first
}

define float @joins_returns(i1 %c) {
  %pair = call { i32, float } @choose(i1 %c, i32 7)
  %second = extractvalue { i32, float } %pair, 1
  ret float %second
}

define void @scribble(ptr byval(i32) align 4 %own) {
  store i32 1, ptr %own
  ret void
}
define void @copies_by_value(ptr %p) {
  call void @scribble(ptr byval(i32) align 4 %p)
  ret void
}

define i32 @dies() { unreachable }
define i32 @drops_what_follows() {
  %x = call i32 @dies()
  call void @effect()
  ret i32 %x
}

define void @refuses() noinline { ret void }
define weak void @replaceable() { ret void }
define void @variadic(...) { ret void }
define void @grows_stack(i64 %n) {
  %p = alloca i8, i64 %n
  store volatile i8 0, ptr %p
  ret void
}
define void @keep_calls(i64 %n) {
  call void @refuses()
  call void @replaceable()
  call void (...) @variadic(i32 1)
  call void @grows_stack(i64 %n)
  call void @choose(i32 0)
  ret void
}

declare float @llvm.sin.f32(float)
define float @approximates(float %x) {
  %y = call afn float @llvm.sin.f32(float %x)
  ret float %y
}
define float @applies(ptr %f, float %x) {
  %y = call float %f(float %x)
  ret float %y
}
; The call through %f becomes direct and is inlined in turn, and the sine keeps its flag.
define float @follows_pointers(float %x) {
  %y = call float @applies(ptr @approximates, float %x)
  ret float %y
}

define void @gives_nothing() {
  call void @effect()
  ret void
}
; Numba calls void functions so.
define void @expects_a_result() {
  %unused = call ptr @gives_nothing()
  ret void
}

; Each exists for one call, so @takes_a_tree copies both as they are.
define internal void @leaf() {
  call void @gives_nothing()
  ret void
}
define internal void @keep_for_its_caller() {
  call void @leaf()
  ret void
}
define void @takes_a_tree() {
  call void @keep_for_its_caller()
  ret void
}

; Rule: when an inner loop's back edge goes, its hints do not pass to the loop around it.
define internal void @nest(ptr %p, i1 %again) {
entry:
  br label %outer
outer:
  %stop = load volatile i1, ptr %p
  br i1 %stop, label %done, label %inner
inner:
  store volatile i32 0, ptr %p
  br i1 %again, label %inner, label %outer, !llvm.loop !900
done:
  ret void
}

define void @hints_go_with_their_loop(ptr %p) {
  call void @nest(ptr %p, i1 false)
  ret void
}

!900 = distinct !{!900, !901}
!901 = !{!"llvm.loop.mustprogress"}

; Rule: what is invariant in a by-value argument is not so in the slot that each call fills.
define internal i32 @first_of(ptr byval([2 x i32]) %pair) {
  %first = load i32, ptr %pair, !invariant.load !{}
  ret i32 %first
}

define i32 @a_copy_is_not_invariant(ptr %pair) {
  %first = call i32 @first_of(ptr byval([2 x i32]) %pair)
  ret i32 %first
}
