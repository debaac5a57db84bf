// The three places where GCC may describe a kernel: under a parent that has no code, under one
// that is marked as a declaration, and directly under the unit.
        .cfi_sections .debug_frame
        .file 1 "shapes.c"
        .text

        .macro code name, line
        .type \name,@function
\name:  .cfi_startproc
        .cfi_undefined 16
        .loc 1 \line
        s_nop 0
        s_endpgm
        .cfi_endproc
        .size \name, . - \name
        .endm

        code nested._omp_fn.0, 10
        code declared._omp_fn.0, 20
        code free._omp_fn.0, 30

        .section .debug_abbrev
        .byte 1, 0x11, 1, 0x25, 0x08, 0x10, 0x17, 0x11, 0x01, 0x12, 0x06, 0, 0  // unit
        .byte 2, 0x2e, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x06, 0, 0      // function with code
        .byte 3, 0x2e, 1, 0x03, 0x08, 0, 0                              // without
        .byte 4, 0x2e, 1, 0x03, 0x08, 0x3c, 0x19, 0, 0                  // declaration
        .byte 5, 0x34, 0, 0x03, 0x08, 0x02, 0x18, 0, 0                  // variable
        .byte 0

        // A kernel whose variable `own` is DW_OP_const1u, DW_OP_stack_value.
        .macro kernel name, value
        .byte 2
        .asciz "\name"
        .quad \name
        .long 8
        .byte 5
        .asciz "own"
        .byte 3, 0x08, \value, 0x9f
        .byte 0
        .endm

        .section .debug_info
        .long 9f - 8f
8:      .short 4
        .long 0
        .byte 8
        .byte 1
        .asciz "GNU GIMPLE 12.2.0"
        .long 0
        .quad nested._omp_fn.0
        .long 24
        .byte 3
        .asciz "nested"
        kernel nested._omp_fn.0, 10
        .byte 0
        .byte 4
        .asciz "declared"
        kernel declared._omp_fn.0, 20
        .byte 0
        kernel free._omp_fn.0, 30
        .byte 0
9:
