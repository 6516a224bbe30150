// RUN: weft opt --verify-each --passes=unswitch %s | FileCheck %s
#both = affine_set<(row, column) : (row >= 1, column >= 1)>

// The copies agree on the row, but not on the column.
// CHECK-LABEL: @padded
// CHECK:         affine.for %column
// CHECK:           affine.if {{.*}}(%row)
// CHECK-NEXT:        affine.for
// CHECK-NEXT:          affine.if {{.*}}(%column)
// CHECK-NEXT:            affine.load
// CHECK:           } else {
// CHECK:             affine.for
// CHECK-NEXT:          arith.addf %{{.*}}, %zero
func.func @padded(%A: memref<8x8x8xf32>, %B: memref<8x8xf32>, %zero: f32) {
  affine.for %row = 0 to 8 {
    affine.for %column = 0 to 8 {
      %sum = affine.for %c = 0 to 8 iter_args(%old = %zero) -> f32 {
        %x = affine.if #both(%row, %column) -> f32 {
          %pixel = affine.load %A[%row - 1, %column - 1, %c] : memref<8x8x8xf32>
          affine.yield %pixel : f32
        } else {
          affine.yield %zero : f32
        }
        %new = arith.addf %old, %x : f32
        affine.yield %new : f32
      }
      affine.store %sum, %B[%row, %column] : memref<8x8xf32>
    } {weft.unroll = 4}
  }
  return
}

// CHECK-LABEL: @changes_every_step
// CHECK-COUNT-1: arith.addf
// CHECK-NOT:     arith.addf
func.func @changes_every_step(%B: memref<8xf32>, %zero: f32, %one: f32) {
  affine.for %i = 0 to 8 {
    %sum = affine.for %c = 0 to 8 iter_args(%old = %zero) -> f32 {
      %x = affine.if #both(%c, %c) -> f32 {
        affine.yield %one : f32
      } else {
        affine.yield %zero : f32
      }
      %new = arith.addf %old, %x : f32
      affine.yield %new : f32
    }
    affine.store %sum, %B[%i] : memref<8xf32>
  } {weft.unroll = 4}
  return
}
