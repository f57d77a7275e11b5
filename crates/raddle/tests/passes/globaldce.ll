@dead_table = internal global ptr @dead_by_table
@live_table = internal global ptr @keep_by_table

define internal void @dead_by_table() { ret void }
define internal void @dead_cycle() {
  call void @dead_cycle()
  ret void
}
define linkonce_odr void @dead_template() { ret void }
declare void @dead_prototype()

define internal void @keep_by_table() { ret void }
define weak_odr void @keep_instantiation() { ret void }
define ptr @keep_exported() { ret ptr @live_table }
