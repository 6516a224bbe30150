; RUN: weft opt %s | FileCheck %s
; RUN: weft opt %s | mlir-opt-22 --allow-unregistered-dialect -o /dev/null
; RUN: weft opt %s | weft check -

; Built-ins are no arguments, and threads past the edge of the grid do nothing.
; CHECK:      func.func @brighten(%image: !weft.texture {{.*}}kind = "storage_image"
; CHECK-SAME:   %gains: memref<?xi8, 1> {{.*}}set = 0 : i64, binding = 4 : i64
; CHECK:        "weft.grid_threads"
; CHECK:        scf.if
; CHECK-NEXT:     arith.constant
; CHECK:          "weft.texture_read"(%image

; A loop with two exits yields which of them it took.
; CHECK:          scf.while
; CHECK:            %[[VIEW:.*]] = memref.view %gains[%{{.*}}][] : memref<?xi8, 1> to memref<vector<4xf32>, 1>
; CHECK-NEXT:       memref.load %[[VIEW]][]
; CHECK:            scf.condition
; CHECK:          scf.if
; CHECK-NEXT:       "weft.texture_write"(%image

target triple = "air64-apple-macosx14.0.0"

define void @brighten(ptr addrspace(1) %image, <2 x i32> %xy, ptr addrspace(2) %gains) {
entry:
  %read = call { <4 x float>, i8 } @air.read_texture_2d.v4f32(ptr addrspace(1) %image, <2 x i32> %xy, i32 0, i32 3)
  %first = extractvalue { <4 x float>, i8 } %read, 0
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr <4 x float>, ptr addrspace(2) %gains, i64 %i
  %gain = load <4 x float>, ptr addrspace(2) %at
  %texel = fmul <4 x float> %first, %gain
  %red = extractelement <4 x float> %texel, i32 0
  %is_bright = fcmp ogt float %red, 0.5
  br i1 %is_bright, label %found, label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 8
  br i1 %more, label %loop, label %done
found:
  call void @air.write_texture_2d.v4f32(ptr addrspace(1) %image, <2 x i32> %xy, <4 x float> %texel, i32 0, i32 3)
  br label %done
done:
  ret void
}

declare { <4 x float>, i8 } @air.read_texture_2d.v4f32(ptr addrspace(1), <2 x i32>, i32, i32)
declare void @air.write_texture_2d.v4f32(ptr addrspace(1), <2 x i32>, <4 x float>, i32, i32)

!air.kernel = !{!0}
!0 = !{ptr @brighten, !{}, !{!1, !2, !3}}
!1 = !{i32 0, !"air.texture", !"air.location_index", i32 0, i32 1, !"air.read_write", !"air.arg_type_name", !"texture2d<float, read_write>", !"air.arg_name", !"image"}
!2 = !{i32 1, !"air.thread_position_in_grid"}
!3 = !{i32 2, !"air.buffer", !"air.location_index", i32 4, i32 1, !"air.read", !"air.arg_type_name", !"float4", !"air.arg_name", !"gains"}
