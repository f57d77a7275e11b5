; passes: globalopt,instcombine
@table = internal addrspace(1) global [2 x i32] [i32 3, i32 4]
@unread = internal addrspace(3) global [8 x i32] undef
@set_by_host = internal addrspace(1) externally_initialized global i32 1
@exported = addrspace(1) global i32 2
@read_by_host = internal addrspace(1) global i32 0
@escapes = internal addrspace(1) global i32 5
@counter = internal addrspace(1) global i32 0
@tile = internal addrspace(3) global i32 undef

define i32 @folds_and_drops(i64 %i) {
  %x = load i32, ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @table, i64 1)
  %p = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @unread to ptr), i64 %i
  store i32 %x, ptr %p
  ret i32 %x
}

define void @keep_what_others_reach(ptr %out) {
  %a = load i32, ptr addrspace(1) @set_by_host
  store i32 %a, ptr addrspace(1) @read_by_host
  %b = load i32, ptr addrspace(1) @exported
  store i32 %b, ptr addrspace(3) @tile
  store ptr addrspace(1) @escapes, ptr %out
  %c = load i32, ptr addrspace(1) @escapes
  %d = atomicrmw add ptr addrspace(1) @counter, i32 %c monotonic
  %e = load i32, ptr addrspace(1) @counter
  store i32 %e, ptr %out
  ret void
}

define i32 @keep_reader() {
  %x = load i32, ptr addrspace(3) @tile
  ret i32 %x
}

; Rule: the module's assembly may write a variable that it names.
module asm ".func set() { st.global.u32 [named_in_assembly], 7; ret; }"
@named_in_assembly = internal addrspace(1) global i32 0

define i32 @keep_what_assembly_names() {
  %x = load i32, ptr addrspace(1) @named_in_assembly
  ret i32 %x
}
