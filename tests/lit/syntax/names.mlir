// Values keep their names. Numbers are handed out afresh, and a name is changed only if it clashes.
// RUN: weft opt --passes= %s | FileCheck %s
// CHECK:      %c7 = arith.constant 7 : index
// CHECK-NEXT: %c7_0 = arith.constant 7 : index
// CHECK-NEXT: %0 = arith.addi %c7, %c7_0 : index
// CHECK-NEXT: %a.b$-c = arith.addi %0, %0 : index
// CHECK-NEXT: affine.for %i =
// CHECK:      affine.for %i =
func.func @f() {
  %90 = arith.constant 7 : index
  %c7 = arith.constant 7 : index
  %12 = arith.addi %90, %c7 : index
  %a.b$-c = arith.addi %12, %12#0 : index
  affine.for %i = 0 to 2 {}
  affine.for %i = 0 to 2 {}
  return
}
