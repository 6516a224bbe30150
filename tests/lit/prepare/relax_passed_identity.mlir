// The NaN that starts a maxnumf may come from another function, and have either sign.
// RUN: weft opt %s --fp=fast | FileCheck %s
// RUN: weft run %s -e largest =random =0 -O0 > %t.plain
// RUN: weft run %s -e largest =random =0 --verify-each --fp=fast | diff %t.plain -

// CHECK-NOT: {{maxnumf.*nnan}}
func.func @largest(%X: memref<9x100xf32>, %M: memref<100xf32>) {
  %none = arith.constant 0xFFC00000 : f32
  affine.for %j = 0 to 100 {
    affine.store %none, %M[%j] : memref<100xf32>
  }
  func.call @raise(%X, %M) : (memref<9x100xf32>, memref<100xf32>) -> ()
  return
}

func.func @raise(%X: memref<9x100xf32>, %M: memref<100xf32>) {
  affine.for %i = 0 to 9 {
    affine.for %j = 0 to 100 {
      %x = affine.load %X[%i, %j] : memref<9x100xf32>
      %m = affine.load %M[%j] : memref<100xf32>
      %n = arith.maxnumf %x, %m : f32
      affine.store %n, %M[%j] : memref<100xf32>
    }
  }
  return
}
