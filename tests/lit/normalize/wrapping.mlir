// Arithmetic on 64 bits wraps, and a division or a comparison of it sees that.

// RUN: weft run %s -e untagged 8xi32=3 281474976710658 | grep -x 3
func.func @untagged(%A: memref<8xi32>, %x: index) -> i32 {
  %c16 = arith.constant 16 : index
  %up = arith.shli %x, %c16 : index
  %low = arith.shrsi %up, %c16 : index
  %v = memref.load %A[%low] : memref<8xi32>
  return %v : i32
}

// RUN: weft run %s -e hashed | grep -x 5
func.func @hashed() -> i32 {
  %one = arith.constant 1 : index
  %from = arith.constant 400000000 : index
  %to = arith.constant 400000005 : index
  %factor = arith.constant 25214903917 : index
  %buckets = arith.constant 7 : index
  %none = arith.constant 0 : i32
  %table = memref.get_global @table : memref<7xi32>
  %sum = scf.for %i = %from to %to step %one iter_args(%s = %none) -> i32 {
    %hash = arith.muli %i, %factor : index
    %bucket = arith.remui %hash, %buckets : index
    %v = memref.load %table[%bucket] : memref<7xi32>
    %next = arith.addi %s, %v : i32
    scf.yield %next : i32
  }
  return %sum : i32
}
memref.global "private" constant @table : memref<7xi32> = dense<[1, 2, 4, 8, 16, 32, 64]>

// RUN: weft run %s -e overflows 8xi32=0 9223372036854775805 1 | grep sum=5
// RUN: weft run %s -e overflows 8xi32=0 5 1 | grep sum=0
func.func @overflows(%A: memref<8xi32>, %n: index, %x: i32) {
  %zero = arith.constant 0 : index
  affine.for %k = 0 to 8 {
    %positive = arith.cmpi sge, %n, %zero : index
    scf.if %positive {
      %sum = arith.addi %n, %k : index
      %wrapped = arith.cmpi slt, %sum, %zero : index
      scf.if %wrapped {
        memref.store %x, %A[%k] : memref<8xi32>
      }
    }
  }
  return
}
