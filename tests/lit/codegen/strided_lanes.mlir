// Under a constant mask, strided lanes move one by one, and the dead ones touch no memory.
// RUN: weft run %s -O0 -e strided 7xi32=5 3 | FileCheck %s
// RUN: weft compile %s -e strided --cpu znver4 -o %t.s && not grep -E 'v.?(gather|scatter)' %t.s
// CHECK:      ( 5, 5, 5, 9 )
// CHECK-NEXT: ( 0, 5, 5, 1, 5, 5, 2 )
func.func @strided(%A: memref<7xi32>, %stride: index) {
  %c0 = arith.constant 0 : index
  %mask = vector.constant_mask [3] : vector<4xi1>
  %steps = arith.constant dense<[0, 1, 2, 3]> : vector<4xindex>
  %strides = vector.broadcast %stride : index to vector<4xindex>
  %offsets = arith.muli %steps, %strides : vector<4xindex>
  %new = arith.constant dense<[0, 1, 2, 9]> : vector<4xi32>
  %old = vector.gather %A[%c0][%offsets], %mask, %new
      : memref<7xi32>, vector<4xindex>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  vector.scatter %A[%c0][%offsets], %mask, %new
      : memref<7xi32>, vector<4xindex>, vector<4xi1>, vector<4xi32>
  %all = vector.load %A[%c0] : memref<7xi32>, vector<7xi32>
  vector.print %old : vector<4xi32>
  vector.print %all : vector<7xi32>
  return
}

// Offsets that are data are left to AVX-512's instruction.
// RUN: weft compile %s -e by_table --cpu znver4 -o %t.s && grep vgather %t.s
func.func @by_table(%A: memref<?xf32>, %offsets: vector<16xi32>) -> vector<16xf32> {
  %c0 = arith.constant 0 : index
  %mask = arith.constant dense<true> : vector<16xi1>
  %zero = arith.constant dense<0.0> : vector<16xf32>
  %x = vector.gather %A[%c0][%offsets], %mask, %zero
      : memref<?xf32>, vector<16xi32>, vector<16xi1>, vector<16xf32> into vector<16xf32>
  return %x : vector<16xf32>
}

// Pixels are loaded a whole register at a time, and permuted.
// RUN: weft compile %root/samples/transpose.mlir -e nhwc_to_nchw 1x8x64x3xf32=0 1x3x8x64xf32=0 \
// RUN:   --cpu znver4 -o %t.s && grep 'vperm[it]2ps' %t.s && not grep vinsertf %t.s

// A short stride under a mask is one load, which skips the gaps and the dead lanes.
// RUN: weft compile %s -e every_third --cpu znver4 -o %t.s && not grep vgather %t.s
// RUN: weft run %s -e every_third 7xi32=5 3 | FileCheck %s --check-prefix=THIRD
// THIRD: ( 5, 5, 5, 9, 9, 9, 9, 9 )
func.func @every_third(%A: memref<7xi32>, %count: index) {
  %c0 = arith.constant 0 : index
  %mask = vector.create_mask %count : vector<8xi1>
  %offsets = arith.constant dense<[0, 3, 6, 9, 12, 15, 18, 21]> : vector<8xindex>
  %nine = arith.constant dense<9> : vector<8xi32>
  %x = vector.gather %A[%c0][%offsets], %mask, %nine
      : memref<7xi32>, vector<8xindex>, vector<8xi1>, vector<8xi32> into vector<8xi32>
  vector.print %x : vector<8xi32>
  return
}
