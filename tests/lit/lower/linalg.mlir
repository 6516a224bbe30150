// RUN: weft opt --passes=lower-linalg --verify-each %s | FileCheck %s
// RUN: weft opt --passes=lower-linalg %s | mlir-opt-22 -o /dev/null

// CHECK-LABEL: @matvec
// CHECK:      %[[N:.*]] = memref.dim %A
// CHECK:      affine.for %[[I:m]] = 0 to 8
// CHECK-NEXT:   affine.for %[[K:k]] = 0 to %[[N]]
// CHECK-NEXT:     affine.load %A[%[[I]], %[[K]]]
// CHECK-NEXT:     affine.load %x[%[[K]]]
// CHECK-NEXT:     affine.load %y[%[[I]]]
// CHECK-NEXT:     arith.mulf
// CHECK-NEXT:     arith.addf
// CHECK-NEXT:     affine.store {{.*}}, %y[%[[I]]]
func.func @matvec(%A: memref<8x?xf32>, %x: memref<?xf32>, %y: memref<8xf32>) {
  linalg.matvec ins(%A, %x : memref<8x?xf32>, memref<?xf32>) outs(%y : memref<8xf32>)
  return
}

// A pooling window gives only its shape, so it is never read.
// CHECK-LABEL: @pool
// CHECK:     affine.load %in[%n, %w * 2 + %kw * 3,
// CHECK-NOT: affine.load %window
// CHECK:     arith.maximumf
func.func @pool(%in: memref<1x9x4xf32>, %window: memref<2xf32>, %out: memref<1x3x4xf32>) {
  linalg.pooling_nwc_max {strides = dense<2> : tensor<1xi64>, dilations = dense<3> : tensor<1xi64>}
    ins(%in, %window : memref<1x9x4xf32>, memref<2xf32>) outs(%out : memref<1x3x4xf32>)
  return
}

// CHECK-LABEL: @iota
// CHECK:      affine.for %[[I:.*]] = 0 to 4
// CHECK-NEXT:   affine.apply {{.*}}(%[[I]])
func.func @iota(%out: memref<4xindex>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%out : memref<4xindex>) {
  ^bb0(%old: index):
    %i = linalg.index 0 : index
    %next = affine.apply affine_map<()[s] -> (s + 1)>()[%i]
    linalg.yield %next : index
  }
  return
}

// CHECK-LABEL: func.func private @tiles_fill
// CHECK:         affine.for
// CHECK-LABEL: func.func @tiles(
// CHECK:         scf.for
// CHECK:           call @tiles_fill
func.func @tiles(%A: memref<?xf32>, %n: index, %step: index, %value: f32) {
  scf.for %i = %step to %n step %step {
    %tile = memref.subview %A[0][%i][1] : memref<?xf32> to memref<?xf32, strided<[1]>>
    linalg.fill ins(%value : f32) outs(%tile : memref<?xf32, strided<[1]>>)
  }
  return
}

// CHECK-LABEL: @retired
// CHECK: affine.for %[[I:.*]] = 0 to 2
// CHECK: affine.for %[[J:.*]] = 0 to 3
// CHECK: affine.for %[[K:.*]] = 0 to 4
// CHECK: affine.load %B[%[[J]], %[[K]]]
// CHECK: arith.extsi
// CHECK: arith.subi
func.func @retired(%A: memref<2x4xi8>, %B: memref<3x4xi8>, %C: memref<2x3xi32>) {
  linalg.matmul_transpose_b ins(%A, %B : memref<2x4xi8>, memref<3x4xi8>) outs(%C : memref<2x3xi32>)
  linalg.elemwise_binary {fun = #linalg.binary_fn<sub>}
    ins(%C, %C : memref<2x3xi32>, memref<2x3xi32>) outs(%C : memref<2x3xi32>)
  return
}

// CHECK-LABEL: @booleans
// CHECK:      arith.andi
// CHECK-NEXT: arith.ori
func.func @booleans(%x: memref<4xi1>, %any: memref<i1>) {
  linalg.dot ins(%x, %x : memref<4xi1>, memref<4xi1>) outs(%any : memref<i1>)
  return
}

// CHECK-LABEL: @reversed
// CHECK:      affine.for %[[I:.*]] = 0 to 4
// CHECK-NEXT:   affine.load %in[{{.*}}%[[I]]
func.func @reversed(%in: memref<4xf32>, %out: memref<4xf32>) {
  linalg.map outs(%out : memref<4xf32>) (%old: f32) {
    %i = linalg.index 0 : index
    %x = affine.load %in[3 - %i] : memref<4xf32>
    linalg.yield %x : f32
  }
  return
}
