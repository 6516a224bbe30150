// Names that C cannot spell, and functions and globals in nested modules.
// RUN: weft run %s -e 'a b.c/é' | FileCheck %s --check-prefix=OUTER
// RUN: weft run %s -e shadowed | FileCheck %s --check-prefix=OUTER
// RUN: weft run %s -e inner | FileCheck %s --check-prefix=INNER
// OUTER: {{^}}1{{$}}
// INNER: {{^}}2{{$}}
module @nested {
  memref.global @g : memref<i32> = dense<2>
  func.func @shadowed() -> i32 {
    %g = memref.get_global @g : memref<i32>
    %x = affine.load %g[] : memref<i32>
    return %x : i32
  }
  func.func @inner() -> i32 {
    %x = call @shadowed() : () -> i32
    return %x : i32
  }
}
memref.global @g : memref<i32> = dense<1>
func.func @shadowed() -> i32 {
  %g = memref.get_global @g : memref<i32>
  %x = affine.load %g[] : memref<i32>
  return %x : i32
}
func.func @"a b.c/é"() -> i32 {
  %x = call @shadowed() : () -> i32
  return %x : i32
}
