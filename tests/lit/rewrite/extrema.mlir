// RUN: weft opt --verify-each --cpu x86-64-v3 --passes=extrema %s | FileCheck %s
// RUN: weft opt --cpu neoverse-v2 --passes=extrema %s | FileCheck %s --check-prefix=ARM
// ARM-NOT: arith.bitcast
// tests/python/test_streams.py checks the answers.
!V = vector<8xf32>

// CHECK-LABEL: @run
// CHECK:      :3 = affine.for
// CHECK:        arith.maxsi
// CHECK:        arith.minui
// CHECK:        arith.maxui
// CHECK-NOT:  arith.maximumf
func.func @run(%X: memref<64xf32>, %first: !V) -> !V attributes {weft.in_bounds} {
  %most = affine.for %k = 0 to 64 step 8 iter_args(%best = %first) -> !V {
    %x = affine.vector_load %X[%k] : memref<64xf32>, !V
    %next = arith.maximumf %best, %x : !V
    affine.yield %next : !V
  }
  return %most : !V
}

// CHECK-LABEL: @alone
// CHECK-NEXT:  arith.maximumf
// CHECK-NEXT:  arith.minimumf
func.func @alone(%x: !V, %low: !V, %high: !V) -> !V attributes {weft.in_bounds} {
  %raised = arith.maximumf %x, %low : !V
  %clamped = arith.minimumf %raised, %high : !V
  return %clamped : !V
}

// CHECK-LABEL: @careless
// CHECK-NEXT:  arith.maximumf
// CHECK-NEXT:  arith.maximumf
func.func @careless(%x: !V, %y: !V, %z: !V) -> !V attributes {weft.in_bounds} {
  %two = arith.maximumf %x, %y fastmath<nnan, nsz> : !V
  %three = arith.maximumf %two, %z fastmath<nnan, nsz> : !V
  return %three : !V
}
