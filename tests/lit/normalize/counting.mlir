// Loops that are spelled without a `for` reach one, unless their counter may wrap.
// RUN: weft opt --passes=simplify,structure,cells,raise --verify-each %s | FileCheck %s

// CHECK-LABEL: func.func @up(
// CHECK-NOT:   scf.
// CHECK:       affine.for %i = 0 to %{{[a-z0-9_]+}} {
// CHECK-NEXT:  affine.store %{{.*}}, %A[%i]
// RUN: weft run %s -e up 9xi32=0 1 5 | grep -x 5
// RUN: weft run %s -e up 9xi32=0 1 -3 | grep -x 0
func.func @up(%A: memref<9xi32>, %x: i32, %n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %end = scf.while (%i = %zero) : (i32) -> i32 {
    %more = arith.cmpi sgt, %n, %i : i32
    scf.condition(%more) %i : i32
  } do {
  ^bb0(%i: i32):
    %at = arith.index_cast %i : i32 to index
    memref.store %x, %A[%at] : memref<9xi32>
    %next = arith.addi %i, %one : i32
    scf.yield %next : i32
  }
  return %end : i32
}

// The counter passes the largest number unless the limit is well below it.
// CHECK-LABEL: func.func @wrapping(
// CHECK:       scf.if
// CHECK-NOT:   scf.while
// CHECK:       call @wrapping_as_written
// RUN: weft run %s -e wrapping 70 | grep -x 2
// RUN: weft run %s -e wrapping 120 | grep -x 23
func.func @wrapping(%n: i8) -> i32 {
  %step = arith.constant 50 : i8
  %none = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %start = arith.constant 0 : i8
  %r:2 = scf.while (%i = %start, %trips = %none) : (i8, i32) -> (i8, i32) {
    %more = arith.cmpi slt, %i, %n : i8
    scf.condition(%more) %i, %trips : i8, i32
  } do {
  ^bb0(%i: i8, %trips: i32):
    %next = arith.addi %i, %step : i8
    %count = arith.addi %trips, %one : i32
    scf.yield %next, %count : i8, i32
  }
  return %r#1 : i32
}

// The body runs once even if the first test fails.
// CHECK-LABEL: func.func @body_first(
// CHECK:       affine.for
// RUN: weft run %s -e body_first 9xi32=0 1 8 | grep sum=5
// RUN: weft run %s -e body_first 9xi32=0 1 0 | grep sum=1
func.func @body_first(%A: memref<9xi32>, %x: i32, %from: index) {
  %zero = arith.constant 0 : index
  %two = arith.constant 2 : index
  %end = scf.while (%i = %from) : (index) -> index {
    memref.store %x, %A[%i] : memref<9xi32>
    %next = arith.subi %i, %two : index
    %more = arith.cmpi sge, %next, %zero : index
    scf.condition(%more) %next : index
  } do {
  ^bb0(%i: index):
    scf.yield %i : index
  }
  return
}

// The limit moves.
// CHECK-LABEL: func.func @closing_in(
// CHECK:       scf.while
// RUN: weft run %s -e closing_in 9 | grep -x 5
func.func @closing_in(%n: index) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %r:2 = scf.while (%i = %zero, %j = %n) : (index, index) -> (index, index) {
    %more = arith.cmpi slt, %i, %j : index
    scf.condition(%more) %i, %j : index, index
  } do {
  ^bb0(%i: index, %j: index):
    %up = arith.addi %i, %one : index
    %down = arith.subi %j, %one : index
    scf.yield %up, %down : index, index
  }
  return %r#0 : index
}

// CHECK-LABEL: func.func @variables(
// CHECK-NOT:   memref<1xindex>
// CHECK:       affine.for %i = 0 to 3 {
// CHECK:       affine.for %j = 0 to 3 {
// CHECK-NEXT:  affine.store %x, %A[%i * 3 + %j]
// RUN: weft run %s -e variables 9xi32=0 1 | grep -x 9
func.func @variables(%A: memref<9xi32>, %x: i32) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %place = memref.alloca() : memref<1xindex>
  affine.store %zero, %place[0] : memref<1xindex>
  affine.for %i = 0 to 3 {
    affine.for %j = 0 to 3 {
      %p = affine.load %place[0] : memref<1xindex>
      memref.store %x, %A[%p] : memref<9xi32>
      %next = arith.addi %p, %one : index
      affine.store %next, %place[0] : memref<1xindex>
    }
  }
  %end = affine.load %place[0] : memref<1xindex>
  return %end : index
}

// Another function may write the cell.
// CHECK-LABEL: func.func @shared_variable(
// CHECK:       memref.alloca
func.func private @ask(memref<index>)
func.func @shared_variable(%A: memref<9xi32>, %x: i32) {
  %place = memref.alloca() : memref<index>
  func.call @ask(%place) : (memref<index>) -> ()
  %p = memref.load %place[] : memref<index>
  memref.store %x, %A[%p] : memref<9xi32>
  return
}

