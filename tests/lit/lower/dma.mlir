// RUN: weft run -O0 --verify-each %s | FileCheck %s
memref.global constant @digits : memref<2x4xi32> = dense<[[0, 1, 2, 3], [4, 5, 6, 7]]>
func.func @main() {
  %zero = arith.constant 0 : index
  %two = arith.constant 2 : index
  %four = arith.constant 4 : index
  %from = memref.get_global @digits : memref<2x4xi32>
  %to = memref.alloca() : memref<4xi32, 1>
  %tag = memref.alloca() : memref<1xi32>

  affine.dma_start %from[0, 1], %to[0], %tag[0], %four, %four, %two
    : memref<2x4xi32>, memref<4xi32, 1>, memref<1xi32>
  affine.dma_wait %tag[0], %four : memref<1xi32>
  %strided = vector.load %to[%zero] : memref<4xi32, 1>, vector<4xi32>
  // CHECK: ( 1, 2, 5, 6 )
  vector.print %strided : vector<4xi32>

  memref.dma_start %from[%zero, %two], %to[%zero], %four, %tag[%zero]
    : memref<2x4xi32>, memref<4xi32, 1>, memref<1xi32>
  memref.dma_wait %tag[%zero], %four : memref<1xi32>
  %across_rows = vector.load %to[%zero] : memref<4xi32, 1>, vector<4xi32>
  // CHECK-NEXT: ( 2, 3, 4, 5 )
  vector.print %across_rows : vector<4xi32>
  return
}
