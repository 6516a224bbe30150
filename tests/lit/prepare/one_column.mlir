// RUN: weft explain --cpu x86-64-v3 --threads 1 %s -e double | FileCheck %s
// RUN: weft opt --threads 1 %s > %t
// RUN: weft run -O0 %t 50x1xi32=3 1 | FileCheck %s --check-prefix=ONE
// RUN: weft run -O0 %t 50x2xi32=3 1 | FileCheck %s --check-prefix=WIDER
// ONE:   min=6 max=6 sum=300
// WIDER: min=3 max=6 sum=450

// CHECK:      with one column
// CHECK-NEXT: loop %i is vectorised
func.func @double(%A: memref<?x?xi32>, %columns: index) {
  %c0 = arith.constant 0 : index
  %rows = memref.dim %A, %c0 : memref<?x?xi32>
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %columns {
      %x = affine.load %A[%i, %j] : memref<?x?xi32>
      %y = arith.addi %x, %x : i32
      affine.store %y, %A[%i, %j] : memref<?x?xi32>
    }
  }
  return
}
