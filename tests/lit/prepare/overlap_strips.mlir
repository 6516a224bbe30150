// RUN: weft opt %s -e blur --tiny-tiles --passes=overlap-strips --verify-each | FileCheck %s
// RUN: weft explain %s -e in_place --tiny-tiles | FileCheck %s --check-prefix=DECLINED
// RUN: weft run %s -e blur 20x9xi32=random 18x9xi32=0 -o %t.plain -O0
// RUN: weft run %s -e blur 20x9xi32=random 18x9xi32=0 -o %t.fast --tiny-tiles --threads 2
// RUN: diff -r %t.plain %t.fast

!Image = memref<20x9xi32>

// CHECK:      affine.for %strip = 0 to 6 {
// CHECK-NEXT:   %T = memref.alloca() {{.*}} : memref<5x9xi32>
// CHECK-NEXT:   affine.for %y = 0 to 5 {
// CHECK:            affine.load %In[%strip * 3 + %y, %x]
// CHECK:        affine.for %y = 0 to 3 {
// CHECK:            affine.load %T[%y + 2, %x]
// CHECK-NOT:  memref.dealloc
func.func @blur(%In: !Image {llvm.noalias}, %Out: memref<18x9xi32>) attributes {weft.in_bounds} {
  %T = memref.alloc() : !Image
  affine.for %y = 0 to 20 {
    affine.for %x = 0 to 9 {
      %pixel = affine.load %In[%y, %x] : !Image
      %square = arith.muli %pixel, %pixel : i32
      affine.store %square, %T[%y, %x] : !Image
    }
  }
  affine.for %y = 0 to 18 {
    affine.for %x = 0 to 9 {
      %above = affine.load %T[%y, %x] : !Image
      %below = affine.load %T[%y + 2, %x] : !Image
      %sum = arith.addi %above, %below : i32
      affine.store %sum, %Out[%y, %x] : memref<18x9xi32>
    }
  }
  memref.dealloc %T : !Image
  return
}

// The next strip would compute its first rows from pixels that this one has overwritten.
// DECLINED-NOT: overlapping strips
func.func @in_place(%In: !Image) {
  %T = memref.alloc() : !Image
  affine.for %y = 0 to 20 {
    affine.for %x = 0 to 9 {
      %pixel = affine.load %In[%y, %x] : !Image
      affine.store %pixel, %T[%y, %x] : !Image
    }
  }
  affine.for %y = 1 to 19 {
    affine.for %x = 0 to 9 {
      %above = affine.load %T[%y - 1, %x] : !Image
      %below = affine.load %T[%y + 1, %x] : !Image
      %sum = arith.addi %above, %below : i32
      affine.store %sum, %In[%y, %x] : !Image
    }
  }
  memref.dealloc %T : !Image
  return
}
