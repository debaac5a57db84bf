// Pointers into a GPU's memories, as three generations of clang describe them.
        .data
words:  .long 0x10, 0x20, 0x30, 0

        .section .debug_abbrev
        .byte 1, 0x11, 1, 0x25, 0x08, 0x13, 0x0b, 0, 0                          // unit: producer, language
        .byte 2, 0x24, 0, 0x03, 0x08, 0x0b, 0x0b, 0x3e, 0x0b, 0, 0              // base type
        .byte 3, 0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x3f, 0x19, 0x02, 0x18, 0, 0  // variable
        .byte 4, 0x0f, 0, 0x49, 0x13, 0x33, 0x0b, 0, 0                          // pointer: address_class
        .byte 5, 0x0f, 0, 0x49, 0x13, 0x90, 0x7c, 0x0b, 0, 0                    // LLVM_address_space
        .byte 0

        // A pointer of kind `form` into `space`, at `offset` among the words.
        .macro pointer name, form, space, offset, suffix:vararg
3:      .byte \form
        .long 6b - 7b
        .byte \space
        .byte 3
        .asciz "\name"
        .long 3b - 7b
        .byte 2f - 1f
1:      .byte 0x03
        .quad words + \offset
        .byte \suffix
2:
        .endm

        .macro unit producer, prefix, form, local, private, flat, suffix:vararg
7:      .long 9f - 8f
8:      .short 5
        .byte 1, 8
        .long 0
        .byte 1
        .asciz "\producer"
        .byte 0x0c
6:      .byte 2
        .asciz "int"
        .byte 4, 5
        pointer \prefix\()_local, \form, \local, 0, \suffix
        pointer \prefix\()_private, \form, \private, 4, \suffix
        pointer \prefix\()_flat, \form, \flat, 8, \suffix
        .byte 0
9:
        .endm

        .section .debug_info
        unit "Debian clang version 19.1.7", old, 4, 2, 1, 0, 0x96
        // A global's address ends in DW_OP_lit1, DW_OP_swap, DW_OP_xderef.
        unit "clang version 22.1.5", new, 4, 3, 5, 1, 0x31, 0x16, 0x18
        unit "AMD clang version 20.0.0git", amd, 5, 3, 5, 1, 0x96
