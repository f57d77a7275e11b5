define i32 @located(i32 %x) !dbg !3 {
  %y = add i32 %x, 1, !dbg !5
  ret i32 %y, !dbg !5
}

define i32 @keep_plain(i32 %x) {
  ret i32 %x
}

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: LineTablesOnly)
!2 = !DIFile(filename: "a.cu", directory: "")
!3 = distinct !DISubprogram(name: "located", file: !2, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !1)
!4 = !DISubroutineType(types: !{})
!5 = !DILocation(line: 2, column: 3, scope: !3)
