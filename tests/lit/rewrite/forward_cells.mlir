// RUN: weft opt --passes=forward %s | FileCheck %s

// CHECK-LABEL: @set_in_a_branch
// CHECK-NOT:   memref.alloca
// CHECK:       [[LAST:%.*]] = scf.if
// CHECK:       return [[LAST]]
func.func @set_in_a_branch(%c: i1, %x: f32, %y: f32) -> f32 attributes {weft.in_bounds} {
  %t = memref.alloca() : memref<f32>
  affine.store %x, %t[] : memref<f32>
  scf.if %c {
    affine.store %y, %t[] : memref<f32>
  }
  %last = affine.load %t[] : memref<f32>
  return %last : f32
}

// CHECK-LABEL: @set_in_a_loop
// CHECK:       memref.alloca
func.func @set_in_a_loop(%n: index, %x: f32, %y: f32) -> f32 attributes {weft.in_bounds} {
  %t = memref.alloca() : memref<f32>
  affine.store %x, %t[] : memref<f32>
  affine.for %i = 0 to %n {
    affine.store %y, %t[] : memref<f32>
  }
  %last = affine.load %t[] : memref<f32>
  return %last : f32
}
