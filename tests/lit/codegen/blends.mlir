// A blend stays a blend: vmaskmov is a very slow store on AMD's cores.
// RUN: weft compile %s --cpu znver3 --threads 1 -o %t.s && FileCheck %s < %t.s
// CHECK-NOT: maskmov
// CHECK:     vblendvps
// CHECK-NOT: maskmov
func.func @replace_large(%x: memref<1024xf32>, %y: memref<1024xf32>, %limit: f32) {
  affine.for %i = 0 to 1024 {
    %new = affine.load %x[%i] : memref<1024xf32>
    %old = affine.load %y[%i] : memref<1024xf32>
    %is_large = arith.cmpf ogt, %old, %limit : f32
    %kept = arith.select %is_large, %new, %old : f32
    affine.store %kept, %y[%i] : memref<1024xf32>
  }
  return
}
