// RUN: split-file %s %t
// RUN: weft opt --passes=lower-layout --verify-each %t/tiled.mlir | FileCheck %s
// RUN: weft run %t/tiled.mlir | FileCheck %s --check-prefix=RESULT
// RUN: not weft opt %t/dynamic.mlir 2>&1 | FileCheck %s --check-prefix=DYNAMIC

// CHECK-LABEL: @iota(%A: memref<2x4xi32>)
// CHECK:         affine.store {{.*}}, %A[%i floordiv 4, %i mod 4]
// CHECK-LABEL: @strided_stays(%A: memref<4xi32, {{#|affine_map}}
// RESULT: ( 0, 1, 2, 3, 4, 5 )
// DYNAMIC: error: the layout of {{.*}} is not strided, so it needs a static shape

//--- tiled.mlir
!tiled = memref<6xi32, affine_map<(i) -> (i floordiv 4, i mod 4)>>
func.func @iota(%A: !tiled) {
  %zero = arith.constant 0 : index
  %n = memref.dim %A, %zero : !tiled
  affine.for %i = 0 to %n {
    %x = arith.index_cast %i : index to i32
    affine.store %x, %A[%i] : !tiled
  }
  return
}

func.func @strided_stays(%A: memref<4xi32, affine_map<(i) -> (2 * i + 1)>>) {
  return
}

func.func @main() {
  %zero = arith.constant 0 : index
  %A = memref.alloc() : !tiled
  %B = memref.alloca() : memref<6xi32>
  call @iota(%A) : (!tiled) -> ()
  memref.copy %A, %B : !tiled to memref<6xi32>
  memref.dealloc %A : !tiled
  %all = vector.load %B[%zero] : memref<6xi32>, vector<6xi32>
  vector.print %all : vector<6xi32>
  return
}

//--- dynamic.mlir
func.func @f(%A: memref<?xi32, affine_map<(i) -> (i floordiv 4, i mod 4)>>) {
  return
}
