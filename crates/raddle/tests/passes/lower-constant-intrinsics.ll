; passes: sroa,lower-constant-intrinsics
@table = global [10 x i32] zeroinitializer
@elsewhere = external global [10 x i32]

declare i1 @llvm.is.constant.i32(i32)
declare i64 @llvm.objectsize.i64.p0(ptr, i1, i1, i1)
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define { i1, i1 } @constants(i32 %x) {
  %slot = alloca i32
  store i32 7, ptr %slot
  %seven = load i32, ptr %slot
  %yes = call i1 @llvm.is.constant.i32(i32 %seven)
  %no = call i1 @llvm.is.constant.i32(i32 %x)
  %first = insertvalue { i1, i1 } poison, i1 %yes, 0
  %both = insertvalue { i1, i1 } %first, i1 %no, 1
  ret { i1, i1 } %both
}

define [3 x i64] @sizes(ptr %p) {
  %inside = getelementptr i32, ptr @table, i64 3
  %known = call i64 @llvm.objectsize.i64.p0(ptr %inside, i1 false, i1 false, i1 false)
  %most = call i64 @llvm.objectsize.i64.p0(ptr @elsewhere, i1 false, i1 false, i1 false)
  %least = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 true, i1 false, i1 false)
  %first = insertvalue [3 x i64] poison, i64 %known, 0
  %second = insertvalue [3 x i64] %first, i64 %most, 1
  %all = insertvalue [3 x i64] %second, i64 %least, 2
  ret [3 x i64] %all
}

define i32 @keep_other_intrinsics() {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  ret i32 %thread
}
