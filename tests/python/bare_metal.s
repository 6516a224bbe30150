# Takes a PC from reset to a static Linux program, which runs in ring 0 with the few system calls
# that glibc needs. test_avx512.py builds the page tables, and defines the upper-case symbols.
        .section .note.GNU-stack, ""
        .text
        .globl  reset

        .code16
reset:  lgdtl   %cs:gdt - 0xffff0
        mov     $0x50620, %eax          # OSXSAVE, FSGSBASE, OSXMMEXCPT, OSFXSR, PAE
        mov     %eax, %cr4
        mov     $TABLES, %eax
        mov     %eax, %cr3
        mov     $0xc0000080, %ecx       # EFER: long mode, syscall
        mov     $0x101, %eax
        xor     %edx, %edx
        wrmsr
        mov     $0x80000023, %eax       # paging, protection, the FPU
        mov     %eax, %cr0
        ljmpl   $8, $long_mode

        .code64
long_mode:
        xor     %ecx, %ecx              # XCR0: every vector register
        mov     $0xe7, %eax
        xsetbv
        mov     $0xc0000082, %ecx       # LSTAR
        mov     $system_call, %eax
        wrmsr
        mov     $BASE - 256, %esp       # no arguments or environment; AT_RANDOM and AT_PAGESZ
        pushq   $4096
        pushq   $6
        pushq   $gdt
        pushq   $25
        pushq   $0
        pushq   $0
        pushq   $0
        jmp     _start

        .macro  when number, handler
        cmp     $\number, %eax
        je      \handler
        .endm
system_call:
        when    10, succeed             # mprotect
        when    12, brk
        when    158, arch_prctl
        when    202, succeed            # futex
        when    231, exit_group
        when    234, fault              # tgkill, from abort()
        mov     $-38, %rax              # ENOSYS
        jmp     *%rcx
fault:  ud2
brk:    mov     heap_end, %rax
        test    %rdi, %rdi
        cmovnz  %rdi, %rax
        mov     %rax, heap_end
        jmp     *%rcx
arch_prctl:
        wrfsbase %rsi
succeed:
        xor     %eax, %eax
        jmp     *%rcx
exit_group:
        mov     %edi, BASE
        movq    $0x83, TABLES + 4096    # one page without gaps, for the debugger to read
        mov     %cr3, %rax
        mov     %rax, %cr3
        xchg    %bx, %bx                # Bochs's breakpoint

gdt:    .word   15                      # the null entry doubles as the table's own address
        .long   gdt
        .word   0
        .quad   0x00209a0000000000
heap_end:
        .quad   HEAP
