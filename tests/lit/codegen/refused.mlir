// Valid input that LLVM would crash on, or take minutes over, is refused where it stands.
// RUN: not weft compile %s -O0 -o %t.s 2>&1 | FileCheck %s

func.func @wide(%x: f32) {
  // CHECK: refused.mlir:[[@LINE+1]]:{{[0-9]+}}: error: vector<1000000xf32> is too large to compile
  %v = vector.broadcast %x : f32 to vector<1000000xf32>
  vector.print %v : vector<1000000xf32>
  return
}

func.func @dangling() -> memref<4xf32> {
  %A = memref.alloca() : memref<4xf32>
  // CHECK: refused.mlir:[[@LINE+1]]:3: error: this returns a memref.alloca
  return %A : memref<4xf32>
}

func.func private @llvm.x86.sse.sfence(i32)
func.func @intrinsic(%x: i32) {
  // CHECK: refused.mlir:[[@LINE+1]]:3: error: 'llvm.x86.sse.sfence' cannot be the name of an external symbol
  call @llvm.x86.sse.sfence(%x) : (i32) -> ()
  return
}

// CHECK: refused.mlir:[[@LINE+1]]:1: error: memref<memref<4xf32>> cannot be compiled
func.func @nested(%box: memref<memref<4xf32>>, %A: memref<4xf32>) {
  memref.store %A, %box[] : memref<memref<4xf32>>
  return
}
