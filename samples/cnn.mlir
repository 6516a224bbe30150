// A small image classifier in one function: convolution, bias, ReLU, 2x2 max pooling, a dense layer
// and softmax. Each layer is plain loops, with a buffer of its own.
!T = f32
!Vector = memref<?x!T>
!Matrix = memref<?x?x!T>
!Tensor = memref<?x?x?x?x!T>
#twice = affine_map<()[extent] -> (2 * extent)>

// The dense layer's weights are height x width x features x classes, for the pooled image.
func.func @classify(%input: !Tensor, %filter: !Tensor, %bias: !Vector, %weights: !Tensor,
                    %scores: !Matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : !T
  %N = memref.dim %input, %c0 : !Tensor
  %KH = memref.dim %filter, %c0 : !Tensor
  %KW = memref.dim %filter, %c1 : !Tensor
  %C = memref.dim %filter, %c2 : !Tensor
  %F = memref.dim %filter, %c3 : !Tensor
  %PH = memref.dim %weights, %c0 : !Tensor
  %PW = memref.dim %weights, %c1 : !Tensor
  %Classes = memref.dim %weights, %c3 : !Tensor
  %H = affine.apply #twice()[%PH]
  %W = affine.apply #twice()[%PW]
  %features = memref.alloc(%N, %H, %W, %F) : !Tensor
  affine.for %n = 0 to %N {
    affine.for %h = 0 to %H {
      affine.for %w = 0 to %W {
        affine.for %f = 0 to %F {
          affine.store %zero, %features[%n, %h, %w, %f] : !Tensor
          affine.for %kh = 0 to %KH {
            affine.for %kw = 0 to %KW {
              affine.for %c = 0 to %C {
                %x = affine.load %input[%n, %h + %kh, %w + %kw, %c] : !Tensor
                %tap = affine.load %filter[%kh, %kw, %c, %f] : !Tensor
                %old = affine.load %features[%n, %h, %w, %f] : !Tensor
                %product = arith.mulf %x, %tap : !T
                %new = arith.addf %old, %product : !T
                affine.store %new, %features[%n, %h, %w, %f] : !Tensor
              }
            }
          }
        }
      }
    }
  }
  %active = memref.alloc(%N, %H, %W, %F) : !Tensor
  affine.for %n = 0 to %N {
    affine.for %h = 0 to %H {
      affine.for %w = 0 to %W {
        affine.for %f = 0 to %F {
          %x = affine.load %features[%n, %h, %w, %f] : !Tensor
          %b = affine.load %bias[%f] : !Vector
          %shifted = arith.addf %x, %b : !T
          %rectified = arith.maximumf %shifted, %zero : !T
          affine.store %rectified, %active[%n, %h, %w, %f] : !Tensor
        }
      }
    }
  }
  memref.dealloc %features : !Tensor
  %pooled = memref.alloc(%N, %PH, %PW, %F) : !Tensor
  affine.for %n = 0 to %N {
    affine.for %h = 0 to %PH {
      affine.for %w = 0 to %PW {
        affine.for %f = 0 to %F {
          affine.store %zero, %pooled[%n, %h, %w, %f] : !Tensor
          affine.for %dh = 0 to 2 {
            affine.for %dw = 0 to 2 {
              %x = affine.load %active[%n, 2 * %h + %dh, 2 * %w + %dw, %f] : !Tensor
              %old = affine.load %pooled[%n, %h, %w, %f] : !Tensor
              %new = arith.maximumf %old, %x : !T
              affine.store %new, %pooled[%n, %h, %w, %f] : !Tensor
            }
          }
        }
      }
    }
  }
  memref.dealloc %active : !Tensor
  affine.for %n = 0 to %N {
    affine.for %k = 0 to %Classes {
      affine.store %zero, %scores[%n, %k] : !Matrix
      affine.for %h = 0 to %PH {
        affine.for %w = 0 to %PW {
          affine.for %f = 0 to %F {
            %x = affine.load %pooled[%n, %h, %w, %f] : !Tensor
            %weight = affine.load %weights[%h, %w, %f, %k] : !Tensor
            %old = affine.load %scores[%n, %k] : !Matrix
            %product = arith.mulf %x, %weight : !T
            %new = arith.addf %old, %product : !T
            affine.store %new, %scores[%n, %k] : !Matrix
          }
        }
      }
    }
  }
  memref.dealloc %pooled : !Tensor
  affine.for %n = 0 to %N {
    %first = affine.load %scores[%n, 0] : !Matrix
    %peak = affine.for %k = 1 to %Classes iter_args(%best = %first) -> !T {
      %score = affine.load %scores[%n, %k] : !Matrix
      %next = arith.maximumf %best, %score : !T
      affine.yield %next : !T
    }
    %total = affine.for %k = 0 to %Classes iter_args(%sum = %zero) -> !T {
      %score = affine.load %scores[%n, %k] : !Matrix
      %shifted = arith.subf %score, %peak : !T
      %e = math.exp %shifted : !T
      affine.store %e, %scores[%n, %k] : !Matrix
      %next = arith.addf %sum, %e : !T
      affine.yield %next : !T
    }
    affine.for %k = 0 to %Classes {
      %e = affine.load %scores[%n, %k] : !Matrix
      %share = arith.divf %e, %total : !T
      affine.store %share, %scores[%n, %k] : !Matrix
    }
  }
  return
}

// ARGS:   input=(n, 2 * p + 2, 2 * p + 2, c), filter=(3, 3, c, f), bias=(f,),
// ARGS:   weights=uniform((p, p, f, 10)) / (p * f), scores=(n, 10)
// EXPECT: pooled = windows(np.maximum(convolve(input, filter) + bias, 0), (2, 2), 2).max((4, 5))
// EXPECT: scores = np.exp(np.tensordot(pooled, weights, 3))
// EXPECT: scores /= scores.sum(axis=1, keepdims=True)
// CASE:   n=1, p=13, c=1, f=8
// CASE:   n=5, p=7, c=3, f=35
