// The last element is stored as the one byte that it is, under a mask.
// RUN: weft compile %s --cpu znver4 --threads 1 -o %t.s && FileCheck %s < %t.s
// CHECK: vpmovdb {{.*}}mm{{[0-9]+}}, 32({{.*}}) {%k
func.func @quantise(%sums: memref<4x33xi32>, %bytes: memref<4x33xi8>) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %first = vector.constant_mask [1] : vector<16xi1>
  %wide = vector.load %sums[%c0, %c0] : memref<4x33xi32>, vector<16xi32>
  %narrow = arith.trunci %wide : vector<16xi32> to vector<16xi8>
  vector.maskedstore %bytes[%c0, %c32], %first, %narrow
      : memref<4x33xi8>, vector<16xi1>, vector<16xi8>
  return
}
