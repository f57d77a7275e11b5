; aa: basic-aa,globals-aa
@hidden = internal global i32 0
@counter = internal global i32 0
@taken = internal global i32 0
@exported = global i32 0
@from_host = internal externally_initialized global i32 0
declare void @unknown(ptr)

define void @gives_away() {
  call void @unknown(ptr @taken)
  ret void
}

; alias: no by globals-aa, may, may, may
define void @pointers(ptr %p) {
  store i32 0, ptr %p
  %a = load i32, ptr @hidden
  %b = load i32, ptr @taken
  %c = load i32, ptr @exported
  %d = load i32, ptr @from_host
  ret void
}

define void @counts(ptr %p) {
  %x = load i32, ptr @hidden
  store i32 %x, ptr @counter
  store i32 %x, ptr %p
  ret void
}

define void @counts_further_down(ptr %p) {
  call void @counts(ptr %p)
  ret void
}

define weak void @replaceable() {
  ret void
}

; mod-ref: reads, writes, both, both, both, both
define void @calls(ptr %p) {
  store i32 0, ptr @hidden
  store i32 0, ptr @counter
  call void @counts_further_down(ptr %p)
  call void @gives_away()
  call void @replaceable()
  ret void
}
