// RUN: weft opt --verify-each --passes=lower-complex,guard,split-complex %s > %t.mlir
// RUN: FileCheck %s < %t.mlir
// RUN: mlir-opt-22 --allow-unregistered-dialect %t.mlir -o /dev/null
// RUN: python3 -c "import numpy as np; z = np.random.default_rng(0).normal(size=(2, 5, 203, 2)); \
// RUN:   x, y = z.astype('f4').view('c8')[..., 0]; np.save('%t.x.npy', x); np.save('%t.y.npy', y); \
// RUN:   np.save('%t.none.npy', x[:, :0])"

// DEFINE: %{call} =
// DEFINE: %{run} = weft run %s --fp=strict %{call}
// DEFINE: %{same} = rm -rf %t.plain %t.usual %t.tiny && %{run} -o %t.plain -O0 \
// DEFINE:   && %{run} -o %t.usual && diff -r %t.plain %t.usual \
// DEFINE:   && %{run} -o %t.tiny --threads 2 --tiny-tiles --specialize=none \
// DEFINE:   && diff -r %t.plain %t.tiny
!Z = complex<f32>
!Strided = memref<?x?x!Z, strided<[?, ?], offset: ?>>
!Window = memref<5x200x!Z, strided<[203, 1], offset: ?>>
!Dense = memref<5x203x!Z>

// CHECK-LABEL: func.func private @multiply_fast
// CHECK-SAME:    %X: memref<?x?x2xf32, strided<[?, 2, 1], offset: ?>> {weft.buffer
// CHECK:         affine.load %X[%i, %j, 0]
// CHECK-NEXT:    affine.load %X[%i, %j, 1]
// CHECK-NOT:     complex
// CHECK:         return
// CHECK:       builtin.unrealized_conversion_cast
// REDEFINE: %{call} = -e multiply %t.x.npy %t.y.npy
// RUN: %{same}
// RUN: weft explain %s %{call} | grep 'is vectorised'
// REDEFINE: %{call} = -e multiply %t.none.npy %t.none.npy
// RUN: %{same}
func.func @multiply(%X: !Strided, %Y: !Strided) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.dim %X, %c0 : !Strided
  %n = memref.dim %X, %c1 : !Strided
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %x = affine.load %X[%i, %j] : !Strided
      %y = affine.load %Y[%i, %j] : !Strided
      %z = complex.mul %x, %y : !Z
      affine.store %z, %Y[%i, %j] : !Strided
    }
  }
  return
}

// CHECK-LABEL: func.func private @carried_fast
// CHECK:         affine.for %j = 0 to 203 iter_args({{.*}}) -> (f32, f32, f32, f32)
// CHECK-NOT:     complex
// CHECK:         return
// REDEFINE: %{call} = -e carried %t.x.npy %t.y.npy
// RUN: %{same}
func.func @carried(%X: !Dense, %Y: !Dense) {
  %start = complex.constant [1.0 : f32, -2.0 : f32] : !Z
  affine.for %i = 0 to 5 {
    %ends:2 = affine.for %j = 0 to 203 iter_args(%a = %start, %b = %start) -> (!Z, !Z) {
      %x = affine.if affine_set<(d0) : (d0 - 3 >= 0)>(%j) -> !Z {
        %earlier = affine.load %X[%i, %j - 3] : !Dense
        affine.yield %earlier : !Z
      } else {
        affine.yield %b : !Z
      }
      %re = complex.re %x : !Z
      %im = complex.im %x : !Z
      %is_above = arith.cmpf ogt, %im, %re : f32
      %sum = complex.add %a, %x : !Z
      %next = arith.select %is_above, %sum, %x : !Z
      affine.yield %b, %next : !Z, !Z
    }
    affine.store %ends#0, %Y[%i, 0] : !Dense
    affine.store %ends#1, %Y[%i, 1] : !Dense
  }
  return
}

// A fault must still be reported in the terms of the source.
// CHECK-LABEL: func.func private @checked_fast
// CHECK:         memref.load {{.*}} : memref<5x203xcomplex<f32>>
// CHECK:         affine.store {{.*}} : memref<5x203x2xf32>
// REDEFINE: %{call} = -e checked %t.x.npy %t.y.npy 203xi32=7
// RUN: %{same}
func.func @checked(%X: !Dense, %Y: !Dense, %At: memref<203xi32>) {
  affine.for %j = 0 to 203 {
    %at = affine.load %At[%j] : memref<203xi32>
    %k = arith.index_cast %at : i32 to index
    %c0 = arith.constant 0 : index
    %x = memref.load %X[%c0, %k] : !Dense
    affine.store %x, %Y[0, %j] : !Dense
  }
  return
}

// REDEFINE: %{call} = -e overlapping %t.x.npy 1
// RUN: %{same}
// REDEFINE: %{call} = -e overlapping %t.x.npy 2
// RUN: %{same}
func.func @overlapping(%A: !Dense, %shift: index) {
  %c1 = arith.constant 1 : index
  %x = memref.subview %A[0, %c1] [5, 200] [1, 1] : !Dense to !Window
  %y = memref.subview %A[0, %shift] [5, 200] [1, 1] : !Dense to !Window
  %X = memref.cast %x : !Window to !Strided
  %Y = memref.cast %y : !Window to !Strided
  func.call @multiply(%X, %Y) : (!Strided, !Strided) -> ()
  return
}

// %Y stays whole, for its checked load, yet is the same array as %X: its first store is read.
// REDEFINE: %{call} = -e half_split_in_place %t.x.npy 203xf32=0 203xindex=7
// RUN: %{same}
func.func private @half_split(%X: !Dense, %Y: !Dense, %Seen: memref<203xf32>, %At: memref<203xindex>)
    attributes {no_inline} {
  affine.for %j = 0 to 203 {
    %k = affine.load %At[%j] : memref<203xindex>
    %c1 = arith.constant 1 : index
    %y = memref.load %Y[%c1, %k] : !Dense
    affine.store %y, %Y[0, %j] : !Dense
    %x = affine.load %X[0, %j] : !Dense
    %im = complex.im %x : !Z
    affine.store %im, %Seen[%j] : memref<203xf32>
    %twice = complex.add %y, %y : !Z
    affine.store %twice, %Y[0, %j] : !Dense
  }
  return
}

func.func @half_split_in_place(%A: !Dense, %Seen: memref<203xf32>, %At: memref<203xindex>) {
  func.call @half_split(%A, %A, %Seen, %At) : (!Dense, !Dense, memref<203xf32>, memref<203xindex>) -> ()
  return
}
