# DWARF 5 that the standard allows and that the usual compilers do not write.
        .text
        .globl main
        .type main,@function
main:   .cfi_startproc
        push %rbx
        .cfi_def_cfa_offset 16
        mov $77, %ebx
        call inner
.Lback: pop %rbx
        .cfi_def_cfa_offset 8
        xor %eax, %eax
        ret
        .cfi_endproc
.Lmain_end:
        .size main, . - main

        .type inner,@function
inner:  push %rbx
.Lsaved: xor %ebx, %ebx
        int3
        nop
        pop %rbx
        ret
.Linner_end:
        .size inner, . - inner

        .data
numbers: .long -1, 2, 3, 4, 5, 6
length: .quad 2
letters: .ascii "hello"

        .section .debug_frame
.Lcommon: .long 2f - 1f
1:      .long -1
        .byte 1, 0, 1, 0x78, 16         # version, no augmentation, factors 1 and -8, return column
        .byte 0x0c, 7, 8, 0x90, 1       # the CFA is rsp + 8, and the return address is below it
2:      .long 2f - 1f
1:      .long .Lcommon
        .quad inner, .Linner_end - inner
        .byte 0x01                      # DW_CFA_set_loc
        .quad .Lsaved
        .byte 0x0e, 16, 0x83, 2         # rbx is saved
        .byte 0x01
        .quad .Linner_end - 1
        .byte 0x0e, 8, 0xc3             # and restored
2:

        .section .debug_loclists
        .long 2f - 1f
1:      .short 5
        .byte 8, 0
        .long 0
.Lbounded: .byte 5, 2, 0x31, 0x9f       # by default 1
        .byte 7                         # and in `inner` 2
        .quad inner, .Linner_end
        .byte 2, 0x32, 0x9f, 0
.Ldefault: .byte 5, 2, 0x31, 0x9f, 0
2:

        .section .debug_abbrev
        .byte 1, 0x11, 1, 0x13, 0x0b, 0x11, 0x01, 0x12, 0x06, 0, 0      # unit: language, code
        .byte 2, 0x2e, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x06, 0, 0      # function
        .byte 3, 0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x02, 0x18, 0, 0      # variable
        .byte 4, 0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x02, 0x17, 0, 0      # with a list of locations
        .byte 5, 0x24, 0, 0x03, 0x08, 0x0b, 0x0b, 0x3e, 0x0b, 0, 0      # base type
        .byte 6, 0x48, 1, 0x7d, 0x01, 0x7f, 0x13, 0, 0                  # call site
        .byte 7, 0x49, 0, 0x02, 0x18, 0x7e, 0x18, 0x86, 1, 0x18, 0, 0   # its argument: value, data
        .byte 8, 0x01, 1, 0x49, 0x13, 0x51, 0x0b, 0, 0                  # array with a stride
        .byte 9, 0x01, 1, 0x49, 0x13, 0x09, 0x0b, 0, 0                  # array with an ordering
        .byte 10, 0x21, 0, 0x2f, 0x0b, 0, 0                             # dimension: upper bound
        .byte 11, 0x21, 0, 0x2f, 0x0b, 0x2e, 0x0b, 0, 0                 # and a stride in bits
        .byte 12, 0x12, 0, 0x19, 0x18, 0x0b, 0x0b, 0, 0                 # string: length, storage
        .byte 0

        .macro named abbreviation, name
        .byte \abbreviation
        .asciz "\name"
        .endm

        # A variable whose location starts with `address`, if it has one, and goes on with `code`.
        .macro variable name, type, address, code:vararg
        named 3, \name
        .long \type - .Lunit
        .byte 2f - 1f
1:      .ifnc \address, none
        .byte 0x03
        .quad \address
        .endif
        .byte \code
2:
        .endm

        .section .debug_info
.Lunit: .long 9f - 8f
8:      .short 5
        .byte 1, 8
        .long 0
        .byte 1, 0x09                   # Pascal, whose arrays start at 1
        .quad main
        .long .Linner_end - main
.Lint:  named 5, int
        .byte 4, 5
.Llong: named 5, long
        .byte 8, 5
.Lfloat: named 5, float
        .byte 4, 4
.Lspaced: .byte 8
        .long .Lint - .Lunit
        .byte 8, 10, 3, 0
.Lbits: .byte 9
        .long .Lint - .Lunit
        .byte 0, 11, 2, 96, 0
.Lcolumns: .byte 9
        .long .Lint - .Lunit
        .byte 1, 10, 2, 10, 3, 0
.Lstring: .byte 12, 9, 0x03
        .quad length
        .byte 0                         # a size of storage, which is not that of the length

        named 2, main
        .quad main
        .long .Lmain_end - main
        .byte 6
        .quad .Lback
        .long .Linner - .Lunit
        .byte 7, 1, 0x55, 1, 0x39, 2, 0x30, 0x20        # rdi is 9, and points at -1
        .byte 0, 0

.Linner: named 2, inner
        .quad inner
        .long .Linner_end - inner
        named 4, bounded
        .long .Lint - .Lunit, .Lbounded
        named 4, by_default
        .long .Lint - .Lunit, .Ldefault
        variable spaced, .Lspaced, numbers, 0x96
        variable by_bits, .Lbits, numbers, 0x96
        variable columns, .Lcolumns, numbers, 0x96
        variable text, .Lstring, letters, 0x96
        # lit0, swap, xderef_type int, convert long.
        variable typed, .Llong, numbers, 0x30, 0x16, 0xa7, 4, .Lint - .Lunit, 0xa8, .Llong - .Lunit, 0x9f
        # Two pieces, of which the second leaves a number on its stack.
        variable untidy, .Llong, none, 0x31, 0x9f, 0x93, 1, 0x35, 0x31, 0x9f, 0x93, 7
        # 2^60 + 2^36 + 1 is just over half way between two floats.
        variable rounded, .Lint, none, 0x0e, 1, 0, 0, 0, 0x10, 0, 0, 0x10, 0xa8, .Lfloat - .Lunit, 0x9f
        # entry_value of breg5 0, and of that with deref_size 1.
        variable passed, .Llong, none, 0xa3, 2, 0x75, 0, 0x9f
        variable pointed, .Llong, none, 0xa3, 4, 0x75, 0, 0x94, 1, 0x9f
        .byte 0, 0
9:
        .section .note.GNU-stack
