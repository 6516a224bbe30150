// Allocas of any size and number, 64-bit subscripts, and memrefs that travel.
// DEFINE: %{run} = weft run %s -O0 -e

// A terabyte of allocas in all, in a loop of each kind.
// RUN: %{run} looped | FileCheck %s --check-prefix=LOOPED
// LOOPED: 49995000
// LOOPED-NEXT: 10000
func.func @looped() -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 10000 : index
  %size = arith.constant 8000000 : index
  %sum = affine.for %i = 0 to %n iter_args(%s = %c0) -> index {
    %A = memref.alloca(%size) : memref<?xindex>
    memref.store %i, %A[%c1] : memref<?xindex>
    %x = memref.load %A[%c1] : memref<?xindex>
    %t = arith.addi %s, %x : index
    affine.yield %t : index
  }
  cf.br ^loop(%c0 : index)
^loop(%j: index):
  %B = memref.alloca() : memref<8000000xindex>
  memref.store %j, %B[%c1] : memref<8000000xindex>
  %y = memref.load %B[%c1] : memref<8000000xindex>
  %next = arith.addi %y, %c1 : index
  %more = arith.cmpi slt, %next, %n : index
  cf.cond_br %more, ^loop(%next : index), ^done
^done:
  return %sum, %next : index, index
}

// An alloca that the next iteration reads is not that iteration's alloca.
// RUN: %{run} carried | FileCheck %s --check-prefix=CARRIED
// CARRIED: 5
func.func @carried() -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %first = memref.alloca() : memref<i32>
  affine.store %zero, %first[] : memref<i32>
  %last = affine.for %i = 0 to 5 iter_args(%old = %first) -> memref<i32> {
    %new = memref.alloca() : memref<i32>
    affine.store %zero, %new[] : memref<i32>
    %x = affine.load %old[] : memref<i32>
    %y = arith.addi %x, %one : i32
    affine.store %y, %new[] : memref<i32>
    affine.yield %new : memref<i32>
  }
  %r = affine.load %last[] : memref<i32>
  return %r : i32
}

// RUN: %{run} aligned | FileCheck %s --check-prefix=ALIGNED
// ALIGNED: {{^0$}}
func.func @aligned() -> index {
  %A = memref.alloca() {alignment = 8192} : memref<3xi8>
  %B = memref.alloc() {alignment = 8192} : memref<3xi8>
  %a = memref.extract_aligned_pointer_as_index %A : memref<3xi8> -> index
  %b = memref.extract_aligned_pointer_as_index %B : memref<3xi8> -> index
  %both = arith.ori %a, %b : index
  %r = affine.apply affine_map<(d0) -> (d0 mod 8192)>(%both)
  memref.dealloc %B : memref<3xi8>
  return %r : index
}

// Only three pages of the 4 GiB are touched.
// RUN: %{run} far 65537 | FileCheck %s --check-prefix=FAR
// RUN: weft run %s -e far 65537 | FileCheck %s --check-prefix=FAR
// FAR: 1
// FAR-NEXT: 2
// FAR-NEXT: 3
func.func @far(%rows: index) -> (i8, i8, i8) {
  %A = memref.alloc(%rows) : memref<?x65536xi8>
  affine.for %i = 0 to 3 {
    %n = affine.apply affine_map<(d0) -> (d0 + 1)>(%i)
    %x = arith.index_cast %n : index to i8
    affine.store %x, %A[%i * 32768, 5] : memref<?x65536xi8>
  }
  %F = memref.collapse_shape %A [[0, 1]] : memref<?x65536xi8> into memref<?xi8>
  %a = affine.load %F[5] : memref<?xi8>
  %b = affine.load %F[2147483653] : memref<?xi8>
  %c = affine.load %F[4294967301] : memref<?xi8>
  memref.dealloc %A : memref<?x65536xi8>
  return %a, %b, %c : i8, i8, i8
}

memref.global "private" @row : memref<6xi32> = dense<[0, 1, 2, 3, 4, 5]>
func.func private @printMemrefI32(memref<*xi32>)

func.func private @erase_rank(%A: memref<?xi32, strided<[?], offset: ?>>) -> memref<*xi32> {
  %U = memref.cast %A : memref<?xi32, strided<[?], offset: ?>> to memref<*xi32>
  return %U : memref<*xi32>
}

