// RUN: weft opt --verify-each --passes=simplify,raise,outline %s | FileCheck %s

// CHECK-LABEL: @steps_and_conditions
// CHECK:       affine.for %i = 0 to 11 {
// CHECK-NEXT:    affine.if
// CHECK-NEXT:      affine.store %x, %A[%i * 3 + 1]
func.func @steps_and_conditions(%A: memref<?xf32>, %m: index, %x: f32) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c33 = arith.constant 33 : index
  scf.for %i = %c2 to %c33 step %c3 {
    %j = arith.subi %i, %c1 : index
    %inside = arith.cmpi slt, %j, %m : index
    scf.if %inside {
      memref.store %x, %A[%j] : memref<?xf32>
    }
  }
  return
}

// CHECK-LABEL: @narrow_and_proved
// CHECK-NOT:   scf
// CHECK:       affine.store %x, %A[%i + 1]
func.func @narrow_and_proved(%A: memref<?xf32>, %n: i32, %x: f32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 : i32 {
    %next = arith.addi %i, %c1 : i32
    %j = arith.index_cast %next : i32 to index
    memref.store %x, %A[%j] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: func.func private @narrow_and_tested_as_written
// CHECK:       memref.store
// CHECK-LABEL: func.func @narrow_and_tested
// CHECK:       scf.if
// CHECK:         affine.store %x, %A[%i * 2]
// CHECK:       call @narrow_and_tested_as_written
func.func @narrow_and_tested(%A: memref<?xf32>, %n: index, %x: f32) {
  affine.for %i = 0 to %n {
    %narrow = arith.index_cast %i : index to i32
    %twice = arith.addi %narrow, %narrow : i32
    %j = arith.index_cast %twice : i32 to index
    memref.store %x, %A[%j] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: @wraps
// CHECK:       memref.store
func.func @wraps(%A: memref<256xf32>, %x: f32) {
  affine.for %i = 0 to 300 {
    %byte = arith.index_cast %i : index to i8
    %j = arith.index_castui %byte : i8 to index
    memref.store %x, %A[%j] : memref<256xf32>
  }
  return
}

// CHECK-LABEL: func.func private @ragged_nest
// CHECK:       affine.for %j = 0 to %n
// CHECK-NEXT:    affine.store
// CHECK-LABEL: func.func @ragged
// CHECK:       call @ragged_nest
func.func @ragged(%A: memref<?x?xf32>, %lengths: memref<4xindex>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  affine.for %i = 0 to 4 {
    %n = affine.load %lengths[%i] : memref<4xindex>
    scf.for %j = %c0 to %n step %c1 {
      memref.store %x, %A[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

// CHECK-LABEL: @scattered
// CHECK-NOT:   call
// CHECK:       scf.for
func.func @scattered(%A: memref<?xf32>, %places: memref<?xindex>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  affine.for %i = 0 to 4 {
    %n = affine.load %places[%i] : memref<?xindex>
    scf.for %j = %c0 to %n step %c1 {
      %place = memref.load %places[%j] : memref<?xindex>
      memref.store %x, %A[%place] : memref<?xf32>
    }
  }
  return
}

// A single row is better vectorised where it stands.
// CHECK-LABEL: func.func private @gathered_rows_nest
// CHECK:       affine.load %T[{{.*}}%row{{.*}}, %j]
// CHECK-LABEL: func.func @gathered_rows
// CHECK:       affine.for %k = 0 to 64
// CHECK-NEXT:    memref.load
// CHECK:       call @gathered_rows_nest
func.func @gathered_rows(%T: memref<?x128xf32>, %rows: memref<9xindex>, %O: memref<9x128xf32>) {
  affine.for %i = 0 to 9 {
    %row = affine.load %rows[%i] : memref<9xindex>
    affine.for %k = 0 to 64 {
      %x = memref.load %T[%row, %k] : memref<?x128xf32>
      affine.store %x, %O[%i, %k] : memref<9x128xf32>
    }
    affine.for %r = 0 to 9 {
      affine.for %j = 0 to 128 {
        %x = memref.load %T[%row, %j] : memref<?x128xf32>
        affine.store %x, %O[%r, %j] : memref<9x128xf32>
      }
    }
  }
  return
}
