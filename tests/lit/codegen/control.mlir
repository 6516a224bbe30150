// RUN: weft run %s -O0 | FileCheck %s --match-full-lines
// RUN: weft run %s | FileCheck %s --match-full-lines

func.func private @pick(%flag: i32) -> i32 {
  %a = arith.constant 10 : i32
  %b = arith.constant 20 : i32
  cf.br ^head
^tail(%x: i32):
  %sum = arith.addi %x, %twice : i32
  return %sum : i32
^head:
  %twice = arith.addi %flag, %flag : i32
  cf.switch %flag : i32, [default: ^tail(%a : i32), 1: ^tail(%b : i32), -2: ^tail(%flag : i32)]
}

func.func private @fibonacci(%n: i32) -> i32 {
  %one = arith.constant 1 : i32
  %is_small = arith.cmpi sle, %n, %one : i32
  %r = scf.if %is_small -> i32 {
    scf.yield %n : i32
  } else {
    %n1 = arith.subi %n, %one : i32
    %n2 = arith.subi %n1, %one : i32
    %a = func.call @fibonacci(%n1) : (i32) -> i32
    %b = func.call @fibonacci(%n2) : (i32) -> i32
    %sum = arith.addi %a, %b : i32
    scf.yield %sum : i32
  }
  return %r : i32
}

func.func private @abs(i32) -> i32

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pick = func.constant @pick : (i32) -> i32
  %fibonacci = func.constant @fibonacci : (i32) -> i32
  %abs = func.constant @abs : (i32) -> i32
  // CHECK: -6
  // CHECK-NEXT: 1
  // CHECK-NEXT: 0
  // CHECK-NEXT: 22
  // CHECK-NEXT: 1
  affine.for %i = -2 to 3 {
    %f = scf.index_switch %i -> (i32) -> i32
    case -1 { scf.yield %abs : (i32) -> i32 }
    case 0 { scf.yield %fibonacci : (i32) -> i32 }
    case 2 { scf.yield %fibonacci : (i32) -> i32 }
    default { scf.yield %pick : (i32) -> i32 }
    %n = arith.index_cast %i : index to i32
    %r = func.call_indirect %f(%n) : (i32) -> i32
    vector.print %r : i32
  }

  // A step past the largest number ends the loop.
  // CHECK-NEXT: 100
  // CHECK-NEXT: 120
  %from = arith.constant 100 : i8
  %to = arith.constant 127 : i8
  %step = arith.constant 20 : i8
  scf.for %i = %from to %to step %step : i8 {
    vector.print %i : i8
  }

  // CHECK-NEXT: ( -3, -2, 2, -2, -1, 1 )
  // CHECK-NEXT: ( 2, 3, 1, 1, 2, 3 )
  affine.for %i = -7 to 8 step 14 {
    %a = affine.apply affine_map<(d0) -> (d0 floordiv 3)>(%i)
    %b = affine.apply affine_map<(d0) -> (d0 ceildiv 3)>(%i)
    %c = affine.apply affine_map<(d0) -> (d0 mod 3)>(%i)
    %d = affine.apply affine_map<(d0) -> (d0 floordiv 4)>(%i)
    %e = affine.apply affine_map<(d0) -> (d0 ceildiv 4)>(%i)
    %f = affine.apply affine_map<(d0) -> (d0 mod 4)>(%i)
    %all = vector.from_elements %a, %b, %c, %d, %e, %f : vector<6xindex>
    %signed = arith.index_cast %all : vector<6xindex> to vector<6xi64>
    vector.print %signed : vector<6xi64>
  }

  // CHECK-NEXT: 128
  %limit = arith.constant 100 : index
  %power = scf.while (%x = %c1) : (index) -> index {
    %more = arith.cmpi slt, %x, %limit : index
    scf.condition(%more) %x : index
  } do {
  ^bb0(%y: index):
    %z = arith.addi %y, %y : index
    scf.yield %z : index
  }
  vector.print %power : index

  // CHECK-NEXT: ( 81, -8, 0, -1, 1 )
  // CHECK-NEXT: ( 81, -8, 0.5, -1, 1 )
  %bases = arith.constant dense<[3, -2, 2, -1, 0]> : vector<5xi32>
  %exponents = arith.constant dense<[4, 3, -1, -3, 0]> : vector<5xi32>
  %whole = math.ipowi %bases, %exponents : vector<5xi32>
  vector.print %whole : vector<5xi32>
  %floats = arith.sitofp %bases : vector<5xi32> to vector<5xf32>
  %real = math.fpowi %floats, %exponents : vector<5xf32>, vector<5xi32>
  vector.print %real : vector<5xf32>

  // CHECK-NEXT: ( 0, 0, 0, 1, 0 )
  // CHECK-NEXT: ( 0, 0, 1, 0, 0 )
  // CHECK-NEXT: ( 0, 6.09756e-05, 6.10352e-05, -2, nan )
  %edges = arith.constant dense<[0.0, 0x03FF, 0x0400, 0xFC00, 0x7E00]> : vector<5xf16>
  %infinite = math.isinf %edges : vector<5xf16>
  vector.print %infinite : vector<5xi1>
  %normal = math.isnormal %edges : vector<5xf16>
  vector.print %normal : vector<5xi1>
  %high = arith.constant dense<2.0> : vector<5xf16>
  %low = arith.negf %high : vector<5xf16>
  %clamped = math.clampf %edges to [%low, %high] : vector<5xf16>
  vector.print %clamped : vector<5xf16>
  return
}
