// LLVM's quick instruction selector would fold this load of 4 bytes into a blend that reads 16.
// RUN: weft compile %s -O0 --cpu haswell -o %t.s && FileCheck %s < %t.s

// CHECK-LABEL: weft.pick:
// CHECK-NOT:   {{v(blendv|and|andn|or)ps.*\(}}
// CHECK:       vmovss {{.*}}(
// CHECK-NOT:   {{v(blendv|and|andn|or)ps.*\(}}
// CHECK:       .Lfunc_end
func.func @pick(%A: memref<f32>, %x: f32, %y: f32) -> f32 attributes {weft.fallback} {
  %a = affine.load %A[] : memref<f32>
  %less = arith.cmpf olt, %x, %y : f32
  %r = arith.select %less, %a, %y : f32
  return %r : f32
}
