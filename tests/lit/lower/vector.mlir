// The values that these ops give are tested in tests/python/test_lower_vector.py.
// RUN: weft opt --passes=lower-vector --verify-each %s | FileCheck %s
// RUN: weft opt --passes=lower-vector %s | mlir-opt-22 -o /dev/null

// Rows pass from op to op, and are put together only for the return.
// CHECK-LABEL: @chain
// CHECK-COUNT-2: arith.addf {{.*}} : vector<8xf32>
// CHECK-NOT:     vector.insert
// CHECK-COUNT-2: arith.mulf {{.*}} : vector<8xf32>
// CHECK-COUNT-2: vector.insert
func.func @chain(%a: vector<2x8xf32>) -> vector<2x8xf32> {
  %b = arith.addf %a, %a : vector<2x8xf32>
  %c = arith.mulf %b, %b : vector<2x8xf32>
  return %c : vector<2x8xf32>
}

// CHECK-LABEL: @one_row_stays
// CHECK-NEXT: arith.addf
// CHECK-NEXT: vector.reduction
// CHECK-NEXT: return
func.func @one_row_stays(%a: vector<8xf32>) -> f32 {
  %b = arith.addf %a, %a : vector<8xf32>
  %sum = vector.reduction <add>, %b : vector<8xf32> into f32
  return %sum : f32
}

// CHECK-LABEL: @matmul
// CHECK-NOT:     vector.{{reduction|from_elements|shuffle}}
// CHECK-COUNT-6: arith.mulf {{.*}} : vector<8xf32>
// CHECK-NOT:     arith.mulf
func.func @matmul(%a: vector<2x3xf32>, %b: vector<3x8xf32>, %c: vector<2x8xf32>) -> vector<2x8xf32> {
  %r = vector.contract {
    indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>,
                     affine_map<(i, j, k) -> (i, j)>],
    iterator_types = ["parallel", "parallel", "reduction"]
  } %a, %b, %c : vector<2x3xf32>, vector<3x8xf32> into vector<2x8xf32>
  return %r : vector<2x8xf32>
}

// A transposing read takes the memref's rows, and transposes in registers.
// CHECK-LABEL: @transposed
// CHECK-COUNT-2: vector.transfer_read {{.*}} vector<8xf32>
// CHECK-NOT:     vector.transfer_read
func.func @transposed(%A: memref<?x?xf32>, %i: index, %pad: f32) -> vector<8x2xf32> {
  %r = vector.transfer_read %A[%i, %i], %pad {permutation_map = affine_map<(i, j) -> (j, i)>}
    : memref<?x?xf32>, vector<8x2xf32>
  return %r : vector<8x2xf32>
}

// A block may come before the one that defines its values.
// CHECK-LABEL: @out_of_order
// CHECK-COUNT-2: vector.insert %row
func.func @out_of_order(%row: vector<4xf32>) -> vector<2x4xf32> {
  cf.br ^first
^second:
  %twice = vector.broadcast %flat : vector<4xf32> to vector<2x4xf32>
  return %twice : vector<2x4xf32>
^first:
  %wide = vector.shape_cast %row : vector<4xf32> to vector<1x4xf32>
  %flat = vector.shape_cast %wide : vector<1x4xf32> to vector<4xf32>
  cf.br ^second
}
