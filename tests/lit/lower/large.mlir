// RUN: weft opt --passes=lower-large --verify-each %s | FileCheck %s
// RUN: weft run -O0 --verify-each %s | FileCheck %s --check-prefix=RESULT
// RUN: weft run --fp=strict --verify-each %s | FileCheck %s --check-prefix=RESULT
// RUN: weft explain -e product %s | FileCheck %s --check-prefix=PLAN
#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (k, n)>
#c = affine_map<(m, n, k) -> (m, n)>
#product = {indexing_maps = [#a, #b, #c], iterator_types = ["parallel", "parallel", "reduction"]}
!M = memref<300x300xf32>
!V = vector<300x300xf32>
!K = vector<300x300xi1>

// Its result overwrites its inputs.
// CHECK-LABEL: @product
// CHECK-NOT: vector
// CHECK: return
// PLAN: register tile
func.func @product(%A: !M) {
  %0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f32
  %a = vector.transfer_read %A[%0, %0], %pad : !M, !V
  %big = arith.constant 33554432.0 : f32
  %acc = vector.broadcast %big : f32 to !V
  %r = vector.contract #product %a, %a, %acc : !V, !V into !V
  %d = arith.subf %r, %acc : !V
  vector.transfer_write %d, %A[%0, %0] : !V, !M
  return
}

// A vector that a loop carries is stored and loaded, and the older of two values keeps its own.
// CHECK-LABEL: @fibonacci
// CHECK: vector.store %x
// CHECK: vector.store %y
// CHECK: arith.addi {{.*}} : i32
// CHECK: %[[SUM:.*]] = vector.load
// CHECK: scf.yield %y, %[[SUM]]
!W = vector<33x32xi32>
func.func @fibonacci() -> i32 {
  %ones = arith.constant dense<1> : !W
  %0 = arith.constant 0 : i32
  %1 = arith.constant 1 : i32
  %5 = arith.constant 5 : i32
  %r:2 = scf.for %i = %0 to %5 step %1 iter_args(%x = %ones, %y = %ones) -> (!W, !W) : i32 {
    %sum = arith.addi %x, %y : !W
    scf.yield %y, %sum : !W, !W
  }
  %total = vector.multi_reduction <add>, %r#0, %5 [0, 1] : !W to i32
  return %total : i32
}

// CHECK-LABEL: @masked
// CHECK-NOT: vector
// CHECK: arith.cmpi slt, %d0, %rows
// CHECK: arith.cmpi slt, %d1, %columns
// CHECK-NOT: vector
// CHECK: return
func.func @masked(%A: !M, %i: index, %rows: index, %columns: index, %pad: f32) {
  %mask = vector.create_mask %rows, %columns : !K
  %a = vector.transfer_read %A[%i, %i], %pad, %mask : !M, !V
  vector.mask %mask { vector.transfer_write %a, %A[%i, %i] : !V, !M } : !K
  return
}

// CHECK-LABEL: @left_alone
// CHECK-NOT: affine.for
// CHECK: return
func.func private @left_alone(%tile: vector<32x32xf32>, %row: vector<2048xf32>, %A: !M, %i: index,
                              %pad: f32) {
  %mask = arith.constant dense<true> : !K
  %0 = arith.negf %tile : vector<32x32xf32>
  %1 = arith.negf %row : vector<2048xf32>
  %2 = vector.transfer_read %A[%i, %i], %pad, %mask : !M, !V
  %3 = vector.mask %mask { vector.transfer_read %A[%i, %i], %pad : !M, !V } : !K -> !V
  return
}

// CHECK-LABEL: @by_value
// CHECK-NEXT: arith.addi
func.func private @by_value(%x: !W) -> !W {
  %twice = arith.addi %x, %x : !W
  return %twice : !W
}

func.func @main() {
  %A = memref.alloc() : !M
  %one = arith.constant 1.0 : f32
  linalg.fill ins(%one : f32) outs(%A : !M)
  call @product(%A) : (!M) -> ()
  %corner = affine.load %A[299, 299] : !M
  // As upstream, it adds the accumulator last: added one by one, the terms would all be lost.
  // RESULT: 300
  vector.print %corner : f32
  %total = call @fibonacci() : () -> i32
  // RESULT-NEXT: 8453
  vector.print %total : i32
  return
}