// RUN: %{run} views | FileCheck %s --check-prefix=VIEWS
func.func @views() {
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %back = arith.constant -2 : index
  %R = memref.get_global @row : memref<6xi32>
  // Two unranked results are alive at once.
  %odd = memref.subview %R[%c5] [%c3] [%back] : memref<6xi32> to memref<?xi32, strided<[?], offset: ?>>
  %all = memref.cast %R : memref<6xi32> to memref<?xi32, strided<[?], offset: ?>>
  %u = call @erase_rank(%odd) : (memref<?xi32, strided<[?], offset: ?>>) -> memref<*xi32>
  %v = call @erase_rank(%all) : (memref<?xi32, strided<[?], offset: ?>>) -> memref<*xi32>
  // VIEWS: rank = 1 offset = 5 sizes = [3] strides = [-2] data =
  // VIEWS-NEXT: [5,  3,  1]
  call @printMemrefI32(%u) : (memref<*xi32>) -> ()

  %M = memref.expand_shape %R [[0, 1]] output_shape [2, 3] : memref<6xi32> into memref<2x3xi32>
  %T = memref.transpose %M (i, j) -> (j, i) : memref<2x3xi32> to memref<3x2xi32, strided<[1, 3]>>
  %shape = memref.alloca() : memref<2xindex>
  %c2 = arith.constant 2 : index
  affine.store %c3, %shape[0] : memref<2xindex>
  affine.store %c2, %shape[1] : memref<2xindex>
  %S = memref.reshape %v(%shape) : (memref<*xi32>, memref<2xindex>) -> memref<3x2xi32>
  // A copy onto its own source behaves as if through a temporary.
  memref.copy %T, %S : memref<3x2xi32, strided<[1, 3]>> to memref<3x2xi32>
  // VIEWS: [0,  3,  1,  4,  2,  5]
  call @printMemrefI32(%v) : (memref<*xi32>) -> ()

  %A = memref.alloc() : memref<3xi32>
  memref.copy %odd, %A : memref<?xi32, strided<[?], offset: ?>> to memref<3xi32>
  %B = memref.realloc %A : memref<3xi32> to memref<4xi32>
  %nine = arith.constant 9 : i32
  affine.store %nine, %B[3] : memref<4xi32>
  %w = memref.cast %B : memref<4xi32> to memref<*xi32>
  // VIEWS: [5,  4,  3,  9]
  call @printMemrefI32(%w) : (memref<*xi32>) -> ()
  memref.dealloc %w : memref<*xi32>
  return
}

// RUN: %{run} atomics --threads 2 | FileCheck %s --check-prefix=ATOMICS
// ATOMICS: 1700
// ATOMICS-NEXT: 9901
func.func @atomics() -> (i64, i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %count = memref.alloca() : memref<i64>
  %most = memref.alloca() : memref<i64>
  affine.store %zero, %count[] : memref<i64>
  affine.store %zero, %most[] : memref<i64>
  affine.parallel (%i, %j) = (0, 1) to (100, 50) step (1, 3) {
    %old = memref.atomic_rmw addi %one, %count[] : (i64, memref<i64>) -> i64
    %place = affine.apply affine_map<(d0, d1) -> (d0 * 100 + d1 mod 3)>(%i, %j)
    %key = arith.index_cast %place : index to i64
    %seen = memref.generic_atomic_rmw %most[] : memref<i64> {
    ^bb0(%current: i64):
      %larger = arith.maxsi %current, %key : i64
      memref.atomic_yield %larger : i64
    }
  } {weft.threads}
  %a = affine.load %count[] : memref<i64>
  %b = affine.load %most[] : memref<i64>
  return %a, %b : i64, i64
}

// The vectors of a type_cast are the scalars of its source, whatever the length of a row.
// RUN: %{run} type_cast | FileCheck %s --check-prefix=TYPE-CAST
// RUN: weft run %s -e type_cast | FileCheck %s --check-prefix=TYPE-CAST
// TYPE-CAST: ( ( 0, 1, 2 ), ( 3, 4, 5 ) )
// TYPE-CAST-NEXT: ( 0, 1, 2, 7, 8, 9 )
func.func @type_cast() {
  %R = memref.get_global @row : memref<6xi32>
  %M = memref.expand_shape %R [[0, 1]] output_shape [2, 3] : memref<6xi32> into memref<2x3xi32>
  %whole = vector.type_cast %M : memref<2x3xi32> to memref<vector<2x3xi32>>
  %v = memref.load %whole[] : memref<vector<2x3xi32>>
  vector.print %v : vector<2x3xi32>
  %rows = vector.type_cast %M : memref<2x3xi32> to memref<2xvector<3xi32>>
  %new = arith.constant dense<[7, 8, 9]> : vector<3xi32>
  affine.store %new, %rows[1] : memref<2xvector<3xi32>>
  %all = affine.vector_load %R[0] : memref<6xi32>, vector<6xi32>
  vector.print %all : vector<6xi32>
  return
}

// RUN: %{run} undefined | FileCheck %s --check-prefix=UNDEFINED
// UNDEFINED: 7
func.func @undefined() -> i32 {
  %A = ub.poison : memref<4xi32>
  %seven = arith.constant 7 : i32
  affine.store %seven, %A[3] : memref<4xi32>
  %x = affine.load %A[3] : memref<4xi32>
  return %x : i32
}

// Memory that was never written holds some value, so a branch on it goes one way or the other.
// RUN: weft run %s -e unwritten 3xf32=0 1 | grep max=1
func.func @unwritten(%A: memref<?xf32>, %x: f32) {
  %cell = memref.alloca() : memref<i1>
  affine.for %i = 0 to 3 {
    %flag = affine.load %cell[] : memref<i1>
    scf.if %flag {
      affine.store %x, %A[%i] : memref<?xf32>
    } else {
      affine.store %x, %A[0] : memref<?xf32>
    }
  }
  return
}
