// The GELU activation: exact, and in its approximation by tanh.
!T = f32
!Vector = memref<?x!T>

// x/2 (1 + erf(x / sqrt 2))
func.func @gelu(%x: !Vector, %out: !Vector) {
  %c0 = arith.constant 0 : index
  %half = arith.constant 0.5 : !T
  %one = arith.constant 1.0 : !T
  %sqrt_half = arith.constant 0.7071067811865476 : !T
  %N = memref.dim %x, %c0 : !Vector
  affine.for %i = 0 to %N {
    %value = affine.load %x[%i] : !Vector
    %scaled = arith.mulf %value, %sqrt_half : !T
    %erf = math.erf %scaled : !T
    %gate = arith.addf %one, %erf : !T
    %halved = arith.mulf %half, %value : !T
    %result = arith.mulf %halved, %gate : !T
    affine.store %result, %out[%i] : !Vector
  }
  return
}

// ARGS:   x=4 * uniform((n,)), out=(n,)
// EXPECT: out = 0.5 * x * (1 + erf(x / 2**0.5))
// CASE:   n=7
// CASE:   n=70001
// CASE:   n=67, T="f64"

// x/2 (1 + tanh(sqrt(2/pi) (x + 0.044715 x^3)))
func.func @gelu_tanh(%x: !Vector, %out: !Vector) {
  %c0 = arith.constant 0 : index
  %half = arith.constant 0.5 : !T
  %one = arith.constant 1.0 : !T
  %cubic = arith.constant 0.044715 : !T
  %slope = arith.constant 0.7978845608028654 : !T
  %N = memref.dim %x, %c0 : !Vector
  affine.for %i = 0 to %N {
    %value = affine.load %x[%i] : !Vector
    %square = arith.mulf %value, %value : !T
    %cube = arith.mulf %square, %value : !T
    %bend = arith.mulf %cubic, %cube : !T
    %bent = arith.addf %value, %bend : !T
    %scaled = arith.mulf %slope, %bent : !T
    %tanh = math.tanh %scaled : !T
    %gate = arith.addf %one, %tanh : !T
    %halved = arith.mulf %half, %value : !T
    %result = arith.mulf %halved, %gate : !T
    affine.store %result, %out[%i] : !Vector
  }
  return
}

// ARGS:   x=4 * uniform((n,)), out=(n,)
// EXPECT: out = 0.5 * x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x)))
// CASE:   n=1031
