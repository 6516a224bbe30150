// Memory and time follow the iterations that run, however far from 0 their bounds are.

// A scratch row gets a copy for each iteration, and no more.
// RUN: weft run %s -e capped =random =random =0 1000000000000 -O0 > %t.plain
// RUN: weft run %s -e capped =random =random =0 1000000000000 --verify-each | diff %t.plain -
func.func @capped(%A: memref<8x4xi32>, %W: memref<16000xi32>, %O: memref<4x16000xi32>, %n: index) {
  affine.for %j = 0 to min affine_map<()[n] -> (n, 4)>()[%n] {
    %T = memref.alloca() : memref<16000xi32>
    affine.for %k = 0 to 16000 {
      %w = affine.load %W[%k] : memref<16000xi32>
      %a = affine.load %A[0, %j] : memref<8x4xi32>
      %s = arith.addi %a, %w : i32
      affine.store %s, %T[%k] : memref<16000xi32>
    }
    affine.for %k = 0 to 16000 {
      %w = affine.load %T[15999 - %k] : memref<16000xi32>
      affine.store %w, %O[%j, %k] : memref<4x16000xi32>
    }
  }
  return
}

// RUN: weft run %s -e slide 1x4xi32=random =random =0 1000000000000 -O0 > %t.plain
// RUN: weft run %s -e slide 1x4xi32=random =random =0 1000000000000 --verify-each | diff %t.plain -
func.func @slide(%A: memref<?x4xi32>, %W: memref<16000xi32>, %O: memref<4x16000xi32>, %lo: index) {
  affine.for %j = max affine_map<()[l] -> (l, 0)>()[%lo] to affine_map<()[l] -> (l + 4)>()[%lo] {
    %T = memref.alloca() : memref<16000xi32>
    affine.for %k = 0 to 16000 {
      %w = affine.load %W[%k] : memref<16000xi32>
      %a = affine.load %A[0, %j - symbol(%lo)] : memref<?x4xi32>
      %s = arith.addi %a, %w : i32
      affine.store %s, %T[%k] : memref<16000xi32>
    }
    affine.for %k = 0 to 16000 {
      %w = affine.load %T[15999 - %k] : memref<16000xi32>
      affine.store %w, %O[%j - symbol(%lo), %k] : memref<4x16000xi32>
    }
  }
  return
}

// RUN: weft run %s -e window =random =random =0 -O0 > %t.plain
// RUN: weft run %s -e window =random =random =0 --verify-each | diff %t.plain -
func.func @window(%A: memref<8x4xi32>, %W: memref<16000xi32>, %O: memref<4x16000xi32>) {
 affine.for %i = 0 to 3 {
  affine.for %j = affine_map<(i) -> (i * 1000000000)>(%i) to affine_map<(i) -> (i * 1000000000 + 4)>(%i) {
    %T = memref.alloca() : memref<16000xi32>
    affine.for %k = 0 to 16000 {
      %w = affine.load %W[%k] : memref<16000xi32>
      %a = affine.load %A[%i, %j - %i * 1000000000] : memref<8x4xi32>
      %s = arith.addi %a, %w : i32
      affine.store %s, %T[%k] : memref<16000xi32>
    }
    affine.for %k = 0 to 16000 {
      %w = affine.load %T[15999 - %k] : memref<16000xi32>
      affine.store %w, %O[%j - %i * 1000000000, %k] : memref<4x16000xi32>
    }
  }
 }
  return
}

// Nor are there partial sums for rows or columns before the first.
// RUN: weft run %s -e far_rows 9x20xi32=random 20xi32=0 20 -O0 > %t.plain
// RUN: weft run %s -e far_rows 9x20xi32=random 20xi32=0 20 --verify-each --tiny-tiles | diff %t.plain -
func.func @far_rows(%A: memref<?x?xi32>, %Y: memref<?xi32>, %m: index) {
  affine.for %i = 100000000000 to 100000000009 {
    affine.for %k = 0 to %m {
      %a = affine.load %A[%i - 100000000000, %k] : memref<?x?xi32>
      %b = affine.load %Y[%k] : memref<?xi32>
      %s = arith.addi %a, %b : i32
      affine.store %s, %Y[%k] : memref<?xi32>
    }
  }
  return
}

// RUN: weft run %s -e far_columns 9x20xi32=random 20xi32=0 9 -O0 > %t.plain
// RUN: weft run %s -e far_columns 9x20xi32=random 20xi32=0 9 --verify-each --tiny-tiles | diff %t.plain -
func.func @far_columns(%A: memref<?x?xi32>, %Y: memref<?xi32>, %n: index) {
  affine.for %i = 0 to %n {
    affine.for %k = 100000000000 to 100000000020 {
      %a = affine.load %A[%i, %k - 100000000000] : memref<?x?xi32>
      %b = affine.load %Y[%k - 100000000000] : memref<?xi32>
      %s = arith.addi %a, %b : i32
      affine.store %s, %Y[%k - 100000000000] : memref<?xi32>
    }
  }
  return
}

// Strips end at the nearest of the upper bounds.
// RUN: weft run %s -e blur =random =0 1000000000000 -O0 > %t.plain
// RUN: weft run %s -e blur =random =0 1000000000000 --verify-each --tiny-tiles | diff %t.plain -
func.func @blur(%In: memref<20x9xi32>, %Out: memref<18x9xi32>, %n: index) {
  %T = memref.alloc() : memref<20x9xi32>
  affine.for %y = 0 to 20 {
    affine.for %x = 0 to 9 {
      %pixel = affine.load %In[%y, %x] : memref<20x9xi32>
      affine.store %pixel, %T[%y, %x] : memref<20x9xi32>
    }
  }
  affine.for %y = 0 to min affine_map<()[n] -> (n, 18)>()[%n] {
    affine.for %x = 0 to 9 {
      %above = affine.load %T[%y, %x] : memref<20x9xi32>
      %below = affine.load %T[%y + 2, %x] : memref<20x9xi32>
      %sum = arith.addi %above, %below : i32
      affine.store %sum, %Out[%y, %x] : memref<18x9xi32>
    }
  }
  memref.dealloc %T : memref<20x9xi32>
  return
}

// An array that is never read says nothing of how long the loop is.
// RUN: weft opt %s | FileCheck %s
// CHECK-LABEL: func.func private @unread_fast(
// CHECK-NOT:   memref.alloca(%
// CHECK:       return
func.func @unread(%A: memref<?x?xf32>, %C: memref<?xf32>, %n: index, %m: index) {
  %z = arith.constant 0.0 : f32
  affine.for %j = 0 to %n {
    %s = affine.for %k = 1 to %m iter_args(%t = %z) -> f32 {
      %a = affine.load %A[%k, %j] : memref<?x?xf32>
      %u = arith.addf %t, %a : f32
      affine.yield %u : f32
    }
    %q = arith.mulf %s, %s : f32
    affine.if affine_set<(j) : (7 - j >= 0)>(%j) {
      affine.store %q, %C[%j] : memref<?xf32>
    }
  }
  return
}
