// RUN: weft opt --passes=lower-parallel --verify-each %s | FileCheck %s
// RUN: weft run -O0 %s | FileCheck %s --check-prefix=RESULT

// CHECK-LABEL: @reductions
// CHECK:      affine.for {{.*}} = max {{.*}} to min {{.*}} step 2 iter_args
// CHECK-NEXT:   affine.for {{.*}} = 0 to 3 iter_args
// CHECK:          arith.addi
// CHECK-NEXT:     arith.maxsi
func.func @reductions(%n: index) -> (index, index) {
  %r:2 = affine.parallel (%i, %j) = (max(1, %n - 9), 0) to (min(%n, 6), 3) step (2, 1)
      reduce ("addi", "maxs") -> (index, index) {
    %x = arith.muli %i, %j : index
    affine.yield %x, %x : index, index
  }
  return %r#0, %r#1 : index, index
}

// The running value is the combiner's first argument.
// CHECK-LABEL: @in_order
// CHECK:      scf.for {{.*}} iter_args
// CHECK-NEXT:   scf.for {{.*}} iter_args
// CHECK-NOT:  scf.reduce
func.func @in_order(%n: index) -> index {
  %one = arith.constant 1 : index
  %ten = arith.constant 10 : index
  %r = scf.parallel (%i, %j) = (%one, %one) to (%n, %n) step (%one, %one) init (%one) -> index {
    %digit = arith.addi %i, %j : index
    scf.reduce(%digit : index) {
    ^bb0(%sofar: index, %next: index):
      %shifted = arith.muli %sofar, %ten : index
      %sum = arith.addi %shifted, %next : index
      scf.reduce.return %sum : index
    }
  }
  return %r : index
}

// CHECK-LABEL: @threads_stay
// CHECK: affine.parallel
func.func @threads_stay() {
  affine.parallel (%i) = (0) to (8) {
  } {weft.threads}
  return
}

// CHECK-LABEL: @main
// CHECK-NOT: scf.forall
func.func @main() {
  %three = arith.constant 3 : index
  %eight = arith.constant 8 : index
  %r:2 = call @reductions(%eight) : (index) -> (index, index)
  %digits = call @in_order(%three) : (index) -> index
  %all = vector.from_elements %r#0, %r#1, %digits : vector<3xindex>
  // RESULT: ( 27, 10, 12334 )
  vector.print %all : vector<3xindex>
  // RESULT-NEXT: 3
  // RESULT-NEXT: 7
  scf.forall (%i) = (%three) to (9) step (4) {
    vector.print %i : index
  }
  return
}
