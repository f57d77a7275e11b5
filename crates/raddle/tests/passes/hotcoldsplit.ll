target triple = "x86_64-unknown-linux-gnu"

declare void @work(i32)
declare ptr @llvm.frameaddress.p0(i32)

define void @complains(i32 %x) {
entry:
  %bad = icmp slt i32 %x, 0
  br i1 %bad, label %fail, label %done
fail:
  call void @work(i32 %x)
  call void @work(i32 0)
  call void @work(i32 1)
  call void @work(i32 2)
  call void @work(i32 3)
  call void @work(i32 4)
  unreachable
done:
  ret void
}

define void @keep_short(i32 %x) {
entry:
  %bad = icmp slt i32 %x, 0
  br i1 %bad, label %fail, label %done
fail:
  call void @work(i32 %x)
  unreachable
done:
  ret void
}

; Rule: what speaks of the frame stays in its function.
define void @keep_frame(i32 %x) {
entry:
  %bad = icmp slt i32 %x, 0
  br i1 %bad, label %fail, label %done
fail:
  %f = call ptr @llvm.frameaddress.p0(i32 0)
  call void @work(i32 0)
  call void @work(i32 1)
  call void @work(i32 2)
  call void @work(i32 3)
  call void @work(i32 4)
  unreachable
done:
  ret void
}
