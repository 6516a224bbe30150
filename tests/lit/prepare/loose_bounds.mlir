// Bounds that say more than the loops do must cost no memory or time, and reach no further.

// DEFINE: %{call} =
// DEFINE: %{same} = weft run %s %{call} -O0 > %t.plain \
// DEFINE:   && weft run %s %{call} --verify-each | diff %t.plain - \
// DEFINE:   && weft run %s %{call} --verify-each --tiny-tiles --specialize=none | diff %t.plain -

// A scalar gets no copy for the places between the windows...
// REDEFINE: %{call} = -e far_window =random =0
// RUN: %{same}
func.func @far_window(%A: memref<64x4xi32>, %O: memref<64x4xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to 3 {
    affine.for %j = affine_map<(i) -> (i * 100000000000)>(%i) to affine_map<(i) -> (i * 100000000000 + 4)>(%i) {
      %sum = affine.for %k = 0 to 64 iter_args(%s = %zero) -> i32 {
        %a = affine.load %A[%k, %j - %i * 100000000000] : memref<64x4xi32>
        %next = arith.addi %s, %a : i32
        affine.yield %next : i32
      }
      affine.for %k = 0 to 64 {
        %old = affine.load %O[%k, %j - %i * 100000000000] : memref<64x4xi32>
        %new = arith.addi %old, %sum : i32
        affine.store %new, %O[%k, %j - %i * 100000000000] : memref<64x4xi32>
      }
    }
  }
  return
}

// ...nor for those up to a limit that never binds.
// REDEFINE: %{call} = -e far_limit 64x9xi32=random 64x9xi32=0 9 1000000000000
// RUN: %{same}
func.func @far_limit(%A: memref<64x?xi32>, %O: memref<64x?xi32>, %m: index, %n: index) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to %m {
    affine.for %j = 0 to min affine_map<(i)[n] -> (i + 1, n)>(%i)[%n] {
      %sum = affine.for %k = 0 to 64 iter_args(%s = %zero) -> i32 {
        %a = affine.load %A[%k, %j] : memref<64x?xi32>
        %next = arith.addi %s, %a : i32
        affine.yield %next : i32
      }
      affine.for %k = 0 to 64 {
        %old = affine.load %O[%k, %j] : memref<64x?xi32>
        %new = arith.addi %old, %sum : i32
        affine.store %new, %O[%k, %j] : memref<64x?xi32>
      }
    }
  }
  return
}

// What a loop that never runs holds is not written out.
// RUN: weft opt %s --passes=guard,unroll-rows --verify-each -o %t.rows
func.func @never(%X: memref<101x3xi32>, %v: i32) {
  affine.for %r = 0 to 101 {
    affine.for %k = 0 to 3 {
      affine.store %v, %X[%r, %k] : memref<101x3xi32>
    }
    affine.for %none = 0 to 0 {
      affine.for %k = 0 to 1000000000 {
        affine.store %v, %X[%r, 0] : memref<101x3xi32>
      }
    }
  }
  return
}

// The strips of a stencil end at the nearest of the upper bounds.
// REDEFINE: %{call} = -e sweeps =random =0 1000000000000
// RUN: %{same}
func.func @sweeps(%A: memref<40x9xi32>, %B: memref<40x9xi32>, %n: index) {
  affine.for %t = 0 to 5 {
    affine.for %y = 1 to min affine_map<()[n] -> (n, 39)>()[%n] {
      affine.for %x = 0 to 9 {
        %above = affine.load %A[%y - 1, %x] : memref<40x9xi32>
        %below = affine.load %A[%y + 1, %x] : memref<40x9xi32>
        %sum = arith.addi %above, %below : i32
        affine.store %sum, %B[%y, %x] : memref<40x9xi32>
      }
    }
    affine.for %y = 1 to 39 {
      affine.for %x = 0 to 9 {
        %b = affine.load %B[%y, %x] : memref<40x9xi32>
        affine.store %b, %A[%y, %x] : memref<40x9xi32>
      }
    }
  }
  return
}

// Outputs whose windows miss the image need not exist, so Winograd's algorithm must not touch them.
// RUN: weft run %s -e cropped =1 =1 =0 -O0 > %t.plain
// RUN: weft run %s -e cropped =1 =1 =0 --fp=fast --tiny-tiles | diff %t.plain -
func.func @cropped(%I: memref<6x6x8xf32>, %W: memref<3x3x8x8xf32>, %O: memref<6x4x8xf32>) {
  affine.for %y = 0 to 20000 {
    affine.for %x = 0 to 4 {
      affine.for %f = 0 to 8 {
        affine.for %p = 0 to 3 {
          affine.for %q = 0 to 3 {
            affine.for %c = 0 to 8 {
              affine.if affine_set<(y, p) : (5 - y - p >= 0)>(%y, %p) {
                %i = affine.load %I[%y + %p, %x + %q, %c] : memref<6x6x8xf32>
                %w = affine.load %W[%p, %q, %c, %f] : memref<3x3x8x8xf32>
                %o = affine.load %O[%y, %x, %f] : memref<6x4x8xf32>
                %m = arith.mulf %i, %w : f32
                %s = arith.addf %o, %m : f32
                affine.store %s, %O[%y, %x, %f] : memref<6x4x8xf32>
              }
            }
          }
        }
      }
    }
  }
  return
}
