// Dominance, branches, calls and loops.
// RUN: not weft check %s 2>&1 | FileCheck %s --implicit-check-not=error:

func.func @diamond(%b: i1) -> i32 {
  cf.cond_br %b, ^left, ^join
^left:
  %x = arith.constant 1 : i32
  cf.br ^join
^join:
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'func.return' uses %x where not every path defines it
  return %x : i32
}

// The loop's only entry is its header, which thus dominates the exit.
func.func @loop(%b: i1) -> i32 {
  cf.br ^header
^exit:
  return %x : i32
^header:
  %x = arith.constant 1 : i32
  cf.cond_br %b, ^latch, ^exit
^latch:
  cf.cond_br %b, ^header, ^exit
}

func.func @irreducible(%b: i1) -> i32 {
  cf.cond_br %b, ^one, ^two
^one:
  %x = arith.constant 1 : i32
  cf.br ^two
^two:
  cf.cond_br %b, ^one, ^exit
^exit:
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'func.return' uses %x where not every path defines it
  return %x : i32
}

func.func @mismatches(%a: i32) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'cf.br' needs branch argument 0 to be i64, but it is i32
  cf.br ^next(%a : i32)
^next(%y: i64):
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'func.return' has the wrong number of operands: 1 instead of 0
  return %a : i32
}

func.func @calls(%n: index, %x: f32) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'func.call' refers to @nowhere, which this module does not declare
  call @nowhere() : () -> ()
  // CHECK: :[[@LINE+1]]:{{.*}} error: 'func.call' needs argument 0 to be i32, but it is f32
  call @mismatches(%x) : (f32) -> ()
  %r = scf.for %i = %n to %n step %n iter_args(%acc = %x) -> f32 {
    // CHECK: :[[@LINE+1]]:{{.*}} error: 'scf.yield' needs operand 0 to be f32, but it is index
    scf.yield %i : index
  }
  return
}

// CHECK: :[[@LINE+1]]:{{.*}} error: 'func.func' has no body, so it cannot be public
func.func @external()
