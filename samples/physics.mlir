// Steps of simulations.
!T = f32
!Bodies = memref<?x3x!T>
!Volume = memref<?x?x?x!T>
#last = affine_map<()[extent] -> (extent - 1)>

// The pull of all bodies on each, softened at short range.
func.func @gravity(%at: !Bodies, %mass: memref<?x!T>, %pull: !Bodies) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : !T
  %softening = arith.constant 0.0625 : !T
  %N = memref.dim %at, %c0 : !Bodies
  affine.for %i = 0 to %N {
    %xi = affine.load %at[%i, 0] : !Bodies
    %yi = affine.load %at[%i, 1] : !Bodies
    %zi = affine.load %at[%i, 2] : !Bodies
    %sum:3 = affine.for %j = 0 to %N iter_args(%ax = %zero, %ay = %zero, %az = %zero) -> (!T, !T, !T) {
      %xj = affine.load %at[%j, 0] : !Bodies
      %yj = affine.load %at[%j, 1] : !Bodies
      %zj = affine.load %at[%j, 2] : !Bodies
      %dx = arith.subf %xj, %xi : !T
      %dy = arith.subf %yj, %yi : !T
      %dz = arith.subf %zj, %zi : !T
      %along_x = math.fma %dx, %dx, %softening : !T
      %along_xy = math.fma %dy, %dy, %along_x : !T
      %square = math.fma %dz, %dz, %along_xy : !T
      %distance = math.sqrt %square : !T
      %cube = arith.mulf %square, %distance : !T
      %m = affine.load %mass[%j] : memref<?x!T>
      %strength = arith.divf %m, %cube : !T
      %next_x = math.fma %strength, %dx, %ax : !T
      %next_y = math.fma %strength, %dy, %ay : !T
      %next_z = math.fma %strength, %dz, %az : !T
      affine.yield %next_x, %next_y, %next_z : !T, !T, !T
    }
    affine.store %sum#0, %pull[%i, 0] : !Bodies
    affine.store %sum#1, %pull[%i, 1] : !Bodies
    affine.store %sum#2, %pull[%i, 2] : !Bodies
  }
  return
}

// ARGS:   at=(n, 3), mass=(n,), pull=(n, 3)
// EXPECT: for i in range(n):
// EXPECT:     pull[i] = mass / (((at - at[i]) ** 2).sum(1) + 0.0625) ** 1.5 @ (at - at[i])
// CASE:   n=2
// CASE:   n=131

// Heat in a solid whose conductivity varies from place to place. Each step is copied back.
func.func @conduct(%heat: !Volume, %conductivity: !Volume, %next: !Volume, %steps: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %six = arith.constant 6.0 : !T
  %D = memref.dim %heat, %c0 : !Volume
  %H = memref.dim %heat, %c1 : !Volume
  %W = memref.dim %heat, %c2 : !Volume
  affine.for %t = 0 to %steps {
    affine.for %z = 1 to #last()[%D] {
      affine.for %y = 1 to #last()[%H] {
        affine.for %x = 1 to #last()[%W] {
          %below = affine.load %heat[%z - 1, %y, %x] : !Volume
          %above = affine.load %heat[%z + 1, %y, %x] : !Volume
          %north = affine.load %heat[%z, %y - 1, %x] : !Volume
          %south = affine.load %heat[%z, %y + 1, %x] : !Volume
          %west = affine.load %heat[%z, %y, %x - 1] : !Volume
          %east = affine.load %heat[%z, %y, %x + 1] : !Volume
          %here = affine.load %heat[%z, %y, %x] : !Volume
          %along_z = arith.addf %below, %above : !T
          %along_y = arith.addf %north, %south : !T
          %along_x = arith.addf %west, %east : !T
          %across = arith.addf %along_z, %along_y : !T
          %around = arith.addf %across, %along_x : !T
          %own = arith.mulf %here, %six : !T
          %excess = arith.subf %around, %own : !T
          %k = affine.load %conductivity[%z, %y, %x] : !Volume
          %new = math.fma %k, %excess, %here : !T
          affine.store %new, %next[%z, %y, %x] : !Volume
        }
      }
    }
    affine.for %z = 1 to #last()[%D] {
      affine.for %y = 1 to #last()[%H] {
        affine.for %x = 1 to #last()[%W] {
          %new = affine.load %next[%z, %y, %x] : !Volume
          affine.store %new, %heat[%z, %y, %x] : !Volume
        }
      }
    }
  }
  return
}

// ARGS:   heat=(d, h, w), conductivity=abs(uniform((d, h, w))) / 8, next=(d, h, w)
// EXPECT: for inner in [np.s_[1:-1, 1:-1, 1:-1]] * steps:
// EXPECT:     around = sum(np.roll(heat, by, axis) for by in (-1, 1) for axis in range(3))
// EXPECT:     heat[inner] = next[inner] = (heat + conductivity * (around - 6 * heat))[inner]
// CASE:   d=3, h=4, w=5, steps=2
// CASE:   d=70, h=67, w=75, steps=9
