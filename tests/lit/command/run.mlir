// RUN: weft run %s | FileCheck %s --check-prefix=MAIN
// RUN: weft run -O3 -e main -entry-point-result=i32 - < %s | FileCheck %s --check-prefix=MAIN
// RUN: weft run --O0 --e=main --entry-point-result i32 %s | FileCheck %s --check-prefix=MAIN
// MAIN:      {{^}}-7{{$}}
// MAIN-NEXT: {{^}}8{{$}}
func.func @main() -> i32 {
  %x = arith.constant -7 : i32
  %y = arith.constant 8 : i32
  vector.print %y : i32
  return %x : i32
}

// RUN: weft run %s -e echo -1.5 -inf 255 true -3 18446744073709551615 0.5 1-2i | FileCheck %s --check-prefix=ECHO --match-full-lines
// ECHO:      -1.500000e+00
// ECHO-NEXT: -INF
// ECHO-NEXT: -1
// ECHO-NEXT: 1
// ECHO-NEXT: -3
// ECHO-NEXT: 18446744073709551615
// ECHO-NEXT: 5.000000e-01
// ECHO-NEXT: 1.000000e+00-2.000000e+00i
func.func @echo(%a: f32, %b: f64, %c: i8, %d: i1, %e: i4, %f: ui64, %g: bf16, %h: complex<f32>)
    -> (f32, f64, i8, i1, i4, ui64, bf16, complex<f32>) {
  return %a, %b, %c, %d, %e, %f, %g, %h : f32, f64, i8, i1, i4, ui64, bf16, complex<f32>
}

// Only what may have been written is shown and saved. A bound scalar may be left out.
// RUN: rm -rf %t && weft run %s -e scale =3 2 4xf32=0 -o %t/out | FileCheck %s --check-prefix=SCALE --match-full-lines
// RUN: ls %t/out | count 1
// RUN: weft run %s -e scale -D arg1=1 %t/out/arg2.npy 4xf32=0 | FileCheck %s --check-prefix=SCALE
// RUN: weft run %s -e scale -D T=f64 -D factor=2 4xf64=3 2 4xf64=0 | FileCheck %s --check-prefix=WIDE
// RUN: not weft run %s -e scale -D arg1=2 =3 5 4xf32=0 2>&1 | FileCheck %s --check-prefix=BOUND
// SCALE: arg2: 4xf32 min=6 max=6 sum=24
// WIDE:  arg2: 4xf64 min=6 max=6 sum=24
// BOUND: error: argument 1 (%factor) of @scale is bound to a different value
!T = f32
func.func @scale(%in: memref<4x!T>, %factor: !T, %out: memref<?x!T>) {
  affine.for %i = 0 to 4 {
    %x = affine.load %in[%i] : memref<4x!T>
    %y = arith.mulf %x, %factor : !T
    // RUN: not weft run %s -e scale =3 2 3xf32=0 2>&1 | FileCheck %s --check-prefix=FAULT --strict-whitespace
    // FAULT:      run.mlir:[[@LINE+3]]:5: error:
    // FAULT-NEXT: {{^}}    affine.store
    // FAULT-NEXT: {{^}}    ^
    affine.store %y, %out[%i] : memref<?x!T>
  }
  return
}

// A function that calls itself must not inherit what was bound for the outer call.
// RUN: weft run %s -e factorial -D n=5 | FileCheck %s --check-prefix=FACTORIAL
// RUN: weft run %s -e factorial --specialize=values 5 | FileCheck %s --check-prefix=FACTORIAL
// FACTORIAL: {{^}}120{{$}}
func.func private @factorial(%n: i64) -> i64 {
  %one = arith.constant 1 : i64
  %done = arith.cmpi sle, %n, %one : i64
  %result = scf.if %done -> i64 {
    scf.yield %one : i64
  } else {
    %less = arith.subi %n, %one : i64
    %rest = func.call @factorial(%less) : (i64) -> i64
    %product = arith.muli %n, %rest : i64
    scf.yield %product : i64
  }
  return %result : i64
}

// Nothing runs, so nothing is printed, if a function is missing.
// RUN: not weft run %s -e incomplete 2>&1 | FileCheck %s --check-prefix=MISSING --implicit-check-not=12345
// MISSING: run.mlir:[[@LINE+1]]:1: error: the external function @absent is not defined
func.func private @absent()
func.func @incomplete() {
  %x = arith.constant 12345 : i32
  vector.print %x : i32
  call @absent() : () -> ()
  return
}

// RUN: weft run %s -e root 27 | FileCheck %s --check-prefix=LIBM
// LIBM: 3.000000e+00
func.func private @cbrtf(f32) -> f32
func.func @root(%x: f32) -> f32 {
  %y = call @cbrtf(%x) : (f32) -> f32
  return %y : f32
}
