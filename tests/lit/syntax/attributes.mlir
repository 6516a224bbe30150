// Attributes in every spelling. Those that weft does not know come out as they went in.
// RUN: weft opt --passes= %s > %t
// RUN: FileCheck %s < %t
// RUN: weft opt --passes= %t | diff %t -
// RUN: mlir-opt-22 --allow-unregistered-dialect %t
#four = 4 : index
#rows = strided<[8, 1], offset: ?>
#here = loc("model.py":3:1)
!scalar = f16
!row = vector<2 x !scalar>

// CHECK-LABEL: @numbers
// CHECK-SAME: t.hex = 255 : i64, t.wraps = -1 : i8, t.unsigned = 18446744073709551615 : ui64
// CHECK-SAME: t.least = -9223372036854775808 : i64, t.point = 1.000000e+00 : f64
// CHECK-SAME: t.bits = 1.000000e+00 : f32, t.infinite = 0xFF800000 : f32
// CHECK-SAME: t.rounds = 9.997559e-02 : f16, t.zero = -0.000000e+00 : f32, t.alias = 4 : index
func.func private @numbers() attributes {
  t.hex = 0xFF, t.wraps = 255 : i8, t.unsigned = 18446744073709551615 : ui64,
  t.least = -9223372036854775808, t.point = 1., t.bits = 0x3F800000 : f32,
  t.infinite = 0xFF800000 : f32, t.rounds = 0.1 : !scalar, t.zero = -0.0 : f32, t.alias = #four}

// CHECK-LABEL: @dense
// CHECK-SAME: t.splat = dense<7> : tensor<2x3xi8>
// CHECK-SAME: t.hex = dense<[1, -2, 3, 4, 171]> : tensor<5xi16>
// CHECK-SAME: t.hex_splat = dense<1.000000e+00> : vector<3xf32>
// CHECK-SAME: t.bits = dense<[true, false, true]> : vector<3xi1>
// CHECK-SAME: t.three_bytes = dense<[1, -1]> : vector<2xi24>
// CHECK-SAME: t.empty = dense<> : tensor<0x3xf32>
// CHECK-SAME: t.complex = dense<[(1.000000e+00,2.000000e+00), (3.000000e+00,4.000000e+00)]>
// CHECK-SAME: t.sparse = dense<{{.}}[0, 5], [6, 0]]> : tensor<2x2xi32>
// CHECK-SAME: t.resource = dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>
func.func private @dense() attributes {
  t.splat = dense<7> : tensor<2x3xi8>,
  t.hex = dense<"0x0100feFF03000400AB00"> : tensor<5xi16>,
  t.hex_splat = dense<"0x0000803F"> : vector<3xf32>,
  t.bits = dense<"0x05"> : vector<3xi1>,
  t.three_bytes = dense<"0x010000FFFFFF"> : vector<2xi24>,
  t.empty = dense<> : tensor<0x3xf32>,
  t.complex = dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<f32>>,
  t.sparse = sparse<[[0, 1], [1, 0]], [5, 6]> : tensor<2x2xi32>,
  t.resource = dense_resource<weights> : tensor<2xf32>}

// CHECK-LABEL: @foreign
// CHECK-SAME: t.dialect = #acme.tile<rows = 4 : index, (a) -> "x>">
// CHECK-SAME: t.type = !acme.handle<vector<2xf16>>, t.tiny = 1.5 : f8E4M3FN, t.wide = i128
// CHECK-SAME: t.floats = array<f32: 1.5>, t.words = dense<["a", "b"]> : tensor<2x!acme.string>
// CHECK-SAME: "t.any key" = {inner = [unit, @a::@b, "\09"]}
func.func private @foreign() attributes {
  t.dialect = #acme.tile<rows = #four, // not part of it
                         (a) -> "x>">,
  t.type = !acme.handle<!row>, t.tiny = 1.5 : f8E4M3FN, t.wide = i128,
  t.floats = array<f32: 1.5>, t.words = dense<["a", "b"]> : tensor<2x!acme.string>,
  "t.any key" = {inner = [unit, @a::@b, "\t"]}}

// CHECK-LABEL: @affine
// CHECK-SAME: affine_map<(d0, d1)[s0] -> (d0 * 2 - d1 + 6, -(d0 floordiv s0), d1 * s0)>
// CHECK-SAME: affine_set<(d0)[s0] : (-d0 + s0 >= 0, d0 - 2 == 0)>
func.func private @affine() attributes {
  t.map = affine_map<(i, j)[n] -> (2 * (i + 3) - j, -(i floordiv n), j * n)>,
  t.set = affine_set<(i)[n] : (i <= n, i == 2)>}

// CHECK:      @located(%A: memref<3x8xvector<2xf16>, strided<[8, 1], offset: ?>>) {
// CHECK-NEXT:   return{{$}}
func.func @located(%A: memref<3x8x!row, #rows, 0> loc(#here)) {
  return loc(callsite("f"(#later) at fused<"x">[#here, unknown]))
} loc("model.py":1:1 to 9:2)
#later = loc(unknown)

{-#
  dialect_resources: { builtin: { weights: "0x040000000000803F00000040" } },
  external_resources: { mlir_reproducer: { pipeline: "builtin.module(cse)", verify_each: true } }
#-}
