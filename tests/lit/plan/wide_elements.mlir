// An element may be wider than any register.
// RUN: weft run %s | grep -x 3
!row = vector<2x8xi32>
func.func @main() -> i32 {
  %A = memref.alloc() : memref<40x40x!row>
  %B = memref.alloc() : memref<40x40x!row>
  %three = arith.constant dense<3> : !row
  affine.store %three, %A[5, 7] : memref<40x40x!row>
  affine.for %i = 0 to 40 {
    affine.for %j = 0 to 40 {
      %x = affine.load %A[%j, %i] : memref<40x40x!row>
      affine.store %x, %B[%i, %j] : memref<40x40x!row>
    }
  }
  %moved = affine.load %B[7, 5] : memref<40x40x!row>
  %lane = vector.extract %moved[1, 2] : i32 from !row
  return %lane : i32
}