// A stride that grows is no counter.
// CHECK-LABEL: func.func @triangle(
// CHECK:       iter_args
// RUN: weft run %s -e triangle 5 | grep -x 10
func.func @triangle(%n: index) -> index {
  %zero = arith.constant 0 : index
  %sum = affine.for %i = 0 to %n iter_args(%s = %zero) -> index {
    %next = arith.addi %s, %i : index
    affine.yield %next : index
  }
  return %sum : index
}

// CHECK-LABEL: func.func @branches(
// CHECK-NOT:   {{ cf}}.
// CHECK:       affine.for %i = 0 to %n
// CHECK:       affine.for %j = 0 to {{.*}}(%i)
// CHECK:       scf.if
// CHECK-NOT:   {{ cf}}.
// CHECK:       return
// RUN: weft run %s -e branches 9xi32=2 4 | grep -x 12
func.func @branches(%A: memref<9xi32>, %n: index) -> i32 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %none = arith.constant 0 : i32
  cf.br ^rows(%zero, %none : index, i32)
^rows(%i: index, %outer: i32):
  %done = arith.cmpi sge, %i, %n : index
  cf.cond_br %done, ^exit, ^columns(%zero, %outer : index, i32)
^columns(%j: index, %sum: i32):
  %more = arith.cmpi slt, %j, %i : index
  cf.cond_br %more, ^test, ^next_row
^test:
  %a = memref.load %A[%j] : memref<9xi32>
  %counts = arith.cmpi sgt, %a, %none : i32
  cf.cond_br %counts, ^add, ^next_column(%sum : i32)
^add:
  %b = memref.load %A[%i] : memref<9xi32>
  %added = arith.addi %sum, %b : i32
  cf.br ^next_column(%added : i32)
^next_column(%kept: i32):
  %right = arith.addi %j, %one : index
  cf.br ^columns(%right, %kept : index, i32)
^next_row:
  %below = arith.addi %i, %one : index
  cf.br ^rows(%below, %sum : index, i32)
^never:
  cf.br ^test
^exit:
  return %outer : i32
}

// A loop with two exits stays.
// CHECK-LABEL: func.func @search(
// CHECK:       cf.cond_br
// CHECK:       cf.cond_br
// RUN: weft run %s -e search 9xi32=2 2 | grep -x 0
// RUN: weft run %s -e search 9xi32=2 3 | grep -x 9
func.func @search(%A: memref<9xi32>, %x: i32) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %n = arith.constant 9 : index
  cf.br ^head(%zero : index)
^head(%i: index):
  %more = arith.cmpi slt, %i, %n : index
  cf.cond_br %more, ^body, ^exit
^body:
  %a = memref.load %A[%i] : memref<9xi32>
  %found = arith.cmpi eq, %a, %x : i32
  %next = arith.addi %i, %one : index
  cf.cond_br %found, ^exit, ^head(%next : index)
^exit:
  return %i : index
}

// CHECK-LABEL: func.func @asserted(
// CHECK-NOT:   cf.assert
// CHECK:       memref.alloca
// CHECK-NOT:   memref.dealloc
// CHECK:       call @asserted_as_written
// RUN: weft run %s -e asserted 9xi32=1 9 | grep sum=18
// RUN: not weft run %s -e asserted 9xi32=1 8 2>&1 | grep 'too few'
func.func @asserted(%A: memref<9xi32>, %n: i32) {
  %from = arith.constant 0 : i32
  %to = arith.constant 9 : i32
  %one = arith.constant 1 : i32
  scf.for unsigned %i = %from to %to step %one : i32 {
    %ok = arith.cmpi slt, %i, %n : i32
    cf.assert %ok, "too few"
    %at = arith.index_cast %i : i32 to index
    memref.alloca_scope {
      %T = memref.alloc() : memref<9xi32>
      %a = memref.load %A[%at] : memref<9xi32>
      memref.store %a, %T[%at] : memref<9xi32>
      %t = memref.load %T[%at] : memref<9xi32>
      %b = arith.addi %a, %t : i32
      memref.store %b, %A[%at] : memref<9xi32>
      memref.dealloc %T : memref<9xi32>
    }
  }
  return
}

// A narrow counter is compared with a wide limit, which it may never reach.
// CHECK-LABEL: func.func @widened(
// CHECK-NOT:   scf.while
// CHECK:       call @widened_as_written
// RUN: weft run %s -e widened 100 | grep -x 100
// RUN: weft run %s -e widened 200 | grep -x -- -128
func.func @widened(%n: index) -> i8 {
  %zero = arith.constant 0 : i8
  %one = arith.constant 1 : i8
  %end = scf.while (%i = %zero) : (i8) -> i8 {
    %wide = arith.index_cast %i : i8 to index
    %more = arith.cmpi ult, %wide, %n : index
    scf.condition(%more) %i : i8
  } do {
  ^bb0(%i: i8):
    %next = arith.addi %i, %one : i8
    scf.yield %next : i8
  }
  return %end : i8
}
