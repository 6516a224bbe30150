// C += A B with narrow operands and wide sums.
!Bytes = memref<?x?xi8>
!Words = memref<?x?xi32>
!Halves = memref<?x?xbf16>
!Floats = memref<?x?xf32>

func.func @matmul_i8(%A: !Bytes, %B: !Bytes, %C: !Words) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %M = memref.dim %C, %c0 : !Words
  %N = memref.dim %C, %c1 : !Words
  %K = memref.dim %A, %c1 : !Bytes
  affine.for %i = 0 to %M {
    affine.for %j = 0 to %N {
      affine.for %k = 0 to %K {
        %a = affine.load %A[%i, %k] : !Bytes
        %b = affine.load %B[%k, %j] : !Bytes
        %old = affine.load %C[%i, %j] : !Words
        %wide_a = arith.extsi %a : i8 to i32
        %wide_b = arith.extsi %b : i8 to i32
        %product = arith.muli %wide_a, %wide_b : i32
        %new = arith.addi %old, %product : i32
        affine.store %new, %C[%i, %j] : !Words
      }
    }
  }
  return
}

// ARGS:   A=integers(low, high, (m, k)), B=integers(low, high, (k, n)), C=(m, n)
// EXPECT: C += (A.astype(float) @ B).astype(int)
// CASE:   m=5, n=17, k=7, low=-128, high=128
// CASE:   m=13, n=33, k=64, low=-128, high=-127
// CASE:   m=101, n=83, k=1031, low=-128, high=128

func.func @matmul_bf16(%A: !Halves, %B: !Halves, %C: !Floats) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %M = memref.dim %C, %c0 : !Floats
  %N = memref.dim %C, %c1 : !Floats
  %K = memref.dim %A, %c1 : !Halves
  affine.for %i = 0 to %M {
    affine.for %j = 0 to %N {
      affine.for %k = 0 to %K {
        %a = affine.load %A[%i, %k] : !Halves
        %b = affine.load %B[%k, %j] : !Halves
        %old = affine.load %C[%i, %j] : !Floats
        %wide_a = arith.extf %a : bf16 to f32
        %wide_b = arith.extf %b : bf16 to f32
        %product = arith.mulf %wide_a, %wide_b : f32
        %new = arith.addf %old, %product : f32
        affine.store %new, %C[%i, %j] : !Floats
      }
    }
  }
  return
}

// ARGS:   A=(m, k), B=(k, n), C=(m, n)
// EXPECT: C += A @ B
// CASE:   m=5, n=17, k=7
// CASE:   m=101, n=83, k=531
